//! Turns encoded instructions into events.

use clew_engine::generic::INLINEASM;
use clew_engine::{
    Anchor, Block, DebugOperand, DebugRef, Effects, Entity, Flags, Formula, FrameObjectKind, FrameSlot, Function,
    Instruction, NumberedValue, Operand, Place, Register, Step, Symbol, UnitSet,
};
use clew_machine::Subtarget;
use clew_machine::compiled::{Placed, Placement};
use clew_machine::shared::{called_body, is_added_call};

use super::events::{Callee, Digest, Event, Held, Input, Location, Probe, ValueId};
use super::segments::{Part, connect};
use super::variable_table::VariableTable;

/// The most bytes in an instruction where their lengths vary.
const LONGEST_VARIABLE_LENGTH: u32 = 15;

pub(super) fn digest(
    function: &Function,
    subtarget: &Subtarget,
    placement: &Placement,
    table: &VariableTable,
) -> Digest {
    let mut digester = Digester::new(function, subtarget, table);
    let mut parts = vec![0..0; function.block_limit()];
    for block in function.blocks().take_while(|&block| function.facts(block).fragment == 0) {
        let first = digester.parts.len();
        digester.read_block(block, placement.block_starts[block.index()], placement.of_block(block));
        parts[block.index()] = first..digester.parts.len();
    }
    connect(function, &mut digester.digest, digester.parts, &parts);
    digester.digest
}

struct Digester<'it, 'world> {
    function: &'it Function<'world>,
    subtarget: &'it Subtarget,
    table: &'it VariableTable,
    digest: Digest,
    parts: Vec<Part>,
    /// By frame slot.
    slot_locations: Vec<Option<Location>>,
    /// The registers that there are, so that clobbers skip the rest.
    units: UnitSet,
    /// The most bytes that one instruction of the machine has.
    longest_instruction: u32,
    offset: u32,
    calls: u32,
    /// The assignments are in layout order too.
    next_assignment: usize,
}

impl<'it, 'world> Digester<'it, 'world> {
    fn new(function: &'it Function<'world>, subtarget: &'it Subtarget, table: &'it VariableTable) -> Self {
        let mut digest = Digest::default();
        digest.events.reserve(4 * function.instruction_count());
        let (mut units, mut widths) = (UnitSet::EMPTY, [0; clew_engine::Unit::TRACKED]);
        let registers = &subtarget.machine.registers;
        for register in registers.names.iter().map(|it| registers.as_low_bytes(it.1)).filter(|it| it.unit.is_tracked())
        {
            units.insert(register.unit);
            widths[register.unit.index()] = register.bytes.max(widths[register.unit.index()]);
        }
        let on_entry = |location: Location, bytes| {
            (location.index(), Held { value: ValueId::on_entry(location), bytes, is_zero_extended: false })
        };
        digest.entry.extend(units.iter().map(|unit| on_entry(Location::of_unit(unit), widths[unit.index()])));
        let objects = &function.frame().objects;
        let mut slot_locations = vec![None; objects.len()];
        for (index, object) in objects.iter().enumerate().filter(|(_, object)| object.kind.is_private()) {
            let location = Location::new(digest.location_count());
            digest.slots.push(FrameSlot::new(index));
            slot_locations[index] = Some(location);
            match object.kind {
                FrameObjectKind::Spill => digest.spills.push(location),
                _ => digest.entry.push(on_entry(location, object.size.min(16) as u8)),
            }
        }
        digest.value_count = 1 + digest.location_count();
        Self {
            function,
            subtarget,
            table,
            digest,
            parts: Vec::new(),
            slot_locations,
            units,
            longest_instruction: match subtarget.target.nop_bytes() {
                1 => LONGEST_VARIABLE_LENGTH,
                fixed_length => fixed_length,
            },
            offset: 0,
            calls: 0,
            next_assignment: 0,
        }
    }

