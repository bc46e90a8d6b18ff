//! Operations whose outcome is known. Expansions lean on this: the parts of a wide constant, or of an extended
//! value, are mostly zero.

use clew_engine::generic::*;
use clew_engine::{Condition, Effects, Opcode};

use super::integers::funnel_shift_by;
use super::{Operation, Term};

pub(super) fn fold<'emit>(operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
    let Operation { opcode, ty, result, inputs, .. } = operation;
    let is_small = ty.lane().bits() <= 64;
    let number = |value| Term { ty: result, ..inputs[0] }.number(value);
    match (opcode, inputs) {
        (G_SELECT, &[choice, if_set, if_clear]) => match choice.constant() {
            Some(choice) => Some(if choice & 1 == 1 { if_set } else { if_clear }),
            None => (if_set.operand == if_clear.operand).then_some(if_set),
        },
        (G_ICMP, &[_, left, right]) if is_small => {
            let holds = match (operation.condition(), right.constant()?) {
                (Condition::UnsignedLess, 0) => false,
                (Condition::UnsignedGreaterOrEqual, 0) => true,
                (condition, right) => condition.evaluate(left.constant()?, right, ty.lane().bits())?,
            };
            Some(number(-i64::from(holds)))
        }
        (G_SEXT | G_TRUNC, &[source]) => Some(number(source.constant()?)),
        (G_ZEXT, &[source]) => Some(number(i64::try_from(source.unsigned_constant()?).ok()?)),
        (G_FSHL | G_FSHR, &[high, low, amount]) if is_small => {
            let amount = (amount.unsigned_constant()? % high.width() as u64) as i64;
            let reduces = amount == 0 || high.constant().or(low.constant()).is_some();
            reduces.then(|| funnel_shift_by(opcode == G_FSHL, high, low, amount))
        }
        (_, &[left, right]) if ty.lane().is_integer() && opcode != G_REDUCE => {
            let computed = if is_small { evaluate(opcode, left, right) } else { None };
            let is_commutative = opcode.info(&[]).effects.contains(Effects::COMMUTATIVE);
            let exchanged = || if is_commutative { identity(opcode, right, left) } else { None };
            computed.map(number).or_else(|| identity(opcode, left, right)).or_else(exchanged)
        }
        _ => None,
    }
}

fn evaluate(opcode: Opcode, left: Term, right: Term) -> Option<i64> {
    let unsigned_left = left.unsigned_constant()?;
    let unsigned_right = right.unsigned_constant()?;
    let width = left.width();
    let left = left.constant()?;
    let right = right.constant()?;
    Some(match opcode {
        G_ADD => left.wrapping_add(right),
        G_SUB => left.wrapping_sub(right),
        G_MUL => left.wrapping_mul(right),
        G_AND => left & right,
        G_OR => left | right,
        G_XOR => left ^ right,
        G_SHL => left.wrapping_shl(unsigned_right as u32),
        G_LSHR => unsigned_left.wrapping_shr(unsigned_right as u32) as i64,
        G_ASHR => left.wrapping_shr(unsigned_right as u32),
        G_UREM => unsigned_left.checked_rem(unsigned_right)? as i64,
        G_UMULH => ((u128::from(unsigned_left) * u128::from(unsigned_right)) >> width) as i64,
        _ => return None,
    })
}

/// The outcome where a constant makes it one of the inputs.
fn identity<'emit>(opcode: Opcode, left: Term<'emit>, right: Term<'emit>) -> Option<Term<'emit>> {
    match (opcode, left.constant(), right.constant()) {
        (G_ADD | G_SUB | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR, _, Some(0))
        | (G_SHL | G_LSHR | G_ASHR, Some(0), _)
        | (G_AND, _, Some(-1))
        | (G_MUL, _, Some(1)) => Some(left),
        (G_AND | G_MUL | G_UMULH, _, Some(0)) | (G_OR, _, Some(-1)) => Some(right),
        _ => None,
    }
}
