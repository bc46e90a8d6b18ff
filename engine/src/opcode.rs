//! How an opcode is declared. The generic ones are in [`generic`](crate::generic); targets bring their own.

use crate::{Formula, Instruction, Operand};

/// One of the [generic](crate::generic) opcodes, or one of the target's, which have higher numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// The number of a target's first opcode.
    #[doc(hidden)]
    pub const FIRST_OF_TARGET: u16 = 256;

    /// Whether every target shares it.
    #[inline]
    pub const fn is_generic(self) -> bool {
        self.0 < Self::FIRST_OF_TARGET
    }

    /// Its declaration, given the target's table.
    #[inline]
    #[doc(hidden)]
    pub fn info(self, target_opcodes: &'static [OpcodeInfo]) -> &'static OpcodeInfo {
        match self.0.checked_sub(Self::FIRST_OF_TARGET) {
            Some(index) => &target_opcodes[usize::from(index)],
            None => &crate::generic::OPCODES[usize::from(self.0)],
        }
    }
}

/// Declares one [`Opcode`] constant for each name, numbered from `first`.
#[doc(hidden)]
#[macro_export]
macro_rules! number_opcodes {
    ($first:expr; $visibility:vis const: $($(#[$attribute:meta])* $name:ident),* $(,)?) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "opcodes carry LLVM's names")]
        enum Numbering { $($name),* }
        $(
            $(#[$attribute])*
            #[allow(non_upper_case_globals, reason = "opcodes carry LLVM's names")]
            $visibility const $name: $crate::Opcode = $crate::Opcode($first + Numbering::$name as u16);
        )*
    };
}

bitflags::bitflags! {
    /// What an opcode does besides computing its results.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u32 {
        /// Reads memory.
        const LOAD = 1;
        /// Writes memory.
        const STORE = 1 << 1;
        /// Must stay, and in its place among memory accesses, though its results are unused.
        const SIDE_EFFECT = 1 << 2;
        /// Calls a function, and so carries a `CallSiteInfo`. With `RETURN`, a tail call.
        const CALL = 1 << 3;
        /// Leaves the function.
        const RETURN = 1 << 4;
        /// May go to the blocks, or the entries of the jump table, among its inputs.
        const BRANCH = 1 << 5;
        /// Never goes on to the next instruction.
        const BARRIER = 1 << 6;
        /// A branch whose target is computed.
        const INDIRECT = 1 << 7;
        /// Reads the condition flags, which are never live between blocks.
        const READS_FLAGS = 1 << 8;
        /// Writes the condition flags.
        const WRITES_FLAGS = 1 << 9;
        /// Its first two inputs may be exchanged.
        const COMMUTATIVE = 1 << 10;
        /// Writes its results before it has read all inputs, so they can't share a register.
        const EARLY_CLOBBER = 1 << 11;
        /// Without value inputs it is a constant that can be computed again anywhere. Must not write the flags.
        const REMATERIALISABLE = 1 << 12;
        /// Changes the stack pointer without naming it as a result.
        const MOVES_STACK = 1 << 13;
        /// May fault, as a division does: it can be erased but not run speculatively.
        const MAY_TRAP = 1 << 14;
        /// Emits no code.
        const NO_CODE = 1 << 15;
        /// Is followed by a delay slot.
        const DELAY_SLOT = 1 << 16;
    }
}

impl Effects {
    /// An unconditional direct branch.
    pub const JUMP: Self = Self::BRANCH.union(Self::BARRIER);
    /// Any of these puts an instruction among those that end a block.
    pub const TERMINATOR: Self = Self::JUMP.union(Self::RETURN);
    /// Any of these may change memory, or must be ordered as if it did.
    pub const CHANGES_MEMORY: Self = Self::STORE.union(Self::SIDE_EFFECT).union(Self::CALL);
    /// Any of these keeps an instruction whose results are unused.
    pub const OBSERVABLE: Self = Self::CHANGES_MEMORY.union(Self::TERMINATOR).union(Self::MOVES_STACK);

    /// Whether it ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.intersects(Self::TERMINATOR)
    }

    /// Whether it always goes to one known block.
    #[inline]
    pub const fn is_jump(self) -> bool {
        self.contains(Self::JUMP) && !self.contains(Self::INDIRECT)
    }

    /// Whether it either goes to one known block or on to the next instruction.
    #[inline]
    pub const fn is_conditional_branch(self) -> bool {
        self.contains(Self::BRANCH) && !self.contains(Self::BARRIER)
    }
}

/// What one declared operand of a target opcode is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register, of which this many bytes are named. The base of an address is one too, and may be a frame
    /// object until the frame is laid out.
    Register(u8),
    /// An input in the same register as the first result, of which this many bytes are named.
    Tied(u8),
    /// An immediate, a symbol, a block or anything else that the allocator leaves alone.
    Other,
}

/// States an instruction's first result in terms of its inputs.
pub type Computes = fn(&Instruction) -> Option<Formula<Operand>>;

/// The declaration of an opcode.
#[derive(Clone, Copy, Debug)]
pub struct OpcodeInfo {
    /// Its name in MIR.
    pub name: &'static str,
    /// What it does besides computing its results.
    pub effects: Effects,
    /// The results that the encoding names. Fixed and implicit ones follow these.
    #[doc(hidden)]
    pub results: &'static [OperandKind],
    /// The inputs that the encoding names. Fixed and implicit ones, clobbers and successors follow these.
    #[doc(hidden)]
    pub inputs: &'static [OperandKind],
    /// The value of its first result, for debug information.
    #[doc(hidden)]
    pub computes: Option<Computes>,
    /// The target features that it needs, as bits that only the target can name.
    #[doc(hidden)]
    pub features: u64,
}
