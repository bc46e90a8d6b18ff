//! The tokens of one line of a function's body, or of one YAML scalar.

use std::borrow::Cow;
use std::ops::Range;

use clew_engine::{Fault, TextOffset, Type};
use clew_read::unescape;

use super::Parsed;

/// A place in a range of the source. It always stands at a token or at the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'text> {
    /// The source up to the end of the range.
    text: &'text [u8],
    at: usize,
}

impl<'text> Cursor<'text> {
    pub fn new(text: &'text [u8], range: Range<usize>) -> Self {
        let mut cursor = Self { text: &text[..range.end], at: range.start };
        cursor.advance(0);
        cursor
    }

    pub fn position(&self) -> TextOffset {
        TextOffset(self.at as u32)
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::input(self.position(), message)
    }

    pub fn expected(&self, what: &str) -> Fault {
        self.fault(format!("expected {what}"))
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("`,` or nothing more")) }
    }

    /// All that is left.
    pub fn remainder(&self) -> Cow<'text, str> {
        String::from_utf8_lossy(self.rest())
    }

    /// All that is left as a symbol's name, which may be quoted as in IR.
    pub fn as_name(&self) -> Cow<'text, [u8]> {
        match self.rest() {
            [b'"', quoted @ .., b'"'] => unescape(quoted),
            plain => plain.into(),
        }
    }

    pub fn starts_with(&self, prefix: &str) -> bool {
        self.rest().starts_with(prefix.as_bytes())
    }

    /// Passes over `prefix` if it is next.
    pub fn eat(&mut self, prefix: &str) -> bool {
        let is_next = self.starts_with(prefix);
        if is_next {
            self.advance(prefix.len());
        }
        is_next
    }

    pub fn expect(&mut self, punctuation: &str) -> Parsed<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    /// The next word, which is empty before punctuation.
    pub fn peek_word(&self) -> &'text str {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$');
        let length = self.rest().iter().take_while(is_in_word).count();
        str::from_utf8(&self.rest()[..length]).unwrap_or_default()
    }

    pub fn word(&mut self) -> &'text str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    /// Passes over the next word if `meaning` finds one in it.
    pub fn try_word<Meaning>(&mut self, meaning: impl FnOnce(&'text str) -> Option<Meaning>) -> Option<Meaning> {
        meaning(self.peek_word()).inspect(|_| _ = self.word())
    }

    /// A word, or a name in double quotes.
    pub fn name(&mut self) -> Parsed<Cow<'text, [u8]>> {
        let Some(quoted) = self.rest().strip_prefix(b"\"") else {
            return self
                .try_word(|word| (!word.is_empty()).then(|| word.as_bytes().into()))
                .ok_or(self.expected("a name"));
        };
        let length = memchr::memchr(b'"', quoted).ok_or_else(|| self.fault("the name has no closing quote"))?;
        self.advance(length + 2);
        Ok(unescape(&quoted[..length]))
    }

    pub fn is_at_number(&self) -> bool {
        matches!(self.rest(), [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
    }

    pub fn number<Number: TryFrom<i128>>(&mut self) -> Parsed<Number> {
        let start = *self;
        let word = self.word();
        let value = match word.strip_prefix("u0x").or(word.strip_prefix("0x")) {
            Some(digits) => i128::from_str_radix(digits, 16),
            None => word.parse(),
        };
        let value = value.map_err(|_| start.expected("a number"))?;
        Number::try_from(value).map_err(|_| start.fault(format!("the number {word} is out of range here")))
    }

    /// A number that fits 64 bits, whether written signed or unsigned.
    pub fn bits(&mut self) -> Parsed<i64> {
        let mut unsigned = *self;
        match unsigned.number::<u64>() {
            Ok(bits) => {
                *self = unsigned;
                Ok(bits as i64)
            }
            Err(_) => self.number(),
        }
    }

    /// A decimal floating-point number.
    pub fn decimal(&mut self) -> Parsed<f64> {
        let length =
            self.rest().iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let number = str::from_utf8(&self.rest()[..length]).ok().and_then(|digits| digits.parse().ok());
        number.ok_or_else(|| self.expected("a number")).inspect(|_| self.advance(length))
    }

    /// An alignment in bytes, as its base-2 logarithm.
    pub fn alignment(&mut self) -> Parsed<u8> {
        let start = *self;
        let bytes: u32 = self.number()?;
        if bytes.is_power_of_two() { Ok(bytes.ilog2() as u8) } else { Err(start.expected("a power of two")) }
    }

    /// The id in a word such as `stack.2.buffer`, once `stack.` has been passed over.
    pub fn id(&mut self) -> Parsed<u32> {
        self.try_word(|word| word.split('.').next()?.parse().ok()).ok_or_else(|| self.expected("a number"))
    }

    pub fn try_type(&mut self) -> Option<Type> {
        self.try_word(|word| word.parse().ok())
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.try_type().ok_or_else(|| self.expected("a type such as `i32`, `f64` or `v4i32`"))
    }

    /// What `read` reads, between parentheses.
    pub fn enclosed<Inner>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<Inner>) -> Parsed<Inner> {
        self.expect("(")?;
        let inner = read(self)?;
        self.expect(")").map(|()| inner)
    }

    /// A list between parentheses, with commas between its items.
    pub fn list(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.enclosed(|cursor| if cursor.starts_with(")") { Ok(()) } else { cursor.separated(&mut read) })
    }

    /// One item or more, with commas between them.
    pub fn separated(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        read(self)?;
        while self.eat(",") {
            read(self)?;
        }
        Ok(())
    }

    /// Passes over a token, or over parentheses with all that is in them.
    pub fn skip(&mut self) -> Parsed<()> {
        let mut depth = 0usize;
        loop {
            match self.rest().first() {
                None => return Err(self.expected("`)`")),
                Some(b'"') => _ = self.name()?,
                Some(&byte) if self.word().is_empty() => {
                    depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
                    self.advance(1);
                }
                Some(_) => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn rest(&self) -> &'text [u8] {
        &self.text[self.at..]
    }

    /// Goes that many bytes on, and then past spaces and comments.
    fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        loop {
            self.at += match self.rest() {
                [space, ..] if space.is_ascii_whitespace() => 1,
                comment @ [b';', ..] => comment.len(),
                comment @ [b'/', b'*', ..] => memchr::memmem::find(comment, b"*/").map_or(comment.len(), |end| end + 2),
                _ => return,
            };
        }
    }
}
