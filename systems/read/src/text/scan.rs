//! The first pass over a module: finds where each entity is, so that the second knows every name. Bodies are passed
//! over with `memchr`, and metadata, which needs no names, is read here in parallel.

use std::borrow::Cow;
use std::ops::Range;

use clew_engine::TextOffset;
use clew_module::Comdat;
use clew_translate::accept::unsupported;
use memchr::memmem;

use super::Result;
use super::attributes::{self, Groups};
use super::cursor::{Cursor, end_of_line};
use super::metadata::Chunks;

/// A named entity whose text is still to be read.
pub(super) struct Entity<'text> {
    pub name: Cow<'text, [u8]>,
    pub position: TextOffset,
    /// What follows the `=`, `define` or `declare`, without a body.
    pub text: Range<usize>,
}

pub(super) enum GlobalForm {
    /// A variable, an alias or an indirect function.
    Assigned,
    Declaration,
    /// With the text between its braces.
    Definition(Range<usize>),
}

#[derive(Default)]
pub(super) struct Outline<'text> {
    pub file_name: Vec<u8>,
    pub triple: Option<(TextOffset, Cow<'text, [u8]>)>,
    pub data_layout: Option<(TextOffset, Cow<'text, [u8]>)>,
    pub types: Vec<Entity<'text>>,
    pub globals: Vec<(Entity<'text>, GlobalForm)>,
    pub comdats: Vec<Comdat>,
    pub groups: Groups,
    pub metadata: Chunks,
    pub assembly: clew_module::ModuleAssembly,
}

pub(super) fn scan(text: &[u8], range: Range<usize>) -> Result<Outline<'_>> {
    let (mut cursor, mut outline) = (Cursor::new(text, range), Outline::default());
    while !cursor.is_at_end() {
        match cursor.peek() {
            b'!' => outline.metadata.read_run(&mut cursor)?,
            b'@' => outline.globals.push((assignment(&mut cursor)?, GlobalForm::Assigned)),
            b'%' => outline.types.push(assignment(&mut cursor)?),
            b'$' => outline.comdats.push(comdat(&mut cursor)?),
            b'^' => skip_summary_entry(&mut cursor)?,
            _ => outline.keyword_entity(&mut cursor)?,
        }
    }
    Ok(outline)
}

impl<'text> Outline<'text> {
    fn keyword_entity(&mut self, cursor: &mut Cursor<'text>) -> Result<()> {
        let start = *cursor;
        match cursor.word() {
            b"define" => self.globals.push(function(cursor, true)?),
            b"declare" => self.globals.push(function(cursor, false)?),
            b"attributes" => attributes::read_group(cursor, &mut self.groups)?,
            b"source_filename" => self.file_name = setting(cursor)?.1.into_owned(),
            b"target" if cursor.eat_word("triple") => self.triple = Some(setting(cursor)?),
            b"target" if cursor.eat_word("datalayout") => self.data_layout = Some(setting(cursor)?),
            b"module" if cursor.eat_word("asm") => self.assembly.add_lines(&cursor.string()?, start.position()),
            b"uselistorder" | b"uselistorder_bb" => skip_to_entity(cursor)?,
            _ if looks_like_source_code(start) => {
                let advice = "this looks like C or C++, not LLVM IR: make IR from it with `clang -S -emit-llvm`";
                return Err(start.error(advice));
            }
            _ => return Err(start.expected("a definition or a declaration")),
        }
        Ok(())
    }
}

/// Whether this is a directive, a comment, or a line that starts or ends as C's do.
fn looks_like_source_code(cursor: Cursor) -> bool {
    const WORDS: &str =
        "int void char long unsigned double static extern const struct enum typedef class namespace using";
    let line = cursor.rest().split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end();
    matches!(line, [b'#' | b'/', ..] | [.., b';' | b'{' | b'}' | b')'])
        || WORDS.split(' ').any(|word| word.as_bytes() == cursor.peek_word())
}

fn setting<'text>(cursor: &mut Cursor<'text>) -> Result<(TextOffset, Cow<'text, [u8]>)> {
    cursor.expect(b'=')?;
    Ok((cursor.position(), cursor.string()?))
}

fn assignment<'text>(cursor: &mut Cursor<'text>) -> Result<Entity<'text>> {
    let (position, name) = (cursor.position(), cursor.name(cursor.peek())?);
    cursor.expect(b'=')?;
    let start = cursor.offset();
    skip_to_entity(cursor)?;
    Ok(Entity { name, position, text: start..cursor.offset() })
}

/// Passes over an entry of a ThinLTO summary, which says nothing about the code.
fn skip_summary_entry(cursor: &mut Cursor) -> Result<()> {
    cursor.name(b'^')?;
    cursor.expect(b'=')?;
    cursor.word();
    cursor.expect(b':')?;
    cursor.skip_token()
}

