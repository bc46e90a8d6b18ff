//! The regularities of the instruction set, from which the table's lines are made.

use clew_engine::Effects;

use super::computes;
use super::operation::Field::{self, *};
use super::operation::{FloatField, Operation, pseudo, word};

pub(super) const VD: FloatField = FloatField(12, 22);
pub(super) const VN: FloatField = FloatField(16, 7);
pub(super) const VM: FloatField = FloatField(0, 5);

pub(super) const CONSTANT: Effects = Effects::REMATERIALISABLE;
pub(super) const READS_FLAGS: Effects = Effects::READS_FLAGS;
pub(super) const WRITES_FLAGS: Effects = Effects::WRITES_FLAGS;
pub(super) const RETURN: Effects = Effects::RETURN.union(Effects::BARRIER);
pub(super) const COMPUTED_JUMP: Effects = Effects::JUMP.union(Effects::INDIRECT);
pub(super) const ATOMIC: Effects = Effects::LOAD.union(Effects::STORE).union(Effects::SIDE_EFFECT).union(WRITES_FLAGS);
const SETS_FLAGS_BIT: u32 = 1 << 20;

/// Arithmetic or logic on a register and a flexible operand.
pub(super) const fn binary(code: u32) -> Operation {
    word(code << 21, &[Core(12)], &[Core(16)]).may_set_flags().computing(computes::data_processing)
}

/// Likewise, always setting the flags.
pub(super) const fn binary_with_flags(code: u32) -> Operation {
    word(code << 21 | SETS_FLAGS_BIT, &[Core(12)], &[Core(16)]).with(WRITES_FLAGS).computing(computes::data_processing)
}

pub(super) const fn moving(code: u32) -> Operation {
    word(code << 21, &[Core(12)], &[]).may_set_flags().with(CONSTANT).computing(computes::data_processing)
}

pub(super) const fn comparing(code: u32) -> Operation {
    word(code << 21 | SETS_FLAGS_BIT, &[], &[Core(16)]).with(WRITES_FLAGS)
}

pub(super) const fn unary(bits: u32) -> Operation {
    word(bits, &[Core(12)], &[Core(0)])
}

pub(super) const fn extending(bits: u32) -> Operation {
    word(bits, &[Core(12)], &[Core(0), Number(10, 2)]).computing(computes::extension)
}

pub(super) const fn field_of(bits: u32) -> Operation {
    word(bits, &[Core(12)], &[Core(0), Number(7, 5), Number(16, 5)])
}

pub(super) const fn long_product(bits: u32) -> Operation {
    word(bits, &[Core(12), Core(16)], &[Core(0), Core(8)]).may_set_flags()
}

pub(super) const fn half_load(bits: u32) -> Operation {
    word(bits, &[Core(12)], &[Core(16), HalfIndex, HalfOffset]).with(Effects::LOAD)
}

pub(super) const fn float_binary(bits: u32) -> Operation {
    word(bits, &[Float(VD)], &[Float(VN), Float(VM)])
}

pub(super) const fn float_unary(bits: u32) -> Operation {
    word(bits, &[Float(VD)], &[Float(VM)])
}

/// Takes the list of registers as further results or inputs.
pub(super) const fn multiple(bits: u32, effects: Effects) -> Operation {
    word(bits, &[Core(16)], &[Core(16)]).with(effects)
}

/// A constant or an address, in several instructions.
pub(super) const fn materialising(result: &'static [Field]) -> Operation {
    pseudo(result, &[Other]).with(CONSTANT).computing(computes::copy)
}

/// A loop of exclusive accesses. It takes an address, its operands, and the size of the cell.
pub(super) const fn exclusive(results: &'static [Field], inputs: &'static [Field]) -> Operation {
    pseudo(results, inputs).with(ATOMIC).with(Effects::EARLY_CLOBBER)
}