    fn read_block(&mut self, block: Block, start: u32, instructions: &[Placed]) {
        let (mut first_event, mut start) = (self.digest.events.len(), start);
        self.offset = start;
        let (mut rest, mut is_destroying) = (instructions, false);
        while let [placed, after @ ..] = rest {
            let instruction = self.function.instruction(placed.entity);
            let effects = self.function.effects_of(instruction);
            let slot = after.first().filter(|it| {
                effects.contains(Effects::DELAY_SLOT)
                    && self.function.instruction(it.entity).flags.contains(Flags::IN_DELAY_SLOT)
            });
            rest = &after[usize::from(slot.is_some())..];
            self.read_refs(Anchor::Before(placed.entity), placed.start);
            if !effects.contains(Effects::NO_CODE) {
                self.read_instruction(placed, instruction, effects, slot);
            }
            if instruction.flags.contains(Flags::FRAME_DESTROY)
                && self.moves_stack(instruction, effects)
                && !std::mem::replace(&mut is_destroying, true)
            {
                self.push(Event::ForgetSpills);
            }
            if let Some(pad) =
                effects.contains(Effects::CALL).then(|| self.function.call_site(placed.entity)?.landing_pad).flatten()
            {
                self.parts.push(Part { start, events: first_event..self.digest.events.len(), pad: Some(pad) });
                (first_event, start) = (self.digest.events.len(), self.offset);
            }
        }
        let end = instructions.last().map_or(start, |last| last.end);
        self.read_refs(Anchor::End(block), end);
        self.advance(end);
        self.parts.push(Part { start, events: first_event..self.digest.events.len(), pad: None });
    }

