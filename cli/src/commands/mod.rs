//! One module for each subcommand, with its `Arguments` and its `run`.

pub mod compile;
pub mod run;
