//! The finish stage: from allocated instructions to the final order of the final instructions.

mod adjuster;
mod delay_slots;
mod frame;
mod layout;
mod marks;
mod outline;
mod probes;
mod shrink_wrap;
mod sleds;
mod tail_duplication;
mod tail_merging;

pub(crate) use adjuster::Adjuster;
use clew_engine::generic::{COPY, IMPLICIT_DEF};
use clew_engine::{Block, Effects, Entity, Fault, Flow, Function, Operand};
pub(crate) use delay_slots::fill_delay_slots;
pub(crate) use frame::{address_of_object, lay_out_frame, reserved_units};
pub(crate) use layout::lay_out_blocks;
pub(crate) use marks::mark_indirect_targets;
pub(crate) use outline::{called_body, is_added_call, outline};
pub(crate) use probes::probe_down_to;
pub(crate) use shrink_wrap::split_at_region;
pub(crate) use sleds::{add_sleds, sleds_allow_jump_to};
pub(crate) use tail_duplication::duplicate_tails;
pub(crate) use tail_merging::merge_tails;

use crate::context::Context;
use crate::erase::flags_live_before;

/// Turns what is left of generic and pseudo instructions into real ones, and lets the target improve those.
pub(crate) fn simplify_machine_code(function: &mut Function, context: &Context) -> Result<(), Fault> {
    for block in function.blocks().collect::<Vec<_>>() {
        let (mut done, mut flags_are_live) = (None, false);
        while let Some(entity) = done.map_or(function.last(block), |done| function.previous(done)) {
            let instruction = function.instruction(entity);
            match (instruction.opcode, instruction.operands()) {
                (IMPLICIT_DEF, _) => function.erase(entity),
                (COPY, &[Operand::Register(to), Operand::Register(from)]) if to.unit == from.unit => {
                    function.dissolve_into_arrivals(entity, [Some(clew_engine::Place::Register(to))]);
                }
                (COPY, &[Operand::Register(to), Operand::Register(from)]) => {
                    let bytes = to.bytes.min(from.bytes);
                    function.replace(entity, context.target.copy(to.unit.view(bytes), from.unit.view(bytes)));
                }
                _ => context.target.simplify(function, entity, flags_are_live),
            }
            if function.contains(entity) {
                flags_are_live = flags_live_before(function.effects(entity), flags_are_live);
                done = Some(entity);
            }
        }
    }
    Ok(())
}

/// Erases a comparison that the flags still hold, as they do between several selects on one condition.
pub(crate) fn erase_repeated_comparison(function: &mut Function, entity: Entity) {
    let comparison = function.instruction(entity);
    let only_sets_flags =
        function.effects_of(comparison) == Effects::WRITES_FLAGS && comparison.written_units().is_empty();
    if only_sets_flags && flag_writer(function, entity).is_some_and(|writer| function.instruction(writer) == comparison)
    {
        function.erase(entity);
    }
}

/// The last instruction to set the flags, if what the comparison reads hasn't changed since.
pub(crate) fn flag_writer(function: &Function, comparison: Entity) -> Option<Entity> {
    const WINDOW: usize = 8;
    let read = function.instruction(comparison).read_units();
    for entity in std::iter::successors(function.previous(comparison), |&it| function.previous(it)).take(WINDOW) {
        let instruction = function.instruction(entity);
        if function.effects_of(instruction).intersects(Effects::WRITES_FLAGS | Effects::CALL) {
            return Some(entity);
        }
        if !(instruction.written_units() & read).is_empty() {
            break;
        }
    }
    None
}

/// Replaces each tail-call pseudo instruction by a jump, now that the epilogue stands before it.
pub(crate) fn expand_tail_calls(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let is_tail_call = |&call: &Entity| function.effects(call).contains(Effects::RETURN);
    for call in function.calls_unordered().filter(is_tail_call).collect::<Vec<_>>() {
        if let Some(jump) = context.target.expand_tail_call(function.instruction(call)) {
            function.replace(call, jump);
        }
    }
    Ok(())
}

/// Appends to each block the one that it always goes to, if nothing else goes there.
pub(crate) fn join_blocks(function: &mut Function, _: &Context) -> Result<(), Fault> {
    let flow = Flow::of(function);
    for &block in flow.reverse_postorder() {
        while function.contains_block(block)
            && let Some((jump, target)) = lone_jump(function, block)
            && flow.predecessors(target).len() == 1
            && flow.successors(flow.predecessors(target)[0]).len() == 1
            && function.facts(target).address.is_none()
            && target != function.entry()
        {
            function.erase(jump);
            function.absorb_block(block, target);
        }
    }
    Ok(())
}

/// A block's jump and its target, if no other terminator comes before it.
fn lone_jump(function: &Function, block: Block) -> Option<(Entity, Block)> {
    let jump = function.first_terminator(block).filter(|&first| function.effects(first).is_jump())?;
    Some((jump, branch_target(function, jump)?))
}

fn branch_target(function: &Function, branch: Entity) -> Option<Block> {
    function.instruction(branch).inputs().iter().find_map(|operand| operand.block())
}
