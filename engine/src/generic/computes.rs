//! What the generic opcodes compute, so that a debugger can redo the work of an erased one.

use super::*;
use crate::{Condition, Formula, Instruction, Operand, Operator};

type Outcome = Option<Formula<Operand>>;

/// The width of the inputs, if they are integers that a formula can hold.
fn integer_bits(instruction: &Instruction) -> Option<u32> {
    Some(instruction.ty.bits()).filter(|bits| instruction.ty.is_integer() && (1..=64).contains(bits))
}

pub(super) fn copy(instruction: &Instruction) -> Outcome {
    let bits = instruction.ty.bits();
    let is_plain = !instruction.ty.is_vector() && (1..=64).contains(&bits);
    is_plain.then(|| Formula::input(instruction.input(0), bits))
}

pub(super) fn extension(instruction: &Instruction) -> Outcome {
    Some(Formula::input(instruction.input(0), integer_bits(instruction)?).extend(instruction.opcode == G_SEXT, 64))
}

pub(super) fn binary(instruction: &Instruction) -> Outcome {
    // Whether each operand must be extended first, and if so whether with its sign.
    let (operator, left_extension, right_extension) = match instruction.opcode {
        G_ADD => (Operator::Add, None, None),
        G_SUB => (Operator::Subtract, None, None),
        G_MUL => (Operator::Multiply, None, None),
        G_AND => (Operator::And, None, None),
        G_OR => (Operator::Or, None, None),
        G_XOR => (Operator::Xor, None, None),
        G_SHL => (Operator::ShiftLeft, None, Some(false)),
        G_LSHR => (Operator::ShiftRight, Some(false), Some(false)),
        G_ASHR => (Operator::ShiftRightSigned, Some(true), Some(false)),
        G_SDIV => (Operator::SignedDivide, Some(true), Some(true)),
        G_UREM => (Operator::UnsignedRemainder, Some(false), Some(false)),
        _ => return None,
    };
    let bits = integer_bits(instruction)?;
    let operand = |index, extension: Option<bool>| {
        let input = Formula::input(instruction.input(index), bits);
        extension.into_iter().fold(input, |input, is_signed| input.extend(is_signed, bits))
    };
    Some(operand(0, left_extension).apply(operator, operand(1, right_extension)))
}

pub(super) fn comparison(instruction: &Instruction) -> Outcome {
    use Condition::*;
    let (bits, condition) = (integer_bits(instruction)?, instruction.input(0).condition()?);
    if let NoBitsShared | SomeBitsShared = condition {
        let [left, right] = [1, 2].map(|index| Formula::input(instruction.input(index), bits));
        let test = Operator::Compare(if condition == NoBitsShared { Equal } else { NotEqual });
        return Some(left.apply(Operator::And, right).extend(false, 64).apply_constant(test, 0));
    }
    // DWARF compares with sign, which orders zero-extended narrow numbers correctly too.
    let signed = match condition {
        _ if condition.is_signed() || condition.is_equality() => condition,
        _ if bits >= 32 => return None,
        UnsignedLess => SignedLess,
        UnsignedLessOrEqual => SignedLessOrEqual,
        UnsignedGreater => SignedGreater,
        UnsignedGreaterOrEqual => SignedGreaterOrEqual,
        _ => return None,
    };
    let operand = |index| Formula::input(instruction.input(index), bits).extend(condition.is_signed(), 64);
    Some(operand(1).apply(Operator::Compare(signed), operand(2)))
}

pub(super) fn address(instruction: &Instruction) -> Outcome {
    Some(Address::of(instruction).formula(integer_bits(instruction)?))
}
