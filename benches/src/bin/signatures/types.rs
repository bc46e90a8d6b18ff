//! The types of arguments and results, chosen at random.

use std::fmt::{self, Display};

use crate::machine::Machine;
use crate::random::Random;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Integer(u32),
    Pointer,
    Half,
    Float,
    Double,
    X87,
    Quad,
}

/// A scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    pub lane: Lane,
    pub lanes: Option<u32>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Leaf(Leaf),
    Struct { fields: Vec<Type>, is_packed: bool },
    Array { element: Box<Type>, length: usize },
}

impl Lane {
    pub fn bits(self, machine: &Machine) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Pointer if machine.is_64_bit() => 64,
            Self::Half => 16,
            Self::Pointer | Self::Float => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad => 128,
        }
    }

    fn generate(random: &mut Random) -> Self {
        match random.below(20) {
            0..7 => Self::Integer(random.pick(&[1, 8, 16, 32, 32, 64, 64, 128])),
            7..9 => Self::Integer(1 + random.below(64) as u32),
            9 => Self::Integer(65 + random.below(200) as u32),
            10 => Self::Pointer,
            11..13 => Self::Half,
            13..18 => random.pick(&[Self::Float, Self::Double]),
            _ => random.pick(&[Self::X87, Self::Quad]),
        }
    }
}

impl Leaf {
    pub const fn scalar(lane: Lane) -> Self {
        Self { lane, lanes: None }
    }

    pub fn generate(random: &mut Random, machine: &Machine) -> Self {
        const LANE_COUNTS: &[u32] = &[1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6, 7, 8, 8, 9, 15, 16, 16, 32, 64];
        const MAX_BITS: u32 = 640;
        loop {
            let lanes = random.one_in(3).then(|| random.pick(LANE_COUNTS));
            let leaf = Self { lane: Lane::generate(random), lanes };
            if machine.allows(leaf) && leaf.lane.bits(machine) * lanes.unwrap_or(1) <= MAX_BITS {
                return leaf;
            }
        }
    }
}

impl Type {
    /// Aggregates nest at most `depth` deep. Their members are often alike, since conventions have rules for that.
    pub fn generate(random: &mut Random, machine: &Machine, depth: u32) -> Self {
        if depth == 0 || !random.one_in(3) {
            return Self::Leaf(Leaf::generate(random, machine));
        }
        let length = 1 + random.below(if depth > 1 { 5 } else { 2 });
        let first = Self::generate(random, machine, depth - 1);
        let fields = match random.below(3) {
            0 => return Self::Array { element: Box::new(first), length },
            1 => vec![first; length],
            _ => (0..length).map(|_| Self::generate(random, machine, depth - 1)).collect(),
        };
        Self::Struct { fields, is_packed: random.one_in(6) }
    }

    pub fn as_leaf(&self) -> Option<Leaf> {
        if let Self::Leaf(leaf) = self { Some(*leaf) } else { None }
    }

    /// Each leaf, with the indexes that `extractvalue` takes to reach it, as in `, 1, 0`.
    pub fn leaves(&self) -> Vec<(Leaf, String)> {
        let members: Vec<&Self> = match self {
            Self::Leaf(leaf) => return vec![(*leaf, String::new())],
            Self::Struct { fields, .. } => fields.iter().collect(),
            Self::Array { element, length } => vec![element; *length],
        };
        let mut leaves = Vec::new();
        for (index, member) in members.into_iter().enumerate() {
            leaves.extend(member.leaves().into_iter().map(|(leaf, path)| (leaf, format!(", {index}{path}"))));
        }
        leaves
    }
}

impl Display for Lane {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Integer(bits) => return write!(formatter, "i{bits}"),
            Self::Pointer => "ptr",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
            Self::X87 => "x86_fp80",
            Self::Quad => "fp128",
        })
    }
}

impl Display for Leaf {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(formatter, "<{lanes} x {}>", self.lane),
            None => self.lane.fmt(formatter),
        }
    }
}

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Leaf(leaf) => leaf.fmt(formatter),
            Self::Array { element, length } => write!(formatter, "[{length} x {element}]"),
            Self::Struct { fields, is_packed } => {
                let fields = fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
                if *is_packed { write!(formatter, "<{{ {fields} }}>") } else { write!(formatter, "{{ {fields} }}") }
            }
        }
    }
}
