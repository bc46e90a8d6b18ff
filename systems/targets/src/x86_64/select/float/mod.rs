//! Floating-point arithmetic on scalars and vectors, and what else works on a whole xmm register.

pub(super) mod x87;

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Fault, Opcode, Operand, Type, zero_extend};
use clew_machine::{Selector, splat_bytes};
use smallvec::{SmallVec, smallvec};

use super::super::address::Memory;
use super::super::moves::copy_opcode;
use super::super::opcodes::*;
use super::by_width;
use super::compare::comparison;
use super::vector::sized;

/// The type of a temporary that fills an xmm register.
pub(super) const WHOLE: Type = Type::I32.vector(4);

// The bits of a rounding instruction's control, above its direction.
const BY_CURRENT_MODE: i64 = 4;
const QUIETLY: i64 = 8;

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let ty = selector.ty();
    let result = selector.result_type();
    let sign = -1 << (ty.lane().bits().min(64) - 1);
    match selector.original.opcode {
        G_FADD => finish_on_inputs(selector, by_format(ty, [ADDSSrr, ADDSDrr, ADDPSrr, ADDPDrr])),
        G_FSUB => finish_on_inputs(selector, by_format(ty, [SUBSSrr, SUBSDrr, SUBPSrr, SUBPDrr])),
        G_FMUL => finish_on_inputs(selector, by_format(ty, [MULSSrr, MULSDrr, MULPSrr, MULPDrr])),
        G_FDIV => finish_on_inputs(selector, by_format(ty, [DIVSSrr, DIVSDrr, DIVPSrr, DIVPDrr])),
        G_FSQRT => finish_unary(selector, by_format(ty, [SQRTSSr, SQRTSDr, SQRTPSr, SQRTPDr])),
        G_FNEG => finish_binary(selector, XORPSrr, [selector.input(0), sign.into()]),
        G_FABS => finish_binary(selector, ANDPSrr, [selector.input(0), (!sign).into()]),
        G_FCOPYSIGN => {
            let magnitude = emit_binary(selector, ANDPSrr, [selector.input(0), (!sign).into()]);
            let sign = emit_binary(selector, ANDPSrr, [selector.input(1), sign.into()]);
            selector.finish(sized(selector, ORPSrr), &[magnitude, sign]);
        }
        G_FMA | G_FMULADD => multiply_and_add(selector),
        G_FROUNDEVEN => round(selector, QUIETLY),
        G_FFLOOR => round(selector, QUIETLY | 1),
        G_FCEIL => round(selector, QUIETLY | 2),
        G_FTRUNC => round(selector, QUIETLY | 3),
        G_FRINT => round(selector, BY_CURRENT_MODE),
        G_FNEARBYINT => round(selector, QUIETLY | BY_CURRENT_MODE),
        G_FPEXT if ty == Type::F16 => finish_unary(selector, VCVTPH2PSrr),
        G_FPTRUNC if result == Type::F16 => {
            let source = selector.input_register(0);
            selector.finish(VCVTPS2PHrr, &[source, BY_CURRENT_MODE.into()]);
        }
        G_FPEXT if result.bytes() > 16 => finish_unary(selector, variant(CVTPS2PDrr, Width::Ymm)),
        G_FPTRUNC if ty.bytes() > 16 => finish_unary(selector, VCVTPD2PSYrr),
        G_FPTOSI if ty == Type::F64.vector(4) => finish_unary(selector, VCVTTPD2DQYrr),
        G_FPEXT | G_FPTRUNC => finish_unary(selector, by_format(ty, [CVTSS2SDrr, CVTSD2SSrr, CVTPS2PDrr, CVTPD2PSrr])),
        G_FPTOSI if result.lane().bits() <= 32 => {
            finish_unary(selector, by_format(ty, [CVTTSS2SIrr, CVTTSD2SIrr, CVTTPS2DQrr, CVTTPD2DQrr]));
        }
        G_FPTOSI | G_FPTOUI => finish_unary(selector, by_width(ty, [CVTTSS2SI64rr, CVTTSD2SI64rr])),
        _ => return Err(selector.unsupported()),
    }
    Ok(())
}

fn round(selector: &mut Selector, control: i64) {
    let (opcode, source) =
        (by_format(selector.ty(), [ROUNDSSri, ROUNDSDri, ROUNDPSri, ROUNDPDri]), selector.input_register(0));
    selector.finish(sized(selector, opcode), &[source, control.into()]);
}

