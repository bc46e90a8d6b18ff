//! Puts what the hooks and the value analysis recorded into words.

use clew_collect::{Obstacle, Origin, Reason, Write, with_slots};
use clew_emit::report::TermNames;
use clew_engine::generic::{G_PARAMETERS, IMPLICIT_DEF, LIVE_IN};
use clew_engine::{Absence, Effects, Entity, Fate, Flags, Function, NumberedValue, SystemId};
use clew_machine::Definition;
use clew_machine::compiled::{CompiledFunction, Placed, Placement, Term};
use clew_mir::write::brief_instruction_texts;
use rustc_hash::FxHashMap;

use super::{Cause, InputLines, Kind};

impl Cause {
    pub(super) fn new(kind: Kind, detail: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), text: text.into(), offset: None }
    }

    fn at(self, offset: u32) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub(super) fn not_assigned() -> Self {
        Self::new(Kind::NotAssigned, "", "some path to here has no assignment")
    }

    pub(super) fn outside_frame() -> Self {
        let text = "it lives in the frame, which is being built or taken down";
        Self::new(Kind::NotComputed, "outside the frame", text)
    }

    /// Of something that the DWARF writer left out.
    pub(super) fn unwritten(symbol: Option<&str>) -> Self {
        let Some(symbol) = symbol else {
            return Self::new(
                Kind::Inexpressible,
                "no DWARF form",
                "DWARF has no form for it at this width or in this register",
            );
        };
        let text = format!("it needs the address of `{symbol}`, which the linker may not put in a debug section");
        Self::new(Kind::Inexpressible, "address of a foreign symbol", text)
    }
}

/// Words the reasons of one encoded function.
pub(super) struct Wording<'function, 'world> {
    function: &'function Function<'world>,
    lines: &'function InputLines,
    pub names: TermNames<'function>,
    placed: &'function [Placed],
    /// Each call, reaching over its delay slot.
    calls: Vec<Placed>,
    texts: FxHashMap<Entity, String>,
    movers: FxHashMap<Entity, SystemId>,
}

impl<'function, 'world> Wording<'function, 'world> {
    pub fn new(
        function: &'function Function<'world>,
        definition: &'function Definition,
        lines: &'function InputLines,
    ) -> Self {
        let placed = &function.world().resource::<Placement>().instructions;
        let externals = &function.world().resource::<CompiledFunction>().externals;
        Self {
            function,
            lines,
            names: TermNames { module: &definition.module, externals },
            placed,
            calls: with_slots(function, placed).filter(|call| function.is_call(call.entity)).collect(),
            texts: brief_instruction_texts(function, function.world().resource(), definition).into_iter().collect(),
            movers: function.moves().iter().copied().collect(),
        }
    }

    pub fn cause(&self, reason: &Reason) -> Cause {
        match *reason {
            Reason::Obstacle(obstacle) => self.obstacle(obstacle),
            Reason::NotAssigned => Cause::not_assigned(),
            Reason::AssignmentsMeet(offset) => {
                let text =
                    format!("different assignments meet at {offset:#x}, and no one location has it on every path");
                Cause::new(Kind::PathsDisagree, "on the value", text).at(offset)
            }
            Reason::Scattered(offset) => {
                let text = format!("the paths that meet at {offset:#x} keep it in different locations");
                Cause::new(Kind::PathsDisagree, "on the location", text).at(offset)
            }
            Reason::Overwritten { offset, ref place, write, is_in_earlier_round } => {
                self.overwritten(offset, place, write, is_in_earlier_round)
            }
            Reason::NotComputed(origin) => self.not_computed(origin),
            Reason::NotKept { origin, has_formula } => self.not_kept(origin, has_formula),
            Reason::Unsettled => {
                Cause::new(Kind::Limit, "loops too deep", "loops nest too deep to track values across their headers")
            }
            Reason::Unanalysed => Cause::new(Kind::Limit, "unoptimised", "calls in unoptimised code get no values"),
            Reason::Shattered => Cause::new(Kind::Limit, "too many fragments", "it is in too many fragments to track"),
        }
    }

