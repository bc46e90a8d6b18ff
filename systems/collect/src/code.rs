//! Views of the encoded function that several systems of this stage share.

use clew_engine::{Block, Flags, Function, SourcePoint};
use clew_machine::compiled::Placed;

/// The function's blocks without those of its outlined bodies, which serve several places in the source at once.
pub(crate) fn own_blocks<'function>(function: &'function Function) -> impl Iterator<Item = Block> + 'function {
    function.blocks().take_while(|&block| function.facts(block).fragment == 0)
}

/// Each instruction, reaching over its delay slot if it has one, so that a call ends at its return address.
pub fn with_slots<'code>(function: &'code Function, placed: &'code [Placed]) -> impl Iterator<Item = Placed> + 'code {
    let is_slot = |next: &Placed| function.instruction(next.entity).flags.contains(Flags::IN_DELAY_SLOT);
    placed.iter().enumerate().map(move |(index, &own)| match placed.get(index + 1) {
        Some(next) if is_slot(next) => Placed { end: next.end, ..own },
        _ => own,
    })
}

/// The place in the source that an instruction's bytes belong to. A prologue has none, and a delay slot goes with
/// its call, since a debugger looks up the byte before the return address.
#[inline]
pub(crate) fn attributed_point(function: &Function, placed: &Placed) -> Option<SourcePoint> {
    if placed.start == placed.end {
        return None;
    }
    let point = function.location(placed.entity).point?;
    let flags = function.instruction(placed.entity).flags;
    (!flags.intersects(Flags::FRAME_SETUP | Flags::IN_DELAY_SLOT)).then_some(point)
}
