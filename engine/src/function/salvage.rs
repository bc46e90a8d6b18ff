//! Numbers, and what is recorded when a numbered value loses its instruction.

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashSet;

use super::Function;
use crate::generic::{G_BR, G_PARAMETERS};
use crate::{
    Absence, DebugOperand, Effects, Fate, Formula, InstrNumber, Instruction, NumberedValue, Opcode, Step, SystemId,
    Value,
};

impl Function<'_> {
    pub(super) fn fresh_number(&mut self) -> u32 {
        self.body.last_number += 1;
        self.body.last_number
    }

    pub(super) fn assign_number(&mut self, entity: Entity, number: u32) {
        self.body.numbered.insert(number, entity);
        self.pending.numbers.set(entity, Some(InstrNumber(number)));
        self.settle();
    }

    /// Takes an instruction's number away, and records nothing of its results.
    pub(super) fn take_number(&mut self, entity: Entity) -> Option<u32> {
        let number = self.number(entity)?;
        self.body.numbered.remove(&number);
        self.pending.numbers.set(entity, None);
        self.settle();
        Some(number)
    }

    pub(super) fn running_system_id(&mut self) -> SystemId {
        let body = &mut *self.body;
        if body.system_names.last() != Some(&body.running_system) {
            body.system_names.push(body.running_system.clone());
        }
        SystemId::new(body.system_names.len() - 1)
    }

    /// What stands for a value that the running system has made unavailable.
    #[doc(hidden)]
    pub fn withdrawn(&mut self) -> DebugOperand {
        DebugOperand::Undefined(Absence::Withdrawn(self.running_system_id()))
    }

    /// The fate of a result of `opcode` that the running system has lost.
    pub(super) fn lost(&self, opcode: Opcode) -> Fate {
        Fate::Lost { system: self.body.running_system.clone(), opcode }
    }

    /// Records who lost the value of an arrival that is going.
    pub(super) fn retire_arrival(&mut self, number: u32) {
        self.record_fate(NumberedValue { number, result: 0 }, self.lost(G_PARAMETERS));
    }

    /// Takes an instruction's number away, and gives each of its results a fate unless it has one.
    #[inline]
    pub(super) fn retire_number(&mut self, entity: Entity) {
        let Some(number) = self.take_number(entity) else { return };
        let instruction = self.instruction(entity).clone();
        for result in 0..instruction.results().len() as u32 {
            self.salvage(NumberedValue { number, result }, &instruction);
        }
    }

    /// Ends the debug identity of all that is computed from `changed` values, up to the calls that take it.
    pub(super) fn end_dependents(&mut self, mut changed: Vec<Value>) {
        let mut seen = FxHashSet::default();
        while !self.body.numbered.is_empty()
            && let Some(value) = changed.pop()
        {
            for (user, _) in self.users(value).collect::<Vec<_>>() {
                let dependent = self.receiver(self.instruction(user)).unwrap_or(user);
                if self.effects(dependent).contains(Effects::CALL) || !seen.insert(dependent) {
                    continue;
                }
                let instruction = self.instruction(dependent);
                let (opcode, results) = (instruction.opcode, instruction.results().len() as u32);
                changed.extend(instruction.results().iter().filter_map(|result| result.value()));
                let Some(number) = self.take_number(dependent) else { continue };
                for result in 0..results {
                    self.record_fate(NumberedValue { number, result }, self.lost(opcode));
                }
            }
        }
    }

    /// The instruction that receives the arguments of a jump.
    pub(super) fn receiver(&self, jump: &Instruction) -> Option<Entity> {
        if jump.opcode != G_BR || jump.inputs().len() < 2 {
            return None;
        }
        self.first(jump.input(0).block()?)
    }

    /// Restates a result from the inputs of its instruction, or records who lost it.
    pub(super) fn salvage(&mut self, value: NumberedValue, instruction: &Instruction) {
        if self.fate(value).is_some() {
            return;
        }
        let formula = if value.result == 0 { self.restate(instruction) } else { None };
        let fate = formula.map_or_else(|| self.lost(instruction.opcode), Fate::Restated);
        self.record_fate(value, fate);
    }

    fn restate(&mut self, instruction: &Instruction) -> Option<Formula<DebugOperand>> {
        let formula = self.info(instruction.opcode).computes?(instruction)?;
        // Only unreachable code can compute a value from itself, and that would restate it for ever.
        if formula.inputs().any(|input| input.value().is_some() && input.value() == instruction.value()) {
            return None;
        }
        formula.try_map(|operand, bits| match self.debug_operand(operand) {
            DebugOperand::Undefined(_) => None,
            DebugOperand::Constant(value) => Some(Step::Constant(value)),
            input => Some(Step::Input(input, bits)),
        })
    }
}
