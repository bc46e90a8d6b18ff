//! What the text has that an image doesn't: which bytes are instructions, the users' own assembly, and the directives
//! for unwinding.

use std::ops::Range;

use clew_engine::{Fault, GlobalId};
use clew_machine::assembler::Chunk;
use clew_machine::compiled::ExceptionTable;
use clew_machine::{Syntax, TargetModule, UnwindTables};
use gimli::write::CallFrameInstruction;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::label_at;
use crate::exceptions::{ENCODINGS, ExceptionWriter, Tail, add_personality_pointer, header_for};
use crate::image::{Header, Image, Place, SectionId, SymbolId};
use crate::layout::PlacedFunction;
use crate::symbols::global_symbol;
use crate::{exception_index, frames};

/// The 32-bit distance to an exception table.
const NEAR_POINTER: u8 = gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0;

#[derive(Default)]
pub(crate) struct Listing {
    pub(super) preamble: &'static str,
    /// In the order in which each section has them.
    pub(super) entries: FxHashMap<SectionId, Vec<(u64, Entry)>>,
    /// The places that the entries name by [`label_at`].
    pub(super) labels: Vec<Place>,
    inserted: FxHashSet<SectionId>,
}

pub(super) enum Entry {
    /// The bytes from here to that offset are instructions.
    Code { end: u64 },
    /// They are those of this text.
    Statement { end: u64, chunk: Chunk },
    /// They only align what follows, to this power of two.
    Padding { end: u64, log2: u8 },
    /// Comes after the labels of its place.
    Line(Line),
    /// Comes before them, since it ends what lies before.
    Closing(Line),
    /// All of another section, likewise.
    Inserted(SectionId),
}

/// Text, and then the name of a symbol.
pub(super) struct Line(pub String, pub Option<SymbolId>);

struct Lister<'work, 'module> {
    listing: Listing,
    image: &'work mut Image<'module>,
    module: &'work TargetModule,
    syntax: &'static Syntax,
    exceptions: ExceptionWriter,
    personality_pointers: FxHashMap<GlobalId, SymbolId>,
    has_rules: bool,
    /// Where the last function of each section ends.
    ends: FxHashMap<SectionId, u64>,
}

impl Listing {
    /// Adds to the image the parts of the exception tables that are plain data.
    pub(crate) fn of(image: &mut Image, module: &TargetModule, functions: &[PlacedFunction]) -> Result<Self, Fault> {
        let has_index = image.machine.elf.unwind_tables == UnwindTables::ExceptionIndex;
        let has_rules = !has_index || frames::is_any_debugged(module, functions);
        let preamble = if has_index && has_rules { ".cfi_sections\t.debug_frame" } else { "" };
        let (listing, syntax) = (Self { preamble, ..Self::default() }, module.target.syntax());
        let (exceptions, personality_pointers, ends) = Default::default();
        let mut lister = Lister { listing, image, module, syntax, exceptions, personality_pointers, has_rules, ends };
        for function in functions {
            lister.add_padding(function);
            for fragment in function.fragments.iter().filter(|fragment| fragment.start == 0 || !fragment.is_empty()) {
                lister.add_fragment(function, fragment)?;
            }
        }
        Ok(lister.listing)
    }

    pub(super) fn is_inserted(&self, section: SectionId) -> bool {
        self.inserted.contains(&section)
    }
}

impl Lister<'_, '_> {
    fn add(&mut self, place: Place, entry: Entry) {
        self.listing.entries.entry(place.section).or_default().push((place.offset, entry));
    }

    fn line(&mut self, place: Place, text: impl Into<String>) {
        self.add(place, Entry::Line(Line(text.into(), None)));
    }

    fn closing(&mut self, place: Place, text: impl Into<String>) {
        self.add(place, Entry::Closing(Line(text.into(), None)));
    }

    fn label(&mut self, place: Place) -> String {
        self.listing.labels.push(place);
        label_at(self.syntax, place)
    }

    /// What lies before a function that has a prefix stays data.
    fn add_padding(&mut self, function: &PlacedFunction) {
        let Place { section, offset: end } = function.start;
        let offset = self.ends.insert(section, end + u64::from(function.size_with_bodies())).unwrap_or(0);
        let log2 = function.compiled.alignment_log2;
        if self.module.global(function.id).as_function().is_some_and(|item| item.prefix.is_empty()) {
            self.add(Place { section, offset }, Entry::Padding { end, log2 });
        }
    }

    fn add_fragment(&mut self, function: &PlacedFunction, fragment: &Range<u32>) -> Result<(), Fault> {
        let [start, end] = [fragment.start, fragment.end].map(|offset| function.start.plus(offset));
        let has_index = self.image.machine.elf.unwind_tables == UnwindTables::ExceptionIndex;
        let table = function.compiled.exceptions.as_ref().filter(|_| fragment.start == 0);
        if has_index {
            self.line(start, ".fnstart");
        }
        if self.has_rules {
            self.line(start, ".cfi_startproc");
        }
        if let Some(table) = table.filter(|_| !has_index) {
            self.name_table(function, table);
        }
        self.add_code(function, fragment)?;
        if self.has_rules {
            self.closing(end, ".cfi_endproc");
        }
        if has_index {
            self.add_index_entry(function, fragment, table)?;
        }
        Ok(())
    }

