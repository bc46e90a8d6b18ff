//! Copies a short block into the blocks that jump to it.
//!
//! This saves the jump to a return, and gives each handler of an interpreter an indirect jump of its own, which the
//! processor predicts far better than a shared one.

use bevy_ecs::prelude::Res;
use clew_engine::{Block, Edit, Effects, Flags, Flow, Function};
use clew_machine::Subtarget;

use super::lone_jump;

/// The most instructions in a copied return, and in a copied dispatch.
const MAX_RETURN: usize = 2;
const MAX_DISPATCH: usize = 20;
/// The most edges that copying one dispatch may add.
const MAX_EDGES: usize = 1 << 15;

pub fn duplicate_tails(mut function: Edit, subtarget: Res<Subtarget>) {
    if subtarget.prefers_size {
        return;
    }
    let flow = Flow::of(&function);
    // From the end, so that a block that has just received a dispatch can pass it on.
    let mut pending: Vec<(Block, usize)> =
        flow.reverse_postorder()[1..].iter().map(|&it| (it, flow.successors(it).len())).collect();
    let mut edges_left = MAX_EDGES;
    while let Some((block, successors)) = pending.pop() {
        if !function.contains_block(block) || !is_worth_copying(&function, block) {
            continue;
        }
        let mut remaining = flow.predecessors(block).len();
        for &predecessor in flow.predecessors(block).iter().filter(|&&it| it != block) {
            let jump = function.contains_block(predecessor).then(|| lone_jump(&function, predecessor)).flatten();
            let Some((jump, _)) = jump.filter(|it| it.1 == block && successors <= edges_left) else { continue };
            // A forwarder is free as it is, unless the dispatch can go on through it.
            if function.previous(jump).is_none() && successors == 0 {
                continue;
            }
            function.erase(jump);
            function.duplicate_block_into(block, predecessor);
            let moved = function.facts(predecessor).frequency;
            let frequency = &mut function.facts_mut(block).frequency;
            *frequency = (*frequency - moved).max(*frequency / 64.0);
            (remaining, edges_left) = (remaining - 1, edges_left - successors);
            pending.extend((successors > 0 && predecessor != function.entry()).then_some((predecessor, successors)));
        }
        if remaining == 0 {
            function.erase_block(block);
        }
    }
}

fn is_worth_copying(function: &Function, block: Block) -> bool {
    let Some(last) = function.last(block) else { return false };
    let effects = function.effects(last);
    // Only a computed goto names blocks; a jump table already spreads its cases no better for being copied.
    let is_dispatch = effects.contains(Effects::INDIRECT)
        && function.instruction(last).inputs().iter().any(|it| it.block().is_some());
    let limit = match (is_dispatch, effects.contains(Effects::RETURN)) {
        (true, _) => MAX_DISPATCH,
        (_, true) => MAX_RETURN,
        _ => return false,
    };
    let has_code = |&entity: &_| !function.effects(entity).contains(Effects::NO_CODE);
    let may_be_copied = |entity| {
        let is_inner_call = function.effects(entity).contains(Effects::CALL) && entity != last;
        !is_inner_call && !function.instruction(entity).flags.contains(Flags::NO_MERGE)
    };
    function.facts(block).address.is_none()
        && function.instructions(block).filter(has_code).nth(limit).is_none()
        && function.instructions(block).all(may_be_copied)
}
