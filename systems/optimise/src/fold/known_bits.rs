//! Which bits of an integer are known to be zero.

use clew_engine::generic::*;
use clew_engine::{Function, Operand, Type, zero_extend};

/// How many definitions deep the search looks.
const MAX_DEPTH: u32 = 4;

/// All the bits of a type of at most 64.
#[inline]
pub(super) fn all_bits(ty: Type) -> u64 {
    zero_extend(-1, ty.bits()) as u64
}

/// The bits that may be set in an operand of that type.
pub(super) fn possible_bits(function: &Function, operand: Operand, ty: Type) -> u64 {
    search(function, operand, ty, MAX_DEPTH).unwrap_or(u64::MAX) & all_bits(ty)
}

pub(super) fn is_non_negative(function: &Function, operand: Operand, ty: Type) -> bool {
    possible_bits(function, operand, ty) >> (ty.bits() - 1) == 0
}

fn search(function: &Function, operand: Operand, ty: Type, depth: u32) -> Option<u64> {
    if let Operand::Immediate(number) = operand {
        return Some(number as u64);
    }
    let (_, instruction) = function.producer(operand).filter(|_| depth > 0 && ty.bits() <= 64)?;
    let input = |index| {
        search(function, instruction.input(index), instruction.ty, depth - 1).unwrap_or(u64::MAX)
            & all_bits(instruction.ty)
    };
    let amount = || u32::try_from(instruction.input(1).immediate()?).ok().filter(|&amount| amount < ty.bits());
    let up_to = |greatest: u64| u64::MAX.checked_shr(greatest.leading_zeros()).unwrap_or(0);
    Some(match instruction.opcode {
        G_ZEXT | G_TRUNC => input(0),
        G_AND => input(0) & input(1),
        G_OR | G_XOR => input(0) | input(1),
        G_ADD => up_to(input(0).checked_add(input(1))?),
        G_SHL => input(0) << amount()?,
        G_LSHR => amount().map_or_else(|| up_to(input(0)), |amount| input(0) >> amount),
        G_UDIV => up_to(input(0)),
        G_UREM | G_UMIN => up_to(input(0).min(input(1))),
        G_SELECT => input(1) | input(2),
        G_CTPOP | G_CTLZ | G_CTTZ => up_to(ty.bits().into()),
        _ => return None,
    })
}
