//! The patterns of the intrinsics: their operands, and the few that are several instructions.

use clew_engine::generic::{Address, G_LSHR};
use clew_engine::{FrameObjectKind, Instruction, Opcode, Operand, Type, Unit};
use clew_machine::Shape::{self, Constant, Exactly, Fixed, Short, Vector};
use clew_machine::{Pattern, Selector};

use super::super::address::Memory;
use super::super::opcodes::*;
use super::super::registers::{FS, RAX, RCX, RDI, RDX, XMM};
use super::memory::{compute_at, finish_at, memory};
use super::vector::{has, sized};
use clew_machine::features::Features;

pub(crate) const I8: Shape = Exactly(Type::I8);
pub(crate) const I16: Shape = Exactly(Type::I16);
pub(crate) const I32: Shape = Exactly(Type::I32);
pub(crate) const I64: Shape = Exactly(Type::I64);
const POINTER: Shape = I64;
const BYTE: Shape = Constant(|value, _| (-128..256).contains(&value));
/// Only AVX has more than eight predicates.
const PREDICATE: Shape = Constant(|value, _| (0..8).contains(&value));

pub(crate) const UNARY: Pattern = at_any_width(&[Vector], &[Vector]);
pub(crate) const UNARY_WITH_BYTE: Pattern = at_any_width(&[Vector], &[Vector, BYTE]);
pub(crate) const BINARY: Pattern = at_any_width(&[Vector], &[Vector, Vector]);
pub(crate) const BINARY_WITH_BYTE: Pattern = at_any_width(&[Vector], &[Vector, Vector, BYTE]);
pub(crate) const BINARY_WITH_PREDICATE: Pattern = at_any_width(&[Vector], &[Vector, Vector, PREDICATE]);
pub(crate) const BINARY_WITH_XMM0: Pattern =
    Pattern::new(&[Vector], &[Vector, Vector, Fixed(&Vector, XMM[0].view(16))]);
pub(crate) const BLEND: Pattern = Pattern::new(&[Vector], &[Vector; 3]).selected_by(blend);
pub(crate) const SHIFT_BY_VECTOR: Pattern = at_any_width(&[Vector], &[Vector, Short]);
pub(crate) const TO_I32: Pattern = at_any_width(&[I32], &[Vector]);
pub(crate) const TO_I64: Pattern = Pattern::new(&[I64], &[Vector]);
pub(crate) const MASKED_STORE: Pattern = Pattern::new(&[], &[Vector, Vector, Fixed(&POINTER, RDI.view(8))]);

/// An operation on the low lane of a vector, which also supplies the other lanes.
pub(crate) const LOW_LANE: Pattern =
    UNARY.selected_by(|selector, opcode, inputs| selector.finish(opcode, &[inputs[0]; 2]));
pub(crate) const ON_MEMORY: Pattern = Pattern::new(&[], &[POINTER]).selected_by(on_memory);
pub(crate) const SHIFT_BY_SCALAR: Pattern = Pattern::new(&[Vector], &[Vector, I32]).selected_by(shift_by_scalar);
pub(crate) const WITH_CARRY_32: Pattern = Pattern::new(&[I8, I32], &[I8, I32, I32]).selected_by(with_carry);
pub(crate) const WITH_CARRY_64: Pattern = Pattern::new(&[I8, I64], &[I8, I64, I64]).selected_by(with_carry);

pub(crate) const THREAD_POINTER: Pattern = Pattern::new(&[POINTER], &[]).selected_by(thread_pointer);
pub(crate) const ROUNDING_MODE: Pattern = Pattern::new(&[I32], &[]).selected_by(rounding_mode);
pub(crate) const COUNTER: Pattern = Pattern::new(&[I64], &[]).selected_by(read_edx_eax);
pub(crate) const COUNTER_AND_PROCESSOR: Pattern = Pattern::new(&[I64, I32], &[]).selected_by(read_edx_eax_and_ecx);
pub(crate) const CONTROL_REGISTER: Pattern =
    Pattern::new(&[I64], &[Fixed(&I32, RCX.view(4))]).selected_by(read_edx_eax);

/// An instruction that sets the flags from two vectors, and the 0 or 1 that a test of them gives.
const TEST: Pattern = Pattern::new(&[I32], &[Vector, Vector]);
pub(crate) const IS_ZERO: Pattern =
    TEST.selected_by(|selector, opcode, inputs| test(selector, opcode, inputs, FlagTest::EQUAL));
pub(crate) const IS_BELOW: Pattern =
    TEST.selected_by(|selector, opcode, inputs| test(selector, opcode, inputs, FlagTest::BELOW));
pub(crate) const IS_ABOVE: Pattern =
    TEST.selected_by(|selector, opcode, inputs| test(selector, opcode, inputs, FlagTest::ABOVE));
pub(crate) const IS_ABOVE_OR_EQUAL: Pattern =
    TEST.selected_by(|selector, opcode, inputs| test(selector, opcode, inputs, FlagTest::BELOW.inverse()));
// Unordered floats set the flags as "below" and "equal" both do, but must be neither less nor equal.
pub(crate) const IS_LESS: Pattern =
    TEST.selected_by(|selector, opcode, inputs| test(selector, opcode, &[inputs[1], inputs[0]], FlagTest::ABOVE));
pub(crate) const IS_LESS_OR_EQUAL: Pattern = TEST
    .selected_by(|selector, opcode, inputs| test(selector, opcode, &[inputs[1], inputs[0]], FlagTest::BELOW.inverse()));
