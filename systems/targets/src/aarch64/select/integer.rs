//! Scalar integer operations. Each `i32` one ends in a write of a `w` register, so the upper half is then zero.

use clew_engine::generic::*;
use clew_engine::{Fault, Instruction, Opcode, Operand, Type, sign_extend};
use clew_machine::Selector;

use super::super::moves::{float_move, zero};
use super::super::opcodes::*;
use super::compare::{boolean, count_comparison};
use super::operands::*;

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let opcode = selector.original.opcode;
    let ty = selector.ty();
    let left = selector.input(0);
    let right = selector.input(1);
    let bits = ty.bits();
    let last = match opcode {
        G_ADD if let Some(counting) = count_comparison(selector) => counting,
        G_ADD => fused_product(selector, MADDWrrr, left, right)
            .or_else(|| fused_product(selector, MADDWrrr, right, left))
            .unwrap_or_else(|| Arithmetic::ADD.of(selector, ty, left, right)),
        G_SUB => fused_product(selector, MSUBWrrr, left, right)
            .unwrap_or_else(|| Arithmetic::SUBTRACT.of(selector, ty, left, right)),
        G_MUL => product(selector, MADDWrrr, [left, right], 0.into()),
        G_AND => {
            masked_field(selector).unwrap_or_else(|| logical(selector, [ANDWri, ANDWrs, BICWrs], ty, [left, right]))
        }
        G_OR => joined(selector).unwrap_or_else(|| logical(selector, [ORRWri, ORRWrs, ORNWrs], ty, [left, right])),
        G_XOR if right.immediate().is_some_and(|constant| sign_extend(constant, bits) == -1) => {
            with_shifted(selector, ORNWrs, ty, 0.into(), left)
        }
        G_XOR => logical(selector, [EORWri, EORWrs, EONWrs], ty, [left, right]),
        G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR => match right.immediate() {
            Some(amount) => shift_by_constant(selector, amount & i64::from(bits - 1)),
            None => shift_by_register(selector),
        },
        G_SDIV | G_UDIV | G_SREM | G_UREM => divide(selector),
        G_UMULH | G_SMULH => high_product(selector),
        G_ZEXT | G_SEXT => extend(selector),
        G_ABS => absolute(selector),
        G_CTLZ | G_CTTZ | G_BSWAP | G_BITREVERSE => rearrange(selector),
        G_CTPOP => count_ones(selector),
        G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_ADD_PAIR | G_SUB_PAIR => {
            let mut second = with_flags(selector);
            second.push_result(selector.original.result(1));
            selector.finish_with(second);
            return Ok(());
        }
        _ => return Err(selector.unsupported()),
    };
    finish(selector, last);
    Ok(())
}

fn fused_product(selector: &mut Selector, opcode: Opcode, addend: Operand, other: Operand) -> Option<Instruction> {
    let multiplication = absorbed(selector, other, selector.ty()).filter(|definition| definition.opcode == G_MUL)?;
    let factors = [multiplication.input(0), multiplication.input(1)];
    Some(product(selector, opcode, factors, addend))
}

fn product(selector: &mut Selector, opcode: Opcode, factors: [Operand; 2], addend: Operand) -> Instruction {
    let ty = selector.ty();
    let narrow = |is_signed: bool, factor: Operand| match factor {
        Operand::Immediate(value) if is_signed => i32::try_from(value).is_ok().then_some(factor),
        Operand::Immediate(value) => u32::try_from(value).is_ok().then_some(factor),
        _ => {
            let (inner, extension) = extended(selector, factor, ty)?;
            (extension.from_bits == 32 && extension.is_signed == is_signed).then_some(inner)
        }
    };
    let as_long =
        |(long, is_signed)| Some((long, Type::I32, [narrow(is_signed, factors[0])?, narrow(is_signed, factors[1])?]));
    let has_long_form = opcode == MADDWrrr && ty == Type::I64;
    let long = if has_long_form { [(SMADDLrrr, true), (UMADDLrrr, false)].into_iter().find_map(as_long) } else { None };
    let (opcode, factor_type, factors) = long.unwrap_or((sized(opcode, ty.bits()), ty, factors));
    let [left, right] = factors.map(|factor| selector.register(factor, factor_type));
    pending(opcode, &[left, right, source(selector, addend, ty)])
}

