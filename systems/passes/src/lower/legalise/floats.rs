//! Floating-point operations restated as others, on their bits, or as calls to the run-time library.

use clew_engine::Condition::{self, *};
use clew_engine::generic::*;
use clew_engine::{Opcode, Operand, Type};

use super::{Legaliser, Lower, Operation, Term, Terms};

/// The fields of a float. The x87 format stores its integer bit between the fraction and the exponent.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub fraction_bits: i64,
    pub exponent_shift: i64,
    pub bias: i64,
    /// What libgcc calls it.
    pub mode: &'static str,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        let (fraction_bits, exponent_shift, bias, mode) = match ty.lane().bits() {
            16 => (10, 10, 15, "hf"),
            32 => (23, 23, 127, "sf"),
            64 => (52, 52, 1023, "df"),
            80 => (63, 64, 16383, "xf"),
            _ => (112, 112, 16383, "tf"),
        };
        Self { fraction_bits, exponent_shift, bias, mode }
    }

    /// The exponent field of infinities and NaNs.
    pub fn top_exponent(self) -> i64 {
        2 * self.bias + 1
    }

    /// The bits of the power of two with that exponent field.
    pub fn power_bits(self, field: Term<'_>) -> Term<'_> {
        let integer_bit = field.number(self.exponent_shift - self.fraction_bits) << self.fraction_bits;
        field << self.exponent_shift | integer_bit
    }
}

/// 2 to that power as a float like `model`, or infinity if it is too large.
pub(super) fn power_of_two(model: Term<'_>, exponent: i64) -> Term<'_> {
    let format = Format::of(model.ty);
    let field = Term { ty: model.ty.as_integer(), ..model }.number((exponent + format.bias).min(format.top_exponent()));
    format.power_bits(field).bitcast(model.ty)
}

impl<'emit> Legaliser<'emit, '_> {
    /// Restates an operation in ways that hold lane by lane too.
    pub(super) fn expand_float(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        let Operation { opcode, ty, inputs, .. } = operation;
        let left = *inputs.first()?;
        let right = *inputs.get(1).or(inputs.first())?;
        let sign = || self.term(ty.as_integer(), 0).sign_bit();
        let preferred =
            |is_least| left.compare(if is_least { OrderedLess } else { OrderedGreater }, right).select(left, right);
        Some(match opcode {
            G_FNEG => (left.bits() ^ sign()).bitcast(ty),
            G_FABS => (left.bits() & !sign()).bitcast(ty),
            G_FCOPYSIGN => (left.bits() & !sign() | right.bits() & sign()).bitcast(ty),
            G_FMULADD if self.can_select(G_FMA, ty, ty) => left.apply(G_FMA, inputs),
            G_FMULADD => left.binary(G_FMUL, right).binary(G_FADD, inputs[2]),
            G_FMINNUM | G_FMAXNUM => right.compare(Unordered, right).select(left, preferred(opcode == G_FMINNUM)),
            G_FMINIMUM | G_FMAXIMUM => {
                // Equal numbers differ at most in the sign of a zero.
                let merged = left.bits().binary(if opcode == G_FMINIMUM { G_OR } else { G_AND }, right.bits());
                let ordered =
                    left.compare(OrderedEqual, right).select(merged.bitcast(ty), preferred(opcode == G_FMINIMUM));
                left.compare(Unordered, right).select(left.binary(G_FADD, right), ordered)
            }
            G_IS_FPCLASS => is_in_classes(left, right.operand.immediate()?),
            G_FPTOSI_SAT | G_FPTOUI_SAT => self.saturate_to_integer(opcode == G_FPTOSI_SAT, left, operation.result),
            _ => return None,
        })
    }

    pub(super) fn call_float_routine(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, inputs, .. } = operation;
        if ty == Type::F16 {
            // A float has enough bits that rounding twice changes nothing, but for a fused sum.
            return self.at_wider_float(operation, if opcode == G_FMA { Type::F64 } else { Type::F32 });
        }
        let suffix = match ty {
            Type::F32 => "f",
            Type::F64 => "",
            _ if ty == self.subtarget.machine.long_double => "l",
            Type::F128 => "f128",
            _ => return self.refuse_operation(operation),
        };
        match (maths_name(opcode), arithmetic_name(opcode)) {
            (Some(name), _) => self.call_library(format!("{name}{suffix}"), ty, inputs),
            // libgcc leaves x87 arithmetic to the hardware.
            _ if ty == Type::F80 => self.refuse_operation(operation),
            (_, Some(name)) => self.call_library(format!("__{name}{}3", Format::of(ty).mode), ty, inputs),
            _ if opcode == G_FCMP => self.compare_in_library(operation.condition(), &inputs[1..]),
            _ => self.refuse_operation(operation),
        }
    }

    /// Calls the routine of a `G_MATH_ROUTINE`.
    pub(super) fn call_math_routine(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        match operation.inputs[0].operand {
            Operand::Symbol { symbol, .. } => self.call(symbol, operation.result, &operation.inputs[1..]),
            _ => self.refuse_operation(operation),
        }
    }

    /// Runs an operation on halves at another type.
    pub(super) fn at_wider_float(&'emit self, operation: Operation<'emit, '_>, wide: Type) -> Term<'emit> {
        let widened = |ty| if ty == Type::F16 { wide } else { ty };
        let inputs: Terms = operation.inputs.iter().map(|input| input.convert(G_FPEXT, widened(input.ty))).collect();
        let (ty, result) = (widened(operation.ty), widened(operation.result));
        self.lower(Operation { ty, result, inputs: &inputs, ..operation }).convert(G_FPTRUNC, operation.result)
    }

    fn compare_in_library(&'emit self, condition: Condition, operands: &[Term<'emit>]) -> Term<'emit> {
        let ask = |name, answer| {
            let routine = format!("__{name}{}2", Format::of(operands[0].ty).mode);
            self.call_library(routine, Type::I32, operands).compare(answer, 0)
        };
        match condition {
            OrderedEqual => ask("eq", Equal),
            OrderedLess => ask("lt", SignedLess),
            OrderedLessOrEqual => ask("le", SignedLessOrEqual),
            OrderedGreater => ask("gt", SignedGreater),
            OrderedGreaterOrEqual => ask("ge", SignedGreaterOrEqual),
            Ordered => ask("unord", Equal),
            OrderedNotEqual => ask("unord", Equal) & ask("eq", NotEqual),
            _ => !self.compare_in_library(condition.inverse(), operands),
        }
    }
}

