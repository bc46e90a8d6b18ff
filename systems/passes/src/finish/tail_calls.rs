//! Tail calls, which are pseudo instructions until the frame is laid out.

use bevy_ecs::prelude::{Query, Res, With};
use clew_engine::{CallSiteInfo, Edit, Effects, Entity};
use clew_machine::Subtarget;

/// Replaces each tail-call pseudo instruction by a jump, now that the epilogue stands before it.
pub fn expand_tail_calls(mut function: Edit, calls: Query<Entity, With<CallSiteInfo>>, subtarget: Res<Subtarget>) {
    for call in &calls {
        if function.effects(call).contains(Effects::RETURN)
            && let Some(jump) = subtarget.target.expand_tail_call(function.instruction(call))
        {
            function.replace_equivalent(call, jump);
        }
    }
}
