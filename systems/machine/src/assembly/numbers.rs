//! Constant expressions: numbers, parentheses, `-` and `~`, and `+`, `-`, `*` and `<<`.

const MAX_DEPTH: u32 = 32;

/// The value of a whole text, modulo 2⁶⁴.
pub fn evaluate(text: &str) -> Option<i64> {
    let mut reader = Reader { rest: text };
    let value = reader.expression(0)?;
    reader.rest.trim().is_empty().then_some(value)
}

struct Reader<'text> {
    rest: &'text str,
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    /// The dialects disagree on how tightly a shift binds, so it can't stand beside another operator.
    fn expression(&mut self, depth: u32) -> Option<i64> {
        let mut sum = 0_i64;
        let mut term = self.factor(depth)?;
        if self.eat("<<") {
            return term.checked_shl(self.factor(depth)?.try_into().ok()?);
        }
        loop {
            if self.eat("*") {
                term = term.wrapping_mul(self.factor(depth)?);
            } else if self.eat("+") || self.rest.trim_start().starts_with('-') {
                sum = sum.wrapping_add(term);
                term = self.factor(depth)?;
            } else {
                return Some(sum.wrapping_add(term));
            }
        }
    }

    fn factor(&mut self, depth: u32) -> Option<i64> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let deeper = depth + 1;
        if self.eat("(") {
            let value = self.expression(deeper)?;
            self.eat(")").then_some(value)
        } else if self.eat("-") {
            self.factor(deeper).map(i64::wrapping_neg)
        } else if self.eat("~") {
            self.factor(deeper).map(|value| !value)
        } else if self.eat("+") {
            self.factor(deeper)
        } else {
            self.number()
        }
    }

    fn number(&mut self) -> Option<i64> {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphanumeric).count());
        self.rest = rest;
        let (digits, radix) = match word.as_bytes() {
            [b'0', b'x', digits @ ..] => (digits, 16),
            [b'0', b'b', digits @ ..] => (digits, 2),
            digits @ [b'0', ..] => (digits, 8),
            digits => (digits, 10),
        };
        u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok().map(|value| value as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_have_the_values_that_assemblers_give_them() {
        let cases = [("0x1f", 31), ("010", 8), ("0b101", 5), ("2+3*4-1", 13), ("8-2*-3", 14), ("~(1 << 4)", -17)];
        for (text, value) in cases.into_iter().chain([("0xffffffffffffffff", -1)]) {
            assert_eq!(evaluate(text), Some(value), "{text}");
        }
        for text in ["", "1f", "(1", "1 2", "1+1<<2", "1<<2+1", "1<<64", "name", &"(".repeat(100_000)] {
            assert_eq!(evaluate(text), None, "{text}");
        }
    }
}
