//! Turns encoded instructions into events, block by block.

mod debug_refs;
mod instructions;
mod results;

use clew_engine::{
    Anchor, Block, Effects, Flags, Frame, FrameObjectKind, FrameSlot, Function, Instruction, Register, Unit, UnitSet,
};
use clew_machine::Subtarget;
use clew_machine::compiled::{Placed, Placement};

use super::events::{Digest, Event, Held, Location, Probe, ValueId, location_of};
use super::segments::{Part, connect};
use super::variable_table::VariableTable;
use crate::code::own_blocks;

/// The most bytes in an instruction where their lengths vary.
const LONGEST_VARIABLE_LENGTH: u32 = 15;

pub(super) fn digest(
    function: &Function,
    subtarget: &Subtarget,
    placement: &Placement,
    table: &VariableTable,
) -> Digest {
    let mut digester = Digester::new(function, subtarget, table);
    let mut parts_of = vec![0..0; function.block_limit()];
    for block in own_blocks(function) {
        let first = digester.parts.len();
        digester.read_block(block, placement.block_starts[block.index()], placement.of_block(block));
        parts_of[block.index()] = first..digester.parts.len();
    }
    connect(function, &mut digester.digest, digester.parts, &parts_of);
    digester.digest
}

struct Digester<'function, 'world> {
    function: &'function Function<'world>,
    subtarget: &'function Subtarget,
    table: &'function VariableTable<'function>,
    digest: Digest,
    parts: Vec<Part>,
    /// By frame slot.
    slot_locations: Vec<Option<Location>>,
    /// The registers that there are, so that clobbers skip the rest.
    units: UnitSet,
    /// The most bytes that one instruction of the machine has.
    longest_instruction: u32,
    /// Where the last [`Event::Advance`] went to.
    offset: u32,
    /// How many calls have been read.
    calls: u32,
    /// The next of the table's assignments, which are in layout order too.
    next_assignment: usize,
}

/// Gives each register its value on entry, and returns them all.
fn add_registers(digest: &mut Digest, subtarget: &Subtarget) -> UnitSet {
    let registers = &subtarget.machine.registers;
    let mut units = UnitSet::EMPTY;
    let mut widths = [0; Unit::TRACKED];
    for &(_, named) in registers.names {
        let register = registers.as_low_bytes(named);
        if register.unit.is_tracked() {
            units.insert(register.unit);
            widths[register.unit.index()] = register.bytes.max(widths[register.unit.index()]);
        }
    }
    for unit in units.iter() {
        hold_on_entry(digest, Location::of_unit(unit), widths[unit.index()]);
    }
    units
}

/// Makes a location of each private frame object. Returns them by frame slot.
fn add_slots(digest: &mut Digest, frame: &Frame) -> Vec<Option<Location>> {
    let mut locations = vec![None; frame.objects.len()];
    for (index, object) in frame.objects.iter().enumerate().filter(|(_, object)| object.kind.is_private()) {
        let location = Location::new(digest.location_count());
        digest.slots.push(FrameSlot::new(index));
        locations[index] = Some(location);
        match object.kind {
            FrameObjectKind::Spill => digest.spills.push(location),
            _ => hold_on_entry(digest, location, object.size.min(16) as u8),
        }
    }
    locations
}

fn hold_on_entry(digest: &mut Digest, location: Location, bytes: u8) {
    let held = Held { value: ValueId::on_entry(location), bytes, is_zero_extended: false };
    digest.entry.push((location.index(), held));
}

impl<'function, 'world> Digester<'function, 'world> {
    fn new(
        function: &'function Function<'world>,
        subtarget: &'function Subtarget,
        table: &'function VariableTable<'function>,
    ) -> Self {
        let mut digest = Digest::default();
        digest.events.reserve(4 * function.instruction_count());
        digest.probes.reserve(function.instruction_count());
        digest.relations.reserve(function.instruction_count() / 4);
        digest.names.reserve(table.assignments.len() / 2);
        let units = add_registers(&mut digest, subtarget);
        let slot_locations = add_slots(&mut digest, function.frame());
        digest.value_count = 1 + digest.location_count();
        Self {
            function,
            subtarget,
            table,
            digest,
            parts: Vec::with_capacity(function.block_limit()),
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

    /// Reads a block as one part, or as several if it has calls that may unwind.
    fn read_block(&mut self, block: Block, mut start: u32, instructions: &[Placed]) {
        let function = self.function;
        let is_slot = |next: &&Placed| function.instruction(next.entity).flags.contains(Flags::IN_DELAY_SLOT);
        let mut first_event = self.digest.events.len();
        let mut has_forgotten_spills = false;
        self.offset = start;
        let mut rest = instructions.iter().peekable();
        while let Some(placed) = rest.next() {
            let instruction = function.instruction(placed.entity);
            let effects = function.effects(placed.entity);
            let slot = if effects.contains(Effects::DELAY_SLOT) { rest.next_if(is_slot) } else { None };
            self.read_refs(Anchor::Before(placed.entity), placed.start);
            if !effects.contains(Effects::NO_CODE) {
                self.read_instruction(placed, instruction, effects, slot);
            }
            if instruction.flags.contains(Flags::FRAME_DESTROY)
                && !has_forgotten_spills
                && self.moves_stack(instruction, effects)
            {
                has_forgotten_spills = true;
                self.push(Event::ForgetSpills);
            }
            if effects.contains(Effects::CALL)
                && let Some(pad) = function.call_site(placed.entity).and_then(|call| call.landing_pad)
            {
                self.parts.push(Part { start, events: first_event..self.digest.events.len(), pad: Some(pad) });
                first_event = self.digest.events.len();
                start = self.offset;
            }
        }
        let end = instructions.last().map_or(start, |last| last.end);
        self.read_refs(Anchor::End(block), end);
        self.advance(end);
        self.parts.push(Part { start, events: first_event..self.digest.events.len(), pad: None });
    }

    /// The private slot that an instruction loads or stores.
    #[inline]
    fn slot_of(&self, instruction: &Instruction) -> Option<Location> {
        self.slot_locations[instruction.slot?.index()]
    }

    #[inline]
    fn location(&self, register: Register) -> Option<Location> {
        location_of(self.subtarget.machine.registers.as_low_bytes(register))
    }

    fn moves_stack(&self, instruction: &Instruction, effects: Effects) -> bool {
        effects.contains(Effects::MOVES_STACK)
            || instruction.written_units().contains(self.subtarget.machine.registers.stack_pointer.unit)
    }

    /// Adds an event that notes what a location holds now.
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
