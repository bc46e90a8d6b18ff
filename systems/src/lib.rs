//! Clew, a compiler back end: LLVM IR in, ELF objects out. Start at [`Compiler`].

mod allocate;
mod analysis;
mod assembly;
mod collect;
mod combine;
mod compiled;
mod compiler;
mod context;
mod encode;
mod erase;
mod error;
pub mod explain;
mod finish;
mod fold;
pub mod inspect;
mod lower;
mod module;
mod options;
mod pipeline;
mod read;
mod select;
mod source;
mod targets;
mod timings;
mod whole_file;
mod write;

pub use clew_engine as engine;
pub use clew_engine::Stage;
pub use compiler::{Batch, BatchFile, BatchOutcome, Compiler, Names, Output, Pool, Session};
pub use error::Error;
pub use options::{Emit, Level, Options, RelocationModel};
pub use source::Source;
pub use timings::Timings;
pub use whole_file::write_whole_file;
pub use write::report;
