//! Takes in terminators. `edges.rs` emits them once every block is known.

use clew_engine::{Block, Fault, Operand, SourceLocation, TextOffset, Type};
use clew_module::metadata::Node;
use clew_module::types::IrType;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::exceptions::Pad;
use super::operands::defined;
use super::{Input, Leaves, LocalId, Translator, Typed};
use crate::Result;
use crate::constants::TypedConstant;

/// One case of a `switch`.
pub struct Case {
    pub value: TypedConstant,
    pub target: Target,
}

/// A label where a terminator names it.
#[derive(Clone, Copy)]
pub struct Target {
    pub label: LocalId,
    pub position: TextOffset,
}

pub(super) enum Terminator {
    Unreachable,
    Return(Leaves),
    /// With the inputs of a `G_RESUME`.
    Resume([Operand; 3]),
    Jump(Target),
    Branch {
        choice: Operand,
        targets: [Target; 2],
    },
    /// The default is the first target.
    Switch {
        ty: Type,
        value: Operand,
        cases: Vec<Operand>,
        targets: Vec<Target>,
    },
    Indirect {
        pointer: Operand,
        targets: Vec<Target>,
    },
    Invoke {
        /// False for an intrinsic that needs no call, and so can't unwind.
        is_call: bool,
        normal: Target,
        unwind: Target,
    },
}

/// How a block of the IR ends.
pub(super) struct Exit<'module> {
    pub terminator: Terminator,
    pub location: SourceLocation,
    pub profile: Option<Node<'module>>,
}

#[derive(Default)]
pub(super) struct Control<'module> {
    /// By block; the blocks of the IR are the first to be made.
    pub exits: Vec<Exit<'module>>,
    /// The label of each of those.
    pub labels: Vec<LocalId>,
    /// The blocks that start with a `landingpad`.
    pub pads: FxHashMap<Block, Pad>,
    /// The labels whose address is taken, each with the index of its symbol.
    pub taken: Vec<(Target, u32)>,
}

impl<'module> Control<'module> {
    pub fn ends_in_invoke(&self, block: Block) -> bool {
        matches!(self.exits.get(block.index()), Some(Exit { terminator: Terminator::Invoke { .. }, .. }))
    }

    #[inline]
    pub fn is_terminated(&self, block: Block) -> bool {
        block.index() < self.exits.len()
    }

    /// Gives a block's terminator what was attached to it, if that is the statement just read.
    #[inline]
    pub fn locate(&mut self, block: Block, location: SourceLocation, profile: Option<Node<'module>>) {
        if let Some(exit) = self.exits.get_mut(block.index()) {
            (exit.location, exit.profile) = (location, profile);
        }
    }
}

impl Translator<'_, '_> {
    pub(super) fn terminate(&mut self, terminator: Terminator) -> Typed {
        self.control.exits.push(Exit { terminator, location: SourceLocation::default(), profile: None });
        self.nothing()
    }

    /// Says that a label is the [`Symbol::BlockAddress`](clew_engine::Symbol::BlockAddress) of that index.
    pub fn take_address(&mut self, label: Target, index: u32) {
        self.control.taken.push((label, index));
    }

    pub fn unreachable(&mut self) -> Typed {
        self.terminate(Terminator::Unreachable)
    }

    /// `ret void`, whose `void` is at `position`.
    pub fn return_nothing(&mut self, position: TextOffset) -> Result<Typed> {
        self.return_value(Typed { ty: IrType::Void, leaves: Leaves::new(), position })
    }

    pub fn return_value(&mut self, mut value: Typed) -> Result<Typed> {
        self.types.require(value.ty, self.prototype.result.0, value.position)?;
        self.call_hooks(&self.definition.attributes().exit_hooks)?;
        if let Some(slot) = self.error_slot {
            value.leaves.push(self.load_word(slot, 0));
        }
        Ok(self.terminate(Terminator::Return(value.leaves)))
    }

    pub fn jump(&mut self, target: Target) -> Typed {
        self.terminate(Terminator::Jump(target))
    }

    /// Goes to the first target if `choice` is true.
    pub fn branch(&mut self, choice: Input, targets: [Target; 2]) -> Result<Typed> {
        let choice = self.of_type(choice, IrType::Number(Type::I1))?;
        Ok(self.terminate(Terminator::Branch { choice, targets }))
    }

    pub fn switch(&mut self, value: Input, default: Target, given: &[Case]) -> Result<Typed> {
        let (ty, value) = self.as_integer(value)?;
        let (mut targets, mut cases, mut seen) = (vec![default], Vec::new(), FxHashSet::default());
        for Case { value: case, target } in given {
            self.types.require(case.ty, IrType::Number(ty), case.position)?;
            let words: Option<SmallVec<[u64; 2]>> =
                (0..ty.bits().div_ceil(64) as usize).map(|index| case.constant.word(index)).collect();
            let words = words.ok_or_else(|| Fault::input(case.position, "a case must be a number"))?;
            if !seen.insert(words) {
                return Err(Fault::input(case.position, "this switch has that case already"));
            }
            cases.push(defined(self.materialise(ty, &case.constant)));
            targets.push(*target);
        }
        Ok(self.terminate(Terminator::Switch { ty, value, cases, targets }))
    }

    pub fn indirect_branch(&mut self, pointer: Input, targets: Vec<Target>) -> Result<Typed> {
        let pointer = self.as_pointer(pointer)?;
        Ok(self.terminate(Terminator::Indirect { pointer, targets }))
    }
}
