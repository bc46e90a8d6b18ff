//! Where a value is, or how to compute it: DWARF's stack language with symbolic registers and symbols.

use clew_engine::{Operator, Register, Symbol};

/// A run of `DebugRecords::terms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TermSpan {
    pub start: u32,
    pub end: u32,
}

/// One step, in postfix order, on numbers as wide as an address.
///
/// A location is `InRegister` alone, steps closed by `InMemory` or `IsValue`, or several of those, each followed by
/// `Piece`. A `Piece` with nothing before it is optimised out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// Pushes the contents of a register; those of a floating-point one as bits.
    Register(Register),
    /// Pushes what the register held when the function was entered.
    EntryValue(Register),
    /// Pushes the CFA plus an offset.
    Frame(i64),
    Constant(i64),
    /// Pushes the address of a symbol, never a thread-local one, plus an offset.
    Address(Symbol, i32),
    /// Replaces an address with that many bytes from there, zero-extended.
    Load(u8),
    Apply(Operator),
    ZeroExtend(u16),
    SignExtend(u16),
    /// The variable is in the low bytes of this register.
    InRegister(Register),
    /// The variable is at the address on the stack.
    InMemory,
    /// The variable's value is the number on the stack.
    IsValue,
    /// What came before holds this many bits of the variable.
    Piece(u32),
}
