//! Integer arithmetic.

use clew_engine::generic::*;
use clew_engine::{Effects, Fault, Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::address::is_short;
use super::super::opcodes::*;
use super::operands::word;

pub(super) fn select(selector: &mut Selector) -> Result<(), Fault> {
    let opcode = selector.original.opcode;
    let mut left = selector.input(0);
    let mut right = selector.input(1);
    if selector.function.info(opcode).effects.contains(Effects::COMMUTATIVE) && left.immediate().is_some() {
        (left, right) = (right, left);
    }
    let constant = right.immediate().map(|constant| constant as i32);
    let value = match (opcode, constant) {
        (G_ADD, _) => binary(selector, ADDu, left, right),
        (G_SUB, Some(constant)) => binary(selector, ADDu, left, i64::from(constant.wrapping_neg()).into()),
        (G_SUB, _) => binary(selector, SUBu, left, right),
        (G_AND, _) => binary(selector, AND, left, right),
        (G_OR, _) => binary(selector, OR, left, right),
        (G_XOR, Some(-1)) => binary(selector, NOR, left, 0.into()),
        (G_XOR, _) => binary(selector, XOR, left, right),
        (G_MUL, Some(factor)) if factor.count_ones() == 1 => {
            binary(selector, SLLV, left, i64::from(factor.trailing_zeros()).into())
        }
        (G_MUL, _) => binary(selector, MUL, left, right),
        (G_SHL, _) => binary(selector, SLLV, left, right),
        (G_LSHR, _) => binary(selector, SRLV, left, right),
        (G_ASHR, _) => binary(selector, SRAV, left, right),
        (G_ROTR, _) => binary(selector, ROTRV, left, right),
        (G_ROTL, Some(amount)) => binary(selector, ROTRV, left, (-i64::from(amount)).into()),
        (G_ROTL, _) => {
            let amount = binary(selector, SUBu, 0.into(), right);
            binary(selector, ROTRV, left, amount)
        }
        (G_SMULH, _) => binary(selector, SIGNED_HIGH_PRODUCT, left, right),
        (G_UMULH, _) => binary(selector, UNSIGNED_HIGH_PRODUCT, left, right),
        (G_SDIV, _) => binary(selector, SIGNED_QUOTIENT, left, right),
        (G_UDIV, _) => binary(selector, UNSIGNED_QUOTIENT, left, right),
        (G_SREM, _) => binary(selector, SIGNED_REMAINDER, left, right),
        (G_UREM, _) => binary(selector, UNSIGNED_REMAINDER, left, right),
        (G_ZEXT | G_SEXT, _) if selector.ty() == Type::I32 => selector.register(left, Type::I32),
        (G_ZEXT, _) => binary(selector, AND, left, clew_engine::zero_extend(-1, selector.ty().bits()).into()),
        (G_SEXT, _) => unary(selector, if selector.ty() == Type::I8 { SEB } else { SEH }, left),
        (G_CTLZ, _) => unary(selector, CLZ, left),
        (G_BSWAP, _) if selector.ty() == Type::I16 => unary(selector, WSBH, left),
        (G_BSWAP, _) => {
            let halves_swapped = unary(selector, WSBH, left);
            binary(selector, ROTRV, halves_swapped, 16.into())
        }
        _ => return Err(selector.unsupported()),
    };
    selector.finish_as(value);
    Ok(())
}

/// Emits an operation on two registers, or its relative that holds the right operand as a constant.
pub(super) fn binary(selector: &mut Selector, opcode: Opcode, left: Operand, right: Operand) -> Operand {
    let (opcode, right) = match right.immediate().and_then(|constant| with_constant(opcode, (constant as i32).into())) {
        Some((relative, constant)) => (relative, constant.into()),
        None => (opcode, word(selector, right)),
    };
    let left = match left {
        Operand::Frame { .. } if opcode == ADDiu => left,
        _ => word(selector, left),
    };
    selector.emit(opcode, Type::I32, &[left, right])
}

fn unary(selector: &mut Selector, opcode: Opcode, source: Operand) -> Operand {
    let source = selector.register(source, Type::I32);
    selector.emit(opcode, Type::I32, &[source])
}

fn with_constant(opcode: Opcode, constant: i64) -> Option<(Opcode, i64)> {
    let signed = |relative| is_short(constant).then_some((relative, constant));
    let unsigned = |relative| u16::try_from(constant).is_ok().then_some((relative, constant));
    let shift = |relative| Some((relative, constant & 31));
    match opcode {
        ADDu => signed(ADDiu),
        SLT => signed(SLTi),
        SLTu => signed(SLTiu),
        AND => unsigned(ANDi),
        OR => unsigned(ORi),
        XOR => unsigned(XORi),
        SLLV => shift(SLL),
        SRLV => shift(SRL),
        SRAV => shift(SRA),
        ROTRV => shift(ROTR),
        _ => None,
    }
}
