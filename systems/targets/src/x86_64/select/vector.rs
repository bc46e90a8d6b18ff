//! Arithmetic, comparisons and conversions on vectors. Lanes beyond the end of a short vector hold anything.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Fault, Opcode, Operand, Type, zero_extend};
use clew_machine::Selector;
use clew_machine::features::Features;

use super::super::opcodes::*;
use super::compare::comparison;
use super::float::{self, WHOLE, finish_on_inputs};
use super::{by_size, by_width, halves, lanes, products, resizing, shifts, shuffle};

pub(super) const SUBTRACT: [Opcode; 4] = [PSUBBrr, PSUBWrr, PSUBDrr, PSUBQrr];
pub(super) const UNPACK_HIGH: [Opcode; 4] = [PUNPCKHBWrr, PUNPCKHWDrr, PUNPCKHDQrr, PUNPCKHQDQrr];
pub(super) const UNPACK_LOW: [Opcode; 4] = [PUNPCKLBWrr, PUNPCKLWDrr, PUNPCKLDQrr, PUNPCKLQDQrr];

/// `PSHUFD` controls that repeat, or exchange, the halves of each 64-bit lane.
const LOW_HALVES: Operand = Operand::Immediate(0b10_10_00_00);
const HIGH_HALVES: Operand = Operand::Immediate(0b11_11_01_01);
const EXCHANGED_HALVES: Operand = Operand::Immediate(0b10_11_00_01);
/// The controls that gather the high halves, and the low ones, at the bottom.
const PACKED_HIGH_HALVES: Operand = Operand::Immediate(0b11_10_11_01);
pub(super) const PACKED_HALVES: Operand = Operand::Immediate(0b11_10_10_00);

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let lane = selector.ty().lane();
    let opcode = selector.original.opcode;
    let is_wide = selector.ty().bytes() > 16;
    let is_lanewise_on_integers = lane.is_integer()
        && !matches!(
            opcode,
            G_AND
                | G_OR
                | G_XOR
                | G_SITOFP
                | G_TRUNC
                | G_SIGN_BITS
                | G_BUILD_VECTOR
                | G_EXTRACT_ELEMENT
                | G_INSERT_ELEMENT
                | G_SHUFFLE
        );
    if is_wide && is_lanewise_on_integers && !has(selector, Features::AVX2) {
        let value = halves::by_halves(selector);
        selector.finish_as(value);
        return Ok(());
    }
    if let Some((combined, inputs)) = combination(selector) {
        let inputs = inputs.map(|input| selector.register(input, selector.ty()));
        let value = whole(selector, combined, &inputs);
        selector.finish_as(value);
        return Ok(());
    }
    if let Some(native) = single_instruction(selector, opcode, lane) {
        finish_on_inputs(selector, native);
        return Ok(());
    }
    let value = match opcode {
        G_XOR if let Some(extremum) = float::lanewise_extremum(selector) => extremum,
        G_AND | G_OR | G_XOR => logic(selector),
        G_ABS => {
            let source = selector.input_register(0);
            whole(selector, by_size(lane, [PABSBrr, PABSWrr, PABSDrr, PABSDrr]), &[source])
        }
        G_BSWAP => within_lanes(selector, |byte| lane.bytes() as u8 - 1 - byte),
        G_ROTL | G_ROTR => rotate(selector),
        G_SIGN_BITS => sign_bits(selector),
        G_MUL => multiply(selector),
        G_UMULH => high_product(selector),
        G_SHL | G_LSHR | G_ASHR => shifts::shift(selector),
        G_ICMP | G_FCMP => {
            let (condition, left, right) = comparison(selector);
            if opcode == G_ICMP {
                compare(selector, condition, [left, right])
            } else {
                float::compare_into_mask(selector, condition, [left, right])
            }
        }
        G_ZEXT | G_SEXT => resizing::extend(selector),
        G_TRUNC => resizing::truncate(selector),
        G_SITOFP => {
            let source = selector.input_register(0);
            let result = selector.result_type().lane();
            halves::at(selector, selector.result_type(), |selector| {
                whole(selector, by_width(result, [CVTDQ2PSrr, CVTDQ2PDrr]), &[source])
            })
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

/// One instruction for this one and those that make its inputs.
fn combination(selector: &Selector) -> Option<(Opcode, [Operand; 2])> {
    let ty = selector.ty();
    match selector.original.opcode {
        G_ADD => Some((by_size(ty.lane(), SUBTRACT), selector.counted_mask()?)),
        G_SUB
            if ty.lane().bits() <= 16
                && let Some((false, terms)) = selector.average() =>
        {
            Some((if ty.lane() == Type::I8 { PAVGBrr } else { PAVGWrr }, terms))
        }
        _ => None,
    }
}

fn single_instruction(selector: &Selector, opcode: Opcode, lane: Type) -> Option<Opcode> {
    let narrow = |[bytes, words]: [Opcode; 2]| if lane == Type::I8 { bytes } else { words };
    Some(match opcode {
        G_ADD => by_size(lane, [PADDBrr, PADDWrr, PADDDrr, PADDQrr]),
        G_SUB => by_size(lane, SUBTRACT),
        G_MUL if lane == Type::I16 => PMULLWrr,
        G_MUL if lane == Type::I32 && has(selector, Features::SSE4_1) => PMULLDrr,
        G_UADDSAT => narrow([PADDUSBrr, PADDUSWrr]),
        G_SADDSAT => narrow([PADDSBrr, PADDSWrr]),
        G_USUBSAT => narrow([PSUBUSBrr, PSUBUSWrr]),
        G_SSUBSAT => narrow([PSUBSBrr, PSUBSWrr]),
        G_UMIN => by_size(lane, [PMINUBrr, PMINUWrr, PMINUDrr, PMINUDrr]),
        G_UMAX => by_size(lane, [PMAXUBrr, PMAXUWrr, PMAXUDrr, PMAXUDrr]),
        G_SMIN => by_size(lane, [PMINSBrr, PMINSWrr, PMINSDrr, PMINSDrr]),
        G_SMAX => by_size(lane, [PMAXSBrr, PMAXSWrr, PMAXSDrr, PMAXSDrr]),
        G_UMULH if lane == Type::I16 => PMULHUWrr,
        G_SMULH => PMULHWrr,
        _ => return None,
    })
}

/// Emits an instruction whose result may need all of a register.
pub(super) fn whole(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) -> Operand {
    selector.emit(sized(selector, opcode), if selector.ty().bytes() > 16 { halves::WIDE } else { WHOLE }, inputs)
}

/// The variant of an opcode for the registers of the instruction's type.
pub(super) fn sized(selector: &Selector, opcode: Opcode) -> Opcode {
    if selector.ty().bytes() > 16 { variant(opcode, Width::Ymm) } else { opcode }
}

pub(super) fn has(selector: &Selector, features: Features) -> bool {
    selector.subtarget.features.contains(features)
}

/// Before AVX2, only the instructions for floats work on 32 bytes.
fn logic(selector: &mut Selector) -> Operand {
    let (ty, opcode) = (selector.ty(), selector.original.opcode);
    let is_integral = ty.bytes() <= 16 || has(selector, Features::AVX2);
    let [and_not, and, or, xor] =
        if is_integral { [PANDNrr, PANDrr, PORrr, PXORrr] } else { [ANDNPSrr, ANDPSrr, ORPSrr, XORPSrr] };
    let inputs = [selector.input(0), selector.input(1)];
    let is_mask = |&[mask, ..]: &[Operand; 3]| {
        [G_ICMP, G_FCMP].iter().any(|&comparison| selector.producer(mask, comparison).is_some())
    };
    match opcode {
        G_AND
            if let Some(inputs) =
                selector.and_not().filter(|inputs| inputs.iter().all(|input| input.value().is_some())) =>
        {
            whole(selector, and_not, &inputs)
        }
        G_XOR
            if has(selector, Features::AVX)
                && is_integral
                && let Some([mask, if_set, if_clear]) = selector.bitwise_choice().filter(is_mask) =>
        {
            let is_by_floats = selector.producer(mask, G_FCMP).is_some();
            let inputs = [if_clear, if_set, mask].map(|input| selector.register(input, ty));
            whole(selector, if is_by_floats { VBLENDVPSrrr } else { VPBLENDVBrrr }, &inputs)
        }
        G_AND => float::emit_binary(selector, and, inputs),
        G_OR => float::emit_binary(selector, or, inputs),
        _ => float::emit_binary(selector, xor, inputs),
    }
}

/// Moves the bytes within each lane, given the source of each. Needs SSSE3.
fn within_lanes(selector: &mut Selector, source_of: impl Fn(u8) -> u8) -> Operand {
    let (width, source) = (selector.ty().lane().bytes() as u8, selector.input_register(0));
    let mask = shuffle::Mask::of(|index| Some(index as u8 / width * width + source_of(index as u8 % width)));
    shuffle::within_halves(selector, mask, [source; 2])
}

fn rotate(selector: &mut Selector) -> Operand {
    let (ty, [source, amount]) = (selector.ty(), [selector.input(0), selector.input(1)]);
    let (bits, is_left) = (i64::from(ty.lane().bits()), selector.original.opcode == G_ROTL);
    let amounts = match amount {
        Operand::Immediate(amount) if amount % 8 == 0 => {
            let down = if is_left { amount.wrapping_neg() } else { amount }.rem_euclid(bits) / 8;
            return within_lanes(selector, |byte| (byte + down as u8) % (bits / 8) as u8);
        }
        Operand::Immediate(amount) => [amount, amount.wrapping_neg()].map(|amount| amount.rem_euclid(bits).into()),
        _ => [amount, selector.emit(G_SUB, ty, &[0.into(), amount])]
            .map(|amount| selector.emit(G_AND, ty, &[amount, (bits - 1).into()])),
    };
    let parts = [(G_SHL, !is_left), (G_LSHR, is_left)]
        .map(|(shift, is_opposite)| selector.emit(shift, ty, &[source, amounts[usize::from(is_opposite)]]));
    whole(selector, PORrr, &parts)
}

fn sign_bits(selector: &mut Selector) -> Operand {
    let ty = selector.ty();
    let sign_test = selector.producer(selector.input(0), G_ICMP).filter(|test| {
        test.ty == ty && test.input(0).condition() == Some(SignedLess) && test.input(2) == Operand::Immediate(0)
    });
    let mut source = selector.register(sign_test.map_or(selector.input(0), |test| test.input(1)), ty);
    let opcode = by_size(ty.lane(), [PMOVMSKBrr, PMOVMSKBrr, MOVMSKPSrr, MOVMSKPDrr]);
    if ty.lane() == Type::I16 {
        let high = if ty.bytes() > 16 { halves::half_of(selector, source, 1) } else { source };
        source = selector.emit(PACKSSWBrr, WHOLE, &[source, high]);
        let bits = selector.emit(opcode, Type::I32, &[source]);
        return without_spare_lanes(selector, bits, 16);
    }
    if ty == Type::I8.vector(32) && !has(selector, Features::AVX2) {
        let [low, high] = [0, 1].map(|half| {
            let half = halves::half_of(selector, source, half);
            selector.emit(opcode, Type::I32, &[half])
        });
        let high = selector.emit(SHL32ri, Type::I32, &[high, 16.into()]);
        return selector.emit(OR32rr, Type::I32, &[low, high]);
    }
    let bits = selector.emit(sized(selector, opcode), Type::I32, &[source]);
    without_spare_lanes(selector, bits, 128 / ty.lane().bits())
}

/// Clears the bits for the lanes that a short vector lacks.
fn without_spare_lanes(selector: &mut Selector, bits: Operand, gathered: u32) -> Operand {
    let lanes = selector.ty().lanes();
    if lanes < gathered { selector.emit(AND32ri, Type::I32, &[bits, ((1 << lanes) - 1).into()]) } else { bits }
}

/// Emits an operation whose second operand has `constant` in every lane of type `lane`.
pub(super) fn with_splat(
    selector: &mut Selector,
    opcode: Opcode,
    source: Operand,
    lane: Type,
    constant: i64,
) -> Operand {
    let constant = selector.register(constant.into(), lane.vector(selector.ty().bytes().max(16) / lane.bytes()));
    whole(selector, opcode, &[source, constant])
}

/// SSE2 multiplies 16-bit lanes, and the even 32-bit lanes into 64 bits.
fn multiply(selector: &mut Selector) -> Operand {
    if let Some(product) = products::by_shifts(selector).or_else(|| products::of_short_factors(selector)) {
        return product;
    }
    if selector.ty().lane() == Type::I64 {
        return products::multiply_doublewords(selector);
    }
    let factors = [0, 1].map(|input| selector.input_register(input));
    let bits = selector.ty().lane().bits();
    let (product, shift_down, amount) = if bits == 8 { (PMULLWrr, PSRLWri, 8) } else { (PMULUDQrr, PSRLQri, 32) };
    let [left_upper, right_upper] = factors.map(|factor| whole(selector, shift_down, &[factor, amount.into()]));
    let lower = whole(selector, product, &factors);
    let upper = whole(selector, product, &[left_upper, right_upper]);
    if bits == 32 {
        let packed = [lower, upper].map(|products| whole(selector, PSHUFDri, &[products, PACKED_HALVES]));
        return whole(selector, PUNPCKLDQrr, &packed);
    }
    let halves = [with_splat(selector, PANDrr, lower, Type::I16, 0xFF), whole(selector, PSLLWri, &[upper, 8.into()])];
    whole(selector, PORrr, &halves)
}

/// Of unsigned 32-bit lanes.
fn high_product(selector: &mut Selector) -> Operand {
    let even = [0, 1].map(|input| selector.input_register(input));
    let odd = [0, 1].map(|input| match selector.input(input) {
        Operand::Value(_) => whole(selector, PSHUFDri, &[even[input], HIGH_HALVES]),
        _ => even[input],
    });
    let halves = [even, odd].map(|factors| {
        let products = whole(selector, PMULUDQrr, &factors);
        whole(selector, PSHUFDri, &[products, PACKED_HIGH_HALVES])
    });
    whole(selector, PUNPCKLDQrr, &halves)
}

/// SSE2 has equality and signed "greater", on lanes of up to 32 bits.
fn compare(selector: &mut Selector, condition: Condition, [left, right]: [Operand; 2]) -> Operand {
    let ty = selector.ty();
    let lane = selector.ty().lane();
    match condition {
        // The sign is in the upper half.
        SignedGreater if lane == Type::I64 && left == Operand::Immediate(0) && !has(selector, Features::SSE4_2) => {
            let source = selector.register(right, ty);
            let upper = whole(selector, PSHUFDri, &[source, HIGH_HALVES]);
            return whole(selector, PSRADri, &[upper, 31.into()]);
        }
        Equal | SignedGreater | UnsignedGreater => {}
        SignedLess | UnsignedLess => return compare(selector, condition.swapped(), [right, left]),
        NoBitsShared => {
            let shared = float::emit_binary(selector, PANDrr, [left, right]);
            return compare(selector, Equal, [shared, 0.into()]);
        }
        // The least of the two is the left one.
        UnsignedLessOrEqual | UnsignedGreaterOrEqual
            if lane == Type::I8 || lane != Type::I64 && has(selector, Features::SSE4_1) =>
        {
            let extreme =
                selector.emit(if condition == UnsignedLessOrEqual { G_UMIN } else { G_UMAX }, ty, &[left, right]);
            return compare(selector, Equal, [extreme, left]);
        }
        _ => {
            let opposite = compare(selector, condition.inverse(), [left, right]);
            return with_splat(selector, PXORrr, opposite, lane, -1);
        }
    }
    let is_split =
        lane == Type::I64 && !has(selector, if condition == Equal { Features::SSE4_1 } else { Features::SSE4_2 });
    // Flipping a sign bit turns the unsigned order into the signed one. A low half is always unsigned.
    let bias =
        i64::from(condition == UnsignedGreater) << (lane.bits() - 1) | i64::from(condition != Equal && is_split) << 31;
    let operands = [left, right].map(|operand| match operand {
        Operand::Immediate(value) => selector.register(zero_extend(value ^ bias, lane.bits()).into(), ty),
        _ if bias == 0 => selector.register(operand, ty),
        _ => float::emit_binary(selector, PXORrr, [operand, bias.into()]),
    });
    let opcodes = match condition {
        Equal => [PCMPEQBrr, PCMPEQWrr, PCMPEQDrr, if is_split { PCMPEQDrr } else { PCMPEQQrr }],
        _ => [PCMPGTBrr, PCMPGTWrr, PCMPGTDrr, if is_split { PCMPGTDrr } else { PCMPGTQrr }],
    };
    let mask = whole(selector, by_size(lane, opcodes), &operands);
    if !is_split {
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
