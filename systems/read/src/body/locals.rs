//! The names of a function's values and blocks, and the checks that each use has a definition that dominates it.

use std::borrow::Cow;

use clew_engine::generic::G_BITCAST;
use clew_engine::{Block, Dominators, Fault, Flow, Function, Instruction, TextOffset, index_type};
use rustc_hash::FxHashMap;

use super::{Leaves, Loader, Typed};
use crate::Result;
use crate::cursor::decimal;
use crate::types::IrType;

index_type! {
    /// A named or numbered value or block.
    pub(super) LocalId
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name<'text> {
    Number(u64),
    Text(Cow<'text, [u8]>),
}

pub(super) struct Local<'text> {
    name: Name<'text>,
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
    /// By number, for those below `dense_limit`.
    numbered: Vec<Option<LocalId>>,
    dense_limit: u64,
    named: FxHashMap<Name<'text>, LocalId>,
    next_number: u64,
    uses: Vec<Use>,
}

impl<'text> Locals<'text> {
    pub fn new(body_bytes: usize) -> Self {
        let (all, numbered) = (Vec::with_capacity(body_bytes / 96), Vec::with_capacity(body_bytes / 64));
        Self {
            all,
            numbered,
            dense_limit: body_bytes as u64,
            named: FxHashMap::default(),
            next_number: 0,
            uses: Vec::with_capacity(body_bytes / 256),
        }
    }

