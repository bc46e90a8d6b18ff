//! Reads the records of a block of metadata.

use clew_engine::{MetadataId, SourceAtom, SourcePoint, TextOffset};
use clew_module::metadata::{self, Content, Field, Item, Key, Kind};
use clew_translate::accept::unsupported;

use super::layouts::{self, Form, Layout, code};
use super::{Slot, Slots};
use crate::bitcode::outline::{Outline, block};
use crate::bitcode::stream::{Record, Stream, signed};
use crate::{Result, names};

/// Nodes that still name everything by its slot.
#[derive(Default)]
pub(in crate::bitcode) struct Chunk {
    pub(super) slots: Slots,
    pub(super) records: Vec<metadata::Record>,
    /// An [`Item::Node`] holds a slot, and an [`Item::Text`] is in `made_text`.
    pub(super) fields: Vec<Field>,
    pub(super) made_text: Vec<u8>,
    /// The name and the index of each named list.
    pub(super) lists: Vec<(Box<[u8]>, usize)>,
    pub(super) attachments: Vec<RawAttachment>,
}

/// Metadata on a global.
pub(super) struct RawAttachment {
    /// Its number as a value. `None` for the function that the chunk is in.
    pub global: Option<u64>,
    pub kind: u64,
    pub slot: u64,
    pub position: TextOffset,
}

impl Chunk {
    /// The metadata that all bodies share.
    pub fn of_module(outline: &Outline) -> Result<Self> {
        let mut chunk = Self::default();
        for stream in outline.streams(block::METADATA) {
            chunk.read(stream)?;
        }
        Ok(chunk)
    }

    pub fn read(&mut self, mut stream: Stream) -> Result<()> {
        let (mut record, mut list_name) = (Record::default(), Vec::new());
        while stream.next_record(&mut record)? {
            match record.code {
                code::STRINGS => self.add_strings(&record, &stream)?,
                code::VALUE => {
                    self.slots.all.push(Slot::Value { ty: narrow(record.get(0)?), value: narrow(record.get(1)?) })
                }
                code::ARGUMENTS => {
                    let (first, count) = (self.slots.arguments.len() as u32, record.operands.len() as u32);
                    self.slots.arguments.extend_from_slice(&record.operands);
                    self.slots.all.push(Slot::Arguments { first, count });
                }
                code::NAME => list_name = record.text(0),
                code::NAMED_LIST => {
                    let first = self.fields.len();
                    self.fields.extend(
                        record.operands.iter().map(|&slot| Field::new(Key::Element, Item::Node(unlinked(slot)))),
                    );
                    self.lists.push((std::mem::take(&mut list_name).into(), self.records.len()));
                    self.add_record(Kind::Tuple, self.fields_since(first), &record);
                }
                code::GLOBAL_ATTACHMENTS => self.attach(Some(record.get(0)?), record.rest(1), record.position),
                code::INDEX_OFFSET | code::INDEX => {}
                _ => {
                    let (kind, content) = self.node(&record)?;
                    self.slots.all.push(Slot::Node(MetadataId::new(self.records.len())));
                    self.add_record(kind, content, &record);
                }
            }
        }
        Ok(())
    }

    /// Takes pairs of a kind and a slot for a global, or else for the function that this chunk is in.
    pub fn attach(&mut self, global: Option<u64>, pairs: &[u64], position: TextOffset) {
        let (pairs, _) = pairs.as_chunks();
        self.attachments.extend(pairs.iter().map(|&[kind, slot]| RawAttachment { global, kind, slot, position }));
    }

    /// The blob has the lengths of the strings, and then their characters.
    fn add_strings(&mut self, record: &Record, outer: &Stream) -> Result<()> {
        let (count, blob) = (record.get(0)?, record.blob.clone());
        let mut start = blob.start + (record.get(1)? as usize).min(blob.len());
        let mut lengths = outer.over(blob.start..start);
        for _ in 0..count {
            let has_length = lengths.remaining_bits() > 0;
            let length = lengths.variable(6) as usize;
            if !has_length || length > blob.end - start {
                return Err(record.damaged("a string is cut short"));
            }
            self.slots.all.push(Slot::Text { start: start as u32, length: length as u32 });
            start += length;
        }
        Ok(())
    }

