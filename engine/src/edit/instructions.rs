//! Inserting, replacing, duplicating, moving and erasing instructions.

use bevy_ecs::entity::Entity;
use smallvec::SmallVec;

use super::{Function, Position};
use crate::body::Anchor;
use crate::call::named_callee;
use crate::{
    CallSiteInfo, DebugOperand, DeoptState, Effects, Fate, InstrNumber, Instruction, NumberedValue, Operand,
    SourceLocation, Symbol, Type, Value,
};

impl Function<'_> {
    /// A value for an instruction to define.
    #[inline]
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.body.uses.new_value(ty)
    }

    /// Changes a value's type. Widening claims that its definition sets the added bits.
    #[doc(hidden)]
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.body.uses.values[value.index()].ty = ty;
    }

    /// Adds an instruction. A call needs [`Self::insert_call`].
    #[inline]
    pub fn insert(&mut self, position: Position, instruction: Instruction, location: SourceLocation) -> Entity {
        let entity = self.instruction_entity(instruction, location);
        self.body.admit(entity);
        self.body.index_operands(entity, self.storage.instruction(entity));
        self.place(entity, position);
        entity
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
        let call = self.instruction(entity);
        if call.opcode.is_generic() {
            info.callee = named_callee(call).or(info.callee);
        }
        self.with_world(|world| _ = world.entity_mut(entity).insert(info));
    }

    /// Makes a call a statepoint.
    pub fn set_deopt_state(&mut self, entity: Entity, state: DeoptState) {
        self.with_world(|world| _ = world.entity_mut(entity).insert(state));
    }

    /// Says where an instruction came from.
    #[inline]
    pub fn set_location(&mut self, entity: Entity, location: SourceLocation) {
        *self.storage.location_mut(entity) = location;
    }

    /// Puts another instruction in this one's place. The entity and its source location stay, and so do call-site
    /// info and deopt state if the new instruction is a call. The record follows a new callee.
    ///
    /// Unless the two plainly compute the same, the results are new values. A debug ref to an old one is restated
    /// from the old inputs or ends, and refs to what is computed from it end. Finding those takes time in
    /// proportion to their number; [`Self::replace_equivalent`] keeps them all, in constant time.
    pub fn replace(&mut self, entity: Entity, new: Instruction) {
        let old = self.instruction(entity).clone();
        if !self.computes_the_same(&old, &new) {
            self.end_values(entity, &old, &new);
        }
        self.replace_equivalent(entity, new);
        self.follow_callee(entity, &old);
    }

    /// As [`Self::replace`], with the promise that `new` computes what the old instruction did, and calls what it
    /// called.
    ///
    /// A result that is the same value or register as an old one stands for it in debug refs, as does one that
    /// another instruction now defines. Other old results are restated or recorded as lost.
    #[inline]
    pub fn replace_equivalent(&mut self, entity: Entity, new: Instruction) {
        let is_call = self.info(new.opcode).effects.contains(Effects::CALL);
        let old = self.edit_in_place(entity, |instruction| std::mem::replace(instruction, new));
        if self.body.link(entity).number != 0 {
            self.substitute_results(entity, &old);
        }
        if !is_call && self.info(old.opcode).effects.contains(Effects::CALL) {
            self.with_world(|world| _ = world.entity_mut(entity).remove::<(CallSiteInfo, DeoptState)>());
        }
    }

    /// Changes operands, with the effects of [`Self::replace`].
    pub fn rewrite_operands(&mut self, entity: Entity, rewrite: impl FnOnce(&mut [Operand])) {
        let mut new = self.instruction(entity).clone();
        rewrite(new.operands_mut());
        // With the same inputs, each result is what it was, whatever it is now called.
        if self.instruction(entity).inputs() == new.inputs() {
            self.rewrite_equivalent(entity, |operands| operands.copy_from_slice(new.operands()));
        } else {
            self.replace(entity, new);
        }
    }

    /// Changes operands in place, with the promise that each result remains the same value, if in another form,
    /// and that a call keeps its callee. This is how allocation puts registers where values were.
    #[inline]
    pub fn rewrite_equivalent(&mut self, entity: Entity, rewrite: impl FnOnce(&mut [Operand])) {
        self.edit_in_place(entity, |instruction| rewrite(instruction.operands_mut()));
    }

    /// Changes one input, with the effects of [`Self::replace`].
    pub fn set_input(&mut self, entity: Entity, input: usize, operand: Operand) {
        let results = self.instruction(entity).results().len();
        self.rewrite_operands(entity, |operands| operands[results + input] = operand);
    }

    /// Changes one input, with the promise of [`Self::rewrite_equivalent`].
    pub fn set_equivalent_input(&mut self, entity: Entity, input: usize, operand: Operand) {
        let results = self.instruction(entity).results().len();
        self.rewrite_equivalent(entity, |operands| operands[results + input] = operand);
    }

    /// Makes every use of a value, and every debug ref to it, name `new`, whose low bits must be the same.
    /// The old definition stays until it is erased.
    pub fn replace_value(&mut self, old: Value, new: Operand) {
        if new.value() == Some(old) {
            return;
        }
        self.redirect_debug_refs(old, new);
        while let Some((user, input)) = self.body.uses.transfer_one(old, new.value()) {
            let operand = &mut self.storage.instruction_mut(user).inputs_mut()[input];
            *operand = match (*operand, new) {
                (Operand::Fixed(_, register), Operand::Value(value)) => Operand::Fixed(value, register),
                _ => new,
            };
        }
    }

    /// Adds a copy of an instruction, with its call-site info and deopt state but never its number. Values that
    /// the original defines are new ones in the copy.
    pub fn duplicate(&mut self, original: Entity, position: Position) -> Entity {
        let mut instruction = self.instruction(original).clone();
        let results = instruction.results().len();
        for operand in &mut instruction.operands_mut()[..results] {
            if let Operand::Value(value) | Operand::Fixed(value, _) = operand {
                *value = self.new_value(self.type_of(*value));
            }
        }
        let is_call = self.effects_of(&instruction).contains(Effects::CALL);
        let copy = self.insert(position, instruction, self.location(original));
        if is_call {
            if let Some(info) = self.call_site(original).cloned() {
                self.set_call_site(copy, info);
            }
            if let Some(state) = self.deopt_state(original).cloned() {
                self.set_deopt_state(copy, state);
            }
        }
        copy
    }

    /// Moves an instruction, leaving debug refs where they are.
    pub fn move_to(&mut self, entity: Entity, position: Position) {
        if position != Position::Before(entity) && position != Position::After(entity) {
            self.body.unlink_instruction(entity);
            self.place(entity, position);
            let system = self.body.running_system_id();
            self.body.moves.push((entity, system));
        }
    }

    /// Erases an instruction or a debug ref. This is a plain despawn: the hooks do the rest.
    #[inline]
    pub fn erase(&mut self, entity: Entity) {
        self.with_world(|world| world.despawn(entity));
    }

    /// Erases an instruction, with the promise that each of its results that another instruction now defines is
    /// still the same value. Debug refs to those follow.
    pub fn erase_superseded(&mut self, entity: Entity) {
        if let Some(number) = self.number(entity) {
            let results = SmallVec::<[Operand; 2]>::from_slice(self.instruction(entity).results());
            for (operand, result) in results.into_iter().zip(0..) {
                let heir = operand.value().and_then(|value| self.definition(value));
                if heir.is_some_and(|heir| heir != entity)
                    && let DebugOperand::Numbered(by) = self.debug_operand(operand)
                {
                    self.record_fate(NumberedValue { number, result }, Fate::Substituted { by, narrowed_to: None });
                }
            }
        }
        self.erase(entity);
    }

    /// Erases `duplicate`, whose work `kept` does from now on. Debug refs to its results follow, and a call
    /// may reach whatever either could.
    pub fn merge(&mut self, kept: Entity, duplicate: Entity) {
        if let Some(number) = self.number(duplicate) {
            let kept_number = self.request_number(kept);
            for result in 0..self.instruction(duplicate).results().len() as u32 {
                let by = NumberedValue { number: kept_number, result };
                self.record_fate(NumberedValue { number, result }, Fate::Substituted { by, narrowed_to: None });
            }
        }
        if self.effects(kept).contains(Effects::CALL)
            && let (Some(ours), Some(theirs)) = (self.call_site(kept), self.call_site(duplicate))
        {
            let mut info = ours.clone();
            info.callee_types.extend(theirs.callee_types.iter().filter(|id| !ours.callee_types.contains(id)).copied());
            // A call without an id may reach anything, and 0 says so among the other's.
            if ours.callee_types.is_empty() != theirs.callee_types.is_empty() && !info.callee_types.contains(&0) {
                info.callee_types.push(0);
            }
            info.arguments.retain(|argument| theirs.arguments.contains(argument));
            info.callee = info.callee.filter(|_| ours.callee == theirs.callee);
            self.set_call_site(kept, info);
        }
        let results = |entity| SmallVec::<[Operand; 2]>::from_slice(self.instruction(entity).results());
        for (old, new) in results(duplicate).into_iter().zip(results(kept)) {
            if let (Some(old), Some(new)) = (old.value(), new.value()) {
                self.replace_value(old, new.into());
            }
        }
        self.erase(duplicate);
    }

    #[inline]
    fn place(&mut self, entity: Entity, position: Position) {
        let body = &mut self.body;
        let (anchor, follows_refs) = match position {
            Position::Before(next) => (Anchor::Before(next), true),
            Position::End(block) => (Anchor::End(block), true),
            Position::After(previous) => {
                let link = body.link(previous);
                let block = link.block.expect("the position is in a block");
                (link.next.map_or(Anchor::End(block), Anchor::Before), false)
            }
            Position::Start(block) => {
                (body.blocks[block.index()].instructions.first.map_or(Anchor::End(block), Anchor::Before), false)
            }
        };
        body.link_instruction(entity, anchor);
        if follows_refs {
            body.move_chain(anchor, Anchor::Before(entity));
        } else if let Position::Start(_) = position {
            self.keep_arrivals_first(anchor, entity);
        }
    }

    /// Changes an instruction in place, and the indexes with it.
    #[inline]
    fn edit_in_place<Outcome>(&mut self, entity: Entity, change: impl FnOnce(&mut Instruction) -> Outcome) -> Outcome {
        let (body, instruction) = (&mut *self.body, self.storage.instruction_mut(entity));
        let old_exits = body.flow.get().and_then(|_| Exits::of(body.link(entity).effects, instruction));
        body.release_operands(entity, instruction);
        let outcome = change(instruction);
        body.index_operands(entity, instruction);
        if body.flow.get().is_some() && old_exits != Exits::of(body.link(entity).effects, instruction) {
            body.forget_flow();
        }
        outcome
    }

    /// Tells debug refs where the results of `old`, which `entity` was until now, have gone.
    fn substitute_results(&mut self, entity: Entity, old: &Instruction) {
        let new = SmallVec::<[Operand; 2]>::from_slice(self.instruction(entity).results());
        let stayed =
            |(old, new): (&Operand, &Operand)| old == new || old.value().is_some() && old.value() == new.value();
        if old.results().len() <= new.len() && old.results().iter().zip(&new).all(stayed) {
            return;
        }
        let number = self.body.take_number(entity).expect("the caller saw a number");
        self.storage.change(|world| _ = world.entity_mut(entity).remove::<InstrNumber>());
        for (result, &operand) in old.results().iter().enumerate() {
            let value = NumberedValue { number, result: result as u32 };
            match operand.value() {
                Some(defined) if self.definition(defined).is_some() => self.restate_as(value, defined, operand),
                Some(_) => self.body.salvage(value, old),
                None => match surviving_register(operand, &new) {
                    Some((result, narrowed_to)) => {
                        let by = NumberedValue { number: self.request_number(entity), result };
                        self.record_fate(value, Fate::Substituted { by, narrowed_to });
                    }
                    None => self.body.salvage(value, old),
                },
            }
        }
        self.publish_numbers();
    }
}

