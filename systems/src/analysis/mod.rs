//! What several stages need to know about a function.

mod flags;
mod frequency;

pub(crate) use flags::FlagReadings;
pub(crate) use frequency::{BranchHints, EdgeFrequencies, estimate_frequencies};