    fn add_record(&mut self, kind: Kind, content: Content, record: &Record) {
        self.records.push(metadata::Record { kind, position: record.position, number: None, content });
    }

    fn fields_since(&self, first: usize) -> Content {
        Content::Fields { chunk: 0, first: first as u32, count: (self.fields.len() - first) as u32 }
    }

    #[inline]
    fn node(&mut self, record: &Record) -> Result<(Kind, Content)> {
        let first = self.fields.len();
        let kind = match record.code {
            code::LOCATION => return Ok((Kind::Location, location(record)?)),
            code::TUPLE | code::DISTINCT_TUPLE => {
                self.fields.extend(record.operands.iter().map(|&operand| Field::new(Key::Element, reference(operand))));
                Kind::Tuple
            }
            code::EXPRESSION => {
                self.fields
                    .extend(record.rest(1).iter().map(|&word| Field::new(Key::Element, Item::Integer(word as i64))));
                Kind::Expression
            }
            other => {
                let refusal = || unsupported(record.position, format_args!("the metadata with the code {other}"));
                let (kind, layout) = layouts::of(other).ok_or_else(refusal)?;
                self.add_fields(kind, layout, record);
                self.add_irregular_fields(kind, record)?;
                kind
            }
        };
        Ok((kind, self.fields_since(first)))
    }

    #[inline]
    fn add_fields(&mut self, kind: Kind, layout: Layout, record: &Record) {
        for &(index, key, form) in layout {
            let operand = record.optional(index);
            let number = Item::Integer(operand as i64);
            let (key, item) = match form {
                Form::Stated => (key, number),
                Form::Text if operand == 0 => (key, Item::Text { start: 0, length: 0 }),
                _ if operand == 0 => continue,
                Form::Reference | Form::Text => (key, reference(operand)),
                Form::Size(bit) if record.optional(0) & bit != 0 => (key, reference(operand)),
                Form::Number | Form::Size(_) => (key, number),
                Form::Optional => (key, Item::Integer(operand.wrapping_sub(1) as i64)),
                Form::Tag(usual) if operand == usual.0.into() => continue,
                Form::Tag(_) if names::is_tag(operand) => (key, number),
                Form::Encoding if names::is_encoding(operand) => (key, number),
                Form::Convention if names::is_convention(operand) => (key, number),
                Form::Language if let Some(language) = language(operand) => language,
                Form::Tag(_) | Form::Encoding | Form::Unknown if kind.shapes_values() => {
                    (Key::Unknown, Item::Integer(1))
                }
                Form::Tag(_) | Form::Encoding | Form::Unknown | Form::Convention | Form::Language => continue,
            };
            self.fields.push(Field::new(key, item));
        }
    }

