//! What the opcodes compute, for debug information. The inputs are values before allocation and registers after.

use clew_engine::{Formula, Instruction, Operand, Operator, zero_extend};

use super::super::address::{modified, modifier};
use super::super::registers::ZERO;
use super::*;

type Outcome = Option<Formula<Operand>>;

fn details(instruction: &Instruction) -> Option<&'static Details> {
    Some(&TABLE.row(instruction.opcode)?.declaration.details)
}

fn is_zero(operand: Operand) -> bool {
    operand.register().is_some_and(|register| register.unit == ZERO)
}

/// The low bits of an input.
fn low(instruction: &Instruction, index: usize, bits: u32) -> Formula<Operand> {
    match instruction.input(index) {
        operand if is_zero(operand) => Formula::constant(0, bits),
        operand => Formula::input(operand, bits),
    }
}

fn input(instruction: &Instruction, index: usize) -> Outcome {
    Some(low(instruction, index, details(instruction)?.width()))
}

fn immediate(instruction: &Instruction, index: usize) -> Option<i64> {
    instruction.input(index).immediate()
}

/// Writing a `w` register clears the upper half, so all 64 bits are known.
fn known(instruction: &Instruction, value: i64) -> Outcome {
    Some(Formula::constant(zero_extend(value, details(instruction)?.width()), 64))
}

fn shifted_left(formula: Formula<Operand>, amount: i64) -> Formula<Operand> {
    if amount == 0 { formula } else { formula.apply_constant(Operator::ShiftLeft, amount) }
}

/// The second operand of an arithmetic or logical instruction, in any of its forms.
fn second(instruction: &Instruction) -> Outcome {
    let details = details(instruction)?;
    let detail = immediate(instruction, 2);
    let bits = details.width();
    Some(match details.inputs.last()? {
        Field::Shift12 => Formula::constant(immediate(instruction, 1)? << (detail? & 12), bits),
        Field::Extender => {
            let Extension { from_bits, is_signed, shift } = Extension::of(detail?);
            shifted_left(low(instruction, 1, from_bits.min(bits)).extend(is_signed, bits), shift)
        }
        Field::Shifter => match (Shift::of(detail?), input(instruction, 1)?) {
            (Shift::Left(amount), source) => shifted_left(source, amount),
            (Shift::Right(amount), source) => source.extend(false, bits).apply_constant(Operator::ShiftRight, amount),
            (Shift::RightSigned(amount), source) => {
                source.extend(true, bits).apply_constant(Operator::ShiftRightSigned, amount)
            }
            (Shift::Rotate(_), _) => return None,
        },
        _ => Formula::constant(immediates::logical_value(immediate(instruction, 1)?, bits)?, bits),
    })
}

pub(super) fn sum(instruction: &Instruction) -> Outcome {
    let operator = if details(instruction)?.bits & 1 << 30 == 0 { Operator::Add } else { Operator::Subtract };
    match instruction.input(1) {
        // The other input is the symbol's page.
        symbol @ Operand::Symbol { modifier: modifier::PAGE_OFFSET, .. } => {
            (instruction.opcode == ADDXri).then(|| Formula::input(modified(symbol, 0), 64))
        }
        Operand::Immediate(0) => input(instruction, 0),
        _ => Some(input(instruction, 0)?.apply(operator, second(instruction)?)),
    }
}

pub(super) fn logical(instruction: &Instruction) -> Outcome {
    let details = details(instruction)?;
    let operator = [Operator::And, Operator::Or, Operator::Xor, Operator::And][(details.bits >> 29 & 3) as usize];
    let mut second = second(instruction)?;
    if details.bits & 1 << 21 != 0 {
        second = second.apply_constant(Operator::Xor, -1);
    }
    if operator == Operator::And || !is_zero(instruction.input(0)) {
        return Some(input(instruction, 0)?.apply(operator, second));
    }
    match second.evaluate() {
        Some(value) => known(instruction, value),
        None if second.as_copy().is_some() => Some(second.extend(false, 64)),
        None => Some(second),
    }
}

pub(super) fn move_wide(instruction: &Instruction) -> Outcome {
    let value = immediate(instruction, 0)? << (immediate(instruction, 1)? & 63);
    known(instruction, if matches!(instruction.opcode, MOVNWi | MOVNXi) { !value } else { value })
}

