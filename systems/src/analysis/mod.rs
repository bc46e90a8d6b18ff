//! What several stages need to know about a function.

mod frequency;

pub(crate) use frequency::{EdgeFrequencies, estimate_frequencies};
