//! The frame, and moving or dropping its objects.

use super::Function;
use crate::generic::G_ADDRESS;
use crate::{Anchor, DebugOperand, DebugRef, Fate, Frame, FrameObject, FrameSlot, Operand, Step};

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

    /// Replaces the frame's objects. `places` has, for each old one, the new one that stands for it from now on. One
    /// that has none is named by no instruction, and what debug information says in terms of its address ends.
    #[doc(hidden)]
    pub fn replace_frame_objects(&mut self, objects: Vec<FrameObject>, places: &[Option<FrameSlot>]) {
        self.frame_mut().objects = objects;
        let moves = |slot: FrameSlot| places[slot.index()] != Some(slot);
        let (mut instructions, mut assignments) = (Vec::new(), Vec::new());
        for anchor in self.anchors() {
            let is_moved = |input: &Operand| matches!(*input, Operand::Frame { slot, .. } if moves(slot));
            if let Anchor::Before(entity) = anchor
                && self.instruction(entity).inputs().iter().any(is_moved)
            {
                instructions.push(entity);
            }
            for (entity, debug_ref) in self.debug_refs(anchor) {
                let DebugRef::Assignment(assignment) = debug_ref else { continue };
                let is_moved = |value: &DebugOperand| matches!(*value, DebugOperand::Frame(slot, _) if moves(slot));
                if assignment.values.iter().any(is_moved) {
                    assignments.push((entity, assignment.clone()));
                }
            }
        }
        for entity in instructions {
            self.rewrite_equivalent(entity, |operands| {
                for operand in operands {
                    if let Operand::Frame { slot, .. } = operand {
                        *slot = places[slot.index()].expect("an object that is named has a place");
                    }
                }
            });
        }
        let placed = |operand| match operand {
            DebugOperand::Frame(slot, offset) => Some(DebugOperand::Frame(places[slot.index()]?, offset)),
            other => Some(other),
        };
        for (entity, mut assignment) in assignments {
            for value in &mut assignment.values {
                *value = placed(*value).unwrap_or_else(|| self.withdrawn());
            }
            self.set_debug_ref(entity, DebugRef::Assignment(assignment));
        }
        let lost = self.lost(G_ADDRESS);
        for fate in self.body.fates.values_mut() {
            if let Fate::Restated(formula) = fate
                && formula.inputs().any(|input| matches!(input, DebugOperand::Frame(..)))
            {
                let moved = formula.try_map(|input, bits| Some(Step::Input(placed(input)?, bits)));
                *fate = moved.map_or_else(|| lost.clone(), Fate::Restated);
            }
        }
    }

    /// Every place where debug refs can be, in layout order.
    #[doc(hidden)]
    pub fn anchors(&self) -> impl Iterator<Item = Anchor> + '_ {
        self.blocks().flat_map(|block| self.instructions(block).map(Anchor::Before).chain([Anchor::End(block)]))
    }
}
