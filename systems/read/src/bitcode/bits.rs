//! Numbers as a bitstream packs them.

use std::num::NonZeroU64;
use std::ops::Range;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How one operand is packed. The kinds share their steps, since a jump on the kind would seldom be foreseen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Encoding {
    literal: u64,
    /// The bits of a chunk that are the number's.
    payload: u64,
    /// The bit of each of the first chunks that says that another follows, if there are such bits.
    continuations: u64,
    /// The bit after an operand that has none of those.
    fixed_end: u64,
    /// What the second chunk's bits of the number are, and the third's, once each has been moved down to its place.
    later_payloads: [u64; 2],
    pub width: u32,
    is_character: bool,
}

/// How many chunks are read without a branch, if they are within the bits that are at hand.
const QUICK_CHUNKS: u32 = 3;
const BITS_AT_HAND: u32 = 57;

impl Encoding {
    pub const CHAR6: Self = Self { is_character: true, fixed_end: 0, ..Self::fixed(6) };

    pub const fn literal(literal: u64) -> Self {
        Self { literal, ..Self::fixed(0) }
    }

    /// Up to 32 bits.
    pub const fn fixed(width: u32) -> Self {
        Self {
            literal: 0,
            payload: (1 << width) - 1,
            continuations: 0,
            fixed_end: 1 << width,
            later_payloads: [0; 2],
            width,
            is_character: false,
        }
    }

    /// Chunks of 2 to 32 bits, the highest of which says that another follows.
    pub const fn variable(width: u32) -> Self {
        let (mut continuations, mut chunks) = (0, 1);
        while chunks <= QUICK_CHUNKS && chunks * width <= BITS_AT_HAND {
            continuations |= 1 << (chunks * width - 1);
            chunks += 1;
        }
        let first = Self::fixed(width - 1);
        let later_payloads = [first.payload << (width - 1), first.payload << (2 * width - 2)];
        Self { continuations, fixed_end: 0, later_payloads, width, ..first }
    }

    /// For an operand at the start of `word`: a one just past its end, perhaps with others above. `None` for a
    /// character or a long number.
    #[inline(always)]
    fn end_in(&self, word: u64) -> Option<NonZeroU64> {
        NonZeroU64::new((!word & self.continuations) << 1 | self.fixed_end)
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
        self.scalar(&Encoding::variable(width))
    }

    #[inline(always)]
    pub fn scalar(&mut self, encoding: &Encoding) -> u64 {
        let word = self.peek();
        let Some(end) = encoding.end_in(word) else {
            let value;
            (value, self.at) = self.long_scalar(encoding);
            return value;
        };
        self.at += end.trailing_zeros() as usize;
        let (own, [second, third]) = (word & !end.get() & (end.get() - 1), encoding.later_payloads);
        own & encoding.payload | own >> 1 & second | own >> 2 & third | encoding.literal
    }

    #[inline(always)]
    pub fn skip(&mut self, encoding: &Encoding) {
        self.at = match encoding.end_in(self.peek()) {
            Some(end) => self.at + end.trailing_zeros() as usize,
            None => self.long_scalar(encoding).1,
        };
    }

    /// Adds that many operands to a list, and gives the place after them.
    #[inline(always)]
    pub fn read_array(mut self, encoding: &Encoding, count: usize, operands: &mut Vec<u64>) -> Self {
        operands.reserve(count);
        for _ in 0..count {
            operands.push(self.scalar(encoding));
        }
        self
    }

    /// A character, or a number of several chunks, and where it ends. Only 64 bits of a number count.
    #[inline(never)]
    fn long_scalar(mut self, encoding: &Encoding) -> (u64, usize) {
        let (width, more) = (encoding.width, encoding.payload + 1);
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

    /// At least [`BITS_AT_HAND`] bits from here on.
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
