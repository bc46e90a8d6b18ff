//! Loads, stores, address computations and atomics.

use clew_engine::generic::*;
use clew_engine::{Fault, Flags, Instruction, Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::address::{modified, modifier, with_offset};
use super::super::moves::accesses;
use super::super::opcodes::*;
use super::operands::*;

/// The options of a barrier for the inner shareable domain: after loads, and after any access.
const AFTER_LOADS: i64 = 0b1001;
const AFTER_ACCESSES: i64 = 0b1011;

pub(super) fn access(selector: &mut Selector) {
    let ty = selector.ty();
    let address = Address::of(&selector.original);
    let [load, store] = accesses(!ty.is_integer(), ty.bytes());
    let is_wide = selector.result_type().bits() > 32;
    let (opcode, stored) = match (selector.original.opcode, ty.bytes()) {
        (G_STORE, bytes) => {
            let is_zero = selector.input(4) == Operand::Immediate(0) && bytes <= 8;
            let (opcode, ty) =
                if is_zero { (accesses(false, bytes)[1], Type::integer(8 * bytes)) } else { (store, ty) };
            (opcode, Some(source(selector, selector.input(4), ty)))
        }
        (G_SEXTLOAD, 1) => (if is_wide { LDRSBXui } else { LDRSBWui }, None),
        (G_SEXTLOAD, 2) => (if is_wide { LDRSHXui } else { LDRSHWui }, None),
        (G_SEXTLOAD, 4) if is_wide => (LDRSWui, None),
        _ => (load, None),
    };
    let addressed = at(selector, opcode, address);
    let mut access = Instruction::new(addressed.opcode, selector.original.results(), stored.as_slice());
    for &input in addressed.inputs().iter() {
        access.push_input(input);
    }
    selector.finish_with(access);
}

/// The form of an access that takes the address, with the operands for that.
fn at(selector: &mut Selector, opcode: Opcode, address: Address) -> Instruction {
    let Address { base, index, scale, offset } = address;
    match (base.displaced(offset), with_offset(opcode, offset)) {
        _ if address.has_index() => {
            let [base, index] = [base, index].map(|operand| selector.register(operand, Type::I64));
            let (form, index, is_signed) = match extended(selector, index, Type::I64) {
                Some((narrow, extension)) if extension.from_bits == 32 => (Form::IndexW, narrow, extension.is_signed),
                _ => (Form::IndexX, index, false),
            };
            pending(in_form(opcode, form), &[base, index, i64::from(is_signed).into(), i64::from(scale > 1).into()])
        }
        (Some(object @ Operand::Frame { .. }), _) => pending(opcode, &[object, 0.into()]),
        (Some(symbol), _) => {
            let page = selector.emit(ADRP, Type::I64, &[modified(symbol, modifier::PAGE)]);
            pending(opcode, &[page, modified(symbol, modifier::PAGE_OFFSET)])
        }
        (None, Some((opcode, held))) => pending(opcode, &[selector.register(base, Type::I64), held.into()]),
        (None, None) => pending(opcode, &[selector.emit(G_ADD, Type::I64, &[base, offset.into()]), 0.into()]),
    }
}

pub(super) fn address(selector: &mut Selector) {
    let ty = selector.ty();
    let address = Address::of(&selector.original);
    let last = match address.base.displaced(address.offset) {
        _ if address.has_index() => {
            let (index, modifier) = scaled(selector, address.index, address.scale.trailing_zeros().into(), ty);
            Arithmetic::ADD.modified(selector, ty, address.base, index, modifier)
        }
        Some(constant) => pending(G_CONSTANT, &[constant]).with_type(ty),
        None => Arithmetic::ADD.of(selector, ty, address.base, address.offset.into()),
    };
    finish(selector, last);
}

pub(super) fn atomic(selector: &mut Selector) -> Result<(), Fault> {
    let opcode = selector.original.opcode;
    let ty = selector.ty();
    let pointer = selector.register(selector.input(0), Type::I64);
    let is_relaxed = selector.original.inputs().last() == Some(&Ordering::Relaxed.operand());
    let operand = |selector: &mut Selector, index| source(selector, selector.input(index), ty);
    let [load, store] = accesses(false, ty.bytes());
    let of_size = |opcode| in_form(opcode, [Form::Byte, Form::Half, Form::W, Form::X][ty.bytes().ilog2() as usize & 3]);
    let has_lse = selector.subtarget.features.contains(clew_machine::features::Features::LSE);
    let whole = Type::integer(ty.bits().max(32));
    let mut last = match (opcode, AtomicOperation::of(selector.input(3))) {
        (G_ATOMIC_LOAD, _) if is_relaxed => pending(load, &[pointer, 0.into()]),
        (G_ATOMIC_LOAD, _) => pending(of_size(LDARB), &[pointer]),
        (G_ATOMIC_STORE, _) if is_relaxed => pending(store, &[operand(selector, 1), pointer, 0.into()]),
        (G_ATOMIC_STORE, _) => pending(of_size(STLRB), &[operand(selector, 1), pointer]),
        (G_ATOMIC_CMPXCHG, _) if has_lse => {
            pending(of_size(CASALB), &[selector.input_register(1), operand(selector, 2), pointer])
        }
        (G_ATOMIC_RMW, Some(operation)) if has_lse => {
            let (family, value) = match operation {
                AtomicOperation::Exchange => (SWPALB, operand(selector, 1)),
                AtomicOperation::Add => (LDADDALB, operand(selector, 1)),
                AtomicOperation::Or => (LDSETALB, operand(selector, 1)),
                AtomicOperation::Xor => (LDEORALB, operand(selector, 1)),
                AtomicOperation::Subtract => (LDADDALB, selector.emit(G_SUB, whole, &[0.into(), selector.input(1)])),
                AtomicOperation::And => (LDCLRALB, selector.emit(G_XOR, whole, &[selector.input(1), (-1).into()])),
                _ => return Err(selector.unsupported()),
            };
            pending(of_size(family), &[value, pointer])
        }
        (G_ATOMIC_CMPXCHG, _) => pending(of_size(CAS_LOOPB), &[pointer, operand(selector, 1), operand(selector, 2)]),
        (_, Some(AtomicOperation::Exchange)) => pending(of_size(SWAP_LOOPB), &[pointer, operand(selector, 1)]),
        (_, Some(AtomicOperation::Add)) => pending(of_size(ADD_LOOPB), &[pointer, operand(selector, 1)]),
        (_, Some(AtomicOperation::Subtract)) => {
            pending(of_size(ADD_LOOPB), &[pointer, selector.emit(G_SUB, whole, &[0.into(), selector.input(1)])])
        }
        _ => return Err(selector.unsupported()),
    };
    for &result in selector.original.results().iter() {
        last.push_result(result);
    }
    selector.finish_with(last.with_flags(Flags::VOLATILE));
    Ok(())
}

/// With LSE2 an aligned `ldp` is atomic, though it orders nothing.
pub(super) fn load_pair(selector: &mut Selector) {
    let pointer = selector.register(selector.input(0), Type::I64);
    let ordering = Ordering::of(selector.input(1));
    if ordering == Some(Ordering::SequentiallyConsistent) {
        // Only an acquiring load waits for earlier releasing stores.
        let first = selector.temporary(Type::I64);
        selector.insert(Instruction::new(LDARX, &[first], &[pointer]).with_flags(Flags::VOLATILE));
    }
    let load = Instruction::new(LDPXi, selector.original.results(), &[pointer, 0.into()]);
    selector.finish_with(load.with_flags(Flags::VOLATILE));
    if ordering != Some(Ordering::Relaxed) {
        selector.function.after(selector.entity).emit(Instruction::new(DMB, &[], &[AFTER_LOADS.into()]));
    }
}

pub(super) fn compare_exchange_pair(selector: &mut Selector) {
    let inputs = [0, 1, 2, 3, 4].map(|index| selector.register(selector.input(index), Type::I64));
    let exchange = Instruction::new(CAS_PAIR_LOOP, selector.original.results(), &inputs);
    selector.finish_with(exchange.with_flags(Flags::VOLATILE));
}

pub(super) fn fence(selector: &mut Selector) {
    match Ordering::of(selector.input(0)) {
        Some(Ordering::Relaxed) => selector.finish(MEMBARRIER, &[]),
        Some(Ordering::Acquire) => selector.finish(DMB, &[AFTER_LOADS.into()]),
        _ => selector.finish(DMB, &[AFTER_ACCESSES.into()]),
    }
}

pub(super) fn prefetch(selector: &mut Selector) {
    let [is_for_writing, locality] = [1, 2].map(|index| selector.input(index).immediate().unwrap_or(0) & 3);
    // The cache level, then whether the line is used only once.
    let policy = if locality == 0 { 1 } else { (3 - locality) << 1 };
    let pointer = selector.register(selector.input(0), Type::I64);
    selector.finish(PRFMui, &[((is_for_writing & 1) << 4 | policy).into(), pointer, 0.into()]);
}
