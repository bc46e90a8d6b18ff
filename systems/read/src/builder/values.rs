//! The operations that compute a value from others.

use clew_engine::{Condition, Flags};
use clew_translate::operators::{BinaryOperator, Cast};

use super::recording::Operation;
use super::{Constant, FunctionBuilder, Type, Value};

/// Arithmetic that says whether it overflowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Overflowing {
    SignedAdd,
    SignedSubtract,
    SignedMultiply,
    UnsignedAdd,
    UnsignedSubtract,
    UnsignedMultiply,
}

impl FunctionBuilder<'_> {
    /// The sum of two integers, which wraps.
    #[track_caller]
    pub fn add(&mut self, left: Value, right: Value) -> Value {
        self.binary(BinaryOperator::Add, left, right)
    }

    /// The difference of two integers, which wraps.
    #[track_caller]
    pub fn subtract(&mut self, left: Value, right: Value) -> Value {
        self.binary(BinaryOperator::Subtract, left, right)
    }

    /// The product of two integers, which wraps.
    #[track_caller]
    pub fn multiply(&mut self, left: Value, right: Value) -> Value {
        self.binary(BinaryOperator::Multiply, left, right)
    }

    /// Any operator on two integers, two floats or two vectors of one type.
    #[track_caller]
    pub fn binary(&mut self, operator: BinaryOperator, left: Value, right: Value) -> Value {
        self.binary_with(operator, Flags::empty(), left, right)
    }

    /// Likewise with a promise: [`Flags::NO_SIGNED_WRAP`] or [`Flags::NO_UNSIGNED_WRAP`] for what can wrap, and
    /// [`Flags::EXACT`] for a division, a shift to the right, or an `or` of disjoint bits.
    #[track_caller]
    pub fn binary_with(&mut self, operator: BinaryOperator, promises: Flags, left: Value, right: Value) -> Value {
        use BinaryOperator::*;
        let (operation, ty) = (Operation::Binary(operator, promises), self.type_of(left));
        let (name, result) = (operation.name(), self.push(operation, &[left, right], ty));
        self.expect(name, right, ty);
        let possible = match operator {
            Add | Subtract | Multiply | ShiftLeft => Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP,
            SignedDivide | UnsignedDivide | LogicalShiftRight | ArithmeticShiftRight | Or => Flags::EXACT,
            _ => Flags::empty(),
        };
        if !possible.contains(promises) {
            self.check::<()>(name, Err("the operator can't have these flags".into()));
        }
        result
    }

    /// The wrapped result, and an `I1` that is true if that isn't the exact one.
    #[track_caller]
    pub fn overflowing(&mut self, operator: Overflowing, left: Value, right: Value) -> (Value, Value) {
        let name = match operator {
            Overflowing::SignedAdd => "llvm.sadd.with.overflow",
            Overflowing::SignedSubtract => "llvm.ssub.with.overflow",
            Overflowing::SignedMultiply => "llvm.smul.with.overflow",
            Overflowing::UnsignedAdd => "llvm.uadd.with.overflow",
            Overflowing::UnsignedSubtract => "llvm.usub.with.overflow",
            Overflowing::UnsignedMultiply => "llvm.umul.with.overflow",
        };
        let ty = self.type_of(left);
        self.check(name, self.module.require_sized(ty));
        let pair_type = self.module.struct_type(&[ty, Type::I1.shaped_like(ty)]);
        let pair = self.intrinsic(name, pair_type, &[left, right]);
        (self.extract_value(pair, 0), self.extract_value(pair, 1))
    }

    /// A float with its sign changed.
    #[track_caller]
    pub fn negate_float(&mut self, value: Value) -> Value {
        self.push(Operation::Negate, &[value], self.type_of(value))
    }

    /// Compares two integers, pointers or floats. The result is an `I1`, or a vector of them.
    #[track_caller]
    pub fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let (operation, ty) = (Operation::Compare(condition), self.type_of(left));
        let (name, result) = (operation.name(), self.push(operation, &[left, right], Type::I1.shaped_like(ty)));
        self.expect(name, right, ty);
        if matches!(condition, Condition::NoBitsShared | Condition::SomeBitsShared) {
            self.check::<()>(name, Err("the IR has no such comparison: compare an `and` with zero".into()));
        }
        result
    }

    /// Converts a value to another type.
    #[track_caller]
    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        self.check(Operation::Cast(cast).name(), self.module.require_sized(ty));
        self.push(Operation::Cast(cast), &[value], ty)
    }

    /// One of two values, by an `I1`.
    #[track_caller]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = self.type_of(if_true);
        let result = self.push(Operation::Select, &[condition, if_true, if_false], ty);
        self.expect("select", if_false, ty);
        result
    }

    /// The value, or if that is undefined some fixed one.
    #[track_caller]
    pub fn freeze(&mut self, value: Value) -> Value {
        self.push(Operation::Freeze, &[value], self.type_of(value))
    }

    /// A member of a struct or an array.
    #[track_caller]
    pub fn extract_value(&mut self, aggregate: Value, index: u64) -> Value {
        let ty = self.member_type("extractvalue", aggregate, index);
        self.push(Operation::ExtractValue(index), &[aggregate], ty)
    }

    /// A struct or an array with one member changed.
    #[track_caller]
    pub fn insert_value(&mut self, aggregate: Value, index: u64, member: Value) -> Value {
        let result = self.push(Operation::InsertValue(index), &[aggregate, member], self.type_of(aggregate));
        let ty = self.member_type("insertvalue", aggregate, index);
        self.expect("insertvalue", member, ty);
        result
    }

    /// A lane of a vector.
    #[track_caller]
    pub fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        self.push(Operation::ExtractElement, &[vector, index], self.type_of(vector).lane())
    }

    /// A vector with one lane changed.
    #[track_caller]
    pub fn insert_element(&mut self, vector: Value, index: Value, lane: Value) -> Value {
        let result = self.push(Operation::InsertElement, &[vector, lane, index], self.type_of(vector));
        self.expect("insertelement", lane, self.type_of(vector).lane());
        result
    }

    /// A vector of those lanes, which count on from the first vector through the second.
    #[track_caller]
    pub fn shuffle(&mut self, first: Value, second: Value, lanes: &[u32]) -> Value {
        let (count, ty) = (u32::try_from(lanes.len()).unwrap_or(0), self.type_of(first));
        let mask = self.constant(Constant::aggregate(
            Type::I32.vector(count),
            lanes.iter().map(|&lane| Constant::integer(Type::I32, lane)),
        ));
        let result = self.push(Operation::Shuffle, &[first, second, mask], ty.lane().vector(count));
        self.expect("shufflevector", second, ty);
        result
    }

    #[track_caller]
    fn member_type(&mut self, operation: &str, aggregate: Value, index: u64) -> Type {
        let (recording, ty) = (&self.module.recording, self.type_of(aggregate));
        let member = recording.compound(ty).and_then(|compound| compound.member(index));
        let member = member.ok_or_else(|| format!("`{}` has no member {index}", recording.show(ty)));
        self.check(operation, member).unwrap_or(Type::VOID)
    }
}
