//! The regularities of the instruction set, from which the table's lines are made.

use clew_engine::Effects;

use super::computes;
use super::operation::Field::{self, *};
use super::operation::View::{self, *};
use super::operation::{Form, Operation, Sizing};

pub(super) const W: View = General(4);
pub(super) const X: View = General(8);
pub(super) const H: View = Vector(2);
pub(super) const S: View = Vector(4);
pub(super) const D: View = Vector(8);
pub(super) const Q: View = Vector(16);

// The architecture's names for the places of registers.
pub(super) const RD: Field = Register(Own, 0);
pub(super) const RN: Field = Register(Own, 5);
pub(super) const RM: Field = Register(Own, 16);
pub(super) const RA: Field = Register(Own, 10);
pub(super) const BASE: Field = Base(X, 5);
pub(super) const CONDITION: Field = Unsigned(12, 4);
pub(super) const NZCV: Field = Unsigned(0, 4);

pub(super) const TAIL_CALL: Effects = Effects::CALL.union(Effects::RETURN).union(Effects::BARRIER);
const SETS_FLAGS: u32 = 1 << 29;

/// An operation on `w` or `x` registers.
pub(super) const fn integer(bits: u32, inputs: &'static [Field]) -> Operation {
    Operation::new(bits, &[RD], inputs).sizing(Sizing::Wide(1 << 31))
}

/// An addition or subtraction that can read the stack pointer, and write it unless it sets the flags.
const fn arithmetic(bits: u32, inputs: &'static [Field]) -> Operation {
    let operation = integer(bits, inputs).computes(computes::sum);
    if bits & SETS_FLAGS == 0 { Operation { results: &[Base(Own, 0)], ..operation } } else { operation.writes_flags() }
}

pub(super) const fn add_immediate(bits: u32) -> Operation {
    arithmetic(bits, &[Base(Own, 5), Low12, Shift12])
}

pub(super) const fn add_extended(bits: u32) -> Operation {
    arithmetic(bits, &[Base(Own, 5), Register(W, 16), Extender])
}

pub(super) const fn add_to_stack_pointer(bits: u32) -> Operation {
    arithmetic(bits, &[Base(Own, 5), RM, Extender])
}

pub(super) const fn add_shifted(bits: u32) -> Operation {
    Operation { results: &[RD], ..arithmetic(bits, &[RN, RM, Shifter]) }
}

pub(super) const fn logical_immediate(bits: u32) -> Operation {
    integer(bits, &[RN, Unsigned(10, 13)]).computes(computes::logical)
}

pub(super) const fn logical_to_base(bits: u32) -> Operation {
    Operation { results: &[Base(Own, 0)], ..logical_immediate(bits) }
}

pub(super) const fn logical_shifted(bits: u32) -> Operation {
    integer(bits, &[RN, RM, Shifter]).computes(computes::logical)
}

pub(super) const fn move_wide(bits: u32) -> Operation {
    integer(bits, &[Unsigned(5, 16), Halfword]).constant().computes(computes::move_wide)
}

pub(super) const fn bit_field(bits: u32, inputs: &'static [Field]) -> Operation {
    integer(bits, inputs).sizing(Sizing::Wide(1 << 31 | 1 << 22))
}

pub(super) const fn choose(bits: u32) -> Operation {
    integer(bits, &[RN, RM, CONDITION]).reads_flags()
}

pub(super) const fn multiply_long(bits: u32) -> Operation {
    integer(bits, &[Register(W, 5), Register(W, 16), RA]).computes(computes::product)
}

/// The operation without a result, which sets the flags instead.
pub(super) const fn comparison(operation: Operation) -> Operation {
    Operation { results: &[], ..operation }.writes_flags()
}

/// An instruction without results.
pub(super) const fn effect(bits: u32, inputs: &'static [Field], effects: Effects) -> Operation {
    Operation::new(bits, &[], inputs).with(effects)
}

pub(super) const fn branch_on_zero(bits: u32) -> Operation {
    effect(bits, &[RD, Distance(5, 19)], Effects::BRANCH).sizing(Sizing::Wide(1 << 31))
}

pub(super) const fn branch_on_bit(bits: u32) -> Operation {
    effect(bits, &[RD, TestedBit, Distance(5, 14)], Effects::BRANCH)
}

/// A constant that takes several instructions.
pub(super) const fn built(inputs: &'static [Field]) -> Operation {
    Operation::new(0, &[RD], inputs).pseudo().constant()
}

/// An acquiring load or a releasing store.
pub(super) const fn ordered(bits: u32, results: &'static [Field], inputs: &'static [Field]) -> Operation {
    let access = if results.is_empty() { Effects::STORE } else { Effects::LOAD };
    Operation::new(bits, results, inputs).sizing(Sizing::Logarithm(30)).with(access.union(Effects::SIDE_EFFECT))
}

/// An update of LSE that both acquires and releases.
pub(super) const fn atomic_update(bits: u32) -> Operation {
    ordered(bits, &[RD], &[RM, BASE]).with(Effects::STORE).needs(clew_machine::features::Features::LSE)
}

/// A loop around an exclusive load and store. No spill may come between the two, so it stays whole until encoding.
pub(super) const fn exclusive_loop(inputs: &'static [Field]) -> Operation {
    ordered(0, &[RD], inputs).with(Effects::STORE.union(Effects::EARLY_CLOBBER)).writes_flags().pseudo()
}

