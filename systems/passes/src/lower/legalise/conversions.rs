//! Conversions to and from floats: through others that the target has, through libgcc, or on the bits.

use clew_engine::Condition::*;
use clew_engine::Type;
use clew_engine::generic::*;

use super::floats::{Format, power_of_two};
use super::{Legaliser, Operation, Term};

impl<'emit> Legaliser<'emit, '_> {
    pub(super) fn resize_float(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        if ty == Type::F16 && result != Type::F32 {
            return inputs[0].convert(opcode, Type::F32).convert(opcode, result);
        }
        // Only a target without x87 gets here with these, and its library has no routine for them.
        if (ty == Type::F80 || result == Type::F80) && matches!(ty.bits().min(result.bits()), 32 | 64) {
            return self.refuse_operation(operation);
        }
        let verb = if opcode == G_FPEXT { "extend" } else { "trunc" };
        self.call_library(format!("__{verb}{}{}2", Format::of(ty).mode, Format::of(result).mode), result, inputs)
    }

    pub(super) fn float_to_integer(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let source = inputs[0];
        let is_signed = opcode == G_FPTOSI;
        if ty == Type::F16 {
            return self.at_wider_float(operation, Type::F32);
        }
        let has_signed = |integer| self.can_select(G_FPTOSI, ty, integer);
        let is_roomy = |&integer: &Type| integer.bits() > result.bits() && has_signed(integer);
        if let Some(wider) = [Type::I32, self.word].into_iter().find(is_roomy) {
            return source.convert(G_FPTOSI, wider).zext(result);
        }
        if !is_signed && has_signed(result) {
            // Out of the signed range, the top bit is taken off first.
            let limit = power_of_two(source, i64::from(result.bits()) - 1);
            let small = source.convert(G_FPTOSI, result);
            let large = source.binary(G_FSUB, limit).convert(G_FPTOSI, result);
            return source.compare(OrderedLess, limit).select(small, large ^ large.sign_bit());
        }
        match self.library_integer(result) {
            Some((integer, mode)) if ty != Type::F80 => {
                let name = format!("__fix{}{}{mode}", if is_signed { "" } else { "uns" }, Format::of(ty).mode);
                self.call_library(name, integer, inputs).zext(result)
            }
            _ => decode(source, result),
        }
    }

    pub(super) fn integer_to_float(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let source = inputs[0];
        let is_signed = opcode == G_SITOFP;
        if result == Type::F16 {
            // An integer that a float must round is too large for a half either way.
            return self.at_wider_float(operation, Type::F32);
        }
        let has_signed = |integer| self.can_select(G_SITOFP, integer, result);
        let is_roomy = |&integer: &Type| integer.bits() > ty.bits() && has_signed(integer);
        if let Some(wider) = [Type::I32, self.word].into_iter().find(is_roomy) {
            return source.resize(is_signed, wider).convert(G_SITOFP, result);
        }
        if !is_signed && has_signed(ty) {
            return unsigned_through_signed(source, result);
        }
        match self.library_integer(ty) {
            Some((integer, mode)) if result != Type::F80 => {
                let name = format!("__float{}{mode}{}", if is_signed { "" } else { "un" }, Format::of(result).mode);
                self.call_library(name, result, &[source.resize(is_signed, integer)])
            }
            _ => encode(source, is_signed, result),
        }
    }

    pub(super) fn saturate_to_integer(&'emit self, is_signed: bool, source: Term<'emit>, result: Type) -> Term<'emit> {
        let converted = source.convert(if is_signed { G_FPTOSI } else { G_FPTOUI }, result);
        let zero = converted.number(0);
        let limit = power_of_two(source, converted.width() - i64::from(is_signed));
        let least = if is_signed { converted.sign_bit() } else { zero };
        let capped = source.compare(OrderedGreaterOrEqual, limit).select(!least, converted);
        if !is_signed {
            return source.compare(OrderedGreater, 0).select(capped, zero);
        }
        let clamped = source.compare(OrderedLessOrEqual, limit.unary(G_FNEG)).select(least, capped);
        source.compare(Ordered, source).select(clamped, zero)
    }
}

/// Converts an unsigned integer to a float on a target that converts only signed ones.
fn unsigned_through_signed(source: Term<'_>, result: Type) -> Term<'_> {
    let is_large = source.is_negative();
    if Format::of(result).fraction_bits + 1 >= source.width() {
        let signed = source.convert(G_SITOFP, result);
        return is_large.select(signed.binary(G_FADD, power_of_two(signed, source.width())), signed);
    }
    // Halving keeps the lowest bit, which may decide the rounding.
    let converted = is_large.select(source >> 1 | source & 1, source).convert(G_SITOFP, result);
    is_large.select(converted.binary(G_FADD, converted), converted)
}

/// The integer part of a float, from its fields.
fn decode(source: Term<'_>, result: Type) -> Term<'_> {
    let format = Format::of(source.ty);
    let bits = source.bits();
    let roomy = Type::integer(result.bits().max(bits.ty.bits()));
    let exponent = ((bits >> format.exponent_shift).zext(Type::I32) & format.top_exponent()) - format.bias;
    let integer_bit = bits.bit(format.fraction_bits);
    let significand = (bits & (integer_bit - 1) | integer_bit).zext(roomy);
    let excess = exponent - format.fraction_bits;
    let scaled = excess.is_negative().select(significand >> (-excess).zext(roomy), significand << excess.zext(roomy));
    let magnitude = exponent.is_negative().select(scaled.number(0), scaled).zext(result);
    magnitude.negated_by(bits.is_negative().sext(result))
}

/// The float nearest to an integer, ties to even.
fn encode(source: Term<'_>, is_signed: bool, result: Type) -> Term<'_> {
    let format = Format::of(result);
    let integer = result.as_integer();
    let sign = if is_signed { source.sign_fill() } else { source.number(0) };
    let magnitude = source.negated_by(sign).zext(Type::integer(source.ty.bits().max(result.bits())));
    let zeros = magnitude.unary(G_CTLZ);
    let precision = format.fraction_bits + 1;
    let normalised = magnitude << zeros;
    let kept = normalised >> (magnitude.width() - precision);
    let rounds_up = (normalised << precision | kept & 1).compare(UnsignedGreater, magnitude.sign_bit());
    let exponent = -zeros.zext(Type::I32) + (magnitude.width() - 1 + format.bias);
    // The integer bit of `kept` adds one to the exponent, as does a carry out of the fraction.
    let packed = ((exponent - 1).zext(integer) << format.fraction_bits) + kept.zext(integer) + rounds_up.zext(integer);
    let finite = format.power_bits(packed >> format.fraction_bits) | packed & (packed.bit(format.fraction_bits) - 1);
    let infinity = format.power_bits(packed.number(format.top_exponent()));
    let positive = exponent.compare(SignedLess, format.top_exponent()).select(finite, infinity);
    let signed = positive | sign.sext(integer) & packed.sign_bit();
    source.is_zero().select(signed.number(0), signed).bitcast(result)
}
