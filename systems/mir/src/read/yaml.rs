//! The YAML that MIR uses. No YAML library reads it: LLVM nests block sequences in flow mappings (`fwdArgRegs:`),
//! which the standard forbids. Scalars stay ranges of the source, so that errors have exact positions.

use std::ops::Range;

use clew_engine::{Fault, TextOffset};

use super::{Cursor, Parsed};

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How deep collections may nest.
const MAX_DEPTH: usize = 32;

/// The documents of a file.
pub(super) struct Stream {
    /// The text of the first, if that is a literal block: the IR.
    pub literal: Option<Range<usize>>,
    pub documents: Vec<Range<usize>>,
}

pub(super) struct Node<'text> {
    text: &'text [u8],
    start: usize,
    content: Content<'text>,
}

enum Content<'text> {
    /// Up to this offset; without its quotes, or the lines of a literal block.
    Scalar(usize),
    Sequence(Vec<Node<'text>>),
    Mapping(Vec<(&'text [u8], Node<'text>)>),
}

/// Each line in a range of `text`, without its line feed.
pub(super) fn lines(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let first = range.start;
    let mut start = range.start;
    let ends = memchr::memchr_iter(b'\n', &text[range.clone()]).map(move |end| first + end).chain([range.end]);
    ends.map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

/// Splits a file at its `---` and `...` lines.
pub(super) fn split(text: &[u8]) -> Parsed<Stream> {
    let mut stream = Stream { literal: None, documents: Vec::new() };
    let mut is_open = false;
    for line in lines(text, if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }..text.len()) {
        let content = &text[line.clone()];
        let is_first = stream.literal.is_none() && stream.documents.is_empty();
        match content.strip_prefix(b"---").map(<[u8]>::trim_ascii) {
            Some([b'|', ..]) if is_first => (stream.literal, is_open) = (Some(line.end..line.end), true),
            Some([] | [b'#', ..]) => is_open = false,
            Some(_) => return Err(Fault::input(TextOffset(line.start as u32), "only the first document may hold IR")),
            None if content.starts_with(b"...") => is_open = false,
            None if matches!(content.trim_ascii_start(), [] | [b'#', ..])
                && (!is_open || content.starts_with(b"#")) => {}
            None if is_open => {
                if let Some(open) = stream.documents.last_mut().or(stream.literal.as_mut()) {
                    open.end = line.end;
                }
            }
            None => {
                stream.documents.push(line);
                is_open = true;
            }
        }
    }
    Ok(stream)
}

/// The value of one of a document's own keys, found without parsing the rest.
pub(super) fn top_level_scalar<'text>(text: &'text [u8], document: Range<usize>, key: &str) -> Parsed<Cursor<'text>> {
    let indent = |line: &Range<usize>| text[line.clone()].iter().take_while(|byte| b" \t".contains(byte)).count();
    let own_indent = indent(&document);
    let prefix = format!("{key}:");
    let has_key = |line: &Range<usize>| {
        indent(line) == own_indent && text[line.start + own_indent..line.end].starts_with(prefix.as_bytes())
    };
    let line = lines(text, document.clone()).find(has_key);
    let line = line.ok_or_else(|| Fault::input(TextOffset(document.start as u32), format!("expected `{prefix}`")))?;
    parse(text, line)?.require(key)?.scalar()
}

pub(super) fn parse(text: &[u8], document: Range<usize>) -> Parsed<Node<'_>> {
    let mut parser = Parser { text: &text[..document.end], at: document.start, line_start: document.start, depth: 0 };
    parser.skip_blanks();
    let node = parser.nested(|parser| parser.block(None))?;
    if parser.peek().is_some() { Err(parser.fault("this line is indented unlike those before it")) } else { Ok(node) }
}

impl<'text> Node<'text> {
    pub fn position(&self) -> TextOffset {
        TextOffset(self.start as u32)
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::input(self.position(), message)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Content::Mapping(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.0 == key.as_bytes()).map(|entry| &entry.1)
    }

    pub fn require(&self, key: &str) -> Parsed<&Self> {
        self.get(key).ok_or_else(|| self.fault(format!("expected the key `{key}` here")))
    }

