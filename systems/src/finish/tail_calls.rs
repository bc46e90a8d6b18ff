//! Tail calls, which are pseudo instructions until the frame is laid out.

use clew_engine::{Effects, Entity, Fault, Function};

use crate::context::Context;

/// Replaces each tail-call pseudo instruction by a jump, now that the epilogue stands before it.
pub(crate) fn expand_tail_calls(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let is_tail_call = |&call: &Entity| function.effects(call).contains(Effects::RETURN);
    for call in function.calls_unordered().filter(is_tail_call).collect::<Vec<_>>() {
        if let Some(jump) = context.target.expand_tail_call(function.instruction(call)) {
            function.replace_equivalent(call, jump);
        }
    }
    Ok(())
}
