//! The components that travel with a call.

use bevy_ecs::component::Component;
use smallvec::SmallVec;

use crate::generic::G_CALL;
use crate::{Block, HandlerId, Instruction, Operand, Register, Symbol, Type};

/// The facts of one call. Every call has this, and nothing else does.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable, storage = "SparseSet")]
pub struct CallSiteInfo {
    /// The function that is called, however its address is reached; `None` for an indirect call. Edits of the
    /// instruction keep it true.
    pub callee: Option<Symbol>,
    /// Which register forwards which argument. Empty until the call is lowered.
    pub arguments: SmallVec<[ForwardedArgument; 6]>,
    /// The type ids of the functions that an indirect call may reach. None, or 0, means any function.
    pub callee_types: SmallVec<[u64; 1]>,
    /// Where an exception from the call goes. The block has no other predecessor.
    pub landing_pad: Option<Block>,
    /// The exceptions that the landing pad catches; `None` if it only cleans up.
    pub handler: Option<HandlerId>,
}

impl CallSiteInfo {
    /// This record for a call that has become `call`, and goes to `callee`.
    pub(crate) fn restated(mut self, call: &Instruction, callee: Option<Symbol>) -> Self {
        if callee != self.callee {
            self.callee = callee;
            self.callee_types.clear();
        }
        let passed = call.read_units();
        self.arguments.retain(|argument| passed.contains(argument.register.unit));
        self
    }
}

/// The function that a call names as its target operand.
pub(crate) fn named_callee(call: &Instruction) -> Option<Symbol> {
    match call.input(usize::from(call.opcode == G_CALL)) {
        Operand::Symbol { symbol: symbol @ (Symbol::Global(_) | Symbol::External(_)), offset: 0, .. } => Some(symbol),
        _ => None,
    }
}

/// An argument that is passed in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForwardedArgument {
    /// Its position among the parts that the arguments are split into, as llc counts.
    pub argument: u16,
    /// The register, at the width of the argument.
    pub register: Register,
}

/// Makes a call a statepoint: a stack map records where the values that end its inputs are while it runs.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable, storage = "SparseSet")]
pub struct DeoptState {
    /// The id of the record.
    pub id: u64,
    /// If not zero, this many bytes of nop stand in for the call.
    pub patch_bytes: u32,
    /// Whether it only marks a point, as `llvm.experimental.stackmap` does. Nothing is called, and the record is
    /// for the start of any nops.
    pub is_marker: bool,
    /// What makes it an `llvm.experimental.patchpoint`, whose record is for the start of its `patch_bytes` too.
    pub patchpoint: Option<Patchpoint>,
    /// There is one trailing input for each.
    pub values: Vec<Recorded>,
}

impl DeoptState {
    /// Whether the call instruction is left out.
    #[doc(hidden)]
    pub fn replaces_call(&self) -> bool {
        self.is_marker || self.patchpoint.is_some() || self.patch_bytes != 0
    }

    /// The index of the first recorded value among the inputs of its call.
    pub fn first_input(&self, call: &Instruction) -> usize {
        call.inputs().len() - self.values.len()
    }
}

/// An area of code for a runtime to overwrite, which may start out with a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Patchpoint {
    /// The address that it calls, or 0.
    pub address: u64,
    /// Whether it calls the callee of its [`CallSiteInfo`] instead.
    pub has_callee: bool,
    /// Whether it has `anyregcc`, so that its record starts with the registers of its result and its arguments.
    pub is_in_any_registers: bool,
}

/// What one of a statepoint's trailing inputs stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    /// The type of the value.
    pub ty: Type,
    /// What the IR's type says of it besides.
    pub kind: ValueKind,
    /// Whether the input is a frame object that holds the value, because no register does or a collector may change
    /// it. Otherwise the input is the value, and once allocated a spill slot stands for what it holds.
    pub is_stored: bool,
}

impl Recorded {
    /// An input that is itself the value.
    pub fn value(ty: Type, kind: ValueKind) -> Self {
        Self { ty, kind, is_stored: false }
    }

    /// The type of the input, unless that is only where the value is.
    pub fn value_type(self) -> Option<Type> {
        if self.is_stored { None } else { Some(self.ty) }
    }
}

/// What a recorded value, or each of its lanes, is to a runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// An integer or a float.
    Number,
    /// A pointer that no collector follows.
    Pointer,
    /// A pointer into address space 1, which is the collector's.
    Managed,
}
