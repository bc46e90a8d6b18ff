//! Copying and speculating code while the function is in SSA form, and what that means for debug refs.

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashMap;

use super::{Anchor, Function, Position};
use crate::generic::G_PARAMETERS;
use crate::{Assignment, Block, DebugOperand, DebugRef, NumberedValue, Operand, SourceLocation, Value};

impl Function<'_> {
    /// Replaces a `G_BR` by a copy of the block that it goes to, with its debug refs. Gives what stands for each value
    /// of that block in the copy.
    ///
    /// The block no longer dominates what it did, so the caller must then deal with the other uses of its values, and
    /// call [`Self::restate_debug_refs`] for the blocks that it dominated.
    #[doc(hidden)]
    pub fn replace_jump_by_target(&mut self, jump: Entity) -> FxHashMap<Value, Operand> {
        let (block, inputs) = (self.block_of(jump), self.instruction(jump).inputs().to_vec());
        let target = inputs[0].block().expect("a jump names its block");
        let mut copies = FxHashMap::default();
        self.erase(jump);
        for original in self.instructions(target).collect::<Vec<_>>() {
            for (_, debug_ref) in self.cloned_debug_refs(Anchor::Before(original)) {
                let copy = match debug_ref {
                    DebugRef::Assignment(old) => {
                        DebugRef::Assignment(self.restated(&old, &|value| copies.get(&value).copied()).unwrap_or(old))
                    }
                    other => other,
                };
                self.add_debug_ref(Anchor::End(block), copy);
            }
            let copy = (self.instruction(original).opcode != G_PARAMETERS).then(|| {
                let copy = self.duplicate(original, Position::End(block));
                let keeps_undefined = self.instruction(copy).opcode == crate::generic::G_BR;
                self.rewrite_equivalent(copy, |operands| {
                    for operand in operands {
                        *operand = match operand.value().and_then(|value| copies.get(&value)) {
                            Some(Operand::Undefined) if !keeps_undefined => Operand::Immediate(0),
                            copied => *copied.unwrap_or(operand),
                        };
                    }
                });
                self.adopt_known_callee(copy);
                copy
            });
            let results = copy.map_or(&inputs[1..], |copy| self.instruction(copy).results());
            let pairs = self.instruction(original).results().iter().zip(results);
            copies.extend(pairs.filter_map(|(old, &new)| Some((old.value()?, new))));
        }
        copies
    }

    /// Makes the debug refs of a block name what `current` says that a value is there, if it says anything. It gives
    /// [`Operand::Undefined`] for a value that nothing stands for.
    #[doc(hidden)]
    pub fn restate_debug_refs(&mut self, block: Block, current: &impl Fn(Value) -> Option<Operand>) {
        let mut cursor = self.first(block);
        while let Some(instruction) = cursor {
            cursor = self.next(instruction);
            let mut next_ref = self.body.chain(Anchor::Before(instruction)).first;
            while let Some(entity) = next_ref {
                next_ref = self.body.link(entity).next;
                if let DebugRef::Assignment(old) = self.debug_ref(entity)
                    && old.values.iter().any(|&operand| self.may_depend_on(operand, current))
                    && let Some(new) = self.restated(&old.clone(), current)
                {
                    self.set_debug_ref(entity, DebugRef::Assignment(new));
                }
            }
        }
    }

    /// Moves all of a block but its jump to before a branch, of which it is one arm. The code then runs on both ways, so
    /// it gives up its lines, and the variables that it assigned have no value after the branch.
    #[doc(hidden)]
    pub fn speculate_block(&mut self, arm: Block, branch: Entity) {
        let after_branch = Anchor::Before(self.next(branch).expect("a jump follows a branch"));
        for entity in self.instructions(arm).collect::<Vec<_>>() {
            for (_, debug_ref) in self.cloned_debug_refs(Anchor::Before(entity)) {
                let DebugRef::Assignment(mut assignment) = debug_ref else { continue };
                if !assignment.is_declaration {
                    assignment.values.fill(self.withdrawn());
                }
                self.add_debug_ref(after_branch, DebugRef::Assignment(assignment));
            }
        }
        while let Some(entity) = self.first(arm).filter(|&first| !self.effects(first).is_terminator()) {
            self.hoist(entity, branch);
        }
    }

    /// Moves an instruction to before one that runs earlier, or on other paths too. It gives up its line.
    #[doc(hidden)]
    pub fn hoist(&mut self, entity: Entity, before: Entity) {
        self.move_to(entity, Position::Before(before));
        self.set_location(entity, SourceLocation { point: None, ..self.location(entity) });
    }

    fn cloned_debug_refs(&self, anchor: Anchor) -> Vec<(Entity, DebugRef)> {
        self.debug_refs(anchor).map(|(entity, debug_ref)| (entity, debug_ref.clone())).collect()
    }

    /// A quick test that rules out most refs.
    fn may_depend_on(&self, operand: DebugOperand, current: &impl Fn(Value) -> Option<Operand>) -> bool {
        let DebugOperand::Numbered(numbered) = operand else { return false };
        self.fate(numbered).is_some() || self.value_of(numbered).and_then(current).is_some()
    }

    fn value_of(&self, numbered: NumberedValue) -> Option<Value> {
        self.instruction(self.numbered(numbered.number)?).result(numbered.result as usize).value()
    }

    /// `None` if the assignment stays as it is.
    fn restated(&mut self, old: &Assignment, current: &impl Fn(Value) -> Option<Operand>) -> Option<Assignment> {
        let mut substitute = |function: &mut Self, numbered| {
            let value = function.value_of(numbered)?;
            Some(function.debug_operand_of_type(current(value)?, function.type_of(value)))
        };
        let mut new = old.clone();
        for operand in &mut new.values {
            *operand = self.translated(*operand, &mut substitute, 0).unwrap_or_else(|| self.withdrawn());
        }
        (new != *old).then_some(new)
    }
}
