//! Floating-point arithmetic on scalars and vectors, and what else works on a whole xmm register.

pub(super) mod x87;

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Fault, Opcode, Operand, Type};
use clew_machine::{Selector, splat_bytes};
use smallvec::{SmallVec, smallvec};

use super::super::address::Memory;
use super::super::moves::copy_opcode;
use super::super::opcodes::*;
use super::by_width;
use super::compare::comparison;

/// The type of a temporary that fills an xmm register.
pub(super) const WHOLE: Type = Type::I32.vector(4);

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
            selector.finish(ORPSrr, &[magnitude, sign]);
        }
        G_FPEXT | G_FPTRUNC => finish_unary(selector, by_format(ty, [CVTSS2SDrr, CVTSD2SSrr, CVTPS2PDrr, CVTPD2PSrr])),
        G_FPTOSI if result.lane().bits() <= 32 => {
            finish_unary(selector, by_format(ty, [CVTTSS2SIrr, CVTTSD2SIrr, CVTTPS2DQrr, CVTTPD2DQrr]));
        }
        G_FPTOSI | G_FPTOUI => finish_unary(selector, by_width(ty, [CVTTSS2SI64rr, CVTTSD2SI64rr])),
        _ => return Err(selector.unsupported()),
    }
    Ok(())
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
    let [left, right] = inputs;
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
    selector.finish(opcode, &[source]);
}

pub(super) fn from_integer(selector: &mut Selector) {
    let mut ty = selector.ty();
    let mut source = selector.input_register(0);
    if selector.original.opcode == G_UITOFP {
        ty = Type::I64;
        source = selector.emit(MOV32rr, ty, &[source]);
    }
    let by_source = [[CVTSI2SSrr, CVTSI642SSrr], [CVTSI2SDrr, CVTSI642SDrr]].map(|opcodes| by_width(ty, opcodes));
    selector.finish(by_width(selector.result_type(), by_source), &[source]);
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
    // `minsd a, b` is exactly `a < b ? a : b`, and `maxsd` likewise.
    let (ordered, [first, second]) = match condition {
        UnorderedGreaterOrEqual | UnorderedLessOrEqual => (condition.inverse(), [arms[1], arms[0]]),
        _ => (condition, arms),
    };
    let on_arms = if [first, second] == [left, right] { Some(ordered) } else { None };
    match on_arms.or(([first, second] == [right, left]).then_some(ordered.swapped())) {
        Some(OrderedLess) => finish_binary(selector, by_width(ty, [MINSSrr, MINSDrr]), [first, second]),
        Some(OrderedGreater) => finish_binary(selector, by_width(ty, [MAXSSrr, MAXSDrr]), [first, second]),
        _ => {
            let mask = compare_into_mask(selector, condition, [left, right]);
            blend(selector, mask, arms);
        }
    }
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
            selector.emit(opcode, ty, &[mask, arm])
        })
    };
    match (masked(ANDPSrr, arms[0]), masked(ANDNPSrr, arms[1])) {
        (Some(set), Some(clear)) => selector.finish(ORPSrr, &[set, clear]),
        (Some(only), None) | (None, Some(only)) => selector.finish_as(only),
        (None, None) => selector.finish(V_SET0, &[]),
    }
}
