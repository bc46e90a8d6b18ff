//! Writes `.gcc_except_table`, from which a personality routine learns where an exception goes.
//!
//! Types and personality routines may be in a shared library, so the read-only tables reach them through pointers
//! that the dynamic linker fills in.

use clew_engine::{Clause, GlobalId};
use clew_machine::compiled::ExceptionTable;
use clew_machine::{TargetModule, UnwindTables};
use gimli::leb128::write::Leb128;
use object::elf;
use rustc_hash::FxHashMap;

use super::image::{Definition, Group, GroupId, Header, Image, ObjectSymbol, Place, SectionId, SymbolId};
use super::layout::PlacedFunction;
use super::sections::{Contents, symbol_name};
use super::symbols::global_symbol;

/// The 32-bit distance to a pointer.
pub(super) const THROUGH_POINTER: gimli::DwEhPe =
    gimli::DwEhPe(gimli::DW_EH_PE_indirect.0 | gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
const TYPE_BYTES: usize = 4;

/// Writes the tables of one object, which share their pointers.
#[derive(Default)]
pub(super) struct ExceptionWriter {
    type_pointers: FxHashMap<(GlobalId, Option<GroupId>), Place>,
}

impl ExceptionWriter {
    pub fn add_table(
        &mut self,
        image: &mut Image,
        module: &TargetModule,
        function: &PlacedFunction,
        table: &ExceptionTable,
    ) -> Place {
        let section = image.section(header_for(image, module, function));
        self.append_table(image, module, section, table)
    }

    /// Adds a table to the end of a section.
    pub fn append_table(
        &mut self,
        image: &mut Image,
        module: &TargetModule,
        section: SectionId,
        table: &ExceptionTable,
    ) -> Place {
        let tail = Tail::of(table, image.machine.elf.unwind_tables);
        let start = image.append(section, head(table, &tail), 1);
        self.append_tail(image, module, section, (table, tail));
        start
    }

    /// Adds the end of a table to a section.
    pub fn append_tail(
        &mut self,
        image: &mut Image,
        module: &TargetModule,
        section: SectionId,
        (table, tail): (&ExceptionTable, Tail),
    ) -> Place {
        let group = image[section].header.group;
        let start = image.append(section, tail.bytes, 1);
        for (offset, selector) in tail.type_fields {
            let Some(&Some(ty)) = table.types.get(selector.wrapping_sub(1)) else { continue };
            // Only a comdat's own sections may name what is local to it.
            let is_enclosed = module.global(ty).is_local() && module.global(ty).comdat.is_some();
            let group = if is_enclosed { group } else { None };
            let header = Header { group, ..Contents::Relocated.header() };
            let pointer = *self.type_pointers.entry((ty, group)).or_insert_with(|| add_pointer(image, header, ty));
            image.point_to(start.plus(offset as u64), TYPE_BYTES as u8, true, image.address_of(pointer));
        }
        start
    }
}

/// The section for the table of a function.
pub(super) fn header_for(image: &Image, module: &TargetModule, function: &PlacedFunction) -> Header {
    let code = &image[function.start.section].header;
    let mut header =
        Header { group: code.group, ..Header::new(".gcc_except_table", elf::SHT_PROGBITS, elf::SHF_ALLOC) };
    if code.name != b".text" {
        header.name = [&header.name[..], b".", symbol_name(module.global(function.id))].concat();
    }
    header
}

/// Defines `DW.ref.NAME`. All objects share that pointer, which lets the linker merge their common entries.
pub(super) fn add_personality_pointer(image: &mut Image, module: &TargetModule, routine: GlobalId) -> SymbolId {
    let global = module.global(routine);
    let name = [b"DW.ref.", symbol_name(global)].concat();
    let mut header = Contents::Data.header();
    header.name = [&header.name[..], b".", &name].concat();
    let symbol = image.add_symbol(ObjectSymbol::local(name, elf::STT_OBJECT, Definition::Undefined));
    if !global.is_local() {
        (image[symbol].binding, image[symbol].visibility) = (elf::STB_WEAK, elf::STV_HIDDEN);
        header.group = Some(GroupId::new(image.groups.len()));
        image.groups.push(Group { signature: symbol, deduplicates: true });
    }
    image[symbol].definition = Definition::At(add_pointer(image, header, routine));
    image[symbol].size = image.pointer_bytes().into();
    symbol
}

fn add_pointer(image: &mut Image, header: Header, target: GlobalId) -> Place {
    let section = image.section(header);
    let bytes = image.pointer_bytes();
    let place = image.append(section, vec![0; bytes.into()], bytes.into());
    image.point_to(place, bytes, false, (global_symbol(target), 0));
    place
}

/// The lists of types that filters allow.
struct Filters {
    /// Whether each entry is a word that leads to the type, rather than a selector.
    names_types: bool,
    bytes: Vec<u8>,
    /// The offset and the selector of each such word.
    type_fields: Vec<(usize, usize)>,
}

impl Filters {
    /// Adds a list, and gives its position.
    fn add(&mut self, selectors: impl Iterator<Item = usize>) -> usize {
        let start = self.bytes.len();
        for selector in selectors.chain([0]) {
            if self.names_types {
                self.type_fields.push((self.bytes.len(), selector));
                self.bytes.extend([0; TYPE_BYTES]);
            } else {
                add_unsigned(&mut self.bytes, selector);
            }
        }
        if self.names_types { start / TYPE_BYTES } else { start }
    }
}

/// What follows the ranges of a table: its actions, its types and its filters.
pub(super) struct Tail {
    /// With zeros for the types.
    bytes: Vec<u8>,
    /// The offset and the selector of each of those.
    type_fields: Vec<(usize, usize)>,
    pub types_end: usize,
    /// What each range says of its actions.
    pub actions: Vec<usize>,
}

impl Tail {
    pub fn of(table: &ExceptionTable, format: UnwindTables) -> Self {
        let names_types = format == UnwindTables::ExceptionIndex;
        let mut bytes = Vec::new();
        let mut filters = Filters { names_types, bytes: Vec::new(), type_fields: Vec::new() };
        let chains: Vec<usize> =
            table.handlers.iter().map(|clauses| add_actions(clauses, &mut bytes, &mut filters)).collect();
        let actions =
            table.ranges.iter().map(|range| range.handler.map_or(0, |handler| chains[handler.index()] + 1)).collect();
        let types_end = bytes.len() + table.types.len() * TYPE_BYTES;
        bytes.resize(types_end, 0);
        bytes.extend(filters.bytes);
        let caught = (1..=table.types.len()).map(|selector| (types_end - selector * TYPE_BYTES, selector));
        let allowed = filters.type_fields.into_iter().map(|(offset, selector)| (types_end + offset, selector));
        Self { bytes, type_fields: caught.chain(allowed).collect(), types_end, actions }
    }
}

/// Landing pads count from the function's start, so no base is given for them.
pub(super) const ENCODINGS: [u8; 2] = [gimli::DW_EH_PE_omit.0, THROUGH_POINTER.0];

/// The start of a table, up to the end of its ranges.
fn head(table: &ExceptionTable, tail: &Tail) -> Vec<u8> {
    let mut ranges = Vec::new();
    for (range, &action) in table.ranges.iter().zip(&tail.actions) {
        for field in [range.code.start as usize, range.code.len(), range.pad.unwrap_or(0) as usize, action] {
            add_unsigned(&mut ranges, field);
        }
    }
    let mut body = vec![gimli::DW_EH_PE_uleb128.0];
    add_unsigned(&mut body, ranges.len());
    body.extend(ranges);
    let mut bytes = ENCODINGS.to_vec();
    add_unsigned(&mut bytes, body.len() + tail.types_end);
    bytes.extend(body);
    bytes
}

/// Adds a chain of actions, and gives its offset. Each is a selector and then the distance to the next.
fn add_actions(clauses: &[Clause], actions: &mut Vec<u8>, filters: &mut Filters) -> usize {
    let start = actions.len();
    for (index, clause) in clauses.iter().enumerate() {
        let selector = match clause {
            Clause::Catch(selector) => i64::from(*selector),
            Clause::Cleanup => 0,
            Clause::Filter(selectors) => -1 - filters.add(selectors.iter().map(|&selector| selector as usize)) as i64,
        };
        actions.extend_from_slice(Leb128::signed(selector).bytes());
        actions.push(u8::from(index + 1 < clauses.len()));
    }
    start
}

fn add_unsigned(bytes: &mut Vec<u8>, number: usize) {
    bytes.extend_from_slice(Leb128::unsigned(number as u64).bytes());
}
