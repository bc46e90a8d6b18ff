//! What the branches on the way down the dominator tree have shown of the values that they compared.

use std::ops::RangeInclusive;

use clew_engine::Condition::{self, *};
use clew_engine::{Operand, Type, Value, sign_extend};

use super::scoped::Scoped;

/// A set of the ways in which two operands can compare.
pub(super) type Relations = u8;

/// Floats relate in one of these four ways. Integers that differ are also above or below as unsigned.
pub(super) const EQUAL: Relations = 1;
pub(super) const LESS: Relations = LESS_AND_BELOW | LESS_BUT_ABOVE;
pub(super) const GREATER: Relations = GREATER_BUT_BELOW | GREATER_AND_ABOVE;
pub(super) const UNORDERED: Relations = 32;
const LESS_AND_BELOW: Relations = 2;
const LESS_BUT_ABOVE: Relations = 4;
const GREATER_BUT_BELOW: Relations = 8;
const GREATER_AND_ABOVE: Relations = 16;
const BELOW: Relations = LESS_AND_BELOW | GREATER_BUT_BELOW;
const ABOVE: Relations = LESS_BUT_ABOVE | GREATER_AND_ABOVE;
const ORDERED: Relations = EQUAL | LESS | GREATER;

#[derive(Default)]
pub(super) struct Facts {
    /// The booleans that were tested.
    truths: Scoped<Value, bool>,
    /// A value with a constant or with a later value.
    relations: Scoped<(Value, Operand), Relations>,
    /// The least and the greatest that an integer can be, as signed.
    bounds: Scoped<Value, (i64, i64)>,
}

impl Facts {
    pub fn enter(&mut self, depth: usize) {
        self.truths.enter(depth);
        self.relations.enter(depth);
        self.bounds.enter(depth);
    }

    pub fn learn_truth(&mut self, boolean: Value, holds: bool) {
        self.truths.insert(boolean, holds);
    }

    pub fn truth_of(&self, boolean: Value) -> Option<bool> {
        self.truths.get(&boolean).copied()
    }

    /// Notes that a comparison holds.
    pub fn learn(&mut self, condition: Condition, ty: Type, left: Operand, right: Operand) {
        let Some((condition, key)) = keyed(condition, left, right) else { return };
        self.relations.insert(key, self.relations_of(key, condition) & satisfying(condition));
        if let Some(number) = right.immediate().filter(|_| !condition.is_float())
            && let Some(own) = satisfying_range(condition, sign_extend(number, ty.bits()))
        {
            let (least, greatest) = self.bounds.get(&key.0).copied().unwrap_or((i64::MIN, i64::MAX));
            self.bounds.insert(key.0, (least.max(*own.start()), greatest.min(*own.end())));
        }
    }

    /// The answer of a comparison, if earlier ones settle it.
    pub fn decide(&self, condition: Condition, ty: Type, left: Operand, right: Operand) -> Option<bool> {
        let (condition, key) = keyed(condition, left, right)?;
        decide_among(condition, self.relations_of(key, condition)).or_else(|| {
            let (number, &(least, greatest)) = (sign_extend(right.immediate()?, ty.bits()), self.bounds.get(&key.0)?);
            let ways =
                [(least < number, LESS), ((least..=greatest).contains(&number), EQUAL), (number < greatest, GREATER)];
            let possible = ways.iter().filter(|way| way.0).fold(0, |all, way| all | way.1);
            // Numbers of one sign compare alike as unsigned.
            let crossed = if least >= 0 && number >= 0 { LESS_BUT_ABOVE | GREATER_BUT_BELOW } else { 0 };
            decide_among(condition, possible & !crossed)
        })
    }

    fn relations_of(&self, key: (Value, Operand), condition: Condition) -> Relations {
        self.relations.get(&key).copied().unwrap_or(if condition.is_float() { ORDERED | UNORDERED } else { ORDERED })
    }
}

/// The answer, if all the `possible` relations give the same.
pub(super) fn decide_among(condition: Condition, possible: Relations) -> Option<bool> {
    let fitting = possible & satisfying(condition);
    (fitting == 0 || fitting == possible).then_some(fitting != 0)
}

fn keyed(condition: Condition, left: Operand, right: Operand) -> Option<(Condition, (Value, Operand))> {
    match (left.value()?, right) {
        _ if matches!(condition, NoBitsShared | SomeBitsShared) => None,
        (later, Operand::Value(earlier)) if earlier < later => Some((condition.swapped(), (earlier, left))),
        (value, _) => Some((condition, (value, right))),
    }
}

fn satisfying(condition: Condition) -> Relations {
    match condition {
        Equal | OrderedEqual => EQUAL,
        NotEqual | OrderedNotEqual => LESS | GREATER,
        SignedLess | OrderedLess => LESS,
        SignedLessOrEqual | OrderedLessOrEqual => LESS | EQUAL,
        SignedGreater | OrderedGreater => GREATER,
        SignedGreaterOrEqual | OrderedGreaterOrEqual => GREATER | EQUAL,
        UnsignedLess => BELOW,
        UnsignedLessOrEqual => BELOW | EQUAL,
        UnsignedGreater => ABOVE,
        UnsignedGreaterOrEqual => ABOVE | EQUAL,
        Ordered | NoBitsShared | SomeBitsShared => ORDERED,
        unordered => (ORDERED | UNORDERED) & !satisfying(unordered.inverse()),
    }
}

/// The integers that compare so with a number, if they are one range as signed.
fn satisfying_range(condition: Condition, number: i64) -> Option<RangeInclusive<i64>> {
    Some(match condition {
        Equal => number..=number,
        SignedLess => i64::MIN..=number.checked_sub(1)?,
        SignedLessOrEqual => i64::MIN..=number,
        SignedGreater => number.checked_add(1)?..=i64::MAX,
        SignedGreaterOrEqual => number..=i64::MAX,
        UnsignedLess if number > 0 => 0..=number - 1,
        UnsignedLessOrEqual if number >= 0 => 0..=number,
        _ => return None,
    })
}
