//! The numbers for operators, in instructions and constant expressions.

use std::sync::LazyLock;

use clew_engine::{Condition, Flags};
use clew_module::types::IrType;
use clew_translate::operators::{BinaryOperator, Cast, Predicate};

/// The operator on operands of that type.
#[inline]
pub(super) fn binary(number: u64, ty: IrType) -> Option<BinaryOperator> {
    use BinaryOperator::*;
    Some(match (number, ty.has_float_lanes() || ty.has_brain_lanes()) {
        (0, false) => Add,
        (1, false) => Subtract,
        (2, false) => Multiply,
        (3, false) => UnsignedDivide,
        (4, false) => SignedDivide,
        (5, false) => UnsignedRemainder,
        (6, false) => SignedRemainder,
        (7, false) => ShiftLeft,
        (8, false) => LogicalShiftRight,
        (9, false) => ArithmeticShiftRight,
        (10, false) => And,
        (11, false) => Or,
        (12, false) => Xor,
        (0, true) => FloatAdd,
        (1, true) => FloatSubtract,
        (2, true) => FloatMultiply,
        (4, true) => FloatDivide,
        (6, true) => FloatRemainder,
        _ => return None,
    })
}

/// What an operator's flags promise. Those of floats only allow optimisations.
#[inline]
pub(super) fn binary_flags(operator: BinaryOperator, bits: u64) -> Flags {
    use BinaryOperator::*;
    match operator {
        Add | Subtract | Multiply | ShiftLeft => wrap_flags(bits),
        UnsignedDivide | SignedDivide | LogicalShiftRight | ArithmeticShiftRight | Or if bits & 1 != 0 => Flags::EXACT,
        _ => Flags::empty(),
    }
}

#[inline]
pub(super) fn cast(number: u64) -> Option<Cast> {
    use Cast::*;
    const CASTS: [Cast; 14] = [
        Truncate,
        ZeroExtend,
        SignExtend,
        FloatToUnsigned,
        FloatToSigned,
        UnsignedToFloat,
        SignedToFloat,
        FloatTruncate,
        FloatExtend,
        PointerToInteger,
        IntegerToPointer,
        Bits,
        AddressSpace,
        PointerToInteger,
    ];
    CASTS.get(number as usize).copied()
}

#[inline]
pub(super) fn cast_flags(cast: Cast, bits: u64) -> Flags {
    match cast {
        Cast::Truncate => wrap_flags(bits),
        // `nneg`
        Cast::ZeroExtend | Cast::UnsignedToFloat if bits & 1 != 0 => Flags::NO_SIGNED_WRAP,
        _ => Flags::empty(),
    }
}

#[inline]
fn wrap_flags(bits: u64) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::NO_UNSIGNED_WRAP, bits & 1 != 0);
    flags.set(Flags::NO_SIGNED_WRAP, bits & 2 != 0);
    flags
}

#[inline]
pub(super) fn predicate(number: u64) -> Option<Predicate> {
    fn conditions(names: &str, is_float: bool) -> Vec<Condition> {
        names.split(' ').filter_map(|name| Condition::from_name(name.as_bytes(), is_float)).collect()
    }
    static OF_FLOATS: LazyLock<Vec<Condition>> =
        LazyLock::new(|| conditions("oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une", true));
    static OF_INTEGERS: LazyLock<Vec<Condition>> =
        LazyLock::new(|| conditions("eq ne ugt uge ult ule sgt sge slt sle", false));
    match number as usize {
        0 => Some(Predicate::Always(false)),
        15 => Some(Predicate::Always(true)),
        float @ 1..15 => OF_FLOATS.get(float - 1).copied().map(Predicate::Holds),
        integer => OF_INTEGERS.get(integer.checked_sub(32)?).copied().map(Predicate::Holds),
    }
}
