//! What an instruction leaves in registers and slots: a copy, or a new value with the formula that computes it.

use clew_engine::{Effects, Formula, Instruction, Operand, Register, Step, Symbol, UnitSet};

use super::Digester;
use crate::values::events::{Event, Held, Input, Location, ValueId};

impl Digester<'_, '_> {
    /// Adds the events for what an instruction writes, which are true from `end` on.
    pub(super) fn read_results(&mut self, instruction: &Instruction, effects: Effects, end: u32) {
        // The slot that it loads, and the register as wide as what it loads.
        let mut reload = None;
        if let Some(slot) = self.slot_of(instruction) {
            let transferred = self.subtarget.target.transferred_register(instruction);
            if effects.contains(Effects::STORE) {
                self.read_store(slot, transferred, end);
            } else {
                reload = transferred.map(|loaded| (slot, loaded));
            }
        }
        for (index, result) in instruction.results().iter().enumerate() {
            let Some(register) = result.register() else { continue };
            match reload {
                _ if index > 0 => self.write(register, None, None, end),
                Some((slot, loaded)) if self.extends(instruction, loaded, register) => {
                    self.read_extension(slot, loaded.bytes, register, end)
                }
                Some((slot, loaded)) => self.write(register, Some((slot, loaded.bytes)), None, end),
                None if effects.contains(Effects::CALL) => self.write(register, None, None, end),
                None => {
                    let formula = self.computed(instruction, effects);
                    let copy = formula.as_ref().and_then(|formula| self.as_copy(formula));
                    self.write(register, copy, formula, end);
                }
            }
        }
        if effects.contains(Effects::MOVES_STACK) {
            self.write(self.subtarget.machine.registers.stack_pointer, None, None, end);
        }
    }

    /// A slot gets a copy of the register that is stored. Any other store leaves it unknown.
    fn read_store(&mut self, slot: Location, stored: Option<Register>, end: u32) {
        self.advance(end);
        if let Some(register) = stored
            && let Some(from) = self.location(register)
        {
            self.push(Event::Copy { to: slot, from, bytes: register.bytes, clears_rest: false });
        } else {
            self.push(Event::Define(slot, Held::default()));
        }
    }

    /// Whether a load from a slot is an extension with the reload folded in, rather than the reload of a narrow value.
    fn extends(&self, load: &Instruction, loaded: Register, result: Register) -> bool {
        let is_reload = |slot| self.subtarget.target.load_slot(loaded, slot).opcode == load.opcode;
        loaded.bytes < result.bytes && result.bytes <= 8 && !load.slot.is_some_and(is_reload)
    }

    /// The result is a value of its own, whose low bytes are those of the slot.
    fn read_extension(&mut self, slot: Location, bytes: u8, result: Register, end: u32) {
        let probe = self.probe(slot);
        let value = ValueId::new(self.digest.value_count);
        let bits = u32::from(bytes) * 8;
        self.write(result, None, None, end);
        // An untracked register gets no value.
        if value.index() < self.digest.value_count {
            self.digest.relations.push((value, Formula::input(Input::Probe(probe), bits).extend(false, bits)));
        }
    }

    /// Gives a register a `copy` of that many bytes of a location, or else a new value, which `formula` may explain.
    fn write(&mut self, register: Register, copy: Option<(Location, u8)>, formula: Option<Formula<Operand>>, end: u32) {
        let Some(to) = self.location(register) else {
            self.advance(end);
            return self.push(Event::Clobber(UnitSet::single(register.unit)));
        };
        let clears_half =
            register.bytes == 4 && self.subtarget.machine.registers.clears_upper_half.contains(register.unit);
        let event = if let Some((from, bytes)) = copy {
            Event::Copy { to, from, bytes: bytes.min(register.bytes), clears_rest: clears_half && bytes >= 4 }
        } else {
            let value = self.new_value();
            if let Some(formula) = formula.and_then(|formula| self.probed(&formula)) {
                self.digest.relations.push((value, formula));
            }
            Event::Define(to, Held { value, bytes: register.bytes, is_zero_extended: clears_half })
        };
        self.advance(end);
        self.push(event);
        self.forget_overlaps(register);
    }

    /// A write to half of a unit ends a value that fills the unit, and the other way round.
    #[inline]
    pub(super) fn forget_overlaps(&mut self, register: Register) {
        let upper_half = self.subtarget.machine.registers.upper_halves(UnitSet::single(register.unit));
        if register.offset != 0 {
            let whole = Location::of_unit(register.unit);
            self.push(Event::Copy { to: whole, from: whole, bytes: register.offset, clears_rest: false });
        } else if register.bytes > 4 && !upper_half.is_empty() {
            self.push(Event::Clobber(upper_half));
        }
    }

    /// What an opcode says that it computes, or the constant that it loads from the pool.
    fn computed(&self, instruction: &Instruction, effects: Effects) -> Option<Formula<Operand>> {
        let stated = self.stated_formula(instruction);
        if stated.is_none() && effects.contains(Effects::LOAD) { self.pooled_constant(instruction) } else { stated }
    }

    #[inline]
    pub(super) fn stated_formula(&self, instruction: &Instruction) -> Option<Formula<Operand>> {
        let computes = self.function.info(instruction.opcode).computes?;
        computes(instruction)
    }

    fn pooled_constant(&self, load: &Instruction) -> Option<Formula<Operand>> {
        let index = load.inputs().iter().find_map(|input| match *input {
            Operand::Symbol { symbol: Symbol::Pool(index), offset: 0, .. } => Some(index),
            _ => None,
        })?;
        let size = usize::from(self.subtarget.target.transferred_register(load)?.bytes);
        let mut bytes = [0; 8];
        bytes.get_mut(..size)?.copy_from_slice(self.function.tables().pool[index as usize].get(..size)?);
        Some(Formula::constant(i64::from_le_bytes(bytes), 8 * size as u32))
    }

    /// A formula over what its registers hold now.
    pub(super) fn probed(&mut self, formula: &Formula<Operand>) -> Option<Formula<Input>> {
        formula.try_map(|operand, bits| match operand {
            Operand::Immediate(value) => Some(Step::Constant(value)),
            Operand::Symbol { symbol, offset, modifier: 0 } => Some(Step::Input(Input::Symbol(symbol, offset), bits)),
            _ => Some(Step::Input(Input::Probe(self.probe(self.location(operand.register()?)?)), bits)),
        })
    }

    /// The source and size of a copy. Clearing the upper half is part of what [`Held`] tracks.
    fn as_copy(&self, formula: &Formula<Operand>) -> Option<(Location, u8)> {
        let (source, bits) = match formula.steps[..] {
            [Step::Input(source, 32), Step::ZeroExtend(32)] => (source, 32),
            _ => formula.as_copy()?,
        };
        Some((self.location(source.register()?)?, u8::try_from(bits / 8).ok().filter(|&bytes| bytes > 0)?))
    }
}
