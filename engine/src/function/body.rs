//! The indexes of the function in a world: the order of blocks and instructions, definitions and uses, numbers,
//! and the chains of debug refs. The edit API and the hooks are their only writers.

use std::borrow::Cow;
use std::sync::OnceLock;

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashMap;

use super::uses::{UseId, Uses};
use crate::{
    Block, BlockFacts, Effects, Fate, Flags, Flow, Instruction, NumberedValue, OpcodeInfo, SourceAtom, SystemId,
    Tables, TextOffset,
};

/// The two ends of a doubly linked list of entities.
#[derive(Clone, Copy, Default)]
pub(crate) struct List {
    pub first: Option<Entity>,
    pub last: Option<Entity>,
}

/// Where an instruction is in its block, or a debug ref in its chain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link {
    pub previous: Option<Entity>,
    pub next: Option<Entity>,
    /// The block of an instruction that is in one.
    pub block: Option<Block>,
    pub first_use: Option<UseId>,
    /// An instruction's, kept here because control flow is read far more often than operands.
    pub effects: Effects,
    /// The refs anchored before an instruction; for a debug ref at either end of a chain, that chain.
    pub chain: Option<ChainId>,
}

crate::index_type! {
    /// Chains have ids so that one can change anchor without a visit to its refs.
    pub(crate) ChainId
}

pub(crate) struct BlockRecord {
    pub instructions: List,
    pub end_chain: Option<ChainId>,
    pub previous: Option<Block>,
    pub next: Option<Block>,
    pub is_erased: bool,
    pub facts: BlockFacts,
}

/// What a chain of debug refs hangs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// Just before an instruction.
    Before(Entity),
    /// After a block's last instruction.
    End(Block),
}

#[derive(Default)]
pub(crate) struct Body {
    pub target_opcodes: &'static [OpcodeInfo],
    /// By entity index.
    links: Vec<Link>,
    chains: Vec<List>,
    pub blocks: Vec<BlockRecord>,
    pub first_block: Option<Block>,
    pub last_block: Option<Block>,
    pub uses: Uses,
    pub instruction_count: usize,
    /// The instruction that has each number, if one still does.
    pub numbered: FxHashMap<u32, Entity>,
    pub last_number: u32,
    pub fates: FxHashMap<NumberedValue, Fate>,
    /// See `Function::twins`.
    pub originals: FxHashMap<u32, u32>,
    /// By the place of an instruction in the input.
    pub atoms: FxHashMap<TextOffset, SourceAtom>,
    pub running_system: Cow<'static, str>,
    /// By [`SystemId`].
    pub system_names: Vec<Cow<'static, str>>,
    /// Each move of an instruction, in order.
    pub moves: Vec<(Entity, SystemId)>,
    pub tables: Tables,
    /// The last snapshot of the edges, until an edit may have changed them.
    pub flow: OnceLock<Flow>,
    /// Whether any call has had a landing pad, which makes calls part of the control flow.
    pub has_landing_pads: bool,
    /// Whether any instruction has been in a delay slot, as the last of a block may then be.
    pub has_delay_slots: bool,
    /// See `Function::take_was_edited`.
    pub was_edited: bool,
}

impl Body {
    /// Forgets the function, keeping the allocations.
    pub fn clear(&mut self) {
        self.chains.clear();
        self.system_names.clear();
        self.moves.clear();
        self.originals = FxHashMap::default();
        self.blocks.clear();
        (self.first_block, self.last_block) = (None, None);
        self.uses.clear();
        (self.instruction_count, self.last_number) = (0, 0);
        // Clearing a map costs its capacity, which one huge function would make every later one pay.
        macro_rules! empty {
            ($($map:ident),*) => {$(
                let wanted = 2 * self.$map.len();
                self.$map.clear();
                self.$map.shrink_to(wanted);
            )*};
        }
        empty!(numbered, fates, atoms);
        (self.tables, self.flow, self.has_landing_pads, self.has_delay_slots) = Default::default();
    }

    #[inline]
    pub fn forget_flow(&mut self) {
        self.flow.take();
    }

    /// Forgets the edges if an instruction that comes or goes between these two may bear on them.
    #[inline]
    fn note_change_between(&mut self, previous: Option<Entity>, entity: Entity, next: Option<Entity>) {
        let is_terminator = |entity| self.link(entity).effects.is_terminator();
        let may_unwind = self.has_landing_pads && self.link(entity).effects.contains(Effects::CALL);
        if may_unwind || next.is_none() || is_terminator(entity) || previous.is_some_and(is_terminator) {
            self.forget_flow();
        }
    }

    #[inline]
    pub fn link(&self, entity: Entity) -> &Link {
        &self.links[entity.index_u32() as usize]
    }

    #[inline]
    pub fn link_mut(&mut self, entity: Entity) -> &mut Link {
        &mut self.links[entity.index_u32() as usize]
    }

    /// Gives a new entity a blank link.
    #[inline]
    pub fn admit(&mut self, entity: Entity) {
        let index = entity.index_u32() as usize;
        if index >= self.links.len() {
            self.links.resize(index + 64, Link::default());
        }
        self.links[index] = Link::default();
    }

    /// The block of an instruction; `None` for any other entity.
    #[inline]
    pub fn block_of(&self, entity: Entity) -> Option<Block> {
        self.links.get(entity.index_u32() as usize)?.block
    }

    /// Whether an entity is a debug ref that has an anchor.
    #[inline]
    pub fn is_in_chain(&self, entity: Entity) -> bool {
        self.links.get(entity.index_u32() as usize).is_some_and(|link| link.block.is_none() && link.chain.is_some())
    }

