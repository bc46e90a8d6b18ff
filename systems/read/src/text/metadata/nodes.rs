//! The syntax of metadata nodes.

use clew_engine::{Fault, MetadataId, SourceAtom, SourcePoint, TextOffset};
use clew_module::metadata::{Content, Field, Item, Key, Kind, Record};
use clew_module::types::MAX_NESTING;

use crate::names;
use crate::text::cursor::{Cursor, decimal, short_number};
use crate::text::parser::{float_type, is_type_keyword};
use crate::text::{Result, numbers};

/// Marks a reference that isn't yet linked as an index in its chunk, rather than a number.
pub(super) const INLINE: u32 = 1 << 31;

/// Nodes whose references are still numbers.
#[derive(Default)]
pub(super) struct Chunk {
    pub records: Vec<Record>,
    pub fields: Vec<Field>,
    /// The fields of the nodes being read, the innermost last.
    open_fields: Vec<(Key, Item)>,
    /// Whether the field being read has a name that Clew doesn't know for its value, or among its flags.
    has_unknown_name: bool,
    /// The name and the record of each named list.
    pub lists: Vec<(Box<[u8]>, usize)>,
    /// The record, the index among its fields and the position of each global's name.
    pub globals: Vec<(usize, usize, TextOffset)>,
}

/// The node being read.
#[derive(Clone, Copy)]
struct Open {
    record: usize,
    /// Where its fields start among the open ones.
    first: usize,
    depth: u32,
}

impl Chunk {
    /// Reads the definitions that start before `end`, and says where they stop.
    pub fn read(mut cursor: Cursor, end: usize) -> Result<(Self, TextOffset)> {
        let bytes = cursor.rest().len().min(end.saturating_sub(cursor.offset()));
        let (records, fields) = (Vec::with_capacity(bytes / 48), Vec::with_capacity(bytes / 16));
        let mut chunk = Self { records, fields, ..Self::default() };
        while cursor.offset() < end && cursor.peek() == b'!' {
            let position = cursor.position();
            if let Some((number, content, length)) = plain_location(cursor.rest()) {
                chunk.records.push(Record { kind: Kind::Location, position, number: Some(number), content });
                cursor.advance(length);
                continue;
            }
            let number = cursor.peek_ahead(1).is_ascii_digit().then(|| node_number(&mut cursor)).transpose()?;
            if number.is_none() {
                chunk.lists.push((cursor.name(b'!')?.into(), chunk.records.len()));
            }
            cursor.expect(b'=')?;
            let record = chunk.node(&mut cursor, 0)?;
            (chunk.records[record].number, chunk.records[record].position) = (number, position);
        }
        Ok((chunk, cursor.position()))
    }

    /// Reads `!N`, or a node that is written in place.
    #[inline]
    pub fn reference(&mut self, cursor: &mut Cursor, depth: u32) -> Result<u32> {
        if cursor.peek_ahead(1).is_ascii_digit() {
            node_number(cursor)
        } else {
            Ok(self.node(cursor, depth)? as u32 | INLINE)
        }
    }

    fn node(&mut self, cursor: &mut Cursor, depth: u32) -> Result<usize> {
        if depth == MAX_NESTING {
            return Err(cursor.error(format!("metadata may nest at most {MAX_NESTING} deep")));
        }
        let position = cursor.position();
        cursor.eat_word("distinct");
        cursor.expect(b'!')?;
        let kind = Kind::from_name(cursor.word()).unwrap_or(Kind::Other);
        let open = Open { record: self.records.len(), first: self.open_fields.len(), depth };
        let content = Content::Fields { chunk: 0, first: 0, count: 0 };
        self.records.push(Record { kind, position, number: None, content });
        match kind {
            Kind::Other if cursor.peek() == b'(' => cursor.skip_token()?,
            Kind::Expression => {
                expression_words(cursor, |word| self.open_fields.push((Key::Element, Item::Integer(word as i64))))?;
            }
            Kind::Tuple => self.elements(cursor, &open, *b"{}")?,
            Kind::ArgList => self.elements(cursor, &open, *b"()")?,
            _ => self.named_fields(cursor, &open)?,
        }
        if kind == Kind::Subprogram {
            self.normalise_subprogram(open.first);
        }
        let (first, count) = (self.fields.len() as u32, (self.open_fields.len() - open.first) as u32);
        self.records[open.record].content = Content::Fields { chunk: 0, first, count };
        self.fields.extend(self.open_fields.drain(open.first..).map(|(key, item)| Field::new(key, item)));
        Ok(open.record)
    }

