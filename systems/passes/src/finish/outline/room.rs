//! Where a call can be added to finished code.
//!
//! A call that pushes its return address needs the memory below the stack pointer, where a function may keep its
//! objects and where unwinding finds the registers that an epilogue has popped. A call that writes a link register
//! needs that to be dead, and the function's own return address to be in its frame.

use clew_engine::{Block, Effects, Entity, Flags, Flow, Function, Unit};
use clew_machine::Subtarget;

/// The function's own instructions, in order, that a call could stand in for.
pub(super) fn instructions_with_room(function: &Function, subtarget: &Subtarget) -> Vec<Entity> {
    let frame = function.frame();
    let is_below_stack = |offset: i32| i64::from(offset) < -i64::from(frame.size);
    if frame.objects.iter().any(|object| object.base.is_none() && is_below_stack(object.offset)) {
        return Vec::new();
    }
    let flow = Flow::of(function);
    let link = subtarget.machine.registers.link.map(|link| link.unit);
    let cramped_on_entry = cramped_blocks(function, &flow, link);
    let live_on_entry = link.map(|link| live_blocks(function, &flow, link));
    let mut found = Vec::new();
    for block in function.blocks().take_while(|&block| function.facts(block).fragment == 0) {
        let mut is_live = live_on_entry.as_ref().is_some_and(|live| is_live_on_exit(&flow, live, block));
        let mut liveness = Vec::new();
        for entity in function.instructions_reversed(block) {
            is_live = link.is_some_and(|link| is_live_before(function, entity, link, is_live));
            liveness.push(is_live);
        }
        let mut is_cramped = cramped_on_entry[block.index()];
        for (entity, is_live) in function.instructions(block).zip(liveness.into_iter().rev()) {
            if !is_cramped && !is_live {
                found.push(entity);
            }
            is_cramped = is_cramped_after(function, entity, link, is_cramped);
        }
    }
    found
}

/// Whether the frame rules out a call after an instruction, given whether it does before.
fn is_cramped_after(function: &Function, entity: Entity, link: Option<Unit>, before: bool) -> bool {
    let instruction = function.instruction(entity);
    let saves_link = || {
        instruction.flags.contains(Flags::FRAME_SETUP)
            && function.effects_of(instruction).contains(Effects::STORE)
            && link.is_some_and(|link| instruction.read_units().contains(link))
    };
    instruction.flags.contains(Flags::FRAME_DESTROY) || before && !saves_link()
}

/// By block id: whether the frame rules out a call on some path to its start.
fn cramped_blocks(function: &Function, flow: &Flow, link: Option<Unit>) -> Vec<bool> {
    let mut is_cramped = vec![false; function.block_limit()];
    is_cramped[function.entry().index()] = link.is_some();
    let mut pending = flow.reverse_postorder().to_vec();
    while let Some(block) = pending.pop() {
        let step = |before, entity| is_cramped_after(function, entity, link, before);
        if function.instructions(block).fold(is_cramped[block.index()], step) {
            for &successor in flow.successors(block) {
                if !is_cramped[successor.index()] {
                    is_cramped[successor.index()] = true;
                    pending.push(successor);
                }
            }
        }
    }
    is_cramped
}

/// By block id: whether the link register is live at its start. Where it is allocatable it may hold any value.
fn live_blocks(function: &Function, flow: &Flow, link: Unit) -> Vec<bool> {
    let mut is_live = vec![false; function.block_limit()];
    // Blocks to look at, each with whether the register is live at its end.
    let mut pending: Vec<(Block, bool)> = flow.reverse_postorder().iter().map(|&block| (block, false)).collect();
    let mut is_queued_live = vec![false; function.block_limit()];
    while let Some((block, on_exit)) = pending.pop() {
        let step = |after, entity| is_live_before(function, entity, link, after);
        if !is_live[block.index()] && function.instructions_reversed(block).fold(on_exit, step) {
            is_live[block.index()] = true;
            for &predecessor in flow.predecessors(block) {
                if !is_queued_live[predecessor.index()] {
                    is_queued_live[predecessor.index()] = true;
                    pending.push((predecessor, true));
                }
            }
        }
    }
    is_live
}

fn is_live_on_exit(flow: &Flow, live_on_entry: &[bool], block: Block) -> bool {
    flow.successors(block).iter().any(|successor| live_on_entry[successor.index()])
}

fn is_live_before(function: &Function, entity: Entity, link: Unit, after: bool) -> bool {
    let instruction = function.instruction(entity);
    instruction.read_units().contains(link) || after && !instruction.written_units().contains(link)
}