    /// The local of that name, which is new if this is its first mention.
    #[inline]
    fn mention(&mut self, name: Name<'text>, position: TextOffset) -> LocalId {
        let fresh = LocalId::new(self.all.len());
        let id = match name {
            Name::Number(number) if number < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(number as usize + 64, None);
                }
                *self.numbered[number as usize].get_or_insert(fresh)
            }
            _ => {
                if self.named.is_empty() {
                    self.named.reserve(self.all.capacity());
                }
                *self.named.entry(name.clone()).or_insert(fresh)
            }
        };
        if id == fresh {
            let (ty, leaves) = (IrType::Void, Leaves::new());
            self.all.push(Local { name, ty, leaves, block: None, awaits_return: false, first_use: position });
        }
        id
    }

    /// The block that a label of that name starts.
    pub fn block_named(&mut self, name: &'text [u8], position: TextOffset) -> Result<Block> {
        let text = Name::Text(name.into());
        let name = decimal(name).filter(|_| !self.named.contains_key(&text)).map_or(text, Name::Number);
        let label = self.mention(name, position);
        self.block(label, position)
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
                Name::Number(number) => format!("`%{number}` {problem}"),
                Name::Text(text) => format!("`%{}` {problem}", String::from_utf8_lossy(text)),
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

impl<'load> Loader<'load, '_> {
    #[inline(always)]
    fn name(&mut self) -> Result<Name<'load>> {
        self.input.short_number_after(b"%").map_or_else(|| self.any_name(), |number| Ok(Name::Number(number.into())))
    }

    fn any_name(&mut self) -> Result<Name<'load>> {
        if self.input.peek() == b'%' && self.input.peek_ahead(1).is_ascii_digit() {
            self.input.advance(1);
            return self.input.unsigned().map(Name::Number);
        }
        self.input.name(b'%').map(Name::Text)
    }

    #[inline]
    pub(super) fn optional_name(&mut self) -> Result<Option<Name<'load>>> {
        (self.input.peek() == b'%').then(|| self.name()).transpose()
    }

    /// Reads `%name =` if it is there.
    #[inline]
    pub(super) fn result_name(&mut self) -> Result<Option<Name<'load>>> {
        let name = self.optional_name()?;
        if name.is_some() {
            self.input.expect(b'=')?;
        }
        Ok(name)
    }

    /// Reads `%name`, without counting that as a use.
    #[inline]
    pub(super) fn local(&mut self) -> Result<LocalId> {
        let position = self.input.position();
        let name = self.name()?;
        if let Name::Number(number) = name
            && let Some(&Some(known)) = self.locals.numbered.get(number as usize)
        {
            return Ok(known);
        }
        Ok(self.locals.mention(name, position))
    }

    /// Reads the label of the current block, or numbers the block if it has none.
    pub(super) fn label(&mut self) -> Result<()> {
        let (position, mut ahead) = (self.input.position(), self.input.cursor);
        let name = match ahead.peek() {
            b'"' => Name::Text(ahead.string()?),
            _ => decimal(ahead.peek_word()).map_or(Name::Text(ahead.word().into()), Name::Number),
        };
        let is_labelled = ahead.position() != position && ahead.eat(b':');
        if is_labelled {
            self.input.cursor = ahead;
        }
        let label = self.local_to_define(Some(name).filter(|_| is_labelled), position)?;
        self.control.labels.push(label);
        self.bind(label, position, Typed { ty: IrType::Label, leaves: Leaves::new() })
    }

    /// Reads `%name` as a use of a value of type `ty`.
    #[inline]
    pub(super) fn use_local(&mut self, ty: IrType) -> Result<&Leaves> {
        let (position, local) = (self.input.position(), self.local()?);
        if self.locals[local].ty != ty {
            if self.locals[local].ty != IrType::Void {
                self.input.types.require(self.locals[local].ty, ty, position)?;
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

    /// Defines a local that no instruction can have used yet.
    pub(super) fn define(&mut self, name: Option<Name<'load>>, position: TextOffset, value: Typed) -> Result<()> {
        let local = self.local_to_define(name, position)?;
        self.bind(local, position, value)
    }

    /// The local that a definition names. One without a name takes the next number.
    #[inline]
    pub(super) fn local_to_define(&mut self, name: Option<Name<'load>>, position: TextOffset) -> Result<LocalId> {
        let name = name.unwrap_or(Name::Number(self.locals.next_number));
        let number = if let Name::Number(number) = name { Some(number) } else { None };
        let local = self.locals.mention(name, position);
        if self.locals[local].block.is_some() {
            return Err(self.locals.fault(local, position, "is defined twice"));
        }
        if let Some(number) = number {
            if number < self.locals.next_number {
                return Err(self.locals.fault(local, position, "is out of order: numbers must rise"));
            }
            self.locals.next_number = number.saturating_add(1);
        }
        Ok(local)
    }

    /// Makes the pending instructions define the values that earlier uses of `local` were given. Values from
    /// `first_value` on were made by this statement.
    #[inline]
    pub(super) fn adopt_forward_values(&mut self, local: LocalId, result: &mut Typed, first_value: usize) {
        if self.locals[local].ty == result.ty {
            self.redefine_as_promised(local, result, first_value);
        }
    }

    #[cold]
    fn redefine_as_promised(&mut self, local: LocalId, result: &mut Typed, first_value: usize) {
        for (index, promised) in self.locals[local].leaves.clone().into_iter().enumerate() {
            let actual = result.leaves[index];
            let is_own = actual.value().is_some_and(|value| value.index() >= first_value)
                && self.pending.iter().any(|instruction| instruction.results().contains(&actual));
            if is_own {
                let operands = self.pending.iter_mut().flat_map(Instruction::operands_mut).chain(&mut result.leaves);
                operands.filter(|operand| **operand == actual).for_each(|operand| *operand = promised);
            } else if let Some(value) = promised.value() {
                let copy = Instruction::new(G_BITCAST, &[promised], &[super::operands::defined(actual)]);
                self.pending.push(copy.with_type(self.function.type_of(value)));
            }
        }
    }

    #[inline]
    pub(super) fn bind(&mut self, local: LocalId, position: TextOffset, value: Typed) -> Result<()> {
        let record = &mut self.locals.all[local.index()];
        if record.ty != IrType::Void && record.ty != value.ty {
            let (used, defined) = (self.input.types.display(record.ty), self.input.types.display(value.ty));
            return Err(self.locals.fault(local, position, &format!("has type `{defined}`, but was used as `{used}`")));
        }
        (record.ty, record.leaves, record.block) = (value.ty, value.leaves, Some(self.block));
        record.awaits_return = self.control.is_terminated(self.block);
        Ok(())
    }
}
