//! Rules for comparisons of integers, and for selects.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Operand, Type, sign_extend, zero_extend};

use super::constants::{boolean, compare_addresses, constant, is_word};
use super::known_bits::possible_bits;
use super::{Expression, Folder};

impl Folder<'_, '_> {
    pub(super) fn comparison(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { ty, inputs: [condition, left, right, _], .. } = expression;
        let condition = condition.condition()?;
        if left == right {
            return condition.evaluate(0, 0, ty.bits()).map(boolean);
        }
        let known = compare_addresses(self.module, condition, left, right);
        if let Some(holds) = known.or_else(|| self.facts.decide(condition, ty, left, right)) {
            return Some(boolean(holds));
        }
        if right.value().is_some() {
            let swapped = Expression { inputs: [condition.swapped().into(), right, left, Operand::None], ..expression };
            return self.numbered.get(&swapped).map(|&earlier| earlier.into());
        }
        let number = sign_extend(right.immediate()?, ty.bits());
        if let Some(holds) = decide(condition, possible_bits(self.function, left, ty), number, ty) {
            return Some(boolean(holds));
        }
        if (condition, number) == (UnsignedLess, -1) {
            return Some(self.compare(NotEqual, ty, left, right));
        }
        if ty == Type::I1 && condition.is_equality() {
            return Some(if (condition == Equal) == (number != 0) { left } else { self.not(left) });
        }
        let (Expression { opcode, ty: inner, inputs: [first, second, third, _], .. }, _) = self.definition(left)?;
        let fits = |extend: fn(i64, u32) -> i64| extend(number, inner.bits()) == number;
        Some(match opcode {
            G_ZEXT if fits(zero_extend) => self.compare(condition.unsigned(), inner, first, constant(inner, number)),
            G_SEXT if fits(sign_extend) => self.compare(condition, inner, first, right),
            G_SUB | G_XOR if number == 0 && condition.is_equality() && self.function.use_count(left.value()?) == 1 => {
                self.compare(condition, ty, first, second)
            }
            // Unless this settles it, the sum is as good to test, and its input may be dead.
            G_ADD if condition.is_equality() => {
                let sought = constant(ty, number.wrapping_sub(second.immediate()?));
                boolean(self.facts.decide(condition, ty, first, sought)?)
            }
            G_SELECT => match [second, third].map(|arm| condition.evaluate(arm.immediate()?, number, ty.bits())) {
                [Some(true), Some(false)] => first,
                [Some(false), Some(true)] => self.not(first),
                [Some(holds), Some(_)] => boolean(holds),
                _ => return None,
            },
            _ => return None,
        })
    }

    pub(super) fn compare(&mut self, condition: Condition, ty: Type, left: Operand, right: Operand) -> Operand {
        self.make(G_ICMP, ty, Type::I1, &[condition.into(), left, right])
    }

    fn not(&mut self, boolean: Operand) -> Operand {
        self.binary(G_XOR, Type::I1, boolean, Operand::Immediate(-1))
    }

    /// The opposite comparison, if a boolean is the answer of one.
    pub(super) fn inverted(&mut self, answer: Operand) -> Option<Operand> {
        let (ty, [condition, left, right]) = self.defined_by(G_ICMP, answer)?;
        Some(self.compare(condition.condition()?.inverse(), ty, left, right))
    }

    pub(super) fn select(&mut self, expression: Expression) -> Option<Operand> {
        let Expression { ty, inputs: [choice, if_set, if_clear, _], .. } = expression;
        if let Some(known) = self.known(choice).immediate() {
            return Some(if known & 1 == 1 { if_set } else { if_clear });
        }
        if if_set == if_clear {
            return Some(if_set);
        }
        let arms = [if_set, if_clear]
            .map(|arm| arm.immediate().filter(|_| is_word(ty)).map(|number| zero_extend(number, ty.bits())));
        let answer = match arms {
            [Some(1), Some(0)] => choice,
            [Some(0), Some(1)] => self.not(choice),
            _ => return None,
        };
        Some(if ty == Type::I1 { answer } else { self.make(G_ZEXT, Type::I1, ty, &[answer]) })
    }
}

/// The answer for every value that has only `possible` bits, if they all give the same.
fn decide(condition: Condition, possible: u64, number: i64, ty: Type) -> Option<bool> {
    if condition.is_equality() {
        return (zero_extend(number, ty.bits()) as u64 & !possible != 0).then_some(condition == NotEqual);
    }
    if condition.is_signed() && possible >> (ty.bits() - 1) != 0 {
        return None;
    }
    let [least, greatest] = [0, possible as i64].map(|bound| condition.evaluate(bound, number, ty.bits()));
    least.filter(|_| least == greatest)
}
