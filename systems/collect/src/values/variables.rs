//! The location of a whole variable, put together from those of its atoms.

use std::ops::Range;

use clew_engine::{DebugOperand, Function};
use clew_machine::Subtarget;
use clew_machine::compiled::{DebugRecords, Locations, Term, Variable};

use super::bindings::{Binding, Bindings};
use super::describe::Describer;
use super::expression::{NO_SUCH_OPERAND, is_plain, translate};
use super::machine::Source;
use super::obstacle::Obstacle;
use super::terms::{self, Terms};
use super::variable_table::{VariableEntry, VariableTable};

/// Gathers pieces in order of their bits.
struct Pieces {
    terms: Terms,
    /// Where the last piece ends.
    covered: u32,
    /// The bits of the variable, or `u32::MAX` if its type has no size.
    size: u32,
    /// What stopped the first piece that is missing.
    obstacle: Option<Obstacle>,
}

impl Pieces {
    fn of(variable: &VariableEntry) -> Self {
        Self { terms: Terms::new(), covered: 0, size: variable.bits.unwrap_or(u32::MAX), obstacle: None }
    }

    fn note(&mut self, obstacle: Obstacle) {
        self.obstacle.get_or_insert(obstacle);
    }

    fn add(&mut self, bits: Range<u32>, location: &[Term]) {
        if bits.start < self.covered || bits.is_empty() {
            return self.note(if bits.is_empty() { Obstacle::TooNarrow } else { Obstacle::Overlapped });
        }
        if bits.start > self.covered {
            self.terms.push(Term::Piece(bits.start - self.covered));
        }
        self.terms.extend_from_slice(location);
        if bits != (0..self.size) {
            self.terms.push(Term::Piece(bits.end - bits.start));
        }
        self.covered = bits.end;
    }

    /// A debugger may fill what the pieces leave out with zeros, so a missing end is a piece too.
    fn finish(mut self) -> (Terms, Option<Obstacle>) {
        if 0 < self.covered && self.covered < self.size && self.size != u32::MAX {
            self.terms.push(Term::Piece(self.size - self.covered));
        }
        (self.terms, self.obstacle)
    }
}

/// The location of a variable whose atoms have those bindings, empty if there is none, and what kept any of it out.
pub(super) fn locate(
    describer: &mut Describer,
    bindings: &Bindings,
    variable: &VariableEntry,
    atoms: &[Option<u32>],
) -> (Terms, Option<Obstacle>) {
    let mut pieces = Pieces::of(variable);
    let mut start = 0;
    for run in atoms.chunk_by(|first, second| first == second) {
        let bits = variable.boundaries[start]..variable.boundaries[start + run.len()];
        start += run.len();
        if let Some(binding) = run[0] {
            add_binding(describer, bindings, &bindings.all[binding as usize], bits, &mut pieces);
        }
    }
    pieces.finish()
}

/// Adds the part of a binding that no later one has overruled.
fn add_binding(
    describer: &mut Describer,
    bindings: &Bindings,
    binding: &Binding,
    bits: Range<u32>,
    pieces: &mut Pieces,
) {
    let function = describer.facts.function;
    let subtarget = describer.facts.subtarget;
    let words = &function.tables().expressions[binding.expression.index()];
    if is_plain(words)
        && let Some(&source) = binding.sources.first()
    {
        return add_source(describer, bindings, source, binding.bits.clone(), &bits, pieces);
    }
    let size = (binding.bits.end != u32::MAX).then(|| binding.bits.end - binding.bits.start);
    let push_operand = |position: usize, stated: Option<u32>, terms: &mut Terms| {
        let source = *binding.sources.get(position).ok_or(NO_SUCH_OPERAND)?;
        let own = if let Source::Value(held) = source { u32::from(held.known_bytes()) * 8 } else { 64 };
        let bits = stated.unwrap_or(own.min(subtarget.pointer().bits()));
        describer.number(source, bits, terms).map(|()| bits)
    };
    let mut location = match translate(words, size, subtarget, push_operand) {
        Ok(location) => location,
        Err(obstacle) => return pieces.note(obstacle),
    };
    let skipped = bits.start - binding.bits.start;
    if skipped > 0 {
        if location.pop() != Some(Term::InMemory) || !skipped.is_multiple_of(8) {
            return pieces.note(Obstacle::Overlapped);
        }
        terms::add_constant(&mut location, (skipped / 8).into());
        location.push(Term::InMemory);
    }
    pieces.add(bits, &location);
}

