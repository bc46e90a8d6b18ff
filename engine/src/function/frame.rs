//! The frame, and giving several of its objects the same room.

use super::Function;
use crate::{Anchor, DebugOperand, DebugRef, Frame, FrameObject, FrameSlot, Operand};

impl Function<'_> {
    /// The stack frame.
    #[inline]
    #[doc(hidden)]
    pub fn frame(&self) -> &Frame {
        self.storage.frame()
    }

    /// The stack frame.
    #[inline]
    #[doc(hidden)]
    pub fn frame_mut(&mut self) -> &mut Frame {
        self.storage.frame_mut()
    }

    /// Replaces the frame's objects. `places` has, for each old one, the new one that stands for it from now on.
    /// No value may have been restated from a frame address yet.
    #[doc(hidden)]
    pub fn replace_frame_objects(&mut self, objects: Vec<FrameObject>, places: &[FrameSlot]) {
        self.frame_mut().objects = objects;
        let moves = |slot: FrameSlot| places[slot.index()] != slot;
        for entity in self.all_instructions().collect::<Vec<_>>() {
            let is_moved = |input: &Operand| matches!(*input, Operand::Frame { slot, .. } if moves(slot));
            if self.instruction(entity).inputs().iter().any(is_moved) {
                self.rewrite_equivalent(entity, |operands| {
                    for operand in operands {
                        if let Operand::Frame { slot, .. } = operand {
                            *slot = places[slot.index()];
                        }
                    }
                });
            }
        }
        let mut changed = Vec::new();
        for (entity, debug_ref) in self.anchors().flat_map(|anchor| self.debug_refs(anchor)) {
            let DebugRef::Assignment(assignment) = debug_ref else { continue };
            let is_moved = |value: &DebugOperand| matches!(*value, DebugOperand::Frame(slot, _) if moves(slot));
            if assignment.values.iter().any(is_moved) {
                changed.push((entity, assignment.clone()));
            }
        }
        for (entity, mut assignment) in changed {
            for value in &mut assignment.values {
                if let DebugOperand::Frame(slot, _) = value {
                    *slot = places[slot.index()];
                }
            }
            self.set_debug_ref(entity, DebugRef::Assignment(assignment));
        }
    }

    /// Every place where debug refs can be, in layout order.
    #[doc(hidden)]
    pub fn anchors(&self) -> impl Iterator<Item = Anchor> + '_ {
        self.blocks().flat_map(|block| self.instructions(block).map(Anchor::Before).chain([Anchor::End(block)]))
    }
}
