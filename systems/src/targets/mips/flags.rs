//! The one condition flag, which only floating-point comparisons set.

use super::Mips;
use crate::targets::Flagging;

impl Flagging for Mips {}