    /// Adds the fields that aren't one operand each.
    #[inline]
    fn add_irregular_fields(&mut self, kind: Kind, record: &Record) -> Result<()> {
        const VIRTUALITY: u64 = 3;
        const RATIONAL: u64 = 2;
        let has_second_bit = record.optional(0) & 2 != 0;
        match kind {
            Kind::Namespace if has_second_bit => self.fields.push(Field::new(Key::ExportSymbols, Item::Integer(1))),
            Kind::Subprogram if record.optional(9) & VIRTUALITY != 0 && record.optional(10) == 0 => {
                self.fields.push(Field::new(Key::VirtualIndex, Item::Integer(0)));
            }
            Kind::Enumerator => {
                self.add_wide_number(Key::Value, record.rest(3), record.get(1)?, has_second_bit);
                if has_second_bit {
                    self.fields.push(Field::new(Key::IsUnsigned, Item::Integer(1)));
                }
            }
            Kind::FixedPointType if record.optional(7) == RATIONAL => {
                let is_unsigned = record.optional(5) != gimli::DW_ATE_signed_fixed.0.into();
                let mut rest = record.rest(9);
                for key in [Key::Numerator, Key::Denominator] {
                    let split = rest
                        .split_first()
                        .and_then(|(&size, words)| Some((size as u32, words.split_at_checked((size >> 32) as usize)?)));
                    let (bits, (words, after)) = split.ok_or_else(|| record.damaged("a number is cut short"))?;
                    self.add_wide_number(key, words, bits.into(), is_unsigned);
                    rest = after;
                }
            }
            Kind::FixedPointType if record.optional(8) != 0 => {
                self.fields.push(Field::new(Key::Factor, Item::Integer((record.optional(8) as i32).into())));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_wide_number(&mut self, key: Key, operands: &[u64], bits: u64, is_unsigned: bool) {
        let words: Vec<u64> = operands.iter().map(|&operand| signed(operand) as u64).collect();
        let item = wide_number(&words, bits, is_unsigned, &mut self.made_text);
        self.fields.push(Field::new(key, item));
    }
}

/// The integer with these words, lowest first. If 64 bits can't hold it, its digits are added to `made_text`.
///
/// DWARF has no form for more than 128 bits that debuggers read, so a number that needs more is left out.
pub(super) fn wide_number(words: &[u64], bits: u64, is_unsigned: bool, made_text: &mut Vec<u8>) -> Item {
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    let (low, spare) = (word(0) | word(1) << 64, 128 - bits.clamp(1, 128));
    let value = (low << spare) as i128 >> spare;
    let is_negative = !is_unsigned && value < 0;
    let fits = |(index, &word): (usize, &u64)| {
        let used = bits.saturating_sub(64 * index as u64).min(64);
        word == if is_negative && used > 0 { u64::MAX >> (64 - used) } else { 0 }
    };
    if !words.iter().enumerate().skip(2).all(fits) || is_negative && (words.len() as u64) < bits.div_ceil(64) {
        return Item::Null;
    }
    let digits = match (is_negative, i64::try_from(value), u64::try_from(low)) {
        (true, Ok(small), _) => return Item::Integer(small),
        (false, _, Ok(small)) => return Item::Integer(small as i64),
        (true, ..) => value.to_string(),
        (false, ..) => low.to_string(),
    };
    let item = Item::Text { start: made_text.len() as u32, length: digits.len() as u32 };
    made_text.extend_from_slice(digits.as_bytes());
    item
}

#[inline]
fn location(record: &Record) -> Result<Content> {
    let (line, column) = (record.get(1)? as u32, record.get(2)? as u32);
    let (scope, inlined_at) = (unlinked(record.get(3)?), record.get(4)?.checked_sub(1).map(unlinked));
    let atom = SourceAtom::new(record.optional(6) as i64, record.optional(7) as i64);
    Ok(Content::Point(SourcePoint { line, column, scope, inlined_at }, atom))
}

/// The highest bit marks one of DWARF 6's language names.
fn language(operand: u64) -> Option<(Key, Item)> {
    const IS_NAME: u64 = 1 << 63;
    if operand & IS_NAME != 0 {
        return Some((Key::LanguageName, Item::Integer(names::language_of_name(operand & !IS_NAME)? as i64)));
    }
    names::is_language(operand).then_some((Key::Language, Item::Integer(operand as i64)))
}

#[inline]
fn reference(operand: u64) -> Item {
    operand.checked_sub(1).map_or(Item::Null, |slot| Item::Node(unlinked(slot)))
}

#[inline]
fn unlinked(slot: u64) -> MetadataId {
    MetadataId::new(narrow(slot) as usize)
}

/// No file has this many of anything, so a number that is cut to it still names nothing.
#[inline]
fn narrow(number: u64) -> u32 {
    number.min((u32::MAX - 1).into()) as u32
}
