//! Deciding which calls become jumps.

use clew_engine::generic::{G_BR, G_PARAMETERS, G_RETURN};
use clew_engine::{Entity, Function, Operand, Passing};

use super::Applied;
use crate::targets::ArgumentPlace;

/// Whether the callee can return straight to this function's caller. `musttail` promises matching signatures, so
/// its stack arguments fit where this function's were.
pub(super) fn conventions_allow(own: &Applied, callee: &Applied, is_required: bool) -> bool {
    let preserves_enough = (own.convention.preserved & !callee.convention.preserved).is_empty();
    if is_required {
        return preserves_enough && callee.convention.stack_bytes <= own.convention.stack_bytes;
    }
    // Room that a convention keeps for register arguments is there in every call, so in this function's too.
    let is_in_register = |place: &ArgumentPlace| matches!(place, ArgumentPlace::Register(_));
    let mut results = own.signature.results.iter().zip(&callee.signature.results);
    let extends_alike = results.all(|(ours, theirs)| ours.passing == Passing::Plain || ours == theirs);
    // A result on a register stack must be taken off, even if nobody wants it.
    let mut unwanted = callee.result_registers().iter().skip(own.result_registers().len());
    preserves_enough
        && extends_alike
        && unwanted.all(|register| register.unit.is_tracked())
        && (callee.convention.stack_bytes == 0 || callee.convention.arguments.iter().all(is_in_register))
        && callee.result_registers().starts_with(own.result_registers())
        && !own.returns_through_pointer()
        && !callee.returns_through_pointer()
}

/// If all that follows a call is a return of its results, here or in a block that does nothing else, erases the
/// way there.
pub(super) fn take_exit(function: &mut Function, call: Entity) -> bool {
    let may_leave =
        function.deopt_state(call).is_none() && function.call_site(call).is_some_and(|it| it.landing_pad.is_none());
    let exit = function.next(call).filter(|&exit| may_leave && returns_results(function, call, exit) == Some(true));
    exit.inspect(|&exit| function.erase(exit)).is_some()
}

fn returns_results(function: &Function, call: Entity, exit: Entity) -> Option<bool> {
    let exit = function.instruction(exit);
    let (mut parameters, mut returning) = (&[][..], exit);
    if exit.opcode == G_BR {
        let first = function.first(exit.input(0).block()?)?;
        returning = function.instruction(first);
        if returning.opcode == G_PARAMETERS {
            (parameters, returning) = (returning.results(), function.instruction(function.next(first)?));
        }
    }
    let passed = |value: Operand| parameters.iter().position(|&it| it == value).map_or(value, |at| exit.input(1 + at));
    let results = function.instruction(call).results();
    let mut values = returning.inputs().iter().skip(1).map(|&value| passed(value)).enumerate();
    // A shared return that only this call reaches may name its results directly, and becomes unreachable.
    Some(
        returning.opcode == G_RETURN
            && values.all(|(at, value)| value == Operand::Undefined || results.get(at) == Some(&value)),
    )
}
