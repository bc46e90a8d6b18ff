//! Which assignment is in force for each atom of each variable at the start of each segment.

use std::ops::Range;

use clew_engine::{DebugOperand, ExpressionId, Function};
use clew_module::metadata::llvm_op;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::dataflow::{Analysis, Arrival, States};
use super::events::{Digest, Event, Held, Location, ValueId, location_of};
use super::machine::{Machine, Source};
use super::obstacle::Obstacle;
use super::sources::{Resolver, narrowed};
use super::variable_table::{AssignmentEntry, VariableTable};
use super::versions::{Cell, Draft};

/// How many joins deep a variable's value is sought.
const MAX_JOIN_DEPTH: u32 = 48;

/// What an assignment says, with its operands resolved, so that two which say the same are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub expression: ExpressionId,
    pub sources: SmallVec<[Source; 1]>,
    pub bits: Range<u32>,
}

/// What is known of one atom.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Bound {
    #[default]
    Unknown,
    /// An index into `Bindings::all`.
    To(u32),
    /// Different assignments meet at the start of this segment.
    Joined(u32),
}

impl Cell for Bound {
    type Packed = u32;

    #[inline]
    fn pack(self) -> u32 {
        match self {
            Self::Unknown => 0,
            Self::To(binding) => 2 * binding + 1,
            Self::Joined(segment) => 2 * segment + 2,
        }
    }

    #[inline]
    fn unpack(packed: u32) -> Self {
        match packed {
            0 => Self::Unknown,
            _ if packed % 2 == 1 => Self::To(packed / 2),
            _ => Self::Joined(packed / 2 - 1),
        }
    }
}

pub(super) struct Bindings {
    pub states: States<Bound>,
    pub all: Vec<Binding>,
    /// By assignment.
    pub of_assignment: Vec<Bound>,
    /// Why each assignment that is `Unknown` is, in order.
    obstacles: Vec<(u32, Obstacle)>,
    /// The parts of each [`Source::Split`], with their widths in bits.
    pub splits: Vec<Vec<(Source, u16)>>,
    /// What each join that was asked about came to, by segment and atom.
    joins: FxHashMap<(u32, usize), Option<u32>>,
}

/// Runs a segment's assignments with a closure.
struct Solver<Transfer> {
    transfer: Transfer,
}

/// The atoms that an assignment covers.
pub(super) fn atoms_of(table: &VariableTable, assignment: u32) -> Range<usize> {
    let atoms = &table.assignments[assignment as usize].atoms;
    atoms.start as usize..atoms.end as usize
}

impl<Transfer: FnMut(usize, &mut Draft<Bound>)> Analysis for Solver<Transfer> {
    type Cell = Bound;

    fn transfer(&mut self, segment: usize, state: &mut Draft<Bound>) {
        (self.transfer)(segment, state);
    }

    fn meet(&mut self, segment: usize, _: usize, arriving: impl Iterator<Item = Arrival<Bound>>) -> Bound {
        let mut rivals =
            arriving.filter(|arrival| Some(arrival.cell) != arrival.started_as).map(|arrival| arrival.cell);
        match rivals.next() {
            Some(first) if rivals.all(|bound| bound == first) => first,
            _ => Bound::Joined(segment as u32),
        }
    }
}

impl Bindings {
    pub fn solve(function: &Function, digest: &Digest, table: &VariableTable, machine: &mut Machine) -> Self {
        let mut resolver = Resolver::new(function, digest, machine, table.assignments.len());
        let mut all = Vec::with_capacity(table.assignments.len());
        let mut indexes = FxHashMap::with_capacity_and_hasher(table.assignments.len(), FxBuildHasher);
        let mut obstacles = Vec::new();
        let bind = |(entry, index): (&AssignmentEntry, u32)| {
            let sources = resolve_operands(&mut resolver, entry, index);
            if let Some(&Source::Missing(obstacle)) = sources.iter().find(|source| matches!(source, Source::Missing(_)))
            {
                obstacles.push((index, obstacle));
                return Bound::Unknown;
            }
            let binding = Binding { expression: entry.assignment.expression, sources, bits: entry.bits.clone() };
            Bound::To(*indexes.entry(binding).or_insert_with_key(|binding| {
                all.push(binding.clone());
                all.len() as u32 - 1
            }))
        };
        let of_assignment: Vec<Bound> = table.assignments.iter().zip(0..).map(bind).collect();
        let assign = |segment: usize, state: &mut Draft<Bound>| {
            for event in digest.events_of(segment) {
                if let &Event::Assign(assignment) = event {
                    for atom in atoms_of(table, assignment) {
                        state.set(atom, of_assignment[assignment as usize]);
                    }
                }
            }
        };
        let states = States::solve(digest, &mut Solver { transfer: assign }, table.owners.len(), &[]);
        Self { states, all, of_assignment, obstacles, splits: resolver.splits, joins: FxHashMap::default() }
    }

    /// The bindings of atoms that belong to no variable, given what each segment binds them to.
    pub fn of_effects(digest: &Digest, all: Vec<Binding>, atoms: usize, effects: &[Vec<(usize, Bound)>]) -> Self {
        let bind = |segment: usize, state: &mut Draft<Bound>| {
            for &(atom, bound) in &effects[segment] {
                state.set(atom, bound);
            }
        };
        Self {
            states: States::solve(digest, &mut Solver { transfer: bind }, atoms, &[]),
            all,
            of_assignment: Vec::new(),
            obstacles: Vec::new(),
            splits: Vec::new(),
            joins: FxHashMap::default(),
        }
    }

