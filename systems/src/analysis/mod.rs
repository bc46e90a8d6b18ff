//! What several stages need to know about a function.

mod frequency;

pub(crate) use frequency::{BranchHints, EdgeFrequencies, estimate_frequencies};
