//! The types and values of generated programs.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer(u32),
    Float,
    Double,
    /// Four `i32`s.
    Vector,
}

pub const BOOLEAN: Type = Type::Integer(1);
pub const WORD: Type = Type::Integer(32);
pub const LONG: Type = Type::Integer(64);

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float => 32,
            Self::Double => 64,
            Self::Vector => 128,
        }
    }

    /// The size of a variable of this type.
    pub fn stored_bits(self) -> u32 {
        self.bits().max(8)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(formatter, "i{bits}"),
            Self::Float => formatter.write_str("float"),
            Self::Double => formatter.write_str("double"),
            Self::Vector => formatter.write_str("<4 x i32>"),
        }
    }
}

/// A local or a constant. It displays with its type, as an operand is written.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub text: String,
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.ty, self.text)
    }
}
