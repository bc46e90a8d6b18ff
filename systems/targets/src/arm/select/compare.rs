//! Comparisons, and the branches and conditional moves that test their flags.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::constant::integer_constant;
use super::integer::{Flexible, either_way};
use super::operands::{by_precision, word};

/// A comparison holds if the flags pass any of these.
type Tests = &'static [FlagTest];

pub(super) fn branch(selector: &mut Selector) {
    let target = selector.input(3);
    let branch = |&test: &FlagTest| predicated(test, Bcc, &[], &[target]);
    if let [earlier @ .., last] = compare(selector, false) {
        for test in earlier.iter() {
            selector.insert(branch(test));
        }
        selector.finish_with(branch(last));
    }
}

pub(super) fn value(selector: &mut Selector) {
    choose(selector, 1.into(), 0.into());
}

pub(super) fn select(selector: &mut Selector) {
    choose(selector, selector.input(3), selector.input(4));
}

/// Starts from one operand, and moves the other over it if a test passes.
fn choose(selector: &mut Selector, if_so: Operand, if_not: Operand) {
    let ty = if selector.result_type().is_float() { selector.result_type() } else { Type::I32 };
    let needs_no_register = |operand| ty.is_integer() && is_movable(selector, operand);
    let is_inverted = !needs_no_register(if_so) && needs_no_register(if_not);
    let (mut moved, kept) = if is_inverted { (if_not, if_so) } else { (if_so, if_not) };
    if !needs_no_register(moved) {
        moved = selector.register(moved, ty);
    }
    let mut outcome = selector.register(kept, ty);
    for &test in compare(selector, is_inverted) {
        let kept = outcome;
        let result = selector.temporary(ty);
        let conditional_move = match moved {
            _ if ty.is_float() => predicated(test, by_precision(VMOVScc, ty), &[result], &[kept, moved]),
            Operand::Immediate(constant) => {
                let (plain, operand) = integer_constant(constant);
                let opcode = match plain {
                    MOVi => MOVCCi,
                    MVNi => MVNCCi,
                    _ => MOVCCi16,
                };
                predicated(test, opcode, &[result], &[kept, operand])
            }
            _ => Flexible::of(selector, moved).after(Some(kept), test, MOVCCi, &[result]),
        };
        selector.insert(conditional_move);
        outcome = result;
    }
    selector.finish_as(outcome);
}

/// Whether a conditional move can make the operand itself.
fn is_movable(selector: &Selector, operand: Operand) -> bool {
    match operand {
        Operand::Immediate(constant) => !matches!(integer_constant(constant), (MOVi32imm, _)),
        _ => Flexible::absorbing(selector, operand).is_some(),
    }
}

/// Sets the flags for the condition and operands that the instruction's inputs start with, or for its inverse.
fn compare(selector: &mut Selector, is_inverted: bool) -> Tests {
    let stated = selector.input(0).condition().unwrap_or(Equal);
    let condition = if is_inverted { stated.inverse() } else { stated };
    let left = selector.input(1);
    let right = selector.input(2);
    let condition = if condition.is_float() {
        compare_floats(selector, left, right);
        condition
    } else if let Some(wide) = WideComparison::of(selector, condition) {
        wide.compare(selector)
    } else {
        compare_integers(selector, condition, left, right)
    };
    tests_of(condition)
}

/// Gives the condition that the flags then answer.
fn compare_integers(selector: &mut Selector, condition: Condition, left: Operand, right: Operand) -> Condition {
    let tests_bits = matches!(condition, NoBitsShared | SomeBitsShared);
    let (condition, right) = match right {
        Operand::Immediate(constant) if !tests_bits => with_cheaper_constant(condition, constant as i32),
        _ => (condition, right),
    };
    // Adding the magnitude sets the same flags, since 0 and the least integer never come here.
    if !tests_bits
        && let Some(constant) = right.immediate()
        && !is_immediate(constant)
        && is_immediate(-constant)
    {
        let left = word(selector, left);
        selector.insert(instruction(CMNri, &[], &[left, (-constant).into()]));
        return condition;
    }
    let (comparison, is_swapped) = either_way(selector, [if tests_bits { TSTri } else { CMPri }; 2], &[], left, right);
    selector.insert(comparison);
    if is_swapped { condition.swapped() } else { condition }
}

