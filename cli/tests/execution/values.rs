//! IR types, and values as the bits that they are in memory.

use std::fmt;

use num_bigint::{BigInt, BigUint};

pub type Bits = BigUint;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub width: u32,
    pub is_float: bool,
    /// `None` for a scalar.
    pub lanes: Option<u32>,
}

pub const fn integer(width: u32) -> Type {
    Type { width, is_float: false, lanes: None }
}

pub const fn float(width: u32) -> Type {
    Type { width, is_float: true, lanes: None }
}

pub fn ones(width: u32) -> Bits {
    (Bits::from(1u8) << width) - 1u8
}

/// The low bits of a number.
pub fn wrap(value: impl Into<BigInt>, width: u32) -> Bits {
    (value.into() & BigInt::from(ones(width))).into_parts().1
}

pub fn signed(bits: &Bits, width: u32) -> BigInt {
    BigInt::from(bits.clone()) - (BigInt::from(u8::from(bits.bit(u64::from(width) - 1))) << width)
}

/// Bits without a pattern, the same for the same seed.
pub fn noise(seed: u64, width: u32) -> Bits {
    let step = |state: &u64| Some(state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f));
    let digits = std::iter::successors(Some(seed), step).skip(2).map(|state| (state >> 32) as u32);
    Bits::new(digits.take(width.div_ceil(32) as usize).collect()) & ones(width)
}

impl Type {
    pub fn vector(self, lanes: u32) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    pub fn lane(self) -> Self {
        Self { lanes: None, ..self }
    }

    pub fn bits(self) -> u32 {
        self.width * self.lanes.unwrap_or(1)
    }

    pub fn unpack(self, bits: &Bits) -> Vec<Bits> {
        (0..self.lanes.unwrap_or(1)).map(|lane| (bits >> (lane * self.width)) & ones(self.width)).collect()
    }

    pub fn pack(self, lanes: impl IntoIterator<Item = Bits>) -> Bits {
        lanes.into_iter().zip(0u32..).map(|(bits, lane)| bits << (lane * self.width)).sum()
    }

    /// How it appears in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let shape = self.lanes.map(|lanes| format!("v{lanes}")).unwrap_or_default();
        format!("{shape}{}{}", if self.is_float { 'f' } else { 'i' }, self.width)
    }

    /// The positive infinity of a float lane.
    pub fn infinity(self) -> Bits {
        let exponent_bits = match self.width {
            16 => 5,
            32 => 8,
            64 => 11,
            _ => 15,
        };
        ones(exponent_bits) << (self.width - 1 - exponent_bits)
    }

    pub fn is_nan(self, lane: &Bits) -> bool {
        self.is_float && lane & ones(self.width - 1) > self.infinity()
    }

    /// A constant of this type in IR.
    pub fn literal(self, bits: &Bits) -> String {
        if self.lanes.is_some() {
            let lane = |bits| format!("{} {}", self.lane(), self.lane().literal(bits));
            return format!("<{}>", self.unpack(bits).iter().map(lane).collect::<Vec<_>>().join(", "));
        }
        let low = bits.iter_u64_digits().next().unwrap_or(0);
        match (self.is_float, self.width) {
            (false, _) => signed(bits, self.width).to_string(),
            (_, 16) => format!("0xH{low:04X}"),
            // A float is written as the double that it widens to, which must not quieten a NaN.
            (_, 32) if self.is_nan(bits) => {
                format!("0x{:016X}", low >> 31 << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29)
            }
            (_, 32) => format!("0x{:016X}", f64::from(f32::from_bits(low as u32)).to_bits()),
            (_, 64) => format!("0x{low:016X}"),
            _ => format!("0xL{low:016X}{:016X}", bits >> 64),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.is_float, self.width) {
            (Some(lanes), ..) => write!(formatter, "<{lanes} x {}>", self.lane()),
            (_, false, width) => write!(formatter, "i{width}"),
            (_, _, 16) => formatter.write_str("half"),
            (_, _, 32) => formatter.write_str("float"),
            (_, _, 64) => formatter.write_str("double"),
            _ => formatter.write_str("fp128"),
        }
    }
}

/// The values at which integer operations tend to go wrong.
pub fn integer_boundaries(width: u32) -> Vec<Bits> {
    let small = [0, 1, 2, 3, 8, -1, -2, -7, i64::from(width) - 1, i64::from(width / 2), 64].map(BigInt::from);
    let around = |power: u32| [0, 1].map(|less| (BigInt::from(1) << power) - less);
    let powers = [width - 1, width / 2, 32, 64].into_iter().flat_map(around);
    let others = [noise(1, width), noise(2, width), noise(3, width / 2)].map(BigInt::from);
    let mut values: Vec<Bits> = small.into_iter().chain(powers).chain(others).map(|it| wrap(it, width)).collect();
    values.sort();
    values.dedup();
    values
}
