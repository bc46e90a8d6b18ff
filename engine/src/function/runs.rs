//! Replacing several adjacent instructions by one that does all their work.

use bevy_ecs::entity::Entity;

use super::Function;
use super::instructions::surviving_register;
use crate::{Anchor, CallSiteInfo, DebugOperand, DebugRef, Effects, Fate, Instruction, NumberedValue, UnitSet};

impl Function<'_> {
    /// Puts `new` in the place of a run of allocated instructions, none of which may store to a private slot. The
    /// last entity stays, as with [`Self::replace_equivalent`], and so does each result that nothing later overwrites.
    ///
    /// If the run ends in a call, `new` is that call to a debugger, and the debug refs within the run come before
    /// it. Otherwise it has the run's first source location, and they follow it; their variables are absent until then.
    #[doc(hidden)]
    pub fn replace_run(&mut self, run: &[Entity], new: Instruction) {
        let Some((&last, rest)) = run.split_last() else { return };
        let is_call = self.effects(last).contains(Effects::CALL);
        let written: Vec<UnitSet> = run.iter().map(|&entity| self.instruction(entity).written_units()).collect();
        let union = |sets: &[UnitSet]| sets.iter().fold(UnitSet::EMPTY, |all, &units| all | units);
        let after = self.next(last).map_or(Anchor::End(self.block_of(last)), Anchor::Before);
        for (index, &entity) in run.iter().enumerate().skip(1).rev() {
            let (earlier, later) = (union(&written[..index]), union(&written[index..]));
            if is_call {
                self.prepare_to_cross(Anchor::Before(entity), earlier);
            } else {
                self.prepare_to_cross(Anchor::Before(entity), later);
                self.withdraw_early(Anchor::Before(entity), run[0]);
                self.move_debug_refs(Anchor::Before(entity), after);
            }
        }
        let mut locations = run.iter().map(|&entity| self.location(entity));
        if !is_call && let Some(first) = locations.find(|location| location.point.is_some()) {
            self.set_location(last, first);
        }
        let becomes_call = !is_call && self.effects_of(&new).contains(Effects::CALL);
        let callee = new.inputs().iter().find_map(|input| input.as_symbol());
        self.replace_equivalent(last, new);
        if becomes_call {
            self.set_call_site(last, CallSiteInfo { callee, ..CallSiteInfo::default() });
        }
        for (index, &entity) in rest.iter().enumerate() {
            self.hand_over_results(entity, last, union(&written[index + 1..]));
            self.erase(entity);
        }
    }

    /// The variables that are assigned at `anchor` have no value from `first` on. A debugger sees the whole run at its
    /// start, where their old values would be shown beside the stores that follow their new ones.
    fn withdraw_early(&mut self, anchor: Anchor, first: Entity) {
        for debug_ref in self.debug_refs(anchor).map(|(_, debug_ref)| debug_ref.clone()).collect::<Vec<_>>() {
            if let DebugRef::Assignment(mut assignment) = debug_ref
                && !assignment.is_declaration
            {
                assignment.values.fill(self.withdrawn());
                self.add_debug_ref(Anchor::Before(first), DebugRef::Assignment(assignment));
            }
        }
    }

    /// The refs at `anchor` are about to move past instructions that write `crossed`, so none may name one of those
    /// registers.
    fn prepare_to_cross(&mut self, anchor: Anchor, crossed: UnitSet) {
        let is_stale =
            |value: &DebugOperand| matches!(value, DebugOperand::Register(register) if crossed.contains(register.unit));
        for (entity, debug_ref) in
            self.debug_refs(anchor).map(|(entity, debug_ref)| (entity, debug_ref.clone())).collect::<Vec<_>>()
        {
            if let DebugRef::Assignment(mut assignment) = debug_ref
                && assignment.values.iter().any(is_stale)
            {
                assignment.values.fill(self.withdrawn());
                self.set_debug_ref(entity, DebugRef::Assignment(assignment));
            }
        }
    }

    /// Makes the results of `heir` stand for those of `entity` in the same registers, unless they are `overwritten`.
    fn hand_over_results(&mut self, entity: Entity, heir: Entity, overwritten: UnitSet) {
        let Some(number) = self.number(entity) else { return };
        for (operand, result) in self.instruction(entity).results().to_vec().into_iter().zip(0..) {
            if operand.register().is_some_and(|register| !overwritten.contains(register.unit))
                && let Some((position, narrowed_to)) = surviving_register(operand, self.instruction(heir).results())
            {
                let by = NumberedValue { number: self.request_number(heir), result: position };
                self.record_fate(NumberedValue { number, result }, Fate::Substituted { by, narrowed_to });
            }
        }
    }
}
