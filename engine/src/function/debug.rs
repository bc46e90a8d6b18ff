//! Instruction numbers and debug refs. Readers and the allocator use this; an ordinary pass needs none of it.

use bevy_ecs::entity::Entity;

use super::Function;
use super::body::Anchor;
use crate::{
    DebugOperand, DebugRef, Fate, Formula, FrameSlot, InstrNumber, NumberedValue, Operand, Step, SystemId, Type, Value,
};

/// How long a chain of restatements is followed when a block is duplicated.
const MAX_FATE_DEPTH: u32 = 8;

impl Function<'_> {
    /// An instruction's number, if anything has asked for one.
    #[inline]
    pub fn number(&self, entity: Entity) -> Option<u32> {
        let number = match self.pending.numbers.get(entity) {
            Some(pending) => pending.as_ref(),
            None => self.storage.number(entity),
        };
        number.map(InstrNumber::get)
    }

    /// An instruction's number, given now if it has none.
    pub fn request_number(&mut self, entity: Entity) -> u32 {
        if let Some(number) = self.number(entity) {
            return number;
        }
        let number = self.fresh_number();
        self.assign_number(entity, number);
        number
    }

    /// The instruction that has a number.
    pub fn numbered(&self, number: u32) -> Option<Entity> {
        self.body.numbered.get(&number).copied()
    }

    /// The highest number given so far.
    #[doc(hidden)]
    pub fn last_number(&self) -> u32 {
        self.body.last_number
    }

    /// Keeps numbers up to `last` from being given, because stored text uses them.
    #[doc(hidden)]
    pub fn reserve_numbers(&mut self, last: u32) {
        self.body.last_number = self.body.last_number.max(last);
    }

    /// Gives an instruction the number that stored text has for it. Fails if that is 0 or taken.
    #[must_use]
    #[doc(hidden)]
    pub fn restore_number(&mut self, entity: Entity, number: u32) -> bool {
        let is_free = number != 0 && self.number(entity).is_none() && self.numbered(number).is_none();
        if is_free {
            self.reserve_numbers(number);
            self.assign_number(entity, number);
        }
        is_free
    }

    /// How a debug ref names an operand, whose definition is numbered if need be. A value must have one by now.
    #[doc(hidden)]
    pub fn debug_operand(&mut self, operand: Operand) -> DebugOperand {
        match operand {
            Operand::Value(value) | Operand::Fixed(value, _) => {
                let record = self.body.uses.values[value.index()];
                let Some(definition) = record.definition else { return self.withdrawn() };
                DebugOperand::Numbered(NumberedValue { number: self.request_number(definition), result: record.result })
            }
            Operand::Immediate(value) => DebugOperand::Constant(value),
            Operand::Symbol { symbol, offset, modifier: 0 } => DebugOperand::Symbol(symbol, offset),
            Operand::Frame { slot, offset } => DebugOperand::Frame(slot, offset),
            _ => self.withdrawn(),
        }
    }

    /// Likewise for an operand of that type. A constant says nothing of other lanes, or of bits past the first 64.
    #[doc(hidden)]
    pub fn debug_operand_of_type(&mut self, operand: Operand, ty: Type) -> DebugOperand {
        match operand {
            Operand::Immediate(bits) if ty.bits() > 64 || ty.is_vector() && bits != 0 => self.withdrawn(),
            _ => self.debug_operand(operand),
        }
    }

    /// The frame address that a debug operand is, or has turned out to be.
    #[doc(hidden)]
    pub fn frame_address_in(&self, mut operand: DebugOperand) -> Option<(FrameSlot, i32)> {
        loop {
            operand = match operand {
                DebugOperand::Frame(slot, offset) => return Some((slot, offset)),
                DebugOperand::Numbered(value) => match self.fate(value)? {
                    &Fate::Substituted { by, narrowed_to: None } => DebugOperand::Numbered(by),
                    Fate::Restated(formula) => formula.as_copy()?.0,
                    _ => return None,
                },
                _ => return None,
            };
        }
    }

    /// Adds a debug ref after those already at `anchor`.
    #[doc(hidden)]
    pub fn add_debug_ref(&mut self, anchor: Anchor, debug_ref: DebugRef) -> Entity {
        let entity = self.new_entity();
        self.body.admit(entity);
        self.body.link_debug_ref(entity, anchor);
        self.set_debug_ref(entity, debug_ref);
        entity
    }

    /// Changes what a debug ref says, keeping its place.
    #[doc(hidden)]
    pub fn set_debug_ref(&mut self, entity: Entity, debug_ref: DebugRef) {
        self.pending.debug_refs.set(entity, debug_ref);
        self.settle();
    }

    #[inline]
    pub(super) fn debug_ref(&self, entity: Entity) -> &DebugRef {
        self.pending.debug_refs.get(entity).unwrap_or_else(|| self.storage.debug_ref(entity))
    }

    /// The debug refs at an anchor, in order.
    #[inline]
    pub fn debug_refs(&self, anchor: Anchor) -> impl Iterator<Item = (Entity, &DebugRef)> + '_ {
        std::iter::successors(self.body.chain(anchor).first, |&entity| self.body.link(entity).next)
            .map(|entity| (entity, self.debug_ref(entity)))
    }

    /// Puts the debug refs of `from` ahead of those of `to`.
    #[doc(hidden)]
    pub fn move_debug_refs(&mut self, from: Anchor, to: Anchor) {
        self.body.move_chain(from, to);
    }

    /// What became of a value that its instruction no longer defines.
    #[doc(hidden)]
    pub fn fate(&self, value: NumberedValue) -> Option<&Fate> {
        self.body.fates.get(&value)
    }

    /// Every fate, ordered by value.
    #[doc(hidden)]
    pub fn fates(&self) -> Vec<(NumberedValue, &Fate)> {
        let mut fates: Vec<_> = self.body.fates.iter().map(|(value, fate)| (*value, fate)).collect();
        fates.sort_unstable_by_key(|(value, _)| *value);
        fates
    }

    /// The name of a system that a record blames.
    #[doc(hidden)]
    pub fn system_name(&self, system: SystemId) -> &str {
        &self.body.system_names[system.index()]
    }

    /// Each move of an instruction so far, in order, with the system that made it.
    #[doc(hidden)]
    pub fn moves(&self) -> &[(Entity, SystemId)] {
        &self.body.moves
    }

    /// Records what became of a value, unless that is known already.
    #[doc(hidden)]
    pub fn record_fate(&mut self, value: NumberedValue, fate: Fate) {
        self.body.fates.entry(value).or_insert(fate);
    }

    /// Says that a value is about to be replaced by these parts, each with its width in bits, lowest first.
    #[doc(hidden)]
    pub fn split_value(&mut self, value: Value, parts: impl IntoIterator<Item = (Operand, u32)>) {
        if let Some(numbered) = self.numbered_value(value) {
            let parts = parts.into_iter().map(|(part, bits)| (self.debug_operand(part), bits as u16)).collect();
            self.record_fate(numbered, Fate::Split(parts));
        }
    }

    fn numbered_value(&self, value: Value) -> Option<NumberedValue> {
        let record = &self.body.uses.values[value.index()];
        Some(NumberedValue { number: self.number(record.definition?)?, result: record.result })
    }

    pub(super) fn redirect_debug_refs(&mut self, old: Value, new: Operand) {
        if let Some(numbered) = self.numbered_value(old) {
            self.restate_as(numbered, old, new);
        }
    }

    /// Records that `numbered`, which was `old`, is the low bits of `new`.
    pub(super) fn restate_as(&mut self, numbered: NumberedValue, old: Value, new: Operand) {
        let bits = self.type_of(old).bits();
        let fate = match self.debug_operand(new) {
            DebugOperand::Undefined(_) => return,
            DebugOperand::Numbered(by) => {
                let is_narrower = new.value().is_some_and(|new| bits < self.type_of(new).bits());
                Fate::Substituted { by, narrowed_to: is_narrower.then_some(bits as u16) }
            }
            // An immediate of a vector type stands for every lane, which a formula can't say.
            DebugOperand::Constant(_) if self.type_of(old).is_vector() => return,
            DebugOperand::Constant(value) => Fate::Restated(Formula::constant(value, bits.min(64))),
            address => Fate::Restated(Formula::input(address, bits)),
        };
        self.record_fate(numbered, fate);
    }

    /// What names `operand` where each value that `substitute` knows is another. A value restated from one of those
    /// gets a restatement of its own. `None` if it can't be named there.
    pub(super) fn translated(
        &mut self,
        operand: DebugOperand,
        substitute: &mut impl FnMut(&mut Self, NumberedValue) -> Option<DebugOperand>,
        depth: u32,
    ) -> Option<DebugOperand> {
        let DebugOperand::Numbered(mut value) = operand else { return Some(operand) };
        while let Some(&Fate::Substituted { by, narrowed_to: None }) = self.fate(value) {
            value = by;
        }
        let Some(fate) = self.fate(value).cloned() else { return Some(substitute(self, value).unwrap_or(operand)) };
        let mut map =
            |input| self.translated(input, substitute, Some(depth + 1).filter(|&next| next < MAX_FATE_DEPTH)?);
        let copied = match &fate {
            &Fate::Substituted { by, narrowed_to } => match map(DebugOperand::Numbered(by))? {
                DebugOperand::Numbered(by) => Fate::Substituted { by, narrowed_to },
                _ => return None,
            },
            Fate::Restated(formula) => Fate::Restated(formula.try_map(|input, bits| match map(input)? {
                DebugOperand::Undefined(_) => None,
                DebugOperand::Constant(constant) => Some(Step::Constant(constant)),
                input => Some(Step::Input(input, bits)),
            })?),
            Fate::Split(parts) => {
                Fate::Split(parts.iter().map(|&(part, bits)| Some((map(part)?, bits))).collect::<Option<_>>()?)
            }
            Fate::Lost { .. } => return Some(operand),
        };
        if copied == fate {
            return Some(operand);
        }
        let value = NumberedValue { number: self.fresh_number(), result: 0 };
        self.record_fate(value, copied);
        Some(DebugOperand::Numbered(value))
    }
}
