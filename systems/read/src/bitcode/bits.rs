//! Numbers as a bitstream packs them.

use std::num::NonZeroU64;
use std::ops::Range;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How one operand is packed. The kinds share their steps, since a jump on the kind would seldom be foreseen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Encoding {
    literal: u64,
    /// The bits of a chunk.
    mask: u32,
    /// The one that says that another follows, if any does.
    more: u32,
    pub width: u32,
    is_character: bool,
}

impl Encoding {
    pub const CHAR6: Self = Self { is_character: true, ..Self::fixed(6) };

    pub const fn literal(literal: u64) -> Self {
        Self { literal, ..Self::fixed(0) }
    }

    /// Up to 32 bits.
    pub const fn fixed(width: u32) -> Self {
        Self { literal: 0, mask: ((1_u64 << width) - 1) as u32, more: 0, width, is_character: false }
    }

    /// Chunks of 2 to 32 bits, the highest of which says that another follows.
    pub const fn variable(width: u32) -> Self {
        Self { more: 1 << (width - 1), ..Self::fixed(width) }
    }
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

    /// Reads a number in chunks of that width.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        if width == 6 { self.in_six_bit_chunks() } else { self.scalar(&Encoding::variable(width)) }
    }

    #[inline(always)]
    pub fn scalar(&mut self, encoding: &Encoding) -> u64 {
        // Chunks of six bits are as often many as one, so those go their own way whatever the number.
        if encoding.more == 1 << 5 {
            return self.in_six_bit_chunks();
        }
        let chunk = self.peek() as u32 & encoding.mask;
        if chunk & encoding.more != 0 || encoding.is_character {
            let value;
            (value, self.at) = self.long_scalar(encoding);
            return value;
        }
        self.at += encoding.width as usize;
        u64::from(chunk) | encoding.literal
    }

    /// Reads up to four chunks without a branch.
    #[inline(always)]
    fn in_six_bit_chunks(&mut self) -> u64 {
        let word = self.peek();
        let Some(ends) = NonZeroU64::new(!word & 0o40_40_40_40) else {
            let value;
            (value, self.at) = self.long_scalar(&Encoding::variable(6));
            return value;
        };
        self.at += ends.trailing_zeros() as usize + 1;
        let own = word & (ends.get() ^ (ends.get() - 1));
        let pairs = own & 0o00_37_00_37 | (own & 0o37_00_37_00) >> 1;
        pairs & 0x3FF | pairs >> 12 << 10
    }

    /// A character, or a number of several chunks, and where it ends. Only 64 bits of a number count.
    fn long_scalar(mut self, encoding: &Encoding) -> (u64, usize) {
        let (width, more) = (encoding.width, u64::from(encoding.more));
        let mut chunk = self.fixed(width);
        if encoding.is_character {
            return (CHAR6[chunk as usize].into(), self.at);
        }
        let (mut value, mut shift) = (chunk & (more - 1), 0_u32);
        while chunk & more != 0 {
            chunk = self.fixed(width);
            shift = shift.saturating_add(width - 1);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
        }
        (value, self.at)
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
        let word = match self.bytes.get(start..start + 8).and_then(|word| word.try_into().ok()) {
            Some(word) => u64::from_le_bytes(word),
            None => padded(self.bytes, start),
        };
        word >> (self.at % 8)
    }
}

#[cold]
#[inline(never)]
fn padded(bytes: &[u8], start: usize) -> u64 {
    let (rest, mut word) = (bytes.get(start..).unwrap_or_default(), [0; 8]);
    word[..rest.len()].copy_from_slice(rest);
    u64::from_le_bytes(word)
}
