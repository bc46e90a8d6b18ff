//! Division by a constant, as a multiplication by its reciprocal (Granlund and Montgomery).

use clew_engine::generic::*;
use clew_engine::{Builder, Entity, Flags, Function, Opcode, Operand, Type, sign_extend, zero_extend};
use clew_machine::Subtarget;

use super::arithmetic::multiply;
use super::forward;
use super::known_bits::bits_as_read;

const MAX_PARTNER_DISTANCE: usize = 16;

/// Replaces a division or remainder by a constant, unless the target lacks the multiplication that it would take.
pub(crate) fn divide_by_constant(function: &mut Function, subtarget: &Subtarget, entity: Entity) {
    let instruction = function.instruction(entity);
    let opcode = instruction.opcode;
    let ty = instruction.ty;
    let is_exact = instruction.flags.contains(Flags::EXACT);
    let (dividend @ Operand::Value(_), Operand::Immediate(divisor)) = (instruction.input(0), instruction.input(1))
    else {
        return;
    };
    let divisor = sign_extend(divisor, ty.bits());
    if divisor == 0 || !matches!(ty, Type::I32 | Type::I64) {
        return;
    }
    let partner = partner_of(function, entity);
    let mut divider = Divider { builder: function.before(entity), subtarget, ty, dividend };
    let unsigned = zero_extend(divisor, ty.bits()) as u64;
    let outcome = match opcode {
        G_UREM if unsigned.is_power_of_two() => divider.with_constant(G_AND, dividend, (unsigned - 1) as i64),
        G_SDIV | G_UDIV if is_exact && divisor > 0 => divider.exact(divisor, opcode == G_SDIV),
        _ => {
            let is_signed = matches!(opcode, G_SDIV | G_SREM);
            let Some(quotient) = (if is_signed { divider.signed(divisor) } else { divider.unsigned(unsigned) }) else {
                return;
            };
            let mut outcome_of = |entity| match divider.builder.instruction(entity).opcode {
                G_SDIV | G_UDIV => quotient,
                _ => divider.remainder(quotient, divisor),
            };
            let partner = partner.filter(|_| !unsigned.is_power_of_two());
            let (own, other) = (outcome_of(entity), partner.map(outcome_of));
            if let Some((value, outcome)) = partner.and_then(|partner| function.instruction(partner).value()).zip(other)
            {
                function.replace_value(value, outcome);
            }
            own
        }
    };
    forward(function, entity, outcome);
}

/// The remainder that soon follows a division of the same numbers, or the reverse. One quotient serves both.
fn partner_of(function: &Function, entity: Entity) -> Option<Entity> {
    let own = function.instruction(entity);
    let opcode = match own.opcode {
        G_SDIV => G_SREM,
        G_SREM => G_SDIV,
        G_UDIV => G_UREM,
        _ => G_UDIV,
    };
    let later = std::iter::successors(function.next(entity), |&entity| function.next(entity));
    later.take(MAX_PARTNER_DISTANCE).find(|&later| {
        let other = function.instruction(later);
        (other.opcode, other.ty, other.inputs()) == (opcode, own.ty, own.inputs())
    })
}

/// What a dividend is multiplied by, and how far the high half of the product is then shifted.
pub(crate) struct Reciprocal {
    pub multiplier: i64,
    pub shift: u32,
    /// The multiplier needs one bit more than it has, so the dividend must be added to that half.
    pub lacks_top_bit: bool,
}

impl Reciprocal {
    /// The divisor is no power of two. A dividend that `is_small` has its top bit clear. Where the multiplier lacks its
    /// own, the sum must be halved before the shift.
    pub fn unsigned(divisor: u64, bits: u32, is_small: bool) -> Self {
        let shift = divisor.ilog2();
        let (scaled, divisor) = (1_u128 << (bits + shift), u128::from(divisor));
        let lacks_top_bit = !is_small && divisor - scaled % divisor >= 1 << shift;
        let floor = match lacks_top_bit {
            true => scaled / divisor * 2 + u128::from(scaled % divisor * 2 >= divisor),
            false => scaled / divisor,
        };
        Self { multiplier: (floor + 1) as i64, shift, lacks_top_bit }
    }

    /// For a positive divisor that is no power of two. The quotient of a negative dividend comes out one too low.
    pub fn signed(divisor: u64, bits: u32) -> Self {
        let log = divisor.ilog2();
        let (scaled, divisor) = (1_u128 << (bits - 1 + log), u128::from(divisor));
        let lacks_top_bit = divisor - scaled % divisor >= 1 << log;
        let extra = u32::from(lacks_top_bit);
        Self { multiplier: ((scaled << extra) / divisor + 1) as i64, shift: log - 1 + extra, lacks_top_bit }
    }
}

struct Divider<'edit, 'world> {
    builder: Builder<'edit, 'world>,
    subtarget: &'edit Subtarget,
    ty: Type,
    dividend: Operand,
}

