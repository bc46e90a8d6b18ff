//! Turns a select of a loaded value back into a branch around the load.
//!
//! The source had the load only on one side of its test, and on the other the memory may be something else. A short
//! `std::string` keeps its characters where a long one has its capacity, and a word that is loaded from bytes just
//! stored waits for them to reach the cache. A branch costs little if the test is one of two addresses, which seldom
//! changes its outcome.

use clew_engine::generic::*;
use clew_engine::{Condition, Effects, Entity, Function, Instruction, Operand, Position};

use super::is_single_use;

/// How far before the select its load is looked for.
const MAX_DISTANCE: usize = 16;

/// The selects of a block must come last first, so that no instruction moves twice.
pub(super) fn branch_around_load(function: &mut Function, select: Entity) {
    let choice = function.instruction(select).clone();
    let Some((load, is_loaded_if_true)) = guarded_load(function, select, &choice) else { return };
    let Some(next) = function.next(select) else { return };
    let [loaded, other] = if is_loaded_if_true { [3, 4] } else { [4, 3] }.map(|arm| choice.input(arm));
    let (head, location) = (function.block_of(select), function.location(select));
    let frequency = function.facts(head).frequency / 2.0;
    let join = function.split_block(next);
    let [loading, skipping] = [loaded, other].map(|value| {
        let block = function.new_block(Some(head), frequency);
        function.builder(Position::End(block), location).effect(G_BR, &[join.into(), value]);
        block
    });
    function.move_to(load, Position::Start(loading));
    let [taken, otherwise] = if is_loaded_if_true { [loading, skipping] } else { [skipping, loading] };
    function.insert(Position::Start(join), Instruction::new(G_PARAMETERS, choice.results(), &[]), location);
    let test = [choice.input(0), choice.input(1), choice.input(2), taken.into()];
    function.replace_equivalent(select, Instruction::new(G_BRCMP, &[], &test).with_type(choice.ty));
    function.after(select).effect(G_BR, &[otherwise.into()]);
}

/// The load that is all of one arm, and whether that is the arm for a test that holds.
fn guarded_load(function: &Function, select: Entity, choice: &Instruction) -> Option<(Entity, bool)> {
    let is_address = |operand: Operand| {
        matches!(operand, Operand::Frame { .. })
            || function.producer(operand).is_some_and(|(_, sum)| sum.opcode == G_ADDRESS)
    };
    if !choice.input(0).condition().is_some_and(Condition::is_equality)
        || !(is_address(choice.input(1)) || is_address(choice.input(2)))
    {
        return None;
    }
    let earlier = std::iter::successors(function.previous(select), |&entity| function.previous(entity));
    let mut movable =
        earlier.take(MAX_DISTANCE).take_while(|&entity| !function.effects(entity).intersects(Effects::CHANGES_MEMORY));
    movable.find_map(|entity| {
        let load = function.instruction(entity);
        let arm = [3, 4].into_iter().find(|&arm| choice.input(arm) == load.result(0))?;
        (load.opcode == G_LOAD && is_single_use(function, load.result(0))).then_some((entity, arm == 3))
    })
}