    /// Why an assignment has no binding.
    pub fn obstacle_of(&self, assignment: u32) -> Option<Obstacle> {
        let position = self.obstacles.binary_search_by_key(&assignment, |&(assignment, _)| assignment).ok()?;
        let (_, obstacle) = self.obstacles[position];
        Some(obstacle)
    }

    /// The index of the binding that an atom has.
    pub fn settle(&mut self, digest: &Digest, machine: &Machine, atom: usize, bound: Bound) -> Option<u32> {
        self.settle_within(digest, machine, atom, bound, 0)
    }

    fn settle_within(
        &mut self,
        digest: &Digest,
        machine: &Machine,
        atom: usize,
        bound: Bound,
        depth: u32,
    ) -> Option<u32> {
        let segment = match bound {
            Bound::To(binding) => return Some(binding),
            Bound::Joined(segment) if depth < MAX_JOIN_DEPTH => segment,
            _ => return None,
        };
        if let Some(&known) = self.joins.get(&(segment, atom)) {
            return known;
        }
        // A join that depends on itself through another finds this, and fails.
        self.joins.insert((segment, atom), None);
        let settled = self.settle_join(digest, machine, atom, segment as usize, depth);
        self.joins.insert((segment, atom), settled);
        settled
    }

    /// Looks for one location in which each path brings the variable's value.
    fn settle_join(
        &mut self,
        digest: &Digest,
        machine: &Machine,
        atom: usize,
        segment: usize,
        depth: u32,
    ) -> Option<u32> {
        let mut candidates: SmallVec<[(Location, Held); 8]> = machine.joins(segment).collect();
        let mut model: Option<u32> = None;
        for &predecessor in digest.predecessors(segment) {
            let bound = self.states.at_end(predecessor as usize).get(atom);
            let end = machine.states.at_end(predecessor as usize);
            if candidates.is_empty() {
                return None;
            }
            if bound == Bound::Joined(segment as u32) {
                candidates.retain(|(location, join)| end.get(location.index()).value == join.value);
                continue;
            }
            let index = self.settle_within(digest, machine, atom, bound, depth + 1)?;
            let binding = &self.all[index as usize];
            let model = &self.all[*model.get_or_insert(index) as usize];
            let [source] = binding.sources[..] else { return None };
            if binding.expression != model.expression {
                return None;
            }
            candidates.retain(|(location, join)| {
                let bytes = bytes_in_common(machine, source, end.get(location.index()));
                if bytes < join.known_bytes() {
                    *join = Held { bytes: bytes.min(join.bytes), is_zero_extended: false, ..*join };
                }
                bytes > 0
            });
        }
        // Another value may happen to share its low bytes with the variable.
        let &(_, widest) = candidates.iter().min_by_key(|(_, join)| std::cmp::Reverse(join.known_bytes()))?;
        let sources = smallvec![Source::Value(widest)];
        self.all.push(Binding { sources, ..self.all[model? as usize].clone() });
        Some(self.all.len() as u32 - 1)
    }
}

/// How many low bytes of a location are those of `source`.
fn bytes_in_common(machine: &Machine, source: Source, held: Held) -> u8 {
    match source {
        Source::Value(wanted) if wanted == held => held.known_bytes(),
        Source::Value(wanted) if wanted.value == held.value => wanted.bytes.min(held.bytes),
        Source::Constant(wanted) => {
            let Some(formula) = machine.definition(held.value) else { return 0 };
            let Some(value) = formula.evaluate() else { return 0 };
            let bytes = held.bytes.min((formula.bits / 8) as u8);
            let is_whole = held.is_zero_extended && bytes == held.bytes;
            let content = if is_whole { clew_engine::zero_extend(value, u32::from(bytes) * 8) } else { value };
            (((content ^ wanted).trailing_zeros() / 8) as u8).min(if is_whole { 8 } else { bytes })
        }
        _ => 0,
    }
}

/// What each operand of the assignment with that index means.
fn resolve_operands(resolver: &mut Resolver, entry: &AssignmentEntry, index: u32) -> SmallVec<[Source; 1]> {
    resolver.turn_to(index);
    let words = &resolver.function.tables().expressions[entry.assignment.expression.index()];
    let wants_entry_value =
        matches!(words[..], [llvm_op::ENTRY_VALUE, ..] | [llvm_op::ARG, 0, llvm_op::ENTRY_VALUE, ..]);
    let unknown = Source::Missing(Obstacle::UnknownContents);
    let mut resolve = |(position, &operand): (usize, &DebugOperand)| match operand {
        DebugOperand::Register(register) if wants_entry_value => location_of(register).map_or(unknown, |location| {
            Source::Value(Held { value: ValueId::on_entry(location), bytes: register.bytes, is_zero_extended: false })
        }),
        DebugOperand::Register(register) => {
            let probe = resolver.digest.register_operands.get(&(index, position));
            let source = probe.and_then(|&probe| resolver.machine.probed(probe)).unwrap_or(unknown);
            narrowed(source, u16::from(register.bytes) * 8)
        }
        _ => resolver.resolve(operand, 0),
    };
    match &entry.assignment.values[..] {
        [only] => SmallVec::from_buf([resolve((0, only))]),
        values => values.iter().enumerate().map(resolve).collect(),
    }
}
