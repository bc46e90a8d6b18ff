//! The optimise stage: most of what LLVM's optimiser gains, for a small part of its time. docs/optimiser.md describes it.
//!
//! Every pass works on generic instructions through the edit API, which keeps debug refs true. Two rules do the rest. No
//! store that stays is moved, so memory is always what the source says. And code that runs before its turn gives up its
//! line.
//!
//! Throughout the stage a call that has a landing pad is the last of its block but for a jump, and a block's frequency
//! only says whether it is cold, by being 0.

#![allow(missing_docs, reason = "it serves Clew's own crates")]

mod control;
mod edits;
pub mod erase;
mod exceptions;
mod fold;
mod inline;
mod joining;
mod loops;
mod memory;
mod placeholders;
mod promote;
mod promotion;
mod ssa;

use bevy_ecs::prelude::{Res, Resource};
use clew_machine::Subtarget;
pub use control::{convert_to_selects, rotate_loops, spread_dispatch, thread_jumps};
pub use fold::{answer_constant_tests, fold_and_number};
pub use inline::{Callees, Workshop, inline_calls};
pub use loops::{hoist_invariants, reduce_induction_variables};
pub use placeholders::settle_placeholders;
pub use promotion::promote_frame_objects;

/// What the systems so far have left for a second run of others to find.
#[derive(Resource, Default)]
pub struct Leads {
    /// Code has changed since it was last folded.
    to_fold: bool,
    /// A call has been inlined since frame objects were last promoted.
    to_promote: bool,
}

pub fn has_more_to_fold(leads: Res<Leads>) -> bool {
    leads.to_fold
}

pub fn has_more_to_promote(leads: Res<Leads>) -> bool {
    leads.to_promote
}

/// Whether code may run in another order than the source has it.
pub fn may_reorder(subtarget: Res<Subtarget>) -> bool {
    !subtarget.keeps_variables
}
