//! What the immediate operands of instructions mean, by LLVM's numbers.

use clew_engine::Operand;

/// A test of the condition flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum FlagTest {
    Equal,
    NotEqual,
    HigherOrSame,
    Lower,
    Minus,
    Plus,
    Overflow,
    NoOverflow,
    Higher,
    LowerOrSame,
    GreaterOrEqual,
    Less,
    Greater,
    LessOrEqual,
    Always,
}

impl FlagTest {
    /// The operand for the opposite of a test that can fail.
    pub fn inverse_of(operand: Operand) -> Option<Operand> {
        operand.immediate().filter(|number| (0..Self::Always as i64).contains(number)).map(|number| (number ^ 1).into())
    }
}

impl From<FlagTest> for Operand {
    fn from(test: FlagTest) -> Self {
        Self::Immediate(test as i64)
    }
}

/// What is done to a register operand on its way in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Shift {
    RightSigned = 1,
    Left,
    Right,
    Rotate,
}

impl Shift {
    /// The operand for a shift by an amount from 1 to 31; by a register, the amount is 0.
    pub fn by(self, amount: i64) -> Operand {
        Operand::Immediate(self as i64 | amount << 3)
    }

    /// Reads back what [`Self::by`] made. No shift reads as one to the left.
    pub fn of(operand: i64) -> Option<(Self, i64)> {
        let kinds = [Self::Left, Self::RightSigned, Self::Left, Self::Right, Self::Rotate];
        Some((*kinds.get((operand & 7) as usize)?, operand >> 3))
    }

    /// Its field in an instruction.
    pub fn bits(self) -> u32 {
        match self {
            Self::Left => 0,
            Self::Right => 1 << 5,
            Self::RightSigned => 2 << 5,
            Self::Rotate => 3 << 5,
        }
    }
}

/// The field for a constant that is a byte rotated by an even amount.
pub(in super::super) fn rotated_byte(constant: i64) -> Option<u32> {
    (0..16).find_map(|rotation| {
        let byte = (constant as u32).rotate_left(2 * rotation);
        (byte < 256).then_some(rotation << 8 | byte)
    })
}

/// Whether an arithmetic or logical instruction can hold the low 32 bits of `constant`.
#[inline]
pub(in super::super) fn is_immediate(constant: i64) -> bool {
    (constant as u32) < 256 || rotated_byte(constant).is_some()
}

/// Immediates that add up to `amount`, largest first; at most four.
pub(in super::super) fn immediate_parts(mut amount: u32) -> impl Iterator<Item = i64> {
    std::iter::from_fn(move || {
        let shift = amount.checked_ilog2()?.saturating_sub(6) & !1;
        let part = amount >> shift << shift;
        amount -= part;
        Some(part.into())
    })
}

/// The bits of the float of that size that `vmov` makes of a byte.
pub(in super::super) fn expand_float(byte: i64, bytes: u8) -> i64 {
    let sign = byte >> 7 & 1;
    let is_small = byte & 0x40 != 0;
    let rest = byte & 0x3f;
    match bytes {
        4 => sign << 31 | (if is_small { 0x1f << 25 } else { 1 << 30 }) | rest << 19,
        _ => sign << 63 | (if is_small { 0xff << 54 } else { 1 << 62 }) | rest << 48,
    }
}

/// The byte from which `vmov` makes these bits, if there is one.
pub(in super::super) fn float_byte(bits: i64, bytes: u8) -> Option<i64> {
    let (bits, shift) = if bytes == 4 { (bits & 0xffff_ffff, 19) } else { (bits, 48) };
    let byte = (bits >> (8 * bytes - 1) & 1) << 7 | bits >> shift & 0x7f;
    (expand_float(byte, bytes) == bits).then_some(byte)
}