    /// Blanks the link of an entity that is going, if it has one.
    #[inline]
    pub fn dismiss(&mut self, entity: Entity) {
        if let Some(link) = self.links.get_mut(entity.index_u32() as usize) {
            *link = Link::default();
        }
    }

    #[inline]
    pub fn info(&self, instruction: &Instruction) -> &'static OpcodeInfo {
        instruction.opcode.info(self.target_opcodes)
    }

    #[inline]
    pub fn effects_of(&self, instruction: &Instruction) -> Effects {
        let effects = self.info(instruction).effects;
        if instruction.flags.contains(Flags::VOLATILE) { effects | Effects::SIDE_EFFECT } else { effects }
    }

    #[inline]
    pub fn index_operands(&mut self, entity: Entity, instruction: &Instruction) {
        let (effects, first_use) = (self.effects_of(instruction), self.uses.add(entity, instruction));
        let link = self.link_mut(entity);
        (link.effects, link.first_use) = (effects, first_use);
        self.has_delay_slots |= instruction.flags.contains(Flags::IN_DELAY_SLOT);
        self.was_edited = true;
    }

    #[inline]
    pub fn release_operands(&mut self, entity: Entity, instruction: &Instruction) {
        let first_use = self.link_mut(entity).first_use.take();
        self.uses.remove(entity, instruction, first_use);
    }

    /// Links an instruction in just ahead of `anchor`, leaving the refs there where they are.
    #[inline]
    pub fn link_instruction(&mut self, entity: Entity, anchor: Anchor) {
        let (block, previous, next) = match anchor {
            Anchor::Before(next) => {
                let link = self.link(next);
                (link.block.expect("the anchor is in a block"), link.previous, Some(next))
            }
            Anchor::End(block) => (block, self.blocks[block.index()].instructions.last, None),
        };
        self.note_change_between(previous, entity, next);
        let link = self.link_mut(entity);
        (link.previous, link.next, link.block) = (previous, next, Some(block));
        self.join(block, previous, Some(entity));
        self.join(block, Some(entity), next);
        self.instruction_count += 1;
    }

    /// Takes an instruction out of its block. Its debug refs stay where they were.
    #[inline]
    pub fn unlink_instruction(&mut self, entity: Entity) {
        let Some(block) = self.block_of(entity) else { return };
        let Link { previous, next, .. } = *self.link(entity);
        self.note_change_between(previous, entity, next);
        self.move_chain(Anchor::Before(entity), next.map_or(Anchor::End(block), Anchor::Before));
        self.join(block, previous, next);
        self.link_mut(entity).block = None;
        self.instruction_count -= 1;
        self.was_edited = true;
    }

    /// Makes two instructions of a block neighbours; `None` is the block's edge.
    #[inline]
    pub fn join(&mut self, block: Block, earlier: Option<Entity>, later: Option<Entity>) {
        match earlier {
            Some(earlier) => self.link_mut(earlier).next = later,
            None => self.blocks[block.index()].instructions.first = later,
        }
        match later {
            Some(later) => self.link_mut(later).previous = earlier,
            None => self.blocks[block.index()].instructions.last = earlier,
        }
    }

    /// The refs at an anchor.
    #[inline]
    pub fn chain(&self, anchor: Anchor) -> List {
        let id = match anchor {
            Anchor::Before(entity) => self.link(entity).chain,
            Anchor::End(block) => self.blocks[block.index()].end_chain,
        };
        id.map_or_else(List::default, |id| self.chains[id.index()])
    }

    #[inline]
    fn chain_id_mut(&mut self, anchor: Anchor) -> &mut Option<ChainId> {
        match anchor {
            Anchor::Before(entity) => &mut self.link_mut(entity).chain,
            Anchor::End(block) => &mut self.blocks[block.index()].end_chain,
        }
    }

    /// Puts the refs of `from` ahead of those of `to`, in constant time.
    #[inline]
    pub fn move_chain(&mut self, from: Anchor, to: Anchor) {
        let Some(moved) = self.chain_id_mut(from).take() else { return };
        if let Some(resident) = self.chain_id_mut(to).replace(moved) {
            self.extend_chain(moved, self.chains[resident.index()]);
        }
    }

    /// Makes a debug ref the last at its anchor.
    pub fn link_debug_ref(&mut self, entity: Entity, anchor: Anchor) {
        let fresh = ChainId::new(self.chains.len());
        let id = *self.chain_id_mut(anchor).get_or_insert(fresh);
        if id == fresh {
            self.chains.push(List::default());
        }
        self.extend_chain(id, List { first: Some(entity), last: Some(entity) });
    }

    fn extend_chain(&mut self, id: ChainId, tail: List) {
        if tail.first.is_some() {
            self.join_refs(id, self.chains[id.index()].last, tail.first);
            self.join_refs(id, tail.last, None);
        }
    }

    pub fn unlink_debug_ref(&mut self, entity: Entity) {
        let Some(&Link { previous, next, chain: Some(id), .. }) = self.links.get(entity.index_u32() as usize) else {
            return;
        };
        self.join_refs(id, previous, next);
    }

    /// Makes two refs neighbours. `id` need only be right if one of them becomes an end of the chain.
    fn join_refs(&mut self, id: ChainId, earlier: Option<Entity>, later: Option<Entity>) {
        match earlier {
            Some(earlier) => self.link_mut(earlier).next = later,
            None => self.chains[id.index()].first = later,
        }
        match later {
            Some(later) => self.link_mut(later).previous = earlier,
            None => self.chains[id.index()].last = earlier,
        }
        if let (Some(end), None) | (None, Some(end)) = (earlier, later) {
            self.link_mut(end).chain = Some(id);
        }
    }
}
