//! Follows a debug operand through substitutions and restatements to the value that it means.

use clew_engine::{DebugOperand, Fate, Formula, Function, NumberedValue, Step};
use rustc_hash::FxHashMap;

use super::events::{Digest, Held};
use super::machine::{Machine, Source};
use super::obstacle::Obstacle;
use super::twins::Twins;

/// How many restatements deep a value is followed.
const MAX_DEPTH: u32 = 12;
/// How many substitutions in a row are followed.
const MAX_SUBSTITUTIONS: usize = 256;

pub(super) struct Resolver<'analysis, 'world> {
    pub function: &'analysis Function<'world>,
    pub digest: &'analysis Digest,
    pub machine: &'analysis mut Machine,
    twins: Option<Twins>,
    /// The segment of the ref being resolved, if there are twins to make that matter.
    segment: Option<usize>,
    /// Whether what is being resolved has met a value with twins.
    has_met_twin: bool,
    /// Each restatement, with the segment that it holds for unless it holds everywhere.
    known: FxHashMap<NumberedValue, (Source, Option<Option<usize>>)>,
    /// The parts of each [`Source::Split`], with their widths in bits.
    pub splits: Vec<Vec<(Source, u16)>>,
}

impl<'analysis, 'world> Resolver<'analysis, 'world> {
    pub fn new(
        function: &'analysis Function<'world>,
        digest: &'analysis Digest,
        machine: &'analysis mut Machine,
        assignments: usize,
    ) -> Self {
        let twins = Twins::of(function, digest, machine, assignments);
        let known = FxHashMap::default();
        Self { function, digest, machine, twins, segment: None, has_met_twin: false, known, splits: Vec::new() }
    }

    /// Says whose operands are resolved next.
    pub fn turn_to(&mut self, assignment: u32) {
        self.segment = self.twins.as_ref().and_then(|twins| twins.segment_of(assignment));
    }

    pub fn resolve(&mut self, operand: DebugOperand, depth: u32) -> Source {
        match operand {
            DebugOperand::Undefined(absence) => Source::Missing(Obstacle::Undefined(absence)),
            DebugOperand::Register(_) => Source::Missing(Obstacle::UnknownContents),
            DebugOperand::Constant(value) => Source::Constant(value),
            DebugOperand::Symbol(symbol, offset) => Source::Symbol(symbol, offset),
            DebugOperand::Frame(slot, offset) => Source::Frame(slot, offset),
            DebugOperand::Numbered(value) => self.resolve_numbered(value, depth),
        }
    }

    fn resolve_numbered(&mut self, mut value: NumberedValue, depth: u32) -> Source {
        let mut bits = u16::MAX;
        for _ in 0..MAX_SUBSTITUTIONS {
            if let Some(twins) = self.twins.as_mut().filter(|twins| twins.has(value)) {
                self.has_met_twin = true;
                if let Some(source) = twins.source(self.digest, self.machine, value, self.segment) {
                    return narrowed(source, bits);
                }
            }
            let source = match self.function.fate(value) {
                Some(&Fate::Substituted { by, narrowed_to }) => {
                    value = by;
                    bits = narrowed_to.unwrap_or(bits).min(bits);
                    continue;
                }
                Some(fate) => self.restated(value, fate, depth),
                None => {
                    let found = self.digest.names.get(&value).and_then(|&probe| self.machine.probed(probe));
                    found.unwrap_or(Source::Missing(Obstacle::Unfollowed(value)))
                }
            };
            return narrowed(source, bits);
        }
        Source::Missing(Obstacle::TooLong)
    }

    /// What a value means that has a fate other than substitution. The answer is remembered.
    fn restated(&mut self, value: NumberedValue, fate: &Fate, depth: u32) -> Source {
        if let Some(&(known, only_in)) = self.known.get(&value)
            && only_in.is_none_or(|segment| segment == self.segment)
        {
            self.has_met_twin |= only_in.is_some();
            return known;
        }
        if depth >= MAX_DEPTH {
            return Source::Missing(Obstacle::TooLong);
        }
        let had_met_twin = std::mem::take(&mut self.has_met_twin);
        let source = match fate {
            Fate::Restated(formula) => self.computed(formula, depth),
            Fate::Split(parts) => {
                let parts = parts.iter().map(|&(part, bits)| (self.resolve(part, depth + 1), bits)).collect();
                self.splits.push(parts);
                Source::Split(self.splits.len() as u32 - 1)
            }
            Fate::Substituted { .. } | Fate::Lost { .. } => Source::Missing(Obstacle::Erased(value)),
        };
        self.known.insert(value, (source, self.has_met_twin.then_some(self.segment)));
        self.has_met_twin |= had_met_twin;
        source
    }

    /// What a formula over other values comes to.
    fn computed(&mut self, formula: &Formula<DebugOperand>, depth: u32) -> Source {
        let mut failure = Obstacle::TooWide;
        let resolved = formula.try_map(|input, bits| match self.resolve(input, depth + 1) {
            Source::Missing(obstacle) => {
                failure = obstacle;
                None
            }
            Source::Split(_) => None,
            Source::Constant(value) => Some(Step::Constant(value)),
            source => Some(Step::Input(source, bits)),
        });
        let Some(resolved) = resolved else { return Source::Missing(failure) };
        match (resolved.evaluate(), resolved.as_copy()) {
            (Some(constant), _) => Source::Constant(constant),
            (_, Some((source, bits))) => narrowed(source, bits),
            _ => self.machine.add_value(resolved),
        }
    }
}

/// A source of which only the low `bits` count.
pub(super) fn narrowed(source: Source, bits: u16) -> Source {
    match source {
        Source::Value(held) if bits.div_ceil(8) < u16::from(held.known_bytes()) => {
            let bytes = bits.div_ceil(8) as u8;
            Source::Value(if bytes <= held.bytes { Held { bytes, is_zero_extended: false, ..held } } else { held })
        }
        other => other,
    }
}
