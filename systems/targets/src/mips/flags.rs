//! The one condition flag, which only floating-point comparisons set.

use clew_machine::Flagging;

use super::Mips;

impl Flagging for Mips {}
