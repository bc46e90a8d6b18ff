//! Makes the compile units, and finds the code of each.

use clew_engine::{MetadataId, UnitSet};
use clew_machine::TargetModule;
use clew_module::metadata::{Key, Node};
use rustc_hash::FxHashMap;

use super::Dwarf;
use super::entries::{EntryId, Value};
use crate::image::{Image, Place};
use crate::layout::PlacedFunction;

/// The `emissionKind` of a unit that is there only to give remarks their locations.
const NO_DEBUG: i64 = 0;

pub(super) struct Units {
    pub encoding: gimli::Encoding,
    pub all: Vec<Unit>,
    /// The registers that are wider than an address: the floating-point and vector ones.
    pub wide_units: UnitSet,
    indexes: FxHashMap<MetadataId, usize>,
}

pub(super) struct Unit {
    pub root: EntryId,
    pub node: MetadataId,
    /// Its code, in source order.
    pub runs: Vec<Run>,
    /// The offset of a 64-bit integer type, if addresses are narrower, for values that DWARF's untyped stack would
    /// cut short. Before version 5, typed operations are extensions that LLVM's tools reject.
    pub wide_type: Option<u64>,
}

/// Functions of one unit that follow one another in a section.
pub(super) struct Run {
    pub start: Place,
    pub size: u64,
}

/// A function that has debug information.
pub(super) struct Described {
    pub placed: PlacedFunction,
    pub subprogram: MetadataId,
    pub unit: usize,
    /// An index into its unit's runs.
    pub run: usize,
}

impl Described {
    /// About how many entries its code gets.
    pub fn entry_count(&self) -> usize {
        let compiled = &self.placed.compiled;
        let calls = compiled.call_sites.iter().map(|site| 1 + site.arguments.len()).sum::<usize>();
        calls + compiled.debug.scopes.len() + compiled.debug.variables.len()
    }
}

impl Units {
    /// Also gives the functions that belong to the units.
    pub fn new(
        image: &Image,
        module: &TargetModule,
        functions: Vec<PlacedFunction>,
        dwarf: &mut Dwarf,
    ) -> (Self, Vec<Described>) {
        let mut wide_units = UnitSet::EMPTY;
        for (_, register) in image.machine.registers.names {
            if register.bytes > dwarf.encoding.address_size && register.unit.is_tracked() {
                wide_units.insert(register.unit);
            }
        }
        let mut units = Self { encoding: dwarf.encoding, all: Vec::new(), wide_units, indexes: FxHashMap::default() };
        for node in module.compile_units.iter().map(|&id| module.metadata.node(id)) {
            if node.integer(Key::EmissionKind).unwrap_or(NO_DEBUG) != NO_DEBUG && !units.indexes.contains_key(&node.id)
            {
                units.indexes.insert(node.id, units.all.len());
                units.all.push(Unit::new(node, dwarf));
            }
        }
        let described = units.assign(module, functions);
        for unit in &mut units.all {
            unit.set_ranges(image, dwarf);
            let needs_wide_type = dwarf.encoding.address_size < 8 && dwarf.encoding.version >= 5;
            unit.wide_type = needs_wide_type.then(|| add_wide_type(unit.root, dwarf));
        }
        (units, described)
    }

    /// The index of a subprogram's unit, if it names one that is written.
    pub fn of_subprogram(&self, subprogram: Node) -> Option<usize> {
        self.indexes.get(&subprogram.node(Key::Unit)?.id).copied()
    }