    fn elements(&mut self, cursor: &mut Cursor, open: &Open, [opening, closing]: [u8; 2]) -> Result<()> {
        cursor.expect(opening)?;
        while cursor.has_item(closing, self.open_fields.len() == open.first)? {
            let item = self.item(cursor, open)?;
            self.open_fields.push((Key::Element, item));
        }
        Ok(())
    }

    fn named_fields(&mut self, cursor: &mut Cursor, open: &Open) -> Result<()> {
        cursor.expect(b'(')?;
        let mut is_first = true;
        while cursor.has_item(b')', std::mem::take(&mut is_first))? {
            let start = *cursor;
            self.has_unknown_name = false;
            let is_unknown = if let Some(key) = field_name(cursor)? {
                let item = self.item(cursor, open)?;
                self.open_fields.push((key, item));
                self.has_unknown_name && !matches!(item, Item::Node(_)) && key != Key::Convention
            } else {
                cursor.skip_item()?;
                !names::is_harmless_in_type(start.peek_word())
            };
            if is_unknown && self.records[open.record].kind.shapes_values() {
                self.open_fields.push((Key::Unknown, Item::Integer(1)));
            }
        }
        Ok(())
    }

    #[inline]
    fn item(&mut self, cursor: &mut Cursor, open: &Open) -> Result<Item> {
        match (cursor.peek(), cursor.peek_ahead(1)) {
            (b'!', b'0'..=b'9') => Ok(Item::Node(MetadataId::new(node_number(cursor)? as usize))),
            (b'0'..=b'9' | b'-', _) => integer(cursor),
            (b'"', _) | (b'!', b'"') => {
                cursor.eat(b'!');
                Ok(Item::Text { start: cursor.position().0 + 1, length: cursor.raw_string()?.len() as u32 })
            }
            (b'!', _) => self.inline_node(cursor, open),
            (b'%' | b'[' | b'{' | b'<', _) => self.typed_constant(cursor, open),
            _ => match cursor.peek_word() {
                b"" => Err(cursor.expected("a value")),
                b"distinct" => self.inline_node(cursor, open),
                word if is_type_keyword(word) => self.typed_constant(cursor, open),
                _ => Ok(self.keywords(cursor)),
            },
        }
    }

    /// Reads `null`, a named constant, or flags joined by `|`. Unknown names count for nothing.
    fn keywords(&mut self, cursor: &mut Cursor) -> Item {
        let mut value = None;
        loop {
            let word = cursor.word();
            match names::keyword(word).or_else(|| decimal(word)) {
                Some(more) => value = Some(value.unwrap_or(0) | more as i64),
                None => self.has_unknown_name |= word != b"null",
            }
            if !cursor.eat(b'|') {
                return value.map_or(Item::Null, Item::Integer);
            }
        }
    }

    fn inline_node(&mut self, cursor: &mut Cursor, open: &Open) -> Result<Item> {
        Ok(Item::Node(MetadataId::new(self.node(cursor, open.depth + 1)? | INLINE as usize)))
    }

    /// Reads a constant with its type. Numbers and globals are kept.
    fn typed_constant(&mut self, cursor: &mut Cursor, open: &Open) -> Result<Item> {
        let float = float_type(cursor.peek_word());
        cursor.skip_token()?;
        let item = match (cursor.peek(), float) {
            (b'0'..=b'9' | b'-', Some(ty)) => {
                numbers::float(cursor, ty, false)?.bits().map_or(Item::Null, Item::Integer)
            }
            (b'0'..=b'9' | b'-', None) => integer(cursor)?,
            (b't' | b'f' | b'n', _) => match cursor.word() {
                b"true" => Item::Integer(1),
                b"false" | b"null" => Item::Integer(0),
                _ => Item::Null,
            },
            _ => Item::Null,
        };
        while !matches!(cursor.peek(), b',' | b')' | b'}') {
            if cursor.peek() == b'@' {
                self.globals.push((open.record, self.open_fields.len() - open.first, cursor.position()));
            }
            cursor.skip_token()?;
        }
        Ok(item)
    }

