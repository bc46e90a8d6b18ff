#![doc = include_str!("lib.md")]

mod accept;
mod allocate;
mod analysis;
mod assembly;
mod collect;
mod combine;
mod compiled;
mod compiler;
mod context;
mod diagnose;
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

pub use clew_engine::Stage;
pub use compiler::{Batch, BatchFile, BatchOutcome, Compiler, Names, Output, Pool, Session};
pub use error::{Error, Warning, WarningKind};
pub use options::{Compression, Emit, Level, Options, RelocationModel};
pub use source::Source;
pub use timings::Timings;
#[doc(hidden)]
pub use whole_file::{is_replaceable, write_whole_file};
pub use write::report;

/// What a system of your own works with: the components, the edit API, the generic opcodes and the control flow.
pub mod engine {
    pub use clew_engine::{
        Anchor, Block, Builder, CallSiteInfo, Condition, DebugRef, DeoptState, Dominators, Effects, Entity, Fault,
        Flags, Flow, ForwardedArgument, Function, InstrNumber, Instruction, LoopId, Loops, Opcode, Operand, Position,
        Register, SourceLocation, SourcePoint, Symbol, SystemEntry, Type, Value, bevy_ecs, generic,
    };
}
