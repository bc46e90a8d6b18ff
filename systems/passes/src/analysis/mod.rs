//! What several stages need to know about a function.

mod flags;
mod frequency;
mod verification;

pub use frequency::{EdgeFrequencies, estimate_frequencies};
pub use verification::Verification;
