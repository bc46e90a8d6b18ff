#![doc = include_str!("lib.md")]

mod compiler;
pub mod explain;
mod input;
#[cfg(target_os = "linux")]
pub mod jit;
mod names;
mod pipeline;
mod runner;
mod whole_file;

pub use clew_emit::report;
pub use clew_engine::{Stage, Timings};
#[doc(inline)]
pub use clew_inspect as inspect;
pub use clew_machine::{Compression, Emit, Level, Options, RelocationModel};
pub use clew_module::{CodeModel, Error, FramePointer, Source, Warning, WarningKind};
#[doc(inline)]
pub use clew_read::builder;
pub use compiler::{Batch, BatchFile, BatchOutcome, Compiler, Output, Pool, Session};
#[cfg(target_os = "linux")]
#[doc(inline)]
pub use jit::Jit;
pub use names::Names;
#[doc(hidden)]
pub use whole_file::{is_replaceable, write_whole_file};

/// What a system of your own works with: the components, the edit API, the generic opcodes and the control flow.
pub mod engine {
    pub use clew_engine::{
        Anchor, Block, Builder, CallSiteInfo, CallingConvention, Code, Condition, DebugRef, DeoptState, Dominators,
        Edit, EditInPlace, Effects, Entity, Fault, Flags, Flow, ForwardedArgument, Frame, FrameObject, FrameObjectKind,
        FrameSlot, Function, InstrNumber, Instruction, LoopId, Loops, Opcode, Operand, Parameter, Passing, Position,
        Register, Signature, SourceLocation, SourcePoint, Symbol, SystemEntry, Type, Value, bevy_ecs, generic,
    };
    pub use clew_machine::compiled::{Placed, Placement, SectionAccess, SectionPiece, Sections};
}
