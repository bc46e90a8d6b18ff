//! Makes the compile units, and finds the code of each.

use clew_engine::MetadataId;
use gimli::write::{Address, AttributeValue, Dwarf, LineProgram, Range, RangeList, UnitEntryId, UnitId};
use rustc_hash::FxHashMap;

use super::files::c_string;
use crate::module::Module;
use crate::module::metadata::{Key, Node};
use crate::write::image::{Image, Place};
use crate::write::layout::PlacedFunction;
use crate::write::relocated::address;

/// The version for a module that states none, as in LLVM.
const DEFAULT_VERSION: u16 = 4;
/// The `emissionKind` of a unit that is there only to give remarks their locations.
const NO_DEBUG: i64 = 0;

pub(super) struct Units {
    pub encoding: gimli::Encoding,
    pub all: Vec<Unit>,
    indexes: FxHashMap<MetadataId, usize>,
}

pub(super) struct Unit {
    pub id: UnitId,
    pub node: MetadataId,
    /// Its code, in source order.
    pub runs: Vec<Run>,
    /// A 64-bit integer type, if addresses are narrower, for values that DWARF's untyped stack would cut short.
    /// Before version 5, typed operations are extensions that LLVM's tools reject.
    pub wide_type: Option<UnitEntryId>,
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

impl Units {
    /// Also gives the functions that belong to the units.
    pub fn new(
        image: &Image,
        module: &Module,
        functions: Vec<PlacedFunction>,
        dwarf: &mut Dwarf,
    ) -> (Self, Vec<Described>) {
        let version = module.flags.dwarf_version.filter(|&version| version != 0).unwrap_or(DEFAULT_VERSION).clamp(2, 5);
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version, address_size: image.pointer_bytes() };
        let mut units = Self { encoding, all: Vec::new(), indexes: FxHashMap::default() };
        for node in module.compile_units.iter().map(|&id| module.metadata.node(id)) {
            if node.integer(Key::EmissionKind).unwrap_or(NO_DEBUG) != NO_DEBUG && !units.indexes.contains_key(&node.id)
            {
                units.indexes.insert(node.id, units.all.len());
                units.all.push(Unit::new(node, encoding, dwarf));
            }
        }
        let described = units.assign(module, functions);
        units.all.iter().for_each(|unit| unit.set_ranges(image, dwarf.units.get_mut(unit.id)));
        (units, described)
    }

    /// The index of a subprogram's unit, if it names one that is written.
    pub fn of_subprogram(&self, subprogram: Node) -> Option<usize> {
        self.indexes.get(&subprogram.node(Key::Unit)?.id).copied()
    }

    fn assign(&mut self, module: &Module, functions: Vec<PlacedFunction>) -> Vec<Described> {
        let (mut described, mut previous) = (Vec::with_capacity(functions.len()), None);
        for placed in functions.into_iter().filter(|placed| placed.size() != 0) {
            let subprogram = module.global(placed.id).as_function().and_then(|function| function.subprogram);
            let unit = subprogram.and_then(|subprogram| self.of_subprogram(module.metadata.node(subprogram)));
            let owner = Some((unit, placed.start.section));
            let continues = std::mem::replace(&mut previous, owner) == owner;
            let (Some(subprogram), Some(unit)) = (subprogram, unit) else { continue };
            let runs = &mut self.all[unit].runs;
            match runs.last_mut().filter(|_| continues) {
                Some(run) => run.size = placed.start.plus(placed.size()).offset - run.start.offset,
                None => runs.push(Run { start: placed.start, size: placed.size().into() }),
            }
            // Outlined bodies lie between this function and the next, and belong to no line.
            previous = previous.filter(|_| placed.fragments.len() == 1);
            described.push(Described { placed, subprogram, unit, run: runs.len() - 1 });
        }
        described
    }
}

impl Unit {
    fn new(node: Node, encoding: gimli::Encoding, dwarf: &mut Dwarf) -> Self {
        let mut unit = gimli::write::Unit::new(encoding, LineProgram::none());
        let (root, file) = (unit.root(), node.node(Key::File));
        let texts = [
            (gimli::DW_AT_producer, node.text(Key::Producer)),
            (gimli::DW_AT_name, file.and_then(|file| file.text(Key::FileName))),
            (gimli::DW_AT_comp_dir, file.and_then(|file| file.text(Key::Directory))),
        ];
        for (name, text) in texts {
            let text = dwarf.strings.add(c_string(&text.unwrap_or_default()));
            unit.get_mut(root).set(name, AttributeValue::StringRef(text));
        }
        if let Some(language) = node.integer(Key::Language) {
            unit.get_mut(root).set(gimli::DW_AT_language, AttributeValue::Data2(language as u16));
        }
        let wide_type = (encoding.address_size < 8 && encoding.version >= 5).then(|| {
            let id = unit.add(root, gimli::DW_TAG_base_type);
            let entry = unit.get_mut(id);
            entry.set(gimli::DW_AT_name, AttributeValue::StringRef(dwarf.strings.add("__uint64")));
            entry.set(gimli::DW_AT_encoding, AttributeValue::Encoding(gimli::DW_ATE_unsigned));
            entry.set(gimli::DW_AT_byte_size, AttributeValue::Udata(8));
            id
        });
        Self { id: dwarf.units.add(unit), node: node.id, runs: Vec::new(), wide_type }
    }

    /// Where the offsets of its lists count from, unless each list must give a base of its own.
    pub fn base(&self) -> Option<Place> {
        if let [run] = &self.runs[..] { Some(run.start) } else { None }
    }

    fn set_ranges(&self, image: &Image, unit: &mut gimli::write::Unit) {
        let (root, version) = (unit.root(), unit.version());
        let attributes = match &self.runs[..] {
            [] => return,
            [run] => span_attributes(image, version, run.start, run.size),
            runs => {
                let range =
                    |run: &Run| Range::StartLength { begin: address(image.address_of(run.start)), length: run.size };
                let ranges = AttributeValue::RangeListRef(unit.ranges.add(RangeList(runs.iter().map(range).collect())));
                [(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0))), (gimli::DW_AT_ranges, ranges)]
            }
        };
        attributes.into_iter().for_each(|(name, value)| unit.get_mut(root).set(name, value));
    }
}

/// The attributes of an entry whose code is in one piece.
pub(super) fn span_attributes(
    image: &Image,
    version: u16,
    start: Place,
    size: u64,
) -> [(gimli::DwAt, AttributeValue); 2] {
    let end = if version >= 4 { AttributeValue::Data4(size as u32) } else { code_address(image, start.plus(size)) };
    [(gimli::DW_AT_low_pc, code_address(image, start)), (gimli::DW_AT_high_pc, end)]
}

pub(super) fn code_address(image: &Image, place: Place) -> AttributeValue {
    AttributeValue::Address(address(image.address_of(place)))
}
