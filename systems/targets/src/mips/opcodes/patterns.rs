//! The regularities of the instruction set, from which the table's lines are made.

use clew_engine::Effects;

use super::computes;
use super::operands::Field::{self, *};
use super::operation::{Operation, pseudo, word};

pub(super) const RS: Field = General(21);
pub(super) const RT: Field = General(16);
pub(super) const RD: Field = General(11);
pub(super) const FT: Field = Float(16);
pub(super) const FS: Field = Float(11);
pub(super) const FD: Field = Float(6);
pub(super) const WORD: Field = Loose(4);

pub(super) const CONSTANT: Effects = Effects::REMATERIALISABLE;
pub(super) const READS_FLAGS: Effects = Effects::READS_FLAGS;
pub(super) const BRANCH: Effects = Effects::BRANCH.union(Effects::DELAY_SLOT);
pub(super) const CALL: Effects = Effects::CALL.union(Effects::DELAY_SLOT);
pub(super) const RETURN: Effects = Effects::RETURN.union(Effects::BARRIER).union(Effects::DELAY_SLOT);
pub(super) const ATOMIC: Effects =
    Effects::LOAD.union(Effects::STORE).union(Effects::SIDE_EFFECT).union(Effects::EARLY_CLOBBER);
/// The first coprocessor's opcode, with the format of a float.
pub(super) const SINGLE: u32 = 0x4600_0000;

pub(super) const fn binary(bits: u32) -> Operation {
    word(bits, &[RD], &[RS, RT]).computing(computes::binary)
}

pub(super) const fn with_signed(code: u32) -> Operation {
    word(code << 26, &[RT], &[RS, Signed]).computing(computes::binary)
}

pub(super) const fn with_unsigned(code: u32) -> Operation {
    word(code << 26, &[RT], &[RS, Number(0, 16)]).computing(computes::binary)
}

pub(super) const fn shift(bits: u32) -> Operation {
    word(bits, &[RD], &[RT, Number(6, 5)]).computing(computes::binary)
}

pub(super) const fn variable_shift(bits: u32) -> Operation {
    word(bits, &[RD], &[RT, RS])
}

pub(super) const fn load(code: u32, result: &'static [Field]) -> Operation {
    word(code << 26, result, &[RS, Signed]).with(Effects::LOAD)
}

pub(super) const fn store(code: u32) -> Operation {
    word(code << 26, &[], &[RT, RS, Signed]).with(Effects::STORE)
}

pub(super) const fn float_binary(function: u32) -> Operation {
    word(SINGLE | function, &[FD], &[FS, FT])
}

pub(super) const fn float_unary(function: u32) -> Operation {
    word(SINGLE | function, &[FD], &[FS])
}

/// A multiplication or division, and the move of its outcome from `$hi` or `$lo`.
pub(super) const fn through_accumulator() -> Operation {
    pseudo(&[WORD], &[WORD, WORD])
}

pub(super) const fn materialising(result: &'static [Field]) -> Operation {
    pseudo(result, &[Other]).with(CONSTANT).computing(computes::copy)
}
