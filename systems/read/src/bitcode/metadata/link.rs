//! Joins chunks: gives each node its id, and replaces each slot with what is in it.

use std::borrow::Cow;

use clew_engine::{GlobalId, MetadataId, Symbol, TextOffset};
use clew_module::Source;
use clew_module::metadata::{Content, Item, Key, Kind, Metadata, Numbering};
use clew_module::types::Types;
use clew_translate::accept::{self, judge};
use clew_translate::constants::{Constant, TypedConstant};
use clew_translate::{Attachment, Mention};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefMutIterator, ParallelIterator};

use super::chunk::{Chunk, wide_number};
use super::{Slot, Slots, VisibleSlots};
use crate::Result;
use crate::bitcode::constants::ConstantReader;
use crate::bitcode::outline::Outline;
use crate::bitcode::stream::damaged;
use crate::bitcode::tables::Tables;

/// What a constant is as a field, by its number as a value. Digits that it needs go in the buffer.
type ValueItem<'tables> = &'tables (dyn Fn(u64, &mut Vec<u8>) -> Item + Sync);

pub(in crate::bitcode) struct Linked {
    pub metadata: Metadata,
    pub named_lists: Vec<(Box<[u8]>, MetadataId)>,
    pub attachments: Vec<Attachment>,
    pub shared_slots: Slots,
    /// For each of the outline's bodies.
    pub body_slots: Vec<Slots>,
}

/// `bodies` has a chunk for each of the outline's.
pub(in crate::bitcode) fn link(
    source: &Source,
    outline: &Outline,
    shared: Chunk,
    bodies: Vec<Chunk>,
    value_item: ValueItem,
) -> Result<Linked> {
    let mut chunks = bodies;
    chunks.insert(0, shared);
    let (mut first_id, mut named_lists, mut slots) = (0, Vec::new(), Vec::with_capacity(chunks.len()));
    for chunk in &mut chunks {
        named_lists.extend(chunk.lists.drain(..).map(|(name, index)| (name, MetadataId::new(first_id + index))));
        slots.push(std::mem::take(&mut chunk.slots).counted_from(first_id));
        first_id += chunk.records.len();
    }
    let no_slots = Slots::default();
    let visible =
        |index: usize| VisibleSlots { shared: &slots[0], own: if index == 0 { &no_slots } else { &slots[index] } };
    let resolve = |(index, chunk): (usize, &mut Chunk)| chunk.resolve(index as u32, visible(index), value_item).err();
    if let Some(fault) = chunks.par_iter_mut().enumerate().filter_map(resolve).min_by_key(|fault| fault.text) {
        return Err(fault);
    }
    let mut attachments = Vec::new();
    for (index, chunk) in chunks.iter().enumerate() {
        let function = index.checked_sub(1).map(|body| outline.bodies[body].function);
        chunk.add_attachments(outline, function, visible(index), &mut attachments)?;
    }
    let shared_slots = slots.remove(0);
    Ok(Linked { metadata: join(source, chunks, first_id), named_lists, attachments, shared_slots, body_slots: slots })
}

/// What text makes of a constant in metadata: numbers and globals are kept.
pub(in crate::bitcode) fn value_item(tables: &Tables, types: &Types, value: u64, made_text: &mut Vec<u8>) -> Item {
    let Ok(TypedConstant { ty, constant, .. }) =
        ConstantReader::for_one_scalar(tables).scalar(value, types, TextOffset::default())
    else {
        return Item::Null;
    };
    let Some(held) = ty.held().filter(|held| !held.is_vector()) else { return Item::Null };
    match constant {
        Constant::Address(Symbol::Global(id), _) => Item::Global(id),
        Constant::Bits(bits) if held.bits() == 1 => Item::Integer(bits & 1),
        _ if let Some(bits) = constant.bits() => Item::Integer(bits),
        _ if held.is_integer() => {
            let words: Option<Vec<u64>> =
                (0..held.bits().div_ceil(64) as usize).map(|index| constant.word(index)).collect();
            words.map_or(Item::Null, |words| {
                wide_number(&words, held.bits().next_multiple_of(64).into(), false, made_text)
            })
        }
        _ => Item::Null,
    }
}

impl Slots {
    fn counted_from(mut self, first_id: usize) -> Self {
        for slot in &mut self.all {
            if let Slot::Node(id) = slot {
                *id = MetadataId::new(first_id + id.index());
            }
        }
        self
    }
}

