//! Typed views of the generic operands that are stored as immediates or as several inputs.

use super::CFI_INSTRUCTION;
use crate::{Formula, Instruction, Operand, Operator, Register};

/// `base + index * scale + offset`: the first four inputs of `G_ADDRESS`, `G_LOAD` and `G_STORE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A value, a symbol, a frame address or an immediate.
    pub base: Operand,
    /// A pointer-sized value, or [`Operand::None`].
    pub index: Operand,
    /// What the index is multiplied by; 1 without an index.
    pub scale: i64,
    /// Bytes added.
    pub offset: i64,
}

impl Address {
    /// `base + offset`.
    pub const fn at(base: Operand, offset: i64) -> Self {
        Self { base, index: Operand::None, scale: 1, offset }
    }

    /// The address that an instruction starts its inputs with.
    #[inline]
    pub fn of(instruction: &Instruction) -> Self {
        let number = |index| instruction.input(index).immediate().unwrap_or(0);
        Self { base: instruction.input(0), index: instruction.input(1), scale: number(2), offset: number(3) }
    }

    /// The four inputs.
    #[inline]
    pub const fn operands(self) -> [Operand; 4] {
        [self.base, self.index, Operand::Immediate(self.scale), Operand::Immediate(self.offset)]
    }

    /// This address moved by `bytes`.
    pub const fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// Whether there is an index.
    #[inline]
    pub const fn has_index(self) -> bool {
        !matches!(self.index, Operand::None)
    }

    /// The sum, at that width.
    #[doc(hidden)]
    pub fn formula(self, bits: u32) -> Formula<Operand> {
        let mut sum = Formula::input(self.base, bits);
        if self.has_index() {
            let index = Formula::input(self.index, bits);
            let scaled = if self.scale == 1 { index } else { index.apply_constant(Operator::Multiply, self.scale) };
            sum = sum.apply(Operator::Add, scaled);
        }
        if self.offset == 0 { sum } else { sum.apply_constant(Operator::Add, self.offset) }
    }
}

macro_rules! immediate_enum {
    ($(#[$documentation:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "the names are LLVM's")]
        pub enum $name { $($variant),* }

        impl $name {
            /// This as an input.
            pub const fn operand(self) -> Operand {
                Operand::Immediate(self as i64)
            }

            /// Reads back what [`Self::operand`] made.
            pub fn of(operand: Operand) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|variant| variant.operand() == operand)
            }
        }
    };
}

immediate_enum! {
    /// How an atomic operation is ordered with the accesses around it.
    Ordering { Relaxed, Acquire, Release, AcquireRelease, SequentiallyConsistent }
}

immediate_enum! {
    /// What `G_ATOMIC_RMW` does to the value in memory.
    AtomicOperation {
        Exchange, Add, Subtract, And, Nand, Or, Xor, SignedMax, SignedMin, UnsignedMax, UnsignedMin,
        FloatAdd, FloatSubtract, FloatMax, FloatMin, IncrementWrap, DecrementWrap,
        SubtractIfNoLess, SubtractSaturating, FloatMaximum, FloatMinimum,
    }
}

/// A change of the unwind rules. The CFA is the stack pointer's value before the call into this function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Unwind {
    /// The CFA is the register plus the offset.
    Cfa(Register, i32),
    /// The CFA is this register plus the same offset as before.
    CfaRegister(Register),
    /// The CFA is the same register as before plus this offset.
    CfaOffset(i32),
    /// The caller's value of the register is stored at the CFA plus the offset.
    Saved(Register, i32),
    /// The register is as it was on entry.
    Restored(Register),
    /// The return address now carries a signature if it didn't, and none if it did.
    SignatureToggled,
}

impl Unwind {
    /// The `CFI_INSTRUCTION` that states this.
    pub fn instruction(self) -> Instruction {
        let (kind, register, offset) = match self {
            Self::Cfa(register, offset) => (0, register.into(), offset),
            Self::CfaRegister(register) => (1, register.into(), 0),
            Self::CfaOffset(offset) => (2, Operand::None, offset),
            Self::Saved(register, offset) => (3, register.into(), offset),
            Self::Restored(register) => (4, register.into(), 0),
            Self::SignatureToggled => (5, Operand::None, 0),
        };
        Instruction::new(CFI_INSTRUCTION, &[], &[Operand::Immediate(kind), register, i64::from(offset).into()])
    }

    /// What an instruction states, if it is a `CFI_INSTRUCTION`.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        if instruction.opcode != CFI_INSTRUCTION {
            return None;
        }
        let (register, offset) = (instruction.input(1).register(), instruction.input(2).immediate()? as i32);
        Some(match instruction.input(0).immediate()? {
            0 => Self::Cfa(register?, offset),
            1 => Self::CfaRegister(register?),
            2 => Self::CfaOffset(offset),
            3 => Self::Saved(register?, offset),
            4 => Self::Restored(register?),
            _ => Self::SignatureToggled,
        })
    }
}
