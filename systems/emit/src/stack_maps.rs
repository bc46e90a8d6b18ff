//! Writes `.llvm_stackmaps`, in version 3.

use std::collections::BTreeMap;

use clew_engine::Interner;
use clew_machine::compiled::stack_map::{Location, Record};
use clew_machine::{Options, RelocationModel};
use object::elf;

use super::image::{Definition, GroupId, Header, Image, ObjectSymbol};
use super::layout::PlacedFunction;

/// The name of the section.
pub const SECTION_NAME: &str = ".llvm_stackmaps";
pub const VERSION: u8 = 3;
pub const ALIGNMENT: usize = 8;

const HEADER_BYTES: u64 = 16;
const FUNCTION_BYTES: u64 = 24;

/// One map for the object, and one for each comdat: the copy of a function that the linker keeps may be another's.
pub(super) fn add_stack_maps(image: &mut Image, options: &Options, functions: &[PlacedFunction]) {
    let mut by_group = BTreeMap::<Option<usize>, Vec<&PlacedFunction>>::new();
    for function in functions.iter().filter(|function| !function.compiled.stack_map.records.is_empty()) {
        let group = image[function.start.section].header.group;
        by_group.entry(group.map(GroupId::index)).or_default().push(function);
    }
    // Nothing refers to a map, and its addresses are absolute.
    let mut flags = elf::SHF_ALLOC | elf::SHF_GNU_RETAIN;
    if options.relocation_model == RelocationModel::Pic {
        flags |= elf::SHF_WRITE;
    }
    for (group, functions) in by_group {
        let header = Header { group: group.map(GroupId::new), ..Header::new(SECTION_NAME, elf::SHT_PROGBITS, flags) };
        let section = image.section(header);
        let start = image.append(section, encode(image.pointer_bytes(), &functions), ALIGNMENT as u64);
        image.add_symbol(ObjectSymbol::local(&b"__LLVM_StackMaps"[..], elf::STT_NOTYPE, Definition::At(start)));
        for (function, index) in functions.iter().zip(0_u64..) {
            let field = start.plus(HEADER_BYTES + index * FUNCTION_BYTES);
            image.point_to(field, image.pointer_bytes(), false, image.address_of(function.start));
        }
    }
}

/// A map with zeros for its functions' addresses.
fn encode(pointer_bytes: u8, functions: &[&PlacedFunction]) -> Vec<u8> {
    let maps = || functions.iter().map(|function| &function.compiled.stack_map);
    let mut records = RecordWriter { pointer_bytes, constants: Interner::default(), bytes: Vec::new() };
    for record in maps().flat_map(|map| &map.records) {
        records.add(record);
    }
    let counts = [functions.len(), records.constants.len(), maps().map(|map| map.records.len()).sum()];
    let heads = maps().flat_map(|map| [0, map.frame_size.unwrap_or(u64::MAX), map.records.len() as u64]);

    let mut bytes = vec![VERSION, 0, 0, 0];
    bytes.extend(counts.into_iter().flat_map(|count| (count as u32).to_le_bytes()));
    bytes.extend(heads.flat_map(u64::to_le_bytes));
    bytes.extend(records.constants.iter().flat_map(|constant| constant.to_le_bytes()));
    bytes.extend(records.bytes);
    bytes
}

struct RecordWriter {
    pointer_bytes: u8,
    /// Those that need more than 32 bits.
    constants: Interner<i64>,
    bytes: Vec<u8>,
}

impl RecordWriter {
    fn add(&mut self, record: &Record) {
        self.bytes.extend(record.id.to_le_bytes());
        self.bytes.extend(record.offset.to_le_bytes());
        self.bytes.extend([0, record.locations.len() as u16].into_iter().flat_map(u16::to_le_bytes));
        for &location in &record.locations {
            self.add_location(location);
        }
        self.align();
        self.bytes.extend([0, record.live_outs.len() as u16].into_iter().flat_map(u16::to_le_bytes));
        for live_out in &record.live_outs {
            self.bytes.extend(live_out.register.to_le_bytes());
            self.bytes.extend([0, live_out.bytes]);
        }
        self.align();
    }

    fn align(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
    }

    fn add_location(&mut self, location: Location) {
        let (kind, size, register, offset) = match location {
            Location::Register { register, offset, bytes } => (1, bytes, register, offset),
            Location::Address { register, offset } => (2, self.pointer_bytes.into(), register, offset),
            Location::Memory { register, offset, bytes } => (3, bytes, register, offset),
            Location::Constant { value } => match i32::try_from(value) {
                Ok(small) => (4, 8, 0, small),
                Err(_) => (5, 8, 0, self.constants.intern(&value) as i32),
            },
        };
        self.bytes.extend([kind, size, register, 0].into_iter().flat_map(u16::to_le_bytes));
        self.bytes.extend(offset.to_le_bytes());
    }
}
