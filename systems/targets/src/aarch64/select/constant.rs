//! Constants, and the addresses of symbols.

use clew_engine::generic::IMPLICIT_DEF;
use clew_engine::{Instruction, Operand, Type, UnitSet, zero_extend};
use clew_machine::{Selector, splat_bytes};
use clew_module::TlsModel;

use super::super::address::{is_addressable, modified, modifier};
use super::super::moves::move_integer;
use super::super::opcodes::*;
use super::super::registers::{LINK, x};
use super::operands::{finish, pending};

pub(super) fn constant(selector: &mut Selector) {
    let ty = selector.ty();
    let value = selector.input(0);
    match value {
        Operand::Frame { .. } => selector.finish(ADDXri, &[value, 0.into(), Shift::NONE]),
        Operand::Symbol { symbol, offset, .. } if is_addressable(symbol, offset.into(), selector.subtarget) => {
            selector.finish(MOVaddr, &[modifier::PAGE, modifier::PAGE_OFFSET].map(|part| modified(value, part)));
        }
        Operand::Symbol { offset: 0, .. } => selector.finish(LOADgot, &[modified(value, modifier::GOT)]),
        Operand::Symbol { symbol, offset, .. } => {
            let start = selector.register(Operand::symbol(symbol), Type::I64);
            selector.finish_displaced(start, offset);
        }
        Operand::Immediate(value) if ty.is_integer() => {
            finish(selector, move_integer(value, ty.bits().next_multiple_of(32)));
        }
        Operand::Immediate(low) if ty == Type::F128 => {
            let high = selector.input(1).immediate().unwrap_or(low >> 63);
            from_bytes(selector, [low.to_le_bytes(), high.to_le_bytes()].as_flattened());
        }
        Operand::Immediate(lane) => from_bytes(selector, &splat_bytes(lane, ty)),
        _ => selector.finish(IMPLICIT_DEF, &[]),
    }
}

/// Ends with those bytes at the low end of a vector register.
pub(super) fn from_bytes(selector: &mut Selector, bytes: &[u8]) {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    let whole = i128::from_le_bytes(padded);
    let low = whole as i64;
    let high = (whole >> 64) as i64;
    let last = match bytes.len() {
        ..=4 => scalar(low, 32),
        8 => scalar(low, 64),
        _ if low == high => repeated(low),
        _ => None,
    };
    let pooled = if bytes.len() == 8 { LDRDpool } else { LDRQpool };
    let last = last.unwrap_or_else(|| pending(pooled, &[selector.pooled(bytes)]));
    finish(selector, last);
}

fn scalar(value: i64, bits: u32) -> Option<Instruction> {
    let form = if bits == 32 { Form::S } else { Form::D };
    let (opcode, operand) = match (immediates::byte_mask(value), immediates::float(value, bits)) {
        (Some(mask), _) => (MOVID, mask),
        (_, Some(byte)) => (in_form(FMOVSi, form), byte),
        _ if immediates::pieces(value, bits).len() <= 2 => (in_form(FMOVSimm, form), value),
        _ => return None,
    };
    Some(pending(opcode, &[operand.into()]))
}

/// The instruction that puts `value` in both halves of a register.
fn repeated(value: i64) -> Option<Instruction> {
    let lane = |bits| (value.rotate_left(bits) == value).then(|| zero_extend(value, bits));
    let shifted_byte = |opcode, lane: i64| {
        let shift = i64::from(lane.trailing_zeros() & 24);
        (lane >> shift < 256).then(|| pending(opcode, &[(lane >> shift).into(), shift.into()]))
    };
    let mask = immediates::byte_mask(value).map(|mask| pending(MOVIv2d_ns, &[mask.into()]));
    mask.or_else(|| Some(pending(MOVIv16b_ns, &[lane(8)?.into()])))
        .or_else(|| shifted_byte(MOVIv8i16, lane(16)?))
        .or_else(|| shifted_byte(MOVIv4i32, lane(32)?))
}

pub(super) fn thread_local_address(selector: &mut Selector) {
    let Operand::Symbol { symbol, offset, .. } = selector.input(0) else {
        return constant(selector);
    };
    let named = |modifier| Operand::Symbol { symbol, offset: 0, modifier };
    let distance = match selector.subtarget.thread_local_model(symbol) {
        TlsModel::LocalExec => None,
        TlsModel::InitialExec => Some(selector.emit(LOADgot, Type::I64, &[named(modifier::THREAD)])),
        TlsModel::LocalDynamic | TlsModel::GeneralDynamic => Some(ask_descriptor(selector, named(modifier::THREAD))),
    };
    let thread = selector.emit(MOVbaseTLS, Type::I64, &[]);
    let start = match distance {
        Some(distance) => selector.emit(ADDXrs, Type::I64, &[thread, distance, Shift::NONE]),
        None => [modifier::THREAD_HIGH, modifier::THREAD_LOW]
            .into_iter()
            .fold(thread, |sum, part| selector.emit(ADDXri, Type::I64, &[sum, named(part), Shift::NONE])),
    };
    selector.finish_displaced(start, offset);
}

/// Calls a variable's resolver, which preserves all other registers. The source has no such call, so this is no
/// call site.
fn ask_descriptor(selector: &mut Selector, variable: Operand) -> Operand {
    let distance = selector.temporary(Type::I64);
    let clobbers = UnitSet::of(&[x(1), LINK.unit]);
    let result = Selector::pinned(distance, x(0).view(8));
    selector.insert(Instruction::new(TLSDESC_CALLSEQ, &[result], &[variable, Operand::Clobbers(clobbers)]));
    distance
}
