//! One pass in address order that writes the location lists and the call-site values.
//!
//! A variable is looked at again only when it is assigned, when a location that it reads changes, or when a value
//! that it lacked turns up; and while its scope is closed, not until that opens.

use std::ops::Range;

use clew_engine::UnitSet;
use clew_machine::compiled::{CallSite, DebugRecords, Locations, Term, TermSpan, Variable};

use super::bindings::{Bindings, Bound, atoms_of};
use super::call_sites::describe_call;
use super::describe::{Describer, Facts, Holdings, Reach};
use super::events::{Event, Held, Location, Locations as _, ValueId};
use super::reasons::{Log, MissingArgument};
use super::variable_table::VariableTable;
use super::variables::locate;
use super::versions::Cell;

/// A variable, and which of its descriptions is waiting.
type Watcher = (u32, u32);

/// The location list of one variable so far.
#[derive(Default)]
struct Progress {
    entries: Vec<(Range<u32>, TermSpan)>,
    /// Whether the last entry is still running.
    is_open: bool,
    /// Whether it is among `Tracker::woken` or its scope's sleepers.
    is_queued: bool,
    /// Counts its descriptions, so that the watchers of an old one are ignored.
    generation: u32,
}

#[derive(Default)]
struct ScopeState {
    is_open: bool,
    closed_at: u32,
    /// The variables to look at again when it opens.
    sleepers: Vec<u32>,
}

/// At one offset, scopes close before others open.
struct ScopeChange {
    offset: u32,
    opens: bool,
    scope: u32,
}

/// The holdings, and who must hear of a change to them.
struct Tracker {
    holdings: Holdings,
    /// By location: the descriptions that read it.
    readers: Vec<Vec<Watcher>>,
    /// By value: one more than the index in `seekers` of the last who lacked it.
    last_seekers: Vec<u32>,
    /// The descriptions that lacked a value, each with a link like those to the one before it.
    seekers: Vec<(Watcher, u32)>,
    /// By variable.
    progress: Vec<Progress>,
    /// The variables to look at again before the next offset.
    woken: Vec<u32>,
}

struct Walk<'analysis, 'world> {
    facts: Facts<'analysis, 'world>,
    table: &'analysis VariableTable<'analysis>,
    bindings: &'analysis mut Bindings,
    records: &'analysis mut DebugRecords,
    log: Option<&'analysis mut Log>,
    tracker: Tracker,
    atoms: Vec<Bound>,
    /// A buffer for the bindings of one variable's atoms.
    settled: Vec<Option<u32>>,
    scopes: Vec<ScopeState>,
    /// Where scopes open and close, last first.
    scope_changes: Vec<ScopeChange>,
    offset: u32,
}

pub(super) fn walk(
    facts: Facts,
    table: &VariableTable,
    bindings: &mut Bindings,
    records: &mut DebugRecords,
    call_sites: &mut [CallSite],
    log: Option<&mut Log>,
) {
    let mut walk = Walk::new(facts, table, bindings, records, log);
    let mut previous = None;
    for segment in facts.digest.layout.iter().map(|&segment| segment as usize) {
        walk.advance(facts.digest.segments[segment].start);
        walk.enter(previous.replace(segment), segment);
        for &event in facts.digest.events_of(segment) {
            match event {
                Event::Advance(offset) => walk.advance(offset),
                Event::Assign(assignment) => walk.assign(assignment),
                Event::Call(index) => walk.call(index, &mut call_sites[index as usize]),
                _ => facts.digest.apply(event, &mut walk.tracker),
            }
        }
    }
    walk.finish();
}

impl super::events::Locations for Tracker {
    #[inline]
    fn held(&self, location: Location) -> Held {
        self.holdings.held(location)
    }

    #[inline]
    fn put(&mut self, location: Location, held: Held) {
        if self.holdings.held(location).pack() == held.pack() {
            return;
        }
        self.holdings.put(location, held);
        while let Some(watcher) = self.readers[location.index()].pop() {
            self.notify(watcher);
        }
        let mut link = std::mem::take(&mut self.last_seekers[held.value.index()]);
        while let Some(&(watcher, earlier)) = self.seekers.get((link as usize).wrapping_sub(1)) {
            self.notify(watcher);
            link = earlier;
        }
    }

    fn clobber(&mut self, units: UnitSet) {
        (units & self.holdings.occupied).iter().for_each(|unit| self.put(Location::of_unit(unit), Held::default()));
    }
}

