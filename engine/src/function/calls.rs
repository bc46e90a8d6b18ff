//! Calls. Each edit here changes the instruction and its records together, so that no pass has to keep them in step.

use bevy_ecs::entity::Entity;
use smallvec::SmallVec;

use super::{Function, Position};
use crate::call::named_callee;
use crate::generic::G_CALL;
use crate::{
    Block, CallSiteInfo, DeoptState, Effects, ForwardedArgument, HandlerId, Instruction, Operand, Recorded,
    SourceLocation, Symbol,
};

impl Function<'_> {
    /// Whether an instruction is a call.
    #[inline]
    pub fn is_call(&self, entity: Entity) -> bool {
        self.body.block_of(entity).is_some() && self.effects(entity).contains(Effects::CALL)
    }

    /// The facts of a call.
    #[inline]
    pub fn call_site(&self, entity: Entity) -> Option<&CallSiteInfo> {
        self.body.block_of(entity)?;
        self.pending.call_sites.get(entity).map_or_else(|| self.storage.call_site(entity), Option::as_ref)
    }

    /// The state of a statepoint.
    #[inline]
    pub fn deopt_state(&self, entity: Entity) -> Option<&DeoptState> {
        if !self.is_call(entity) {
            return None;
        }
        self.pending.deopt_states.get(entity).map_or_else(|| self.storage.deopt_state(entity), Option::as_ref)
    }

    /// Whether an instruction is a statepoint whose call is left out.
    #[inline]
    #[doc(hidden)]
    pub fn is_patch_area(&self, entity: Entity) -> bool {
        self.deopt_state(entity).is_some_and(DeoptState::replaces_call)
    }

    /// Every call, in layout order.
    pub fn calls(&self) -> impl Iterator<Item = Entity> + '_ {
        self.all_instructions().filter(|&entity| self.is_call(entity))
    }

    /// What a query for [`CallSiteInfo`] will find once the edits so far are committed, in no particular order.
    #[doc(hidden)]
    pub fn call_sites(&self) -> impl Iterator<Item = (Entity, &CallSiteInfo)> + '_ {
        let unchanged = self.storage.calls().filter(|&call| self.pending.call_sites.get(call).is_none());
        let changed = self.pending.call_sites.iter().map(|&(call, _)| call);
        unchanged.chain(changed).filter_map(|call| Some((call, self.call_site(call)?)))
    }

    /// The symbol of that name, which the module needn't declare. The linker finds it.
    pub fn declare_symbol(&mut self, name: impl Into<std::borrow::Cow<'static, str>>) -> Symbol {
        self.body.tables.external(name)
    }

    /// Adds a call.
    pub fn insert_call(
        &mut self,
        position: Position,
        instruction: Instruction,
        location: SourceLocation,
        info: CallSiteInfo,
    ) -> Entity {
        let entity = self.insert(position, instruction, location);
        self.set_call_site(entity, info);
        entity
    }

    /// States the facts of a call. Where a generic call names its callee, that is the record's too.
    pub fn set_call_site(&mut self, entity: Entity, mut info: CallSiteInfo) {
        info.callee = self.generic_callee(entity).or(info.callee);
        self.note_call_change(info.landing_pad);
        self.pending.call_sites.set(entity, Some(info));
        self.settle();
    }

    /// Makes a call a statepoint.
    pub fn set_deopt_state(&mut self, entity: Entity, state: DeoptState) {
        self.pending.deopt_states.set(entity, Some(state));
        self.settle();
    }

    /// Sends the exceptions of a call to a landing pad.
    #[doc(hidden)]
    pub fn unwind_to(&mut self, call: Entity, landing_pad: Block, handler: Option<HandlerId>) {
        let info = self.call_site(call).cloned().unwrap_or_default();
        self.set_call_site(call, CallSiteInfo { landing_pad: Some(landing_pad), handler, ..info });
    }

    /// Replaces a call by the same under its convention, which passes those arguments in registers.
    #[doc(hidden)]
    pub fn lower_call(&mut self, call: Entity, lowered: Instruction, arguments: SmallVec<[ForwardedArgument; 6]>) {
        let info = self.call_site(call).cloned().unwrap_or_default();
        self.replace_equivalent(call, lowered);
        self.set_call_site(call, CallSiteInfo { arguments, ..info });
    }

    /// The values that a statepoint records, each with what it stands for. Any other instruction has none.
    #[doc(hidden)]
    pub fn recorded_values(&self, call: Entity) -> Vec<(Recorded, Operand)> {
        let Some(state) = self.deopt_state(call) else { return Vec::new() };
        let instruction = self.instruction(call);
        let inputs = &instruction.inputs()[state.first_input(instruction)..];
        state.values.iter().copied().zip(inputs.iter().copied()).collect()
    }

    /// Makes a statepoint record these values, in place of those that it did.
    #[doc(hidden)]
    pub fn record_values(&mut self, call: Entity, values: &[(Recorded, Operand)]) {
        let Some(state) = self.deopt_state(call) else { return };
        let old = self.instruction(call);
        let arguments = &old.inputs()[..state.first_input(old)];
        let mut new = Instruction::new(old.opcode, old.results(), arguments).with_type(old.ty).like(old);
        values.iter().for_each(|&(_, operand)| new.push_input(operand));
        let state = DeoptState { values: values.iter().map(|&(recorded, _)| recorded).collect(), ..*state };
        self.replace_equivalent(call, new);
        self.set_deopt_state(call, state);
    }

    /// Drops the records of an instruction that is no longer a call.
    pub(super) fn forget_call(&mut self, entity: Entity) {
        self.note_call_change(None);
        self.pending.call_sites.set(entity, None);
        self.pending.deopt_states.set(entity, None);
        self.settle();
    }

    /// Takes in a record that has reached the world, perhaps without the edit API.
    pub(super) fn adopt_call_site(&mut self, entity: Entity) {
        let Some(info) = self.call_site(entity) else { return };
        if self.generic_callee(entity).is_some_and(|named| info.callee != Some(named)) {
            self.set_call_site(entity, info.clone());
        } else {
            self.note_call_change(info.landing_pad);
        }
    }

    /// Makes the record of an indirect call that of a direct one, if its target has turned out to be a function.
    pub(super) fn adopt_known_callee(&mut self, call: Entity) {
        if let (Some(callee), Some(info @ CallSiteInfo { callee: None, .. })) =
            (self.generic_callee(call), self.call_site(call))
            && !self.is_patch_area(call)
        {
            self.set_call_site(call, info.clone().restated(self.instruction(call), Some(callee)));
        }
    }

    /// Makes the record of `kept` true of whatever either call could reach.
    pub(super) fn merge_call_sites(&mut self, kept: Entity, duplicate: Entity) {
        let (Some(ours), Some(theirs)) = (self.call_site(kept), self.call_site(duplicate)) else { return };
        let mut info = ours.clone();
        info.callee_types.extend(theirs.callee_types.iter().filter(|id| !ours.callee_types.contains(id)).copied());
        // A call without an id may reach anything, and 0 says so among the other's.
        if ours.callee_types.is_empty() != theirs.callee_types.is_empty() && !info.callee_types.contains(&0) {
            info.callee_types.push(0);
        }
        info.arguments.retain(|argument| theirs.arguments.contains(argument));
        if ours.callee != theirs.callee {
            info.callee = None;
        }
        self.set_call_site(kept, info);
    }

    /// The callee that a generic call names. A selected one may reach it through a register.
    fn generic_callee(&self, entity: Entity) -> Option<Symbol> {
        let call = self.instruction(entity);
        if call.opcode.is_generic() { named_callee(call) } else { None }
    }

    /// Notes that a record has come or gone. Once any has a landing pad, calls are part of the control flow.
    pub(super) fn note_call_change(&mut self, landing_pad: Option<Block>) {
        self.body.was_edited = true;
        self.body.has_landing_pads |= landing_pad.is_some();
        if self.body.has_landing_pads {
            self.body.forget_flow();
        }
    }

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
