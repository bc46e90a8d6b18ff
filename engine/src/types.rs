//! The types of values. Pointers are integers here, and aggregates are split into their members on loading.

use std::fmt;
use std::str::FromStr;

/// An integer or floating-point scalar, or a vector of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

// One word is compared and copied in one step: the bits of a lane, the count of lanes, and whether they are floats.
const LANE_BITS: u32 = 0xffff;
/// Zero for a scalar, which tells `i32` from `<1 x i32>`.
const LANES: u32 = 0x7fff << LANES_SHIFT;
const LANES_SHIFT: u32 = 16;
const IS_FLOAT: u32 = 1 << 31;

#[expect(missing_docs, reason = "the names are LLVM's")]
impl Type {
    pub const I1: Self = Self::integer(1);
    pub const I8: Self = Self::integer(8);
    pub const I16: Self = Self::integer(16);
    pub const I32: Self = Self::integer(32);
    pub const I64: Self = Self::integer(64);
    pub const I128: Self = Self::integer(128);
    pub const F16: Self = Self::float(16);
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);
    pub const F80: Self = Self::float(80);
    pub const F128: Self = Self::float(128);
}

impl Type {
    /// The type of an instruction that needs none.
    pub const NONE: Self = Self::integer(0);
    /// The widest integer. Twice this still fits, which overflow checks rely on.
    pub const MAX_BITS: u32 = 1 << 14;
    /// The longest vector.
    pub const MAX_LANES: u32 = 1 << 14;

    /// The integer of that width.
    pub const fn integer(bits: u32) -> Self {
        Self(bits & LANE_BITS)
    }

    /// The IEEE float of that width; 80 is the x87 format.
    pub const fn float(bits: u32) -> Self {
        Self(bits & LANE_BITS | IS_FLOAT)
    }

    /// A vector with that many lanes of this type's lane.
    pub const fn vector(self, lanes: u32) -> Self {
        Self(self.lane().0 | lanes << LANES_SHIFT & LANES)
    }

    /// The type of one lane; a scalar is its own.
    #[inline]
    pub const fn lane(self) -> Self {
        Self(self.0 & !LANES)
    }

    /// This shape with another lane type.
    pub const fn with_lane(self, lane: Self) -> Self {
        Self(lane.lane().0 | self.0 & LANES)
    }

    /// This shape with integer lanes of the same width.
    pub const fn as_integer(self) -> Self {
        Self(self.0 & !IS_FLOAT)
    }

    /// How many lanes there are; a scalar has one.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & LANES) >> LANES_SHIFT } else { 1 }
    }

    /// The width of the whole value.
    #[inline]
    pub const fn bits(self) -> u32 {
        (self.0 & LANE_BITS) * self.lanes()
    }

    /// How many bytes a store of the value writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is a vector.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & LANES != 0
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_integer(self) -> bool {
        self.0 & (IS_FLOAT | LANES) == 0
    }

    /// Whether this is a scalar float.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 & (IS_FLOAT | LANES) == IS_FLOAT
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            write!(formatter, "v{}", self.lanes())?;
        }
        write!(formatter, "{}{}", if self.lane().is_float() { 'f' } else { 'i' }, self.lane().bits())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl FromStr for Type {
    type Err = ();

    /// Reads what `Display` prints: `i32`, `f64`, `v4i32`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let (shape, lane) = text.split_at(text.find(['i', 'f']).ok_or(())?);
        let lane = match (&lane[..1], lane[1..].parse().map_err(drop)?) {
            ("f", bits @ (16 | 32 | 64 | 80 | 128)) => Self::float(bits),
            ("i", bits @ 1..=Self::MAX_BITS) => Self::integer(bits),
            _ => return Err(()),
        };
        match shape.strip_prefix('v').map(str::parse) {
            None if shape.is_empty() => Ok(lane),
            Some(Ok(lanes @ 1..=Self::MAX_LANES)) => Ok(lane.vector(lanes)),
            _ => Err(()),
        }
    }
}

/// The low `bits` of `value`, sign-extended: the form in which integer immediates are kept.
#[inline]
pub const fn sign_extend(value: i64, bits: u32) -> i64 {
    if bits >= 64 || bits == 0 { value } else { (value << (64 - bits)) >> (64 - bits) }
}

/// The low `bits` of `value`.
#[inline]
pub const fn zero_extend(value: i64, bits: u32) -> i64 {
    if bits >= 64 { value } else { value & ((1u64 << bits) - 1) as i64 }
}