impl Tracker {
    fn notify(&mut self, (variable, generation): Watcher) {
        if self.progress[variable as usize].generation == generation {
            self.wake(variable);
        }
    }

    fn wake(&mut self, variable: u32) {
        if !std::mem::replace(&mut self.progress[variable as usize].is_queued, true) {
            self.woken.push(variable);
        }
    }

    /// Has a variable woken when a location that it `used` changes, or a value that it `wanted` turns up.
    #[inline]
    fn watch(&mut self, variable: u32, used: &[Location], wanted: &[ValueId]) {
        let progress = &mut self.progress[variable as usize];
        progress.is_queued = false;
        progress.generation += 1;
        let watcher = (variable, progress.generation);
        for location in used {
            self.readers[location.index()].push(watcher);
        }
        for value in wanted {
            let earlier = std::mem::replace(&mut self.last_seekers[value.index()], self.seekers.len() as u32 + 1);
            self.seekers.push((watcher, earlier));
        }
    }
}

impl<'analysis, 'world> Walk<'analysis, 'world> {
    fn new(
        facts: Facts<'analysis, 'world>,
        table: &'analysis VariableTable<'analysis>,
        bindings: &'analysis mut Bindings,
        records: &'analysis mut DebugRecords,
        log: Option<&'analysis mut Log>,
    ) -> Self {
        let mut tracker = Tracker {
            holdings: Holdings::new(facts),
            readers: vec![Vec::new(); facts.digest.location_count()],
            last_seekers: vec![0; facts.machine.value_count()],
            seekers: Vec::new(),
            progress: table.variables.iter().map(|_| Progress::default()).collect(),
            woken: Vec::new(),
        };
        let mut atoms = vec![Bound::Unknown; table.owners.len()];
        for (variable, index) in table.variables.iter().zip(0..) {
            for &declaration in &variable.declarations {
                let bound = bindings.of_assignment[declaration as usize];
                if bound != Bound::Unknown {
                    atoms[atoms_of(table, declaration)].fill(bound);
                    tracker.wake(index);
                }
            }
        }
        let scope_changes = scope_changes(table, records);
        let scopes = records.scopes.iter().map(|_| ScopeState::default()).collect();
        Self {
            facts,
            table,
            bindings,
            records,
            log,
            tracker,
            atoms,
            settled: Vec::new(),
            scopes,
            scope_changes,
            offset: 0,
        }
    }

    /// Changes over from the state at the end of one segment to that at the start of the next.
    fn enter(&mut self, previous: Option<usize>, segment: usize) {
        let machine = &self.facts.machine.states;
        let states = &self.bindings.states;
        let locations = previous.map_or(machine.blank(), |previous| machine.at_end(previous));
        locations.compare(machine.at_start(segment), |index, _, held| self.tracker.put(Location::new(index), held));
        let atoms = previous.map_or(states.blank(), |previous| states.at_end(previous));
        atoms.compare(states.at_start(segment), |atom, _, bound| {
            bind(self.table, &mut self.atoms, &mut self.tracker, atom, bound);
        });
    }

    fn assign(&mut self, assignment: u32) {
        let bound = self.bindings.of_assignment[assignment as usize];
        for atom in atoms_of(self.table, assignment) {
            bind(self.table, &mut self.atoms, &mut self.tracker, atom, bound);
        }
    }

    fn call(&mut self, index: u32, site: &mut CallSite) {
        describe_call(self.facts, &self.tracker.holdings, site, index, self.records, |argument, value, obstacle| {
            if let Some(log) = &mut self.log {
                log.arguments.push(MissingArgument { call: index as usize, argument, value, obstacle });
            }
        });
    }

    /// Settles everything that is true before `offset`.
    #[inline]
    fn advance(&mut self, offset: u32) {
        while self.offset < offset {
            while let Some(ScopeChange { opens, scope, .. }) =
                self.scope_changes.pop_if(|change| change.offset <= self.offset)
            {
                let scope = &mut self.scopes[scope as usize];
                scope.is_open = opens;
                scope.closed_at = self.offset;
                self.tracker.woken.append(&mut scope.sleepers);
            }
            while let Some(variable) = self.tracker.woken.pop() {
                self.revisit(variable);
            }
            self.offset = self.scope_changes.last().map_or(offset, |change| change.offset.min(offset));
        }
    }

