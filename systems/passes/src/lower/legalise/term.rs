//! Typed operands whose operators emit legal code, so that an expansion reads as its formula.

use std::ops;

use clew_engine::generic::*;
use clew_engine::{Condition, Flags, Opcode, Operand, Type, sign_extend, zero_extend};
use smallvec::SmallVec;

/// A generic operation with one result and no effects, at any type.
#[derive(Clone, Copy)]
pub(super) struct Operation<'emit, 'inputs> {
    pub opcode: Opcode,
    pub ty: Type,
    pub result: Type,
    pub flags: Flags,
    /// Those that stand for no value, such as a condition, have `Type::NONE`.
    pub inputs: &'inputs [Term<'emit>],
}

impl<'emit, 'inputs> Operation<'emit, 'inputs> {
    pub fn new(opcode: Opcode, ty: Type, result: Type, inputs: &'inputs [Term<'emit>]) -> Self {
        Self { opcode, ty, result, flags: Flags::empty(), inputs }
    }

    /// The predicate of a comparison.
    pub fn condition(&self) -> Condition {
        self.inputs[0].operand.condition().expect("a comparison starts with its condition")
    }
}

pub(super) trait Lower<'emit> {
    /// Emits legal instructions that compute an operation.
    fn lower(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit>;
}

/// An operand and the type that it is read as. Operators are those of unsigned integers, lane by lane.
#[derive(Clone, Copy)]
pub(super) struct Term<'emit> {
    pub operand: Operand,
    pub ty: Type,
    pub emitter: &'emit dyn Lower<'emit>,
}

pub(super) type Terms<'emit> = SmallVec<[Term<'emit>; 4]>;

/// The right side of an operation: a term, or a number that takes the type of the left side.
pub(super) trait RightSide<'emit> {
    fn beside(self, left: Term<'emit>) -> Term<'emit>;
}

impl<'emit> RightSide<'emit> for Term<'emit> {
    fn beside(self, _: Term<'emit>) -> Term<'emit> {
        self
    }
}

impl<'emit> RightSide<'emit> for i64 {
    fn beside(self, left: Term<'emit>) -> Term<'emit> {
        left.number(self)
    }
}

impl<'emit> Term<'emit> {
    /// The width of a lane.
    pub fn width(self) -> i64 {
        self.ty.lane().bits().into()
    }

    /// The value of an immediate, sign-extended.
    pub fn constant(self) -> Option<i64> {
        self.operand.immediate().map(|value| sign_extend(value, self.ty.lane().bits()))
    }

    /// The low 64 bits of an immediate.
    pub fn unsigned_constant(self) -> Option<u64> {
        self.operand.immediate().map(|value| zero_extend(value, self.ty.lane().bits()) as u64)
    }

    /// An immediate of this type: an integer, or the bits of a float.
    pub fn number(self, value: i64) -> Self {
        let extend = if self.ty.lane().is_float() { zero_extend } else { sign_extend };
        Self { operand: extend(value, self.ty.lane().bits()).into(), ..self }
    }

    /// The integer of this type with one bit set.
    pub fn bit(self, position: i64) -> Self {
        self.number(1) << position
    }

    pub fn sign_bit(self) -> Self {
        self.bit(self.width() - 1)
    }

    /// The same register read as another type. Bits that this adds to an integer are undefined.
    pub fn viewed(self, ty: Type) -> Self {
        let view = Self { ty, ..self };
        self.constant().map_or(view, |value| view.number(value))
    }

    pub fn apply(self, opcode: Opcode, inputs: &[Self]) -> Self {
        self.emitter.lower(Operation::new(opcode, self.ty, self.ty, inputs))
    }

    pub fn unary(self, opcode: Opcode) -> Self {
        self.apply(opcode, &[self])
    }

    pub fn binary(self, opcode: Opcode, right: impl RightSide<'emit>) -> Self {
        self.apply(opcode, &[self, right.beside(self)])
    }

    /// All ones if negative, otherwise zero.
    pub fn sign_fill(self) -> Self {
        self.binary(G_ASHR, self.width() - 1)
    }

    pub fn compare(self, condition: Condition, right: impl RightSide<'emit>) -> Self {
        self.compare_by(condition.into(), right.beside(self))
    }

    pub fn compare_by(self, condition: Operand, right: Self) -> Self {
        let opcode = if self.ty.lane().is_float() { G_FCMP } else { G_ICMP };
        let inputs = [Self { operand: condition, ty: Type::NONE, ..self }, self, right];
        self.emitter.lower(Operation::new(opcode, self.ty, self.ty.with_lane(Type::I1), &inputs))
    }

    pub fn is_zero(self) -> Self {
        self.compare(Condition::Equal, 0)
    }

    pub fn is_negative(self) -> Self {
        self.compare(Condition::SignedLess, 0)
    }

    /// Chooses by this `i1`.
    pub fn select(self, if_set: Self, if_clear: Self) -> Self {
        if_set.apply(G_SELECT, &[self, if_set, if_clear])
    }

    pub fn convert(self, opcode: Opcode, to: Type) -> Self {
        if self.ty == to { self } else { self.emitter.lower(Operation::new(opcode, self.ty, to, &[self])) }
    }

    /// Extends or truncates.
    pub fn resize(self, is_signed: bool, to: Type) -> Self {
        let extension = if is_signed { G_SEXT } else { G_ZEXT };
        self.convert(if to.bits() < self.ty.bits() { G_TRUNC } else { extension }, to)
    }

    pub fn zext(self, to: Type) -> Self {
        self.resize(false, to)
    }

    pub fn sext(self, to: Type) -> Self {
        self.resize(true, to)
    }

    pub fn bitcast(self, to: Type) -> Self {
        self.convert(G_BITCAST, to)
    }

    /// The bits of each lane, as an integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.ty.as_integer())
    }

    /// This integer, negated where `sign` is all ones.
    pub fn negated_by(self, sign: Self) -> Self {
        (self ^ sign) - sign
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $opcode:ident),*) => {$(
        impl<'emit, Right: RightSide<'emit>> ops::$name<Right> for Term<'emit> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary($opcode, right)
            }
        }
    )*};
}

operators!(
    Add add G_ADD, Sub sub G_SUB, Mul mul G_MUL, BitAnd bitand G_AND, BitOr bitor G_OR, BitXor bitxor G_XOR,
    Shl shl G_SHL, Shr shr G_LSHR
);

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.binary(G_XOR, -1)
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.number(0).binary(G_SUB, self)
    }
}
