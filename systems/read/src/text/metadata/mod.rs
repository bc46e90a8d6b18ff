//! Reads metadata: chunks of definitions in parallel, each knowing only numbers, which are linked at the end.

mod nodes;

use clew_engine::{Fault, MetadataId, TextOffset};
use clew_module::Source;
use clew_module::metadata::{Content, Item, Metadata, Node, Numbering, Record};
use memchr::memmem;
use nodes::{Chunk, INLINE};
pub(super) use nodes::{expression_words, node_number};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelIterator};

use super::Result;
use super::cursor::Cursor;
use super::parser::Names;

/// How much text one task reads.
const CHUNK_BYTES: usize = 128 << 10;

/// The metadata read so far.
#[derive(Default)]
pub(super) struct Chunks {
    /// The nodes that are written in place on globals. These get the first ids.
    attached: Chunk,
    defined: Vec<Chunk>,
}

/// A node that a global names.
pub(super) struct Reference {
    /// A number, or with [`INLINE`] an id.
    raw: u32,
    pub position: TextOffset,
}

/// Lists such as `!llvm.ident`, each with its name.
pub(super) type NamedLists = Vec<(Box<[u8]>, MetadataId)>;

impl Chunks {
    /// Reads definitions until something else comes.
    ///
    /// Chunks start at lines that start with `!`. That is a guess, so a chunk counts only if the one before it ends
    /// exactly there. The guesses made at once grow with the run, which bounds what is wasted past its end.
    pub fn read_run(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut count = 1;
        while cursor.peek() == b'!' {
            let spans = guess_spans(*cursor, count);
            let outcomes: Vec<_> = spans.par_iter().map(|&(start, end)| Chunk::read(start, end)).collect();
            count *= 16;
            for ((start, _), outcome) in spans.iter().zip(outcomes) {
                if start.offset() != cursor.offset() {
                    count = 1;
                    break;
                }
                let (chunk, end) = outcome?;
                self.defined.push(chunk);
                cursor.seek(end);
            }
        }
        Ok(())
    }

    pub fn read_reference(&mut self, cursor: &mut Cursor) -> Result<Reference> {
        Ok(Reference { position: cursor.position(), raw: self.attached.reference(cursor, 0)? })
    }

    /// Turns numbers into ids and names into globals.
    pub fn link(self, source: &Source, names: Names) -> Result<(Metadata, NamedLists)> {
        let mut chunks = self.defined;
        chunks.insert(0, self.attached);
        let (mut base, mut bases, mut lists) = (0, Vec::new(), Vec::new());
        for chunk in &mut chunks {
            bases.push(base);
            lists.extend(chunk.lists.drain(..).map(|(name, record)| (name, MetadataId::new(base + record))));
            base += chunk.records.len();
        }
        let numbering = Numbering::of(chunks.iter().flat_map(|chunk| &chunk.records), base).map_err(|record| {
            Fault::input(record.position, format!("`!{}` is defined twice", record.number.unwrap_or_default()))
        })?;
        let link =
            |(chunk, &base): (&mut Chunk, &usize)| link_chunk(chunk, base, &numbering, source.text(), names).err();
        if let Some(fault) = chunks.par_iter_mut().zip(&bases).filter_map(link).min_by_key(|fault| fault.text) {
            return Err(fault);
        }
        let (mut records, mut fields) = (Vec::with_capacity(base), Vec::with_capacity(chunks.len()));
        for (chunk, index) in chunks.into_iter().zip(0..) {
            records.extend(chunk.records.into_iter().map(|record| match record.content {
                Content::Fields { first, count, .. } => {
                    Record { content: Content::Fields { chunk: index, first, count }, ..record }
                }
                Content::Point(..) => record,
            }));
            fields.push(chunk.fields);
        }
        let metadata = Metadata {
            source: source.clone(),
            decode: crate::text::unescape,
            made_text: Vec::new(),
            records,
            fields,
            numbering,
        };
        Ok((metadata, lists))
    }
}

/// Where each of up to `count` chunks may start, and the offset at which it ends.
fn guess_spans(mut cursor: Cursor, count: usize) -> Vec<(Cursor, usize)> {
    let mut spans = Vec::new();
    while spans.len() < count && !cursor.is_at_end() {
        let (start, rest) = (cursor, cursor.rest());
        let window = if count > 1 { rest.get(CHUNK_BYTES..rest.len().min(2 * CHUNK_BYTES)) } else { None };
        let Some(newline) = window.and_then(|window| memmem::find(window, b"\n!")) else {
            spans.push((start, start.offset() + CHUNK_BYTES));
            break;
        };
        cursor.advance(CHUNK_BYTES + newline);
        spans.push((start, cursor.offset()));
    }
    spans
}

fn link_chunk(chunk: &mut Chunk, base: usize, numbering: &Numbering, text: &[u8], names: Names) -> Result<()> {
    for record in &mut chunk.records {
        let position = record.position;
        let link = |id: &mut MetadataId| {
            *id = match id.index() as u32 {
                raw if raw & INLINE != 0 => MetadataId::new(base + (raw & !INLINE) as usize),
                number => numbering.get(number).ok_or_else(|| undefined(number, mention(text, position, number)))?,
            };
            Ok(())
        };
        match &mut record.content {
            Content::Point(point, _) => {
                std::iter::once(&mut point.scope).chain(&mut point.inlined_at).try_for_each(link)?
            }
            &mut Content::Fields { first, count, .. } => {
                for field in &mut chunk.fields[first as usize..][..count as usize] {
                    if let Item::Node(mut id) = field.item() {
                        link(&mut id)?;
                        field.set(Item::Node(id));
                    }
                }
            }
        }
    }
    for &(record, field, position) in &chunk.globals {
        let global = names.global(&mut Cursor::new(text, position.0 as usize..text.len()))?;
        if let Content::Fields { first, .. } = chunk.records[record].content {
            chunk.fields[first as usize + field].set(Item::Global(global));
        }
    }
    Ok(())
}

/// Where a node's text names `!number`.
#[cold]
fn mention(text: &[u8], node: TextOffset, number: u32) -> TextOffset {
    let (start, name) = (node.0 as usize, format!("!{number}"));
    let is_whole = |at: &usize| !text.get(start + at + name.len()).is_some_and(u8::is_ascii_digit);
    TextOffset((start + memmem::find_iter(&text[start..], &name).find(is_whole).unwrap_or(0)) as u32)
}

#[cold]
fn undefined(number: u32, position: TextOffset) -> Fault {
    Fault::input(position, format!("`!{number}` is not defined"))
}

impl Reference {
    #[inline(always)]
    pub fn resolve<'module>(&self, metadata: &'module Metadata) -> Result<Node<'module>> {
        let id = match self.raw & INLINE {
            0 => metadata.numbered(self.raw).ok_or_else(|| undefined(self.raw, self.position))?,
            _ => MetadataId::new((self.raw & !INLINE) as usize),
        };
        Ok(metadata.node(id))
    }
}

/// Reads `!N` once the module's metadata is known.
#[inline]
pub(super) fn numbered_node<'module>(cursor: &mut Cursor, metadata: &'module Metadata) -> Result<Node<'module>> {
    Reference { position: cursor.position(), raw: node_number(cursor)? }.resolve(metadata)
}
