//! A function's values and labels, and the checks that each use has a definition that dominates it.

use std::borrow::Cow;

use clew_engine::generic::G_BITCAST;
use clew_engine::{Block, Dominators, Fault, Flow, Function, Instruction, TextOffset, index_type};
use clew_module::types::IrType;

use super::operands::defined;
use super::{Leaves, Translator, Typed};
use crate::Result;

index_type! {
    /// A value or a label of the body. It may be used before it is defined.
    pub LocalId
}

/// What errors call a local.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum LocalName<'input> {
    Number(u64),
    Text(Cow<'input, [u8]>),
}

pub(super) struct Local<'text> {
    name: LocalName<'text>,
    /// `Void` while only debug records have named it.
    pub ty: IrType,
    /// Before its definition, the values that the definition must define.
    pub leaves: Leaves,
    /// Where it is defined; a label's own block.
    pub block: Option<Block>,
    /// Whether an `invoke` defines it, and so only on the way out of its block that returns.
    awaits_return: bool,
    first_use: TextOffset,
}

/// A use that its definition may not dominate.
struct Use {
    local: LocalId,
    block: Block,
    is_before_definition: bool,
    position: TextOffset,
}

pub(super) struct Locals<'text> {
    all: Vec<Local<'text>>,
    uses: Vec<Use>,
}

impl Locals<'_> {
    pub fn with_capacity(instructions: usize) -> Self {
        Self { all: Vec::with_capacity(instructions), uses: Vec::with_capacity(instructions / 2) }
    }

    pub fn block(&self, label: LocalId, position: TextOffset) -> Result<Block> {
        match self[label] {
            Local { ty: IrType::Label, block: Some(block), .. } => Ok(block),
            Local { block: Some(_), .. } => Err(self.fault(label, position, "is not a label")),
            _ => Err(self.fault(label, position, "is not defined")),
        }
    }

    /// Checks, once all blocks have their terminators, that every use has a definition that dominates it.
    pub fn check(&self, function: &Function) -> Result<()> {
        if let Some(index) = self.all.iter().position(|local| local.block.is_none()) {
            return Err(self.fault(LocalId::new(index), self.all[index].first_use, "is not defined"));
        }
        if self.uses.is_empty() {
            return Ok(());
        }
        let flow = Flow::of(function);
        let dominators = Dominators::of(&flow);
        let is_dominated = |used: &Use| match self[used.local].block {
            Some(home) if self[used.local].awaits_return => {
                let edge = function.last(home).and_then(|jump| function.instruction(jump).input(0).block());
                edge.is_some_and(|edge| edge == used.block || dominators.dominates(edge, used.block))
            }
            Some(home) if home != used.block => dominators.dominates(home, used.block),
            _ => !used.is_before_definition,
        };
        match self.uses.iter().find(|used| !is_dominated(used) && flow.rank(used.block).is_some()) {
            Some(used) => Err(self.fault(used.local, used.position, "is used where its definition doesn't dominate")),
            None => Ok(()),
        }
    }

    #[cold]
    pub fn fault(&self, local: LocalId, position: TextOffset, problem: &str) -> Fault {
        Fault::input(
            position,
            match &self[local].name {
                LocalName::Number(number) => format!("`%{number}` {problem}"),
                LocalName::Text(text) => format!("`%{}` {problem}", String::from_utf8_lossy(text)),
            },
        )
    }
}

impl<'text> std::ops::Index<LocalId> for Locals<'text> {
    type Output = Local<'text>;

    #[inline]
    fn index(&self, local: LocalId) -> &Local<'text> {
        &self.all[local.index()]
    }
}

impl<'load> Translator<'load, '_> {
    /// A local that is first mentioned at `position`, and must be defined by the end.
    #[inline]
    pub fn new_local(&mut self, name: LocalName<'load>, position: TextOffset) -> LocalId {
        let (ty, leaves) = (IrType::Void, Leaves::new());
        self.locals.all.push(Local { name, ty, leaves, block: None, awaits_return: false, first_use: position });
        LocalId::new(self.locals.all.len() - 1)
    }

    /// An error that names a local, which `problem` follows.
    pub fn local_fault(&self, local: LocalId, position: TextOffset, problem: &str) -> Fault {
        self.locals.fault(local, position, problem)
    }

    /// Fails if a local has its definition already.
    #[inline]
    pub fn require_undefined(&self, local: LocalId, position: TextOffset) -> Result<()> {
        match self.locals[local].block {
            Some(_) => Err(self.locals.fault(local, position, "is defined twice")),
            None => Ok(()),
        }
    }

    /// Notes a use of a local as a value of type `ty`.
    #[inline]
    pub(super) fn use_local(&mut self, local: LocalId, ty: IrType, position: TextOffset) -> Result<&Leaves> {
        if self.locals[local].ty != ty {
            if self.locals[local].ty != IrType::Void {
                self.types.require(self.locals[local].ty, ty, position)?;
            }
            let leaves = self.new_values(ty, position)?;
            let record = &mut self.locals.all[local.index()];
            (record.ty, record.leaves) = (ty, leaves);
        }
        let home = self.locals[local].block;
        if home != Some(self.block) && home != Some(self.function.entry()) || self.locals[local].awaits_return {
            self.locals.uses.push(Use { local, block: self.block, is_before_definition: home.is_none(), position });
        }
        Ok(&self.locals[local].leaves)
    }

    /// Makes the pending instructions define the values that earlier uses of `local` were given.
    #[inline]
    pub(super) fn adopt_forward_values(&mut self, local: LocalId, result: &mut Typed) {
        if self.locals[local].ty == result.ty && self.locals[local].block.is_none() {
            self.redefine_as_promised(local, result);
        }
    }

    #[cold]
    fn redefine_as_promised(&mut self, local: LocalId, result: &mut Typed) {
        for (index, promised) in self.locals[local].leaves.clone().into_iter().enumerate() {
            let actual = result.leaves[index];
            let is_own = actual.value().is_some_and(|value| value.index() >= self.first_value)
                && self.pending.iter().any(|instruction| instruction.results().contains(&actual));
            if is_own {
                let operands = self.pending.iter_mut().flat_map(Instruction::operands_mut).chain(&mut result.leaves);
                operands.filter(|operand| **operand == actual).for_each(|operand| *operand = promised);
            } else if let Some(value) = promised.value() {
                let copy = Instruction::new(G_BITCAST, &[promised], &[defined(actual)]);
                self.pending.push(copy.with_type(self.function.type_of(value)));
            }
        }
    }

    #[inline]
    pub(super) fn bind(&mut self, local: LocalId, position: TextOffset, ty: IrType, leaves: Leaves) -> Result<()> {
        self.require_undefined(local, position)?;
        let record = &mut self.locals.all[local.index()];
        if record.ty != IrType::Void && record.ty != ty {
            let (used, defined) = (self.types.display(record.ty), self.types.display(ty));
            return Err(self.locals.fault(local, position, &format!("has type `{defined}`, but was used as `{used}`")));
        }
        (record.ty, record.leaves, record.block) = (ty, leaves, Some(self.block));
        record.awaits_return = self.control.ends_in_invoke(self.block);
        Ok(())
    }
}
