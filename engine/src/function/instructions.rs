//! Inserting, replacing, duplicating, moving and erasing instructions.

use bevy_ecs::entity::Entity;
use smallvec::SmallVec;

use super::body::Anchor;
use super::pending::Pending;
use super::storage::Storage;
use super::{Function, Position};
use crate::call::named_callee;
use crate::{
    Block, DebugOperand, DebugRef, Effects, Fate, Instruction, NumberedValue, Operand, SourceLocation, Symbol, Type,
    Value,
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

    /// Adds an instruction. A call needs [`Self::insert_call`] or [`Builder::call`](crate::Builder::call).
    #[inline]
    pub fn insert(&mut self, position: Position, instruction: Instruction, location: SourceLocation) -> Entity {
        let entity = self.new_entity();
        self.body.admit(entity);
        self.body.index_operands(entity, &instruction);
        self.pending.instructions.set(entity, instruction);
        self.pending.locations.set(entity, location);
        self.place(entity, position);
        self.settle();
        entity
    }

    /// Says where an instruction came from.
    #[inline]
    pub fn set_location(&mut self, entity: Entity, location: SourceLocation) {
        self.pending.locations.set(entity, location);
        self.settle();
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
            self.end_values(entity, &new);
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
        let was_call = self.effects(entity).contains(Effects::CALL);
        if self.number(entity).is_some() {
            let old = self.change_instruction(entity, |instruction| std::mem::replace(instruction, new));
            self.substitute_results(entity, &old);
        } else {
            self.change_instruction(entity, |instruction| *instruction = new);
        }
        if was_call && !is_call {
            self.forget_call(entity);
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
        self.change_instruction(entity, |instruction| rewrite(instruction.operands_mut()));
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
            let operand = &mut writable(&mut self.storage, &mut self.pending, user).inputs_mut()[input];
            *operand = match (*operand, new) {
                (Operand::Fixed(_, register), Operand::Value(value)) => Operand::Fixed(value, register),
                _ => new,
            };
            self.body.was_edited = true;
            if new.as_symbol().is_some() && self.is_call(user) {
                self.adopt_known_callee(user);
            }
        }
        self.settle();
    }

    /// Adds a copy of an instruction, with its call-site info, its deopt state and any `Clone` component of your own,
    /// but never its number. Values that the original defines are new ones in the copy.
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
        // An original that is itself a new copy has no component of its own yet.
        let source = self.pending.originals.get(original).copied().unwrap_or(original);
        self.pending.originals.set(copy, source);
        self.settle();
        copy
    }

    /// Moves an instruction, leaving debug refs where they are.
    pub fn move_to(&mut self, entity: Entity, position: Position) {
        if position != Position::Before(entity) && position != Position::After(entity) {
            self.body.unlink_instruction(entity);
            self.place(entity, position);
            let system = self.running_system_id();
            self.body.moves.push((entity, system));
            // No component holds the order, so the instruction reports the change.
            writable(&mut self.storage, &mut self.pending, entity);
            self.settle();
        }
    }

    /// Erases an instruction or a debug ref. This is a despawn whose hooks run early, so it makes no difference to
    /// the function if a system despawns the entity through `Commands` instead.
    #[inline]
    pub fn erase(&mut self, entity: Entity) {
        if !self.storage.is_current(entity) {
            return;
        }
        if self.body.block_of(entity).is_some() {
            self.release(entity);
        }
        self.unlink(entity);
        self.pending.erased.push(entity);
        self.settle();
    }

    /// Gives the results of an instruction that is going, or being overwritten, their fates, and drops its uses.
    #[inline]
    pub(super) fn release(&mut self, entity: Entity) {
        self.retire_number(entity);
        let pending = self.pending.instructions.find(entity);
        self.body.release_operands(entity, pending.unwrap_or_else(|row| self.storage.instruction(entity, row)));
    }

    /// Takes an instruction out of its block, or a debug ref out of its chain, for good.
    #[inline]
    pub(super) fn unlink(&mut self, entity: Entity) {
        if self.body.is_in_chain(entity) {
            if let DebugRef::Arrival { number, .. } = *self.debug_ref(entity) {
                self.retire_arrival(number);
            }
            self.body.unlink_debug_ref(entity);
        } else {
            self.body.unlink_instruction(entity);
        }
        self.body.dismiss(entity);
        self.pending.cancel(entity);
    }

    /// Indexes an instruction that was overwritten without the edit API. Nothing says that it computes or calls what
    /// it did, so its dependents lose their numbers, and its record starts afresh.
    pub(super) fn adopt_overwritten(&mut self, entity: Entity) {
        self.pending.instructions.take(entity);
        let instruction = self.instruction(entity).clone();
        self.body.index_operands(entity, &instruction);
        self.body.forget_flow();
        self.end_dependents(instruction.results().iter().filter_map(|result| result.value()).collect());
        if !self.is_call(entity) {
            self.forget_call(entity);
        } else if let Some(info) = self.call_site(entity).cloned() {
            self.set_call_site(entity, info.restated(&instruction, named_callee(&instruction)));
        }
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
        self.merge_call_sites(kept, duplicate);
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

    /// Changes an instruction, and the indexes with it.
    #[inline]
    fn change_instruction<Outcome>(
        &mut self,
        entity: Entity,
        change: impl FnOnce(&mut Instruction) -> Outcome,
    ) -> Outcome {
        let (body, instruction) = (&mut *self.body, writable(&mut self.storage, &mut self.pending, entity));
        let old_exits = body.flow.get().and_then(|_| Exits::of(body.link(entity).effects, instruction));
        body.release_operands(entity, instruction);
        let outcome = change(instruction);
        body.index_operands(entity, instruction);
        let new_exits = body.flow.get().and_then(|_| Exits::of(body.link(entity).effects, instruction));
        if old_exits != new_exits {
            body.forget_flow();
        }
        self.settle();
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
        let number = self.take_number(entity).expect("the caller saw a number");
        for (result, &operand) in old.results().iter().enumerate() {
            let value = NumberedValue { number, result: result as u32 };
            match operand.value() {
                Some(defined) if self.definition(defined).is_some() => self.restate_as(value, defined, operand),
                Some(_) => self.salvage(value, old),
                None => match surviving_register(operand, &new) {
                    Some((result, narrowed_to)) => {
                        let by = NumberedValue { number: self.request_number(entity), result };
                        self.record_fate(value, Fate::Substituted { by, narrowed_to });
                    }
                    None => self.salvage(value, old),
                },
            }
        }
    }
}