    /// The items of the sequence under a key; none if the key is absent or has no value.
    pub fn items(&self, key: &str) -> Parsed<&[Self]> {
        match self.get(key).map(|node| (node, &node.content)) {
            None => Ok(&[]),
            Some((_, Content::Sequence(items))) => Ok(items),
            Some((node, &Content::Scalar(end))) if end == node.start => Ok(&[]),
            Some((node, _)) => Err(node.fault(format!("`{key}` must be a list"))),
        }
    }

    pub fn scalar(&self) -> Parsed<Cursor<'text>> {
        Ok(Cursor::new(self.text, self.scalar_range()?))
    }

    /// The lines of a literal block.
    pub fn lines(&self) -> Parsed<impl Iterator<Item = Cursor<'text>> + use<'text>> {
        let text = self.text;
        Ok(lines(text, self.scalar_range()?).map(move |line| Cursor::new(text, line)))
    }

    /// What `read` makes of the whole of this scalar.
    pub fn read<Outcome>(&self, read: impl FnOnce(&mut Cursor<'text>) -> Parsed<Outcome>) -> Parsed<Outcome> {
        let mut cursor = self.scalar()?;
        let outcome = read(&mut cursor)?;
        cursor.finish().map(|()| outcome)
    }

    pub fn number<Number: TryFrom<i128>>(&self, key: &str) -> Parsed<Number> {
        self.require(key)?.read(Cursor::number)
    }

    pub fn optional_number<Number: TryFrom<i128>>(&self, key: &str) -> Parsed<Option<Number>> {
        self.get(key).map(|node| node.read(Cursor::number)).transpose()
    }

    /// Whether a key is there and `true`.
    pub fn is_set(&self, key: &str) -> Parsed<bool> {
        let truth =
            |cursor: &mut Cursor| cursor.try_word(|word| word.parse().ok()).ok_or(cursor.expected("`true` or `false`"));
        self.get(key).map_or(Ok(false), |node| node.read(truth))
    }

    fn scalar_range(&self) -> Parsed<Range<usize>> {
        if let Content::Scalar(end) = self.content {
            Ok(self.start..end)
        } else {
            Err(self.fault("expected one value"))
        }
    }
}

struct Parser<'text> {
    text: &'text [u8],
    at: usize,
    line_start: usize,
    depth: usize,
}

