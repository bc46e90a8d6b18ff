//! Emits the terminators. Only `G_BR` passes arguments, so any other edge into a block with phis gets a block of its own.

use clew_engine::generic::*;
use clew_engine::{Block, Condition, Fault, Flags, Operand, SourceLocation, Type};
use clew_module::metadata::{Item, Node};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Translator;
use super::control::{Exit, Target, Terminator};
use crate::Result;

type Blocks = SmallVec<[Block; 2]>;

impl Translator<'_, '_> {
    pub(super) fn emit_terminators(&mut self) -> Result<()> {
        self.name_taken_labels()?;
        let (mut signature, mut landed) = (None, Vec::new());
        for (index, Exit { terminator, location, profile }) in
            std::mem::take(&mut self.control.exits).into_iter().enumerate()
        {
            self.block = Block::new(index);
            match terminator {
                Terminator::Unreachable => drop(self.effect(G_UNREACHABLE, Type::NONE, &[])),
                Terminator::Return(mut inputs) => {
                    if signature.is_none() {
                        let own = self.own_signature()?;
                        signature = Some(self.function.tables_mut().signature(own));
                    }
                    inputs.insert_many(0, signature);
                    self.effect(G_RETURN, Type::NONE, &inputs);
                }
                Terminator::Resume(inputs) => drop(self.effect(G_RESUME, self.pointer, &inputs)),
                Terminator::Jump(target) => self.emit_jump(self.block, target)?,
                Terminator::Branch { targets: [first, second], .. } if first.label == second.label => {
                    self.emit_jump(self.block, first)?
                }
                Terminator::Branch { choice, targets } => {
                    let blocks = self.plain_edges(&targets, location, profile)?;
                    let flags = self.likelihood(choice, [blocks[0], blocks[1]]);
                    self.effect(G_BRCOND, Type::I1, &[choice, blocks[0].into()]).flags = flags;
                    self.effect(G_BR, Type::NONE, &[blocks[1].into()]);
                }
                Terminator::Switch { ty, value, cases, targets } => {
                    let blocks = self.plain_edges(&targets, location, profile)?;
                    self.emit_switch(ty, value, &cases, &blocks, location);
                }
                Terminator::Invoke { is_call, normal, unwind } => {
                    self.emit_unwind_edge(is_call, unwind, location)?;
                    let edge = self.edge_block(normal, location)?;
                    self.effect(G_BR, Type::NONE, &[edge.into()]);
                }
                Terminator::Indirect { pointer, targets } => {
                    self.emit_indirect(pointer, &targets, location, &mut landed)?
                }
            }
            self.flush(location);
        }
        landed.into_iter().for_each(|block| self.function.facts_mut(block).address = None);
        self.require_edges_of_phis()
    }

    /// Gives each block whose address is taken its symbol. An `indirectbr` then moves that to a landing block.
    fn name_taken_labels(&mut self) -> Result<()> {
        for (Target { label, position }, index) in std::mem::take(&mut self.control.taken) {
            let block = self.locals.block(label, position)?;
            if block == self.function.entry() {
                return Err(Fault::input(position, "the entry block's address can't be taken"));
            }
            self.function.facts_mut(block).address = Some(index);
        }
        Ok(())
    }

    fn destination(&self, target: Target) -> Result<Block> {
        let block = self.locals.block(target.label, target.position)?;
        if block == self.function.entry() {
            return Err(Fault::input(target.position, "nothing may branch to the entry block"));
        }
        if self.control.pads.contains_key(&block) {
            return Err(Fault::input(target.position, "only the unwind edge of an `invoke` may lead to a landing pad"));
        }
        Ok(block)
    }

    fn emit_jump(&mut self, from: Block, target: Target) -> Result<()> {
        self.jump_to(from, self.destination(target)?)
    }

    /// Adds the `G_BR` that takes the edge from the IR's block `from`, with the values of the target's phis.
    pub(super) fn jump_to(&mut self, from: Block, to: Block) -> Result<()> {
        let mut inputs: SmallVec<[Operand; 7]> = smallvec![to.into()];
        self.pass_to_phis(from, to, &mut inputs)?;
        self.effect(G_BR, Type::NONE, &inputs);
        Ok(())
    }

    /// A new block that does nothing but take an edge from the current one.
    fn edge_block(&mut self, target: Target, location: SourceLocation) -> Result<Block> {
        let from = self.block;
        self.block = self.function.new_block(Some(from), 1.0);
        self.emit_jump(from, target)?;
        // The branch stands for its atom. An edge that did too would make a debugger stop at the line twice.
        let has_atom = self.function.atom(location).is_some();
        self.flush(if has_atom { SourceLocation { text: target.position, ..location } } else { location });
        Ok(std::mem::replace(&mut self.block, from))
    }