/// Likewise on 16 bytes, with a result for each half.
pub(super) const fn exclusive_pair_loop(inputs: &'static [Field]) -> Operation {
    ordered(0, &[RD, RA], inputs).with(Effects::STORE.union(Effects::EARLY_CLOBBER)).writes_flags().pseudo()
}

const fn access(bytes: u8, view: View, kind: u32, effects: Effects) -> Operation {
    let bits = (bytes.ilog2() & 3) << 30 | (matches!(view, Vector(_)) as u32) << 26 | (bytes as u32 / 16) << 23;
    Operation::new(bits | kind << 22, &[], &[]).sizing(Sizing::Access(bytes, view)).with(effects)
}

pub(super) const fn load(bytes: u8, view: View) -> Operation {
    access(bytes, view, 1, Effects::LOAD)
}

pub(super) const fn load_signed(bytes: u8, view: View) -> Operation {
    access(bytes, view, if matches!(view, W) { 3 } else { 2 }, Effects::LOAD)
}

pub(super) const fn store(bytes: u8, view: View) -> Operation {
    access(bytes, view, 0, Effects::STORE)
}

/// A load or store with the bits and operands of one form of address.
pub(super) const fn at(operation: Operation, form: Form) -> Operation {
    let is_load = operation.effects.contains(Effects::LOAD);
    macro_rules! fields {
        ([$($updated:expr)?] [$($data:expr),*] $($address:expr),*) => {
            if is_load {
                (&[$($updated,)? $($data),*], &[$($address),*])
            } else {
                (&[$($updated)?], &[$($data,)* $($address),*])
            }
        };
    }
    let (results, inputs): (&[Field], &[Field]) = match form {
        Form::Unscaled => fields!([] [RD] BASE, Signed(12, 9)),
        Form::IndexW => fields!([] [RD] BASE, Register(W, 16), Unsigned(15, 1), Unsigned(12, 1)),
        Form::IndexX => fields!([] [RD] BASE, Register(X, 16), Unsigned(15, 1), Unsigned(12, 1)),
        Form::PreIndexed | Form::PostIndexed => fields!([BASE] [RD] Tied(X), Signed(12, 9)),
        Form::Pair => fields!([] [RD, RA] BASE, Signed(15, 7)),
        Form::PairPreIndexed | Form::PairPostIndexed => fields!([BASE] [RD, RA] Tied(X), Signed(15, 7)),
        _ => fields!([] [RD] BASE, Low12),
    };
    let pair_size = match operation.sizing {
        Sizing::Access(8, Vector(_)) => 1,
        Sizing::Access(8 | 16, _) => 2,
        _ => 0,
    };
    let single = operation.bits | 0x3800_0000;
    let pair = operation.bits & 0x0440_0000 | pair_size << 30 | 0x2800_0000;
    let bits = match form {
        Form::Unscaled => single,
        Form::IndexW => single | 0x20_4800,
        Form::IndexX => single | 0x20_6800,
        Form::PreIndexed => single | 0xC00,
        Form::PostIndexed => single | 0x400,
        Form::Pair => pair | 2 << 23,
        Form::PairPreIndexed => pair | 3 << 23,
        Form::PairPostIndexed => pair | 1 << 23,
        _ => single | 1 << 24,
    };
    Operation { bits, results, inputs, computes: Some(computes::access), ..operation }
}

/// An operation on single or double floats, or on vectors of them.
pub(super) const fn float(bits: u32, inputs: &'static [Field]) -> Operation {
    Operation::new(bits, &[RD], inputs).sizing(Sizing::Wide(1 << 22))
}

pub(super) const fn to_integer(bits: u32, result: &'static [Field]) -> Operation {
    Operation { results: result, ..float(bits, &[RN]) }
}

/// An operation on vectors of integers.
pub(super) const fn lanes(bits: u32, inputs: &'static [Field]) -> Operation {
    Operation::new(bits, &[RD], inputs).sizing(Sizing::Logarithm(22))
}

pub(super) const fn across(bits: u32) -> Operation {
    Operation { results: &[Register(LaneVector, 0)], ..lanes(bits, &[RN]) }
}

pub(super) const fn lane_shift(bits: u32, inputs: &'static [Field]) -> Operation {
    lanes(bits, inputs).sizing(Sizing::Marker(19))
}

pub(super) const fn widening(bits: u32) -> Operation {
    Operation { results: &[Register(Q, 0)], ..lane_shift(bits, &[RN, LaneShiftLeft]) }
}

/// A multiplication whose lanes are twice as wide as those of its factors.
pub(super) const fn long_product(bits: u32, inputs: &'static [Field]) -> Operation {
    Operation { results: &[Register(Q, 0)], ..lanes(bits, inputs) }
}

/// A step of a CRC over as many bytes as the form has.
pub(super) const fn checksum(bits: u32) -> Operation {
    let sizing = Sizing::LogarithmAndWide(10);
    Operation::new(bits, &[Register(W, 0)], &[Register(W, 5), RM]).sizing(sizing)
}

/// A move to or from one lane.
pub(super) const fn lane_move(bits: u32, results: &'static [Field], inputs: &'static [Field]) -> Operation {
    Operation::new(bits, results, inputs).sizing(Sizing::Marker(16))
}
