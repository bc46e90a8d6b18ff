//! The operators that instructions and constant expressions share, with their type rules.

use clew_engine::generic::*;
pub use clew_engine::generic::{AtomicOperation, Ordering};
use clew_engine::{Condition, Fault, Opcode, TextOffset, Type};
use clew_module::types::{IrType, Shape, Types};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    SignedDivide,
    UnsignedDivide,
    SignedRemainder,
    UnsignedRemainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    LogicalShiftRight,
    ArithmeticShiftRight,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    FloatRemainder,
}

impl BinaryOperator {
    /// Checks the type of the operands, and gives the opcode with their machine type.
    #[inline]
    pub(crate) fn on(self, types: &Types, ty: IrType, position: TextOffset) -> Result<(Opcode, Type)> {
        let (opcode, is_float) = match self {
            Self::Add => (G_ADD, false),
            Self::Subtract => (G_SUB, false),
            Self::Multiply => (G_MUL, false),
            Self::SignedDivide => (G_SDIV, false),
            Self::UnsignedDivide => (G_UDIV, false),
            Self::SignedRemainder => (G_SREM, false),
            Self::UnsignedRemainder => (G_UREM, false),
            Self::And => (G_AND, false),
            Self::Or => (G_OR, false),
            Self::Xor => (G_XOR, false),
            Self::ShiftLeft => (G_SHL, false),
            Self::LogicalShiftRight => (G_LSHR, false),
            Self::ArithmeticShiftRight => (G_ASHR, false),
            Self::FloatAdd => (G_FADD, true),
            Self::FloatSubtract => (G_FSUB, true),
            Self::FloatMultiply => (G_FMUL, true),
            Self::FloatDivide => (G_FDIV, true),
            Self::FloatRemainder => (G_FREM, true),
        };
        Ok((opcode, require_numbers(types, ty, is_float, position)?))
    }
}

/// What an `icmp` or an `fcmp` asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Holds(Condition),
    /// `fcmp true` or `fcmp false`, which ignore their operands.
    Always(bool),
}

