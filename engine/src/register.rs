//! Physical registers, as numbers that a target gives meaning to.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

/// A whole physical register; registers that overlap share a unit.
///
/// Units below 64 can be allocated and tracked. Targets number their fixed ones (`$rip`, `$xzr`) from 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit(pub u8);

impl Unit {
    /// How many units can be allocated and tracked.
    pub const TRACKED: usize = 64;

    /// The low `bytes` of this unit.
    #[inline]
    pub const fn view(self, bytes: u8) -> Register {
        Register { unit: self, bytes, offset: 0 }
    }

    /// The unit's number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether a [`UnitSet`] can hold it.
    #[inline]
    pub const fn is_tracked(self) -> bool {
        self.index() < Self::TRACKED
    }
}

/// The part of a unit that an instruction names: `$edi` is the low four bytes of the unit of `$rdi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register {
    /// The whole register.
    pub unit: Unit,
    /// The size of the part.
    pub bytes: u8,
    /// Where the part starts; not zero for `$ah` and for ARM's odd s registers.
    pub offset: u8,
}

impl Register {
    /// Whether the two share a byte.
    pub fn overlaps(self, other: Self) -> bool {
        self.unit == other.unit && self.offset < other.offset + other.bytes && other.offset < self.offset + self.bytes
    }
}

/// A set of tracked units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct UnitSet(pub u64);

impl UnitSet {
    /// No unit.
    pub const EMPTY: Self = Self(0);

    /// The set of these units, less any that aren't tracked.
    pub const fn of(units: &[Unit]) -> Self {
        let (mut set, mut index) = (0, 0);
        while index < units.len() {
            set |= Self::single(units[index]).0;
            index += 1;
        }
        Self(set)
    }

    /// The set of one unit; empty if it isn't tracked.
    #[inline]
    pub const fn single(unit: Unit) -> Self {
        Self(if unit.is_tracked() { 1 << unit.0 } else { 0 })
    }

    /// Whether `unit` is a member.
    #[inline]
    pub const fn contains(self, unit: Unit) -> bool {
        self.0 & Self::single(unit).0 != 0
    }

    /// Whether there is no member.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Adds a member.
    #[inline]
    pub fn insert(&mut self, unit: Unit) {
        self.0 |= Self::single(unit).0;
    }

    /// Removes a member.
    #[inline]
    pub fn remove(&mut self, unit: Unit) {
        self.0 &= !Self::single(unit).0;
    }

    /// The members, lowest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Unit> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let unit = (rest != 0).then(|| Unit(rest.trailing_zeros() as u8))?;
            rest &= rest - 1;
            Some(unit)
        })
    }
}

impl BitOr for UnitSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for UnitSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for UnitSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for UnitSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