/// The result takes the register of the addend, unless that is still needed.
fn multiply_and_add(selector: &mut Selector) {
    const OPCODES: [[[Opcode; 4]; 2]; 2] = [
        [
            [VFMADD213SSr, VFMADD213SDr, VFMADD213PSr, VFMADD213PDr],
            [VFMADD231SSr, VFMADD231SDr, VFMADD231PSr, VFMADD231PDr],
        ],
        [
            [VFNMADD213SSr, VFNMADD213SDr, VFNMADD213PSr, VFNMADD213PDr],
            [VFNMADD231SSr, VFNMADD231SDr, VFNMADD231PSr, VFNMADD231PDr],
        ],
    ];
    let (ty, mut inputs, mut is_negated) = (selector.ty(), [0, 1, 2].map(|index| selector.input(index)), false);
    for factor in &mut inputs[..2] {
        if let Some(negation) = selector.producer(*factor, G_FNEG).filter(|negation| negation.ty == ty) {
            (*factor, is_negated) = (negation.input(0), !is_negated);
        }
    }
    let is_last_use = |input: Operand| input.value().is_some_and(|value| selector.function.use_count(value) == 1);
    let replaces_addend = is_last_use(inputs[2]);
    // The last operand can be memory.
    let is_loaded = |input| selector.sole_producer(input, G_LOAD).is_some();
    if if replaces_addend { is_loaded(inputs[0]) } else { !is_last_use(inputs[0]) } {
        inputs.swap(0, 1);
    }
    inputs.rotate_right(replaces_addend.into());
    let inputs = inputs.map(|input| selector.register(input, ty));
    selector.finish(
        sized(selector, by_format(ty, OPCODES[usize::from(is_negated)][usize::from(replaces_addend)])),
        &inputs,
    );
}

/// The opcode for a single, a double, packed singles or packed doubles.
fn by_format(ty: Type, opcodes: [Opcode; 4]) -> Opcode {
    opcodes[usize::from(ty.is_vector()) * 2 + usize::from(ty.lane().bits() > 32)]
}

/// An SSE opcode on two registers, or its sibling that reads a constant from the pool, with the inputs for it.
pub(super) fn binary(
    selector: &mut Selector,
    opcode: Opcode,
    inputs: [Operand; 2],
) -> (Opcode, SmallVec<[Operand; 7]>) {
    let ty = selector.ty();
    let ([left, right], opcode) = (inputs, sized(selector, opcode));
    let mut inputs = smallvec![selector.register(left, ty)];
    let from_memory =
        TABLE.sibling(opcode, Form::RM).and_then(|opcode| Some((opcode, operation(opcode)?.memory_bytes)));
    match (right, from_memory) {
        (Operand::Immediate(lane), Some((opcode, bytes))) if lane != 0 => {
            let constant = splat_bytes(lane, ty.vector(u32::from(bytes) / ty.lane().bytes()));
            inputs.extend(Memory::relative(selector.pooled(&constant)).operands());
            (opcode, inputs)
        }
        _ => {
            inputs.push(selector.register(right, ty));
            (opcode, inputs)
        }
    }
}

pub(super) fn emit_binary(selector: &mut Selector, opcode: Opcode, inputs: [Operand; 2]) -> Operand {
    let (opcode, inputs) = binary(selector, opcode, inputs);
    selector.emit(opcode, selector.ty(), &inputs)
}

pub(super) fn finish_binary(selector: &mut Selector, opcode: Opcode, inputs: [Operand; 2]) {
    let (opcode, inputs) = binary(selector, opcode, inputs);
    selector.finish(opcode, &inputs);
}

pub(super) fn finish_on_inputs(selector: &mut Selector, opcode: Opcode) {
    finish_binary(selector, opcode, [selector.input(0), selector.input(1)]);
}

pub(super) fn finish_unary(selector: &mut Selector, opcode: Opcode) {
    let source = selector.input_register(0);
    selector.finish(sized(selector, opcode), &[source]);
}

pub(super) fn from_integer(selector: &mut Selector) {
    let mut ty = selector.ty();
    if (selector.original.opcode, ty) == (G_SITOFP, Type::I32)
        && let Some(truncation) = selector.sole_producer(selector.input(0), G_FPTOSI)
        && truncation.ty == selector.result_type()
        && truncation.value().is_some_and(|integer| selector.function.type_of(integer) == ty)
    {
        return truncate_in_place(selector, truncation.input(0));
    }
    let mut source = selector.input_register(0);
    if selector.original.opcode == G_UITOFP {
        ty = Type::I64;
        source = selector.emit(MOV32rr, ty, &[source]);
    }
    let by_source = [[CVTSI2SSrr, CVTSI642SSrr], [CVTSI2SDrr, CVTSI642SDrr]].map(|opcodes| by_width(ty, opcodes));
    selector.finish(by_width(selector.result_type(), by_source), &[source]);
}

/// To 32 bits and back, with no trip to an integer register. All lanes get the number, so no other raises an exception.
fn truncate_in_place(selector: &mut Selector, number: Operand) {
    let ty = selector.result_type();
    let number = selector.register(number, ty);
    let lanes = selector.emit(PSHUFDri, WHOLE, &[number, if ty == Type::F32 { 0 } else { 0b0100_0100 }.into()]);
    let integers = selector.emit(by_width(ty, [CVTTPS2DQrr, CVTTPD2DQrr]), WHOLE, &[lanes]);
    selector.finish(by_width(ty, [CVTDQ2PSrr, CVTDQ2PDrr]), &[integers]);
}