/// `width` bits of `from`, taken at bit `start` and put at bit 0; or for a negative `start`, taken at 0 and moved up.
fn field(is_signed: bool, bits: u32, from: Operand, start: i64, width: i64) -> Instruction {
    let opcode = sized(if is_signed { SBFMWri } else { UBFMWri }, bits);
    let bits = i64::from(bits);
    let last = if start < 0 { width.min(bits + start) } else { bits.min(start + width) } - 1;
    pending(opcode, &[from, start.rem_euclid(bits).into(), last.into()])
}

/// A mask of what was shifted right.
fn masked_field(selector: &Selector) -> Option<Instruction> {
    let ty = selector.ty();
    let width = low_mask_bits(selector.input(1).immediate()?, ty)?.into();
    let start = match shifted(selector, selector.input(0), ty)? {
        (from, Shift::Right(start)) => Some((from, start)),
        (from, Shift::RightSigned(start)) if start + width <= ty.bits().into() => Some((from, start)),
        _ => None,
    };
    start.map(|(from, start)| field(false, ty.bits(), from, start, width))
}

/// The low bits of one value above the high bits of another.
fn joined(selector: &Selector) -> Option<Instruction> {
    let ty = selector.ty();
    let shift = |index| shifted(selector, selector.input(index), ty);
    match (shift(0)?, shift(1)?) {
        ((high, Shift::Left(up)), (low, Shift::Right(down))) | ((low, Shift::Right(down)), (high, Shift::Left(up))) => {
            (up + down == ty.bits().into()).then(|| pending(sized(EXTRWrri, ty.bits()), &[high, low, down.into()]))
        }
        _ => None,
    }
}

fn shift_by_constant(selector: &mut Selector, amount: i64) -> Instruction {
    let opcode = selector.original.opcode;
    let ty = selector.ty();
    let from = selector.input_register(0);
    let bits = ty.bits();
    let width = i64::from(ty.bits());
    // The shifted value as the low bits of another, extended.
    let narrow = extended(selector, from, ty)
        .map(|(inner, extension)| (inner, extension.is_signed, i64::from(extension.from_bits)));
    let masked = || {
        let (inner, mask) = with_constant(selector, from, G_AND, ty)?;
        Some((inner, false, low_mask_bits(mask, ty)?.into()))
    };
    let is_signed = opcode == G_ASHR;
    match (opcode, narrow.or_else(masked), shifted(selector, from, ty)) {
        (G_ROTL | G_ROTR, ..) => {
            let down = if opcode == G_ROTL { -amount & (width - 1) } else { amount };
            pending(sized(EXTRWrri, bits), &[from, from, down.into()])
        }
        (G_SHL, Some((inner, is_signed, kept)), _) => field(is_signed, bits, inner, -amount, kept),
        (G_SHL, ..) => field(false, bits, from, -amount, width),
        (_, Some((inner, extends_sign, kept)), _) if extends_sign == is_signed && amount < kept => {
            field(is_signed, bits, inner, amount, kept - amount)
        }
        (_, _, Some((inner, Shift::Left(up)))) => field(is_signed, bits, inner, amount - up, width - amount.max(up)),
        _ => field(is_signed, bits, from, amount, width),
    }
}

fn shift_by_register(selector: &mut Selector) -> Instruction {
    let ty = selector.ty();
    let from = selector.input_register(0);
    let mut amount = selector.input_register(1);
    // The processor takes the amount modulo the width.
    let modulus = i64::from(ty.bits()) - 1;
    if let Some((inner, _)) = extended(selector, amount, ty) {
        amount = inner;
    }
    if let Some((inner, mask)) = with_constant(selector, amount, G_AND, ty)
        && mask & modulus == modulus
    {
        amount = inner;
    }
    let opcode = match selector.original.opcode {
        G_SHL => LSLVWr,
        G_LSHR => LSRVWr,
        G_ASHR => ASRVWr,
        G_ROTR => RORVWr,
        _ => {
            amount = selector.emit(G_SUB, ty, &[0.into(), amount]);
            RORVWr
        }
    };
    pending(sized(opcode, ty.bits()), &[from, amount])
}

