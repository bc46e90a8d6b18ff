//! What compiled code and the JIT tell each other, besides what an object would.

use std::ops::Range;

pub use clew_engine::ValueKind;
use clew_engine::{Symbol, Type};

/// Takes what a thread-local variable's symbol stands for, and gives the address of the calling thread's copy.
pub const THREAD_ADDRESS_ROUTINE: &str = "__clew_thread_address";
/// With an id after it, this names the byte that is set once the widenable conditions with that id are false.
pub const INVALID_FLAG_PREFIX: &str = "__clew_invalid.";

/// The point of the code that a record is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub kind: SiteKind,
    /// One for each of the record's last locations. Those before are the registers of `anyregcc`.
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
