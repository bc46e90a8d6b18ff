//! Adding, ordering, splitting, joining and erasing blocks.

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashMap;

use super::arrivals::Arrival;
use super::body::{Anchor, BlockRecord, List};
use super::{Function, Position};
use crate::{Block, BlockFacts, DebugOperand, DebugRef, NumberedValue, Operand, Symbol};

impl Function<'_> {
    /// Adds an empty block after `previous` in the layout, or last.
    pub fn new_block(&mut self, previous: Option<Block>, frequency: f32) -> Block {
        let block = Block::new(self.body.blocks.len());
        let previous = previous.or(self.body.last_block);
        let fragment = previous.map_or(0, |previous| self.facts(previous).fragment);
        self.body.blocks.push(BlockRecord {
            instructions: List::default(),
            end_chain: None,
            previous: None,
            next: None,
            is_erased: false,
            facts: BlockFacts { frequency, address: None, alignment_log2: 0, fragment },
        });
        self.join_blocks(Some(block), previous.and_then(|previous| self.next_block(previous)));
        self.join_blocks(previous, Some(block));
        block
    }

    /// What is known of a block.
    #[doc(hidden)]
    pub fn facts_mut(&mut self, block: Block) -> &mut BlockFacts {
        self.body.forget_flow();
        &mut self.body.blocks[block.index()].facts
    }

    /// Says how often a block runs for each call of the function.
    pub fn set_frequency(&mut self, block: Block, frequency: f32) {
        self.body.blocks[block.index()].facts.frequency = frequency;
    }

    /// Whether a block is still in the function.
    pub fn contains_block(&self, block: Block) -> bool {
        self.body.blocks.get(block.index()).is_some_and(|record| !record.is_erased)
    }

    /// Lays the blocks out in this order, which must name each once. None may fall through.
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        let mut previous = None;
        for &block in order {
            self.join_blocks(previous, Some(block));
            previous = Some(block);
        }
        self.join_blocks(previous, None);
    }

    /// Moves `first`, its debug refs and all that follows it to a new block, next in the layout.
    pub fn split_block(&mut self, first: Entity) -> Block {
        let head = self.block_of(first);
        let tail = self.new_block(Some(head), self.facts(head).frequency);
        self.move_tail(first, tail);
        tail
    }

    /// Moves all of `absorbed`, debug refs included, to the end of `block`, and erases it.
    pub fn absorb_block(&mut self, block: Block, absorbed: Block) {
        let arrivals: Vec<Arrival> = self.arrivals_at(self.start_anchor(absorbed)).collect();
        let seam = self.first(absorbed).map_or(Anchor::End(block), Anchor::Before);
        match self.first(absorbed) {
            Some(first) => self.move_tail(first, block),
            None => {
                self.body.move_chain(Anchor::End(block), Anchor::End(absorbed));
                self.body.move_chain(Anchor::End(absorbed), Anchor::End(block));
            }
        }
        self.erase_block(absorbed);
        for arrival in arrivals {
            self.pin(Arrival { anchor: seam, ..arrival });
        }
    }

    /// Appends a copy of the allocated block `original` to `block`. Its debug refs are copied too, and name the
    /// copies of its instructions.
    pub fn duplicate_block_into(&mut self, original: Block, block: Block) {
        let mut numbers = FxHashMap::default();
        let mut copied_refs = Vec::new();
        for entity in self.instructions(original).collect::<Vec<_>>() {
            let copy = self.duplicate(entity, Position::End(block));
            if let Some(number) = self.number(entity) {
                numbers.insert(number, self.request_number(copy));
            }
            copied_refs.extend(
                self.debug_refs(Anchor::Before(entity)).map(|(_, debug_ref)| (Anchor::Before(copy), debug_ref.clone())),
            );
        }
        copied_refs.extend(
            self.debug_refs(Anchor::End(original)).map(|(_, debug_ref)| (Anchor::End(block), debug_ref.clone())),
        );
        for (_, debug_ref) in &mut copied_refs {
            if let DebugRef::Arrival { number, .. } = debug_ref {
                let fresh = self.fresh_number();
                numbers.insert(std::mem::replace(number, fresh), fresh);
            }
        }
        self.note_twins(original, &numbers);
        let mut renumber = |_: &mut Self, value: NumberedValue| {
            Some(DebugOperand::Numbered(NumberedValue { number: *numbers.get(&value.number)?, ..value }))
        };
        for (anchor, mut debug_ref) in copied_refs {
            if let DebugRef::Assignment(assignment) = &mut debug_ref {
                for value in &mut assignment.values {
                    *value = self.translated(*value, &mut renumber, 0).unwrap_or_else(|| self.withdrawn());
                }
            }
            let entity = self.add_debug_ref(anchor, debug_ref.clone());
            if let DebugRef::Arrival { number, place } = debug_ref {
                self.pin(Arrival { entity, anchor, number, place });
            }
        }
    }

    /// Erases a block with its instructions and debug refs. Nothing that stays may branch to it.
    pub fn erase_block(&mut self, block: Block) {
        self.forget_twins(block);
        while let Some(entity) = self.last(block) {
            self.erase(entity);
        }
        while let Some(entity) = self.body.chain(Anchor::End(block)).last {
            self.erase(entity);
        }
        self.join_blocks(self.previous_block(block), self.next_block(block));
        self.body.blocks[block.index()].is_erased = true;
    }

    /// Changes where a block's branches, and the jump tables that they use, go.
    pub fn retarget(&mut self, block: Block, mut redirect: impl FnMut(Block) -> Block) {
        let mut cursor = self.first_terminator(block);
        while let Some(entity) = cursor {
            cursor = self.next(entity);
            let mut tables = Vec::new();
            self.rewrite_equivalent(entity, |operands| {
                for operand in operands {
                    match operand {
                        Operand::Block(target) => *target = redirect(*target),
                        Operand::Symbol { symbol: Symbol::JumpTable(table), .. } => tables.push(*table as usize),
                        _ => {}
                    }
                }
            });
            for table in tables {
                self.body.forget_flow();
                self.body.tables.jump_tables[table].iter_mut().for_each(|target| *target = redirect(*target));
            }
        }
    }

    /// Moves `first` and the rest of its block to the end of `block`.
    fn move_tail(&mut self, first: Entity, block: Block) {
        self.body.forget_flow();
        let source = self.block_of(first);
        let (before, last) = (self.previous(first), self.last(source));
        let resident = self.last(block);
        self.body.move_chain(Anchor::End(block), Anchor::Before(first));
        self.body.move_chain(Anchor::End(source), Anchor::End(block));
        self.body.join(source, before, None);
        self.body.join(block, resident, Some(first));
        self.body.join(block, last, None);
        let mut cursor = Some(first);
        while let Some(entity) = cursor {
            self.body.link_mut(entity).block = Some(block);
            cursor = self.next(entity);
        }
    }

    fn join_blocks(&mut self, earlier: Option<Block>, later: Option<Block>) {
        self.body.forget_flow();
        match earlier {
            Some(earlier) => self.body.blocks[earlier.index()].next = later,
            None => self.body.first_block = later,
        }
        match later {
            Some(later) => self.body.blocks[later.index()].previous = earlier,
            None => self.body.last_block = earlier,
        }
    }
}
