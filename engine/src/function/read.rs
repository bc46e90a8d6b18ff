//! Reading a function: its blocks and instructions in order, and its values.

use bevy_ecs::entity::Entity;

use super::Function;
use crate::{
    Block, BlockFacts, Effects, Flags, Instruction, Opcode, OpcodeInfo, Operand, SourceLocation, Symbol, Type, Value,
};

impl Function<'_> {
    /// An instruction.
    #[inline(always)]
    pub fn instruction(&self, entity: Entity) -> &Instruction {
        self.pending.instructions.find(entity).unwrap_or_else(|row| self.storage.instruction(entity, row))
    }

    /// Whether the entity is an instruction that is still in the function.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.body.block_of(entity).is_some() && self.storage.is_current(entity)
    }

    /// Where an instruction came from.
    #[inline]
    pub fn location(&self, entity: Entity) -> SourceLocation {
        let stored = || self.storage.location(entity, self.pending.instructions.find(entity).err().unwrap_or(0));
        *self.pending.locations.get(entity).unwrap_or_else(stored)
    }

    /// The declaration of an opcode.
    #[inline]
    pub fn info(&self, opcode: Opcode) -> &'static OpcodeInfo {
        opcode.info(self.body.target_opcodes)
    }

    /// The effects of an instruction.
    #[inline]
    pub fn effects(&self, entity: Entity) -> Effects {
        self.body.link(entity).effects
    }

    /// The effects of an instruction's opcode, with [`Effects::SIDE_EFFECT`] if it is volatile.
    #[inline]
    pub fn effects_of(&self, instruction: &Instruction) -> Effects {
        self.body.effects_of(instruction)
    }

    /// How many instructions there are.
    pub fn instruction_count(&self) -> usize {
        self.body.instruction_count
    }

    /// The block that an instruction is in.
    #[inline]
    pub fn block_of(&self, entity: Entity) -> Block {
        self.body.link(entity).block.expect("the entity is an instruction")
    }

    /// The next instruction of the block.
    #[inline]
    pub fn next(&self, entity: Entity) -> Option<Entity> {
        self.body.link(entity).next
    }

    /// The previous instruction of the block.
    #[inline]
    pub fn previous(&self, entity: Entity) -> Option<Entity> {
        self.body.link(entity).previous
    }

    /// A block's first instruction.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Entity> {
        self.body.blocks[block.index()].instructions.first
    }

    /// A block's last instruction.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Entity> {
        self.body.blocks[block.index()].instructions.last
    }

    /// A block's instructions, in order.
    #[inline]
    pub fn instructions(&self, block: Block) -> impl Iterator<Item = Entity> + '_ {
        std::iter::successors(self.first(block), |&entity| self.next(entity))
    }

    /// A block's instructions, last first.
    #[inline]
    pub fn instructions_reversed(&self, block: Block) -> impl Iterator<Item = Entity> + '_ {
        std::iter::successors(self.last(block), |&entity| self.previous(entity))
    }

    /// Every instruction, in layout order.
    pub fn all_instructions(&self) -> impl Iterator<Item = Entity> + '_ {
        self.blocks().flat_map(|block| self.instructions(block))
    }

    /// The first of the instructions that end a block.
    #[inline]
    pub fn first_terminator(&self, block: Block) -> Option<Entity> {
        self.terminators_reversed(block).last()
    }

    /// The branches, return or tail call that end a block, with their delay slots, last first.
    #[inline]
    #[doc(hidden)]
    pub fn terminators_reversed(&self, block: Block) -> impl Iterator<Item = Entity> + '_ {
        let mut cursor = self.last(block);
        std::iter::from_fn(move || {
            let entity = cursor?;
            let link = self.body.link(entity);
            cursor = link.previous;
            if link.effects.is_terminator() || self.body.has_delay_slots && self.is_slot_of_terminator(entity) {
                return Some(entity);
            }
            cursor = None;
            None
        })
    }

    fn is_slot_of_terminator(&self, entity: Entity) -> bool {
        self.previous(entity).is_some_and(|previous| self.effects(previous).is_terminator())
            && self.instruction(entity).flags.contains(Flags::IN_DELAY_SLOT)
    }

    /// Calls `visit` with each block that a block branches or falls to, perhaps more than once. Landing pads
    /// are not among them; [`Flow`](crate::Flow) has those too.
    #[inline]
    #[doc(hidden)]
    pub fn for_each_target(&self, block: Block, mut visit: impl FnMut(Block)) {
        let mut falls_through = true;
        for entity in self.terminators_reversed(block) {
            let effects = self.effects(entity);
            falls_through &= !effects.contains(Effects::BARRIER);
            if !effects.contains(Effects::BRANCH) {
                continue;
            }
            for operand in self.instruction(entity).inputs() {
                match *operand {
                    Operand::Block(target) => visit(target),
                    Operand::Symbol { symbol: Symbol::JumpTable(table), .. } => {
                        self.tables().jump_tables[table as usize].iter().copied().for_each(&mut visit);
                    }
                    _ => {}
                }
            }
        }
        if falls_through && let Some(next) = self.next_block(block) {
            visit(next);
        }
    }

    /// The block that runs first.
    ///
    /// # Panics
    /// If there is no block yet.
    #[inline]
    pub fn entry(&self) -> Block {
        self.body.first_block.expect("the function has a block")
    }

    /// The blocks, in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(self.body.first_block, |&block| self.next_block(block))
    }

    /// The next block in the layout.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.body.blocks[block.index()].next
    }

    /// The previous block in the layout.
    #[inline]
    pub fn previous_block(&self, block: Block) -> Option<Block> {
        self.body.blocks[block.index()].previous
    }

    /// One more than the highest block id, for sizing tables.
    pub fn block_limit(&self) -> usize {
        self.body.blocks.len()
    }

    /// What is known of a block.
    #[inline]
    pub fn facts(&self, block: Block) -> &BlockFacts {
        &self.body.blocks[block.index()].facts
    }

    /// One more than the highest value id, for sizing tables.
    #[inline]
    pub fn value_limit(&self) -> usize {
        self.body.uses.values.len()
    }

    /// A value's type.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.body.uses.values[value.index()].ty
    }

    /// The instruction that defines a value.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<Entity> {
        self.body.uses.values[value.index()].definition
    }

    /// The instruction that defines an operand, if that is a value and its first result.
    #[inline]
    pub fn producer(&self, operand: Operand) -> Option<(Entity, &Instruction)> {
        let record = &self.body.uses.values[operand.value()?.index()];
        if record.result != 0 {
            return None;
        }
        let entity = record.definition?;
        Some((entity, self.instruction(entity)))
    }

    /// How many inputs name a value. Debug refs never count.
    #[inline]
    pub fn use_count(&self, value: Value) -> usize {
        self.body.uses.values[value.index()].use_count as usize
    }

    /// Each instruction that reads a value, with the position of the input, in no particular order.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = (Entity, usize)> + '_ {
        self.body.uses.users(value)
    }
}
