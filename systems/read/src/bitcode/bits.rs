//! Numbers as a bitstream packs them.

use std::ops::Range;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
}

/// A place in the source. Past its end, all bits are zeros.
#[derive(Clone, Copy)]
pub(super) struct Bits<'input> {
    pub bytes: &'input [u8],
    pub at: usize,
}

impl Bits<'_> {
    /// Reads up to 32 bits.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        value
    }

    /// Reads chunks of 2 to 32 bits, the highest of which says that another follows. Only 64 bits of the number count.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & (more - 1), 0_u32);
        while chunk & more != 0 {
            chunk = self.fixed(width);
            shift = shift.saturating_add(width - 1);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
        }
        value
    }

    #[inline(always)]
    pub fn scalar(&mut self, encoding: Encoding) -> u64 {
        match encoding {
            Encoding::Literal(value) => value,
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Char6 => CHAR6[self.fixed(6) as usize].into(),
        }
    }

    /// Passes over a blob of that many bytes, and gives its place in the source.
    pub fn blob(&mut self, length: usize) -> Range<usize> {
        let start = self.at.next_multiple_of(32) / 8;
        self.at = ((start + length) * 8).next_multiple_of(32);
        start..start + length
    }

    /// Passes over that many numbers in chunks of six bits, by finding the chunks that end one, nine at a time.
    #[inline]
    pub fn skip_six_bit_numbers(&mut self, mut count: usize) {
        const HIGHEST_BITS: u64 = 0o40_40_40_40_40_40_40_40_40;
        while count != 0 {
            let mut ends = !self.peek() & HIGHEST_BITS;
            while ends != 0 && count > 1 {
                ends &= ends - 1;
                count -= 1;
            }
            if ends != 0 {
                self.at += ends.trailing_zeros() as usize + 1;
                return;
            }
            self.at += 9 * 6;
        }
    }

    /// At least 57 bits from here on.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.at / 8;
        let word = self.bytes.get(start..start + 8).and_then(|word| word.try_into().ok());
        u64::from_le_bytes(word.unwrap_or_else(|| padded(self.bytes, start))) >> (self.at % 8)
    }
}

#[cold]
fn padded(bytes: &[u8], start: usize) -> [u8; 8] {
    let (rest, mut word) = (bytes.get(start..).unwrap_or_default(), [0; 8]);
    word[..rest.len()].copy_from_slice(rest);
    word
}
