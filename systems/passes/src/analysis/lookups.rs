//! Small questions about a function that several stages ask.

use clew_engine::generic::{G_PARAMETERS, LIVE_IN};
use clew_engine::{Block, Entity, Function, Position, Value};

/// Where code goes at the start of a block: after the instruction that defines its parameters, if there is one.
pub(crate) fn start_of(function: &Function, block: Block) -> Position {
    let mut instructions = function.instructions(block);
    let first = instructions.find(|&entity| !matches!(function.instruction(entity).opcode, G_PARAMETERS | LIVE_IN));
    first.map_or(Position::End(block), Position::Before)
}

/// The instruction that reads a value and the position of that input, if nothing else reads it.
#[inline]
pub(crate) fn sole_user(function: &Function, value: Value) -> Option<(Entity, usize)> {
    if function.use_count(value) == 1 { function.users(value).next() } else { None }
}
