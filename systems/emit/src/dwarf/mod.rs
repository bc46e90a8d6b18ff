//! Writes the DWARF sections.
//!
//! The entries are made and written on one thread, so all else is kept off that thread: [`lines`] encodes the line
//! programs meanwhile, and [`prepare`] encodes each batch of functions' expressions while [`tree`] takes the batch
//! before. A function's records are dropped as it is prepared.

mod address_ranges;
mod arithmetic;
mod bytecode;
mod code;
mod declarations;
mod entries;
mod expressions;
mod files;
mod flags;
mod globals;
mod index;
mod lines;
mod lists;
mod omissions;
mod opaque;
mod pieces;
mod prepare;
mod tree;
mod types;
mod units;

use clew_engine::{Fault, Timings};
use clew_machine::{Options, TargetModule};
use gimli::SectionId;
use gimli::write::{DebugLine, DebugLineStr, DebugStr, LineProgram, LineStringTable, StringTable};
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use self::entries::{Entries, Value};
use self::files::c_string;
use self::index::Index;
use self::lines::LineTables;
use self::lists::{ListWriter, Lists};
pub use self::omissions::{Omission, Omissions};
use self::tree::Tree;
use self::units::{Described, Units};
use super::STAGE;
use super::image::Image;
use super::layout::PlacedFunction;
use super::relocated::{Contents, Relocated, gimli_fault};

/// How many functions are prepared at a time.
const BATCH_SIZE: usize = 64;
/// The version for a module that states none, as in LLVM.
const DEFAULT_VERSION: u16 = 4;

type Sections = Vec<(SectionId, Contents)>;

/// The sections as they grow.
struct Dwarf {
    encoding: gimli::Encoding,
    entries: Entries,
    ranges: ListWriter,
    locations: ListWriter,
    strings: StringTable,
    line_strings: LineStringTable,
    /// By unit: the header and the rows.
    line_programs: Vec<(LineProgram, Contents)>,
}

/// Adds the debug sections, if the module asks for any. Comes after all else that may reference a symbol.
pub(super) fn add_debug_sections(
    image: &mut Image,
    module: &TargetModule,
    options: &Options,
    functions: Vec<PlacedFunction>,
    timings: &mut Timings,
    mut omissions: Option<&mut Omissions>,
) -> Result<(), Fault> {
    let mut dwarf = Dwarf::new(image, module);
    let (units, functions) = Units::new(image, module, functions, &mut dwarf);
    if units.all.is_empty() {
        return Ok(());
    }
    if let Some(found) = &mut omissions {
        let index = Index::new(module, &units, &functions);
        for function in &functions {
            omissions::find(image, module, &units, &index, function, found);
        }
    }
    let too_deep = timings.measure(STAGE, "debug_entries", || describe(image, module, &units, functions, &mut dwarf));
    for scopes in too_deep.chunk_by(|first, second| first.0 == second.0) {
        let function = scopes[0].0;
        if let Some(found) = &mut omissions {
            found.extend(scopes.iter().map(|&(_, scope)| (function, Omission::Scope(scope))));
        }
        let name = module.global(function).display_name();
        timings.note(format!("{name}: {} scopes are nested too deep to be described", scopes.len()));
    }
    timings.measure(STAGE, "debug_sections", || {
        let (mut sections, unit_offsets) = dwarf.write(&units).map_err(gimli_fault)?;
        if options.debug_aranges {
            sections.push((SectionId::DebugAranges, address_ranges::address_ranges(image, &units, &unit_offsets)));
        }
        sections.into_iter().try_for_each(|(id, contents)| contents.add_to(image, id))
    })
}

impl Dwarf {
    fn new(image: &Image, module: &TargetModule) -> Self {
        let version = module.flags.dwarf_version.filter(|&version| version != 0).unwrap_or(DEFAULT_VERSION).clamp(2, 5);
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version, address_size: image.pointer_bytes() };
        Self {
            encoding,
            entries: Entries::new(encoding),
            ranges: ListWriter::section(Lists::Ranges, encoding),
            locations: ListWriter::section(Lists::Locations, encoding),
            strings: StringTable::default(),
            line_strings: LineStringTable::default(),
            line_programs: Vec::new(),
        }
    }

    fn string(&mut self, text: &[u8]) -> Value {
        let id = self.strings.add(c_string(text));
        Value::String(self.strings.offset(id).0)
    }

    /// Also gives each unit's offset in `.debug_info`.
    fn write(mut self, units: &Units) -> gimli::write::Result<(Sections, Vec<u32>)> {
        let mut lines = Contents::default();
        let mut strings = DebugStr(Relocated::default());
        let mut line_strings = DebugLineStr(Relocated::default());
        for (unit, (header, rows)) in units.all.iter().zip(self.line_programs) {
            let mut written = DebugLine(Relocated::default());
            header.write(&mut written, self.encoding, &mut self.line_strings, &mut self.strings)?;
            let start = lines.append(written.0.into());
            lines.append(rows);
            lines.state_length(start);
            self.entries.set(unit.root, gimli::DW_AT_stmt_list, Value::Offset(start));
        }
        self.strings.write(&mut strings)?;
        self.line_strings.write(&mut line_strings)?;
        let (sections, unit_offsets) = self.entries.write(units.all.iter().map(|unit| unit.root));
        let mut sections = Vec::from(sections);
        sections.push((SectionId::DebugStr, strings.0.into()));
        sections.push((SectionId::DebugLine, lines));
        sections.push((SectionId::DebugLineStr, line_strings.0.into()));
        sections.extend([self.ranges, self.locations].into_iter().filter_map(ListWriter::finish));
        Ok((sections, unit_offsets))
    }
}

/// Fills the units. Returns the scopes that are left out, each with its function.
fn describe(
    image: &Image,
    module: &TargetModule,
    units: &Units,
    mut functions: Vec<Described>,
    dwarf: &mut Dwarf,
) -> Vec<(clew_engine::GlobalId, usize)> {
    dwarf.entries.reserve(functions.iter().map(Described::entry_count).sum::<usize>() + module.metadata.limit() / 8);
    let (lines, files) = LineTables::take(&module.metadata, units, &mut functions, &mut dwarf.line_strings);
    let describe_entries = || {
        let index = Index::new(module, units, &functions);
        let mut tree = Tree::new(image, module, units, &index, files, dwarf);
        tree.declare_functions(&functions);
        let mut rest = functions.into_iter();
        let mut ready = Vec::new();
        while rest.len() + ready.len() != 0 {
            let batch: Vec<_> = rest.by_ref().take(BATCH_SIZE).collect();
            let prepare = |function| prepare::prepare(image, module, units, function);
            let add = || {
                for (function, lists) in ready {
                    tree.add_code(function, lists);
                }
            };
            ((), ready) = rayon::join(add, || batch.into_par_iter().map(prepare).collect());
        }
        tree.add_unit_lists();
        (tree.files, tree.too_deep)
    };
    let (rows, (files, too_deep)) = rayon::join(|| lines.encode(image, units), describe_entries);
    dwarf.line_programs = files.into_iter().map(|files| files.header).zip(rows).collect();
    too_deep
}
