//! Statements of inline assembly, once each constraint has been settled.

use crate::{Type, Unit, UnitSet};

/// What an [`INLINEASM`](crate::generic::INLINEASM) instruction runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Assembly {
    /// The text, which names its operands as LLVM IR does: `$0` or `${0:k}`.
    pub template: String,
    /// Whether that is in the target's second dialect, which is Intel's.
    pub is_intel: bool,
    /// By the template's numbers. The outputs are the instruction's first results, and the others follow its first
    /// input, each in this order.
    pub operands: Vec<AssemblyOperand>,
    /// The other registers that it may leave changed.
    pub clobbers: UnitSet,
    /// Those that the template names besides. It may change them for a while, so no value stays in one.
    pub borrowed: UnitSet,
}

/// One operand of an [`Assembly`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AssemblyOperand {
    /// How the statement gets or gives it.
    pub binding: Binding,
    /// Its type, which a register holds.
    pub ty: Type,
    /// The register that it must be in.
    pub unit: Option<Unit>,
}

/// How a statement gets or gives an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// A register that is written once all inputs are read.
    Output,
    /// A register that may be written sooner.
    EarlyOutput,
    /// A register that is read.
    Input,
    /// An input in the register of the result at this index.
    Tied(u8),
    /// An immediate.
    Constant,
    /// Memory, whose address is an input in a register.
    Memory,
}

impl Assembly {
    /// The operands that are results.
    pub fn outputs(&self) -> impl Iterator<Item = &AssemblyOperand> {
        self.operands.iter().filter(|operand| operand.binding.is_output())
    }

    /// The operands that are inputs.
    pub fn inputs(&self) -> impl Iterator<Item = &AssemblyOperand> {
        self.operands.iter().filter(|operand| !operand.binding.is_output())
    }
}

impl Binding {
    /// Whether the operand is a result of the instruction.
    pub const fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::EarlyOutput)
    }
}
