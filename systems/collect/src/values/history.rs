//! What last happened to some atoms and values, at each offset: a third analysis, which only `clew explain` runs.
//!
//! One pass in address order lists the changes that each segment makes, the dataflow solver carries them along the
//! edges, and a second pass writes each subject's timeline. Where paths differ, any one that lacks the subject is
//! reason enough, so the least status is kept.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::bindings::{Bindings, atoms_of};
use super::dataflow::{Analysis, Arrival, States};
use super::describe::Facts;
use super::events::{Digest, Event, Held, Location, Locations, ValueId};
use super::obstacle::Want;
use super::variable_table::VariableTable;
use super::versions::{Cell, Draft};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Atom(usize),
    Value(Want),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    /// Some path neither assigns the atom nor computes the value.
    #[default]
    Never,
    /// The assignment in force names a value that is missing.
    Missing {
        assignment: u32,
    },
    /// The last copy was lost at `offset`.
    Overwritten {
        is_in_earlier_round: bool,
        offset: u32,
        location: Location,
        write: Write,
    },
    /// The paths into a segment have it in different locations.
    Scattered {
        segment: u32,
    },
    Present,
}

/// How a location loses its value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Write {
    Result,
    Clobber,
    /// The frame is taken down.
    Release,
    /// A wider value is said to arrive there, and the analysis keeps one name for each location.
    Rename,
}

pub(super) struct History {
    cells: FxHashMap<Subject, usize>,
    /// By cell: its status from each offset on.
    timelines: Vec<Vec<(u32, Status)>>,
}

#[derive(Clone, Copy)]
struct Change {
    offset: u32,
    cell: usize,
    status: Status,
    /// Whether it applies only if every path so far has the subject.
    is_conditional: bool,
}

struct Changes {
    by_segment: Vec<Vec<Change>>,
}

impl History {
    pub fn of(facts: Facts, table: &VariableTable, bindings: &Bindings, all: impl Iterator<Item = Subject>) -> Self {
        let digest = facts.digest;
        let mut cells = FxHashMap::default();
        for subject in all {
            let next = cells.len();
            cells.entry(subject).or_insert(next);
        }
        let mut changes = Replay::new(facts, &cells).run(table, bindings);
        let states = States::solve(digest, &mut changes, cells.len(), &[]);
        let mut timelines = vec![vec![(0, Status::Never)]; cells.len()];
        let mut previous = states.blank();
        for segment in digest.layout.iter().map(|&segment| segment as usize) {
            let start = digest.segments[segment].start;
            previous.compare(states.at_start(segment), |cell, _, status| timelines[cell].push((start, status)));
            previous = states.at_end(segment);
            for change in &changes.by_segment[segment] {
                let timeline = &mut timelines[change.cell];
                if timeline.last().is_some_and(|&(_, status)| change.applies_to(status)) {
                    timeline.push((change.offset, change.status));
                }
            }
        }
        Self { cells, timelines }
    }

    /// The statuses that a subject has within `code`, each with the offset from which it does.
    pub fn during(&self, subject: Subject, code: Range<u32>) -> impl Iterator<Item = (u32, Status)> {
        let timeline = &self.timelines[self.cells[&subject]];
        let rest = &timeline[timeline.partition_point(|&(offset, _)| offset <= code.start) - 1..];
        let within = rest.iter().take_while(move |&&(offset, _)| offset < code.end);
        within.map(move |&(offset, status)| (offset.max(code.start), status))
    }
}

impl Change {
    fn applies_to(&self, status: Status) -> bool {
        !self.is_conditional || status == Status::Present
    }
}

impl Cell for Status {
    type Packed = Self;

    fn pack(self) -> Self {
        self
    }

    fn unpack(packed: Self) -> Self {
        packed
    }
}

impl Analysis for Changes {
    type Cell = Status;

    fn transfer(&mut self, segment: usize, state: &mut Draft<Status>) {
        for change in &self.by_segment[segment] {
            if change.applies_to(state.get(change.cell)) {
                state.set(change.cell, change.status);
            }
        }
    }

    fn meet(&mut self, _: usize, _: usize, arriving: impl Iterator<Item = Arrival<Status>>) -> Status {
        arriving.map(|arrival| arrival.cell).min().unwrap_or_default()
    }
}

/// Runs the events, counting the copies of each wanted value.
struct Replay<'analysis, 'world> {
    facts: Facts<'analysis, 'world>,
    cells: &'analysis FxHashMap<Subject, usize>,
    /// The cells of each value, with the bytes that they want.
    wants: FxHashMap<ValueId, SmallVec<[(usize, u8); 1]>>,
    held: Vec<Held>,
    /// By cell.
    copies: Vec<u32>,
    offset: u32,
    /// How the running event writes; none while changing over between segments.
    write: Option<Write>,
    changes: Vec<Change>,
}

impl Locations for Replay<'_, '_> {
    fn held(&self, location: Location) -> Held {
        self.held[location.index()]
    }

    fn put(&mut self, location: Location, held: Held) {
        let old = std::mem::replace(&mut self.held[location.index()], held);
        for cell in self.served_by(held) {
            self.copies[cell] += 1;
            if self.copies[cell] == 1 && self.write.is_some() {
                self.change(cell, Status::Present, false);
            }
        }
        for cell in self.served_by(old) {
            self.copies[cell] -= 1;
            if let (0, Some(write)) = (self.copies[cell], self.write) {
                let status = Status::Overwritten { is_in_earlier_round: false, offset: self.offset, location, write };
                self.change(cell, status, false);
            }
        }
    }
}

