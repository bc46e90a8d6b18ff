//! Arithmetic, comparisons and conversions on vectors. Lanes beyond the end of a short vector hold anything.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Fault, Opcode, Operand, Type, zero_extend};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::compare::comparison;
use super::float::{self, WHOLE, finish_on_inputs};
use super::{by_size, by_width, lanes, shuffle};

const SUBTRACT: [Opcode; 4] = [PSUBBrr, PSUBWrr, PSUBDrr, PSUBQrr];
pub(super) const UNPACK_LOW: [Opcode; 4] = [PUNPCKLBWrr, PUNPCKLWDrr, PUNPCKLDQrr, PUNPCKLQDQrr];

/// `PSHUFD` controls that repeat, or exchange, the halves of each 64-bit lane.
const LOW_HALVES: Operand = Operand::Immediate(0b10_10_00_00);
const HIGH_HALVES: Operand = Operand::Immediate(0b11_11_01_01);
const EXCHANGED_HALVES: Operand = Operand::Immediate(0b10_11_00_01);
/// The control that gathers the low halves at the bottom.
const PACKED_HALVES: Operand = Operand::Immediate(0b11_10_10_00);

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let lane = selector.ty().lane();
    let opcode = selector.original.opcode;
    if let Some(native) = single_instruction(opcode, lane) {
        finish_on_inputs(selector, native);
        return Ok(());
    }
    let value = match opcode {
        G_MUL => multiply(selector),
        G_SHL | G_LSHR | G_ASHR => shift(selector),
        G_ICMP | G_FCMP => {
            let (condition, left, right) = comparison(selector);
            if opcode == G_ICMP {
                compare(selector, condition, [left, right])
            } else {
                float::compare_into_mask(selector, condition, [left, right])
            }
        }
        G_ZEXT | G_SEXT => extend(selector),
        G_TRUNC => truncate(selector),
        G_SITOFP => {
            let source = selector.input_register(0);
            let result = selector.result_type().lane();
            whole(selector, by_width(result, [CVTDQ2PSrr, CVTDQ2PDrr]), &[source])
        }
        G_BUILD_VECTOR => lanes::build(selector),
        G_EXTRACT_ELEMENT => lanes::extract(selector).ok_or_else(|| selector.unsupported())?,
        G_INSERT_ELEMENT => lanes::insert(selector).ok_or_else(|| selector.unsupported())?,
        G_SHUFFLE => shuffle::shuffle(selector),
        _ => return float::select(selector),
    };
    selector.finish_as(value);
    Ok(())
}

fn single_instruction(opcode: Opcode, lane: Type) -> Option<Opcode> {
    let narrow = |[bytes, words]: [Opcode; 2]| if lane == Type::I8 { bytes } else { words };
    Some(match opcode {
        G_ADD => by_size(lane, [PADDBrr, PADDWrr, PADDDrr, PADDQrr]),
        G_SUB => by_size(lane, SUBTRACT),
        G_MUL if lane == Type::I16 => PMULLWrr,
        G_AND => PANDrr,
        G_OR => PORrr,
        G_XOR => PXORrr,
        G_UADDSAT => narrow([PADDUSBrr, PADDUSWrr]),
        G_SADDSAT => narrow([PADDSBrr, PADDSWrr]),
        G_USUBSAT => narrow([PSUBUSBrr, PSUBUSWrr]),
        G_SSUBSAT => narrow([PSUBSBrr, PSUBSWrr]),
        G_UMIN => PMINUBrr,
        G_UMAX => PMAXUBrr,
        G_SMIN => PMINSWrr,
        G_SMAX => PMAXSWrr,
        G_UMULH => PMULHUWrr,
        G_SMULH => PMULHWrr,
        _ => return None,
    })
}

/// Emits an instruction whose result may need all of a register.
pub(super) fn whole(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) -> Operand {
    selector.emit(opcode, WHOLE, inputs)
}

/// Emits an operation whose second operand has `constant` in every lane of type `lane`.
fn with_splat(selector: &mut Selector, opcode: Opcode, source: Operand, lane: Type, constant: i64) -> Operand {
    let constant = selector.register(constant.into(), lane.vector(128 / lane.bits()));
    whole(selector, opcode, &[source, constant])
}

/// SSE2 multiplies 16-bit lanes, and the even 32-bit lanes into 64 bits.
fn multiply(selector: &mut Selector) -> Operand {
    let factors @ [left, right] = [0, 1].map(|input| selector.input_register(input));
    let bits = selector.ty().lane().bits();
    let (product, shift_down, amount) = if bits == 8 { (PMULLWrr, PSRLWri, 8) } else { (PMULUDQrr, PSRLQri, 32) };
    let [left_upper, right_upper] = factors.map(|factor| whole(selector, shift_down, &[factor, amount.into()]));
    let lower = whole(selector, product, &factors);
    if bits == 64 {
        let crossed = [[left_upper, right], [right_upper, left]].map(|pair| whole(selector, product, &pair));
        let upper = whole(selector, PADDQrr, &crossed);
        let upper = whole(selector, PSLLQri, &[upper, amount.into()]);
        return whole(selector, PADDQrr, &[lower, upper]);
    }
    let upper = whole(selector, product, &[left_upper, right_upper]);
    if bits == 32 {
        let packed = [lower, upper].map(|products| whole(selector, PSHUFDri, &[products, PACKED_HALVES]));
        return whole(selector, PUNPCKLDQrr, &packed);
    }
    let halves = [with_splat(selector, PANDrr, lower, Type::I16, 0xFF), whole(selector, PSLLWri, &[upper, 8.into()])];
    whole(selector, PORrr, &halves)
}

