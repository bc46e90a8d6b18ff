//! Loads, stores, addresses and atomic operations.

use clew_engine::generic::*;
use clew_engine::{Fault, Flags, Instruction, Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::address::{TRANSFERS, access, is_short};
use super::super::opcodes::*;
use super::integer::binary;
use super::operands::word;

pub(super) fn load(selector: &mut Selector) {
    let opcode = match (selector.original.opcode, selector.ty()) {
        (G_SEXTLOAD, Type::I8) => LB,
        (G_SEXTLOAD, Type::I16) => LH,
        (_, ty) => TRANSFERS.load_of(ty),
    };
    finish_access(selector, opcode, selector.original.result(0));
}

pub(super) fn store(selector: &mut Selector) {
    let ty = selector.ty();
    let value = selector.input(4);
    let (opcode, register) = match value {
        Operand::Immediate(_) if ty == Type::F32 => (SW, word(selector, value)),
        _ if ty.is_float() => (TRANSFERS.store_of(ty), selector.register(value, ty)),
        _ => (TRANSFERS.store_of(ty), word(selector, value)),
    };
    finish_access(selector, opcode, register);
}

pub(super) fn address(selector: &mut Selector) {
    let (base, offset) = base_and_offset(selector);
    let sum = binary(selector, ADDu, base, offset.into());
    selector.finish_as(sum);
}

fn finish_access(selector: &mut Selector, opcode: Opcode, register: Operand) {
    let (base, offset) = match base_and_offset(selector) {
        (frame @ Operand::Frame { .. }, offset) if is_short(offset) => (frame, offset),
        (base, offset) if is_short(offset) => (word(selector, base), offset),
        (base, offset) => (binary(selector, ADDu, base, offset.into()), 0),
    };
    selector.finish_with(access(opcode, register, base, offset));
}

/// The instruction's address, with any index added to the base. A frame address carries its own offset.
fn base_and_offset(selector: &mut Selector) -> (Operand, i64) {
    let address = Address::of(&selector.original);
    if address.has_index() {
        let scaled = match address.scale {
            1 => address.index,
            scale => selector.emit(G_MUL, Type::I32, &[address.index, scale.into()]),
        };
        return (binary(selector, ADDu, address.base, scaled), address.offset);
    }
    match address.base.displaced(address.offset) {
        Some(frame @ Operand::Frame { .. }) => (frame, 0),
        _ => (address.base, address.offset),
    }
}

pub(super) fn fence(selector: &mut Selector) {
    let is_for_compiler = selector.ordering() == Ordering::Relaxed;
    selector.finish_with(if is_for_compiler { Instruction::new(COMPILER_BARRIER, &[], &[]) } else { barrier() });
}

pub(super) fn atomic(selector: &mut Selector) -> Result<(), Fault> {
    selector.surround_with(barrier());
    let operation = atomic_access(selector).ok_or_else(|| selector.unsupported())?;
    selector.finish_with(operation.with_flags(Flags::VOLATILE));
    Ok(())
}

fn barrier() -> Instruction {
    Instruction::new(SYNC, &[], &[0.into()])
}

fn atomic_access(selector: &mut Selector) -> Option<Instruction> {
    let ty = selector.ty();
    let old = selector.original.result(0);
    let address = word(selector, selector.input(0));
    if selector.original.opcode == G_ATOMIC_LOAD {
        return Some(access(TRANSFERS.load_of(ty), old, address, 0));
    }
    let operand = word(selector, selector.input(1));
    Some(match selector.original.opcode {
        G_ATOMIC_STORE => access(TRANSFERS.store_of(ty), operand, address, 0),
        G_ATOMIC_CMPXCHG => {
            Instruction::new(ATOMIC_CMP_SWAP_I32, &[old], &[address, operand, word(selector, selector.input(2))])
        }
        _ => {
            let opcode = match AtomicOperation::of(selector.input(3))? {
                AtomicOperation::Exchange => ATOMIC_SWAP_I32,
                AtomicOperation::Add => ATOMIC_LOAD_ADD_I32,
                AtomicOperation::Subtract => ATOMIC_LOAD_SUB_I32,
                _ => return None,
            };
            Instruction::new(opcode, &[old], &[address, operand])
        }
    })
}