impl Divider<'_, '_> {
    /// Without a remainder, dividing by the odd part is multiplying by its inverse modulo a power of two.
    fn exact(&mut self, divisor: i64, is_signed: bool) -> Operand {
        let odd = divisor >> divisor.trailing_zeros();
        // Each step of Newton's method doubles the number of bits that are right.
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_i64.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.shift(if is_signed { G_ASHR } else { G_LSHR }, self.dividend, divisor.trailing_zeros());
        multiply(&mut self.builder, self.subtarget, self.ty, shifted, inverse)
    }

    fn unsigned(&mut self, divisor: u64) -> Option<Operand> {
        if divisor.is_power_of_two() {
            return Some(self.shift(G_LSHR, self.dividend, divisor.ilog2()));
        }
        let is_small = bits_as_read(&self.builder, self.subtarget, self.dividend, self.ty) < self.ty.bits();
        let Reciprocal { multiplier, shift, lacks_top_bit } = Reciprocal::unsigned(divisor, self.ty.bits(), is_small);
        if !lacks_top_bit {
            return self.high_product(G_UMULH, multiplier, shift);
        }
        let high = self.high_product(G_UMULH, multiplier, 0)?;
        let rest = self.builder.compute(G_SUB, self.ty, &[self.dividend, high]);
        let half = self.shift(G_LSHR, rest, 1);
        let sum = self.builder.compute(G_ADD, self.ty, &[half, high]);
        Some(self.shift(G_LSHR, sum, shift))
    }

    fn signed(&mut self, divisor: i64) -> Option<Operand> {
        let quotient = self.signed_by_magnitude(divisor.unsigned_abs())?;
        Some(if divisor < 0 { self.builder.compute(G_SUB, self.ty, &[0.into(), quotient]) } else { quotient })
    }

    fn signed_by_magnitude(&mut self, divisor: u64) -> Option<Operand> {
        let bits = self.ty.bits();
        let log = divisor.ilog2();
        let dividend = self.dividend;
        if divisor == 1 {
            return Some(dividend);
        }
        if divisor.is_power_of_two() {
            let sign = if log == 1 { dividend } else { self.shift(G_ASHR, dividend, bits - 1) };
            let bias = self.shift(G_LSHR, sign, bits - log);
            let biased = self.builder.compute(G_ADD, self.ty, &[bias, dividend]);
            return Some(self.shift(G_ASHR, biased, log));
        }
        let Reciprocal { multiplier, shift, lacks_top_bit } = Reciprocal::signed(divisor, bits);
        let floor = if lacks_top_bit {
            let high = self.high_product(G_SMULH, multiplier, 0)?;
            let sum = self.builder.compute(G_ADD, self.ty, &[high, dividend]);
            self.shift(G_ASHR, sum, shift)
        } else {
            self.high_product(G_SMULH, multiplier, shift)?
        };
        let is_negative = self.shift(G_LSHR, dividend, bits - 1);
        Some(self.builder.compute(G_ADD, self.ty, &[floor, is_negative]))
    }

    fn remainder(&mut self, quotient: Operand, divisor: i64) -> Operand {
        let product = multiply(&mut self.builder, self.subtarget, self.ty, quotient, divisor);
        self.builder.compute(G_SUB, self.ty, &[self.dividend, product])
    }

    /// The high half of `dividend * multiplier`, shifted right.
    fn high_product(&mut self, opcode: Opcode, multiplier: i64, shift: u32) -> Option<Operand> {
        let ty = self.ty;
        let is_signed = opcode == G_SMULH;
        let (extend, shift_right) = if is_signed { (G_SEXT, G_ASHR) } else { (G_ZEXT, G_LSHR) };
        if ty.bits() < self.subtarget.pointer().bits() {
            let multiplier = if is_signed { sign_extend(multiplier, 32) } else { zero_extend(multiplier, 32) };
            let wide = self.builder.convert(extend, ty, Type::I64, &[self.dividend]);
            let product = self.builder.compute(G_MUL, Type::I64, &[wide, multiplier.into()]);
            return Some(self.builder.compute(shift_right, Type::I64, &[product, i64::from(32 + shift).into()]));
        }
        if !self.subtarget.target.supports(opcode, ty, ty, self.subtarget) {
            return None;
        }
        let high = self.with_constant(opcode, self.dividend, multiplier);
        Some(self.shift(shift_right, high, shift))
    }

    fn shift(&mut self, opcode: Opcode, value: Operand, amount: u32) -> Operand {
        if amount == 0 { value } else { self.with_constant(opcode, value, amount.into()) }
    }

    fn with_constant(&mut self, opcode: Opcode, value: Operand, constant: i64) -> Operand {
        self.builder.compute(opcode, self.ty, &[value, sign_extend(constant, self.ty.bits()).into()])
    }
}
