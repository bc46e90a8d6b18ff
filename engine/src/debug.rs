//! Debug information: source locations, instruction numbers, debug refs, and what became of numbered values.

use std::borrow::Cow;
use std::num::{NonZeroU8, NonZeroU32};

use bevy_ecs::component::Component;
use smallvec::SmallVec;

use crate::{ExpressionId, Formula, FrameSlot, MetadataId, Opcode, Register, Symbol, SystemId, TextOffset};

/// A place in the source program: the content of a `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourcePoint {
    /// The line, or 0 for code with no one place.
    pub line: u32,
    /// The column, or 0.
    pub column: u32,
    /// The subprogram or lexical block.
    pub scope: MetadataId,
    /// The `DILocation` of the call that the scope was inlined at.
    pub inlined_at: Option<MetadataId>,
}

/// Where an instruction came from.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLocation {
    /// Its place in the source program.
    pub point: Option<SourcePoint>,
    /// Its place in Clew's input, for errors.
    pub text: TextOffset,
}

/// Where the comparison came from that a generic branch or select has taken in, if that is another line. Selection
/// makes it an instruction of its own again.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable, storage = "SparseSet")]
pub(crate) struct ComparisonLocation(pub SourceLocation);

/// A step of the source program that a debugger should stop at once: `atomGroup` and `atomRank` of a `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceAtom {
    /// Tells it from the others of its inlined instance.
    pub group: NonZeroU32,
    /// The instruction with the lowest rank stands for the atom.
    pub rank: NonZeroU8,
}

impl SourceAtom {
    /// `None` if either is 0, which means no atom, or is out of range.
    #[inline]
    pub fn new(group: i64, rank: i64) -> Option<Self> {
        Some(Self { group: NonZeroU32::new(group.try_into().ok()?)?, rank: NonZeroU8::new(rank.try_into().ok()?)? })
    }
}

/// The number by which debug refs name an instruction. It can't be made or cloned: ask
/// [`Function::request_number`](crate::Function::request_number).
#[derive(Component, Debug, PartialEq, Eq)]
#[component(immutable, storage = "SparseSet")]
pub struct InstrNumber(pub(crate) u32);

impl InstrNumber {
    /// The number; the first is 1.
    pub fn get(&self) -> u32 {
        self.0
    }
}

/// One result of a numbered instruction, or an [arrival](DebugRef::Arrival).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NumberedValue {
    /// The instruction's number.
    pub number: u32,
    /// Which of its results.
    pub result: u32,
}

impl NumberedValue {
    /// The operand index by which MIR names what a store to a slot stores, which is its result 0 here.
    #[doc(hidden)]
    pub const STORED_OPERAND: u32 = 1_000_000;
}

/// A value as debug information names it. It never counts as a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugOperand {
    /// No value, and why.
    Undefined(Absence),
    /// A result, wherever it is.
    Numbered(NumberedValue),
    /// An integer, sign-extended, or the bits of a float.
    Constant(i64),
    /// The address of a symbol plus an offset.
    Symbol(Symbol, i32),
    /// The address of a frame object plus an offset.
    Frame(FrameSlot, i32),
    /// Whatever the register holds at this point, as `DBG_VALUE` has it.
    Register(Register),
}

/// Why a debug operand has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Absence {
    /// The input says so, at that place.
    Stated(TextOffset),
    /// The input has a value there that no operand can name, such as an aggregate.
    Unnameable(TextOffset),
    /// The store at that place is apart from its assignment, so memory and source are out of step.
    MovedStore(TextOffset),
    /// The instruction at that place may write a variable that has lost a store, so its memory can't be trusted.
    DeletedStore(TextOffset),
    /// A system made an edit that the value couldn't follow.
    Withdrawn(SystemId),
}

/// A statement for the debugger, anchored before an instruction or at a block's end. It emits no code.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
pub enum DebugRef {
    /// From here on a variable has this value.
    Assignment(Assignment),
    /// A source label is here.
    Label {
        /// The `DILabel`.
        label: MetadataId,
        /// Gives the inlined instance.
        point: SourcePoint,
    },
    /// What is in a register or slot as its block starts is result 0 of `number`: LLVM's `DBG_PHI`.
    Arrival {
        /// A number that no instruction has.
        number: u32,
        /// Where the value is.
        place: Place,
    },
}

/// A register, or a spill slot and how many of its bytes count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A register.
    Register(Register),
    /// The first bytes of a slot.
    Slot(FrameSlot, u8),
}

/// The value of a source variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// The `DILocalVariable`.
    pub variable: MetadataId,
    /// Gives the inlined instance.
    pub point: SourcePoint,
    /// A `DIExpression` over `values`, with the meaning that it has in `#dbg_value`: the address of a variable in
    /// memory ends in `DW_OP_deref`. Where the width of a value matters, `DW_OP_LLVM_convert` follows it.
    pub expression: ExpressionId,
    /// The operands of the expression.
    pub values: SmallVec<[DebugOperand; 1]>,
    /// Whether this holds throughout the variable's scope, wherever the ref is, as `#dbg_declare` does.
    pub is_declaration: bool,
}

/// What became of a numbered value whose instruction no longer defines it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Another result is the same value, or has it in its low bits.
    Substituted {
        /// That result.
        by: NumberedValue,
        /// How many of its low bits, if not all.
        narrowed_to: Option<u16>,
    },
    /// It can be computed from values that remain.
    Restated(Formula<DebugOperand>),
    /// It lives in parts, each given with its width in bits, lowest first.
    Split(Vec<(DebugOperand, u16)>),
    /// It is gone.
    Lost {
        /// The system that erased it.
        system: Cow<'static, str>,
        /// What computed it.
        opcode: Opcode,
    },
}
