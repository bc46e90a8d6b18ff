//! Loads, stores, addresses and atomic operations.

use clew_engine::generic::*;
use clew_engine::{Fault, Flags, Instruction, Opcode, Operand, Type};

use super::super::address::{access, is_short};
use super::super::opcodes::*;
use super::integer::binary;
use super::word;
use crate::select::Selector;

const LOADS: [Opcode; 5] = [LBu, LHu, LW, LWC1, LDC1];
const SIGNED_LOADS: [Opcode; 5] = [LB, LH, LW, LWC1, LDC1];
const STORES: [Opcode; 5] = [SB, SH, SW, SWC1, SDC1];

pub(super) fn load(selector: &mut Selector) {
    let opcode = by_type(selector.ty(), if selector.original.opcode == G_SEXTLOAD { SIGNED_LOADS } else { LOADS });
    finish_access(selector, opcode, selector.original.result(0));
}

pub(super) fn store(selector: &mut Selector) {
    let (ty, value) = (selector.ty(), selector.input(4));
    let (opcode, register) = match value {
        Operand::Immediate(_) if ty == Type::F32 => (SW, word(selector, value)),
        _ if ty.is_float() => (by_type(ty, STORES), selector.register(value, ty)),
        _ => (by_type(ty, STORES), word(selector, value)),
    };
    finish_access(selector, opcode, register);
}

pub(super) fn address(selector: &mut Selector) {
    let (base, offset) = base_and_offset(selector);
    let sum = binary(selector, ADDu, base, offset.into());
    selector.finish_as(sum);
}

fn by_type(ty: Type, [byte, half, word, single, double]: [Opcode; 5]) -> Opcode {
    match ty {
        Type::F32 => single,
        Type::F64 => double,
        _ if ty.bytes() == 1 => byte,
        _ if ty.bytes() == 2 => half,
        _ => word,
    }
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

/// A barrier comes before an operation that releases, and after one that acquires.
pub(super) fn atomic(selector: &mut Selector) -> Result<(), Fault> {
    let (opcode, barrier) = (selector.original.opcode, Instruction::new(SYNC, &[], &[0.into()]));
    let position = if opcode == G_ATOMIC_RMW { 2 } else { selector.original.inputs().len() - 1 };
    let ordering = Ordering::of(selector.input(position)).unwrap_or(Ordering::SequentiallyConsistent);
    if opcode == G_FENCE {
        let is_for_compiler = ordering == Ordering::Relaxed;
        selector.finish_with(if is_for_compiler { Instruction::new(COMPILER_BARRIER, &[], &[]) } else { barrier });
        return Ok(());
    }
    if opcode != G_ATOMIC_LOAD && !matches!(ordering, Ordering::Relaxed | Ordering::Acquire) {
        selector.insert(barrier.clone());
    }
    if !matches!(ordering, Ordering::Relaxed | Ordering::Release) {
        selector.function.after(selector.entity).emit(barrier);
    }
    let operation = atomic_access(selector).ok_or_else(|| selector.unsupported())?;
    selector.finish_with(operation.with_flags(Flags::VOLATILE));
    Ok(())
}

fn atomic_access(selector: &mut Selector) -> Option<Instruction> {
    let (ty, old, address) = (selector.ty(), selector.original.result(0), word(selector, selector.input(0)));
    if selector.original.opcode == G_ATOMIC_LOAD {
        return Some(access(by_type(ty, LOADS), old, address, 0));
    }
    let operand = word(selector, selector.input(1));
    Some(match selector.original.opcode {
        G_ATOMIC_STORE => access(by_type(ty, STORES), operand, address, 0),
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
