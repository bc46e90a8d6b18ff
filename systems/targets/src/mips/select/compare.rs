//! Comparisons, and the branches and conditional moves that test them.

use clew_engine::Condition::{self, *};
use clew_engine::{Operand, Type};
use clew_machine::Selector;

use super::super::address::is_short;
use super::super::opcodes::*;
use super::super::registers::{CONDITION, ZERO};
use super::integer::binary;
use super::operands::{by_precision, word};

/// Where a comparison leaves its outcome.
#[derive(Clone, Copy)]
enum Outcome {
    /// A register that is set unless it is 0.
    Word(Operand),
    /// A register that is 0 or 1.
    Bit(Operand),
    Flag,
}

/// The relations that `c.cond` can ask about, in any combination.
const UNORDERED: i64 = 1;
const EQUAL: i64 = 2;
const LESS: i64 = 4;

pub(super) fn branch(selector: &mut Selector) {
    let (condition, left, right) = comparison(selector);
    let target = selector.input(3);
    if condition.is_equality() {
        let inputs = [word(selector, left), word(selector, right), target];
        return selector.finish(if condition == Equal { BEQ } else { BNE }, &inputs);
    }
    let on_sign = match (condition, right.immediate()) {
        (SignedLess, Some(0)) | (SignedLessOrEqual, Some(-1)) => Some(BLTZ),
        (SignedLessOrEqual, Some(0)) | (SignedLess, Some(1)) => Some(BLEZ),
        (SignedGreater, Some(0)) | (SignedGreaterOrEqual, Some(1)) => Some(BGTZ),
        (SignedGreaterOrEqual, Some(0)) | (SignedGreater, Some(-1)) => Some(BGEZ),
        _ => None,
    };
    if let Some(opcode) = on_sign {
        let left = word(selector, left);
        return selector.finish(opcode, &[left, target]);
    }
    match compare(selector) {
        (Outcome::Flag, if_set) => selector.finish(if if_set { BC1T } else { BC1F }, &[CONDITION.into(), target]),
        (Outcome::Word(outcome) | Outcome::Bit(outcome), if_set) => {
            selector.finish(if if_set { BNE } else { BEQ }, &[outcome, ZERO.into(), target]);
        }
    }
}

pub(super) fn value(selector: &mut Selector) {
    let (condition, ..) = comparison(selector);
    if condition.is_float() {
        return choose(selector, 1.into(), 0.into());
    }
    let answer = match compare(selector) {
        (Outcome::Bit(bit), true) => bit,
        (Outcome::Word(outcome), true) => selector.emit(SLTu, Type::I32, &[ZERO.into(), outcome]),
        (Outcome::Word(outcome) | Outcome::Bit(outcome), _) => selector.emit(SLTiu, Type::I32, &[outcome, 1.into()]),
        (Outcome::Flag, _) => return,
    };
    selector.finish_as(answer);
}

pub(super) fn select(selector: &mut Selector) {
    choose(selector, selector.input(3), selector.input(4));
}

/// Starts from one operand, and moves the other over it if the outcome says so.
fn choose(selector: &mut Selector, if_so: Operand, if_not: Operand) {
    let ty = if selector.result_type().is_float() { selector.result_type() } else { Type::I32 };
    let is_inverted = if_not == 0.into();
    let (moved, kept) = if is_inverted { (if_not, if_so) } else { (if_so, if_not) };
    let moved = if ty.is_float() { selector.register(moved, ty) } else { word(selector, moved) };
    let kept = selector.register(kept, ty);
    let (outcome, if_set) = compare(selector);
    let (tested, [on_words, on_floats]) = match outcome {
        Outcome::Flag => (CONDITION.into(), [[MOVF_I, MOVT_I], [MOVF_S, MOVT_S]]),
        Outcome::Word(register) | Outcome::Bit(register) => (register, [[MOVZ_I_I, MOVN_I_I], [MOVZ_I_S, MOVN_I_S]]),
    };
    let opcode = (if ty.is_float() { on_floats } else { on_words })[usize::from(if_set != is_inverted)];
    selector.finish(by_precision(opcode, ty), &[moved, tested, kept]);
}

/// The condition and operands that the instruction's inputs start with.
fn comparison(selector: &Selector) -> (Condition, Operand, Operand) {
    (selector.input(0).condition().unwrap_or(Equal), selector.input(1), selector.input(2))
}

/// Gives the outcome, and whether the condition holds when that is set.
fn compare(selector: &mut Selector) -> (Outcome, bool) {
    let (condition, left, right) = comparison(selector);
    match condition {
        _ if condition.is_float() => (Outcome::Flag, compare_floats(selector, condition, left, right)),
        NoBitsShared | SomeBitsShared => {
            (Outcome::Word(binary(selector, AND, left, right)), condition == SomeBitsShared)
        }
        Equal | NotEqual => {
            let difference = match right {
                Operand::Immediate(0) => word(selector, left),
                Operand::Immediate(constant @ -0x7fff..0) => binary(selector, ADDu, left, (-constant).into()),
                _ => binary(selector, XOR, left, right),
            };
            (Outcome::Word(difference), condition == NotEqual)
        }
        _ => {
            let (left, right, if_set) = as_less(condition, left, right);
            (Outcome::Bit(binary(selector, if condition.is_signed() { SLT } else { SLTu }, left, right)), if_set)
        }
    }
}

/// The operands of a test for less, and whether its answer is that of the ordering rather than the opposite.
fn as_less(condition: Condition, left: Operand, right: Operand) -> (Operand, Operand, bool) {
    let order = condition.unsigned();
    // The successor of -1 wraps when it is read as unsigned.
    let successor =
        right.immediate().map(|constant| i64::from(constant as i32) + 1).filter(|&next| next != 0 && is_short(next));
    match (order, successor) {
        (UnsignedLess | UnsignedGreaterOrEqual, _) => (left, right, order == UnsignedLess),
        (_, Some(successor)) => (left, successor.into(), order == UnsignedLessOrEqual),
        (_, None) => (right, left, order == UnsignedGreater),
    }
}

/// Gives whether the condition holds when the flag is set. One that includes "greater" is the opposite of another.
fn compare_floats(selector: &mut Selector, condition: Condition, left: Operand, right: Operand) -> bool {
    let relations = |condition| match condition {
        Unordered => Some(UNORDERED),
        OrderedEqual => Some(EQUAL),
        UnorderedEqual => Some(UNORDERED | EQUAL),
        OrderedLess => Some(LESS),
        UnorderedLess => Some(UNORDERED | LESS),
        OrderedLessOrEqual => Some(LESS | EQUAL),
        UnorderedLessOrEqual => Some(UNORDERED | LESS | EQUAL),
        _ => None,
    };
    let ty = selector.ty();
    let asked = relations(condition).or(relations(condition.inverse())).unwrap_or(0);
    let inputs = [selector.register(left, ty), selector.register(right, ty), asked.into()];
    selector.effect(by_precision(FCMP_S32, ty), &inputs);
    relations(condition).is_some()
}