    fn add_code(&mut self, function: &PlacedFunction, fragment: &Range<u32>) -> Result<(), Fault> {
        let at = |offset: u32| function.start.plus(offset);
        let is_within = |offset: u32| fragment.contains(&offset) || offset == function.size() && fragment.start == 0;
        let mut rows = function
            .unwind_rows_of(fragment)
            .iter()
            .filter(|_| self.has_rules)
            .collect::<Vec<_>>()
            .into_iter()
            .peekable();
        let mut statements = function.compiled.statements.iter().filter(|statement| is_within(statement.code.start));
        let mut offset = fragment.start;
        loop {
            let statement = statements.next();
            let end = statement.map_or(fragment.end, |statement| statement.code.start);
            self.add(at(offset), Entry::Code { end: at(end).offset });
            while let Some(&(from, change)) = rows.next_if(|&&(from, _)| from <= end) {
                self.line(at(from), rule_text(frames::instruction(&self.image.machine.registers, change)?));
            }
            let Some(statement) = statement else { return Ok(()) };
            offset = statement.code.end;
            self.add(at(end), Entry::Statement { end: at(offset).offset, chunk: statement.chunk.clone() });
        }
    }

    fn name_table(&mut self, function: &PlacedFunction, table: &ExceptionTable) {
        let known = self.personality_pointers.entry(table.personality);
        let pointer = *known.or_insert_with(|| add_personality_pointer(self.image, self.module, table.personality));
        let encoding = if self.syntax.has_relative_frame_pointers { NEAR_POINTER } else { gimli::DW_EH_PE_absptr.0 };
        let personality = format!(".cfi_personality {}, ", gimli::DW_EH_PE_indirect.0 | encoding);
        self.add(function.start, Entry::Line(Line(personality, Some(pointer))));
        let section = self.image.section(header_for(self.image, self.module, function));
        let name = self.add_table(function, table, section);
        self.line(function.start, format!(".cfi_lsda {encoding}, {name}"));
    }

    fn add_index_entry(
        &mut self,
        function: &PlacedFunction,
        fragment: &Range<u32>,
        table: Option<&ExceptionTable>,
    ) -> Result<(), Fault> {
        let end = function.start.plus(fragment.end);
        let recipe = exception_index::recipe(&self.image.machine.registers, function.unwind_rows_of(fragment))?;
        if table.is_none() && !exception_index::can_unwind(self.module, function) {
            self.closing(end, ".cantunwind");
        } else if !recipe.is_empty() {
            let bytes: Vec<_> = recipe.iter().map(|byte| format!("{byte:#x}")).collect();
            self.closing(end, format!(".unwind_raw 0, {}", bytes.join(", ")));
        }
        if let Some(table) = table {
            self.add(end, Entry::Closing(Line(".personality\t".into(), Some(global_symbol(table.personality)))));
            self.closing(end, ".handlerdata");
            let header = Header { owner: Some(function.id), ..header_for(self.image, self.module, function) };
            let section = self.image.section(header);
            self.add_table(function, table, section);
            self.listing.inserted.insert(section);
            self.add(end, Entry::Inserted(section));
        }
        self.closing(end, ".fnend");
        Ok(())
    }

    /// Gives the table's label. Its start is text, so that the assembler works out the distances in the code.
    fn add_table(&mut self, function: &PlacedFunction, table: &ExceptionTable, section: SectionId) -> String {
        let tail = Tail::of(table, self.image.machine.elf.unwind_tables);
        let (actions, types_end) = (tail.actions.clone(), tail.types_end);
        let place = self.exceptions.append_tail(self.image, self.module, section, (table, tail));
        let name = format!("{}_table", self.syntax.private_label(function.id.index()));
        let start = self.label(function.start);
        self.line(place, format!("{name}:\n.byte\t{}, {}", ENCODINGS[0], ENCODINGS[1]));
        self.line(place, format!(".uleb128 {name}.tail+{types_end}-{name}.body\n{name}.body:"));
        self.line(
            place,
            format!(".byte\t{}\n.uleb128 {name}.tail-{name}.ranges\n{name}.ranges:", gimli::DW_EH_PE_uleb128.0),
        );
        for (range, action) in table.ranges.iter().zip(actions) {
            let [from, to, pad] = [range.code.start, range.code.end, range.pad.unwrap_or(0)]
                .map(|offset| self.label(function.start.plus(offset)));
            self.line(place, format!(".uleb128 {from}-{start}, {to}-{from}, {pad}-{start}, {action}"));
        }
        self.line(place, format!("{name}.tail:"));
        name
    }
}

fn rule_text(rule: CallFrameInstruction) -> String {
    use CallFrameInstruction::*;
    match rule {
        Cfa(base, offset) => format!(".cfi_def_cfa {}, {offset}", base.0),
        CfaRegister(base) => format!(".cfi_def_cfa_register {}", base.0),
        CfaOffset(offset) => format!(".cfi_def_cfa_offset {offset}"),
        Offset(saved, offset) => format!(".cfi_offset {}, {offset}", saved.0),
        Restore(saved) => format!(".cfi_restore {}", saved.0),
        _ => ".cfi_negate_ra_state".into(),
    }
}
