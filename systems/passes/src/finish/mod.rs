//! The finish stage: from allocated instructions to the final order of the final instructions.

mod delay_slots;
mod frame;
mod joining;
mod layout;
mod marks;
mod outline;
mod requests;
mod shrink_wrap;
mod simplify;
mod sleds;
mod tail_calls;
mod tail_duplication;
mod tail_merging;
mod transfers;

use clew_engine::{Block, Entity, Function, UnitSet};
use clew_machine::Subtarget;
pub use delay_slots::fill_delay_slots;
pub use frame::lay_out_frame;
pub use joining::join_blocks;
pub use layout::lay_out_blocks;
pub use marks::mark_indirect_targets;
pub use outline::outline;
pub use requests::add_requested_code;
pub use shrink_wrap::split_at_region;
pub use simplify::simplify_machine_code;
pub use sleds::add_sleds;
pub use tail_calls::expand_tail_calls;
pub use tail_duplication::duplicate_tails;
pub use tail_merging::merge_tails;
pub use transfers::prepare_transfers;

/// A block's jump and its target, if no other terminator comes before it.
fn lone_jump(function: &Function, block: Block) -> Option<(Entity, Block)> {
    let jump = function.first_terminator(block).filter(|&first| function.effects(first).is_jump())?;
    Some((jump, branch_target(function, jump)?))
}

fn branch_target(function: &Function, branch: Entity) -> Option<Block> {
    function.instruction(branch).inputs().iter().find_map(|operand| operand.block())
}

/// The link register, or nothing where a call pushes its return address.
fn link_units(subtarget: &Subtarget) -> UnitSet {
    subtarget.machine.registers.link.map_or(UnitSet::EMPTY, |link| UnitSet::single(link.unit))
}
