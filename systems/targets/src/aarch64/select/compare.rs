//! Comparisons, and the branches and selects that read them. The flags are read by the very next instruction.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Instruction, Opcode, Operand, Type, sign_extend, zero_extend};
use clew_machine::Selector;

use super::super::moves::zero;
use super::super::opcodes::*;
use super::float::float_form;
use super::integer::overflowing;
use super::operands::*;

/// The flags after a comparison of equal values.
const AS_IF_EQUAL: i64 = 0b0100;

pub(super) fn value(selector: &mut Selector) {
    let test = set_flags(selector);
    finish(selector, boolean(test));
}

/// 1 if the test holds, otherwise 0.
pub(super) fn boolean(test: FlagTest) -> Instruction {
    pending(CSINCWr, &[zero(32), zero(32), test.inverse().into()])
}

/// Compares, and gives the pending instruction that adds the answer, if this addition is of one.
pub(super) fn count_comparison(selector: &mut Selector) -> Option<Instruction> {
    let (count, comparison) = selector.counted_comparison()?;
    let count = selector.register(count, selector.ty());
    let test = selector.in_place_of(comparison, set_flags);
    Some(pending(sized(CSINCWr, selector.ty().bits()), &[count, count, test.inverse().into()]))
}

pub(super) fn branch(selector: &mut Selector) {
    let target = selector.input(3);
    if let Some((arithmetic, is_taken_on_overflow)) = selector.take_tested_overflow() {
        let (mut operation, test) = overflowing(&mut Selector::new(selector.function, selector.subtarget, arithmetic));
        let test = if is_taken_on_overflow { test } else { test.inverse() };
        selector.finish(Bcc, &[test.into(), target]);
        operation.push_result(selector.function.instruction(arithmetic).result(0));
        return selector.function.replace_equivalent(arithmetic, operation);
    }
    match test_without_flags(selector) {
        Some((opcode, None)) => selector.finish(opcode, &[selector.input(1), target]),
        Some((opcode, Some(bit))) => selector.finish(opcode, &[selector.input(1), i64::from(bit).into(), target]),
        None => {
            let test = set_flags(selector);
            selector.finish(Bcc, &[test.into(), target]);
        }
    }
}

/// The branch on zero, or on one bit and which.
fn test_without_flags(selector: &Selector) -> Option<(Opcode, Option<u32>)> {
    let bits = selector.ty().bits();
    let condition = selector.input(0).condition()?;
    let constant = selector.input(1).value().and(selector.input(2).immediate())?;
    let mask = zero_extend(constant, bits);
    let on_bit = |opcode, bit: u32| Some((sized(opcode, bit + 1), Some(bit)));
    match (condition, sign_extend(constant, bits)) {
        (Equal, 0) => Some((sized(CBZW, bits), None)),
        (NotEqual, 0) => Some((sized(CBNZW, bits), None)),
        (SignedLess, 0) | (SignedLessOrEqual, -1) => on_bit(TBNZW, bits - 1),
        (SignedGreaterOrEqual, 0) | (SignedGreater, -1) => on_bit(TBZW, bits - 1),
        (NoBitsShared, _) if mask.count_ones() == 1 => on_bit(TBZW, mask.trailing_zeros()),
        (SomeBitsShared, _) if mask.count_ones() == 1 => on_bit(TBNZW, mask.trailing_zeros()),
        _ => None,
    }
}

pub(super) fn select(selector: &mut Selector) {
    let ty = selector.result_type();
    let arms = [selector.input(3), selector.input(4)];
    let ty = if ty.is_integer() { Type::integer(ty.bits().next_multiple_of(32)) } else { ty };
    let (opcode, arms, is_inverted) = match [1, 0].map(|arm| adjusted(selector, arms[arm], ty)) {
        _ if !ty.is_integer() => (if ty.bits() > 32 { FCSELDrrr } else { FCSELSrrr }, arms, false),
        [Some((opcode, from)), _] => (opcode, [arms[0], from], false),
        [_, Some((opcode, from))] => (opcode, [arms[1], from], true),
        _ => (sized(CSELWr, ty.bits()), arms, false),
    };
    let [first, second] = arms.map(|arm| source(selector, arm, ty));
    let test = set_flags(selector);
    selector.finish(opcode, &[first, second, if is_inverted { test.inverse() } else { test }.into()]);
}

