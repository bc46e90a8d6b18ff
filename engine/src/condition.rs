//! What a comparison asks.

use crate::{sign_extend, zero_extend};

/// The predicate of a generic comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Condition {
    Equal,
    NotEqual,
    SignedLess,
    SignedLessOrEqual,
    SignedGreater,
    SignedGreaterOrEqual,
    UnsignedLess,
    UnsignedLessOrEqual,
    UnsignedGreater,
    UnsignedGreaterOrEqual,
    /// `left & right == 0`. Only the combine stage makes this and its inverse.
    NoBitsShared,
    /// `left & right != 0`.
    SomeBitsShared,
    OrderedEqual,
    OrderedNotEqual,
    OrderedLess,
    OrderedLessOrEqual,
    OrderedGreater,
    OrderedGreaterOrEqual,
    Ordered,
    UnorderedEqual,
    UnorderedNotEqual,
    UnorderedLess,
    UnorderedLessOrEqual,
    UnorderedGreater,
    UnorderedGreaterOrEqual,
    Unordered,
}

use Condition::*;

/// Each condition in declaration order, with its name, its inverse, and its form with the operands exchanged.
const RELATIVES: [(Condition, &str, Condition, Condition); 26] = [
    (Equal, "eq", NotEqual, Equal),
    (NotEqual, "ne", Equal, NotEqual),
    (SignedLess, "slt", SignedGreaterOrEqual, SignedGreater),
    (SignedLessOrEqual, "sle", SignedGreater, SignedGreaterOrEqual),
    (SignedGreater, "sgt", SignedLessOrEqual, SignedLess),
    (SignedGreaterOrEqual, "sge", SignedLess, SignedLessOrEqual),
    (UnsignedLess, "ult", UnsignedGreaterOrEqual, UnsignedGreater),
    (UnsignedLessOrEqual, "ule", UnsignedGreater, UnsignedGreaterOrEqual),
    (UnsignedGreater, "ugt", UnsignedLessOrEqual, UnsignedLess),
    (UnsignedGreaterOrEqual, "uge", UnsignedLess, UnsignedLessOrEqual),
    (NoBitsShared, "none", SomeBitsShared, NoBitsShared),
    (SomeBitsShared, "some", NoBitsShared, SomeBitsShared),
    (OrderedEqual, "oeq", UnorderedNotEqual, OrderedEqual),
    (OrderedNotEqual, "one", UnorderedEqual, OrderedNotEqual),
    (OrderedLess, "olt", UnorderedGreaterOrEqual, OrderedGreater),
    (OrderedLessOrEqual, "ole", UnorderedGreater, OrderedGreaterOrEqual),
    (OrderedGreater, "ogt", UnorderedLessOrEqual, OrderedLess),
    (OrderedGreaterOrEqual, "oge", UnorderedLess, OrderedLessOrEqual),
    (Ordered, "ord", Unordered, Ordered),
    (UnorderedEqual, "ueq", OrderedNotEqual, UnorderedEqual),
    (UnorderedNotEqual, "une", OrderedEqual, UnorderedNotEqual),
    (UnorderedLess, "ult", OrderedGreaterOrEqual, UnorderedGreater),
    (UnorderedLessOrEqual, "ule", OrderedGreater, UnorderedGreaterOrEqual),
    (UnorderedGreater, "ugt", OrderedLessOrEqual, UnorderedLess),
    (UnorderedGreaterOrEqual, "uge", OrderedLess, UnorderedLessOrEqual),
    (Unordered, "uno", Ordered, Unordered),
];

impl Condition {
    /// The integer or floating-point condition with that name.
    pub fn from_name(name: &[u8], is_float: bool) -> Option<Self> {
        RELATIVES.iter().find(|row| row.0.is_float() == is_float && row.1.as_bytes() == name).map(|row| row.0)
    }

    /// LLVM's name. Integer and floating-point conditions share some.
    pub fn name(self) -> &'static str {
        RELATIVES[self as usize].1
    }

    /// The condition that holds exactly when this one doesn't.
    pub fn inverse(self) -> Self {
        RELATIVES[self as usize].2
    }

    /// The condition that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        RELATIVES[self as usize].3
    }

    /// Whether it compares floats.
    pub fn is_float(self) -> bool {
        self as u8 >= OrderedEqual as u8
    }

    /// Whether it orders signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self, SignedLess | SignedLessOrEqual | SignedGreater | SignedGreaterOrEqual)
    }

    /// Whether it is `Equal` or `NotEqual`.
    pub fn is_equality(self) -> bool {
        matches!(self, Equal | NotEqual)
    }

    /// The same ordering on unsigned integers.
    pub fn unsigned(self) -> Self {
        match self {
            SignedLess => UnsignedLess,
            SignedLessOrEqual => UnsignedLessOrEqual,
            SignedGreater => UnsignedGreater,
            SignedGreaterOrEqual => UnsignedGreaterOrEqual,
            other => other,
        }
    }

    /// The answer for two integers of at most 64 bits; `None` for a floating-point condition.
    pub fn evaluate(self, left: i64, right: i64, bits: u32) -> Option<bool> {
        let (left_bits, right_bits) = (zero_extend(left, bits) as u64, zero_extend(right, bits) as u64);
        let order = match self.is_signed() {
            true => sign_extend(left, bits).cmp(&sign_extend(right, bits)),
            false => left_bits.cmp(&right_bits),
        };
        Some(match self.unsigned() {
            Equal => order.is_eq(),
            NotEqual => order.is_ne(),
            UnsignedLess => order.is_lt(),
            UnsignedLessOrEqual => order.is_le(),
            UnsignedGreater => order.is_gt(),
            UnsignedGreaterOrEqual => order.is_ge(),
            NoBitsShared => left_bits & right_bits == 0,
            SomeBitsShared => left_bits & right_bits != 0,
            _ => return None,
        })
    }
}
