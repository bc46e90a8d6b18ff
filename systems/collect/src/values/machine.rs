//! Which value each location holds at the start of each segment, and what each value is in terms of others.

use clew_engine::{Formula, FrameSlot, Operator, Step, Symbol, UnitSet};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dataflow::{Analysis, Arrival, States};
use super::events::{Digest, Event, Held, Input, Location, Locations, Probe, ValueId};
use super::obstacle::Obstacle;
use super::versions::Draft;

/// How many ways back to one value are remembered.
const MAX_RECOVERIES: usize = 6;

/// Something that can be described without knowing where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Missing(Obstacle),
    Constant(i64),
    Symbol(Symbol, i32),
    Frame(FrameSlot, i32),
    /// The low bytes of a value, perhaps zero-extended.
    Value(Held),
    /// An index into `Bindings::splits`.
    Split(u32),
}

/// A value whose low `bits` are those of another plus `offset`, so that the other can be had back from it.
#[derive(Clone, Copy)]
pub(super) struct Recovery {
    pub from: ValueId,
    pub offset: i64,
    pub bits: u16,
}

pub(super) struct Machine {
    pub states: States<Held>,
    /// What each probe found.
    probes: Vec<Held>,
    /// By segment: the locations in which different values meet there, with the value that this makes.
    joins: Vec<SmallVec<[(Location, ValueId); 2]>>,
    /// By value: one more than its index in `formulas`, or 0.
    definitions: Vec<u32>,
    formulas: Vec<Formula<Source>>,
    /// The index of the first value that [`Self::add_value`] made.
    first_added: usize,
    recoveries: FxHashMap<ValueId, SmallVec<[Recovery; 1]>>,
}

struct Solver<'digest> {
    digest: &'digest Digest,
    probes: Vec<Held>,
    joins: Vec<SmallVec<[(Location, ValueId); 2]>>,
    value_count: usize,
}

impl Locations for Draft<'_, Held> {
    #[inline]
    fn held(&self, location: Location) -> Held {
        self.get(location.index())
    }

    #[inline]
    fn put(&mut self, location: Location, held: Held) {
        self.set(location.index(), held);
    }

    #[inline]
    fn clobber(&mut self, units: UnitSet) {
        self.clear(units.0);
    }
}

impl Analysis for Solver<'_> {
    type Cell = Held;

    fn transfer(&mut self, segment: usize, state: &mut Draft<Held>) {
        for &event in self.digest.events_of(segment) {
            match event {
                Event::Read(location, probe) => self.probes[probe.index()] = state.held(location),
                _ => self.digest.apply(event, state),
            }
        }
    }

    /// A join that only meets one value, and itself round a loop, is that value.
    fn meet(&mut self, segment: usize, index: usize, arrivals: impl Iterator<Item = Arrival<Held>>) -> Held {
        let joins = &mut self.joins[segment];
        let location = Location::new(index);
        let place = joins.binary_search_by_key(&location, |&(location, _)| location);
        let own = place.ok().map(|place| joins[place]).map(|(_, value)| value);
        let mut arriving = SmallVec::<[Held; 4]>::new();
        let mut do_agree = true;
        for Arrival { cell, started_as } in arrivals {
            // What a loop leaves alone says nothing of its width, and may be a narrow guess from an earlier sweep.
            if started_as == Some(cell) && !arriving.is_empty() {
                continue;
            }
            arriving.push(cell);
            do_agree &= cell.value == arriving[0].value || started_as.is_some_and(|start| start.value == cell.value);
        }
        let first = arriving[0].value;
        if do_agree && Some(first) != own {
            let bytes = arriving.iter().map(|held| held.bytes).min().unwrap_or(0);
            return Held {
                value: first,
                bytes,
                is_zero_extended: arriving.iter().all(|held| held.is_zero_extended && held.bytes == bytes),
            };
        }
        let value = own.unwrap_or_else(|| {
            self.value_count += 1;
            joins.insert(place.unwrap_or_else(|place| place), (location, ValueId::new(self.value_count - 1)));
            ValueId::new(self.value_count - 1)
        });
        joined(value, &arriving)
    }
}

