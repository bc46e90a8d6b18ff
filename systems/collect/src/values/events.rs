//! The final code, reduced to what moves values about.

use std::ops::Range;

use clew_engine::{Formula, FrameSlot, NumberedValue, Register, Symbol, Unit, UnitSet};
use rustc_hash::FxHashMap;

use super::versions::Cell;

clew_engine::index_type! {
    /// The outcome of one definition, or of a join. 0 is no value, and those on entry come next, by location.
    pub(super) ValueId
}
clew_engine::index_type! {
    /// A register, or after those a private slot.
    pub(super) Location
}
clew_engine::index_type! {
    /// Notes what a location holds at one point; see [`Event::Read`].
    pub(super) Probe
}

impl ValueId {
    pub const NONE: Self = Self::new(0);

    pub fn on_entry(location: Location) -> Self {
        Self::new(1 + location.index())
    }
}

impl Location {
    pub fn of_unit(unit: Unit) -> Self {
        Self::new(unit.index())
    }

    pub fn unit(self) -> Option<Unit> {
        (self.index() < Unit::TRACKED).then_some(Unit(self.index() as u8))
    }
}

/// The location whose low bytes a register is.
pub(super) fn location_of(register: Register) -> Option<Location> {
    (register.unit.is_tracked() && register.offset == 0).then(|| Location::of_unit(register.unit))
}

pub(super) fn units_of(registers: impl Iterator<Item = Register>) -> UnitSet {
    registers.fold(UnitSet::EMPTY, |units, register| units | UnitSet::single(register.unit))
}

/// What a location holds: the low bytes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Held {
    pub value: ValueId,
    pub bytes: u8,
    /// Whether the rest of the first eight bytes is zero.
    pub is_zero_extended: bool,
}

impl Default for Held {
    fn default() -> Self {
        Self { value: ValueId::NONE, bytes: 0, is_zero_extended: false }
    }
}

impl Cell for Held {
    type Packed = u64;

    #[inline]
    fn pack(self) -> u64 {
        self.value.index() as u64 | u64::from(self.bytes) << 32 | u64::from(self.is_zero_extended) << 40
    }

    #[inline]
    fn unpack(packed: u64) -> Self {
        Self {
            value: ValueId::new(packed as u32 as usize),
            bytes: (packed >> 32) as u8,
            is_zero_extended: packed >> 40 != 0,
        }
    }
}

impl Held {
    /// What arrives when `bytes` of this are copied, by an instruction that may clear the bytes above.
    #[inline]
    pub fn copied(self, bytes: u8, clears_rest: bool) -> Self {
        match self.bytes {
            0 => self,
            own if own >= bytes => Self { bytes, is_zero_extended: clears_rest, ..self },
            _ => Self { is_zero_extended: self.is_zero_extended && (clears_rest || bytes >= 8), ..self },
        }
    }

    /// How many bytes of the location are accounted for.
    pub fn known_bytes(self) -> u8 {
        if self.is_zero_extended { 8 } else { self.bytes }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    /// What follows is true from this offset on.
    Advance(u32),
    Copy {
        to: Location,
        from: Location,
        bytes: u8,
        clears_rest: bool,
    },
    Define(Location, Held),
    Clobber(UnitSet),
    /// The frame is being taken down.
    ForgetSpills,
    /// Notes what the location holds now, under the name of the probe.
    Read(Location, Probe),
    /// Defines the value unless the location is known to hold as many bytes of another.
    Ensure(Location, Held),
    /// An index into `VariableTable::assignments`.
    Assign(u32),
    /// The callee is about to start. An index into the function's call sites.
    Call(u32),
}

/// An input of what an instruction computes.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Probe(Probe),
    Symbol(Symbol, i32),
}

/// A block, or its part before or after a call that may unwind.
pub(super) struct Segment {
    /// Its offset.
    pub start: u32,
    pub events: Range<usize>,
    pub predecessors: Range<usize>,
    pub successors: Range<usize>,
}

/// What an indirect call jumps to.
pub(super) struct Callee {
    pub address: Formula<Input>,
    /// Whether the call reads its target from that address.
    pub is_in_memory: bool,
}

#[derive(Default)]
pub(super) struct Digest {
    pub events: Vec<Event>,
    /// In reverse postorder.
    pub segments: Vec<Segment>,
    /// The segments' predecessors and successors, of which each has two spans.
    pub edges: Vec<u32>,
    /// The segments in order of address.
    pub layout: Vec<u32>,
    /// The slot of each location after the registers.
    pub slots: Vec<FrameSlot>,
    /// The locations that are slots the allocator made.
    pub spills: Vec<Location>,
    /// What each location holds on entry.
    pub entry: Vec<(usize, Held)>,
    /// One more than the highest value.
    pub value_count: usize,
    /// The location that each probe reads.
    pub probes: Vec<Location>,
    /// What instructions compute.
    pub relations: Vec<(ValueId, Formula<Input>)>,
    /// The probe that finds each numbered value where it is defined.
    pub names: FxHashMap<NumberedValue, Probe>,
    /// The probe for each register of a `DBG_VALUE`, by assignment and operand.
    pub register_operands: FxHashMap<(u32, usize), Probe>,
    /// By call site.
    pub callees: FxHashMap<u32, Callee>,
    /// By call site: the registers that a debugger can't recover while the call runs.
    pub lost_in_calls: Vec<UnitSet>,
}

impl Digest {
    pub fn location_count(&self) -> usize {
        Unit::TRACKED + self.slots.len()
    }

    pub fn events_of(&self, segment: usize) -> &[Event] {
        &self.events[self.segments[segment].events.clone()]
    }

    pub fn predecessors(&self, segment: usize) -> &[u32] {
        &self.edges[self.segments[segment].predecessors.clone()]
    }

    /// Whether an edge comes back to a segment from itself or a later one.
    pub fn is_header(&self, segment: usize) -> bool {
        self.predecessors(segment).last().is_some_and(|&last| last as usize >= segment)
    }

    pub fn successors(&self, segment: usize) -> &[u32] {
        &self.edges[self.segments[segment].successors.clone()]
    }

    /// Runs an event that changes what locations hold.
    #[inline]
    pub fn apply(&self, event: Event, state: &mut impl Locations) {
        match event {
            Event::Copy { to, from, bytes, clears_rest } => state.put(to, state.held(from).copied(bytes, clears_rest)),
            Event::Define(location, held) => state.put(location, held),
            Event::Ensure(location, held) if state.held(location).known_bytes() < held.bytes => {
                state.put(location, held)
            }
            Event::Clobber(units) => state.clobber(units),
            Event::ForgetSpills => {
                for &spill in &self.spills {
                    state.put(spill, Held::default());
                }
            }
            _ => {}
        }
    }
}

/// The contents of every location.
pub(super) trait Locations {
    fn held(&self, location: Location) -> Held;

    fn put(&mut self, location: Location, held: Held);

    fn clobber(&mut self, units: UnitSet) {
        units.iter().for_each(|unit| self.put(Location::of_unit(unit), Held::default()));
    }
}