/// The select that makes `arm` from another value by adding one, complementing or negating, and that value.
fn adjusted(selector: &Selector, arm: Operand, ty: Type) -> Option<(Opcode, Operand)> {
    let (opcode, from) = match arm {
        _ if !ty.is_integer() => return None,
        Operand::Immediate(1) => (CSINCWr, 0.into()),
        Operand::Immediate(-1) => (CSINVWr, 0.into()),
        _ => match absorbed(selector, arm, ty)
            .map(|definition| (definition.opcode, definition.input(0), definition.input(1)))?
        {
            (G_ADD, from, Operand::Immediate(1)) => (CSINCWr, from),
            (G_XOR, from, Operand::Immediate(-1)) => (CSINVWr, from),
            (G_SUB, Operand::Immediate(0), from) => (CSNEGWr, from),
            _ => return None,
        },
    };
    Some((sized(opcode, ty.bits()), from))
}

/// Compares the instruction's second input with its third.
fn set_flags(selector: &mut Selector) -> FlagTest {
    let ty = selector.ty();
    let left = selector.input(1);
    let right = selector.input(2);
    let mut condition = selector.input(0).condition().unwrap_or(Equal);
    let comparison = match condition {
        _ if ty.is_float() => return compare_floats(selector, condition),
        NoBitsShared | SomeBitsShared => logical(selector, [ANDSWri, ANDSWrs, BICSWrs], ty, [left, right]),
        _ if right.value().is_some() && (shifted(selector, left, ty).is_some() || is_extension(selector, left)) => {
            condition = condition.swapped();
            Arithmetic::COMPARE.of(selector, ty, right, left)
        }
        _ => {
            let nearby = right
                .immediate()
                .and_then(|constant| with_nearby_constant(condition, sign_extend(constant, ty.bits())));
            let (tested, right) = nearby.unwrap_or((condition, right));
            condition = tested;
            Arithmetic::COMPARE.of(selector, ty, left, right)
        }
    };
    define(selector, comparison, zero(ty.bits()));
    FlagTest::after(condition)
}

fn is_extension(selector: &Selector, operand: Operand) -> bool {
    [G_ZEXT, G_SEXT].into_iter().any(|opcode| selector.sole_producer(operand, opcode).is_some())
}

/// The same test against a neighbouring constant, if only that fits in the instruction.
fn with_nearby_constant(condition: Condition, constant: i64) -> Option<(Condition, Operand)> {
    let (condition, step) = match condition {
        SignedLess => (SignedLessOrEqual, -1),
        SignedGreater => (SignedGreaterOrEqual, 1),
        UnsignedLess => (UnsignedLessOrEqual, -1),
        UnsignedGreater => (UnsignedGreaterOrEqual, 1),
        _ => return None,
    };
    let fits = |constant: i64| immediates::arithmetic(constant.wrapping_abs()).is_some();
    let nearby = constant.checked_add(step)?;
    (!fits(constant) && fits(nearby)).then(|| (condition, nearby.into()))
}

fn compare_floats(selector: &mut Selector, condition: Condition) -> FlagTest {
    let form = float_form(selector.ty());
    let left = selector.input_register(1);
    let takes_two_steps = matches!(condition, OrderedNotEqual | UnorderedEqual);
    if selector.input(2) == Operand::Immediate(0) && !takes_two_steps {
        selector.effect(in_form(FCMPSri, form), &[left]);
    } else {
        let right = selector.input_register(2);
        selector.effect(in_form(FCMPSrr, form), &[left, right]);
        if takes_two_steps {
            let is_ordered = FlagTest::OVERFLOW.inverse().into();
            selector.effect(in_form(FCCMPSrr, form), &[left, right, AS_IF_EQUAL.into(), is_ordered]);
        }
    }
    FlagTest::after(condition)
}
