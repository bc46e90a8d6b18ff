//! The words for operators, in instructions and constant expressions.

use clew_engine::{Condition, Flags};
use clew_translate::operators::{BinaryOperator, Cast, Predicate};

use super::Result;
use super::cursor::Cursor;

#[inline]
pub(super) fn binary(word: &[u8]) -> Option<BinaryOperator> {
    use BinaryOperator::*;
    Some(match word {
        b"add" => Add,
        b"sub" => Subtract,
        b"mul" => Multiply,
        b"sdiv" => SignedDivide,
        b"udiv" => UnsignedDivide,
        b"srem" => SignedRemainder,
        b"urem" => UnsignedRemainder,
        b"and" => And,
        b"or" => Or,
        b"xor" => Xor,
        b"shl" => ShiftLeft,
        b"lshr" => LogicalShiftRight,
        b"ashr" => ArithmeticShiftRight,
        b"fadd" => FloatAdd,
        b"fsub" => FloatSubtract,
        b"fmul" => FloatMultiply,
        b"fdiv" => FloatDivide,
        b"frem" => FloatRemainder,
        _ => return None,
    })
}

#[inline]
pub(super) fn cast(word: &[u8]) -> Option<Cast> {
    Some(match word {
        b"trunc" => Cast::Truncate,
        b"zext" => Cast::ZeroExtend,
        b"sext" => Cast::SignExtend,
        b"fptrunc" => Cast::FloatTruncate,
        b"fpext" => Cast::FloatExtend,
        b"fptosi" => Cast::FloatToSigned,
        b"fptoui" => Cast::FloatToUnsigned,
        b"sitofp" => Cast::SignedToFloat,
        b"uitofp" => Cast::UnsignedToFloat,
        b"ptrtoint" | b"ptrtoaddr" => Cast::PointerToInteger,
        b"inttoptr" => Cast::IntegerToPointer,
        b"addrspacecast" => Cast::AddressSpace,
        b"bitcast" => Cast::Bits,
        _ => return None,
    })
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

pub(super) fn predicate(cursor: &mut Cursor, is_float: bool) -> Result<Predicate> {
    let word = cursor.peek_word();
    let predicate = match Condition::from_name(word, is_float) {
        None if is_float && matches!(word, b"true" | b"false") => Predicate::Always(word == b"true"),
        // The last two are Clew's own.
        None | Some(Condition::NoBitsShared | Condition::SomeBitsShared) => return Err(cursor.expected("a predicate")),
        Some(condition) => Predicate::Holds(condition),
    };
    cursor.advance(word.len());
    Ok(predicate)
}