    /// Gives `spFlags` to a subprogram in the form that had a field for each flag.
    fn normalise_subprogram(&mut self, first: usize) {
        let get = |key| self.open_fields[first..].iter().find(|field| field.0 == key).map(|field| field.1);
        if get(Key::SubprogramFlags).is_none() {
            let number = |key, default| if let Some(Item::Integer(value)) = get(key) { value } else { default };
            let bit = |key, default, flag| if number(key, default) != 0 { flag } else { 0 };
            let flags = number(Key::Virtuality, 0)
                | bit(Key::IsLocal, 0, names::LOCAL_TO_UNIT)
                | bit(Key::IsDefinition, 1, names::DEFINITION)
                | bit(Key::IsOptimized, 0, names::OPTIMIZED);
            self.open_fields.push((Key::SubprogramFlags, Item::Integer(flags)));
        }
    }
}

/// Reads a field's name and its colon.
#[inline]
fn field_name(cursor: &mut Cursor) -> Result<Option<Key>> {
    if let Some(name) = cursor.short_text_before(b':').filter(|name| !name.is_empty())
        && let Some(key) = Key::from_name(name)
    {
        cursor.advance(name.len() + 1);
        return Ok(Some(key));
    }
    let key = Key::from_name(cursor.word());
    cursor.expect(b':').map(|()| key)
}

/// The number, content and length of a definition of a `DILocation`, if it is spelled just as LLVM prints one.
#[inline]
fn plain_location(text: &[u8]) -> Option<(u32, Content, usize)> {
    #[inline(always)]
    fn field<const LENGTH: usize>(rest: &mut &[u8], lead: &[u8; LENGTH]) -> Option<u32> {
        let (_, digits) = rest.split_first_chunk().filter(|(start, _)| *start == lead)?;
        let (value, length) = short_number(digits)?;
        *rest = &digits[length..];
        Some(value)
    }
    let mut rest = text;
    let number = field(&mut rest, b"!")?;
    let line =
        field(&mut rest, b" = !DILocation(line: ").or_else(|| field(&mut rest, b" = distinct !DILocation(line: "))?;
    let column = field(&mut rest, b", column: ").unwrap_or(0);
    let scope = MetadataId::new(field(&mut rest, b", scope: !")? as usize);
    let inlined_at = field(&mut rest, b", inlinedAt: !").map(|number| MetadataId::new(number as usize));
    let atom = match field(&mut rest, b", atomGroup: ") {
        Some(group) => SourceAtom::new(group.into(), field(&mut rest, b", atomRank: ")?.into()),
        None => None,
    };
    let length = text.len() - rest.strip_prefix(b")")?.len();
    Some((number, Content::Point(SourcePoint { line, column, scope, inlined_at }, atom), length))
}

/// Reads `!N`.
#[inline]
pub(crate) fn node_number(cursor: &mut Cursor) -> Result<u32> {
    cursor.short_number_after(b"!").map_or_else(|| any_node_number(cursor), Ok)
}

#[cold]
fn any_node_number(cursor: &mut Cursor) -> Result<u32> {
    let position = cursor.position();
    cursor.expect(b'!')?;
    let number = u32::try_from(cursor.unsigned()?).ok().filter(|&number| number < INLINE);
    number.ok_or_else(|| Fault::input(position, "a metadata number must be below 2^31"))
}

/// Reads the parenthesised part of a `DIExpression`. An unknown operation becomes 0, which no operation is.
pub(crate) fn expression_words(cursor: &mut Cursor, mut push: impl FnMut(u64)) -> Result<()> {
    cursor.expect(b'(')?;
    let mut is_first = true;
    while cursor.has_item(b')', std::mem::take(&mut is_first))? {
        push(if cursor.peek() == b'D' {
            names::dwarf_constant(cursor.word()).unwrap_or(0)
        } else {
            cursor.unsigned()?
        });
    }
    Ok(())
}

#[inline]
fn integer(cursor: &mut Cursor) -> Result<Item> {
    cursor.short_number_after(b"").map_or_else(|| any_integer(cursor), |value| Ok(Item::Integer(value.into())))
}

fn any_integer(cursor: &mut Cursor) -> Result<Item> {
    let word = cursor.peek_word();
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    let value = match decimal(digits) {
        Some(magnitude) if digits.len() < word.len() => 0i64.checked_sub_unsigned(magnitude),
        Some(bits) => Some(bits as i64),
        None if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => None,
        None => return Err(cursor.expected("a number")),
    };
    let item = value.map_or(Item::Text { start: cursor.position().0, length: word.len() as u32 }, Item::Integer);
    cursor.advance(word.len());
    Ok(item)
}
