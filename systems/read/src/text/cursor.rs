//! A place in the text, and the tokens that start there. There is no token stream: callers ask for what they expect.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use clew_engine::{Fault, TextOffset};
pub(super) use clew_module::decimal;
use clew_translate::attributes::{known_alignment_log2, storage_alignment_log2};

use super::Result;

/// Always rests at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'text> {
    /// The source up to the end of what may be read, so that offsets are those of the file.
    text: &'text [u8],
    at: usize,
}

static IS_NAME_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    IS_NAME_BYTE[usize::from(byte)]
}

impl<'text> Cursor<'text> {
    pub fn new(text: &'text [u8], range: Range<usize>) -> Self {
        let mut cursor = Self { text: &text[..range.end], at: range.start };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn position(&self) -> TextOffset {
        TextOffset(self.at as u32)
    }

    /// Goes to a place where a cursor has rested before.
    pub fn seek(&mut self, position: TextOffset) {
        self.at = position.0 as usize;
    }

    #[inline]
    pub fn rest(&self) -> &'text [u8] {
        &self.text[self.at..]
    }

    /// The text from `start` to here, without the white space at its end.
    pub fn since(&self, start: TextOffset) -> &'text [u8] {
        self.text[start.0 as usize..self.at].trim_ascii_end()
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    /// Whether the next token is the first on its line.
    pub fn starts_line(&self) -> bool {
        self.text[..self.at].iter().rfind(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|&byte| byte == b'\n')
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_ahead(0)
    }

    #[inline]
    pub fn peek_ahead(&self, distance: usize) -> u8 {
        self.text.get(self.at + distance).copied().unwrap_or(0)
    }

    /// Passes over `length` bytes, then over white space and comments.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        let mut at = self.at + length;
        at += usize::from(self.text.get(at) == Some(&b' '));
        match self.text.get(at) {
            Some(&byte) if byte > b' ' && byte != b';' => self.at = at,
            _ => self.skip_blanks(at),
        }
    }

    fn skip_blanks(&mut self, mut at: usize) {
        loop {
            match self.text.get(at) {
                Some(b' ' | b'\n' | b'\t' | b'\r') => at += 1,
                Some(b';') => at = end_of_line(self.text, at),
                _ => break,
            }
        }
        self.at = at;
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Fault {
        self.expected(format_args!("`{}`", char::from(byte)))
    }

    /// Steps through a list whose opening bracket has been read: whether another item follows.
    #[inline(always)]
    pub fn has_item(&mut self, closing: u8, is_first: bool) -> Result<bool> {
        if self.eat(closing) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected_item(closing))
    }

    #[cold]
    fn expected_item(&self, closing: u8) -> Fault {
        self.expected(format_args!("`,` or `{}`", char::from(closing)))
    }

    /// Reads a comma, unless it introduces a metadata attachment.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let is_there = ahead.eat(b',') && ahead.peek() != b'!';
        if is_there {
            *self = ahead;
        }
        is_there
    }

    /// The keyword or bare name that starts here; empty if none does.
    #[inline]
    pub fn peek_word(&self) -> &'text [u8] {
        let rest = self.rest();
        &rest[..rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())]
    }

    #[inline]
    pub fn word(&mut self) -> &'text [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_there = self.rest().starts_with(word.as_bytes()) && !is_name_byte(self.peek_ahead(word.len()));
        if is_there {
            self.advance(word.len());
        }
        is_there
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// The text up to `byte`, if that is within sixteen bytes.
    #[inline]
    pub fn short_text_before(&self, byte: u8) -> Option<&'text [u8]> {
        const EACH_BYTE: u128 = u128::MAX / 255;
        let bytes = self.rest().first_chunk::<16>()?;
        let differences = u128::from_le_bytes(*bytes) ^ (EACH_BYTE * u128::from(byte));
        let zeros = differences.wrapping_sub(EACH_BYTE) & !differences & (EACH_BYTE * 0x80);
        (zeros != 0).then(|| &bytes[..zeros.trailing_zeros() as usize / 8])
    }

    /// Reads `lead` and a [`short_number`] right after it, if they are there.
    #[inline(always)]
    pub fn short_number_after<const LENGTH: usize>(&mut self, lead: &[u8; LENGTH]) -> Option<u32> {
        let (_, digits) = self.rest().split_first_chunk().filter(|(start, _)| *start == lead)?;
        let (value, length) = short_number(digits)?;
        self.advance(LENGTH + length);
        Some(value)
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        self.short_number_after(b"").map_or_else(|| self.any_unsigned(), |value| Ok(value.into()))
    }

    fn any_unsigned(&mut self) -> Result<u64> {
        let (mut value, mut length) = (0u64, 0);
        while let digit @ b'0'..=b'9' = self.peek_ahead(length) {
            let longer = value.checked_mul(10).and_then(|value| value.checked_add(u64::from(digit - b'0')));
            value = longer.ok_or_else(|| self.error("this number is too large"))?;
            length += 1;
        }
        if length == 0 || is_name_byte(self.peek_ahead(length)) {
            return Err(self.expected("a number"));
        }
        self.advance(length);
        Ok(value)
    }

    /// Reads the alignment that an object asks for, and gives its logarithm.
    pub fn alignment(&mut self) -> Result<u8> {
        let position = self.position();
        storage_alignment_log2(self.unsigned()?, position)
    }

    /// Reads what a pointer is known to be aligned to, and gives its logarithm.
    pub fn known_alignment(&mut self) -> Result<u8> {
        let position = self.position();
        known_alignment_log2(self.unsigned()?, position)
    }

    /// The text between a pair of quotes, still escaped.
    #[inline]
    pub fn raw_string(&mut self) -> Result<&'text [u8]> {
        let Some(rest) = self.rest().strip_prefix(b"\"") else { return Err(self.expected("a string")) };
        let length = memchr::memchr(b'"', rest).ok_or_else(|| self.error("this string has no closing quote"))?;
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'text, [u8]>> {
        self.raw_string().map(unescape)
    }

    /// A bare or quoted name after `sigil`.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<Cow<'text, [u8]>> {
        let first = self.peek_ahead(1);
        if self.peek() != sigil || first != b'"' && !is_name_byte(first) {
            return Err(self.expected(format_args!("a name that starts with `{}`", char::from(sigil))));
        }
        self.at += 1;
        if first == b'"' { self.string() } else { Ok(Cow::Borrowed(self.word())) }
    }

    /// Passes over one token, or over brackets and all that is between them.
    pub fn skip_token(&mut self) -> Result<()> {
        if matches!(self.peek(), b'@' | b'%' | b'!' | b'#' | b'^') {
            self.at += 1;
        }
        match self.peek() {
            _ if self.is_at_end() => return Err(self.expected("more")),
            b'"' => drop(self.raw_string()?),
            b'(' | b'[' | b'{' | b'<' => self.skip_brackets()?,
            _ => self.advance(self.peek_word().len().max(1)),
        }
        Ok(())
    }

    /// Passes over an item of a list, up to the comma or bracket that ends it.
    pub fn skip_item(&mut self) -> Result<()> {
        while !matches!(self.peek(), b',' | b')' | b']' | b'}' | b'>') {
            self.skip_token()?;
        }
        Ok(())
    }

    fn skip_brackets(&mut self) -> Result<()> {
        let (mut at, mut depth) = (self.at, 0usize);
        while let Some(&byte) = self.text.get(at) {
            match byte {
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                b'"' => at += memchr::memchr(b'"', &self.text[at + 1..]).map_or(self.text.len(), |length| length + 1),
                b';' => at = end_of_line(self.text, at),
                _ => {}
            }
            at += 1;
            if depth == 0 {
                self.advance(at - self.at);
                return Ok(());
            }
        }
        Err(self.error("this bracket is never closed"))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Fault {
        Fault::input(self.position(), message)
    }

    #[cold]
    pub fn expected(&self, what: impl Display) -> Fault {
        let Some(after_first) = self.rest().get(1..) else { return self.error(format!("expected {what} here")) };
        let is_word = is_name_byte(self.peek()) || b"@%!#".contains(&self.peek());
        let length = after_first.iter().take_while(|&&byte| is_word && is_name_byte(byte)).take(60).count();
        self.error(format!("expected {what}, found `{}`", self.rest()[..=length].escape_ascii()))
    }
}

