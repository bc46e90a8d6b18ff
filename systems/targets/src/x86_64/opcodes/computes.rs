//! What the opcodes compute, for debug information. The inputs are values before allocation and registers after.

use clew_engine::generic::Address;
use clew_engine::{Formula, Instruction, Operand, Operator, zero_extend};

use super::super::address::{Memory, modifier};
use super::super::registers::RIP;
use super::operation;

type Outcome = Option<Formula<Operand>>;

/// The width that the instruction works at.
fn bits(instruction: &Instruction) -> Option<u32> {
    Some(u32::from(operation(instruction.opcode)?.size) * 8)
}

fn input(instruction: &Instruction, index: usize) -> Outcome {
    let bits = bits(instruction)?;
    Some(match instruction.input(index) {
        Operand::Immediate(value) => Formula::constant(value, bits),
        operand => Formula::input(operand, bits),
    })
}

fn binary(instruction: &Instruction, operator: Operator) -> Outcome {
    Some(input(instruction, 0)?.apply(operator, input(instruction, 1)?))
}

pub(super) fn copy(instruction: &Instruction) -> Outcome {
    input(instruction, 0)
}

/// A formula holds no more than the low half of an xmm register.
pub(super) fn copy_xmm(instruction: &Instruction) -> Outcome {
    Some(Formula::input(instruction.input(0), 64))
}

/// A 32-bit move clears the upper half, so all 64 bits are known.
pub(super) fn constant(instruction: &Instruction) -> Outcome {
    match instruction.input(0) {
        Operand::Immediate(value) => Some(Formula::constant(zero_extend(value, bits(instruction)?), 64)),
        symbol => Some(Formula::input(symbol, 64)),
    }
}

pub(super) fn zero(_: &Instruction) -> Outcome {
    Some(Formula::constant(0, 64))
}

/// A scalar from the pool carries its bits as an extra input.
pub(super) fn pooled(instruction: &Instruction) -> Outcome {
    let bits = u32::from(operation(instruction.opcode)?.memory_bytes) * 8;
    Some(Formula::constant(zero_extend(instruction.input(Memory::INPUTS).immediate()?, bits), bits))
}

pub(super) fn got_entry(instruction: &Instruction) -> Outcome {
    match Memory::of(instruction, 0)?.displacement {
        Operand::Symbol { symbol, offset: 0, modifier: modifier::GOT } => {
            Some(Formula::input(Operand::symbol(symbol), 64))
        }
        _ => None,
    }
}

pub(super) fn address(instruction: &Instruction) -> Outcome {
    let Memory { base, scale, index, displacement, .. } = Memory::of(instruction, 0)?;
    let (base, offset) = match (base, displacement) {
        (Operand::None | Operand::Register(RIP), Operand::Symbol { modifier: 0, .. }) => (displacement, 0),
        (Operand::Register(RIP), _) => return None,
        (Operand::None, Operand::Immediate(_)) => (displacement, 0),
        (_, Operand::Immediate(offset)) => (base, offset),
        _ => return None,
    };
    Some(Address { base, index, scale, offset }.formula(bits(instruction)?))
}

fn extension(instruction: &Instruction, is_signed: bool) -> Outcome {
    let from = u32::from(operation(instruction.opcode)?.register_bytes[1]) * 8;
    let known = if is_signed { bits(instruction)? } else { 64 };
    Some(Formula::input(instruction.input(0), from).extend(is_signed, known))
}

pub(super) fn zero_extension(instruction: &Instruction) -> Outcome {
    extension(instruction, false)
}

pub(super) fn sign_extension(instruction: &Instruction) -> Outcome {
    extension(instruction, true)
}

pub(super) fn add(instruction: &Instruction) -> Outcome {
    binary(instruction, Operator::Add)
}

pub(super) fn subtract(instruction: &Instruction) -> Outcome {
    binary(instruction, Operator::Subtract)
}

pub(super) fn multiply(instruction: &Instruction) -> Outcome {
    binary(instruction, Operator::Multiply)
}

pub(super) fn and(instruction: &Instruction) -> Outcome {
    binary(instruction, Operator::And)
}

pub(super) fn or(instruction: &Instruction) -> Outcome {
    binary(instruction, Operator::Or)
}

pub(super) fn xor(instruction: &Instruction) -> Outcome {
    if instruction.input(0) == instruction.input(1) {
        return Some(Formula::constant(0, bits(instruction)?));
    }
    binary(instruction, Operator::Xor)
}

pub(super) fn increment(instruction: &Instruction) -> Outcome {
    Some(input(instruction, 0)?.apply_constant(Operator::Add, 1))
}

pub(super) fn decrement(instruction: &Instruction) -> Outcome {
    Some(input(instruction, 0)?.apply_constant(Operator::Add, -1))
}

pub(super) fn negate(instruction: &Instruction) -> Outcome {
    Some(Formula::constant(0, bits(instruction)?).apply(Operator::Subtract, input(instruction, 0)?))
}

pub(super) fn not(instruction: &Instruction) -> Outcome {
    Some(input(instruction, 0)?.apply_constant(Operator::Xor, -1))
}

/// The amount is an immediate or `cl`, and the processor takes it modulo the width.
fn shift(instruction: &Instruction, operator: Operator) -> Outcome {
    let bits = bits(instruction)?;
    let source = input(instruction, 0)?;
    let mask = i64::from(bits) - 1;
    let amount = match instruction.input(1) {
        Operand::None => return None,
        Operand::Immediate(amount) => Formula::constant(amount & mask, 64),
        amount => Formula::input(amount, 8).apply_constant(Operator::And, mask),
    };
    let is_signed = operator == Operator::ShiftRightSigned;
    let source = if operator == Operator::ShiftLeft { source } else { source.extend(is_signed, bits) };
    Some(source.apply(operator, amount))
}

pub(super) fn shift_left(instruction: &Instruction) -> Outcome {
    shift(instruction, Operator::ShiftLeft)
}

pub(super) fn shift_right(instruction: &Instruction) -> Outcome {
    shift(instruction, Operator::ShiftRight)
}

pub(super) fn shift_right_signed(instruction: &Instruction) -> Outcome {
    shift(instruction, Operator::ShiftRightSigned)
}
