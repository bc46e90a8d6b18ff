//! The records of a stack map.

#![warn(missing_docs)]

use serde::Serialize;

/// Where some values are at one point of a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// The id that the IR gave it.
    pub id: u64,
    /// The point, from the function's start. For a statepoint it is the return address.
    pub offset: u32,
    /// One for each value.
    pub locations: Vec<Location>,
    /// The registers that are live after a patchpoint.
    pub live_outs: Vec<LiveOut>,
}

/// One value. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum Location {
    /// It is `bytes` of a register, from the bit at `offset`.
    Register { register: u16, offset: i32, bytes: u16 },
    /// It is the address `register + offset`.
    Address { register: u16, offset: i32 },
    /// It is the `bytes` in memory at `register + offset`.
    Memory { register: u16, offset: i32, bytes: u16 },
    /// It is a constant, whether the record or the map's pool holds it.
    Constant { value: i64 },
}

/// A register that is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LiveOut {
    /// Its DWARF number.
    pub register: u16,
    /// How much of it is live.
    pub bytes: u8,
}

/// The locations of a statepoint's record, by their roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statepoint<'record> {
    /// LLVM's number for the calling convention.
    pub convention: i64,
    /// 1 for a transition to code that the collector doesn't manage.
    pub flags: i64,
    /// The values of the `"deopt"` bundle.
    pub deopt_values: &'record [Location],
    /// The collector's pointers, each a base and then a pointer derived from it, followed by any frame objects.
    pub gc_values: &'record [Location],
}

impl LiveOut {
    #[doc(hidden)]
    pub fn new(register: u16, bytes: u8) -> Self {
        Self { register, bytes }
    }
}

impl Record {
    #[doc(hidden)]
    pub fn new(id: u64, offset: u32, locations: Vec<Location>, live_outs: Vec<LiveOut>) -> Self {
        Self { id, offset, locations, live_outs }
    }

    /// Reads it as a statepoint's, which starts with three constants. Only the id can tell whether it is one.
    pub fn as_statepoint(&self) -> Option<Statepoint<'_>> {
        use Location::Constant;
        let (&[Constant { value: convention }, Constant { value: flags }, Constant { value: count }], rest) =
            self.locations.split_first_chunk()?
        else {
            return None;
        };
        let (deopt_values, gc_values) = rest.split_at_checked(count.try_into().ok()?)?;
        Some(Statepoint { convention, flags, deopt_values, gc_values })
    }
}
