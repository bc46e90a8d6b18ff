//! What several stages need to know about a function.

mod flags;
mod frequency;
mod lookups;
mod verification;

pub(crate) use frequency::EdgeFrequencies;
pub use frequency::estimate_frequencies;
pub(crate) use lookups::{sole_user, start_of};
pub use verification::Verification;