pub(super) fn bitcast(selector: &mut Selector) {
    let from = selector.ty();
    let to = selector.result_type();
    let source = selector.input_register(0);
    if from.is_integer() == to.is_integer() {
        return selector.finish_as(source);
    }
    selector.finish(copy_opcode(!to.is_integer(), !from.is_integer(), from.bits() > 32), &[source]);
}

/// A choice between floats of the type that is compared.
pub(super) fn select_by_mask(selector: &mut Selector) {
    let ty = selector.ty();
    let (condition, left, right) = comparison(selector);
    let arms = [selector.input(3), selector.input(4)];
    match extremum(condition, [left, right], arms) {
        Some((Extremum::Least, inputs)) => finish_binary(selector, by_width(ty, [MINSSrr, MINSDrr]), inputs),
        Some((Extremum::Greatest, inputs)) => finish_binary(selector, by_width(ty, [MAXSSrr, MAXSDrr]), inputs),
        None => {
            let mask = compare_into_mask(selector, condition, [left, right]);
            blend(selector, mask, arms);
        }
    }
}

enum Extremum {
    Least,
    Greatest,
}

/// What a choice between the two floats that are compared comes to, with its inputs. `minsd a, b` is exactly
/// `a < b ? a : b`, and `maxsd` likewise.
fn extremum(condition: Condition, [left, right]: [Operand; 2], arms: [Operand; 2]) -> Option<(Extremum, [Operand; 2])> {
    let (ordered, inputs) = match condition {
        UnorderedGreaterOrEqual | UnorderedLessOrEqual => (condition.inverse(), [arms[1], arms[0]]),
        _ => (condition, arms),
    };
    let on_arms = if inputs == [left, right] { Some(ordered) } else { None };
    match on_arms.or((inputs == [right, left]).then_some(ordered.swapped()))? {
        OrderedLess => Some((Extremum::Least, inputs)),
        OrderedGreater => Some((Extremum::Greatest, inputs)),
        _ => None,
    }
}

/// The same for the `G_XOR` that ends a choice between vectors.
pub(super) fn lanewise_extremum(selector: &mut Selector) -> Option<Operand> {
    let [mask, arms @ ..] = selector.bitwise_choice()?;
    let test = selector.producer(mask, G_FCMP).filter(|test| test.ty.as_integer() == selector.ty())?;
    let ty = test.ty;
    // The bits of a float aren't extended as an integer's are.
    let as_float = |arm| match arm {
        Operand::Immediate(bits) => Operand::Immediate(zero_extend(bits, ty.lane().bits())),
        other => other,
    };
    let (kind, inputs) = extremum(test.input(0).condition()?, [test.input(1), test.input(2)], arms.map(as_float))?;
    let opcodes = if let Extremum::Least = kind { [MINPSrr, MINPDrr] } else { [MAXPSrr, MAXPDrr] };
    let inputs = inputs.map(|input| selector.register(input, ty));
    Some(super::vector::whole(selector, by_width(ty.lane(), opcodes), &inputs))
}

/// All ones in each lane where the condition holds.
pub(super) fn compare_into_mask(selector: &mut Selector, condition: Condition, [left, right]: [Operand; 2]) -> Operand {
    let mut combine = |opcode, conditions: [Condition; 2]| {
        let masks = conditions.map(|condition| compare_into_mask(selector, condition, [left, right]));
        emit_binary(selector, opcode, masks)
    };
    let predicate = match condition {
        OrderedNotEqual => return combine(ANDPSrr, [Ordered, UnorderedNotEqual]),
        UnorderedEqual => return combine(ORPSrr, [Unordered, OrderedEqual]),
        OrderedGreater | OrderedGreaterOrEqual | UnorderedLess | UnorderedLessOrEqual => {
            return compare_into_mask(selector, condition.swapped(), [right, left]);
        }
        OrderedEqual => 0,
        OrderedLess => 1,
        OrderedLessOrEqual => 2,
        Unordered => 3,
        UnorderedNotEqual => 4,
        UnorderedGreaterOrEqual => 5,
        UnorderedGreater => 6,
        _ => 7,
    };
    let opcode = by_format(selector.ty(), [CMPSSrri, CMPSDrri, CMPPSrri, CMPPDrri]);
    let (opcode, mut inputs) = binary(selector, opcode, [left, right]);
    inputs.push(predicate.into());
    selector.emit(opcode, selector.ty(), &inputs)
}

/// Ends with the bits of the first arm where the mask is set, and those of the second elsewhere.
pub(super) fn blend(selector: &mut Selector, mask: Operand, arms: [Operand; 2]) {
    let ty = selector.result_type();
    let mut masked = |opcode, arm| {
        (arm != Operand::Immediate(0)).then(|| {
            let arm = selector.register(arm, ty);
            selector.emit(sized(selector, opcode), ty, &[mask, arm])
        })
    };
    match (masked(ANDPSrr, arms[0]), masked(ANDNPSrr, arms[1])) {
        (Some(set), Some(clear)) => selector.finish(sized(selector, ORPSrr), &[set, clear]),
        (Some(only), None) | (None, Some(only)) => selector.finish_as(only),
        (None, None) => selector.finish(sized(selector, V_SET0), &[]),
    }
}