/// What a location holds of the join of `arriving`. The join is whatever the location holds, so the zeros above a
/// short value are part of it.
fn joined(value: ValueId, arriving: &[Held]) -> Held {
    let is_zero_extended = arriving.iter().all(|held| held.is_zero_extended);
    let bytes = if is_zero_extended {
        arriving.iter().map(|held| held.bytes).max()
    } else {
        arriving.iter().map(|held| held.known_bytes()).min()
    };
    Held { value, bytes: bytes.unwrap_or(0), is_zero_extended }
}

impl Machine {
    pub fn solve(digest: &Digest) -> Self {
        let probes = vec![Held::default(); digest.probes.len()];
        let joins = vec![SmallVec::new(); digest.segments.len()];
        let mut solver = Solver { digest, probes, joins, value_count: digest.value_count };
        let states = States::solve(digest, &mut solver, digest.location_count(), &digest.entry);
        let Solver { probes, joins, value_count, .. } = solver;
        let formulas = Vec::with_capacity(digest.relations.len());
        let mut machine = Self {
            states,
            probes,
            joins,
            definitions: vec![0; value_count],
            formulas,
            first_added: value_count,
            recoveries: FxHashMap::default(),
        };
        for (value, formula) in &digest.relations {
            if let Some(formula) = machine.resolved(formula) {
                machine.note_recovery(*value, &formula);
                machine.define(*value, formula);
            }
        }
        machine
    }

    pub fn value_count(&self) -> usize {
        self.definitions.len()
    }

    /// Whether a value is one of those that [`Self::add_value`] made.
    pub fn is_added(&self, value: ValueId) -> bool {
        value.index() >= self.first_added
    }

    pub fn probed(&self, probe: Probe) -> Option<Source> {
        Some(self.probes[probe.index()]).filter(|held| held.value != ValueId::NONE).map(Source::Value)
    }

    /// A formula with each probe replaced by what it found.
    pub fn resolved(&self, formula: &Formula<Input>) -> Option<Formula<Source>> {
        formula.try_map(|input, bits| match input {
            Input::Symbol(symbol, offset) => Some(Step::Input(Source::Symbol(symbol, offset), bits)),
            Input::Probe(probe) => Some(Step::Input(self.probed(probe)?, bits)),
        })
    }

    /// A value that is never in any location, such as that of an erased instruction.
    pub fn add_value(&mut self, formula: Formula<Source>) -> Source {
        let value = ValueId::new(self.definitions.len());
        let bytes = formula.bits.div_ceil(8) as u8;
        self.definitions.push(0);
        self.define(value, formula);
        Source::Value(Held { value, bytes, is_zero_extended: false })
    }

    pub fn definition(&self, value: ValueId) -> Option<&Formula<Source>> {
        self.formulas.get((self.definitions[value.index()] as usize).wrapping_sub(1))
    }

    pub fn recoveries(&self, value: ValueId) -> &[Recovery] {
        self.recoveries.get(&value).map_or(&[], |recoveries| recoveries)
    }

    /// The locations in which a segment starts with a value made by joining.
    pub fn joins(&self, segment: usize) -> impl Iterator<Item = (Location, Held)> {
        let start = self.states.at_start(segment);
        self.joins[segment].iter().filter_map(move |&(location, value)| {
            let held = start.get(location.index());
            (held.value == value).then_some((location, held))
        })
    }

    fn define(&mut self, value: ValueId, formula: Formula<Source>) {
        self.formulas.push(formula);
        self.definitions[value.index()] = self.formulas.len() as u32;
    }

    /// Notes that the input of `formula` can be had back from its result `from`, if it is an addition or an extension.
    fn note_recovery(&mut self, from: ValueId, formula: &Formula<Source>) {
        let (input, bits, offset) = match formula.steps[..] {
            [Step::Input(input, bits), Step::Constant(constant), Step::Apply(Operator::Add)] => (input, bits, constant),
            [Step::Input(input, bits), Step::Constant(constant), Step::Apply(Operator::Subtract)] => {
                (input, bits, constant.wrapping_neg())
            }
            [Step::Input(input, bits), Step::ZeroExtend(kept) | Step::SignExtend(kept)] => (input, bits.min(kept), 0),
            _ => return,
        };
        if let Source::Value(held) = input {
            let recoveries = self.recoveries.entry(held.value).or_default();
            if recoveries.len() < MAX_RECOVERIES {
                recoveries.push(Recovery { from, offset, bits: bits.min(formula.bits).min(u16::from(held.bytes) * 8) });
            }
        }
    }
}
