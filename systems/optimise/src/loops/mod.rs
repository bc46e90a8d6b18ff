//! The passes on loops.

mod hoisting;
mod induction;

use clew_engine::{Entity, Flow, Function, LoopId, Loops, Operand};
pub use hoisting::hoist_invariants;
pub use induction::reduce_induction_variables;

use crate::edits::entering_jump;

/// Gives each loop a block that only enters it. Returns the new flow, and by loop the jump of that block.
fn with_preheaders(function: &mut Function) -> (Flow, Vec<Entity>) {
    let enter_all = |function: &mut Function| {
        let flow = Flow::of(function);
        let jumps: Vec<Entity> = Loops::of(&flow).all().map(|id| entering_jump(function, &flow, id)).collect();
        (flow, jumps)
    };
    let blocks = function.block_limit();
    let first = enter_all(function);
    if function.block_limit() == blocks { first } else { enter_all(function) }
}

fn is_invariant(function: &Function, loops: &Loops, id: LoopId, operand: Operand) -> bool {
    let definition = operand.value().and_then(|value| function.definition(value));
    definition.is_none_or(|definition| !loops.contains(id, function.block_of(definition)))
}