    fn obstacle(&self, obstacle: Obstacle) -> Cause {
        let inexpressible = |detail: &str, text: &str| Cause::new(Kind::Inexpressible, detail, text);
        match obstacle {
            Obstacle::Undefined(absence) => self.absence(absence),
            Obstacle::Erased(value) | Obstacle::Unfollowed(value) => self.lost(value),
            Obstacle::Duplicated => {
                let text = "it comes from a duplicated block, whose copies leave it in no one location";
                Cause::new(Kind::PathsDisagree, "after duplication", text)
            }
            Obstacle::UnknownContents => {
                Cause::new(Kind::Limit, "untracked value", "it is in a register whose contents are not tracked here")
            }
            Obstacle::NotAtHand(_) => unreachable!("the analysis traces each value that is not at hand"),
            Obstacle::TooWide => inexpressible("wider than an address", "it takes arithmetic wider than an address"),
            Obstacle::TooNarrow => inexpressible("value too narrow", "fewer bits of the value are known than it needs"),
            Obstacle::Operation(code) => {
                let name = clew_read::operation_name(code.into()).map_or_else(|| format!("{code:#x}"), str::to_owned);
                inexpressible(&name, &format!("Clew can't translate the {name} in its expression"))
            }
            Obstacle::Overlapped => inexpressible(
                "overlapping fragments",
                "a fragment overrules the low bits of its value, and the rest can't be named",
            ),
            Obstacle::TooLong => {
                Cause::new(Kind::Limit, "description too long", "its description would take too many steps")
            }
        }
    }

    fn absence(&self, absence: Absence) -> Cause {
        let place = |text| self.lines.place(text);
        match absence {
            Absence::Stated(text) => {
                Cause::new(Kind::GoneInInput, "undefined", format!("the record at {} has no value", place(text)))
            }
            Absence::Unnameable(text) => {
                let text = format!("the record at {} has an aggregate or a constant that Clew can't name", place(text));
                Cause::new(Kind::Inexpressible, "aggregate or odd constant", text)
            }
            Absence::MovedStore(text) => {
                let text =
                    format!("the store at {} is apart from its assignment, so memory is out of step", place(text));
                Cause::new(Kind::GoneInInput, "store moved", text)
            }
            Absence::DeletedStore(text) => {
                let text = format!("the optimiser deleted one of its stores, and {} may write the rest", place(text));
                Cause::new(Kind::GoneInInput, "store deleted", text)
            }
            Absence::Withdrawn(system) => {
                let system = self.function.system_name(system);
                let text = format!("{system} made an edit that the assignment couldn't follow");
                Cause::new(Kind::Erased, format!("assignment, by {system}"), text)
            }
        }
    }

    fn lost(&self, value: NumberedValue) -> Cause {
        if let Some(Fate::Lost { system, opcode }) = self.function.fate(value) {
            let (what, role) = match *opcode {
                IMPLICIT_DEF => ("undefined value", "that it is given"),
                G_PARAMETERS | LIVE_IN => ("phi or argument", "that it is"),
                opcode => (self.function.info(opcode).name, "that computed it"),
            };
            return Cause::new(
                Kind::Erased,
                format!("{what}, by {system}"),
                format!("{system} erased the {what} {role}"),
            );
        }
        let text = match self.function.numbered(value.number) {
            Some(entity) => format!("the result of `{}` is not tracked", self.texts[&entity]),
            None => format!("no one instruction or DBG_PHI in the code has the number {}", value.number),
        };
        Cause::new(Kind::Limit, "untracked value", text)
    }

