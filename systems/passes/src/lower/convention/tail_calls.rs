//! Deciding which calls become jumps.

use clew_engine::generic::{Address, G_BR, G_PARAMETERS, G_RETURN};
use clew_engine::{Builder, Entity, FrameObjectKind, Function, Operand, Passing};
use clew_machine::{Subtarget, TailCallsAfterSled};
use clew_module::XRay;

use super::Applied;
use super::entry::OwnConvention;

/// Whether the callee can return straight to this function's caller. `musttail` promises matching results.
pub(super) fn conventions_allow(
    own: &OwnConvention,
    callee: &Applied,
    arguments: &[Operand],
    is_required: bool,
) -> bool {
    let OwnConvention { applied: own, result_pointer: own_pointer } = own;
    let preserved = own.convention.preserved;
    let in_registers = callee.convention.arguments.iter().filter_map(|place| place.register());
    let mut forwarding = in_registers.chain(callee.convention.hidden_argument.map(|(register, _)| register));
    // The epilogue would overwrite an argument in a register that it restores.
    let are_compatible = (preserved & !callee.convention.preserved).is_empty()
        && !forwarding.any(|register| preserved.contains(register.unit))
        && own.is_popped == callee.is_popped;
    if is_required {
        return are_compatible && (own.is_popped || callee.convention.stack_bytes <= own.convention.stack_bytes);
    }
    // Room that a convention keeps for register arguments can be this function's own, if it has as much.
    let is_all_in_registers = callee.convention.arguments.iter().all(|place| place.register().is_some());
    let needs_no_room = callee.convention.stack_bytes == 0
        || is_all_in_registers && callee.convention.stack_bytes <= own.convention.stack_bytes;
    let their_pointer = callee.result_pointer().map(|position| arguments[position]);
    let mut results = own.signature.results.iter().zip(&callee.signature.results);
    let extends_alike = results.all(|(ours, theirs)| ours.passing == Passing::Plain || ours == theirs);
    // A result on a register stack must be taken off, even if nobody wants it.
    let mut unwanted = callee.result_registers().iter().skip(own.result_registers().len());
    are_compatible
        && extends_alike
        && unwanted.all(|register| register.unit.is_tracked())
        && (own.is_popped || needs_no_room)
        && !callee.passes_copy_by_address()
        && callee.result_registers().starts_with(own.result_registers())
        && *own_pointer == their_pointer
        && (own.is_popped || own_pointer.is_none())
}

/// How far above this function's CFA the callee of a tail call finds its stack arguments.
pub(super) fn stack_shift(own: &Applied, callee: &Applied) -> i32 {
    if own.is_popped { own.convention.stack_bytes as i32 - callee.convention.stack_bytes as i32 } else { 0 }
}

/// Reads a return address that is on the stack, before arguments overwrite it. Gives the store that puts it where
/// the callee expects it, unless it is there.
pub(super) fn move_return_address(
    builder: &mut Builder,
    subtarget: &Subtarget,
    shift: i32,
) -> Option<(Address, Operand)> {
    if shift == 0 || subtarget.machine.registers.link.is_some() {
        return None;
    }
    let bytes = subtarget.pointer().bytes();
    let [old, new] = [0, shift].map(|cfa| {
        let kind = FrameObjectKind::Incoming { offset: cfa - bytes as i32 };
        Address::at(Operand::frame(builder.frame_mut().add(kind, bytes.into(), bytes)), 0)
    });
    Some((new, builder.load(subtarget.pointer(), old, bytes.ilog2() as u8)))
}

/// If all that follows a call is a return of its results, here or in a block that does nothing else, erases the
/// way there and returns true.
pub(super) fn take_exit(function: &mut Function, call: Entity) -> bool {
    let may_leave =
        function.deopt_state(call).is_none() && function.call_site(call).is_some_and(|info| info.landing_pad.is_none());
    let Some(exit) = function.next(call) else { return false };
    if !may_leave || !returns_results(function, call, exit) {
        return false;
    }
    function.erase(exit);
    true
}

/// Whether `exit` returns a call's results, or jumps to a block that does nothing else.
pub(in crate::lower) fn returns_results(function: &Function, call: Entity, exit: Entity) -> bool {
    follow_to_return(function, call, exit) == Some(true)
}

fn follow_to_return(function: &Function, call: Entity, exit: Entity) -> Option<bool> {
    let exit = function.instruction(exit);
    let mut parameters = &[][..];
    let mut returning = exit;
    if exit.opcode == G_BR {
        let first = function.first(exit.input(0).block()?)?;
        returning = function.instruction(first);
        if returning.opcode == G_PARAMETERS {
            parameters = returning.results();
            returning = function.instruction(function.next(first)?);
        }
    }
    let passed = |value: Operand| match parameters.iter().position(|&parameter| parameter == value) {
        Some(position) => exit.input(1 + position),
        None => value,
    };
    let results = function.instruction(call).results();
    let mut values = returning.inputs().iter().skip(1).map(|&value| passed(value)).enumerate();
    // A shared return that only this call reaches may name its results directly, and becomes unreachable.
    Some(
        returning.opcode == G_RETURN
            && values.all(|(index, value)| value == Operand::Undefined || results.get(index) == Some(&value)),
    )
}

/// Whether a tail call to `callee` would still get there after a sled, should the function have sleds.
pub(super) fn sleds_allow_jump_to(subtarget: &Subtarget, request: &XRay, callee: Operand) -> bool {
    let survives = || match subtarget.target.sled_forms().tail_calls {
        TailCallsAfterSled::None => false,
        TailCallsAfterSled::Direct => matches!(callee, Operand::Symbol { offset: 0, .. }),
        TailCallsAfterSled::All => true,
    };
    !request.is_possible() || request.skips_exit || survives()
}
