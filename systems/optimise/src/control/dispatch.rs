//! Gives each handler of an interpreter its own copy of what its dispatch computes, while values still have no
//! registers. The handler then steps its own pointer, rather than shuffling it into place for shared code. Only the
//! computed goto stays shared, since no move can go on its edges; `duplicate_tails` copies that later.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{Block, Edit, Effects, Entity, Flow, Function, Operand, Position, Value};
use clew_machine::Subtarget;

use super::duplication::copying_cost;
use crate::edits::{add_arguments, add_parameters, jump, parameters_of};

const MAX_COST: usize = 12;

/// Needs generic instructions, and no unreachable block.
pub fn spread_dispatch(mut function: Edit, subtarget: Res<Subtarget>) {
    let is_goto = |&last: &Entity| {
        function.effects(last).contains(Effects::INDIRECT) && function.instruction(last).opcode == G_BRINDIRECT
    };
    // The translator leaves a function only one.
    let Some(goto) = function.blocks().filter_map(|block| function.last(block)).find(is_goto) else { return };
    let head = function.block_of(goto);
    let is_shared = parameters_of(&function, head).is_some() && function.facts(head).address.is_none();
    if subtarget.prefers_size || !is_shared || copying_cost(&function, head, MAX_COST).is_none() {
        return;
    }
    let lookup = table_lookup(&function, goto);
    if function.instructions(head).count() > lookup.len() + 2 {
        lookup.iter().for_each(|&entity| function.move_to(entity, Position::Before(goto)));
        spread(&mut function, head, lookup.first().copied().unwrap_or(goto));
    }
}

/// In order: the address and the load that only give a goto its target, and may become its operand.
fn table_lookup(function: &Function, goto: Entity) -> Vec<Entity> {
    let block = function.block_of(goto);
    let sole_source = |user: Entity, opcode| {
        let operand = function.instruction(user).input(0);
        let (source, instruction) = function.producer(operand)?;
        let is_own = function.block_of(source) == block && function.use_count(operand.value()?) == 1;
        (instruction.opcode == opcode && is_own).then_some(source)
    };
    let is_movable = |&load: &Entity| {
        let mut later = function.instructions_reversed(block).take_while(|&entity| entity != load);
        !later.any(|entity| function.effects(entity).intersects(Effects::CHANGES_MEMORY))
    };
    let load = sole_source(goto, G_LOAD).filter(is_movable);
    load.and_then(|load| sole_source(load, G_ADDRESS)).into_iter().chain(load).collect()
}

/// Copies all of `head` before `first_kept` into its predecessors. What is left takes the values as parameters.
fn spread(function: &mut Function, head: Block, first_kept: Entity) {
    let flow = Flow::of(function);
    let mut predecessors = Vec::new();
    for &block in flow.predecessors(head) {
        if only_forwards(function, block) {
            predecessors.extend(flow.predecessors(block));
            copy_into(function, flow.predecessors(block));
            function.erase_block(block);
        } else {
            predecessors.push(block);
        }
    }
    let location = function.location(first_kept);
    let rest = function.split_block(first_kept);
    let results = function.instructions(head).flat_map(|entity| function.instruction(entity).results());
    let leaves = |&value: &Value| function.users(value).any(|(user, _)| function.block_of(user) != head);
    let values: Vec<Value> = results.filter_map(|result| result.value()).filter(leaves).collect();
    let onward = function.insert(Position::End(head), jump(rest, &[]), location);
    add_arguments(function, onward, values.iter().map(|&value| value.into()));
    copy_into(function, &predecessors);
    let parameters: Vec<Operand> =
        values.iter().map(|&value| function.new_value(function.type_of(value)).into()).collect();
    if !parameters.is_empty() {
        add_parameters(function, rest, &parameters);
    }
    for (&value, &parameter) in values.iter().zip(&parameters) {
        function.replace_value(value, parameter);
    }
    function.erase_block(head);
}

/// Whether a block does nothing but pass its parameters on.
fn only_forwards(function: &Function, block: Block) -> bool {
    let (Some(parameters), Some(last)) = (parameters_of(function, block), function.last(block)) else { return false };
    let mut values = function.instruction(parameters).results().iter().filter_map(|result| result.value());
    function.next(parameters) == Some(last)
        && function.facts(block).address.is_none()
        && values.all(|value| function.users(value).all(|(user, _)| user == last))
}

/// Replaces the jump that ends each of these blocks by a copy of where it goes.
fn copy_into(function: &mut Function, blocks: &[Block]) {
    for &block in blocks {
        function.replace_jump_by_target(function.last(block).expect("a predecessor ends in a jump"));
    }
}
