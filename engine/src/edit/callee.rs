//! Keeps a call's record true of the call, after an edit that made no promise.

use bevy_ecs::entity::Entity;

use super::Function;
use crate::call::named_callee;
use crate::generic::G_CALL;
use crate::{Instruction, Operand, Symbol};

impl Function<'_> {
    /// Brings records up to date now that `entity` is no longer `old`: its own, or those of the calls whose target
    /// it computes, as a load from the GOT does.
    pub(super) fn follow_callee(&mut self, entity: Entity, old: &Instruction) {
        let new = self.instruction(entity).clone();
        if let Some(info) = self.call_site(entity) {
            let (before, after) = (self.target_inputs(old), self.target_inputs(&new));
            let callee = match named_callee(&new) {
                Some(named) => Some(named),
                None if before == after => info.callee,
                None => renamed(info.callee, before, after),
            };
            let info = info.clone().restated(&new, callee);
            return self.set_call_site(entity, info);
        }
        if (old.opcode, old.inputs()) == (new.opcode, new.inputs()) {
            return;
        }
        for call in self.calls_through(entity) {
            let Some(info) = self.call_site(call) else { continue };
            let is_same_access = old.opcode == new.opcode;
            let callee = if is_same_access { renamed(info.callee, old.inputs(), new.inputs()) } else { None };
            let info = info.clone().restated(self.instruction(call), callee);
            self.set_call_site(call, info);
        }
    }

    /// The inputs that say where a call goes.
    fn target_inputs<'call>(&self, call: &'call Instruction) -> &'call [Operand] {
        let range = match call.opcode {
            G_CALL => 1..2,
            opcode => 0..self.info(opcode).inputs.len().max(1),
        };
        call.inputs().get(range).unwrap_or_default()
    }

    /// The calls that go to the address that an instruction computes.
    fn calls_through(&self, entity: Entity) -> Vec<Entity> {
        let target_of = |call| self.target_inputs(self.instruction(call));
        let address = self.instruction(entity).result(0);
        if let Some(value) = address.value() {
            let users = self.users(value).map(|(user, _)| user).filter(|&user| self.is_call(user));
            return users.filter(|&call| target_of(call).iter().any(|input| input.value() == Some(value))).collect();
        }
        let Some(unit) = address.register().map(|register| register.unit) else { return Vec::new() };
        let is_address = |input: &Operand| input.register().is_some_and(|register| register.unit == unit);
        let mut calls = Vec::new();
        for later in std::iter::successors(self.next(entity), |&earlier| self.next(earlier)) {
            if self.is_call(later) && target_of(later).iter().any(is_address) {
                calls.push(later);
            }
            if self.instruction(later).written_units().contains(unit) {
                break;
            }
        }
        calls
    }
}

/// The symbol that stands in `after` where `callee` stood in `before`, if nothing else differs.
fn renamed(callee: Option<Symbol>, before: &[Operand], after: &[Operand]) -> Option<Symbol> {
    let mut differences = before.iter().zip(after).filter(|(old, new)| old != new);
    let (&Operand::Symbol { symbol: old, offset: 0, modifier }, &new) = differences.next()? else { return None };
    let Operand::Symbol { symbol, .. } = new else { return None };
    let is_renaming = Some(old) == callee && new == Operand::Symbol { symbol, offset: 0, modifier };
    (is_renaming && differences.next().is_none()).then_some(symbol)
}

#[cfg(test)]
mod tests {
    use bevy_ecs::world::World;

    use super::*;
    use crate::generic::G_LOWERED_CALL;
    use crate::{CallSiteInfo, Position, SourceLocation};

    fn call_to(routine: u32) -> Instruction {
        Instruction::new(G_LOWERED_CALL, &[], &[Operand::symbol(Symbol::External(routine))])
    }

    /// The callee on record once `edit` has been done to a call of routine 0.
    fn callee_after(edit: impl FnOnce(&mut Function, Entity)) -> Option<Symbol> {
        let mut world = World::new();
        let function = &mut Function::create(&mut world, &[]);
        let end = Position::End(function.new_block(None, 1.0));
        let call = function.insert_call(end, call_to(0), SourceLocation::default(), CallSiteInfo::default());
        edit(function, call);
        function.call_site(call).unwrap().callee
    }

    #[test]
    fn every_way_of_changing_the_operand_changes_the_record() {
        let (first, second) = (Symbol::External(0), Symbol::External(1));
        assert_eq!(callee_after(|_, _| {}), Some(first));
        assert_eq!(callee_after(|function, call| function.set_input(call, 0, Operand::symbol(second))), Some(second));
        assert_eq!(callee_after(|function, call| function.set_input(call, 0, 4096.into())), None);
        let overwrite = |function: &mut Function, call: Entity| {
            function.with_world(|world| _ = world.entity_mut(call).insert(call_to(1)))
        };
        assert_eq!(callee_after(overwrite), Some(second));
    }

    #[test]
    fn a_record_cannot_name_another_callee_than_the_operand() {
        let other = CallSiteInfo { callee: Some(Symbol::External(1)), ..CallSiteInfo::default() };
        assert_eq!(callee_after(|function, call| function.set_call_site(call, other)), Some(Symbol::External(0)));
    }
}
