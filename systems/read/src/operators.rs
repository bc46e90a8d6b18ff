//! The operators that instructions and constant expressions share, with their type rules.

use clew_engine::generic::*;
use clew_engine::{Condition, Fault, Flags, Opcode, TextOffset, Type};

use super::Result;
use super::cursor::Cursor;
use super::types::{IrType, Shape, Types};

/// The opcode of a binary operator, and whether it works on floats.
#[inline]
pub(super) fn binary(word: &[u8]) -> Option<(Opcode, bool)> {
    Some(match word {
        b"add" => (G_ADD, false),
        b"sub" => (G_SUB, false),
        b"mul" => (G_MUL, false),
        b"sdiv" => (G_SDIV, false),
        b"udiv" => (G_UDIV, false),
        b"srem" => (G_SREM, false),
        b"urem" => (G_UREM, false),
        b"and" => (G_AND, false),
        b"or" => (G_OR, false),
        b"xor" => (G_XOR, false),
        b"shl" => (G_SHL, false),
        b"lshr" => (G_LSHR, false),
        b"ashr" => (G_ASHR, false),
        b"fadd" => (G_FADD, true),
        b"fsub" => (G_FSUB, true),
        b"fmul" => (G_FMUL, true),
        b"fdiv" => (G_FDIV, true),
        b"frem" => (G_FREM, true),
        _ => return None,
    })
}

/// Fails unless `ty` is made of floats, or else of integers.
#[inline]
pub(super) fn require_numbers(types: &Types, ty: IrType, is_float: bool, position: TextOffset) -> Result<Type> {
    match ty {
        IrType::Number(held) if held.lane().is_float() == is_float => Ok(held),
        _ => Err(types.mismatch(ty, if is_float { "a float" } else { "an integer" }, position)),
    }
}

/// Reads the words that qualify an operator.
#[inline]
pub(super) fn flags(cursor: &mut Cursor) -> Flags {
    let mut flags = Flags::empty();
    loop {
        let word = cursor.peek_word();
        flags |= match word {
            b"nsw" | b"nneg" => Flags::NO_SIGNED_WRAP,
            b"nuw" => Flags::NO_UNSIGNED_WRAP,
            b"exact" | b"disjoint" => Flags::EXACT,
            b"inbounds" | b"nusw" | b"samesign" => Flags::empty(),
            _ if is_fast_math_flag(word) => Flags::empty(),
            _ => return flags,
        };
        cursor.advance(word.len());
    }
}

#[inline]
pub(super) fn is_fast_math_flag(word: &[u8]) -> bool {
    matches!(word, b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc")
}

/// Reads a predicate. `Err` within is the answer of one that ignores its operands.
pub(super) fn predicate(cursor: &mut Cursor, is_float: bool) -> Result<Result<Condition, bool>> {
    let word = cursor.peek_word();
    let predicate = match Condition::from_name(word, is_float) {
        Some(Condition::NoBitsShared | Condition::SomeBitsShared) => None,
        None if is_float && matches!(word, b"true" | b"false") => Some(Err(word == b"true")),
        condition => condition.map(Ok),
    };
    let predicate = predicate.ok_or_else(|| cursor.expected("a predicate"))?;
    cursor.advance(word.len());
    Ok(predicate)
}

/// The machine type of what a comparison compares.
pub(super) fn compared(types: &Types, ty: IrType, is_float: bool, position: TextOffset) -> Result<Type> {
    match ty {
        IrType::Pointer(held) if !is_float => Ok(held),
        _ => require_numbers(types, ty, is_float, position),
    }
}

/// A conversion: what its operand and result are made of, and how their widths relate.
#[derive(Clone, Copy)]
pub(super) struct Cast {
    from: fn(IrType) -> bool,
    to: fn(IrType) -> bool,
    widens: Option<bool>,
    /// `None` for an unsigned change of width, in either direction.
    opcode: Option<Opcode>,
}

impl Cast {
    #[inline]
    pub fn named(word: &[u8]) -> Option<Self> {
        type Test = fn(IrType) -> bool;
        const INTEGER: Test = IrType::has_integer_lanes;
        const FLOAT: Test = IrType::has_float_lanes;
        const POINTER: Test = IrType::has_pointer_lanes;
        const ANY: Test = |ty| ty.held().is_some();
        let (from, to, widens, opcode) = match word {
            b"trunc" => (INTEGER, INTEGER, Some(false), Some(G_TRUNC)),
            b"zext" => (INTEGER, INTEGER, Some(true), Some(G_ZEXT)),
            b"sext" => (INTEGER, INTEGER, Some(true), Some(G_SEXT)),
            b"fptrunc" => (FLOAT, FLOAT, Some(false), Some(G_FPTRUNC)),
            b"fpext" => (FLOAT, FLOAT, Some(true), Some(G_FPEXT)),
            b"fptosi" => (FLOAT, INTEGER, None, Some(G_FPTOSI)),
            b"fptoui" => (FLOAT, INTEGER, None, Some(G_FPTOUI)),
            b"sitofp" => (INTEGER, FLOAT, None, Some(G_SITOFP)),
            b"uitofp" => (INTEGER, FLOAT, None, Some(G_UITOFP)),
            b"ptrtoint" | b"ptrtoaddr" => (POINTER, INTEGER, None, None),
            b"inttoptr" => (INTEGER, POINTER, None, None),
            b"addrspacecast" => (POINTER, POINTER, None, None),
            b"bitcast" => (ANY, ANY, None, Some(G_BITCAST)),
            _ => return None,
        };
        Some(Self { from, to, widens, opcode })
    }

    /// Checks the types, and gives the opcode with their machine types. Equal ones need no instruction.
    pub fn between(
        self,
        types: &Types,
        from: IrType,
        to: IrType,
        position: TextOffset,
    ) -> Result<(Opcode, Type, Type)> {
        let fits = |&(source, result): &(Type, Type)| match self.opcode {
            Some(G_BITCAST) => source.bits() == result.bits() && from.has_pointer_lanes() == to.has_pointer_lanes(),
            _ => {
                let is_in_order = |widens| source.bits() != result.bits() && widens == (source.bits() < result.bits());
                source.with_lane(result.lane()) == result && self.widens.is_none_or(is_in_order)
            }
        };
        let Some((source, result)) =
            from.held().zip(to.held()).filter(|held| (self.from)(from) && (self.to)(to) && fits(held))
        else {
            let (from, to) = (types.display(from), types.display(to));
            return Err(Fault::input(position, format!("this cast can't turn `{from}` into `{to}`")));
        };
        Ok((self.opcode.unwrap_or(if source.bits() < result.bits() { G_ZEXT } else { G_TRUNC }), source, result))
    }
}

/// What one index of a `getelementptr` adds.
pub(super) enum Step {
    Offset(i64),
    /// The index times this.
    Stride(i64),
}

/// Follows the indexes of a `getelementptr` through its type.
pub(super) struct Walk {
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
pub(super) fn indexed_type(types: &Types, so_far: Type, index: IrType, position: TextOffset) -> Result<Type> {
    match require_numbers(types, index, false, position)? {
        index if !index.is_vector() => Ok(so_far),
        index if !so_far.is_vector() || so_far.lanes() == index.lanes() => Ok(so_far.vector(index.lanes())),
        _ => Err(types.mismatch(index, &format!("{} lanes", so_far.lanes()), position)),
    }
}
