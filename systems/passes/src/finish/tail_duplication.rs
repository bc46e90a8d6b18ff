//! Copies a short block into the blocks that jump to it.
//!
//! This saves the jump to a return, and gives each handler of an interpreter an indirect jump of its own, which the
//! processor predicts far better than a shared one.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{Block, BudgetNotes, Edit, Effects, Entity, Flags, Flow, Function};
use clew_machine::Subtarget;
use rustc_hash::FxHashSet;

use super::lone_jump;

/// The most instructions in a copied return.
const MAX_RETURN: usize = 2;
/// The most instructions in a copied dispatch, which is a block that ends in a computed goto.
const MAX_DISPATCH: usize = 20;
/// The most edges that copying may add to one function.
const MAX_EDGES: usize = 1 << 18;
/// A path that brings a dispatch less than this part of what its busiest path does isn't worth a copy.
const RARE_SHARE: f32 = 1.0 / 256.0;

/// Needs allocated code with its epilogues, in which no block falls through. Leaves a copy of each short return or
/// dispatch in place of the jumps to it, and erases the original if nothing else goes there.
pub fn duplicate_tails(mut function: Edit, subtarget: Res<Subtarget>, mut notes: ResMut<BudgetNotes>) {
    if subtarget.prefers_size {
        return;
    }
    let flow = Flow::of(&function);
    let tails =
        flow.reverse_postorder()[1..].iter().map(|&block| Tail { block, successors: flow.successors(block).len() });
    let mut duplicator = Duplicator { flow: &flow, pending: tails.collect(), edges_left: MAX_EDGES };
    let mut is_exhausted = false;
    // From the end, so that a block that has just received a dispatch can pass it on.
    while let Some(tail) = duplicator.pending.pop() {
        if function.contains_block(tail.block) && is_worth_copying(&function, tail.block) {
            duplicator.copy_into_predecessors(&mut function, tail);
            is_exhausted |= tail.successors > duplicator.edges_left;
        }
    }
    if is_exhausted {
        notes.0.push("it has too many handlers for each to get its own computed goto".to_owned());
    }
}

/// A block that may be copied.
#[derive(Clone, Copy)]
struct Tail {
    block: Block,
    /// How many edges each copy adds: none for a return.
    successors: usize,
}

struct Duplicator<'flow> {
    /// From before any block was copied.
    flow: &'flow Flow,
    pending: Vec<Tail>,
    edges_left: usize,
}

impl Duplicator<'_> {
    fn copy_into_predecessors(&mut self, function: &mut Function, tail: Tail) {
        let mut is_still_reached = false;
        let sharers = if tail.successors > 0 { self.sharers(function, tail.block) } else { FxHashSet::default() };
        for &predecessor in self.flow.predecessors(tail.block) {
            let Some(jump) =
                self.replaceable_jump(function, predecessor, tail).filter(|_| !sharers.contains(&predecessor))
            else {
                is_still_reached = true;
                continue;
            };
            function.erase(jump);
            function.duplicate_block_into(tail.block, predecessor);
            let moved = function.facts(predecessor).frequency;
            let frequency = &mut function.facts_mut(tail.block).frequency;
            *frequency = (*frequency - moved).max(*frequency / 64.0);
            self.edges_left -= tail.successors;
            if tail.successors > 0 && predecessor != function.entry() {
                self.pending.push(Tail { block: predecessor, ..tail });
            }
        }
        if !is_still_reached {
            function.erase_block(tail.block);
        }
    }

    /// The predecessors that keep to the original of a dispatch: the rare ones, and with them the busiest, which falls
    /// into it and so has no need of a copy.
    fn sharers(&self, function: &Function, dispatch: Block) -> FxHashSet<Block> {
        let frequency = |block: Block| function.facts(block).frequency;
        let predecessors =
            self.flow.predecessors(dispatch).iter().copied().filter(|&block| function.contains_block(block));
        let busiest = predecessors.clone().max_by(|&left, &right| frequency(left).total_cmp(&frequency(right)));
        let is_rare =
            |&block: &Block| busiest.is_some_and(|busiest| frequency(block) < frequency(busiest) * RARE_SHARE);
        let mut sharers: FxHashSet<Block> = predecessors.filter(is_rare).collect();
        if !sharers.is_empty() {
            sharers.extend(busiest);
        }
        sharers
    }

    /// The jump from `predecessor` to a tail, if a copy should take its place.
    fn replaceable_jump(&self, function: &Function, predecessor: Block, tail: Tail) -> Option<Entity> {
        if predecessor == tail.block || !function.contains_block(predecessor) || tail.successors > self.edges_left {
            return None;
        }
        let (jump, target) = lone_jump(function, predecessor)?;
        // A forwarder is free as it is, unless the dispatch can go on through it.
        let is_free = function.previous(jump).is_none() && tail.successors == 0;
        (target == tail.block && !is_free).then_some(jump)
    }
}

fn is_worth_copying(function: &Function, block: Block) -> bool {
    let Some(last) = function.last(block) else { return false };
    let effects = function.effects(last);
    // Only a computed goto names blocks; a jump table already spreads its cases no better for being copied.
    let is_dispatch = effects.contains(Effects::INDIRECT)
        && function.instruction(last).inputs().iter().any(|input| input.block().is_some());
    let limit = if is_dispatch {
        MAX_DISPATCH
    } else if effects.contains(Effects::RETURN) {
        MAX_RETURN
    } else {
        return false;
    };
    let has_code = |&entity: &_| !function.effects(entity).contains(Effects::NO_CODE);
    let may_be_copied = |entity| {
        let is_inner_call = function.effects(entity).contains(Effects::CALL) && entity != last;
        // Where handlers end in one call, LLVM's optimiser makes that part of the dispatch.
        let is_plain = || {
            function.deopt_state(entity).is_none()
                && function.call_site(entity).is_some_and(|call| call.landing_pad.is_none())
        };
        let unique = Flags::NO_MERGE | Flags::RETURNS_TWICE;
        (!is_inner_call || is_dispatch && is_plain()) && !function.instruction(entity).flags.intersects(unique)
    };
    function.facts(block).address.is_none()
        && function.instructions(block).filter(has_code).nth(limit).is_none()
        && function.instructions(block).all(may_be_copied)
}
