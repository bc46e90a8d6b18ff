//! The collect stage: reads the encoded function and records what the object's tables will say about it.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

mod code;
mod diagnose;
mod exceptions;
mod key_instructions;
mod lines;
mod live_registers;
mod scopes;
mod sleds;
mod stack_maps;
mod temperature;
mod unwind;
mod values;

pub use code::with_slots;
pub use diagnose::{Warnings, diagnose};
pub use exceptions::collect_exceptions;
pub use lines::collect_lines;
pub use scopes::collect_scopes;
pub use sleds::collect_sleds;
pub use stack_maps::collect_stack_maps;
pub use temperature::collect_temperature;
pub use unwind::collect_unwind_rows;
pub use values::{Obstacle, Origin, Reason, Reasons, Write, collect_values};
