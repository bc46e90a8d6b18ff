//! Operations whose inputs are all known.

use clew_engine::generic::*;
use clew_engine::{Condition, Opcode, Operand, Symbol, Type, sign_extend, zero_extend};
use clew_module::{Linkage, Module};

/// Whether an immediate holds all of a value of this type as an integer.
#[inline]
pub(crate) fn is_word(ty: Type) -> bool {
    ty.is_integer() && (1..=64).contains(&ty.bits())
}

pub(super) fn boolean(holds: bool) -> Operand {
    Operand::Immediate(-i64::from(holds))
}

/// The low bits of a number, as an immediate of that type.
#[inline]
pub(super) fn constant(ty: Type, number: i64) -> Operand {
    Operand::Immediate(sign_extend(number, ty.bits()))
}

/// The result of an opcode that reads `ty` and gives `result`. `None` if an input isn't known, or it would trap.
#[inline]
pub(crate) fn evaluate(opcode: Opcode, (ty, result): (Type, Type), inputs: &[Operand]) -> Option<Operand> {
    if opcode == G_FREEZE {
        return Some(inputs[0]).filter(|input| input.value().is_none());
    }
    if opcode == G_IS_CONSTANT {
        return inputs[0].immediate().map(|_| boolean(true));
    }
    if ty.is_vector() || result.is_vector() || ty.bits() > 64 || result.bits() > 64 {
        return None;
    }
    let number = |index: usize| inputs.get(index)?.immediate();
    let outcome = match opcode {
        G_ICMP => -i64::from(inputs[0].condition()?.evaluate(number(1)?, number(2)?, ty.bits())?),
        G_BITCAST => number(0)?,
        _ if ty.is_float() || result.is_float() => on_floats(opcode, (ty, result), number(0)?, number(1))?,
        G_ZEXT | G_SEXT | G_TRUNC | G_ABS | G_CTPOP | G_CTLZ | G_CTTZ | G_BSWAP => unary(opcode, ty.bits(), number(0)?),
        _ => binary(opcode, ty.bits(), number(0)?, number(1)?)?,
    };
    Some(constant(result, outcome))
}

fn unary(opcode: Opcode, bits: u32, number: i64) -> i64 {
    let (signed, unsigned) = (sign_extend(number, bits), zero_extend(number, bits));
    match opcode {
        G_ZEXT => unsigned,
        G_ABS => signed.wrapping_abs(),
        G_CTPOP => unsigned.count_ones().into(),
        G_CTLZ => (unsigned.leading_zeros() - (64 - bits)).into(),
        G_CTTZ => unsigned.trailing_zeros().min(bits).into(),
        G_BSWAP => unsigned.swap_bytes() >> (64 - bits),
        _ => signed,
    }
}

fn binary(opcode: Opcode, bits: u32, left: i64, right: i64) -> Option<i64> {
    let [unsigned_left, unsigned_right] = [left, right].map(|number| zero_extend(number, bits) as u64);
    let [left, right] = [left, right].map(|number| sign_extend(number, bits));
    let amount = || (unsigned_right < bits.into()).then_some(unsigned_right);
    Some(match opcode {
        G_ADD => left.wrapping_add(right),
        G_SUB => left.wrapping_sub(right),
        G_MUL => left.wrapping_mul(right),
        G_SDIV => left.checked_div(right)?,
        G_SREM => left.checked_rem(right)?,
        G_UDIV => unsigned_left.checked_div(unsigned_right)? as i64,
        G_UREM => unsigned_left.checked_rem(unsigned_right)? as i64,
        G_AND => left & right,
        G_OR => left | right,
        G_XOR => left ^ right,
        G_SHL => left << amount()?,
        G_LSHR => (unsigned_left >> amount()?) as i64,
        G_ASHR => left >> amount()?,
        G_SMIN => left.min(right),
        G_SMAX => left.max(right),
        G_UMIN => unsigned_left.min(unsigned_right) as i64,
        G_UMAX => unsigned_left.max(unsigned_right) as i64,
        _ => return None,
    })
}

/// The number that an immediate of that type is.
pub(super) fn float(ty: Type, bits: i64) -> Option<f64> {
    match ty {
        Type::F32 => Some(f64::from(f32::from_bits(bits as u32))),
        Type::F64 => Some(f64::from_bits(bits as u64)),
        _ => None,
    }
}

/// A `double` has over twice the digits of a `float`, so rounding these results twice is rounding them once. Which NaN
/// an operation makes is left to the machine.
fn on_floats(opcode: Opcode, (ty, result): (Type, Type), first: i64, second: Option<i64>) -> Option<i64> {
    let read = |bits: i64| float(ty, bits);
    let exactly = |number: i64| (number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS).then_some(number as f64);
    let outcome = match opcode {
        G_SITOFP => exactly(sign_extend(first, ty.bits()))?,
        G_UITOFP => exactly(Some(zero_extend(first, ty.bits())).filter(|&number| number >= 0)?)?,
        G_FPEXT | G_FPTRUNC => read(first)?,
        G_FNEG => -read(first)?,
        G_FABS => read(first)?.abs(),
        G_FADD => read(first)? + read(second?)?,
        G_FSUB => read(first)? - read(second?)?,
        G_FMUL => read(first)? * read(second?)?,
        G_FDIV => read(first)? / read(second?)?,
        _ => return None,
    };
    match result {
        _ if outcome.is_nan() => None,
        Type::F32 => Some((outcome as f32).to_bits().into()),
        Type::F64 => Some(outcome.to_bits() as i64),
        _ => None,
    }
}

/// The answer of a comparison of two operands of which neither is a value and one is an address.
pub(crate) fn compare_addresses(module: &Module, condition: Condition, left: Operand, right: Operand) -> Option<bool> {
    let are_equal = match (left, right) {
        (Operand::Frame { slot, offset }, Operand::Frame { slot: other, offset: other_offset }) if slot == other => {
            offset == other_offset
        }
        (Operand::Frame { offset: 0.., .. }, Operand::Immediate(0)) => false,
        (Operand::Symbol { symbol: Symbol::Global(id), offset: 0, .. }, Operand::Immediate(0)) => {
            let global = module.global(id);
            if global.linkage == Linkage::ExternalWeak || global.is_absolute {
                return None;
            }
            false
        }
        _ => return None,
    };
    condition.is_equality().then_some(are_equal == (condition == Condition::Equal))
}
