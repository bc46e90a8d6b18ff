//! The collect stage: reads the encoded function and records what the object's tables will say about it.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

mod diagnose;
mod exceptions;
mod key_instructions;
mod lines;
mod scopes;
mod sleds;
mod stack_maps;
mod temperature;
mod unwind;
mod values;

use clew_engine::{Flags, Function};
use clew_machine::compiled::Placed;
pub use exceptions::collect_exceptions;
pub use lines::collect_lines;
pub use scopes::collect_scopes;
pub use sleds::collect_sleds;
pub use stack_maps::collect_stack_maps;
pub use temperature::collect_temperature;
pub use unwind::collect_unwind_rows;
pub use values::{Obstacle, Origin, Reason, Reasons, Write, collect_values};

/// Each instruction, reaching over its delay slot if it has one, so that a call ends at its return address.
pub fn with_slots<'a>(function: &'a Function, placed: &'a [Placed]) -> impl Iterator<Item = Placed> + 'a {
    let is_slot = |next: &&Placed| function.instruction(next.entity).flags.contains(Flags::IN_DELAY_SLOT);
    placed
        .iter()
        .zip(1..)
        .map(move |(it, next)| Placed { end: placed.get(next).filter(is_slot).unwrap_or(it).end, ..*it })
}
pub use diagnose::{Warnings, diagnose};