    fn overwritten(&self, offset: u32, place: &[Term], write: Write, is_in_earlier_round: bool) -> Cause {
        let place = self.names.text(place);
        let call = self.calls.get(self.calls.partition_point(|call| call.end < offset));
        let call = call.filter(|call| call.start < offset && write == Write::Clobber);
        let culprit = call.unwrap_or_else(|| self.taking_effect_at(offset));
        let (detail, verb) = match write {
            Write::Rename => {
                let text = format!("a wider value arrives in {place} at {offset:#x}, and only that is tracked");
                return Cause::new(Kind::Limit, "untracked value", text).at(offset);
            }
            Write::Release => ("by the epilogue", "released"),
            _ if self.function.is_call(culprit.entity) => ("by a call", "clobbered"),
            _ if self.function.instruction(culprit.entity).flags.contains(Flags::FRAME_DESTROY) => {
                ("by the epilogue", "overwritten")
            }
            _ => ("by an instruction", "overwritten"),
        };
        let round = if is_in_earlier_round { " on an earlier round of the loop" } else { "" };
        let text = format!("{place} is {verb}{round} by {}", self.cite(culprit));
        Cause::new(Kind::Overwritten, detail, text).at(culprit.start)
    }

    fn not_computed(&self, origin: Origin) -> Cause {
        match origin {
            Origin::Instruction(offset) => {
                let placed = self.taking_effect_at(offset);
                let mover = self.movers.get(&placed.entity).map(|&system| self.function.system_name(system));
                let (detail, remark) = match mover {
                    Some(system) => (format!("moved by {system}"), format!(", where {system} moved it")),
                    None => (String::new(), String::new()),
                };
                let text = format!("it comes from {}{remark}", self.cite(placed));
                Cause::new(Kind::NotComputed, detail, text).at(placed.start)
            }
            Origin::Merge(offset) => Cause::new(Kind::NotComputed, "", format!("it arrives at {offset:#x}")).at(offset),
            Origin::Entry => {
                Cause::new(Kind::NotComputed, "", "it is an argument, and no path from the entry leads here")
            }
        }
    }

    fn not_kept(&self, origin: Origin, has_formula: bool) -> Cause {
        let lost = |detail, text| Cause::new(Kind::Overwritten, detail, text);
        match origin {
            Origin::Entry => {
                let text = "no copy outlives the call, and an entry value can't be used here";
                Cause::new(Kind::Limit, "no entry value", text)
            }
            Origin::Merge(offset) => {
                let text = format!("paths bring it to {offset:#x}, and no copy outlives the call");
                lost("by the call: a merged value", text).at(offset)
            }
            Origin::Instruction(offset) => {
                let placed = self.taking_effect_at(offset);
                let (detail, operands) = match self.function.effects(placed.entity) {
                    _ if has_formula => ("by the call: its operands too", " of it or of its operands"),
                    effects if effects.contains(Effects::CALL) => ("by the call: a call's result", ""),
                    effects if effects.contains(Effects::LOAD) => ("by the call: a loaded value", ""),
                    _ => ("by the call: a value with no formula", ""),
                };
                let text = format!("it comes from {}, and no copy{operands} outlives the call", self.cite(placed));
                lost(detail, text).at(placed.start)
            }
        }
    }

    /// The instruction whose results are true from `offset` on. That of a call comes after its delay slot.
    fn taking_effect_at(&self, offset: u32) -> &Placed {
        if let Ok(index) = self.calls.binary_search_by_key(&offset, |call| call.end) {
            return &self.calls[index];
        }
        let index = self.placed.partition_point(|placed| placed.end < offset);
        &self.placed[index.min(self.placed.len() - 1)]
    }

    fn cite(&self, placed: &Placed) -> String {
        let line = self.function.location(placed.entity).point.map(|point| point.line).filter(|&line| line != 0);
        let line = line.map(|line| format!(" (line {line})")).unwrap_or_default();
        format!("`{}` at {:#x}{line}", self.texts[&placed.entity], placed.start)
    }
}
