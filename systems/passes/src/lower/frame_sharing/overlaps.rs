//! Which frame objects may be in use at the same time.
//!
//! An object may be in use wherever a path from one of its starts arrives without passing one of its ends. Two
//! overlap only if one may be in use where the other starts.

use clew_engine::{Flow, FrameSlot, Function};
use fixedbitset::FixedBitSet;

use super::Marker;

/// Each sweep carries the facts round one more loop of a nest.
const MAX_SWEEPS: usize = 40;

/// For each candidate, by its position, those that it overlaps.
pub(super) struct Overlaps(Vec<FixedBitSet>);

impl Overlaps {
    /// `markers` are in layout order. `None` if the analysis doesn't settle.
    pub fn of(function: &Function, markers: &[Marker], candidates: &[FrameSlot]) -> Option<Self> {
        let mut positions = vec![None; function.frame().objects.len()];
        for (position, slot) in candidates.iter().enumerate() {
            positions[slot.index()] = Some(position);
        }
        let markers_of = markers_by_block(function, markers);
        let flow = Flow::of(function);
        let nothing = FixedBitSet::with_capacity(candidates.len());
        let mut overlaps = vec![nothing.clone(); candidates.len()];
        let mut at_exit = vec![nothing.clone(); function.block_limit()];
        let mut in_use = nothing;
        for _ in 0..MAX_SWEEPS {
            let mut is_settled = true;
            for &block in flow.reverse_postorder() {
                in_use.clear();
                // A call that unwinds ends its block, so a landing pad too starts with what is in use at an exit.
                for predecessor in flow.predecessors(block) {
                    in_use.union_with(&at_exit[predecessor.index()]);
                }
                for marker in markers_of[block.index()] {
                    let Some(position) = positions[marker.slot.index()] else { continue };
                    if marker.is_start {
                        overlaps[position].union_with(&in_use);
                    }
                    in_use.set(position, marker.is_start);
                }
                if in_use != at_exit[block.index()] {
                    at_exit[block.index()].clone_from(&in_use);
                    is_settled &= flow.successors(block).iter().all(|&next| flow.rank(next) > flow.rank(block));
                }
            }
            if is_settled {
                return Some(Self::symmetric(overlaps));
            }
        }
        None
    }

    fn symmetric(mut overlaps: Vec<FixedBitSet>) -> Self {
        for first in 0..overlaps.len() {
            for second in overlaps[first].clone().ones() {
                overlaps[second].insert(first);
            }
        }
        Self(overlaps)
    }

    /// Puts each candidate in turn in the first room where it overlaps nothing.
    pub fn rooms(&self) -> Vec<Vec<usize>> {
        let mut rooms: Vec<(Vec<usize>, FixedBitSet)> = Vec::new();
        for (candidate, overlapped) in self.0.iter().enumerate() {
            match rooms.iter_mut().find(|(_, excluded)| !excluded.contains(candidate)) {
                Some((members, excluded)) => {
                    members.push(candidate);
                    excluded.union_with(overlapped);
                }
                None => rooms.push((vec![candidate], overlapped.clone())),
            }
        }
        rooms.into_iter().map(|(members, _)| members).collect()
    }
}

/// By block id: its part of `markers`, which are in layout order.
fn markers_by_block<'markers>(function: &Function, markers: &'markers [Marker]) -> Vec<&'markers [Marker]> {
    let mut markers_of = vec![&markers[..0]; function.block_limit()];
    let block_of = |marker: &Marker| function.block_of(marker.entity);
    for run in markers.chunk_by(|first, second| block_of(first) == block_of(second)) {
        markers_of[block_of(&run[0]).index()] = run;
    }
    markers_of
}
