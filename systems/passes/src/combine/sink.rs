//! Moves a computation to the colder block that alone needs it. Debug refs stay behind, and a debugger can still
//! work the value out from its operands meanwhile.

use clew_engine::generic::{G_PARAMETERS, LIVE_IN};
use clew_engine::{Block, Dominators, Edit, Effects, Entity, Flow, Function, Instruction, Loops, Position};

use crate::erase::is_dead;

/// A value with more users than this stays, since finding their common block would cost too much.
const MAX_USERS: usize = 8;

pub fn sink_computations(mut function: Edit) {
    let flow = Flow::of(&function);
    let graph = Graph { flow: &flow, dominators: Dominators::of(&flow), loops: Loops::of(&flow) };
    for &block in flow.reverse_postorder().iter().rev() {
        let (mut cursor, mut memory_changes) = (function.last(block), false);
        let has_choice = flow.successors(block).len() > 1;
        while let Some(entity) = cursor {
            cursor = function.previous(entity);
            let instruction = function.instruction(entity);
            let effects = function.effects_of(instruction);
            memory_changes |= effects.intersects(Effects::CHANGES_MEMORY);
            // What combining left unused would hold its operands here.
            if is_dead(&function, instruction, true) {
                function.erase(entity);
            } else if has_choice
                && !effects.intersects(Effects::OBSERVABLE | Effects::NO_CODE)
                && !(memory_changes && effects.contains(Effects::LOAD))
                && let Some(target) = graph.destination(&function, block, instruction, effects)
            {
                let start = start_of(&function, target);
                function.move_to(entity, start);
            }
        }
    }
}

struct Graph<'it> {
    flow: &'it Flow,
    dominators: &'it Dominators,
    loops: &'it Loops,
}

impl Graph<'_> {
    fn destination(
        &self,
        function: &Function,
        block: Block,
        instruction: &Instruction,
        effects: Effects,
    ) -> Option<Block> {
        let value = instruction
            .value()
            .filter(|&it| instruction.results().len() == 1 && function.use_count(it) <= MAX_USERS)?;
        let mut blocks = function.users(value).map(|(user, _): (Entity, _)| function.block_of(user));
        let first = blocks.next().filter(|&first| first != block)?;
        let target =
            blocks.try_fold(first, |common, other| self.dominators.common(common, other).filter(|&it| it != block))?;
        // Two inputs kept alive in place of one result are worth it only next door, and so is a load's memory.
        let is_adjacent = self.flow.predecessors(target) == [block];
        let is_light = !effects.contains(Effects::LOAD)
            && instruction.inputs().iter().filter(|it| it.value().is_some()).count() <= 1;
        let is_colder = function.facts(target).frequency < function.facts(block).frequency;
        (is_colder && (is_adjacent || is_light) && self.loops.innermost(target) == self.loops.innermost(block))
            .then_some(target)
    }
}

/// After the instruction that defines a block's parameters, if there is one.
pub(crate) fn start_of(function: &Function, block: Block) -> Position {
    let mut instructions = function.instructions(block);
    let first = instructions.find(|&it| !matches!(function.instruction(it).opcode, G_PARAMETERS | LIVE_IN));
    first.map_or(Position::End(block), Position::Before)
}
