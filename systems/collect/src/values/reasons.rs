//! Why each variable lacks a location where it does, and why an argument has no value. Only `clew explain` asks.
//!
//! The walk logs what stopped each description. Where that is an atom with no binding or a value that isn't at hand,
//! [`history`](super::history) says what happened to it on the way there.

use bevy_ecs::resource::Resource;
use clew_machine::compiled::Term;
use rustc_hash::FxHashMap;

use super::bindings::{Bindings, Bound, atoms_of};
use super::describe::Facts;
use super::events::{Event, Location, ValueId};
use super::history::{History, Status, Subject, Write};
use super::obstacle::Obstacle;
use super::terms::Terms;
use super::variable_table::VariableTable;

/// Put this in a world, and `collect_values` fills it in for each function that is fully described.
#[derive(Resource, Default)]
pub struct Reasons {
    pub is_described: bool,
    /// By variable of the debug records: why it lacks all or part of its location, from each offset on.
    pub variables: Vec<Vec<(u32, Option<Reason>)>>,
    /// By call site and argument, for each that has no value.
    pub arguments: FxHashMap<(usize, usize), Reason>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Reason {
    Obstacle(Obstacle),
    NotAssigned,
    /// Different assignments meet at this offset.
    AssignmentsMeet(u32),
    /// The paths that meet at this offset have the value in different places.
    Scattered(u32),
    /// The last copy was in `place`, until the instruction that takes effect at `offset`.
    Overwritten {
        offset: u32,
        place: Vec<Term>,
        write: Write,
        is_in_earlier_round: bool,
    },
    NotComputed(Origin),
    /// No copy of an argument outlives its call.
    NotKept {
        origin: Origin,
        has_formula: bool,
    },
    /// The analysis gave up on the function's loops.
    Unsettled,
    /// Calls aren't analysed, as in unoptimised code.
    Unanalysed,
    /// The variable is in too many fragments.
    Shattered,
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Entry,
    /// The instruction that takes effect at this offset.
    Instruction(u32),
    /// Paths that meet at this offset.
    Merge(u32),
}

/// What the walk found lacking in a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lack {
    Unbound { atom: usize },
    Joined { segment: u32 },
    Obstacle(Obstacle),
}

/// An argument that got no value.
pub(super) struct MissingArgument {
    pub call: usize,
    pub argument: usize,
    /// What its register holds.
    pub value: ValueId,
    pub obstacle: Obstacle,
}

/// What the walk notes.
pub(super) struct Log {
    /// By variable, from each offset on.
    lacks: Vec<Vec<(u32, Option<Lack>)>>,
    pub arguments: Vec<MissingArgument>,
    /// By atom: whether any assignment covers it, as none does padding.
    is_assigned: Vec<bool>,
}

impl Log {
    pub fn new(table: &VariableTable) -> Self {
        let mut is_assigned = vec![false; table.owners.len()];
        for index in 0..table.assignments.len() as u32 {
            is_assigned[atoms_of(table, index)].fill(true);
        }
        let mut log = Self { lacks: vec![Vec::new(); table.variables.len()], arguments: Vec::new(), is_assigned };
        for (variable, index) in table.variables.iter().zip(0..) {
            log.note(index, 0, None, variable.all_atoms().map(|atom| (atom, Bound::Unknown)));
        }
        log
    }

    /// Notes a new description of a variable: what stopped it, and the atoms that it had no binding for.
    #[cold]
    pub fn note(
        &mut self,
        variable: u32,
        offset: u32,
        obstacle: Option<Obstacle>,
        unbound: impl Iterator<Item = (usize, Bound)>,
    ) {
        let lack = obstacle.map(Lack::Obstacle).or_else(|| {
            Some(match unbound.min_by_key(|&(atom, _)| !self.is_assigned[atom])? {
                (_, Bound::Joined(segment)) => Lack::Joined { segment },
                (atom, _) => Lack::Unbound { atom },
            })
        });
        self.lacks[variable as usize].push((offset, lack));
    }

    pub fn into_reasons(self, facts: Facts, table: &VariableTable, bindings: &Bindings) -> Reasons {
        let subjects = self.lacks.iter().flatten().filter_map(|&(_, lack)| subject_of(lack?));
        let history = History::of(facts, table, bindings, subjects);
        let finder = Finder { facts, table, bindings, history, origins: origins(facts) };
        let variables = self.lacks.iter().enumerate().map(|(index, lacks)| finder.timeline(index, lacks)).collect();
        let argument = |&MissingArgument { call, argument, value, obstacle }| {
            let reason = match obstacle {
                Obstacle::NotAtHand(_) => Reason::NotKept {
                    origin: finder.origins[value.index()],
                    has_formula: facts.machine.definition(value).is_some(),
                },
                _ => Reason::Obstacle(obstacle),
            };
            ((call, argument), reason)
        };
        Reasons { is_described: true, variables, arguments: self.arguments.iter().map(argument).collect() }
    }
}

