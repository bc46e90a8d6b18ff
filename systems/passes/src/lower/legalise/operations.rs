//! Which operations can be selected, and which way each of the others is lowered.

use clew_engine::generic::*;
use clew_engine::{Opcode, Type};

use super::{Legaliser, Lower, Operation, Term, fold};

impl<'emit> Lower<'emit> for Legaliser<'emit, '_> {
    fn lower(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        if let Some(known) = fold::fold(operation) {
            return known;
        }
        match opcode {
            G_BITCAST => self.bitcast(inputs[0], result),
            _ if ty.is_vector() => self.lower_vector(operation),
            _ if self.can_select(opcode, ty, result) => self.emit_operation(operation),
            G_SELECT => self.select_whole(inputs[0], inputs[1], inputs[2]),
            G_MATH_ROUTINE => self.call_math_routine(operation),
            G_ZEXT | G_SEXT | G_TRUNC if self.fits(ty) && self.fits(result) => self.resize_narrow(operation),
            G_ZEXT | G_SEXT | G_TRUNC => self.resize_wide(operation),
            G_FPEXT | G_FPTRUNC => self.resize_float(operation),
            G_FPTOSI | G_FPTOUI => self.float_to_integer(operation),
            G_SITOFP | G_UITOFP => self.integer_to_float(operation),
            _ if ty.is_float() => self.expand_float(operation).unwrap_or_else(|| self.call_float_routine(operation)),
            _ => {
                let retyped = if self.fits(ty) { self.promote(operation) } else { self.split_integer(operation) };
                retyped.or_else(|| self.expand_integer(operation)).unwrap_or_else(|| self.refuse_operation(operation))
            }
        }
    }
}

impl Legaliser<'_, '_> {
    /// Whether an operation may stay as it is.
    #[inline]
    pub(super) fn can_select(&self, opcode: Opcode, ty: Type, result: Type) -> bool {
        if !self.fits(ty) || !self.fits(result) {
            return false;
        }
        match opcode {
            G_CONSTANT | G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ICMP
                if self.is_register_wide(ty) =>
            {
                true
            }
            G_SELECT if ty.is_integer() => true,
            G_ZEXT | G_SEXT if ty.is_integer() => matches!(ty.bits(), 8 | 16 | 32),
            G_TRUNC if ty.is_integer() => false,
            G_CONSTANT if !ty.is_integer() => true,
            G_BITCAST => ty != result && !(ty.is_vector() && result.is_vector()),
            COPY | IMPLICIT_DEF | G_BUILD_VECTOR | G_JOIN | G_HALF => true,
            G_MATH_ROUTINE => false,
            // A target has instructions only for the usual widths.
            _ if ty.is_integer() && !matches!(ty.bits(), 0 | 8 | 16 | 32 | 64) => false,
            _ => self.subtarget.target.supports(opcode, ty, self.rounded(result), self.subtarget),
        }
    }

    /// Whether every target computes at this type.
    #[inline]
    pub(super) fn is_register_wide(&self, ty: Type) -> bool {
        ty == Type::I32 || ty == self.word
    }

    /// An integer that fits a register rounded up to `i32` or the word; any other type as it is.
    pub(super) fn rounded(&self, ty: Type) -> Type {
        match ty.bits() {
            1..=32 if ty.is_integer() => Type::I32,
            33..=64 if ty.is_integer() => Type::I64,
            _ => ty,
        }
    }
}