pub(super) fn keep_others(instruction: &Instruction) -> Outcome {
    let shift = immediate(instruction, 2)? & 63;
    let kept = input(instruction, 0)?.apply_constant(Operator::And, !(0xFFFF << shift));
    Some(kept.apply_constant(Operator::Or, immediate(instruction, 1)? << shift))
}

pub(super) fn constant(instruction: &Instruction) -> Outcome {
    known(instruction, immediate(instruction, 0)?)
}

pub(super) fn float_constant(instruction: &Instruction) -> Outcome {
    known(instruction, immediates::float_value(immediate(instruction, 0)?, details(instruction)?.width()))
}

pub(super) fn byte_mask(instruction: &Instruction) -> Outcome {
    Some(Formula::constant(immediates::byte_mask_value(immediate(instruction, 0)?), 64))
}

pub(super) fn symbol(instruction: &Instruction) -> Outcome {
    let symbol = instruction.input(0);
    let is_address = matches!(symbol, Operand::Symbol { modifier: modifier::PAGE | modifier::GOT, .. });
    is_address.then(|| Formula::input(modified(symbol, 0), 64))
}

/// A base that is written back, or an entry of the GOT.
pub(super) fn access(instruction: &Instruction) -> Outcome {
    let row = TABLE.row(instruction.opcode)?;
    let details = &row.declaration.details;
    let base = details.inputs.len() - 2;
    let scale = match (row.form, instruction.input(base + 1)) {
        (Form::PreIndexed | Form::PostIndexed, _) => 1,
        (Form::PairPreIndexed | Form::PairPostIndexed, _) => details.memory_bytes.into(),
        (_, symbol @ Operand::Symbol { modifier: modifier::GOT_PAGE_OFFSET, .. }) if row.opcode == LDRXui => {
            return Some(Formula::input(modified(symbol, 0), 64));
        }
        _ => return None,
    };
    Some(
        low(instruction, base, 64).apply_constant(Operator::Add, immediate(instruction, base + 1)?.checked_mul(scale)?),
    )
}

pub(super) fn bit_field(instruction: &Instruction) -> Outcome {
    let bits = details(instruction)?.width();
    let is_signed = matches!(instruction.opcode, SBFMWri | SBFMXri);
    let rotation = immediate(instruction, 1)? & 63;
    let kept = (immediate(instruction, 2)? & 63) + 1;
    let field = || low(instruction, 0, kept as u32).extend(is_signed, bits);
    let right = if is_signed { Operator::ShiftRightSigned } else { Operator::ShiftRight };
    Some(match rotation {
        0 if !is_signed => low(instruction, 0, kept as u32).extend(false, 64),
        0 => field(),
        _ if rotation < kept => field().apply_constant(right, rotation),
        _ if rotation == kept => shifted_left(input(instruction, 0)?, i64::from(bits) - rotation),
        _ => shifted_left(field(), i64::from(bits) - rotation),
    })
}

/// The processor takes the amount modulo the width.
pub(super) fn shift(instruction: &Instruction) -> Outcome {
    let bits = details(instruction)?.width();
    let source = input(instruction, 0)?;
    let amount = low(instruction, 1, 8).apply_constant(Operator::And, i64::from(bits) - 1);
    Some(match instruction.opcode {
        LSLVWr | LSLVXr => source.apply(Operator::ShiftLeft, amount),
        LSRVWr | LSRVXr => source.extend(false, bits).apply(Operator::ShiftRight, amount),
        _ => source.extend(true, bits).apply(Operator::ShiftRightSigned, amount),
    })
}

pub(super) fn product(instruction: &Instruction) -> Outcome {
    let factor = |index| match instruction.opcode {
        SMADDLrrr | UMADDLrrr => Some(low(instruction, index, 32).extend(instruction.opcode == SMADDLrrr, 64)),
        _ => input(instruction, index),
    };
    let product = factor(0)?.apply(Operator::Multiply, factor(1)?);
    Some(match instruction.opcode {
        MSUBWrrr | MSUBXrrr => input(instruction, 2)?.apply(Operator::Subtract, product),
        _ if is_zero(instruction.input(2)) => product,
        _ => product.apply(Operator::Add, input(instruction, 2)?),
    })
}

pub(super) fn copy(instruction: &Instruction) -> Outcome {
    input(instruction, 0)
}

/// A formula holds no more than the low half of a vector register.
pub(super) fn copy_vector(instruction: &Instruction) -> Outcome {
    (instruction.input(0) == instruction.input(1)).then(|| low(instruction, 0, 64))
}