fn subject_of(lack: Lack) -> Option<Subject> {
    match lack {
        Lack::Unbound { atom } => Some(Subject::Atom(atom)),
        Lack::Obstacle(Obstacle::NotAtHand(want)) => Some(Subject::Value(want)),
        _ => None,
    }
}

struct Finder<'analysis, 'world> {
    facts: Facts<'analysis, 'world>,
    table: &'analysis VariableTable<'analysis>,
    bindings: &'analysis Bindings,
    history: History,
    /// By value.
    origins: Vec<Origin>,
}

impl Finder<'_, '_> {
    fn timeline(&self, index: usize, lacks: &[(u32, Option<Lack>)]) -> Vec<(u32, Option<Reason>)> {
        let variable = &self.table.variables[index];
        let mut timeline = Vec::new();
        if variable.is_shattered {
            return vec![(0, Some(Reason::Shattered))];
        }
        let ends = lacks.iter().skip(1).map(|&(start, _)| start).chain([u32::MAX]);
        for (&(start, lack), end) in lacks.iter().zip(ends) {
            let reason = match lack {
                // Only a variable of no bits has neither a lack nor a location.
                None if variable.all_atoms().is_empty() => Some(Reason::Obstacle(Obstacle::TooNarrow)),
                None => None,
                Some(Lack::Joined { segment }) => Some(Reason::AssignmentsMeet(self.start_of(segment))),
                Some(Lack::Unbound { atom }) if !variable.declarations.is_empty() => {
                    let declarations = variable.declarations.iter().copied();
                    let mut covering =
                        declarations.filter(|&declaration| atoms_of(self.table, declaration).contains(&atom));
                    let obstacle = covering.find_map(|declaration| self.bindings.obstacle_of(declaration));
                    Some(obstacle.map_or(Reason::NotAssigned, Reason::Obstacle))
                }
                Some(Lack::Obstacle(obstacle)) if !matches!(obstacle, Obstacle::NotAtHand(_)) => {
                    Some(Reason::Obstacle(obstacle))
                }
                Some(lack) => {
                    let subject = subject_of(lack).expect("the other lacks are dealt with");
                    let statuses = self.history.during(subject, start..end);
                    timeline.extend(statuses.map(|(offset, status)| (offset, Some(self.reason(subject, status)))));
                    continue;
                }
            };
            timeline.push((start, reason));
        }
        timeline
    }

    fn reason(&self, subject: Subject, status: Status) -> Reason {
        let gave_up = self.bindings.states.gave_up || self.facts.machine.states.gave_up;
        match (status, subject) {
            (Status::Never | Status::Present, _) if gave_up => Reason::Unsettled,
            (Status::Never, Subject::Atom(_)) => Reason::NotAssigned,
            (Status::Never, Subject::Value(want)) => Reason::NotComputed(self.origins[want.value.index()]),
            (Status::Missing { assignment }, _) => {
                Reason::Obstacle(self.bindings.obstacle_of(assignment).expect("the history took it from the bindings"))
            }
            (Status::Overwritten { is_in_earlier_round, offset, location, write }, _) => {
                Reason::Overwritten { offset, place: self.place(location), write, is_in_earlier_round }
            }
            (Status::Scattered { segment }, _) => Reason::Scattered(self.start_of(segment)),
            // It is in none of the first few locations that hold the value, and a description looks no further.
            (Status::Present, _) => Reason::Obstacle(Obstacle::TooLong),
        }
    }

    fn place(&self, location: Location) -> Vec<Term> {
        let mut terms = Terms::new();
        self.facts.whole_location(location, self.facts.subtarget.pointer().bits(), &mut terms);
        terms.into_vec()
    }

    fn start_of(&self, segment: u32) -> u32 {
        self.facts.digest.segments[segment as usize].start
    }
}

/// Where each value comes from, by value.
fn origins(facts: Facts) -> Vec<Origin> {
    let mut origins = vec![Origin::Entry; facts.machine.value_count()];
    for (index, segment) in facts.digest.segments.iter().enumerate() {
        let mut offset = segment.start;
        for (_, held) in facts.machine.joins(index) {
            origins[held.value.index()] = Origin::Merge(offset);
        }
        for &event in facts.digest.events_of(index) {
            match event {
                Event::Advance(next) => offset = next,
                Event::Define(_, held) => origins[held.value.index()] = Origin::Instruction(offset),
                Event::Ensure(_, held) => origins[held.value.index()] = Origin::Merge(offset),
                _ => {}
            }
        }
    }
    origins
}