pub(crate) const IS_EQUAL: Pattern = TEST.selected_by(|selector, opcode, inputs| {
    test_twice(selector, opcode, inputs, [FlagTest::EQUAL, FlagTest::PARITY.inverse()], AND32rr);
});
pub(crate) const IS_UNEQUAL: Pattern = TEST.selected_by(|selector, opcode, inputs| {
    test_twice(selector, opcode, inputs, [FlagTest::EQUAL.inverse(), FlagTest::PARITY], OR32rr);
});

/// The opcode's variant for the type of the call.
const fn at_any_width(results: &'static [Shape], parameters: &'static [Shape]) -> Pattern {
    Pattern::new(results, parameters)
        .selected_by(|selector, opcode, inputs| selector.finish(sized(selector, opcode), inputs))
}

/// Before AVX the mask must be in `xmm0`.
fn blend(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) {
    if !has(selector, Features::AVX) {
        return selector.finish(opcode, &[inputs[0], inputs[1], Selector::pinned(inputs[2], XMM[0].view(16))]);
    }
    let free = match opcode {
        PBLENDVBrr0 => VPBLENDVBrrr,
        BLENDVPSrr0 => VBLENDVPSrrr,
        _ => VBLENDVPDrrr,
    };
    selector.finish(sized(selector, free), inputs);
}

fn on_memory(selector: &mut Selector, opcode: Opcode, _: &[Operand]) {
    let place = memory(selector, Address::at(selector.input(1), 0));
    finish_at(selector, opcode, place);
}

/// The count needn't be a constant, and may be more than a lane has bits.
fn shift_by_scalar(selector: &mut Selector, by_constant: Opcode, inputs: &[Operand]) {
    if let count @ Operand::Immediate(0..256) = selector.input(2) {
        return selector.finish(sized(selector, by_constant), &[inputs[0], count]);
    }
    let by_register =
        TABLE.sibling(by_constant, Form::RR).expect("a shift of lanes can take its count from a register");
    let count = selector.emit(MOVDI2PDIrr, super::float::WHOLE, &[inputs[1]]);
    selector.finish(sized(selector, by_register), &[inputs[0], count]);
}

fn with_carry(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) {
    let ty = selector.original.result(1).value().map_or(Type::I64, |value| selector.function.type_of(value));
    // Adding 255 carries for each byte but zero.
    selector.emit(ADD8ri, Type::I8, &[inputs[0], (-1).into()]);
    let value = selector.emit(opcode, ty, &inputs[1..]);
    let carry = selector.emit(SETCCr, Type::I8, &[FlagTest::BELOW.into()]);
    selector.finish_as_each(&[carry, value]);
}

fn thread_pointer(selector: &mut Selector, load: Opcode, _: &[Operand]) {
    finish_at(selector, load, Memory { segment: FS.into(), ..Memory::at(Operand::None, 0) });
}

/// Looks bits 10 and 11 of the x87 control word up in a table of C's two-bit numbers for them.
fn rounding_mode(selector: &mut Selector, store_control_word: Opcode, _: &[Operand]) {
    const NUMBERS: i64 = 0b00_10_11_01;
    let slot = selector.function.frame_mut().add(FrameObjectKind::Local, 2, 2);
    let place = Memory::at(Operand::frame(slot), 0);
    selector.effect(store_control_word, &place.operands());
    let control = compute_at(selector, MOVZX32rm16, Type::I32, place);
    let shifted = selector.emit(SHR32ri, Type::I32, &[control, 9.into()]);
    let twice_the_mode = selector.emit(AND32ri, Type::I32, &[shifted, 0b110.into()]);
    let number = selector.emit(G_LSHR, Type::I32, &[NUMBERS.into(), twice_the_mode]);
    selector.finish(AND32ri, &[number, 0b11.into()]);
}

fn read_edx_eax(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) {
    let [low, high] = emit_into(selector, opcode, inputs, [(RAX, Type::I64), (RDX, Type::I64)]);
    let joined = join_halves(selector, low, high);
    selector.finish_as(joined);
}

fn read_edx_eax_and_ecx(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) {
    let [low, high, extra] =
        emit_into(selector, opcode, inputs, [(RAX, Type::I64), (RDX, Type::I64), (RCX, Type::I32)]);
    let joined = join_halves(selector, low, high);
    selector.finish_as_each(&[joined, extra]);
}

/// Emits an instruction that leaves its results in particular registers.
fn emit_into<const COUNT: usize>(
    selector: &mut Selector,
    opcode: Opcode,
    inputs: &[Operand],
    places: [(Unit, Type); COUNT],
) -> [Operand; COUNT] {
    let mut instruction = Instruction::new(opcode, &[], inputs);
    let results = places.map(|(unit, ty)| {
        let result = selector.temporary(ty);
        instruction.push_result(Selector::pinned(result, unit.view(ty.bytes() as u8)));
        result
    });
    selector.insert(instruction);
    results
}

fn join_halves(selector: &mut Selector, low: Operand, high: Operand) -> Operand {
    let high = selector.emit(SHL64ri, Type::I64, &[high, 32.into()]);
    selector.emit(OR64rr, Type::I64, &[low, high])
}

fn test(selector: &mut Selector, opcode: Opcode, inputs: &[Operand], condition: FlagTest) {
    selector.effect(sized(selector, opcode), inputs);
    let answer = selector.emit(SETCCr, Type::I8, &[condition.into()]);
    selector.finish(MOVZX32rr8, &[answer]);
}

fn test_twice(selector: &mut Selector, opcode: Opcode, inputs: &[Operand], conditions: [FlagTest; 2], combine: Opcode) {
    selector.effect(opcode, inputs);
    let answers = conditions.map(|condition| selector.emit(SETCCr, Type::I8, &[condition.into()]));
    let answer = selector.emit(combine, Type::I32, &answers);
    selector.finish(MOVZX32rr8, &[answer]);
}
