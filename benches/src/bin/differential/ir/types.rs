//! The types that generated functions compute with, and their constants.

use std::fmt;

use fastrand::Rng;

/// An integer, or a vector of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub bits: u32,
    pub lanes: Option<u32>,
}

pub const BOOLEAN: Type = Type::integer(1);

impl Type {
    pub const fn integer(bits: u32) -> Self {
        Self { bits, lanes: None }
    }

    pub fn any_integer(random: &mut Rng) -> Self {
        Self::integer(match random.u32(0..20) {
            0..5 => 64,
            5..10 => 32,
            10..12 => 16,
            12..14 => 8,
            14 => 128,
            15..19 => random.u32(1..=130),
            _ => random.u32(1..=300),
        })
    }

    pub fn any_vector(random: &mut Rng) -> Self {
        let bits = if random.u32(0..8) == 0 { random.u32(1..=70) } else { 8 << random.u32(0..4) };
        let lanes = match random.u32(0..8) {
            0..4 => (128 / bits).clamp(2, 16),
            4..7 => 2 << random.u32(0..3),
            _ => random.u32(1..=7),
        };
        Self { bits, lanes: Some(lanes) }
    }

    pub fn lane(self) -> Self {
        Self::integer(self.bits)
    }

    pub fn lane_count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    /// Its part of an intrinsic's name.
    pub fn suffix(self) -> String {
        match self.lanes {
            Some(lanes) => format!("v{lanes}i{}", self.bits),
            None => format!("i{}", self.bits),
        }
    }

    /// A number for one lane, most often one at which a carry, a sign or an encoding changes.
    pub fn edge_value(self, random: &mut Rng) -> i128 {
        let power = 1_i128 << random.u32(0..self.bits.min(128));
        let top = 1_i128 << (self.bits.min(128) - 1);
        let near = random.i128(-1..=1);
        let value = match random.u32(0..12) {
            0..3 => near,
            3 => 128 + near,
            4 => -128 + near,
            5 => top.wrapping_add(near),
            6 => power.wrapping_add(near),
            7 => power.wrapping_neg(),
            8 => random.i128(-20..20),
            9 => (1 << [7, 8, 15, 16, 31, 32][random.usize(0..6)]) + near,
            _ => random.i128(..),
        };
        self.wrap(value)
    }

    /// The constant with what `lane` gives in each lane.
    pub fn constant(self, mut lane: impl FnMut() -> i128) -> String {
        let Some(lanes) = self.lanes else { return self.wrap(lane()).to_string() };
        let lanes: Vec<String> = (0..lanes).map(|_| format!("{} {}", self.lane(), self.wrap(lane()))).collect();
        format!("<{}>", lanes.join(", "))
    }

    pub fn splat(self, value: i128) -> String {
        self.constant(|| value)
    }

    fn wrap(self, value: i128) -> i128 {
        let unused = 128_u32.saturating_sub(self.bits);
        value << unused >> unused
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(formatter, "<{lanes} x i{}>", self.bits),
            None => write!(formatter, "i{}", self.bits),
        }
    }
}
