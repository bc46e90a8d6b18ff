//! The collect stage: reads the encoded function and records what the object's tables will say about it.

mod exceptions;
mod lines;
mod scopes;
mod sleds;
mod stack_maps;
mod unwind;
mod values;

pub(crate) use exceptions::collect_exceptions;
pub(crate) use lines::collect_lines;
pub(crate) use scopes::collect_scopes;
pub(crate) use sleds::collect_sleds;
pub(crate) use stack_maps::collect_stack_maps;
pub(crate) use unwind::collect_unwind_rows;
pub(crate) use values::collect_values;
