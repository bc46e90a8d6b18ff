//! Reads phis and terminators. `edges.rs` emits the terminators once every block is known.

use clew_engine::generic::G_PARAMETERS;
use clew_engine::{Block, Fault, Instruction, Operand, SourceLocation, TextOffset, Type};
use clew_module::metadata::Node;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::exceptions::Pad;
use super::locals::LocalId;
use super::{Leaves, Loader, Typed};
use crate::types::IrType;
use crate::{Result, operators};

/// A label where a terminator names it.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub label: LocalId,
    pub position: TextOffset,
}

pub(super) enum Terminator {
    Unreachable,
    Return(Leaves),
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

/// What one predecessor passes to the phis of a block.
#[derive(Default)]
pub(super) struct Incoming {
    /// The type of each value, and where it is written.
    pub values: SmallVec<[(IrType, TextOffset); 2]>,
    /// Where the first phi names the predecessor.
    pub position: TextOffset,
    pub is_taken: bool,
}

#[derive(Default)]
pub(super) struct Control<'module> {
    /// By block; the blocks of the IR are the first to be made.
    pub exits: Vec<Exit<'module>>,
    /// The label of each of those.
    pub labels: Vec<LocalId>,
    /// Where each phi of a block is.
    pub phis: FxHashMap<Block, SmallVec<[TextOffset; 2]>>,
    /// The blocks that start with a `landingpad`.
    pub pads: FxHashMap<Block, Pad>,
    /// By predecessor and block.
    pub incoming: FxHashMap<(LocalId, Block), Incoming>,
}

impl<'module> Control<'module> {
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

impl Loader<'_, '_> {
    /// Reads the phis that start a block, which become its parameters.
    pub(super) fn phis(&mut self) -> Result<()> {
        let (mut parameters, mut positions, mut location) = (Vec::new(), SmallVec::new(), None);
        loop {
            let (start, name) = (self.input.cursor, self.result_name()?);
            let text = self.input.position();
            if !self.input.eat_word("phi") {
                self.input.cursor = start;
                break;
            }
            if self.block == self.function.entry() {
                return Err(Fault::input(text, "the entry block can't have a phi"));
            }
            operators::flags(&mut self.input);
            let ty = self.input.ty()?;
            self.input.types.sized(ty, text)?;
            self.phi_entries(ty, positions.len())?;
            location.get_or_insert(SourceLocation { point: self.attachments()?.point, text });
            let local = self.local_to_define(name, start.position())?;
            let promised = &self.locals[local];
            let leaves = if promised.ty == ty { promised.leaves.clone() } else { self.new_values(ty, text)? };
            parameters.extend_from_slice(&leaves);
            positions.push(text);
            self.bind(local, start.position(), Typed { ty, leaves })?;
        }
        if let Some(location) = location {
            self.control.phis.insert(self.block, positions);
            self.pending.extend((!parameters.is_empty()).then(|| Instruction::new(G_PARAMETERS, &parameters, &[])));
            self.flush(location);
        }
        Ok(())
    }

    /// Notes where the values of the block's phi number `index` are written.
    fn phi_entries(&mut self, ty: IrType, index: usize) -> Result<()> {
        while self.input.eat(b'[') {
            let value = self.input.position();
            self.input.skip_item()?;
            let text = self.input.since(value);
            self.input.expect(b',')?;
            let (position, label) = (self.input.position(), self.local()?);
            self.input.expect(b']')?;
            let incoming = self.control.incoming.entry((label, self.block));
            let values = &mut incoming.or_insert_with(|| Incoming { position, ..Incoming::default() }).values;
            if let Some(&(_, earlier)) = values.get(index) {
                let mut cursor = self.input.cursor;
                cursor.seek(earlier);
                cursor.skip_item()?;
                if cursor.since(earlier) != text {
                    return Err(self.locals.fault(label, position, "is given two different values"));
                }
            } else if values.len() == index {
                values.push((ty, value));
            } else {
                return Err(self.locals.fault(label, position, "is missing from an earlier phi of this block"));
            }
            if !self.input.eat_operand_comma() {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn terminate(&mut self, terminator: Terminator) -> Result<Typed> {
        self.control.exits.push(Exit { terminator, location: SourceLocation::default(), profile: None });
        Ok(Typed::nothing())
    }

    #[inline]
    pub(super) fn target(&mut self) -> Result<Target> {
        self.input.expect_word("label")?;
        Ok(Target { position: self.input.position(), label: self.local()? })
    }

    #[inline]
    fn next_target(&mut self) -> Result<Target> {
        self.input.expect(b',')?;
        self.target()
    }

    pub(super) fn unreachable(&mut self) -> Result<Typed> {
        self.terminate(Terminator::Unreachable)
    }

    pub(super) fn exit_with_value(&mut self) -> Result<Typed> {
        let ty = self.prototype.result.0;
        self.input.expect_type(ty)?;
        let leaves = if ty == IrType::Void { Leaves::new() } else { self.value(ty)? };
        self.terminate(Terminator::Return(leaves))
    }

    pub(super) fn branch(&mut self) -> Result<Typed> {
        let terminator = if self.input.peek() == b'l' {
            Terminator::Jump(self.target()?)
        } else {
            let choice = self.operand_with_type(IrType::Number(Type::I1))?;
            Terminator::Branch { choice, targets: [self.next_target()?, self.next_target()?] }
        };
        self.terminate(terminator)
    }

    pub(super) fn switch(&mut self) -> Result<Typed> {
        let (ty, value) = self.integer_operand()?;
        let (mut targets, mut cases, mut seen) =
            (vec![self.next_target()?], Vec::new(), rustc_hash::FxHashSet::default());
        self.input.expect(b'[')?;
        while !self.input.eat(b']') {
            self.input.expect_type(IrType::Number(ty))?;
            let (position, case) = (self.input.position(), self.input.constant(IrType::Number(ty))?);
            let words = (0..ty.bits().div_ceil(64) as usize).map(|index| case.word(index));
            match words.collect::<Option<SmallVec<[u64; 2]>>>().map(|words| seen.insert(words)) {
                Some(true) => cases.push(super::operands::defined(self.materialise(ty, &case))),
                Some(false) => return Err(Fault::input(position, "this switch has that case already")),
                None => return Err(Fault::input(position, "a case must be a number")),
            }
            targets.push(self.next_target()?);
        }
        self.terminate(Terminator::Switch { ty, value, cases, targets })
    }

    pub(super) fn indirect_branch(&mut self) -> Result<Typed> {
        let (pointer, mut targets) = (self.pointer_operand()?, Vec::new());
        self.input.expect(b',')?;
        self.input.expect(b'[')?;
        while self.input.has_item(b']', targets.is_empty())? {
            targets.push(self.target()?);
        }
        self.terminate(Terminator::Indirect { pointer, targets })
    }
}
