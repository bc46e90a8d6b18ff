//! Joins blocks that always run one after the other.

use clew_engine::{Edit, Flow};

use super::lone_jump;

/// Appends to each block the one that it always goes to, if nothing else goes there.
pub fn join_blocks(mut function: Edit) {
    let flow = Flow::of(&function);
    for &block in flow.reverse_postorder() {
        while function.contains_block(block)
            && let Some((jump, target)) = lone_jump(&function, block)
            && flow.predecessors(target).len() == 1
            && flow.successors(flow.predecessors(target)[0]).len() == 1
            && function.facts(target).address.is_none()
            && target != function.entry()
        {
            function.erase(jump);
            function.absorb_block(block, target);
        }
    }
}