    /// Describes a variable afresh, or puts it to sleep if its scope is closed.
    fn revisit(&mut self, index: u32) {
        let variable = &self.table.variables[index as usize];
        let scope = &mut self.scopes[variable.scope];
        if !scope.is_open {
            scope.sleepers.push(index);
            return self.tracker.progress[index as usize].close(scope.closed_at);
        }
        let Facts { digest, machine, .. } = self.facts;
        let settled = &mut self.settled;
        settled.clear();
        settled.extend(variable.all_atoms().map(|atom| self.bindings.settle(digest, machine, atom, self.atoms[atom])));
        let has_entry_values = self.records.scopes[variable.scope].inlined_at.is_none();
        let reach = Reach { registers: !UnitSet::EMPTY, has_frame: true, has_entry_values };
        let mut describer = Describer::new(self.facts, &self.tracker.holdings, reach);
        let (terms, obstacle) = locate(&mut describer, self.bindings, variable, settled);
        let Describer { used, wanted, .. } = describer;
        if let Some(log) = &mut self.log {
            let unbound = variable.all_atoms().zip(&*settled).filter(|(_, binding)| binding.is_none());
            log.note(index, self.offset, obstacle, unbound.map(|(atom, _)| (atom, self.atoms[atom])));
        }

        self.tracker.watch(index, &used, &wanted);
        self.tracker.progress[index as usize].continue_with(&terms, self.offset, self.records);
    }

    fn finish(self) {
        for (variable, mut progress) in self.table.variables.iter().zip(self.tracker.progress) {
            let ranges = &self.records.scopes[variable.scope].ranges;
            progress.close(ranges.last().map_or(0, |last| last.end));
            let locations = match progress.entries.first() {
                Some(&(_, first))
                    if progress.entries.iter().all(|&(_, span)| span == first) && covers(&progress.entries, ranges) =>
                {
                    Locations::Throughout(first)
                }
                _ => Locations::List(progress.entries),
            };
            self.records.variables.push(Variable {
                variable: variable.id,
                scope: variable.scope,
                locations,
                is_trimmed: false,
            });
        }
    }
}

/// Where the scopes that have variables open and close, last first.
fn scope_changes(table: &VariableTable, records: &DebugRecords) -> Vec<ScopeChange> {
    let mut has_variables = vec![false; records.scopes.len()];
    for variable in &table.variables {
        has_variables[variable.scope] = true;
    }
    let mut changes = Vec::new();
    for (scope, index) in records.scopes.iter().zip(0..).filter(|&(_, index)| has_variables[index as usize]) {
        for range in &scope.ranges {
            changes.push(ScopeChange { offset: range.start, opens: true, scope: index });
            changes.push(ScopeChange { offset: range.end, opens: false, scope: index });
        }
    }
    changes.sort_unstable_by_key(|&ScopeChange { offset, opens, scope }| {
        !(u64::from(offset) << 32 | u64::from(opens) << 31 | u64::from(scope))
    });
    changes
}

/// Binds an atom and wakes its variable, unless that has a declaration, which overrules assignments.
fn bind(table: &VariableTable, atoms: &mut [Bound], tracker: &mut Tracker, atom: usize, bound: Bound) {
    let owner = table.owners[atom];
    if table.variables[owner as usize].declarations.is_empty() && std::mem::replace(&mut atoms[atom], bound) != bound {
        tracker.wake(owner);
    }
}

impl Progress {
    /// Gives the variable this location from `offset` on, or none if there are no terms.
    #[inline]
    fn continue_with(&mut self, terms: &[Term], offset: u32, records: &mut DebugRecords) {
        let same = self.entries.last().map(|&(_, span)| span).filter(|&span| records.terms(span) == terms);
        if same.is_some() && self.is_open {
            return;
        }
        self.close(offset);
        if !terms.is_empty() {
            self.entries.push((offset..u32::MAX, same.unwrap_or_else(|| records.add_terms(terms))));
            self.is_open = true;
        }
    }

    /// Ends the running entry, if there is one, and drops it if that leaves it empty.
    fn close(&mut self, offset: u32) {
        if std::mem::take(&mut self.is_open)
            && let Some((code, _)) = self.entries.last_mut()
        {
            code.end = offset;
            self.entries.pop_if(|(code, _)| code.start >= code.end);
        }
    }
}

/// Whether each of a scope's ranges lies within one entry.
fn covers(entries: &[(Range<u32>, TermSpan)], ranges: &[Range<u32>]) -> bool {
    let mut entries = entries.iter().map(|(code, _)| code).peekable();
    ranges.iter().all(|range| {
        while entries.next_if(|entry| entry.end < range.end).is_some() {}
        entries.peek().is_some_and(|entry| entry.start <= range.start)
    })
}
