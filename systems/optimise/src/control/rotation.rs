//! Turns a loop that tests at its top into one that tests at its bottom, behind a copy of the test. Its body then runs
//! whenever it is entered, so that loads can be hoisted from there.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::generic::G_BRCOND;
use clew_engine::{Block, EditInPlace, Flow, Function, LoopId, Loops};
use clew_machine::Subtarget;

use super::duplication::{Duplication, copying_cost};
use crate::Leads;
use crate::edits::entering_jump;
use crate::erase::erase_unreachable;

const MAX_HEADER_COST: usize = 20;

/// Needs generic instructions. It is best before promotion, when no value leaves a header.
pub fn rotate_loops(mut function: EditInPlace, subtarget: Res<Subtarget>, mut leads: ResMut<Leads>) {
    leads.to_fold |= rotate(&mut function, &subtarget);
}

pub(crate) fn rotate(function: &mut Function, subtarget: &Subtarget) -> bool {
    erase_unreachable(function);
    let flow = Flow::of(function);
    let loops = Loops::of(&flow);
    if subtarget.prefers_size || loops.all().len() == 0 {
        return false;
    }
    let mut duplication = Duplication::new(function);
    let wanted: Vec<LoopId> = loops.all().filter(|&id| tests_at_top(function, &flow, id)).collect();
    // Every loop gets its entry before any copy branches past one.
    let jumps: Vec<_> = wanted.into_iter().map(|id| entering_jump(function, &flow, id)).collect();
    for jump in jumps {
        if !duplication.is_exhausted() {
            duplication.copy_target(function, jump);
        }
    }
    duplication.repair(function)
}

fn tests_at_top(function: &Function, flow: &Flow, id: LoopId) -> bool {
    let loops = Loops::of(flow);
    let header = loops.header(id);
    let leaves = |block: Block| flow.successors(block).iter().any(|&next| !loops.contains(id, next));
    // A latch that only passes arguments belongs to the branch before it.
    let tests = |&latch: &Block| match *flow.predecessors(latch) {
        [before] if function.first(latch) == function.last(latch) => leaves(before),
        _ => leaves(latch),
    };
    let is_branch = function.first_terminator(header).is_some_and(|last| function.instruction(last).opcode == G_BRCOND);
    is_branch
        && leaves(header)
        && !flow.predecessors(header).iter().filter(|&&latch| loops.contains(id, latch)).any(tests)
        && copying_cost(function, header, MAX_HEADER_COST).is_some()
}