    fn assign(&mut self, module: &TargetModule, functions: Vec<PlacedFunction>) -> Vec<Described> {
        let mut described = Vec::with_capacity(functions.len());
        let mut previous = None;
        for placed in functions.into_iter().filter(|placed| placed.size() != 0) {
            let subprogram = module.global(placed.id).as_function().and_then(|function| function.subprogram);
            let unit = subprogram.and_then(|subprogram| self.of_subprogram(module.metadata.node(subprogram)));
            let owner = Some((unit, placed.start.section));
            let continues = std::mem::replace(&mut previous, owner) == owner;
            let (Some(subprogram), Some(unit)) = (subprogram, unit) else { continue };
            let runs = &mut self.all[unit].runs;
            match runs.last_mut() {
                Some(run) if continues => run.size = placed.start.plus(placed.size()).offset - run.start.offset,
                _ => runs.push(Run { start: placed.start, size: placed.size().into() }),
            }
            // Outlined bodies lie between this function and the next, and belong to no line.
            if placed.fragments.len() != 1 {
                previous = None;
            }
            described.push(Described { placed, subprogram, unit, run: runs.len() - 1 });
        }
        described
    }
}

impl Unit {
    fn new(node: Node, dwarf: &mut Dwarf) -> Self {
        let root = dwarf.entries.add(None, gimli::DW_TAG_compile_unit);
        let file = node.node(Key::File);
        let texts = [
            (gimli::DW_AT_producer, node.text(Key::Producer)),
            (gimli::DW_AT_name, file.and_then(|file| file.text(Key::FileName))),
            (gimli::DW_AT_comp_dir, file.and_then(|file| file.text(Key::Directory))),
        ];
        for (name, text) in texts {
            let text = dwarf.string(&text.unwrap_or_default());
            dwarf.entries.set(root, name, text);
        }
        if let Some(language) = node.integer(Key::Language).or(node.integer(Key::LanguageName)) {
            dwarf.entries.set(root, gimli::DW_AT_language, Value::Unsigned((language as u16).into()));
        }
        // The line program is written last, and then this gets its true offset.
        dwarf.entries.set(root, gimli::DW_AT_stmt_list, Value::Offset(0));
        Self { root, node: node.id, runs: Vec::new(), wide_type: None }
    }

    /// Where the offsets of its lists count from, unless each list must give a base of its own.
    pub fn base(&self) -> Option<Place> {
        if let [run] = &self.runs[..] { Some(run.start) } else { None }
    }

    fn set_ranges(&self, image: &Image, dwarf: &mut Dwarf) {
        let attributes = match &self.runs[..] {
            [] => return,
            [run] => span_attributes(image, dwarf.encoding.version, run.start, run.size),
            runs => {
                let list = dwarf.ranges.runs(runs.iter().map(|run| (image.address_of(run.start), run.size)));
                [(gimli::DW_AT_low_pc, Value::Address(None)), (gimli::DW_AT_ranges, Value::Offset(list))]
            }
        };
        for (name, value) in attributes {
            dwarf.entries.set(self.root, name, value);
        }
    }
}

/// Returns its offset, which expressions need long before the unit is written, so it is the first child.
fn add_wide_type(root: EntryId, dwarf: &mut Dwarf) -> u64 {
    let entry = dwarf.entries.add(Some(root), gimli::DW_TAG_base_type);
    let name = dwarf.string(b"__uint64");
    dwarf.entries.set(entry, gimli::DW_AT_name, name);
    dwarf.entries.set(entry, gimli::DW_AT_encoding, Value::Unsigned(gimli::DW_ATE_unsigned.0.into()));
    dwarf.entries.set(entry, gimli::DW_AT_byte_size, Value::Unsigned(8));
    dwarf.entries.offset_of_first_child(root)
}

/// The attributes of an entry whose code is in one piece.
pub(super) fn span_attributes(image: &Image, version: u16, start: Place, size: u64) -> [(gimli::DwAt, Value); 2] {
    let end = if version >= 4 { Value::Length(size as u32) } else { code_address(image, start.plus(size)) };
    [(gimli::DW_AT_low_pc, code_address(image, start)), (gimli::DW_AT_high_pc, end)]
}

pub(super) fn code_address(image: &Image, place: Place) -> Value {
    Value::Address(Some(image.address_of(place)))
}
