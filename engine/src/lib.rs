//! The core of the Clew compiler back end. It knows no architecture and no file format.
//!
//! A function lives in a bevy_ecs `World`. Each instruction is an entity with an [`Instruction`] and a
//! [`SourceLocation`]; a call also has a [`CallSiteInfo`], and an instruction that a [`DebugRef`] names has an
//! [`InstrNumber`]. Passes change the function through [`Function`], or simply despawn entities: component hooks
//! keep every index right either way.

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
mod stage;
mod tables;
mod types;
mod uses;
mod verify;

pub use assembly::{Assembly, AssemblyOperand, Binding};
pub use bevy_ecs;
pub use bevy_ecs::entity::Entity;
pub use body::Anchor;
pub use call::{
    CallSiteInfo, CallingConvention, DeoptState, ForwardedArgument, Origin, Parameter, Passing, Recorded, Signature,
};
pub use condition::Condition;
pub use debug::{
    Absence, Assignment, DebugOperand, DebugRef, Fate, InstrNumber, NumberedValue, Place, SourceLocation, SourcePoint,
};
pub use edit::{Builder, Function, Position};
pub use fault::Fault;
pub use flow::{Dominators, Flow, LoopId, Loops};
pub use formula::{Formula, Operator, Step};
pub use ids::{
    AssemblyId, Block, ExpressionId, FrameSlot, GlobalId, HandlerId, MetadataId, SignatureId, Symbol, SystemId,
    TextOffset, Value,
};
pub use instruction::{Flags, Instruction, Operand};
pub use opcode::{Computes, Effects, Opcode, OpcodeInfo, OperandKind};
pub use register::{Register, Unit, UnitSet};
pub use stage::{Pipeline, Stage, SystemEntry, Worker};
pub use tables::{BlockFacts, Clause, Frame, FrameObject, FrameObjectKind, Interner, Tables};
pub use types::{Type, sign_extend, zero_extend};
pub use verify::verify;
