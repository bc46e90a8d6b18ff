//! The parts in which a value is passed.
//!
//! C fixes this only for the types that clang uses. For any other it follows from the register types that LLVM has on
//! the target, so those decide here too, whichever types Clew itself computes at.

use clew_engine::{Parameter, Type};
use smallvec::{SmallVec, smallvec};

use crate::Subtarget;

pub type PartTypes = SmallVec<[Type; 4]>;

/// How a vector is passed and returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPassing {
    /// As that many vectors of the type of a register. A single one may have more lanes, or wider ones.
    Registers { register: Type, count: u32 },
    /// Each lane as a scalar of this type, which may be wider.
    Lanes(Type),
    /// As the words that it is in memory.
    Words,
}

/// What becomes of a short vector of integers that either way would make a register's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShortVectors {
    GetMoreLanes,
    GetWiderLanes,
}

impl VectorPassing {
    /// LLVM's rule, for a target on which `is_register` tells the types of vector registers.
    pub fn by_registers(vector: Type, short: ShortVectors, is_register: impl Fn(Type) -> bool) -> Self {
        let lane = vector.lane();
        let lanes = vector.lanes();
        if let Some(register) = single_register(vector, short, &is_register) {
            return Self::Registers { register, count: 1 };
        }
        // Only a power of two is halved. Any other count goes straight to single lanes.
        let most_lanes_log2 = if lanes.is_power_of_two() { lanes.ilog2() } else { 0 };
        let mut pieces = (0..=most_lanes_log2).rev().map(|log2| lane.vector(1 << log2));
        match pieces.find(|&piece| is_register(piece)) {
            Some(register) => Self::Registers { register, count: lanes / register.lanes() },
            None if lane.is_integer() && lane.bits() > 64 => {
                Self::Lanes(Type::integer(lane.bits().next_power_of_two()))
            }
            None => Self::Lanes(lane),
        }
    }

    /// Whether a register holds the vector as Clew does: in its low bytes, with the lanes as they are.
    pub fn keeps(self, vector: Type, subtarget: &Subtarget) -> bool {
        matches!(self, Self::Registers { register, count: 1 } if register.lane() == vector.lane())
            && subtarget.fits(vector)
    }
}

fn single_register(vector: Type, short: ShortVectors, is_register: &impl Fn(Type) -> bool) -> Option<Type> {
    const MAX_REGISTER_LANES: u32 = 64;
    let lane = vector.lane();
    let lanes = vector.lanes();
    if is_register(vector) || lanes == 1 || !lanes.is_power_of_two() {
        let padded = vector.vector(lanes.next_power_of_two());
        return is_register(padded).then_some(padded);
    }
    let mut more_lanes = (lanes.ilog2()..=MAX_REGISTER_LANES.ilog2()).map(|log2| vector.vector(1 << log2));
    let with_more_lanes = more_lanes.find(|&padded| is_register(padded));
    let with_wider_lanes = [Type::I8, Type::I16, Type::I32, Type::I64]
        .into_iter()
        .filter(|wider| lane.is_integer() && wider.bits() > lane.bits())
        .map(|wider| vector.with_lane(wider))
        .find(|&widened| is_register(widened));
    match short {
        ShortVectors::GetMoreLanes => with_more_lanes.or(with_wider_lanes),
        ShortVectors::GetWiderLanes => with_wider_lanes.or(with_more_lanes),
    }
}

/// Whether a lane is one that vector registers have.
pub fn is_register_lane(lane: Type) -> bool {
    matches!(lane.bits(), 8 | 16 | 32 | 64)
}

/// Whether a value is its own only part.
#[inline]
pub fn is_passed_whole(ty: Type, subtarget: &Subtarget) -> bool {
    if ty.is_vector() {
        subtarget.target.vector_passing(ty, subtarget).keeps(ty, subtarget)
    } else {
        subtarget.fits(ty)
    }
}

/// The type of each part of a value. Each fits a register.
pub fn part_types(ty: Type, subtarget: &Subtarget) -> PartTypes {
    let word = subtarget.pointer();
    let words = || smallvec![word; ty.bits().div_ceil(word.bits()) as usize];
    let repeated = |ty: Type, count: u32| part_types(ty, subtarget).repeat(count as usize).into();
    if is_passed_whole(ty, subtarget) {
        return smallvec![ty];
    }
    if !ty.is_vector() {
        return if ty.bits() < word.bits() { smallvec![ty.as_integer()] } else { words() };
    }
    match subtarget.target.vector_passing(ty, subtarget) {
        VectorPassing::Registers { register, count } => match carrier_of(register, subtarget) {
            carrier if subtarget.fits(carrier) => smallvec![carrier; count as usize],
            doubles => smallvec![Type::F64; (count * doubles.lanes()) as usize],
        },
        VectorPassing::Lanes(lane) => repeated(lane, ty.lanes()),
        VectorPassing::Words => words(),
    }
}

/// The type as which Clew holds the bits of a vector register: a vector that it has, or else one or two doubles.
pub fn carrier_of(register: Type, subtarget: &Subtarget) -> Type {
    let doubles = if register.bits() == 64 { Type::F64 } else { Type::F64.vector(register.bits() / 64) };
    [register, register.as_integer()].into_iter().find(|&ty| subtarget.fits(ty)).unwrap_or(doubles)
}

/// One scalar or vector of an argument, and its parts.
#[derive(Clone, Copy)]
pub struct Member<'parts> {
    pub ty: Type,
    pub parts: &'parts [Parameter],
}

/// Groups parts by the value that each was split from.
pub fn members<'parts>(
    mut parts: &'parts [Parameter],
    subtarget: &Subtarget,
) -> impl Iterator<Item = Member<'parts>> + Clone {
    std::iter::from_fn(move || {
        let first = parts.first()?;
        let count = first.split_from.map_or(1, |whole| part_types(whole, subtarget).len());
        let (own, rest) = parts.split_at(count.min(parts.len()));
        parts = rest;
        Some(Member { ty: first.split_from.unwrap_or(first.ty), parts: own })
    })
}

impl Member<'_> {
    /// The alignment that LLVM gives a part on a 32-bit target. Only the first has its member's.
    pub fn alignment_of_part(self, index: usize) -> u64 {
        let size = u64::from(self.ty.bytes().next_power_of_two());
        match index {
            0 if self.ty.is_float() => size,
            0 => size.min(8),
            _ => 1,
        }
    }
}
