//! Joins blocks that always run one after the other.

use clew_engine::{Flow, Function};

use crate::edits::{is_landing_pad, lone_jump, parameters_of, substitute};

/// Makes one block of each that goes only to one which nothing else reaches. Needs no unreachable blocks.
pub(crate) fn join_blocks(function: &mut Function) {
    let flow = Flow::of(function);
    for &block in flow.reverse_postorder() {
        // Lowering wants landing pads, and the targets of indirect branches, as they were made.
        if !function.contains_block(block) || is_landing_pad(function, block) || function.facts(block).address.is_some()
        {
            continue;
        }
        let mut last_part = block;
        while let [next] = *flow.successors(last_part)
            && flow.predecessors(next).len() == 1
            && function.facts(next).address.is_none()
            && let Some(jump) = lone_jump(function, block)
        {
            if let Some(parameters) = parameters_of(function, next) {
                for index in 0..function.instruction(parameters).results().len() {
                    let argument = function.instruction(jump).input(1 + index);
                    if let Some(parameter) = function.instruction(parameters).result(index).value() {
                        substitute(function, parameter, argument);
                    }
                }
                function.erase(parameters);
            }
            function.erase(jump);
            function.set_frequency(block, function.facts(block).frequency.min(function.facts(next).frequency));
            function.absorb_block(block, next);
            last_part = next;
        }
    }
}
