//! What a JIT needs to know of a stack map record, and the section's format has no room for.

use std::ops::Range;

pub use clew_engine::ValueKind;
use clew_engine::{Symbol, Type};

/// The point of the code that a record is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub kind: SiteKind,
    /// One for each of the record's locations.
    pub values: Vec<SiteValue>,
    /// A statepoint's patch bytes, a marker's shadow or a patchpoint's whole area; otherwise empty. All of it may be
    /// overwritten with nops and a final call that destroys no more than its convention allows, and the target's
    /// [`patch_scratch`](crate::Registers::patch_scratch).
    pub patch_area: Range<u32>,
    /// What a patchpoint calls at first, if anything.
    pub patch_target: Option<PatchTarget>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// A call with deopt state or a collector's pointers. Its record is at the return address.
    Statepoint,
    /// `llvm.experimental.stackmap`. Its record is at the start of its patch area.
    Marker,
    /// `llvm.experimental.patchpoint`. Its record is at the start of its patch area.
    Patchpoint,
}

/// The type of what one location holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SiteValue {
    pub ty: Type,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchTarget {
    Address(u64),
    Symbol(Symbol),
}
