//! Moves a computation to the colder block that alone needs it. Debug refs stay behind, and a debugger can still
//! work the value out from its operands meanwhile.

use clew_engine::generic::{G_BR, G_SELECT_CMP};
use clew_engine::{Block, Dominators, Edit, Effects, Flow, Function, Instruction, Loops, Value};

use super::counters::delay_steps;
use super::guarded_loads::branch_around_load;
use crate::analysis::start_of;
use crate::erase::is_dead;

/// A value with more users than this stays, since finding their common block would cost too much.
const MAX_USERS: usize = 8;

/// Needs SSA form and block frequencies. Leaves each pure computation in the coldest block that it can cheaply reach,
/// and erases the dead ones on the way. Steps of counters, and loads that a select may not need, move too.
pub fn sink_computations(mut function: Edit) {
    let flow = Flow::of(&function);
    let graph = Graph { flow: &flow, dominators: Dominators::of(&flow), loops: Loops::of(&flow) };
    let (mut jumps, mut selects) = (Vec::new(), Vec::new());
    for &block in flow.reverse_postorder().iter().rev() {
        let mut cursor = function.last(block);
        let mut memory_changes = false;
        let has_choice = flow.successors(block).len() > 1;
        while let Some(entity) = cursor {
            cursor = function.previous(entity);
            let instruction = function.instruction(entity);
            let effects = function.effects(entity);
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
            } else if instruction.opcode == G_BR && instruction.inputs().len() > 1 {
                jumps.push(entity);
            } else if instruction.opcode == G_SELECT_CMP {
                selects.push(entity);
            }
        }
    }
    jumps.into_iter().for_each(|jump| delay_steps(&mut function, jump));
    selects.into_iter().for_each(|select| branch_around_load(&mut function, select));
}

struct Graph<'flow> {
    flow: &'flow Flow,
    dominators: &'flow Dominators,
    loops: &'flow Loops,
}

impl Graph<'_> {
    /// The block that an instruction of `block` should move to, if any.
    fn destination(
        &self,
        function: &Function,
        block: Block,
        instruction: &Instruction,
        effects: Effects,
    ) -> Option<Block> {
        let value = instruction.value()?;
        if instruction.results().len() != 1 || function.use_count(value) > MAX_USERS {
            return None;
        }
        let target = self.common_dominator(function, value, block)?;
        // Two inputs kept alive in place of one result are worth it only next door, and so is a load's memory.
        let is_adjacent = self.flow.predecessors(target) == [block];
        let is_light = !effects.contains(Effects::LOAD)
            && instruction.inputs().iter().filter(|input| input.value().is_some()).count() <= 1;
        let is_colder = function.facts(target).frequency < function.facts(block).frequency;
        (is_colder && (is_adjacent || is_light) && self.loops.innermost(target) == self.loops.innermost(block))
            .then_some(target)
    }

    /// The nearest block that dominates every use of a value, unless that is `home`, where the value is defined.
    fn common_dominator(&self, function: &Function, value: Value, home: Block) -> Option<Block> {
        let mut blocks = function.users(value).map(|(user, _)| function.block_of(user));
        let mut common = blocks.next()?;
        while common != home {
            let Some(other) = blocks.next() else { return Some(common) };
            common = self.dominators.common(common, other)?;
        }
        None
    }
}