/// The same test against a neighbouring constant, if only that one fits an instruction.
fn with_cheaper_constant(condition: Condition, constant: i32) -> (Condition, Operand) {
    let fits = |constant: i32| is_immediate(constant.into()) || is_immediate(-i64::from(constant));
    let unsigned_step = |step| (constant as u32).checked_add_signed(step).map(|sum| sum as i32);
    let (other, neighbour) = match condition {
        SignedLess => (SignedLessOrEqual, constant.checked_sub(1)),
        SignedGreaterOrEqual => (SignedGreater, constant.checked_sub(1)),
        SignedGreater => (SignedGreaterOrEqual, constant.checked_add(1)),
        SignedLessOrEqual => (SignedLess, constant.checked_add(1)),
        UnsignedLess => (UnsignedLessOrEqual, unsigned_step(-1)),
        UnsignedGreaterOrEqual => (UnsignedGreater, unsigned_step(-1)),
        UnsignedGreater => (UnsignedGreaterOrEqual, unsigned_step(1)),
        UnsignedLessOrEqual => (UnsignedLess, unsigned_step(1)),
        _ => (condition, None),
    };
    match neighbour.filter(|&neighbour| !fits(constant) && fits(neighbour)) {
        Some(neighbour) => (other, i64::from(neighbour).into()),
        None => (condition, i64::from(constant).into()),
    }
}

fn compare_floats(selector: &mut Selector, left: Operand, right: Operand) {
    let ty = selector.ty();
    let left = selector.register(left, ty);
    let comparison = match right {
        Operand::Immediate(0) => instruction(by_precision(VCMPZS, ty), &[], &[left]),
        _ => instruction(by_precision(VCMPS, ty), &[], &[left, selector.register(right, ty)]),
    };
    selector.insert(comparison);
    selector.insert(instruction(FMSTAT, &[], &[]));
}

/// An ordering of two 64-bit integers, which a subtraction with borrow decides.
struct WideComparison {
    condition: Condition,
    /// The left and right low words, and the high ones.
    low: [Operand; 2],
    high: [Operand; 2],
}

impl WideComparison {
    /// Recognises what lowering makes of one: the low words' answer if the high words are equal, and else theirs.
    fn of(selector: &Selector, condition: Condition) -> Option<Self> {
        let tests_boolean = matches!(condition, SomeBitsShared | NoBitsShared) && selector.input(2) == 1.into();
        if !tests_boolean {
            return None;
        }
        let choice = selector.producer(selector.input(1), G_SELECT_CMP)?;
        let at_word =
            |index| selector.producer(choice.input(index), G_ICMP).filter(|comparison| comparison.ty == Type::I32);
        let low = at_word(3)?;
        let high = at_word(4)?;
        let operands = |comparison: &Instruction| [comparison.input(1), comparison.input(2)];
        let order = high.input(0).condition()?;
        let is_ordering = order.is_signed()
            || matches!(order, UnsignedLess | UnsignedLessOrEqual | UnsignedGreater | UnsignedGreaterOrEqual);
        let agrees = choice.ty == Type::I32
            && choice.input(0) == Equal.into()
            && operands(choice) == operands(high)
            && low.input(0) == order.unsigned().into();
        let condition = if condition == SomeBitsShared { order } else { order.inverse() };
        (is_ordering && agrees).then(|| Self { condition, low: operands(low), high: operands(high) })
    }

    /// The zero flag is only the high words', so the test must be for less, or for its opposite.
    fn compare(mut self, selector: &mut Selector) -> Condition {
        let is_swapped = matches!(self.condition.unsigned(), UnsignedGreater | UnsignedLessOrEqual);
        if is_swapped {
            self.low.reverse();
            self.high.reverse();
        }
        let [low, high] =
            [([SUBSri, RSBSri], self.low), ([SBCSri, RSCSri], self.high)].map(|(families, [left, right])| {
                let difference = selector.temporary(Type::I32);
                let (subtraction, _) = either_way(selector, families, &[difference], left, right);
                subtraction
            });
        selector.insert(low);
        selector.insert(high);
        if is_swapped { self.condition.swapped() } else { self.condition }
    }
}

/// An unordered comparison sets the carry and overflow flags.
fn tests_of(condition: Condition) -> Tests {
    match condition {
        Equal | NoBitsShared | OrderedEqual => &[FlagTest::Equal],
        NotEqual | SomeBitsShared | UnorderedNotEqual => &[FlagTest::NotEqual],
        SignedLess | UnorderedLess => &[FlagTest::Less],
        SignedLessOrEqual | UnorderedLessOrEqual => &[FlagTest::LessOrEqual],
        SignedGreater | OrderedGreater => &[FlagTest::Greater],
        SignedGreaterOrEqual | OrderedGreaterOrEqual => &[FlagTest::GreaterOrEqual],
        UnsignedLess => &[FlagTest::Lower],
        UnsignedLessOrEqual | OrderedLessOrEqual => &[FlagTest::LowerOrSame],
        UnsignedGreater | UnorderedGreater => &[FlagTest::Higher],
        UnsignedGreaterOrEqual => &[FlagTest::HigherOrSame],
        OrderedLess => &[FlagTest::Minus],
        UnorderedGreaterOrEqual => &[FlagTest::Plus],
        Ordered => &[FlagTest::NoOverflow],
        Unordered => &[FlagTest::Overflow],
        OrderedNotEqual => &[FlagTest::Minus, FlagTest::Greater],
        UnorderedEqual => &[FlagTest::Equal, FlagTest::Overflow],
    }
}
