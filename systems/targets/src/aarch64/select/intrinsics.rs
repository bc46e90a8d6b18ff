//! The patterns of the intrinsics: their operands, and the few that are several instructions.

use clew_engine::generic::G_ADD;
use clew_engine::{Opcode, Operand, Type};
use clew_machine::Shape::{self, Constant, Exactly, Overloaded};
use clew_machine::shared::WITHOUT_OPERANDS;
use clew_machine::{Pattern, Selector};

use super::super::opcodes::*;
use super::vector::arranged;

const I32: Shape = Exactly(Type::I32);
const I64: Shape = Exactly(Type::I64);
pub(crate) const POINTER: Shape = I64;
const LEFT_AMOUNT: Shape = Constant(|amount, ty| (0..ty.lane().bits().into()).contains(&amount));
const RIGHT_AMOUNT: Shape = Constant(|amount, ty| (1..=ty.lane().bits().into()).contains(&amount));

/// The vectors of integers that fill a `d` or a `q` register, narrowest lanes first.
const ARRANGEMENTS: &[Type] = &[
    Type::I8.vector(8),
    Type::I8.vector(16),
    Type::I16.vector(4),
    Type::I16.vector(8),
    Type::I32.vector(2),
    Type::I32.vector(4),
    Type::I64.vector(2),
];
const OF_BYTES: &[Type] = ARRANGEMENTS.split_at(2).0;
const BELOW_64: &[Type] = ARRANGEMENTS.split_at(6).0;

// The numbers of system registers, as `MRS` takes them.
const CNTVCT_EL0: i64 = 0xDF02;
const FPCR: i64 = 0xDA20;

pub(crate) const NUMBERED_HINT: Pattern = Pattern::new(&[], &[Constant(|number, _| (0..128).contains(&number))]);
pub(crate) const BARRIER: Pattern = Pattern::new(&[], &[Constant(|option, _| (0..16).contains(&option))]);
/// An instruction that has a barrier's option, which the intrinsic leaves at `sy`.
pub(crate) const FULL_SYSTEM: Pattern =
    WITHOUT_OPERANDS.selected_by(|selector, opcode, _| selector.finish(opcode, &[15.into()]));
pub(crate) const CHECKSUM: Pattern = Pattern::new(&[I32], &[I32, I32]);
pub(crate) const CHECKSUM_64: Pattern = Pattern::new(&[I32], &[I32, I64]);
pub(crate) const COUNTER: Pattern =
    Pattern::new(&[I64], &[]).selected_by(|selector, opcode, _| selector.finish(opcode, &[CNTVCT_EL0.into()]));
pub(crate) const ROUNDING_MODE: Pattern = Pattern::new(&[I32], &[]).selected_by(rounding_mode);

pub(crate) const BINARY: Pattern = lanewise(&[Overloaded, Overloaded]);
pub(crate) const BINARY_BELOW_64: Pattern = BINARY.overloaded_on(BELOW_64);
pub(crate) const INSERT_LEFT: Pattern = lanewise(&[Overloaded, Overloaded, LEFT_AMOUNT]);
pub(crate) const INSERT_RIGHT: Pattern = lanewise(&[Overloaded, Overloaded, RIGHT_AMOUNT]);
pub(crate) const LOOKUP: Pattern = lanewise(&[Exactly(Type::I8.vector(16)), Overloaded]).overloaded_on(OF_BYTES);
pub(crate) const LOAD_TWO: Pattern =
    Pattern::new(&[Overloaded; 2], &[POINTER]).overloaded_on(ARRANGEMENTS).selected_by(load_two);
pub(crate) const LOAD_FOUR: Pattern =
    Pattern::new(&[Overloaded; 4], &[POINTER]).overloaded_on(ARRANGEMENTS).selected_by(load_four);

/// The member of the opcode's family that has the lanes of the result.
const fn lanewise(parameters: &'static [Shape]) -> Pattern {
    let pattern = Pattern::new(&[Overloaded], parameters).overloaded_on(ARRANGEMENTS);
    pattern.selected_by(|selector, family, inputs| selector.finish(arranged(family, selector.ty()), inputs))
}

/// C's number for a rounding mode is one more than the processor's, which is in bits 22 and 23.
fn rounding_mode(selector: &mut Selector, read: Opcode, _: &[Operand]) {
    let control = selector.emit(read, Type::I64, &[FPCR.into()]);
    let incremented = selector.emit(G_ADD, Type::I32, &[control, (1 << 22).into()]);
    selector.finish(UBFMWri, &[incremented, 22.into(), 23.into()]);
}

/// `ld2` itself needs consecutive registers, so this loads plainly and then parts the lanes.
fn load_two(selector: &mut Selector, load: Opcode, inputs: &[Operand]) {
    let loaded = [0, 1].map(|index| load_vector(selector, load, inputs[0], index));
    let parted = unzip(selector, loaded);
    selector.finish_as_each(&parted);
}

/// As [`load_two`], with a second round of parting.
fn load_four(selector: &mut Selector, load: Opcode, inputs: &[Operand]) {
    let loaded = [0, 1, 2, 3].map(|index| load_vector(selector, load, inputs[0], index));
    let [early_even, early_odd] = unzip(selector, [loaded[0], loaded[1]]);
    let [late_even, late_odd] = unzip(selector, [loaded[2], loaded[3]]);
    let [first, third] = unzip(selector, [early_even, late_even]);
    let [second, fourth] = unzip(selector, [early_odd, late_odd]);
    selector.finish_as_each(&[first, second, third, fourth]);
}

/// One of an array of vectors, given the opcode that loads 16 bytes.
fn load_vector(selector: &mut Selector, wide_load: Opcode, array: Operand, index: i64) -> Operand {
    let ty = selector.ty();
    selector.emit(if ty.bytes() == 16 { wide_load } else { LDRDui }, ty, &[array, index.into()])
}

/// The even lanes and the odd lanes of two vectors that lie end to end.
fn unzip(selector: &mut Selector, vectors: [Operand; 2]) -> [Operand; 2] {
    let ty = selector.ty();
    [UZP1v8i8, UZP2v8i8].map(|family| selector.emit(arranged(family, ty), ty, &vectors))
}
