//! Statements, names, strings and lists.

use std::borrow::Cow;

const MAX_QUOTED_CHARACTERS: usize = 120;

/// The statements of a text, without comments. `comment` starts one anywhere, as `//` does; `#` does at the start of
/// a statement.
pub(super) fn statements(text: &str, comment: &str) -> Vec<String> {
    let mut statements = Vec::new();
    let mut current = String::new();
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if let Some(inside) = rest.strip_prefix("/*") {
            length = inside.find("*/").map_or(rest.len(), |end| end + 4);
        } else if rest.starts_with(comment) || rest.starts_with("//") || next == '#' && current.is_empty() {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if matches!(next, '\n' | ';') {
            statements.push(std::mem::take(&mut current));
        } else if !current.is_empty() || !next.is_whitespace() {
            length = token_length(rest);
            current += &rest[..length];
        }
        rest = &rest[length..];
    }
    statements.push(current);
    statements.retain_mut(|statement| {
        statement.truncate(statement.trim_end().len());
        !statement.is_empty()
    });
    statements
}

/// The length of the string, the character constant or the `\@` that a text starts with; or else of its first character.
pub(super) fn token_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'"', inside @ ..] => {
            let mut is_escaped = false;
            let is_end = |&byte: &u8| {
                let is_end = byte == b'\n' || byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_end
            };
            inside.iter().position(is_end).map_or(text.len(), |end| 1 + end + usize::from(inside[end] == b'"'))
        }
        [b'\'', b'\\', 0..0x80, b'\'', ..] => 4,
        [b'\'', 0..0x80, b'\'', ..] => 3,
        [b'\\', b'@', ..] => 2,
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

/// Whether a template has nothing but comments.
pub fn is_blank(template: &str) -> bool {
    statements(template, "//").is_empty()
}

/// Whether a name that isn't in quotes may have this byte.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(&byte) || !byte.is_ascii()
}

/// The name that a text starts with, which is empty if there is none, and the rest.
pub(super) fn leading_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.bytes().take_while(|&byte| is_name_byte(byte)).count());
    (word, rest.trim_start())
}

/// Likewise for the name of a symbol, which may be in quotes.
pub(super) fn leading_name(text: &str) -> Option<(Cow<'_, str>, &str)> {
    if text.starts_with('"') {
        let (quoted, rest) = text.split_at(token_length(text));
        let name = String::from_utf8(string(quoted)?).ok().filter(|name| !name.is_empty() && !name.contains('\0'))?;
        return Some((name.into(), rest.trim_start()));
    }
    let (word, rest) = leading_word(text);
    (!word.is_empty()).then_some((word.into(), rest))
}

/// A text that is one name.
pub(super) fn name(text: &str) -> Option<Cow<'_, str>> {
    let (name, rest) = leading_name(text.trim())?;
    rest.is_empty().then_some(name)
}

pub(super) fn leading_label(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let (name, rest) = leading_name(text)?;
    Some((name, rest.strip_prefix(':')?.trim_start()))
}

/// The bytes of a string in double quotes. Bytes that weren't UTF-8 have been lost by now, so such a one is refused.
pub(super) fn string(quoted: &str) -> Option<Vec<u8>> {
    if token_length(quoted) != quoted.len() || quoted.contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    unescaped(quoted.strip_prefix('"')?.strip_suffix('"')?)
}

pub(super) fn unescaped(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let (byte, length) = match escape.bytes().next()? {
            b'0'..=b'7' => {
                let digits = escape.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
                (u8::from_str_radix(&escape[..digits], 8).ok()?, digits)
            }
            b'x' | b'X' => {
                let end = 1 + escape[1..].bytes().take_while(u8::is_ascii_hexdigit).count();
                (u8::from_str_radix(&escape[end.saturating_sub(2).max(1)..end], 16).ok()?, end)
            }
            b'b' => (8, 1),
            b'f' => (12, 1),
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            itself @ (b'"' | b'\'' | b'\\') => (itself, 1),
            _ => return None,
        };
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend(rest.as_bytes());
    Some(bytes)
}

/// The parts of a text between the commas that are outside all brackets and quotes.
pub fn split_arguments(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let (mut start, mut index, mut depth) = (0, 0, 0_i64);
    while let Some(&next) = text.as_bytes().get(index) {
        depth += i64::from(b"([{".contains(&next)) - i64::from(b")]}".contains(&next));
        if next == b',' && depth == 0 {
            parts.push(text[start..index].trim());
            start = index + 1;
        }
        index += token_length(&text[index..]);
    }
    if !text.trim().is_empty() {
        parts.push(text[start..].trim());
    }
    parts
}

/// A statement with single spaces, cut short if it is long.
pub(super) fn quoted_in_message(statement: &str) -> String {
    let words: Vec<_> = statement.split_whitespace().take(MAX_QUOTED_CHARACTERS).collect();
    words.join(" ").chars().take(MAX_QUOTED_CHARACTERS).collect()
}