    /// For each target, a block without parameters through which the current one reaches it.
    fn plain_edges(&mut self, targets: &[Target], location: SourceLocation, profile: Option<Node>) -> Result<Blocks> {
        let (mut blocks, mut made) = (Blocks::new(), FxHashMap::default());
        for &target in targets {
            let mut block = self.destination(target)?;
            if let Some(&edge) = made.get(&block) {
                block = edge;
            } else if self.phis.are_in(block) {
                let edge = self.edge_block(target, location)?;
                made.insert(block, edge);
                block = edge;
            }
            blocks.push(block);
        }
        if let Some(profile) = profile {
            self.note_weights(profile, &blocks);
        }
        Ok(blocks)
    }

    fn note_weights(&mut self, profile: Node, blocks: &[Block]) {
        let name = profile.items().next().and_then(|name| self.metadata.text(name));
        let weights = || {
            profile.items().filter_map(|item| if let Item::Integer(weight) = item { Some(weight as u32) } else { None })
        };
        if name.as_deref() == Some(b"branch_weights") && weights().count() == blocks.len() {
            let hints = &mut self.hints.0;
            for (&block, weight) in blocks.iter().zip(weights()) {
                *hints.entry((self.block, block)).or_default() += weight as f32;
            }
        }
    }

    /// What the optimiser keeps of a branch's weights, since those name blocks that it changes.
    fn likelihood(&self, choice: Operand, targets: [Block; 2]) -> Flags {
        const CLEAR_RATIO: f32 = 50.0;
        if !self.subtarget.meets_optimiser {
            return Flags::empty();
        }
        let is_likely = match targets.map(|target| self.hints.0.get(&(self.block, target))) {
            [Some(&taken), Some(&other)] => {
                (taken.max(other) > CLEAR_RATIO * taken.min(other)).then_some(taken > other)
            }
            _ => self.expected_choice(choice),
        };
        is_likely.map_or(Flags::empty(), |is_likely| if is_likely { Flags::LIKELY } else { Flags::UNLIKELY })
    }

    fn expected_choice(&self, choice: Operand) -> Option<bool> {
        if let Some(&expected) = self.expectations.get(&choice) {
            return Some(expected != 0);
        }
        let (_, test) = self.function.producer(choice).filter(|(_, test)| test.opcode == G_ICMP)?;
        let expected = *self.expectations.get(&test.input(1))?;
        test.input(0).condition()?.evaluate(expected, test.input(2).immediate()?, test.ty.bits())
    }

    fn emit_switch(&mut self, ty: Type, value: Operand, cases: &[Operand], blocks: &[Block], location: SourceLocation) {
        let (default, cases) = (blocks[0].into(), cases.iter().zip(&blocks[1..]));
        if ty.bits() <= 64 {
            let cases = cases.flat_map(|(&case, &block)| [case, block.into()]);
            self.effect(G_SWITCH, ty, &[value, default].into_iter().chain(cases).collect::<Vec<_>>());
            return;
        }
        for (&case, &block) in cases {
            let is_equal = self.convert(G_ICMP, ty, Type::I1, &[Condition::Equal.into(), value, case]);
            let next = self.function.new_block(Some(self.block), 1.0);
            self.effect(G_BRCOND, Type::I1, &[is_equal, block.into()]);
            self.effect(G_BR, Type::NONE, &[next.into()]);
            self.flush(location);
            self.block = next;
        }
        self.effect(G_BR, Type::NONE, &[default]);
    }

    /// Gives each target a landing block, and adds the targets to `landed`. `dispatch.rs` merges the landing blocks
    /// that several branches make for one target.
    fn emit_indirect(
        &mut self,
        pointer: Operand,
        targets: &[Target],
        location: SourceLocation,
        landed: &mut Vec<Block>,
    ) -> Result<()> {
        let (mut inputs, mut seen) = (vec![pointer], rustc_hash::FxHashSet::default());
        for &target in targets.iter().filter(|target| seen.insert(target.label)) {
            let (block, landing) = (self.destination(target)?, self.edge_block(target, location)?);
            // Nothing can jump to a block whose address isn't taken, so its landing block stays unreachable.
            if let Some(address) = self.function.facts(block).address {
                self.function.facts_mut(landing).address = Some(address);
                inputs.push(landing.into());
                landed.push(block);
            }
        }
        match inputs.len() {
            1 => self.effect(G_UNREACHABLE, Type::NONE, &[]),
            _ => self.effect(G_BRINDIRECT, self.pointer, &inputs),
        };
        Ok(())
    }
}
