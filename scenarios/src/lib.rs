//! Scenarios: RON files that take functions through Clew a step at a time, edit them by hand, and state what must
//! hold. docs/scenarios.md describes the format. Start at [`find`] and [`ScenarioFile`].

mod bless;
mod execute;
mod file;
mod format;
mod judge;
mod observe;
mod play;
mod spelling;

pub use file::{ScenarioFile, find};
pub use judge::{Mode, Verdict};