impl<'analysis, 'world> Replay<'analysis, 'world> {
    fn new(facts: Facts<'analysis, 'world>, cells: &'analysis FxHashMap<Subject, usize>) -> Self {
        let mut wants = FxHashMap::<_, SmallVec<_>>::default();
        for (subject, &cell) in cells {
            if let Subject::Value(want) = subject {
                wants.entry(want.value).or_default().push((cell, want.bytes));
            }
        }
        let held = vec![Held::default(); facts.digest.location_count()];
        let copies = vec![0; cells.len()];
        Self { facts, cells, wants, held, copies, offset: 0, write: None, changes: Vec::new() }
    }

    fn run(mut self, table: &VariableTable, bindings: &Bindings) -> Changes {
        let digest = self.facts.digest;
        let states = &self.facts.machine.states;
        let mut all = vec![Vec::new(); digest.segments.len()];
        let mut previous = states.blank();
        for segment in digest.layout.iter().map(|&segment| segment as usize) {
            self.offset = digest.segments[segment].start;
            self.write = None;
            previous.compare(states.at_start(segment), |index, _, held| self.put(Location::new(index), held));
            previous = states.at_end(segment);
            self.note_merge(segment);
            for &event in digest.events_of(segment) {
                match event {
                    Event::Advance(offset) => self.offset = offset,
                    Event::Assign(assignment) => {
                        let is_missing = bindings.obstacle_of(assignment).is_some();
                        let status = if is_missing { Status::Missing { assignment } } else { Status::Present };
                        let cells = self.cells;
                        for &cell in atoms_of(table, assignment).filter_map(|atom| cells.get(&Subject::Atom(atom))) {
                            self.change(cell, status, false);
                        }
                    }
                    _ => {
                        self.write = write_of(event);
                        digest.apply(event, &mut self);
                    }
                }
            }
            all[segment] = std::mem::take(&mut self.changes);
        }
        Changes { by_segment: all }
    }

    /// Notes the values that a segment starts with and its first predecessor lacks, and the other way round.
    fn note_merge(&mut self, segment: usize) {
        let digest = self.facts.digest;
        let states = &self.facts.machine.states;
        let first = digest.predecessors(segment).first().map_or(states.blank(), |&first| states.at_end(first as usize));
        let mut losses = Vec::new();
        first.compare(states.at_start(segment), |index, before, after| {
            for cell in self.served_by(after) {
                self.change(cell, Status::Present, false);
            }
            for cell in self.served_by(before).into_iter().filter(|&cell| self.copies[cell] == 0) {
                let location = Location::new(index);
                let agrees = |&from: &u32| {
                    from as usize >= segment || self.served_by(states.at_end(from as usize).get(index)).contains(&cell)
                };
                let enters_intact = digest.predecessors(segment).iter().all(agrees);
                let in_loop = if enters_intact { write_in_loop(digest, segment, location) } else { None };
                losses.push((in_loop.unwrap_or(Status::Scattered { segment: segment as u32 }), cell));
            }
        });
        losses.sort_unstable();
        for (status, cell) in losses {
            self.change(cell, status, true);
        }
    }

    /// The cells that want no more of a value than a location holds.
    fn served_by(&self, held: Held) -> SmallVec<[usize; 2]> {
        let wants = self.wants.get(&held.value).map_or(&[][..], |wants| wants);
        wants.iter().filter(|&&(_, bytes)| bytes <= held.bytes).map(|&(cell, _)| cell).collect()
    }

    fn change(&mut self, cell: usize, status: Status, is_conditional: bool) {
        self.changes.push(Change { offset: self.offset, cell, status, is_conditional });
    }
}

/// A write to `location` that reaches `header` round its loop.
fn write_in_loop(digest: &Digest, header: usize, location: Location) -> Option<Status> {
    let mut pending: Vec<u32> =
        digest.predecessors(header).iter().copied().filter(|&predecessor| predecessor as usize >= header).collect();
    let mut seen: FxHashSet<u32> = pending.iter().copied().collect();
    while let Some(segment) = pending.pop().map(|segment| segment as usize) {
        let mut offset = digest.segments[segment].start;
        let mut last = None;
        for &event in digest.events_of(segment) {
            let writes = match event {
                Event::Advance(next) => {
                    offset = next;
                    false
                }
                Event::Copy { to, .. } | Event::Define(to, _) => to == location,
                Event::Clobber(units) => location.unit().is_some_and(|unit| units.contains(unit)),
                _ => false,
            };
            if writes && let Some(write) = write_of(event) {
                last = Some(Status::Overwritten { is_in_earlier_round: true, offset, location, write });
            }
        }
        if last.is_some() {
            return last;
        }
        if segment != header {
            pending.extend(digest.predecessors(segment).iter().filter(|&&earlier| seen.insert(earlier)));
        }
    }
    None
}

fn write_of(event: Event) -> Option<Write> {
    match event {
        Event::Copy { .. } | Event::Define(..) => Some(Write::Result),
        Event::Clobber(_) => Some(Write::Clobber),
        Event::ForgetSpills => Some(Write::Release),
        Event::Ensure(..) => Some(Write::Rename),
        Event::Advance(_) | Event::Read(..) | Event::Assign(_) | Event::Call(_) => None,
    }
}
