//! Numbers, and what is recorded when a numbered value loses its instruction.

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashSet;

use crate::body::Body;
use crate::generic::G_BR;
use crate::{
    Absence, DebugOperand, Effects, Fate, Formula, Instruction, NumberedValue, Operand, Step, SystemId, Value,
};

impl Body {
    /// The instruction's number, given now if it has none. The component follows from `newly_numbered`.
    pub fn request_number(&mut self, entity: Entity) -> u32 {
        if self.link(entity).number == 0 {
            let number = self.fresh_number();
            self.assign_number(entity, number);
        }
        self.link(entity).number
    }

    pub fn fresh_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn assign_number(&mut self, entity: Entity, number: u32) {
        self.link_mut(entity).number = number;
        self.numbered.insert(number, entity);
        self.newly_numbered.push(entity);
    }

    /// Takes the instruction's number out of the indexes.
    pub fn take_number(&mut self, entity: Entity) -> Option<u32> {
        let number = std::mem::take(&mut self.link_mut(entity).number);
        (number != 0).then(|| self.numbered.remove(&number)).map(|_| number)
    }

    /// How debug information names an operand, numbering its definition if need be.
    pub fn debug_operand(&mut self, operand: Operand) -> DebugOperand {
        match operand {
            Operand::Value(value) | Operand::Fixed(value, _) => {
                let record = self.uses.values[value.index()];
                let Some(definition) = record.definition else { return self.withdrawn() };
                DebugOperand::Numbered(NumberedValue { number: self.request_number(definition), result: record.result })
            }
            Operand::Immediate(value) => DebugOperand::Constant(value),
            Operand::Symbol { symbol, offset, modifier: 0 } => DebugOperand::Symbol(symbol, offset),
            Operand::Frame { slot, offset } => DebugOperand::Frame(slot, offset),
            _ => self.withdrawn(),
        }
    }

    pub fn running_system_id(&mut self) -> SystemId {
        if self.system_names.last() != Some(&self.running_system) {
            self.system_names.push(self.running_system.clone());
        }
        SystemId::new(self.system_names.len() - 1)
    }

    /// Stands for a value that the running system has made unavailable.
    pub fn withdrawn(&mut self) -> DebugOperand {
        DebugOperand::Undefined(Absence::Withdrawn(self.running_system_id()))
    }

    /// Records who lost the value of an arrival that is going.
    pub fn retire_arrival(&mut self, number: u32) {
        let lost = Fate::Lost { system: self.running_system.clone(), opcode: crate::generic::G_PARAMETERS };
        self.fates.entry(NumberedValue { number, result: 0 }).or_insert(lost);
    }

    /// Gives every result of a numbered instruction that is going a fate, unless it has one.
    pub fn retire_number(&mut self, entity: Entity, instruction: &Instruction) {
        if self.block_of(entity).is_none() {
            return;
        }
        let Some(number) = self.take_number(entity) else { return };
        for result in 0..instruction.results().len() as u32 {
            self.salvage(NumberedValue { number, result }, instruction);
        }
    }

    /// Ends the debug identity of all that is computed from `changed` values, up to the calls that take it.
    /// Returns the instructions whose numbers were taken, which must lose the component too.
    pub fn end_dependents<'world>(
        &mut self,
        mut changed: Vec<Value>,
        instruction_of: impl Fn(Entity) -> Option<&'world Instruction>,
    ) -> Vec<Entity> {
        let (mut seen, mut unnumbered) = (FxHashSet::default(), Vec::new());
        while !self.numbered.is_empty()
            && let Some(value) = changed.pop()
        {
            for (user, _) in self.uses.users(value).collect::<Vec<_>>() {
                let Some(mut instruction) = instruction_of(user) else { continue };
                let mut dependent = user;
                if let Some(parameters) = self.receiver(instruction)
                    && let Some(receiving) = instruction_of(parameters)
                {
                    (dependent, instruction) = (parameters, receiving);
                }
                if self.link(dependent).effects.contains(Effects::CALL) || !seen.insert(dependent) {
                    continue;
                }
                changed.extend(instruction.results().iter().filter_map(|result| result.value()));
                let Some(number) = self.take_number(dependent) else { continue };
                for result in 0..instruction.results().len() as u32 {
                    let lost = Fate::Lost { system: self.running_system.clone(), opcode: instruction.opcode };
                    self.fates.entry(NumberedValue { number, result }).or_insert(lost);
                }
                unnumbered.push(dependent);
            }
        }
        unnumbered
    }

    /// The instruction that receives the arguments of a jump.
    pub fn receiver(&self, jump: &Instruction) -> Option<Entity> {
        if jump.opcode != G_BR || jump.inputs().len() < 2 {
            return None;
        }
        self.blocks[jump.input(0).block()?.index()].instructions.first
    }

    /// Restates a result from the inputs of its instruction, or records who lost it.
    pub fn salvage(&mut self, value: NumberedValue, instruction: &Instruction) {
        if self.fates.contains_key(&value) {
            return;
        }
        let formula = if value.result == 0 { self.restate(instruction) } else { None };
        let fate = match formula {
            Some(formula) => Fate::Restated(formula),
            None => Fate::Lost { system: self.running_system.clone(), opcode: instruction.opcode },
        };
        self.fates.insert(value, fate);
    }

    fn restate(&mut self, instruction: &Instruction) -> Option<Formula<DebugOperand>> {
        let formula = self.info(instruction).computes?(instruction)?;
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