/// Adds a source that stands for the bits `own`, as far as it starts within `bits`.
fn add_source(
    describer: &mut Describer,
    bindings: &Bindings,
    source: Source,
    own: Range<u32>,
    bits: &Range<u32>,
    pieces: &mut Pieces,
) {
    let word = describer.facts.subtarget.pointer().bits();
    let end = own.end.min(bits.end);
    let mut add_parts = |parts: &[(Source, u16)]| {
        let mut start = own.start;
        for &(part, width) in parts {
            let next = start.saturating_add(width.into()).min(own.end);
            add_source(describer, bindings, part, start..next, bits, pieces);
            start = next;
        }
        if start < end && end != u32::MAX {
            pieces.note(Obstacle::TooNarrow);
        }
    };
    match source {
        Source::Split(index) => add_parts(&bindings.splits[index as usize]),
        Source::Constant(value) if word < own.end - own.start && own.end - own.start <= 2 * word => {
            add_parts(&[(source, word as u16), (Source::Constant(value >> word.min(63)), word as u16)]);
        }
        _ if bits.contains(&own.start) && own.start < end => {
            let size = match source {
                Source::Value(held) if end == u32::MAX => u32::from(held.bytes) * 8,
                _ if end == u32::MAX => word,
                _ => end - own.start,
            };
            if pieces.covered == 0 && (own.start..end) == (0..pieces.size) {
                return match describer.location(source, size, &mut pieces.terms) {
                    Ok(()) => pieces.covered = end,
                    Err(obstacle) => pieces.note(obstacle),
                };
            }
            let mut location = Terms::new();
            match describer.location(source, size, &mut location) {
                Ok(()) => pieces.add(own.start..end, &location),
                Err(obstacle) => pieces.note(obstacle),
            }
        }
        _ if own.start < bits.start && bits.start < end => pieces.note(Obstacle::Overlapped),
        _ => {}
    }
}

/// Records variables that are all declared at places in the frame, which takes no analysis. `report` hears what
/// stopped each, if anything.
pub(super) fn locate_in_frame(
    function: &Function,
    subtarget: &Subtarget,
    table: &VariableTable,
    records: &mut DebugRecords,
    mut report: impl FnMut(Option<Obstacle>),
) {
    for variable in &table.variables {
        let mut declarations: smallvec::SmallVec<[_; 1]> =
            variable.declarations.iter().map(|&declaration| &table.assignments[declaration as usize]).collect();
        declarations.sort_by_key(|entry| entry.bits.start);
        let mut pieces = Pieces::of(variable);
        for entry in declarations {
            let push_address = |position: usize, _, terms: &mut Terms| {
                let (slot, offset) = match entry.assignment.values.get(position) {
                    Some(&DebugOperand::Frame(slot, offset)) => (slot, offset),
                    Some(&DebugOperand::Undefined(absence)) => return Err(Obstacle::Undefined(absence)),
                    _ => return Err(NO_SUCH_OPERAND),
                };
                terms::frame_address(terms, function.frame(), subtarget, slot, offset);
                Ok(subtarget.pointer().bits())
            };
            let words = &function.tables().expressions[entry.assignment.expression.index()];
            match translate(words, None, subtarget, push_address) {
                Ok(location) => pieces.add(entry.bits.clone(), &location),
                Err(obstacle) => pieces.note(obstacle),
            }
        }
        let (terms, obstacle) = pieces.finish();
        report(obstacle);
        let locations = if terms.is_empty() {
            Locations::List(Vec::new())
        } else {
            Locations::Throughout(records.add_terms(&terms))
        };
        records.variables.push(Variable { variable: variable.id, scope: variable.scope, locations, is_trimmed: false });
    }
}
