//! Which value a number means after its block has been duplicated, as an interpreter's dispatch is into each handler.
//!
//! Each copy computes a value of its own, and refs further on still name the original's. For them the number is like
//! a variable that each copy assigns, so [`Bindings`] finds the location in which every path brings it.

use clew_engine::{ExpressionId, Fate, Function, NumberedValue};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::bindings::{Binding, Bindings, Bound};
use super::events::{Digest, Event, Probe};
use super::machine::{Machine, Source};
use super::obstacle::Obstacle;
use super::sources::narrowed;

pub(super) struct Twins {
    /// The atom that stands for each original value.
    atoms: FxHashMap<NumberedValue, usize>,
    /// By atom: the segment of the original, if that is still there.
    homes: Vec<Option<usize>>,
    /// By assignment.
    segments: Vec<Option<usize>>,
    bindings: Bindings,
}

impl Twins {
    /// `None` for the usual function, which has none.
    pub fn of(function: &Function, digest: &Digest, machine: &Machine, assignments: usize) -> Option<Self> {
        let twins = function.twins();
        if twins.is_empty() {
            return None;
        }
        let mut copies = Copies::default();
        for family in twins.chunk_by(|(first, _), (second, _)| first == second) {
            copies.add_family(function, digest, machine, family);
        }
        let Copies { atoms, bindings: all, definitions } = copies;
        let mut homes = vec![None; atoms.len()];
        let mut segments = vec![None; assignments];
        let mut effects = vec![Vec::new(); digest.segments.len()];
        for (segment, effects) in effects.iter_mut().enumerate() {
            for &event in digest.events_of(segment) {
                match event {
                    Event::Assign(assignment) => segments[assignment as usize] = Some(segment),
                    Event::Read(_, probe)
                        if let Some(&Definition { atom, bound, is_original }) = definitions.get(&probe) =>
                    {
                        effects.push((atom, bound));
                        homes[atom] = homes[atom].or(is_original.then_some(segment));
                    }
                    _ => {}
                }
            }
        }
        let bindings = Bindings::of_effects(digest, all, atoms.len(), &effects);
        Some(Self { atoms, homes, segments, bindings })
    }

    /// The segment of an assignment, unless it is a declaration.
    pub fn segment_of(&self, assignment: u32) -> Option<usize> {
        self.segments[assignment as usize]
    }

    pub fn has(&self, value: NumberedValue) -> bool {
        self.atoms.contains_key(&value)
    }

    /// What a value that has twins means in a segment, unless that is the original's own.
    pub fn source(
        &mut self,
        digest: &Digest,
        machine: &Machine,
        value: NumberedValue,
        segment: Option<usize>,
    ) -> Option<Source> {
        let atom = self.atoms[&value];
        if segment.is_some() && segment == self.homes[atom] {
            return None;
        }
        let bound = segment.map_or(Bound::Unknown, |segment| self.bindings.states.at_start(segment).get(atom));
        let binding = self.bindings.settle(digest, machine, atom, bound);
        Some(
            binding.map_or(Source::Missing(Obstacle::Duplicated), |index| self.bindings.all[index as usize].sources[0]),
        )
    }
}

/// What the copies of each duplicated instruction compute.
#[derive(Default)]
struct Copies {
    atoms: FxHashMap<NumberedValue, usize>,
    bindings: Vec<Binding>,
    /// By the probe that reads a copy's result.
    definitions: FxHashMap<Probe, Definition>,
}

/// One copy's assignment to the atom of its original.
struct Definition {
    atom: usize,
    bound: Bound,
    is_original: bool,
}

impl Copies {
    /// Adds an atom for each result of one instruction. `family` pairs its number with that of each copy, and its own.
    fn add_family(&mut self, function: &Function, digest: &Digest, machine: &Machine, family: &[(u32, u32)]) {
        let (original, _) = family[0];
        for result in 0.. {
            let values = family.iter().map(|&(_, number)| NumberedValue { number, result });
            let found: Vec<(NumberedValue, Probe)> =
                values.filter_map(|value| Some((value, *digest.names.get(&value)?))).collect();
            if found.is_empty() {
                break;
            }
            // If one copy can't be found, the value of an earlier run of another would be taken for its own.
            let is_complete = found.len() == family.len();
            let atom = self.atoms.len();
            for (value, probe) in found {
                let mut bound = Bound::Unknown;
                if is_complete && let Some(source) = computed_value(function, digest, machine, value) {
                    bound = Bound::To(self.bindings.len() as u32);
                    self.bindings.push(Binding {
                        expression: ExpressionId::new(0),
                        sources: smallvec![source],
                        bits: 0..0,
                    });
                }
                self.definitions.insert(probe, Definition { atom, bound, is_original: value.number == original });
            }
            self.atoms.insert(NumberedValue { number: original, result }, atom);
        }
    }
}

/// What one copy computes. An arrival has been pinned to an instruction, or to another at the start of its block.
fn computed_value(function: &Function, digest: &Digest, machine: &Machine, value: NumberedValue) -> Option<Source> {
    let (value, bits) = match function.fate(value) {
        None => (value, None),
        Some(&Fate::Substituted { by, narrowed_to }) if function.fate(by).is_none() => (by, narrowed_to),
        Some(_) => return None,
    };
    Some(narrowed(machine.probed(*digest.names.get(&value)?)?, bits.unwrap_or(u16::MAX)))
}
