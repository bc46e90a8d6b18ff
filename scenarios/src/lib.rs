//! Scenarios: RON files that take one function through Clew a step at a time, edit it by hand, and state what must
//! hold. docs/scenarios.md describes the format. Start at [`find`] and [`ScenarioFile`].

mod bless;
mod execute;
mod file;
mod format;
mod observe;
mod play;
mod spelling;

pub use file::{ScenarioFile, find};
pub use play::{Mode, Verdict};
