//! The finish stage: from allocated instructions to the final order of the final instructions.

mod adjuster;
mod delay_slots;
mod frame;
mod joining;
mod layout;
mod marks;
mod outline;
mod probes;
mod shrink_wrap;
mod simplify;
mod sleds;
mod tail_calls;
mod tail_duplication;
mod tail_merging;

pub(crate) use adjuster::Adjuster;
use clew_engine::{Block, Entity, Function};
pub(crate) use delay_slots::fill_delay_slots;
pub(crate) use frame::{address_of_object, lay_out_frame, reserved_units};
pub(crate) use joining::join_blocks;
pub(crate) use layout::lay_out_blocks;
pub(crate) use marks::mark_indirect_targets;
pub(crate) use outline::{called_body, is_added_call, outline};
pub(crate) use probes::probe_down_to;
pub(crate) use shrink_wrap::split_at_region;
pub(crate) use simplify::{erase_repeated_comparison, flag_writer, simplify_machine_code};
pub(crate) use sleds::{add_sleds, sleds_allow_jump_to};
pub(crate) use tail_calls::expand_tail_calls;
pub(crate) use tail_duplication::duplicate_tails;
pub(crate) use tail_merging::merge_tails;

/// A block's jump and its target, if no other terminator comes before it.
fn lone_jump(function: &Function, block: Block) -> Option<(Entity, Block)> {
    let jump = function.first_terminator(block).filter(|&first| function.effects(first).is_jump())?;
    Some((jump, branch_target(function, jump)?))
}

fn branch_target(function: &Function, branch: Entity) -> Option<Block> {
    function.instruction(branch).inputs().iter().find_map(|operand| operand.block())
}
