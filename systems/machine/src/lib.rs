//! What a target must supply, the helpers that targets share, and what compiling a function produces. It knows no
//! one architecture.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

pub mod assembler;
pub mod assembly;
pub mod compiled;
mod definition;
pub mod features;
mod hints;
mod interface;
pub mod lists;
mod options;
pub mod platforms;
pub mod shared;
pub mod spelling;

pub use assembler::syntax::*;
pub use definition::Definition;
pub use hints::BranchHints;
pub use interface::*;
pub use options::{Compression, Emit, Level, Options, RelocationModel};
