//! Reads attributes and calling conventions.

use std::borrow::Cow;

use clew_engine::TextOffset;
use clew_module::Passed;
use clew_translate::accept::attributes::ParameterMeaning;
use clew_translate::accept::conventions;
use clew_translate::attributes::{Argument, Attribute, Attributes, Effect, ParameterAttributes};
use rustc_hash::FxHashMap;

use super::Result;
use super::constants::is_constant_keyword;
use super::cursor::{Cursor, decimal};
use super::operators::is_fast_math_flag;
use super::parser::{Parser, is_type_keyword};

/// The effects of each `attributes #N`.
pub(super) type Groups = FxHashMap<u64, Vec<Effect>>;

/// Reads a function attribute, or a reference to a group of them. A group that is never defined is empty.
pub(super) fn read_function_attribute(attributes: &mut Attributes, cursor: &mut Cursor, groups: &Groups) -> Result<()> {
    if cursor.eat(b'#') {
        groups.get(&cursor.unsigned()?).into_iter().flatten().for_each(|effect| attributes.apply(effect));
    } else if let Some(effect) = function_attribute(cursor)? {
        attributes.apply(&effect);
    }
    Ok(())
}

/// Reads the attributes between a parameter's type and its value, or those and the convention before a result's type.
#[inline]
pub(super) fn read_passed(attributes: &mut Attributes, parser: &mut Parser) -> Result<Passed> {
    let mut own = ParameterAttributes::default();
    while parser.peek().is_ascii_lowercase() || parser.peek() == b'"' {
        let (position, word) = (parser.position(), parser.peek_word());
        if word == b"noundef" {
            // Most attributes are this one, and it is harmless.
            parser.advance(word.len());
            continue;
        }
        if is_type_keyword(word) || is_constant_keyword(word) {
            break;
        }
        parser.advance(word.len());
        if !read_other_word(attributes, parser, position, word)?
            && let Some(meaning) = attributes.parameter_meaning(word, position)
        {
            own.add(meaning, argument(parser, meaning)?, parser.types, position)?;
        }
        if parser.peek() == b'(' {
            parser.skip_token()?;
        }
    }
    Ok(own.finish())
}

/// Reads on after a word, if that is something other than a keyword attribute. A call has such before its type.
fn read_other_word(
    attributes: &mut Attributes,
    cursor: &mut Cursor,
    position: TextOffset,
    word: &[u8],
) -> Result<bool> {
    if word.is_empty() {
        cursor.raw_string()?;
        if cursor.eat(b'=') {
            cursor.raw_string()?;
        }
        return Ok(true);
    }
    if is_known_for_parameters(word) {
        return Ok(false);
    }
    if let Some(number) = convention_number(word, cursor)? {
        attributes.set_convention(number, position);
        return Ok(true);
    }
    // The flags only allow optimisations, and the callee's type has been checked for its address space.
    Ok(is_fast_math_flag(word) || word == b"addrspace")
}

#[inline]
fn is_known_for_parameters(word: &[u8]) -> bool {
    use clew_translate::accept::{Verdict, attributes};
    !matches!(attributes::parameter(word), Verdict::Unknown)
}

/// Reads what follows the name of an attribute with that meaning.
fn argument(parser: &mut Parser, meaning: ParameterMeaning) -> Result<Argument> {
    match meaning {
        ParameterMeaning::Alignment | ParameterMeaning::StackAlignment => {
            let is_bracketed = parser.eat(b'(');
            let alignment_log2 = parser.known_alignment()?;
            if is_bracketed {
                parser.expect(b')')?;
            }
            Ok(Argument::AlignmentLog2(alignment_log2))
        }
        ParameterMeaning::ElementType | ParameterMeaning::ByValue => {
            parser.expect(b'(')?;
            let (position, ty) = (parser.position(), parser.ty()?);
            parser.expect(b')')?;
            Ok(Argument::Type(ty, position))
        }
        _ => Ok(Argument::None),
    }
}

/// Reads the number and the attributes of a group, after `attributes`.
pub(super) fn read_group(cursor: &mut Cursor, groups: &mut Groups) -> Result<()> {
    cursor.expect(b'#')?;
    let effects = groups.entry(cursor.unsigned()?).or_default();
    cursor.expect(b'=')?;
    cursor.expect(b'{')?;
    while !cursor.eat(b'}') {
        effects.extend(function_attribute(cursor)?);
    }
    Ok(())
}

fn function_attribute(cursor: &mut Cursor) -> Result<Option<Effect>> {
    let (position, is_string) = (cursor.position(), cursor.peek() == b'"');
    let name = word_or_string(cursor)?;
    let has_value = cursor.eat(b'=') || !is_string && *name == *b"align";
    let value = if has_value { word_or_string(cursor)? } else { Cow::default() };
    if cursor.peek() == b'(' {
        cursor.skip_token()?;
    }
    Attribute { position, name: &name, is_string, value: &value }.effect()
}

fn word_or_string<'text>(cursor: &mut Cursor<'text>) -> Result<Cow<'text, [u8]>> {
    match cursor.peek() {
        b'"' => cursor.string(),
        byte if byte.is_ascii_alphanumeric() => Ok(cursor.word().into()),
        _ => Err(cursor.expected("an attribute")),
    }
}

/// The number of the calling convention that starts with `word`, if one does.
fn convention_number(word: &[u8], cursor: &mut Cursor) -> Result<Option<u64>> {
    if word == b"cc" {
        return cursor.unsigned().map(Some);
    }
    Ok(word.strip_prefix(b"cc").and_then(decimal).or_else(|| conventions::number_of(word)))
}