/// An instruction that is about to be changed: where it is stored if that is allowed, or else a pending copy.
#[inline]
fn writable<'held>(storage: &'held mut Storage, pending: &'held mut Pending, entity: Entity) -> &'held mut Instruction {
    match pending.instructions.find(entity).err() {
        Some(row) if storage.is_writable_in(entity, row) => storage.instruction_in_row(row),
        row => pending_copy(storage, pending, entity, row.unwrap_or(0)),
    }
}

#[inline(never)]
fn pending_copy<'held>(
    storage: &Storage,
    pending: &'held mut Pending,
    entity: Entity,
    row: usize,
) -> &'held mut Instruction {
    pending.instructions.get_or_start(entity, || storage.instruction(entity, row).clone())
}

/// All that control flow depends on in a terminator.
#[derive(PartialEq)]
struct Exits {
    effects: Effects,
    /// Nearly all have just this one.
    first: Option<Block>,
    others: Vec<Operand>,
}

impl Exits {
    #[inline]
    fn of(effects: Effects, instruction: &Instruction) -> Option<Self> {
        if !effects.is_terminator() {
            return None;
        }
        let mut exits = Self { effects: effects & Effects::JUMP, first: None, others: Vec::new() };
        for &input in instruction.inputs() {
            match input {
                Operand::Block(target) if exits.first.is_none() => exits.first = Some(target),
                Operand::Block(_) | Operand::Symbol { symbol: Symbol::JumpTable(_), .. } => exits.others.push(input),
                _ => {}
            }
        }
        Some(exits)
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
