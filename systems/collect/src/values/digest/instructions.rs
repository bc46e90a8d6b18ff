//! The events of one instruction: its call, what it destroys, and the names of its results.

use clew_engine::generic::INLINEASM;
use clew_engine::{Anchor, Effects, Entity, Formula, Instruction, NumberedValue, Operand, UnitSet};
use clew_machine::compiled::Placed;
use clew_machine::shared::{called_body, is_added_call};

use super::Digester;
use crate::values::events::{Callee, Event, units_of};

impl Digester<'_, '_> {
    /// Reads an instruction together with its delay slot. A call takes effect one byte before its return address, which
    /// is where a debugger looks for its frame. A delay slot runs after its owner has read its inputs, and before
    /// anything else.
    pub(super) fn read_instruction(
        &mut self,
        placed: &Placed,
        instruction: &Instruction,
        effects: Effects,
        slot: Option<&Placed>,
    ) {
        let end = slot.unwrap_or(placed).end;
        let mut is_call = effects.contains(Effects::CALL) && !self.function.is_patch_area(placed.entity);
        let enters_body = is_call && called_body(instruction).is_some();
        if is_call && !enters_body {
            self.read_callee(placed.entity, instruction, effects);
        }
        if let Some(slot) = slot {
            self.read_delay_slot(&Placed { end: end - u32::from(is_call), ..*slot });
        }
        if enters_body {
            self.enter_body(instruction, end);
            is_call = !self.function.call_site(placed.entity).is_some_and(is_added_call);
        }
        let clobbered = instruction.inputs().iter().find_map(|input| match *input {
            Operand::Clobbers(units) => Some(units),
            _ => None,
        });
        // Whatever the convention, unwinding recovers only what the C one preserves.
        let registers = &self.subtarget.machine.registers;
        let lost = clobbered.unwrap_or_default() | !registers.callee_saved;
        if is_call {
            self.push(Event::Call(self.calls));
            self.digest.lost_in_calls.push(lost);
            self.calls += 1;
        }
        if self.is_sequence(placed, instruction, clobbered.is_some() && !is_call) && !enters_body {
            self.enter_sequence(instruction, clobbered.unwrap_or_default(), end.min(placed.start + 1));
        }
        if is_call || clobbered.is_some() {
            self.advance(end.saturating_sub(1));
            self.push(Event::Clobber(lost & self.units & !UnitSet::single(registers.stack_pointer.unit)));
        }
        self.read_results(instruction, effects, end);
        if let Some(number) = self.function.number(placed.entity) {
            self.name_results(instruction, number);
        }
    }

    /// Notes where an indirect call goes. A call's formula gives the address that it jumps to or loads its target from.
    fn read_callee(&mut self, entity: Entity, instruction: &Instruction, effects: Effects) {
        let is_indirect = self.function.call_site(entity).is_some_and(|info| info.callee.is_none());
        if !is_indirect {
            return;
        }
        let is_in_memory = effects.contains(Effects::LOAD);
        let mut formula = self.stated_formula(instruction);
        if formula.is_none()
            && !is_in_memory
            && let Some(register) = instruction.input(0).register()
        {
            formula = Some(Formula::input(register.into(), self.subtarget.pointer().bits()));
        }
        if let Some(address) = formula.and_then(|formula| self.probed(&formula)) {
            self.digest.callees.insert(self.calls, Callee { address, is_in_memory });
        }
    }

    fn read_delay_slot(&mut self, slot: &Placed) {
        self.read_refs(Anchor::Before(slot.entity), slot.start);
        let instruction = self.function.instruction(slot.entity);
        self.read_instruction(slot, instruction, self.function.effects_of(instruction), None);
    }

    /// A debugger may look from anywhere in an outlined body, so what that writes is gone from the start.
    fn enter_body(&mut self, call: &Instruction, end: u32) {
        let written = units_of(call.results().iter().filter_map(|result| result.register()));
        self.advance(end.saturating_sub(1));
        self.push(Event::Clobber(written | self.subtarget.machine.registers.upper_halves(written)));
    }

    /// Whether an instruction may be several of the machine's. It is if it is longer than any one can be, or if it
    /// hides a call.
    #[inline]
    fn is_sequence(&self, placed: &Placed, instruction: &Instruction, hides_call: bool) -> bool {
        placed.end - placed.start > self.longest_instruction || hides_call || instruction.opcode == INLINEASM
    }

    /// A debugger may stop anywhere inside a sequence, so what that writes is gone from its second byte.
    fn enter_sequence(&mut self, instruction: &Instruction, clobbered: UnitSet, second_byte: u32) {
        self.advance(second_byte);
        self.push(Event::Clobber(clobbered & self.units));
        for register in instruction.results().iter().filter_map(|result| result.register()) {
            self.push(Event::Clobber(UnitSet::single(self.subtarget.machine.registers.as_low_bytes(register).unit)));
            self.forget_overlaps(register);
        }
    }

    /// Adds a probe for each result of a numbered instruction. That of a store is what it leaves in its slot.
    #[inline]
    fn name_results(&mut self, instruction: &Instruction, number: u32) {
        for (operand, result) in instruction.results().iter().zip(0..) {
            if let Some(location) = operand.register().and_then(|register| self.location(register)) {
                let probe = self.probe(location);
                self.digest.names.insert(NumberedValue { number, result }, probe);
            }
        }
        if instruction.results().is_empty()
            && let Some(slot) = self.slot_of(instruction)
        {
            let probe = self.probe(slot);
            self.digest.names.insert(NumberedValue { number, result: 0 }, probe);
        }
    }
}