    /// A call takes effect one byte before its return address, which is where a debugger looks for its frame.
    /// A delay slot runs after its owner has read its inputs, and before anything else.
    fn read_instruction(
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
            self.read_refs(Anchor::Before(slot.entity), slot.start);
            let inner = self.function.instruction(slot.entity);
            self.read_instruction(
                &Placed { end: end - u32::from(is_call), ..*slot },
                inner,
                self.function.effects_of(inner),
                None,
            );
        }
        if enters_body {
            // A debugger may look from anywhere in the body, so what that writes is gone from the start.
            let written = instruction.results().iter().filter_map(|result| result.register());
            self.advance(end.saturating_sub(1));
            let units = written.fold(UnitSet::EMPTY, |units, it| units | UnitSet::single(it.unit));
            self.push(Event::Clobber(units | self.subtarget.machine.registers.upper_halves(units)));
            is_call = !self.function.call_site(placed.entity).is_some_and(is_added_call);
        }
        let clobbered = instruction
            .inputs()
            .iter()
            .find_map(|it| if let Operand::Clobbers(units) = it { Some(*units) } else { None });
        // Whatever the convention, unwinding recovers only what the C one preserves.
        let registers = &self.subtarget.machine.registers;
        let lost = clobbered.unwrap_or_default() | !registers.callee_saved;
        if is_call {
            self.push(Event::Call(self.calls));
            self.digest.lost_in_calls.push(lost);
            self.calls += 1;
        }
        if self.is_sequence(placed, instruction, clobbered.is_some() && !is_call) && !enters_body {
            // A debugger may stop anywhere inside, so what it writes is gone after its first byte.
            self.advance(end.min(placed.start + 1));
            self.push(Event::Clobber(clobbered.unwrap_or_default() & self.units));
            for register in instruction.results().iter().filter_map(|result| result.register()) {
                self.push(Event::Clobber(UnitSet::single(registers.as_low_bytes(register).unit)));
                self.forget_overlaps(register);
            }
        }
        if is_call || clobbered.is_some() {
            self.advance(end.saturating_sub(1));
            self.push(Event::Clobber(lost & self.units & !UnitSet::single(registers.stack_pointer.unit)));
        }
        self.read_results(instruction, effects, end);
        if let Some(number) = self.function.number(placed.entity) {
            for (operand, result) in instruction.results().iter().zip(0..) {
                if let Some(location) = operand.register().and_then(|register| self.location(register)) {
                    let probe = self.probe(location);
                    self.digest.names.insert(NumberedValue { number, result }, probe);
                }
            }
            if instruction.results().is_empty()
                && let Some(slot) = instruction.slot.and_then(|slot| self.slot_locations[slot.index()])
            {
                let probe = self.probe(slot);
                self.digest.names.insert(NumberedValue { number, result: 0 }, probe);
            }
        }
    }

    /// Whether an instruction may be several of the machine's. It is if it is longer than any one can be, or if it
    /// hides a call.
    #[inline]
    fn is_sequence(&self, placed: &Placed, instruction: &Instruction, hides_call: bool) -> bool {
        placed.end - placed.start > self.longest_instruction || hides_call || instruction.opcode == INLINEASM
    }

    fn read_results(&mut self, instruction: &Instruction, effects: Effects, end: u32) {
        let slot = instruction.slot.and_then(|slot| self.slot_locations[slot.index()]);
        let is_store = effects.contains(Effects::STORE);
        let transferred = slot.and_then(|_| self.subtarget.target.transferred_register(instruction));
        if let (Some(slot), true) = (slot, is_store) {
            self.advance(end);
            self.push(match transferred.and_then(|register| Some((self.location(register)?, register.bytes))) {
                Some((from, bytes)) => Event::Copy { to: slot, from, bytes, clears_rest: false },
                None => Event::Define(slot, Held::default()),
            });
        }
        for (index, register) in
            instruction.results().iter().enumerate().filter_map(|(index, it)| Some((index, it.register()?)))
        {
            let reload = slot.zip(transferred).filter(|_| !is_store && index == 0);
            if let Some((slot, loaded)) = reload.filter(|it| self.extends(instruction, it.1, register)) {
                self.read_extension(slot, loaded.bytes, register, end);
                continue;
            }
            let formula = if index == 0 && reload.is_none() && !effects.contains(Effects::CALL) {
                self.computed(instruction, effects)
            } else {
                None
            };
            let copy = reload.map(|(slot, loaded)| (slot, loaded.bytes)).or_else(|| self.as_copy(formula.as_ref()?));
            self.write(register, copy, formula, end);
        }
        if effects.contains(Effects::MOVES_STACK) {
            self.write(self.subtarget.machine.registers.stack_pointer, None, None, end);
        }
    }

    /// Whether a load from a slot is an extension with the reload folded in, rather than the reload of a narrow value.
    fn extends(&self, load: &Instruction, loaded: Register, result: Register) -> bool {
        let is_reload = |slot| self.subtarget.target.load_slot(loaded, slot).opcode == load.opcode;
        loaded.bytes < result.bytes && result.bytes <= 8 && !load.slot.is_some_and(is_reload)
    }

    /// The result is a value of its own, whose low bytes are those of the slot.
    fn read_extension(&mut self, slot: Location, bytes: u8, result: Register, end: u32) {
        let (probe, value, bits) = (self.probe(slot), ValueId::new(self.digest.value_count), u32::from(bytes) * 8);
        self.write(result, None, None, end);
        // An untracked register gets no value.
        if value.index() < self.digest.value_count {
            self.digest.relations.push((value, Formula::input(Input::Probe(probe), bits).extend(false, bits)));
        }
    }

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
    fn forget_overlaps(&mut self, register: Register) {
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
        let stated = self.function.info(instruction.opcode).computes.and_then(|computes| computes(instruction));
        stated.or_else(|| {
            let pooled = |operand: &Operand| {
                if let Operand::Symbol { symbol: Symbol::Pool(index), offset: 0, .. } = *operand {
                    Some(index)
                } else {
                    None
                }
            };
            let index = instruction.inputs().iter().filter(|_| effects.contains(Effects::LOAD)).find_map(pooled)?;
            let size = usize::from(self.subtarget.target.transferred_register(instruction)?.bytes);
            let mut bytes = [0; 8];
            bytes.get_mut(..size)?.copy_from_slice(self.function.tables().pool[index as usize].get(..size)?);
            Some(Formula::constant(i64::from_le_bytes(bytes), 8 * size as u32))
        })
    }

    /// A formula over what its registers hold now.
    fn probed(&mut self, formula: &Formula<Operand>) -> Option<Formula<Input>> {
        formula.try_map(|operand, bits| match operand {
            Operand::Immediate(value) => Some(Step::Constant(value)),
            Operand::Symbol { symbol, offset, modifier: 0 } => Some(Step::Input(Input::Symbol(symbol, offset), bits)),
            _ => Some(Step::Input(Input::Probe(self.probe(self.location(operand.register()?)?)), bits)),
        })
    }

    /// For a call, `computes` gives the address that it jumps to or loads its target from.
    fn read_callee(&mut self, entity: Entity, instruction: &Instruction, effects: Effects) {
        if self.function.call_site(entity).is_some_and(|info| info.callee.is_none()) {
            let is_in_memory = effects.contains(Effects::LOAD);
            let in_register = || {
                instruction
                    .input(0)
                    .register()
                    .filter(|_| !is_in_memory)
                    .map(|it| Formula::input(it.into(), self.subtarget.pointer().bits()))
            };
            let formula = self
                .function
                .info(instruction.opcode)
                .computes
                .and_then(|computes| computes(instruction))
                .or_else(in_register);
            if let Some(address) = formula.and_then(|formula| self.probed(&formula)) {
                self.digest.callees.insert(self.calls, Callee { address, is_in_memory });
            }
        }
    }

    #[inline]
    fn read_refs(&mut self, anchor: Anchor, offset: u32) {
        let function = self.function;
        for (entity, debug_ref) in function.debug_refs(anchor) {
            self.advance(offset);
            match debug_ref {
                &DebugRef::Arrival { number, place } => self.read_arrival(number, place),
                DebugRef::Assignment(assignment)
                    if self.table.assignments.get(self.next_assignment).is_some_and(|it| it.entity == entity) =>
                {
                    let index = self.next_assignment as u32;
                    self.next_assignment += 1;
                    for (position, value) in assignment.values.iter().enumerate() {
                        if let Some(probe) = if let DebugOperand::Register(register) = *value {
                            self.name(Place::Register(register))
                        } else {
                            None
                        } {
                            self.digest.register_operands.insert((index, position), probe);
                        }
                    }
                    if !assignment.is_declaration {
                        self.push(Event::Assign(index));
                    }
                }
                _ => {}
            }
        }
    }

    fn read_arrival(&mut self, number: u32, place: Place) {
        // MIR may give one number to several, whose values would have to be joined.
        let named = NumberedValue { number, result: 0 };
        // One that has a fate only marks where a twin's copy of its block runs.
        let is_pinned = self.function.fate(named).is_some();
        let probe = if is_pinned { Some(self.probe(Location::new(0))) } else { self.name(place) };
        if let Some(probe) = probe {
            let unread = Probe::new(0);
            self.digest.names.entry(named).and_modify(|known| *known = unread).or_insert(probe);
        }
    }

    /// A probe that finds a value in `place`, whatever is known of it.
    fn name(&mut self, place: Place) -> Option<Probe> {
        let (location, bytes) = match place {
            Place::Register(register) => (self.location(register)?, register.bytes),
            Place::Slot(slot, bytes) => (self.slot_locations[slot.index()]?, bytes),
        };
        let value = self.new_value();
        self.push(Event::Ensure(location, Held { value, bytes, is_zero_extended: false }));
        Some(self.probe(location))
    }

    #[inline]
    fn location(&self, register: Register) -> Option<Location> {
        location_of(self.subtarget.machine.registers.as_low_bytes(register))
    }

    /// The source and size of a copy. Clearing the upper half is part of what [`Held`] tracks.
    fn as_copy(&self, formula: &Formula<Operand>) -> Option<(Location, u8)> {
        let (source, bits) = match formula.steps[..] {
            [Step::Input(source, 32), Step::ZeroExtend(32)] => (source, 32),
            _ => formula.as_copy()?,
        };
        Some((self.location(source.register()?)?, u8::try_from(bits / 8).ok().filter(|&bytes| bytes > 0)?))
    }

    fn moves_stack(&self, instruction: &Instruction, effects: Effects) -> bool {
        effects.contains(Effects::MOVES_STACK)
            || instruction.written_units().contains(self.subtarget.machine.registers.stack_pointer.unit)
    }

    fn probe(&mut self, location: Location) -> Probe {
        // The first probe is never read, and so stands for no value.
        if self.digest.probes.is_empty() {
            self.digest.probes.push(location);
        }
        let probe = Probe::new(self.digest.probes.len());
        self.digest.probes.push(location);
        self.push(Event::Read(location, probe));
        probe
    }

    fn new_value(&mut self) -> ValueId {
        self.digest.value_count += 1;
        ValueId::new(self.digest.value_count - 1)
    }

    #[inline]
    fn advance(&mut self, offset: u32) {
        if offset > self.offset {
            self.offset = offset;
            self.push(Event::Advance(offset));
        }
    }

    #[inline]
    fn push(&mut self, event: Event) {
        self.digest.events.push(event);
    }
}

/// The location whose low bytes a register is.
pub(super) fn location_of(register: Register) -> Option<Location> {
    (register.unit.is_tracked() && register.offset == 0).then(|| Location::of_unit(register.unit))
}
