//! Expressions, and their values.

use super::text::{is_name_byte, leading_name, token_length, unescaped};
use super::{Assembler, SectionId, SymbolId};

const MAX_DEPTH: u32 = 64;

/// Each binary operator, with how tightly it binds in GNU's dialect and in Intel's. A longer one comes before its start.
const OPERATORS: [(&str, u8, u8); 20] = [
    ("||", 1, 1),
    ("&&", 2, 2),
    ("<<", 6, 7),
    (">>", 6, 7),
    ("==", 3, 6),
    ("!=", 3, 6),
    ("<>", 3, 6),
    ("<=", 3, 6),
    (">=", 3, 6),
    ("<", 3, 6),
    (">", 3, 6),
    ("+", 4, 8),
    ("-", 4, 8),
    ("|", 5, 3),
    ("^", 5, 4),
    ("&", 5, 5),
    ("!", 5, 3),
    ("*", 6, 9),
    ("/", 6, 9),
    ("%", 6, 9),
];

/// `base + number`, less the address of a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub number: i64,
    pub base: Option<Base>,
    pub less: Option<SectionId>,
    /// One of [`Syntax::modifiers`](crate::Syntax::modifiers), or empty.
    pub modifier: &'static str,
}

/// An address that only the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Symbol(SymbolId),
    Section(SectionId),
}

impl Value {
    pub fn constant(self) -> Option<i64> {
        (self.base.is_none() && self.less.is_none()).then_some(self.number)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self { number, ..Self::default() }
    }
}

impl Assembler<'_> {
    /// The value of a whole text. Arithmetic is modulo 2⁶⁴.
    pub fn value(&mut self, text: &str) -> Option<Value> {
        let (value, rest) = self.leading_value(text)?;
        rest.trim().is_empty().then_some(value)
    }

    /// That, if it is a number.
    pub fn number(&mut self, text: &str) -> Option<i64> {
        self.value(text)?.constant()
    }

    /// The value of the expression that a text starts with, and the rest.
    pub fn leading_value<'text>(&mut self, text: &'text str) -> Option<(Value, &'text str)> {
        let mut rest = text;
        let value = self.expression(&mut rest, 0, 0)?;
        Some((value, rest))
    }

    /// Reads operators that bind more tightly than `binding`.
    fn expression(&mut self, rest: &mut &str, binding: u8, depth: u32) -> Option<Value> {
        let mut left = self.factor(rest, depth)?;
        loop {
            let text = rest.trim_start();
            let Some(&(operator, in_gnu, in_intel)) =
                OPERATORS.iter().find(|(operator, ..)| text.starts_with(operator))
            else {
                return Some(left);
            };
            let tightness = if self.mode.is_intel { in_intel } else { in_gnu };
            if tightness <= binding {
                return Some(left);
            }
            *rest = &text[operator.len()..];
            let right = self.expression(rest, tightness, depth + 1)?;
            left = match operator {
                "+" => sum(left, right)?,
                "-" => self.difference(left, right)?,
                _ => arithmetic(operator, left.constant()?, right.constant()?)?.into(),
            };
        }
    }

    fn factor(&mut self, rest: &mut &str, depth: u32) -> Option<Value> {
        let text = rest.trim_start();
        let first = text.bytes().next().filter(|_| depth < MAX_DEPTH)?;
        match first {
            b'(' => {
                *rest = &text[1..];
                let value = self.expression(rest, 0, depth + 1)?;
                *rest = rest.trim_start().strip_prefix(')')?;
                Some(value)
            }
            b'+' | b'-' | b'~' | b'!' => {
                *rest = &text[1..];
                let operand = self.factor(rest, depth + 1)?;
                Some(match first {
                    b'+' => operand,
                    b'-' => self.difference(0.into(), operand)?,
                    b'~' => (!operand.constant()?).into(),
                    _ => i64::from(operand.constant()? == 0).into(),
                })
            }
            b'\'' => {
                let (quoted, after) = text.split_at(token_length(text));
                *rest = after;
                Some(i64::from(*unescaped(quoted[1..].strip_suffix('\'')?)?.first()?).into())
            }
            b'0'..=b'9' => {
                let (word, after) = text.split_at(text.bytes().take_while(u8::is_ascii_alphanumeric).count());
                *rest = after;
                integer(word).map(Value::from).or_else(|| self.numbered_label(word))
            }
            _ => {
                let (name, after) = leading_name(text)?;
                let (modifier, after) = self.leading_modifier(after);
                *rest = after;
                let value = if name == "." { self.here() } else { self.value_of_symbol(&name) };
                Some(Value { modifier, ..value })
            }
        }
    }

    /// What follows a symbol as `@PLT` or `(PLT)`.
    fn leading_modifier<'text>(&self, text: &'text str) -> (&'static str, &'text str) {
        let Some(inside) = text.strip_prefix(['@', '(']) else { return ("", text) };
        let (word, rest) = inside.split_at(inside.bytes().take_while(|&byte| is_name_byte(byte)).count());
        let rest = if text.starts_with('(') { rest.strip_prefix(')') } else { Some(rest) };
        let known = self.syntax.modifiers.iter().find(|known| known.eq_ignore_ascii_case(word));
        known.copied().zip(rest).unwrap_or(("", text))
    }

    fn difference(&self, left: Value, right: Value) -> Option<Value> {
        if let Some(number) = right.constant() {
            return sum(left, number.wrapping_neg().into());
        }
        if left.base == right.base && left.less == right.less && left.modifier == right.modifier {
            return Some(left.number.wrapping_sub(right.number).into());
        }
        let (section, offset) = self.place_of(right)?;
        match self.place_of(left) {
            Some((same, own)) if same == section => Some(own.wrapping_sub(offset).into()),
            _ if left.less.is_some() => None,
            _ => Some(Value { number: left.number.wrapping_sub(offset), less: Some(section), ..left }),
        }
    }
}

fn sum(left: Value, right: Value) -> Option<Value> {
    if left.base.is_some() && right.base.is_some() || left.less.is_some() && right.less.is_some() {
        return None;
    }
    Some(Value {
        number: left.number.wrapping_add(right.number),
        base: left.base.or(right.base),
        less: left.less.or(right.less),
        modifier: if left.modifier.is_empty() { right.modifier } else { left.modifier },
    })
}

fn arithmetic(operator: &str, left: i64, right: i64) -> Option<i64> {
    // A comparison that holds is all ones.
    let comparison = |holds: bool| -i64::from(holds);
    Some(match operator {
        "||" => i64::from(left != 0 || right != 0),
        "&&" => i64::from(left != 0 && right != 0),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => (left as u64).checked_shr(right.try_into().ok()?)? as i64,
        "==" => comparison(left == right),
        "!=" | "<>" => comparison(left != right),
        "<=" => comparison(left <= right),
        ">=" => comparison(left >= right),
        "<" => comparison(left < right),
        ">" => comparison(left > right),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "!" => left | !right,
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}

/// An integer of up to 128 bits. C's suffixes, which come in through macros, mean nothing.
pub(super) fn wide_integer(word: &str) -> Option<u128> {
    let word = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u128::from_str_radix(digits, radix).ok()
}

fn integer(word: &str) -> Option<i64> {
    u64::try_from(wide_integer(word)?).ok().map(|number| number as i64)
}