fn comdat(cursor: &mut Cursor) -> Result<Comdat> {
    let name = cursor.name(b'$')?.into();
    cursor.expect(b'=')?;
    cursor.expect_word("comdat")?;
    let position = cursor.position();
    match cursor.word() {
        b"any" => Ok(Comdat { name, deduplicates: true }),
        b"nodeduplicate" | b"noduplicates" => Ok(Comdat { name, deduplicates: false }),
        kind => Err(unsupported(position, format_args!("the comdat kind `{}`", kind.escape_ascii()))),
    }
}

fn starts_entity(mut cursor: Cursor) -> bool {
    match cursor.peek() {
        sigil @ (b'@' | b'%' | b'$' | b'!' | b'^') => cursor.name(sigil).is_ok() && cursor.peek() == b'=',
        _ => match cursor.word() {
            b"define" | b"declare" | b"attributes" | b"source_filename" | b"module" => true,
            b"uselistorder" | b"uselistorder_bb" => true,
            b"target" => cursor.peek() != b'(',
            word => word.is_empty() && cursor.is_at_end(),
        },
    }
}

fn skip_to_entity(cursor: &mut Cursor) -> Result<()> {
    while !starts_entity(*cursor) {
        cursor.skip_token()?;
    }
    Ok(())
}

/// Passes over the braces of a type or a constant in a function's header. Those of its body end the function.
fn skip_inner_braces(cursor: &mut Cursor) -> bool {
    let mut after = *cursor;
    let Some(length) = closing_brace(cursor.rest()) else { return false };
    after.advance(length + 1);
    let is_inner = !starts_entity(after);
    if is_inner {
        *cursor = after;
    }
    is_inner
}

fn function<'text>(cursor: &mut Cursor<'text>, has_body: bool) -> Result<(Entity<'text>, GlobalForm)> {
    let start = cursor.offset();
    let skip_to = |cursor: &mut Cursor, byte, what| {
        let mut has_data = false;
        while cursor.peek() != byte || has_data && skip_inner_braces(cursor) {
            match cursor.peek_word() {
                _ if cursor.peek() == byte => {}
                b"prefix" | b"prologue" => {
                    has_data = true;
                    cursor.skip_token()?;
                }
                _ if starts_entity(*cursor) => return Err(cursor.expected(what)),
                _ => cursor.skip_token()?,
            }
        }
        Ok(())
    };
    skip_to(cursor, b'@', "the function's name")?;
    let (position, name) = (cursor.position(), cursor.name(b'@')?);
    if has_body {
        skip_to(cursor, b'{', "the function's body")?
    } else {
        skip_to_entity(cursor)?
    }
    let entity = Entity { name, position, text: start..cursor.offset() };
    if !has_body {
        return Ok((entity, GlobalForm::Declaration));
    }
    let length = closing_brace(cursor.rest()).ok_or_else(|| cursor.error("this body has no closing brace"))?;
    let body = cursor.offset() + 1..cursor.offset() + length;
    cursor.advance(length + 1);
    Ok((entity, GlobalForm::Definition(body)))
}

/// Where the brace that starts `text` is closed.
fn closing_brace(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        let found = at + memchr::memchr3(b'{', b'}', b'"', &text[at..])?;
        // No string lies between `at` and `found`, so a semicolon there starts a comment.
        let line = memchr::memrchr(b'\n', &text[at..found]).map_or(at, |newline| at + newline);
        at = found + 1;
        match text[found] {
            _ if text[line..found].contains(&b';') => at = end_of_line(text, found),
            b'"' => at += memchr::memchr(b'"', &text[at..])? + 1,
            b'{' => depth += 1,
            _ if depth == 1 => return Some(found),
            _ => depth -= 1,
        }
    }
}

/// Calls `visit` with the function and the label of each `blockaddress` in a range of the text.
pub(super) fn for_each_block_address(
    text: &[u8],
    range: Range<usize>,
    finder: &memmem::Finder,
    mut visit: impl FnMut(&[u8], &[u8], TextOffset),
) -> Result<()> {
    if finder.find(&text[range.clone()]).is_none() {
        return Ok(());
    }
    // Going token by token keeps comments, strings and longer names out.
    let mut cursor = Cursor::new(text, range);
    while !cursor.is_at_end() {
        let position = cursor.position();
        if cursor.eat_word("blockaddress") && cursor.eat(b'(') {
            let function = cursor.name(b'@')?;
            cursor.expect(b',')?;
            visit(&function, &cursor.name(b'%')?, position);
        } else if b"([{<!".contains(&cursor.peek()) {
            cursor.advance(1);
        } else if !cursor.is_at_end() {
            cursor.skip_token()?;
        }
    }
    Ok(())
}