impl Chunk {
    fn resolve(&mut self, index: u32, slots: VisibleSlots, value_item: ValueItem) -> Result<()> {
        for record in &mut self.records {
            let position = record.position;
            let fields = match &mut record.content {
                Content::Point(point, _) => {
                    for id in std::iter::once(&mut point.scope).chain(&mut point.inlined_at) {
                        *id = slots.node(id.index() as u64, position)?;
                    }
                    continue;
                }
                Content::Fields { chunk, first, count } => {
                    *chunk = index;
                    &mut self.fields[*first as usize..][..*count as usize]
                }
            };
            for field in fields {
                let item = match field.item() {
                    Item::Node(slot) => match slots.get(slot.index() as u64, position)? {
                        Slot::Node(id) => Item::Node(id),
                        Slot::Text { start, length } => Item::Text { start, length },
                        Slot::Value { value, .. } => mark_made(value_item(value.into(), &mut self.made_text)),
                        Slot::Arguments { .. } => Item::Null,
                    },
                    made => mark_made(made),
                };
                let is_default = matches!((field.key, item), (Key::Size | Key::Offset, Item::Integer(0)));
                field.set(if is_default { Item::Null } else { item });
            }
        }
        Ok(())
    }

    fn add_attachments(
        &self,
        outline: &Outline,
        function: Option<GlobalId>,
        slots: VisibleSlots,
        all: &mut Vec<Attachment>,
    ) -> Result<()> {
        for attachment in &self.attachments {
            let position = attachment.position;
            let global = attachment.global.map_or(function, |value| outline.ids.get(value as usize).copied());
            let global = global.ok_or_else(|| damaged(position, "metadata is attached to nothing"))?;
            let name = outline.metadata_kind(attachment.kind, position)?;
            let at_global = outline.globals[global.index()].position;
            if let Some(kind) = judge(accept::metadata::on_global(name), at_global, "metadata kind", name)? {
                all.push(Attachment {
                    global,
                    kind,
                    node: Mention { id: slots.node(attachment.slot, position)?, position: at_global },
                });
            }
        }
        Ok(())
    }
}

/// Marks a place in a chunk's `made_text`. The source is smaller than this.
const MADE: u32 = 1 << 31;

#[inline]
fn mark_made(item: Item) -> Item {
    match item {
        Item::Text { start, length: length @ 1.. } => Item::Text { start: start | MADE, length },
        other => other,
    }
}

fn join(source: &Source, chunks: Vec<Chunk>, count: usize) -> Metadata {
    let (mut records, mut fields, mut made_text) =
        (Vec::with_capacity(count), Vec::with_capacity(chunks.len()), Vec::new());
    for mut chunk in chunks {
        if !chunk.made_text.is_empty() {
            for field in &mut chunk.fields {
                if let Item::Text { start: start @ MADE.., length } = field.item() {
                    let start = start - MADE + (source.text().len() + made_text.len()) as u32;
                    field.set(Item::Text { start, length });
                }
            }
            made_text.append(&mut chunk.made_text);
        }
        records.append(&mut chunk.records);
        fields.push(chunk.fields);
    }
    let numbering = Numbering::default();
    let mut metadata =
        Metadata { source: source.clone(), decode: |text| Cow::Borrowed(text), made_text, records, fields, numbering };
    state_constant_bounds(&mut metadata);
    metadata
}

/// Replaces each bound of a generic subrange that is an expression for a constant with its number, as text does.
fn state_constant_bounds(metadata: &mut Metadata) {
    const SIGNED: Item = Item::Integer(gimli::DW_OP_consts.0 as i64);
    const STACK_VALUE: Item = Item::Integer(gimli::DW_OP_stack_value.0 as i64);
    let constant = |metadata: &Metadata, item| {
        let Item::Node(id) = item else { return None };
        let node = metadata.node(id);
        let words: Vec<Item> = node.items().take(4).collect();
        match (node.kind(), &words[..]) {
            (Kind::Expression, &[SIGNED, number] | &[SIGNED, number, STACK_VALUE]) => Some(number),
            _ => None,
        }
    };
    for index in 0..metadata.records.len() {
        let record = metadata.records[index];
        let (Kind::GenericSubrange, Content::Fields { chunk, first, count }) = (record.kind, record.content) else {
            continue;
        };
        for field in first as usize..(first + count) as usize {
            if let Some(number) = constant(metadata, metadata.fields[chunk as usize][field].item()) {
                metadata.fields[chunk as usize][field].set(number);
            }
        }
    }
}
