//! Takes away the locations in the frame that are false while it is being built or taken down.
//!
//! A parameter that lives in the frame isn't there until it has been stored. The objects of a realigned frame count
//! from a register, which holds something else in the prologue and in an epilogue. And a debugger shows a function
//! that has made a tail call as stopped at the last byte of the jump, while the callee reuses its frame.

use std::ops::Range;

use clew_engine::{Flags, FrameObjectKind, Function, Unit};
use clew_machine::compiled::{CallSite, DebugRecords, Locations, Placement, Term, TermSpan};

use super::variable_table::VariableTable;
use crate::code::own_blocks;

type Entries = Vec<(Range<u32>, TermSpan)>;

/// Cuts each variable's locations back to where they are true, and marks the variables that lose some code.
pub(super) fn trim_locations(
    function: &Function,
    placement: &Placement,
    table: &VariableTable,
    call_sites: &[CallSite],
    records: &mut DebugRecords,
) {
    let prologue_end = records.rows.iter().find(|row| row.ends_prologue).map_or(0, |row| row.offset);
    let gaps = Gaps::of(function, placement, call_sites);
    for (index, entry) in table.variables.iter().enumerate() {
        if entry.stored_by.is_none() && gaps.base.is_none() && gaps.tail_calls.is_empty() {
            continue;
        }
        let gaps_of = |span| gaps.for_location(records.terms(span));
        let variable = &records.variables[index];
        let whole_scope: Entries;
        let entries = match &variable.locations {
            Locations::Throughout(span) => {
                whole_scope = records.scopes[variable.scope].ranges.iter().map(|code| (code.clone(), *span)).collect();
                &whole_scope
            }
            Locations::List(entries) => entries,
        };
        let first = entry.stored_by.map_or(0, |offset| offset.max(prologue_end));
        if first == 0 && entries.iter().all(|&(_, span)| gaps_of(span).is_empty()) {
            continue;
        }
        let mut kept = Entries::new();
        for &(ref code, span) in entries {
            add_outside(&mut kept, code.start.max(first)..code.end, span, gaps_of(span));
        }
        if kept != *entries {
            let variable = &mut records.variables[index];
            variable.locations = Locations::List(kept);
            variable.is_trimmed = true;
        }
    }
}

/// The code in which a location in the frame is false. Each list is in order.
struct Gaps {
    /// The register that the objects count from, if the frame is realigned.
    base: Option<Unit>,
    /// Where that holds something else.
    edges: Vec<Range<u32>>,
    /// The last byte of each tail call.
    tail_calls: Vec<Range<u32>>,
}

impl Gaps {
    fn of(function: &Function, placement: &Placement, call_sites: &[CallSite]) -> Self {
        let base = realigned_base(function);
        let edges = if base.is_some() { edges(function, placement) } else { Vec::new() };
        let tail_calls = call_sites.iter().filter(|site| site.is_tail_call);
        Self { base, edges, tail_calls: tail_calls.map(|site| site.return_offset - 1..site.return_offset).collect() }
    }

    fn for_location(&self, terms: &[Term]) -> &[Range<u32>] {
        if terms.iter().any(|term| matches!(term, Term::Register(register) if Some(register.unit) == self.base)) {
            &self.edges
        } else if terms.iter().any(|term| matches!(term, Term::Frame(_))) {
            &self.tail_calls
        } else {
            &[]
        }
    }
}

/// The register that the objects of a realigned frame count from.
fn realigned_base(function: &Function) -> Option<Unit> {
    let objects = function.frame().objects.iter();
    objects.filter(|object| object.kind != FrameObjectKind::Outgoing).find_map(|object| object.base)
}

/// In order: the code up to the end of the prologue, and from inside each epilogue's first instruction to the end of
/// its block. A realigned frame is never shrink-wrapped.
fn edges(function: &Function, placement: &Placement) -> Vec<Range<u32>> {
    let mut edges = Vec::new();
    for block in own_blocks(function) {
        let code = placement.of_block(block);
        let with_flag =
            |flag| code.iter().filter(move |placed| function.instruction(placed.entity).flags.contains(flag));
        if block == function.entry() {
            edges.extend(with_flag(Flags::FRAME_SETUP).next_back().map(|last| 0..last.end));
        }
        if let (Some(first), Some(last)) = (with_flag(Flags::FRAME_DESTROY).next(), code.last()) {
            edges.push(first.start + 1..last.end);
        }
    }
    edges
}

/// Adds the parts of `code` that are in none of the `gaps`.
fn add_outside(entries: &mut Entries, mut code: Range<u32>, span: TermSpan, gaps: &[Range<u32>]) {
    for gap in &gaps[gaps.partition_point(|gap| gap.end <= code.start)..] {
        if gap.start >= code.end {
            break;
        }
        if code.start < gap.start {
            entries.push((code.start..gap.start, span));
        }
        code.start = gap.end;
    }
    if !code.is_empty() {
        entries.push((code, span));
    }
}
