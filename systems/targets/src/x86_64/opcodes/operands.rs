//! Typed views of the immediates that say how an instruction works.

use clew_engine::Operand;

/// A condition on the flags, numbered as the encoding and LLVM do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct FlagTest(pub u8);

impl FlagTest {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const ABOVE: Self = Self(7);
    pub const SIGN: Self = Self(8);
    pub const PARITY: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const GREATER: Self = Self(15);

    pub fn of(operand: Operand) -> Option<Self> {
        u8::try_from(operand.immediate()?).ok().filter(|&number| number < 16).map(Self)
    }

    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl From<FlagTest> for Operand {
    fn from(test: FlagTest) -> Self {
        Self::Immediate(test.0.into())
    }
}
