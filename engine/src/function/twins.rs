//! Numbers that stand for one computation in the copies of a duplicated block.

use rustc_hash::FxHashMap;

use super::Function;
use crate::{Anchor, Block, DebugRef};

impl Function<'_> {
    /// In order, each original number with a number that computes its value on some paths: its own while its block
    /// is there, and one for each copy of that block. Only blocks with successors, whose refs may name it, have any.
    #[doc(hidden)]
    pub fn twins(&self) -> Vec<(u32, u32)> {
        let mut twins: Vec<_> = self.body.originals.iter().map(|(&twin, &original)| (original, twin)).collect();
        twins.sort_unstable();
        twins
    }

    /// Records one of the pairs that [`Self::twins`] gives.
    #[doc(hidden)]
    pub fn record_twin(&mut self, original: u32, twin: u32) {
        self.body.originals.insert(twin, original);
    }

    /// Notes the numbers of a new copy of `block`, by those that they are copies of.
    pub(super) fn note_twins(&mut self, block: Block, copies: &FxHashMap<u32, u32>) {
        let mut has_successors = false;
        self.for_each_target(block, |_| has_successors = true);
        if !has_successors {
            return;
        }
        for (&number, &copy) in copies {
            let original = *self.body.originals.entry(number).or_insert(number);
            self.record_twin(original, copy);
        }
    }

    /// No path goes through `block` any more, so none depends on its twins.
    pub(super) fn forget_twins(&mut self, block: Block) {
        if self.body.originals.is_empty() {
            return;
        }
        let anchors = self.instructions(block).map(Anchor::Before).chain([Anchor::End(block)]);
        let arrivals =
            anchors.flat_map(|anchor| self.debug_refs(anchor)).filter_map(|(_, debug_ref)| match *debug_ref {
                DebugRef::Arrival { number, .. } => Some(number),
                _ => None,
            });
        let numbers: Vec<u32> =
            self.instructions(block).filter_map(|entity| self.number(entity)).chain(arrivals).collect();
        numbers.iter().for_each(|number| _ = self.body.originals.remove(number));
    }
}
