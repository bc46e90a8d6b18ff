//! Constants. One may name another that comes later, so a list keeps their records until one is asked for.

mod reader;

use std::ops::Range;

use clew_engine::{TextOffset, Type, sign_extend};
use clew_module::types::IrType;
pub(super) use reader::ConstantReader;

use super::stream::{Block, Record, Stream, signed};
use super::tables::Tables;
use super::types::{TypeList, TypeNumber};
use crate::Result;

mod code {
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEFINED: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_ELEMENT_ADDRESS: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const COMPARE: u64 = 17;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const IN_BOUNDS_ELEMENT_ADDRESS: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const DATA: u64 = 22;
    pub const ELEMENT_ADDRESS_WITH_INDEX: u64 = 24;
    pub const NEGATE: u64 = 25;
    pub const POISON: u64 = 26;
    pub const LOCAL_EQUIVALENT: u64 = 27;
    pub const NO_CFI: u64 = 29;
    pub const ASSEMBLY: u64 = 30;
    pub const ELEMENT_ADDRESS_WITH_RANGE: u64 = 31;
    pub const ELEMENT_ADDRESS: u64 = 32;
    pub const SIGNED_POINTER: u64 = 33;
    pub const SIGNED_POINTER_WITH_SYMBOL: u64 = 34;
}

/// The constants of a module or of a body, in the order of their numbers as values.
#[derive(Default)]
pub(super) struct ConstantList {
    entries: Vec<Entry>,
    operands: Vec<u64>,
    characters: Vec<u8>,
    pub taken_blocks: Vec<TakenBlock>,
}

struct Entry {
    ty: TypeNumber,
    form: Form,
}

enum Form {
    /// A scalar integer of up to 64 bits, which most are.
    Integer(IrType, i64),
    /// A span of `characters`.
    String(Range<usize>),
    /// A code, and a span of `operands`.
    Record(u64, Range<usize>),
}

/// A `blockaddress`.
pub(super) struct TakenBlock {
    /// Its number as a value.
    pub function: u64,
    pub block: u64,
    pub position: TextOffset,
}

impl TakenBlock {
    /// `None` if the record of a constant is anything else.
    pub fn of(record: &Record) -> Option<Self> {
        let (code::BLOCK_ADDRESS, &[_, function, block]) = (record.code, &record.operands[..]) else { return None };
        Some(Self { function, block, position: record.position })
    }
}

impl ConstantList {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Reads the blocks of a body's own constants.
    pub fn of_body(bytes: &[u8], tables: &Tables, blocks: &[Block]) -> Result<Self> {
        let mut list = Self::default();
        for block in blocks {
            list.read(Stream::new(bytes, block, &tables.info), &tables.types)?;
        }
        Ok(list)
    }

    /// The values that the constants are made of.
    pub fn named_values(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().flat_map(|entry| {
            let (code, operands) = match &entry.form {
                Form::Record(code, span) => (*code, &self.operands[span.clone()]),
                Form::Integer(..) | Form::String(_) => (code::DATA, &[][..]),
            };
            let (values, step) = match (code, operands) {
                (code::AGGREGATE | code::SELECT, all) => (all, 1),
                (code::CAST, [_, _, source @ ..]) | (code::LOCAL_EQUIVALENT | code::NO_CFI, [_, source @ ..]) => {
                    (source, 1)
                }
                (code::BINARY | code::COMPARE, [_, _, _, ..]) => (&operands[1..3], 1),
                // Each value follows its type.
                (code::PLAIN_ELEMENT_ADDRESS | code::IN_BOUNDS_ELEMENT_ADDRESS, [_, _, rest @ ..])
                | (code::ELEMENT_ADDRESS | code::ELEMENT_ADDRESS_WITH_INDEX, [_, _, _, rest @ ..]) => (rest, 2),
                _ => (&[][..], 1),
            };
            values.iter().copied().step_by(step)
        })
    }

    pub fn read(&mut self, mut stream: Stream, types: &TypeList) -> Result<()> {
        // A block starts with `i32` as its type.
        let (mut record, mut ty, mut small_integer) = (Record::default(), types.number_of_i32(), Some(Type::I32));
        while stream.next_record(&mut record)? {
            let form = match (record.code, small_integer) {
                (code::SET_TYPE, _) => {
                    ty = record.get(0)?;
                    small_integer = match types.get(ty, record.position) {
                        Ok(IrType::Number(held)) if held.is_integer() && held.bits() <= 64 => Some(held),
                        _ => None,
                    };
                    continue;
                }
                (code::NULL, Some(held)) => Form::Integer(IrType::Number(held), 0),
                (code::INTEGER, Some(held)) => {
                    Form::Integer(IrType::Number(held), sign_extend(signed(record.get(0)?), held.bits()))
                }
                (code::STRING | code::C_STRING, _) => {
                    let start = self.characters.len();
                    self.characters.extend(record.operands.iter().map(|&character| character as u8));
                    if record.code == code::C_STRING {
                        self.characters.push(0);
                    }
                    Form::String(start..self.characters.len())
                }
                (code, _) => {
                    let start = self.operands.len();
                    self.operands.extend_from_slice(&record.operands);
                    self.taken_blocks.extend(TakenBlock::of(&record));
                    Form::Record(code, start..self.operands.len())
                }
            };
            self.entries.push(Entry { ty, form });
        }
        Ok(())
    }
}
