//! The operands that say how an instruction treats its others. The numbers are LLVM's.

pub(in super::super) mod immediates;

use clew_engine::{Condition, Operand};

/// What a conditional instruction asks of the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct FlagTest(pub i64);

impl FlagTest {
    pub const EQUAL: Self = Self(0);
    pub const CARRY: Self = Self(2);
    pub const NEGATIVE: Self = Self(4);
    pub const OVERFLOW: Self = Self(6);
    pub const HIGHER: Self = Self(8);
    const GREATER_OR_EQUAL: Self = Self(10);
    const GREATER: Self = Self(12);
    pub const ALWAYS: Self = Self(14);

    /// The test after a comparison. `OrderedNotEqual` and its inverse need "unordered" to look like "equal".
    pub fn after(condition: Condition) -> Self {
        use Condition::*;
        match condition {
            Equal | NoBitsShared | OrderedEqual | UnorderedEqual => Self::EQUAL,
            UnsignedGreaterOrEqual => Self::CARRY,
            OrderedLess => Self::NEGATIVE,
            Unordered => Self::OVERFLOW,
            UnsignedGreater | UnorderedGreater => Self::HIGHER,
            SignedGreaterOrEqual | OrderedGreaterOrEqual => Self::GREATER_OR_EQUAL,
            SignedGreater | OrderedGreater => Self::GREATER,
            _ => Self::after(condition.inverse()).inverse(),
        }
    }

    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl From<FlagTest> for Operand {
    fn from(test: FlagTest) -> Self {
        test.0.into()
    }
}

/// A shift of the last register operand, by that many bits.
#[derive(Clone, Copy)]
pub(in super::super) enum Shift {
    Left(i64),
    Right(i64),
    RightSigned(i64),
    Rotate(i64),
}

impl Shift {
    pub const NONE: Operand = Operand::Immediate(0);

    pub fn of(number: i64) -> Self {
        [Self::Left, Self::Right, Self::RightSigned, Self::Rotate][(number >> 6 & 3) as usize](number & 63)
    }
}

impl From<Shift> for Operand {
    fn from(shift: Shift) -> Self {
        Self::Immediate(match shift {
            Shift::Left(amount) => amount,
            Shift::Right(amount) => 1 << 6 | amount,
            Shift::RightSigned(amount) => 2 << 6 | amount,
            Shift::Rotate(amount) => 3 << 6 | amount,
        })
    }
}

/// An extension of the last register operand, and then a shift left by at most 4.
#[derive(Clone, Copy)]
pub(in super::super) struct Extension {
    pub from_bits: u32,
    pub is_signed: bool,
    pub shift: i64,
}

impl Extension {
    pub const MAX_SHIFT: i64 = 4;

    pub const fn unsigned(from_bits: u32) -> Self {
        Self { from_bits, is_signed: false, shift: 0 }
    }

    pub const fn of(number: i64) -> Self {
        Self { from_bits: 8 << (number >> 3 & 3), is_signed: number & 32 != 0, shift: number & 7 }
    }
}

impl From<Extension> for Operand {
    fn from(Extension { from_bits, is_signed, shift }: Extension) -> Self {
        Self::Immediate(i64::from(is_signed) << 5 | i64::from((from_bits / 8).ilog2()) << 3 | shift)
    }
}
