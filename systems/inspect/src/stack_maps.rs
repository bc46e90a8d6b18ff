//! Stack maps of version 3, as `.llvm_stackmaps` holds them.
//!
//! A running program gives [`StackMaps::parse`] the section as it is loaded, and then looks up a frame by its return
//! address. A tool that has a file uses [`Binary::stack_maps`], which applies the relocations first.

pub use clew_emit::stack_maps::SECTION_NAME;
use clew_emit::stack_maps::{ALIGNMENT, VERSION};
pub use clew_machine::compiled::stack_map::{LiveOut, Location, Record, Statepoint};
use clew_module::Error;
use gimli::Reader as _;
use serde::Serialize;

use super::{Binary, Reader, damaged};

/// The maps of every object that went into a section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct StackMaps {
    functions: Vec<Function>,
    /// The address of each record, with its function's index and its own, in order.
    #[serde(skip)]
    by_address: Vec<(u64, usize, usize)>,
}

/// A function that has records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol, if the maps came from [`Binary::stack_maps`].
    pub name: Option<String>,
    /// Its address. In an object, that only tells it from the others.
    pub address: u64,
    /// The bytes of its frame, without a return address that the call pushed; `None` if that varies.
    pub frame_size: Option<u64>,
    /// Its records.
    pub records: Vec<Record>,
}

impl Binary<'_> {
    /// The file's stack maps, with their functions' names. There are none without the section.
    pub fn stack_maps(&self) -> Result<StackMaps, Error> {
        let mut maps = StackMaps::parse(&self.contents(SECTION_NAME)?)?;
        for function in &mut maps.functions {
            function.name = Some(self.addresses.function_name(function.address));
        }
        Ok(maps)
    }
}

impl StackMaps {
    /// Reads a whole little-endian section, in which a linker has put one map after another.
    ///
    /// ```
    /// # mod clew_systems { pub use clew_inspect as inspect; }
    /// use clew_systems::inspect::stack_maps::{Location, StackMaps};
    ///
    /// fn deopt_values(section: &[u8], return_address: u64) -> Option<Vec<Location>> {
    ///     let maps = StackMaps::parse(section).ok()?;
    ///     let (_function, record) = maps.record_at(return_address)?;
    ///     Some(record.as_statepoint()?.deopt_values.to_vec())
    /// }
    /// ```
    pub fn parse(section: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(section, gimli::LittleEndian);
        let mut functions = Vec::new();
        while let Some(&version) = reader.first() {
            if reader.starts_with(&[0; ALIGNMENT]) {
                // Padding between two objects' maps.
                reader = reader.range_from(ALIGNMENT..);
            } else if version == VERSION {
                functions.extend(read_map(&mut reader).map_err(|flaw| damaged(SECTION_NAME, flaw))?);
            } else {
                return Err(Error::new(format!("{SECTION_NAME} has version {version}, and Clew reads {VERSION}")));
            }
        }
        let mut by_address = Vec::new();
        for (index, Function { address, records, .. }) in functions.iter().enumerate() {
            let addresses = records.iter().map(|record| address.wrapping_add(record.offset.into()));
            by_address.extend(addresses.enumerate().map(|(record, address)| (address, index, record)));
        }
        by_address.sort_unstable();
        Ok(Self { functions, by_address })
    }

    /// Every function, in the section's order.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The first record at an address of code, in logarithmic time.
    pub fn record_at(&self, address: u64) -> Option<(&Function, &Record)> {
        let &(found, function, record) =
            self.by_address.get(self.by_address.partition_point(|&(known, ..)| known < address))?;
        (found == address).then(|| (&self.functions[function], &self.functions[function].records[record]))
    }
}

#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error(transparent)]
    Read(#[from] gimli::Error),
    #[error("the functions don't have the {0} records that the header states")]
    RecordCount(u32),
    #[error("{0} is no kind of location")]
    Kind(u8),
    #[error("there is no constant {0}")]
    Constant(i32),
}

/// No count is trusted: each list grows only as its entries are read.
fn read_map(reader: &mut Reader) -> Result<Vec<Function>, Flaw> {
    reader.skip(4)?;
    let function_count = reader.read_u32()?;
    let constant_count = reader.read_u32()?;
    let record_count = reader.read_u32()?;
    let heads = (0..function_count).map(|_| Ok((reader.read_u64()?, reader.read_u64()?, reader.read_u64()?)));
    let heads: Vec<_> = heads.collect::<gimli::Result<_>>()?;
    let constants: Vec<_> = (0..constant_count).map(|_| reader.read_i64()).collect::<Result<_, _>>()?;
    if heads.iter().map(|head| u128::from(head.2)).sum::<u128>() != record_count.into() {
        return Err(Flaw::RecordCount(record_count));
    }
    let function = |(address, frame_size, count)| {
        let records = (0..count).map(|_| read_record(reader, &constants)).collect::<Result<_, _>>()?;
        Ok(Function { name: None, address, frame_size: (frame_size != u64::MAX).then_some(frame_size), records })
    };
    heads.into_iter().map(function).collect()
}

fn read_record(reader: &mut Reader, constants: &[i64]) -> Result<Record, Flaw> {
    let at_start = reader.len();
    let align = |reader: &mut Reader| {
        let taken = at_start - reader.len();
        reader.skip(taken.next_multiple_of(ALIGNMENT) - taken)
    };
    let read_count = |reader: &mut Reader| reader.skip(2).and_then(|()| reader.read_u16());
    let id = reader.read_u64()?;
    let offset = reader.read_u32()?;
    let locations = (0..read_count(reader)?).map(|_| read_location(reader, constants)).collect::<Result<_, _>>()?;
    align(reader)?;
    let live_outs = (0..read_count(reader)?).map(|_| read_live_out(reader)).collect::<Result<_, _>>()?;
    align(reader)?;
    Ok(Record::new(id, offset, locations, live_outs))
}

fn read_location(reader: &mut Reader, constants: &[i64]) -> Result<Location, Flaw> {
    let kind = reader.read_u8()?;
    reader.read_u8()?;
    let bytes = reader.read_u16()?;
    let register = reader.read_u16()?;
    reader.read_u16()?;
    let offset = reader.read_i32()?;
    Ok(match kind {
        1 => Location::Register { register, offset, bytes },
        2 => Location::Address { register, offset },
        3 => Location::Memory { register, offset, bytes },
        4 => Location::Constant { value: offset.into() },
        5 => Location::Constant { value: *constants.get(offset as usize).ok_or(Flaw::Constant(offset))? },
        _ => return Err(Flaw::Kind(kind)),
    })
}

fn read_live_out(reader: &mut Reader) -> gimli::Result<LiveOut> {
    let register = reader.read_u16()?;
    reader.read_u8()?;
    let bytes = reader.read_u8()?;
    Ok(LiveOut::new(register, bytes))
}
