//! The values that opcodes compute, for debug information.

use clew_engine::{Formula, Instruction, Operand, Operator};

use super::super::address::modifier;
use super::super::registers::ZERO;
use super::*;

type Computed = Option<Formula<Operand>>;

/// Arithmetic, logic and constant shifts. With zero, an addition or an `or` is a move.
pub(super) fn binary(instruction: &Instruction) -> Computed {
    let is_zero = |index| [ZERO.into(), 0.into()].contains(&instruction.input(index));
    let left = word(instruction.input(0))?;
    let right = word(instruction.input(1))?;
    Some(match instruction.opcode {
        ADDu | ADDiu | OR | ORi if is_zero(1) => left,
        ADDu | ADDiu | OR | ORi if is_zero(0) => right,
        ADDu | ADDiu => left.apply(Operator::Add, right),
        SUBu => left.apply(Operator::Subtract, right),
        MUL => left.apply(Operator::Multiply, right),
        AND | ANDi => left.apply(Operator::And, right),
        OR | ORi => left.apply(Operator::Or, right),
        XOR | XORi => left.apply(Operator::Xor, right),
        NOR => left.apply(Operator::Or, right).apply_constant(Operator::Xor, -1),
        SLL => left.apply(Operator::ShiftLeft, right),
        SRL => left.extend(false, 32).apply(Operator::ShiftRight, right),
        SRA => left.extend(true, 32).apply(Operator::ShiftRightSigned, right),
        _ => return None,
    })
}

/// The first input, at the width of the result.
pub(super) fn copy(instruction: &Instruction) -> Computed {
    match (instruction.opcode, instruction.input(0)) {
        (LoadImmDoubleFGR, bits) => Some(Formula::constant(bits.immediate()?, 64)),
        (FMOV_D32, source) => Some(Formula::input(source, 64)),
        (_, source) => word(source),
    }
}

pub(super) fn upper_half(instruction: &Instruction) -> Computed {
    word((instruction.input(0).immediate()? << 16).into())
}

pub(super) fn extension(instruction: &Instruction) -> Computed {
    Some(Formula::input(instruction.input(0), if instruction.opcode == SEB { 8 } else { 16 }).extend(true, 32))
}

pub(super) fn symbol_address(instruction: &Instruction) -> Computed {
    let Operand::Symbol { symbol, offset, modifier: 0 | modifier::GOT } = instruction.input(1) else { return None };
    word(Operand::Symbol { symbol, offset, modifier: 0 })
}

fn word(operand: Operand) -> Computed {
    match operand {
        Operand::Register(ZERO) => Some(Formula::constant(0, 32)),
        Operand::Immediate(constant) => Some(Formula::constant((constant as i32).into(), 32)),
        Operand::Symbol { modifier: 1.., .. } => None,
        _ => Some(Formula::input(operand, 32)),
    }
}