impl<'text> Parser<'text> {
    /// The block collection or lone value that starts here. Like all that reads a block, it ends at the next token.
    /// The keys of an item need only be right of its dash, since tabs can't line up with the first.
    fn block(&mut self, dash_column: Option<usize>) -> Parsed<Node<'text>> {
        let start = self.at;
        let column = self.column();
        if self.is_at_dash() {
            let mut items = Vec::new();
            while self.column() == column && self.is_at_dash() {
                self.at += 1;
                self.skip_blanks();
                items.push(self.nested(|parser| parser.block(Some(column)))?);
            }
            return Ok(self.node(start, Content::Sequence(items)));
        }
        let mut entries = Vec::new();
        while dash_column.map_or(self.column() == column, |dash| self.column() > dash)
            && let (key_column, Some(key)) = (self.column(), self.key())
        {
            entries.push((key, self.block_value(key_column)?));
        }
        if entries.is_empty() { self.inline(b"") } else { Ok(self.node(start, Content::Mapping(entries))) }
    }

    /// What follows a key that stands at `column`.
    fn block_value(&mut self, column: usize) -> Parsed<Node<'text>> {
        let after_key = self.at;
        let key_line = self.line_start;
        self.skip_blanks();
        match self.peek() {
            Some(b'|') if self.line_start == key_line => Ok(self.literal(column)),
            Some(_) if self.line_start == key_line => self.inline(b""),
            Some(_) if self.column() > column || self.column() == column && self.is_at_dash() => {
                self.nested(|parser| parser.block(None))
            }
            _ => Ok(self.node(after_key, Content::Scalar(after_key))),
        }
    }

    fn literal(&mut self, column: usize) -> Node<'text> {
        let mut rest = lines(self.text, self.at..self.text.len());
        let start = rest.next().map_or(self.at, |header| header.end);
        let belongs = |line: &Range<usize>| {
            let line = &self.text[line.clone()];
            line.iter().position(|byte| !byte.is_ascii_whitespace()).is_none_or(|indent| indent > column)
        };
        let end = rest.take_while(belongs).last().map_or(start, |line| line.end);
        self.at = end;
        self.skip_blanks();
        self.node(start, Content::Scalar(end))
    }

    /// A flow collection or a scalar. A plain scalar ends with its line, or at one of `stops`.
    fn inline(&mut self, stops: &[u8]) -> Parsed<Node<'text>> {
        let start = self.at;
        let rest = &self.text[start..];
        let node = match self.peek() {
            Some(b'[') => self.nested(Self::flow_sequence)?,
            Some(b'{') => self.nested(Self::flow_mapping)?,
            Some(quote @ (b'\'' | b'"')) => {
                self.at += self.quoted_length(quote)?;
                self.node(start + 1, Content::Scalar(self.at - 1))
            }
            _ => {
                let ends =
                    |at: &usize| rest[*at] == b'\n' || stops.contains(&rest[*at]) || rest[*at..].starts_with(b" #");
                self.at += rest[..(0..rest.len()).find(ends).unwrap_or(rest.len())].trim_ascii_end().len();
                self.node(start, Content::Scalar(self.at))
            }
        };
        self.skip_blanks();
        Ok(node)
    }

    /// The length of the quoted scalar here, with its quotes. A doubled single quote doesn't end one.
    fn quoted_length(&self, quote: u8) -> Parsed<usize> {
        let rest = &self.text[self.at..];
        let mut length = 1;
        loop {
            length += match rest[length..] {
                [] | [b'\n', ..] => return Err(self.fault("the text has no closing quote")),
                [b'\'', b'\'', ..] if quote == b'\'' => 2,
                [byte, ..] if byte == quote => return Ok(length + 1),
                _ => 1,
            };
        }
    }

    fn flow_sequence(&mut self) -> Parsed<Node<'text>> {
        let start = self.at;
        let items = self.flow_items(b']', |parser| parser.inline(b",]}"))?;
        Ok(self.node(start, Content::Sequence(items)))
    }

    fn flow_mapping(&mut self) -> Parsed<Node<'text>> {
        let start = self.at;
        let entries = self.flow_items(b'}', |parser| {
            let key = parser.key().ok_or_else(|| parser.fault("expected a key"))?;
            parser.skip_blanks();
            let start = parser.at;
            let mut items = Vec::new();
            while parser.is_at_dash() {
                parser.at += 1;
                parser.skip_blanks();
                items.push(parser.inline(b",]}")?);
            }
            Ok((
                key,
                if items.is_empty() { parser.inline(b",]}")? } else { parser.node(start, Content::Sequence(items)) },
            ))
        })?;
        Ok(self.node(start, Content::Mapping(entries)))
    }

    fn flow_items<Item>(&mut self, closer: u8, read: impl Fn(&mut Self) -> Parsed<Item>) -> Parsed<Vec<Item>> {
        let mut items = Vec::new();
        // Each turn starts at the opening bracket or at a comma.
        while self.peek() != Some(closer) {
            self.at += 1;
            self.skip_blanks();
            if self.peek() != Some(closer) {
                items.push(read(self)?);
            }
            if self.peek().is_none_or(|byte| byte != b',' && byte != closer) {
                return Err(self.fault(format!("expected `,` or `{}`", char::from(closer))));
            }
        }
        self.at += 1;
        Ok(items)
    }

    /// Passes over a key and its colon, if they are next.
    fn key(&mut self) -> Option<&'text [u8]> {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
        let is_key = length > 0 && rest.get(length) == Some(&b':');
        is_key.then(|| {
            self.at += length + 1;
            &rest[..length]
        })
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed<Node<'text>>) -> Parsed<Node<'text>> {
        if self.depth == MAX_DEPTH {
            return Err(self.fault("the YAML is nested too deeply"));
        }
        self.depth += 1;
        read(self).inspect(|_| self.depth -= 1)
    }

    /// Passes over spaces, line ends and comments.
    fn skip_blanks(&mut self) {
        while let Some(byte) = self.peek().filter(|&byte| byte.is_ascii_whitespace() || byte == b'#') {
            let rest = &self.text[self.at..];
            self.at += if byte == b'#' { memchr::memchr(b'\n', rest).unwrap_or(rest.len()) } else { 1 };
            if byte == b'\n' {
                self.line_start = self.at;
            }
        }
    }

    fn is_at_dash(&self) -> bool {
        matches!(self.text[self.at..], [b'-', after, ..] if after.is_ascii_whitespace())
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn node(&self, start: usize, content: Content<'text>) -> Node<'text> {
        Node { text: self.text, start, content }
    }

    fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::input(TextOffset(self.at as u32), message)
    }
}
