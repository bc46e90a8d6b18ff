//! Constants, and the addresses of symbols.

use clew_engine::{Flags, Opcode, Operand, Symbol, Type, UnitSet, sign_extend};
use clew_machine::{Selector, splat_bytes};
use clew_module::TlsModel;
use smallvec::SmallVec;

use super::super::address::{Memory, fits_32, modifier};
use super::super::legality::is_addressable;
use super::super::opcodes::*;
use super::super::registers::{CALLER_SAVED, FS, RAX};
use super::memory::{compute_at, finish_at};

pub(super) fn constant(selector: &mut Selector) {
    let ty = selector.ty();
    let value = selector.input(0);
    match value {
        Operand::Frame { .. } => finish_at(selector, LEA64r, Memory::at(value, 0)),
        Operand::Symbol { symbol, offset, .. } => symbol_address(selector, symbol, offset),
        Operand::Immediate(value) if ty.is_integer() => integer(selector, value),
        Operand::Immediate(low) if ty.bits() > 64 && !ty.is_vector() => {
            let high = selector.input(1).immediate().unwrap_or(low >> 63);
            from_bytes(selector, [low.to_le_bytes(), high.to_le_bytes()].as_flattened());
        }
        Operand::Immediate(lane) => from_bytes(selector, &splat_bytes(lane, ty)),
        _ => selector.finish(clew_engine::generic::IMPLICIT_DEF, &[]),
    }
}

fn integer(selector: &mut Selector, value: i64) {
    match value {
        _ if selector.ty().bits() <= 32 || u32::try_from(value).is_ok() => {
            selector.finish(MOV32ri, &[sign_extend(value, 32).into()]);
        }
        _ if fits_32(value) => selector.finish(MOV64ri32, &[value.into()]),
        _ => selector.finish(MOV64ri, &[value.into()]),
    }
}

fn from_bytes(selector: &mut Selector, bytes: &[u8]) {
    let (opcode, inputs) = loading_bytes(selector, bytes);
    selector.finish(super::vector::sized(selector, opcode), &inputs);
}

/// The opcode and inputs that put those bytes at the low end of an xmm register.
pub(super) fn loading_bytes(selector: &mut Selector, bytes: &[u8]) -> (Opcode, SmallVec<[Operand; 6]>) {
    for (filler, opcode) in [(0, V_SET0), (0xFF, V_SETALLONES)] {
        let can_make =
            filler == 0 || bytes.len() <= 16 || super::vector::has(selector, clew_machine::features::Features::AVX2);
        if can_make && bytes.iter().all(|&byte| byte == filler) {
            return (opcode, SmallVec::new());
        }
    }
    if bytes.len() > 16 {
        return (MOVAPSrm_POOL, Memory::relative(selector.pooled(bytes)).operands().into_iter().collect());
    }
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    let (opcode, size) = match bytes.len() {
        ..=4 => (MOVSSrm_POOL, 4),
        8 => (MOVSDrm_POOL, 8),
        _ => (MOVAPSrm_POOL, 16),
    };
    let known_bits = (size <= 8).then_some(Operand::Immediate(i128::from_le_bytes(padded) as i64));
    (opcode, Memory::relative(selector.pooled(&padded[..size])).operands().into_iter().chain(known_bits).collect())
}

fn symbol_address(selector: &mut Selector, symbol: Symbol, offset: i32) {
    let subtarget = selector.subtarget;
    let address = selector.input(0);
    if is_addressable(symbol, offset.into(), subtarget) {
        if subtarget.is_static && offset >= 0 {
            selector.finish(MOV32ri, &[address])
        } else {
            finish_at(selector, LEA64r, Memory::relative(address))
        }
    } else if offset == 0 {
        finish_at(selector, MOV64rm_GOT, Memory::got_entry(symbol, modifier::GOT));
    } else {
        let start = selector.register(Operand::symbol(symbol), Type::I64);
        finish_at(selector, LEA64r, Memory::at(start, offset.into()));
    }
}

pub(super) fn thread_local_address(selector: &mut Selector) {
    let Operand::Symbol { symbol, offset, .. } = selector.input(0) else {
        return constant(selector);
    };
    let thread_pointer = Memory { segment: FS.into(), ..Memory::at(Operand::None, 0) };
    let within =
        |base, modifier| Memory { displacement: Operand::Symbol { symbol, offset, modifier }, ..Memory::at(base, 0) };
    let address = match selector.subtarget.thread_local_model(symbol) {
        TlsModel::LocalExec => {
            within(compute_at(selector, MOV64rm, Type::I64, thread_pointer), modifier::THREAD_OFFSET)
        }
        TlsModel::InitialExec => {
            let base = compute_at(selector, MOV64rm, Type::I64, thread_pointer);
            let sum = selector.temporary(Type::I64);
            let entry = Memory::got_entry(symbol, modifier::GOT_THREAD_OFFSET);
            selector.insert(entry.instruction(ADD64rm, &[sum], &[base], &[]));
            Memory::at(sum, offset.into())
        }
        TlsModel::LocalDynamic => {
            let block = ask_loader(selector, TLS_base_addr64, Memory::got_entry(symbol, modifier::TLS_MODULE));
            within(block, modifier::MODULE_OFFSET)
        }
        TlsModel::GeneralDynamic => {
            let start = ask_loader(selector, TLS_addr64, Memory::got_entry(symbol, modifier::TLS_VARIABLE));
            Memory::at(start, offset.into())
        }
    };
    finish_at(selector, LEA64r, address);
}

/// Calls `__tls_get_addr`. The source has no such call, so this is no call site.
fn ask_loader(selector: &mut Selector, opcode: Opcode, entry: Memory) -> Operand {
    let routine = Operand::symbol(selector.function.tables_mut().external("__tls_get_addr"));
    let address = selector.temporary(Type::I64);
    let clobbers = CALLER_SAVED & !UnitSet::single(RAX);
    let results = [Selector::pinned(address, RAX.view(8))];
    let call = entry.instruction(opcode, &results, &[], &[routine, Operand::Clobbers(clobbers)]);
    // Volatile keeps the fold stage from taking it for a load.
    selector.insert(call.with_flags(Flags::VOLATILE));
    address
}
