//! The core of the Clew compiler back end. It knows no architecture and no file format.
//!
//! A function lives in a bevy_ecs `World`. Each instruction is an entity with an [`Instruction`] and a
//! [`SourceLocation`]; a call also has a [`CallSiteInfo`], and an instruction that a [`DebugRef`] names has an
//! [`InstrNumber`]. Systems change the function through an [`Edit`], or simply despawn entities: component hooks
//! keep every index right either way.
//!
//! Use it through `clew_systems::engine`. Items that the documentation hides serve Clew's own crates and may change.

mod assembly;
mod call;
mod condition;
mod debug;
mod fault;
mod flow;
mod formula;
mod frame;
mod function;
pub mod generic;
mod ids;
mod instruction;
#[cfg(test)]
mod model_test;
mod opcode;
mod register;
mod signature;
mod stage;
mod system;
mod tables;
mod timings;
mod types;
mod verify;

pub use bevy_ecs;
pub use bevy_ecs::entity::Entity;
pub use call::{CallSiteInfo, DeoptState, ForwardedArgument, Patchpoint, Recorded, ValueKind};
pub use condition::Condition;
use debug::ComparisonLocation;
pub use debug::{
    Absence, Assignment, DebugOperand, DebugRef, InstrNumber, NumberedValue, Place, SourceLocation, SourcePoint,
};
pub use fault::Fault;
pub use flow::{Dominators, Flow, LoopId, Loops};
pub use frame::{Exposure, Frame, FrameObject, FrameObjectKind};
pub use function::{Anchor, Builder, Code, Edit, EditInPlace, Function, Position};
pub use ids::{Block, ExpressionId, FrameSlot, GlobalId, HandlerId, MetadataId, Symbol, SystemId, TextOffset, Value};
pub use instruction::{Flags, Instruction, Operand};
pub use opcode::{Effects, Opcode, OpcodeInfo};
pub use register::{Register, Unit, UnitSet};
pub use signature::{CallingConvention, Origin, Parameter, Passing, Signature};
pub use stage::Stage;
pub use system::SystemEntry;
pub use tables::BlockFacts;
pub use timings::Timings;
pub use types::Type;
pub use verify::verify;
// What only Clew's own readers, targets and driver need.
#[doc(hidden)]
pub use {
    assembly::{Assembly, AssemblyOperand, Binding},
    debug::{Fate, SourceAtom},
    formula::{Formula, Operator, Step},
    function::{CopiedBody, CopiedInstruction, PastedBody, commit},
    ids::{AssemblyId, IntrinsicId, SignatureId},
    opcode::{Computes, OperandKind},
    tables::{Clause, Interner, Tables},
    timings::BudgetNotes,
    types::{sign_extend, zero_extend},
};
