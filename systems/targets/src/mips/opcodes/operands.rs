//! The kinds of operand, and the fields that hold them.

use clew_engine::OperandKind;

/// What one operand is, and where it goes in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) enum Field {
    /// A general register, at that bit.
    General(u8),
    Single(u8),
    Double(u8),
    /// As wide as the form says.
    Float(u8),
    /// The first result's register, which keeps its value unless a condition holds.
    Tied,
    /// A register of that size, which a pseudo instruction places itself.
    Loose(u8),
    /// An unsigned number: its position and width.
    Number(u8, u8),
    /// A signed 16-bit number.
    Signed,
    /// The offset of a symbol's entry in the GOT.
    GotOffset,
    /// Anything that has no field, or that a pseudo instruction or a branch places itself.
    Other,
}

impl Field {
    /// What the engine needs to know of it, in a form whose floats have that size.
    pub(super) const fn kind(self, float_bytes: u8) -> OperandKind {
        match self {
            Self::General(_) | Self::Single(_) => OperandKind::Register(4),
            Self::Double(_) => OperandKind::Register(8),
            Self::Float(_) => OperandKind::Register(float_bytes),
            Self::Tied => OperandKind::Tied(float_bytes),
            Self::Loose(bytes) => OperandKind::Register(bytes),
            Self::Number(..) | Self::Signed | Self::GotOffset | Self::Other => OperandKind::Other,
        }
    }
}