impl Predicate {
    /// Checks the type of the operands, and gives the opcode with their machine type.
    #[inline]
    pub(crate) fn on(self, types: &Types, ty: IrType, position: TextOffset) -> Result<(Opcode, Type)> {
        let is_float = !matches!(self, Self::Holds(condition) if !condition.is_float());
        Ok((if is_float { G_FCMP } else { G_ICMP }, compared(types, ty, is_float, position)?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Truncate,
    ZeroExtend,
    SignExtend,
    FloatTruncate,
    FloatExtend,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    PointerToInteger,
    IntegerToPointer,
    AddressSpace,
    Bits,
}

impl Cast {
    /// Checks the types, and gives the opcode with their machine types. Equal ones need no instruction.
    pub(crate) fn between(
        self,
        types: &Types,
        from: IrType,
        to: IrType,
        position: TextOffset,
    ) -> Result<(Opcode, Type, Type)> {
        if let (Some(source), Some(result)) = (from.held(), to.held())
            && let Some(opcode) = self.opcode((from, source), (to, result))
        {
            return Ok((opcode, source, result));
        }
        let (from, to) = (types.display(from), types.display(to));
        Err(Fault::input(position, format!("this cast can't turn `{from}` into `{to}`")))
    }

    /// `None` if the cast doesn't go between those types, each of which comes with its machine type.
    #[inline]
    fn opcode(self, (from, source): (IrType, Type), (to, result): (IrType, Type)) -> Option<Opcode> {
        let (widens, narrows) = (source.bits() < result.bits(), source.bits() > result.bits());
        let between_integers = from.has_integer_lanes() && to.has_integer_lanes();
        let between_floats = from.has_float_lanes() && to.has_float_lanes();
        let resize = if widens { G_ZEXT } else { G_TRUNC };
        let (opcode, is_allowed) = match self {
            Self::Truncate => (G_TRUNC, between_integers && narrows),
            Self::ZeroExtend => (G_ZEXT, between_integers && widens),
            Self::SignExtend => (G_SEXT, between_integers && widens),
            Self::FloatTruncate => (G_FPTRUNC, between_floats && narrows),
            Self::FloatExtend => (G_FPEXT, between_floats && widens),
            Self::FloatToSigned => (G_FPTOSI, from.has_float_lanes() && to.has_integer_lanes()),
            Self::FloatToUnsigned => (G_FPTOUI, from.has_float_lanes() && to.has_integer_lanes()),
            Self::SignedToFloat => (G_SITOFP, from.has_integer_lanes() && to.has_float_lanes()),
            Self::UnsignedToFloat => (G_UITOFP, from.has_integer_lanes() && to.has_float_lanes()),
            Self::PointerToInteger => (resize, from.has_pointer_lanes() && to.has_integer_lanes()),
            Self::IntegerToPointer => (resize, from.has_integer_lanes() && to.has_pointer_lanes()),
            Self::AddressSpace => (resize, from.has_pointer_lanes() && to.has_pointer_lanes()),
            Self::Bits => (G_BITCAST, !widens && !narrows && from.has_pointer_lanes() == to.has_pointer_lanes()),
        };
        let keeps_lanes = source.with_lane(result.lane()) == result;
        (is_allowed && (keeps_lanes || self == Self::Bits)).then_some(opcode)
    }
}

/// Fails unless `ty` is made of floats, or else of integers.
#[inline]
pub(crate) fn require_numbers(types: &Types, ty: IrType, is_float: bool, position: TextOffset) -> Result<Type> {
    match ty {
        IrType::Number(held) if held.lane().is_float() == is_float => Ok(held),
        _ => Err(types.mismatch(ty, if is_float { "a float" } else { "an integer" }, position)),
    }
}

/// The machine type of what a comparison compares.
pub(crate) fn compared(types: &Types, ty: IrType, is_float: bool, position: TextOffset) -> Result<Type> {
    match ty {
        IrType::Pointer(held) if !is_float => Ok(held),
        _ => require_numbers(types, ty, is_float, position),
    }
}

/// What one index of a `getelementptr` adds.
pub(crate) enum Step {
    Offset(i64),
    /// The index times this.
    Stride(i64),
}

/// Follows the indexes of a `getelementptr` through its type.
pub(crate) struct Walk {
    ty: IrType,
    is_first: bool,
}

impl Walk {
    pub fn new(ty: IrType) -> Self {
        Self { ty, is_first: true }
    }

    /// Takes the next index, given its value if that is a constant.
    #[inline]
    pub fn step(&mut self, types: &Types, index: Option<i64>, position: TextOffset) -> Result<Step> {
        if !std::mem::take(&mut self.is_first) {
            let fault = |what| Fault::input(position, format!("`{}` has no {what}", types.display(self.ty)));
            self.ty = match types.shape(self.ty) {
                Some(Shape::Array { element, .. }) => *element,
                Some(Shape::Struct { .. }) => {
                    let field = index.and_then(|index| types.member(self.ty, index as u64));
                    let field = field.ok_or_else(|| fault("field with this index"))?;
                    self.ty = field.ty;
                    return Ok(Step::Offset(field.offset as i64));
                }
                _ if self.ty.held().is_some_and(Type::is_vector) => self.ty.lane(),
                _ => return Err(fault("members to index")),
            };
        }
        let stride = types.sized(self.ty, position)?.size as i64;
        Ok(index.map_or(Step::Stride(stride), |index| Step::Offset(index.wrapping_mul(stride))))
    }
}

/// The type of a `getelementptr` that has `so_far` and takes one more index: a vector if either is.
#[inline]
pub(crate) fn indexed_type(types: &Types, so_far: Type, index: IrType, position: TextOffset) -> Result<Type> {
    match require_numbers(types, index, false, position)? {
        index if !index.is_vector() => Ok(so_far),
        index if !so_far.is_vector() || so_far.lanes() == index.lanes() => Ok(so_far.vector(index.lanes())),
        _ => Err(types.mismatch(index, &format!("{} lanes", so_far.lanes()), position)),
    }
}