/// SSE2 shifts all lanes by one amount, and has no shift of bytes, nor a signed one of 64 bits.
fn shift(selector: &mut Selector) -> Operand {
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
        let uniform = if is_native { lanes::repeated_lane(selector, selector.input(1)) } else { None };
        let (Some(amount), Some(by_register)) = (uniform, TABLE.sibling(by_constant, Form::RR)) else {
            return shift_each_lane(selector, source);
        };
        let amount = selector.emit(G_AND, Type::I32, &[amount, 0xFF.into()]);
        let amount = whole(selector, MOVDI2PDIrr, &[amount]);
        return whole(selector, by_register, &[source, amount]);
    };
    let amount = amount.rem_euclid(lane.bits().into());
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

/// SSE2 has equality and signed "greater", on lanes of up to 32 bits.
fn compare(selector: &mut Selector, condition: Condition, [left, right]: [Operand; 2]) -> Operand {
    let ty = selector.ty();
    let lane = selector.ty().lane();
    match condition {
        Equal | SignedGreater | UnsignedGreater => {}
        SignedLess | UnsignedLess => return compare(selector, condition.swapped(), [right, left]),
        NoBitsShared => {
            let shared = float::emit_binary(selector, PANDrr, [left, right]);
            return compare(selector, Equal, [shared, 0.into()]);
        }
        _ => {
            let opposite = compare(selector, condition.inverse(), [left, right]);
            return with_splat(selector, PXORrr, opposite, lane, -1);
        }
    }
    // Flipping a sign bit turns the unsigned order into the signed one. A low half is always unsigned.
    let bias = i64::from(condition == UnsignedGreater) << (lane.bits() - 1)
        | i64::from(condition != Equal && lane == Type::I64) << 31;
    let operands = [left, right].map(|operand| match operand {
        Operand::Immediate(value) => selector.register(zero_extend(value ^ bias, lane.bits()).into(), ty),
        _ if bias == 0 => selector.register(operand, ty),
        _ => float::emit_binary(selector, PXORrr, [operand, bias.into()]),
    });
    let opcodes = match condition {
        Equal => [PCMPEQBrr, PCMPEQWrr, PCMPEQDrr, PCMPEQDrr],
        _ => [PCMPGTBrr, PCMPGTWrr, PCMPGTDrr, PCMPGTDrr],
    };
    let mask = whole(selector, by_size(lane, opcodes), &operands);
    if lane != Type::I64 {
        return mask;
    }
    if condition == Equal {
        let other_half = whole(selector, PSHUFDri, &[mask, EXCHANGED_HALVES]);
        return whole(selector, PANDrr, &[other_half, mask]);
    }
    let equal = whole(selector, PCMPEQDrr, &operands);
    let halves = [(equal, HIGH_HALVES), (mask, LOW_HALVES), (mask, HIGH_HALVES)];
    let [high_equal, low_greater, high_greater] =
        halves.map(|(source, control)| whole(selector, PSHUFDri, &[source, control]));
    let decided_low = whole(selector, PANDrr, &[high_equal, low_greater]);
    whole(selector, PORrr, &[decided_low, high_greater])
}

/// Doubles the lanes as often as needed, by interleaving them with zeros or with their signs.
fn extend(selector: &mut Selector) -> Operand {
    let mut lane = selector.ty().lane();
    let mut value = selector.input_register(0);
    let mut fill = selector.register(0.into(), WHOLE);
    let is_signed = selector.original.opcode == G_SEXT;
    if is_signed {
        fill = whole(selector, by_size(lane, [PCMPGTBrr, PCMPGTWrr, PCMPGTDrr, PCMPGTDrr]), &[fill, value]);
    }
    loop {
        let unpack = by_size(lane, UNPACK_LOW);
        value = whole(selector, unpack, &[value, fill]);
        lane = Type::integer(lane.bits() * 2);
        if lane.bits() >= selector.result_type().lane().bits() {
            return value;
        }
        if is_signed {
            fill = whole(selector, unpack, &[fill, fill]);
        }
    }
}

/// Halves the lanes as often as needed. The packs saturate, so each lane is first brought into range.
fn truncate(selector: &mut Selector) -> Operand {
    let mut bits = selector.ty().lane().bits();
    let mut value = selector.input_register(0);
    while bits > selector.result_type().lane().bits() {
        value = match bits {
            64 => whole(selector, PSHUFDri, &[value, PACKED_HALVES]),
            32 => {
                let raised = whole(selector, PSLLDri, &[value, 16.into()]);
                let extended = whole(selector, PSRADri, &[raised, 16.into()]);
                whole(selector, PACKSSDWrr, &[extended, extended])
            }
            _ => {
                let masked = with_splat(selector, PANDrr, value, Type::I16, 0xFF);
                whole(selector, PACKUSWBrr, &[masked, masked])
            }
        };
        bits /= 2;
    }
    value
}
