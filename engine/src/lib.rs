//! The core of the Clew compiler back end. It knows no architecture and no file format.
//!
//! A function lives in a bevy_ecs `World`. Each instruction is an entity with an [`Instruction`] and a
//! [`SourceLocation`]; a call also has a [`CallSiteInfo`], and an instruction that a [`DebugRef`] names has an
//! [`InstrNumber`]. Passes change the function through [`Function`], or simply despawn entities: component hooks
//! keep every index right either way.
//!
//! Use it through `clew_systems::engine`. Items that the documentation hides serve Clew's own crates and may change.

mod assembly;
mod body;
mod call;
mod condition;
mod debug;
mod edit;
mod fault;
mod flow;
mod formula;
pub mod generic;
mod hooks;
mod ids;
mod instruction;
#[cfg(test)]
mod model_test;
mod opcode;
mod register;
mod salvage;
mod signature;
mod stage;
mod tables;
mod types;
mod uses;
mod verify;

pub use bevy_ecs;
pub use bevy_ecs::entity::Entity;
pub use body::Anchor;
pub use call::{CallSiteInfo, DeoptState, ForwardedArgument, Recorded};
pub use condition::Condition;
pub use debug::{
    Absence, Assignment, DebugOperand, DebugRef, InstrNumber, NumberedValue, Place, SourceLocation, SourcePoint,
};
pub use edit::{Builder, Function, Position};
pub use fault::Fault;
pub use flow::{Dominators, Flow, LoopId, Loops};
pub use ids::{Block, ExpressionId, FrameSlot, GlobalId, HandlerId, MetadataId, Symbol, SystemId, TextOffset, Value};
pub use instruction::{Flags, Instruction, Operand};
pub use opcode::{Effects, Opcode, OpcodeInfo};
pub use register::{Register, Unit, UnitSet};
pub use stage::{Stage, SystemEntry};
pub use tables::BlockFacts;
pub use types::Type;
pub use verify::verify;
// What only Clew's own readers, targets and driver need.
#[doc(hidden)]
pub use {
    assembly::{Assembly, AssemblyOperand, Binding},
    debug::{Fate, SourceAtom},
    formula::{Formula, Operator, Step},
    ids::{AssemblyId, SignatureId},
    opcode::{Computes, OperandKind},
    signature::{CallingConvention, Origin, Parameter, Passing, Signature},
    stage::{Pipeline, Worker},
    tables::{Clause, Exposure, Frame, FrameObject, FrameObjectKind, Interner, Tables},
    types::{sign_extend, zero_extend},
};
