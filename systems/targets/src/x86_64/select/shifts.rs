//! Shifts of the lanes of vectors.

use clew_engine::generic::*;
use clew_engine::{Condition, Opcode, Operand, Type};
use clew_machine::Selector;
use clew_machine::features::Features;

use super::super::opcodes::*;
use super::float::{self, WHOLE};
use super::vector::{SUBTRACT, has, whole, with_splat};
use super::{by_size, by_width, lanes};

/// SSE2 shifts all lanes by one amount, and has no shift of bytes, nor a signed one of 64 bits.
pub(super) fn shift(selector: &mut Selector) -> Operand {
    let lane = selector.ty().lane();
    let opcode = selector.original.opcode;
    let source = selector.input_register(0);
    let is_native = lane != Type::I8 && (lane != Type::I64 || opcode != G_ASHR);
    let by_constant = match opcode {
        G_SHL => by_size(lane, [PSLLWri, PSLLWri, PSLLDri, PSLLQri]),
        _ if opcode == G_ASHR && is_native => by_size(lane, [PSRAWri, PSRAWri, PSRADri, PSRADri]),
        _ => by_size(lane, [PSRLWri, PSRLWri, PSRLDri, PSRLQri]),
    };
    let Operand::Immediate(amount) = selector.input(1) else {
        return shift_by_register(selector, source, by_constant, is_native);
    };
    let amount = amount.rem_euclid(lane.bits().into());
    if opcode == G_ASHR && !is_native && amount == i64::from(lane.bits()) - 1 {
        return selector.emit(G_ICMP, selector.ty(), &[Condition::SignedLess.into(), source, 0.into()]);
    }
    let mut shifted = whole(selector, by_constant, &[source, amount.into()]);
    if lane == Type::I8 {
        let kept = if opcode == G_SHL { 0xFF << amount } else { 0xFF >> amount };
        shifted = with_splat(selector, PANDrr, shifted, lane, kept);
    }
    if opcode == G_ASHR && !is_native {
        let sign = 1 << (i64::from(lane.bits()) - 1 - amount);
        let flipped = with_splat(selector, PXORrr, shifted, lane, sign);
        shifted = with_splat(selector, by_size(lane, SUBTRACT), flipped, lane, sign);
    }
    shifted
}

fn shift_by_register(selector: &mut Selector, source: Operand, by_constant: Opcode, is_native: bool) -> Operand {
    let (ty, opcode, amounts) = (selector.ty(), selector.original.opcode, selector.input_register(1));
    let (lane, uniform) = (ty.lane(), lanes::repeated_lane(selector, amounts));
    let has_lane_shifts = lane.bits() >= 32 && has(selector, Features::AVX2);
    if opcode == G_ASHR && !is_native && (uniform.is_some() || has_lane_shifts) {
        let sign_bit = Operand::Immediate(-1 << (lane.bits() - 1));
        let [shifted, sign] = [source, sign_bit].map(|value| selector.emit(G_LSHR, ty, &[value, amounts]));
        let flipped = selector.emit(G_XOR, ty, &[shifted, sign]);
        return selector.emit(G_SUB, ty, &[flipped, sign]);
    }
    if has_lane_shifts {
        let by_lanes = match opcode {
            G_SHL => by_width(lane, [VPSLLVDrr, VPSLLVQrr]),
            G_LSHR => by_width(lane, [VPSRLVDrr, VPSRLVQrr]),
            _ => VPSRAVDrr,
        };
        return float::emit_binary(selector, by_lanes, [source, amounts]);
    }
    match (uniform, TABLE.sibling(by_constant, Form::RR)) {
        (Some(amount), Some(by_register)) => shift_all_alike(selector, source, by_register, amount),
        _ if ty.lanes() >= 8 && lane.bits() <= 16 => shift_bit_by_bit(selector, source, amounts),
        _ => shift_each_lane(selector, source),
    }
}

/// All but the last steps are on vectors, and so can leave a loop with the amount.
fn shift_all_alike(selector: &mut Selector, mut source: Operand, by_register: Opcode, amount: Operand) -> Operand {
    let lane = selector.ty().lane();
    let amount = selector.register(amount, Type::I32);
    let mut amount = selector.emit(MOVDI2PDIrr, WHOLE, &[amount]);
    if lane.bits() < 32 {
        let low_byte = selector.register(0xFF.into(), Type::I32.vector(4));
        amount = selector.emit(PANDrr, WHOLE, &[amount, low_byte]);
    }
    if lane != Type::I8 {
        return whole(selector, by_register, &[source, amount]);
    }
    // Words are shifted, so the lowest bits of each byte, which cross into the next or come from it, must be cleared.
    let ones = selector.register(1.into(), Type::I8.vector(selector.ty().bytes().max(16)));
    let powers = whole(selector, PSLLWrr, &[ones, amount]);
    let zeros = selector.register(0.into(), Type::I8.vector(selector.ty().bytes().max(16)));
    let kept = whole(selector, PSUBBrr, &[zeros, powers]);
    if selector.original.opcode == G_SHL {
        source = whole(selector, by_register, &[source, amount]);
        return whole(selector, PANDrr, &[source, kept]);
    }
    source = whole(selector, PANDrr, &[source, kept]);
    whole(selector, by_register, &[source, amount])
}

/// For each bit of the amounts, shifts the lanes that have it by what it is worth.
fn shift_bit_by_bit(selector: &mut Selector, source: Operand, amounts: Operand) -> Operand {
    let (ty, opcode) = (selector.ty(), selector.original.opcode);
    (0..ty.lane().bits().ilog2()).fold(source, |value, position| {
        let bit = Operand::Immediate(1 << position);
        let isolated = selector.emit(G_AND, ty, &[amounts, bit]);
        let has_bit = selector.emit(G_ICMP, ty, &[Condition::Equal.into(), isolated, bit]);
        let shifted = selector.emit(opcode, ty, &[value, bit]);
        let difference = selector.emit(G_XOR, ty, &[shifted, value]);
        let change = selector.emit(G_AND, ty, &[difference, has_bit]);
        selector.emit(G_XOR, ty, &[change, value])
    })
}

fn shift_each_lane(selector: &mut Selector, source: Operand) -> Operand {
    let ty = selector.ty();
    let opcode = selector.original.opcode;
    let amounts = selector.input_register(1);
    let lane = ty.lane();
    let scalar = Type::integer(ty.lane().bits().max(32));
    let mut builder = selector.function.before(selector.entity);
    let shift_lane = |index: i64| {
        let [mut value, amount] =
            [source, amounts].map(|vector| builder.convert(G_EXTRACT_ELEMENT, ty, lane, &[vector, index.into()]));
        if lane != scalar && opcode != G_SHL {
            value = builder.convert(if opcode == G_ASHR { G_SEXT } else { G_ZEXT }, lane, scalar, &[value]);
        }
        builder.compute(opcode, scalar, &[value, amount])
    };
    let shifted: Vec<Operand> = (0..ty.lanes().into()).map(shift_lane).collect();
    selector.emit(G_BUILD_VECTOR, ty, &shifted)
}