fn divide(selector: &mut Selector) -> Instruction {
    let opcode = selector.original.opcode;
    let ty = selector.ty();
    let [dividend, divisor] = [0, 1].map(|index| selector.input_register(index));
    let division = sized(if matches!(opcode, G_SDIV | G_SREM) { SDIVWr } else { UDIVWr }, ty.bits());
    if matches!(opcode, G_SDIV | G_UDIV) {
        return pending(division, &[dividend, divisor]);
    }
    pending(sized(MSUBWrrr, ty.bits()), &[selector.emit(division, ty, &[dividend, divisor]), divisor, dividend])
}

fn high_product(selector: &mut Selector) -> Instruction {
    let [left, right] = [0, 1].map(|index| selector.input_register(index));
    let [wide, long] = if selector.original.opcode == G_SMULH { [SMULHrr, SMADDLrrr] } else { [UMULHrr, UMADDLrrr] };
    match selector.ty() {
        Type::I64 => pending(wide, &[left, right]),
        _ => field(false, 64, selector.emit(long, Type::I64, &[left, right, zero(64)]), 32, 32),
    }
}

fn extend(selector: &mut Selector) -> Instruction {
    let from = selector.input_register(0);
    let width = selector.ty().bits();
    match (selector.original.opcode, width) {
        (G_ZEXT, 32) => pending(ORRWrs, &[zero(32), from, Shift::NONE]),
        (G_ZEXT, _) => field(false, 32, from, 0, width.into()),
        _ => field(true, if selector.result_type().bits() > 32 { 64 } else { 32 }, from, 0, width.into()),
    }
}

fn absolute(selector: &mut Selector) -> Instruction {
    let from = selector.input_register(0);
    let bits = selector.ty().bits();
    define(selector, pending(sized(SUBSWri, bits), &[from, 0.into(), Shift::NONE]), zero(bits));
    pending(sized(CSNEGWr, bits), &[from, from, FlagTest::NEGATIVE.inverse().into()])
}

fn rearrange(selector: &mut Selector) -> Instruction {
    let mut from = selector.input_register(0);
    let ty = selector.ty();
    let opcode = match selector.original.opcode {
        G_BSWAP if ty == Type::I16 => REV16Wr,
        G_BSWAP => REVWr,
        G_BITREVERSE => RBITWr,
        G_CTLZ => CLZWr,
        _ => {
            from = selector.emit(sized(RBITWr, ty.bits()), ty, &[from]);
            CLZWr
        }
    };
    pending(sized(opcode, ty.bits()), &[from])
}

/// Only vectors have a count of ones. Moving a scalar there clears the lanes above it.
fn count_ones(selector: &mut Selector) -> Instruction {
    let from = selector.input_register(0);
    let bytes = Type::I8.vector(8);
    let moved = selector.emit(float_move(true, false, selector.ty().bits()), bytes, &[from]);
    let counts = selector.emit(CNTv8i8, bytes, &[moved]);
    pending(FMOVSWr, &[selector.emit(ADDVv8i8v, bytes, &[counts])])
}

/// Defines the first of two results, and gives the instruction that makes the second from the flags.
fn with_flags(selector: &mut Selector) -> Instruction {
    let opcode = selector.original.opcode;
    if let G_ADD_PAIR | G_SUB_PAIR = opcode {
        let ty = selector.ty();
        let high = [1, 3].map(|index| source(selector, selector.input(index), ty));
        let arithmetic = if opcode == G_ADD_PAIR { Arithmetic::ADD_FOR_FLAGS } else { Arithmetic::COMPARE };
        let low = arithmetic.of(selector, ty, selector.input(0), selector.input(2));
        define(selector, low, selector.original.result(0));
        return pending(if opcode == G_ADD_PAIR { ADCXr } else { SBCXr }, &high);
    }
    let (operation, test) = overflowing(selector);
    define(selector, operation, selector.original.result(0));
    boolean(test)
}

/// The pending instruction for the first result of arithmetic that may overflow, and the test that holds if it does.
pub(super) fn overflowing(selector: &mut Selector) -> (Instruction, FlagTest) {
    let (arithmetic, test) = match selector.original.opcode {
        G_UADDO => (Arithmetic::ADD_FOR_FLAGS, FlagTest::CARRY),
        G_SADDO => (Arithmetic::ADD_FOR_FLAGS, FlagTest::OVERFLOW),
        G_USUBO => (Arithmetic::COMPARE, FlagTest::CARRY.inverse()),
        _ => (Arithmetic::COMPARE, FlagTest::OVERFLOW),
    };
    (arithmetic.of(selector, selector.ty(), selector.input(0), selector.input(1)), test)
}