/// Where the line that holds `at` ends.
pub(super) fn end_of_line(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The value and length of a word of up to seven digits that starts `text`, unless the text ends within eight
/// bytes. Numbers are a third of all tokens, and this reads one without a branch that depends on its length.
#[inline(always)]
pub(super) fn short_number(text: &[u8]) -> Option<(u32, usize)> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let bytes = text.first_chunk::<8>()?;
    let digits = u64::from_le_bytes(*bytes) ^ (EACH_BYTE * u64::from(b'0'));
    let above_nine = (digits.wrapping_add(EACH_BYTE * (0x80 - 10)) | digits) & (EACH_BYTE * 0x80);
    let length = above_nine.trailing_zeros() as usize / 8;
    if length == 0 || is_name_byte(*bytes.get(length)?) {
        return None;
    }
    // Neighbouring digits join into pairs, those into fours, and those into the number.
    let pairs = (digits << (64 - 8 * length)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length))
}

/// Replaces each `\\` and `\XX` of a string or quoted name by its byte.
pub fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    let mut bytes = Vec::new();
    while let Some(backslash) = memchr::memchr(b'\\', text) {
        let digit = |distance| char::from(*text.get(backslash + distance)?).to_digit(16);
        let (byte, length) = match (digit(1), digit(2)) {
            (Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            _ => (b'\\', 1 + usize::from(text.get(backslash + 1) == Some(&b'\\'))),
        };
        bytes.extend_from_slice(&text[..backslash]);
        bytes.push(byte);
        text = &text[backslash + length..];
    }
    if bytes.is_empty() {
        return Cow::Borrowed(text);
    }
    bytes.extend_from_slice(text);
    Cow::Owned(bytes)
}
