//! One module for each subcommand, with its `Arguments` and its `run`.

mod batch;
pub mod cargo;
pub mod cc;
pub mod compile;
pub mod completions;
mod environment;
pub mod explain;
pub mod inspect;
pub mod jit;
pub mod llc;
mod response_files;
pub mod run;
mod settings;
