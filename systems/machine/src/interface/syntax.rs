//! What a target supplies so that inline assembly can be compiled for it.

use clew_engine::{Instruction, Register, Unit};

/// A target's assembly language. Text reaches it in lower case.
pub struct Syntax {
    /// What a constraint letter of its own asks for.
    pub letter: fn(u8) -> Option<Letter>,
    /// A register by any of its names.
    pub register: fn(&str) -> Option<Register>,
    /// Spells an operand under a modifier, in Intel's dialect or not.
    pub spell: fn(Substitute, Option<char>, bool) -> Option<String>,
    /// The template that puts 0 or 1 in the operand of that number, by a condition on the flags.
    pub read_flag: fn(&str, usize) -> String,
    /// Appends one instruction, given as its mnemonic and the rest, in Intel's dialect or not.
    pub assemble: for<'text> fn(&str, &'text str, bool, &mut Vec<u8>) -> Result<Assembled<'text>, Refusal>,
    /// The mnemonics that use the stack without naming its pointer.
    pub stack_mnemonics: &'static [&'static str],
    /// Whether `#` starts a comment anywhere, rather than only at the start of a statement.
    pub has_hash_comments: bool,
    /// Whether `.align` takes a number of bytes, rather than its logarithm.
    pub aligns_by_bytes: bool,
    /// The size of a `.word`.
    pub word_bytes: usize,
}

/// What a constraint letter asks for.
#[derive(Clone, Copy)]
pub enum Letter {
    General,
    Vector,
    Among(&'static [Unit]),
    /// A constant that passes this test.
    Constant(fn(i64) -> bool),
    Memory,
}

/// What takes an operand's place in a template.
#[derive(Clone, Copy)]
pub enum Substitute {
    /// At the size of the operand's type.
    Register(Register),
    Constant(i64),
    /// The memory at the address in this register.
    Memory(Register),
}

/// What is left to do once a target has seen an instruction.
pub enum Assembled<'text> {
    Done,
    /// It was a prefix of this instruction.
    Prefix(&'text str),
    /// To encode this direct branch, to the label of that name.
    Branch(Instruction, &'text str),
}

/// Why an instruction can't be assembled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Mnemonic,
    Operands,
}
