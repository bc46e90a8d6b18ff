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
        let twins = Some(function.twins()).filter(|twins| !twins.is_empty())?;
        let (mut atoms, mut all) = (FxHashMap::default(), Vec::new());
        let mut definitions = FxHashMap::<Probe, (usize, Bound, bool)>::default();
        for family in twins.chunk_by(|first, second| first.0 == second.0) {
            for result in 0.. {
                let copy = |&(original, number): &(u32, u32)| {
                    let value = NumberedValue { number, result };
                    Some((value, *digest.names.get(&value)?, original == number))
                };
                let copies: Vec<(NumberedValue, Probe, bool)> = family.iter().filter_map(copy).collect();
                if copies.is_empty() {
                    break;
                }
                for &(value, probe, is_original) in &copies {
                    // If one copy can't be found, the value of an earlier run of another would be taken for its own.
                    let is_complete = copies.len() == family.len();
                    let source = if is_complete { computed_value(function, digest, machine, value) } else { None };
                    let bound = source.map_or(Bound::Unknown, |source| {
                        all.push(Binding { expression: ExpressionId::new(0), sources: smallvec![source], bits: 0..0 });
                        Bound::To(all.len() as u32 - 1)
                    });
                    definitions.insert(probe, (atoms.len(), bound, is_original));
                }
                atoms.insert(NumberedValue { number: family[0].0, result }, atoms.len());
            }
        }
        let (mut homes, mut segments) = (vec![None; atoms.len()], vec![None; assignments]);
        let mut effects = vec![Vec::new(); digest.segments.len()];
        for (segment, effects) in effects.iter_mut().enumerate() {
            for &event in digest.events_of(segment) {
                match event {
                    Event::Assign(assignment) => segments[assignment as usize] = Some(segment),
                    Event::Read(_, probe) if let Some(&(atom, bound, is_original)) = definitions.get(&probe) => {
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
        Some(binding.map_or(Source::Missing(Obstacle::Duplicated), |it| self.bindings.all[it as usize].sources[0]))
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
