//! What stops a description. Every step that can fail says which of these it met, so no cause is inferred later.

use clew_engine::{Absence, NumberedValue};

use super::events::ValueId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// The debug ref names no value.
    Undefined(Absence),
    /// The value's fate is to be lost.
    Erased(NumberedValue),
    /// The value has no fate, but the analysis found nothing where it is defined.
    Unfollowed(NumberedValue),
    /// The copies of a duplicated block bring the value to no one location.
    Duplicated,
    /// The analysis doesn't know what the register holds.
    UnknownContents,
    /// No location within reach holds that many bytes of the value, and nothing else gives it.
    NotAtHand(Want),
    /// It would take arithmetic wider than an address.
    TooWide,
    /// The value has fewer bits than are asked of it.
    TooNarrow,
    /// The expression has this operation, which can't be translated with the arguments or the stack that it has.
    Operation(u32),
    /// A later fragment has overruled the low part of the assignment, and the rest can't be named alone.
    Overlapped,
    /// The description would be too long, or the way to it is.
    TooLong,
}

/// The low bytes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    pub(super) value: ValueId,
    pub(super) bytes: u8,
}

pub(super) type Outcome<Found = ()> = Result<Found, Obstacle>;