/// All that control flow depends on in a terminator.
#[derive(PartialEq)]
struct Exits {
    effects: Effects,
    targets: SmallVec<[Operand; 2]>,
}

impl Exits {
    #[inline]
    fn of(effects: Effects, instruction: &Instruction) -> Option<Self> {
        effects.is_terminator().then(|| Self::of_terminator(effects, instruction))
    }

    fn of_terminator(effects: Effects, instruction: &Instruction) -> Self {
        let is_target =
            |it: &Operand| matches!(it, Operand::Block(_) | Operand::Symbol { symbol: Symbol::JumpTable(_), .. });
        let mut targets = SmallVec::new();
        instruction.inputs().iter().copied().filter(is_target).for_each(|target| targets.push(target));
        Self { effects: effects & Effects::JUMP, targets }
    }
}

/// Which of the `new` results is in the register of `old`, and how many of its bits `old` was if fewer.
pub(super) fn surviving_register(old: Operand, new: &[Operand]) -> Option<(u32, Option<u16>)> {
    let old = old.register()?;
    new.iter().zip(0..).find_map(|(operand, result)| {
        let new = operand.register().filter(|new| (new.unit, new.offset) == (old.unit, old.offset))?;
        Some((result, (old.bytes < new.bytes).then_some(u16::from(old.bytes) * 8)))
    })
}
