//! Tests for a power of two, which LLVM states by counting the ones. Without an instruction that counts, it is far
//! cheaper to clear the lowest one.

use clew_engine::Condition::*;
use clew_engine::generic::*;
use clew_engine::{Entity, Function, Operand, Type};

use crate::analysis::sole_user;

/// Erases a `G_CTPOP` of a register whose only user is such a test, and restates that. False if it is none.
pub(super) fn restate_test(function: &mut Function, entity: Entity) -> bool {
    let count = function.instruction(entity);
    let ty = count.ty;
    let source = count.input(0);
    let Some((user, 1)) = count.value().and_then(|ones| sole_user(function, ones)) else { return false };
    if !matches!(ty, Type::I32 | Type::I64) || source.value().is_none() {
        return false;
    }
    let test = function.instruction(user);
    let (condition, allows_zero) = match (test.input(0).condition(), test.input(2)) {
        _ if test.opcode != G_ICMP || test.ty != ty => return false,
        (Some(UnsignedLess), Operand::Immediate(2)) => (Equal, true),
        (Some(UnsignedGreater), Operand::Immediate(1)) => (NotEqual, true),
        (Some(Equal), Operand::Immediate(1)) => (UnsignedGreater, false),
        (Some(NotEqual), Operand::Immediate(1)) => (UnsignedLessOrEqual, false),
        _ => return false,
    };
    let mut builder = function.before(entity);
    let below = builder.compute(G_ADD, ty, &[source, (-1).into()]);
    let [left, right] = if allows_zero {
        [builder.compute(G_AND, ty, &[source, below]), 0.into()]
    } else {
        // The bits up to the lowest one exceed `below` only if there is no other.
        [builder.compute(G_XOR, ty, &[source, below]), below]
    };
    function.rewrite_equivalent(user, |operands| operands[1..].copy_from_slice(&[condition.into(), left, right]));
    function.erase(entity);
    true
}