/// What the C library calls an operation on doubles.
fn maths_name(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        G_FREM => "fmod",
        G_FSQRT => "sqrt",
        G_FMA => "fma",
        G_FFLOOR => "floor",
        G_FCEIL => "ceil",
        G_FTRUNC => "trunc",
        G_FROUND => "round",
        G_FROUNDEVEN => "roundeven",
        G_FRINT => "rint",
        G_FNEARBYINT => "nearbyint",
        _ => return None,
    })
}

/// What libgcc calls an operation.
fn arithmetic_name(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        G_FADD => "add",
        G_FSUB => "sub",
        G_FMUL => "mul",
        G_FDIV => "div",
        _ => return None,
    })
}

/// `llvm.is.fpclass`. Each class is a range of the bits without the sign.
fn is_in_classes(value: Term<'_>, classes: i64) -> Term<'_> {
    let format = Format::of(value.ty);
    let bits = value.bits();
    let magnitude = bits & !bits.sign_bit();
    let infinity = format.power_bits(bits.number(format.top_exponent()));
    let least_normal = bits.bit(format.exponent_shift);
    let least_quiet = infinity | bits.bit(format.fraction_bits - 1);
    // The bit of each class when positive and when negative, its first magnitude, and the one after its last.
    let ranges = [
        (6, 5, bits.number(0), bits.number(1)),
        (7, 4, bits.number(1), least_normal),
        (8, 3, least_normal, infinity),
        (9, 2, infinity, infinity + 1),
        (0, 0, infinity + 1, least_quiet),
        (1, 1, least_quiet, bits.sign_bit()),
    ];
    let mut answer = Term { ty: value.ty.with_lane(Type::I1), ..value }.number(0);
    for (positive, negative, start, end) in ranges {
        let tested = match (classes >> positive & 1 == 1, classes >> negative & 1 == 1) {
            (true, true) => magnitude,
            (true, false) => bits,
            (false, true) => bits ^ bits.sign_bit(),
            (false, false) => continue,
        };
        answer = answer | (tested - start).compare(UnsignedLess, end - start);
    }
    answer
}
