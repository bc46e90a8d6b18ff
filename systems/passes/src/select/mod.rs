//! The select stage: hands each generic instruction to the target, users before definitions.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{
    Block, EditInPlace, Effects, Entity, Fault, Flow, Function, Instruction, Opcode, Operand, Position, SourceLocation,
    Type,
};
use clew_machine::{Selector, Subtarget, in_register, outlives_selection};
use smallvec::SmallVec;

use crate::erase::is_dead;

/// Needs legal generic instructions whose addresses the target accepts. Leaves the target's own, still in SSA form, and
/// the few generic ones that outlive selection. Dead instructions are erased rather than selected.
pub fn select(mut function: EditInPlace, subtarget: Res<Subtarget>) -> Result<(), Fault> {
    let flow = Flow::of(&function);
    for &block in flow.reverse_postorder().iter().rev() {
        select_block(&mut function, &subtarget, block)?;
    }
    subtarget.target.finish_selection(&mut function, &subtarget);
    Ok(())
}

fn select_block(function: &mut Function, subtarget: &Subtarget, block: Block) -> Result<(), Fault> {
    // Everything from here to the end of the block is selected.
    let mut done: Option<Entity> = None;
    while let Some(entity) = done.map_or(function.last(block), |done| function.previous(done)) {
        let instruction = function.instruction(entity);
        let opcode = instruction.opcode;
        if is_dead(function, instruction, true) || opcode == FAKE_USE && instruction.input(0).value().is_none() {
            function.erase(entity);
        } else if opcode.is_generic() && !outlives_selection(opcode) {
            select_instruction(function, subtarget, entity, opcode, block, done)?;
        } else {
            match opcode {
                G_BR => materialise_arguments(function, entity),
                INLINEASM => clew_machine::assembly::pin(function, subtarget, entity),
                _ => {}
            }
            done = Some(entity);
        }
    }
    Ok(())
}

/// Has the target replace one instruction of `block`. `following` is the one after it, which stays.
#[inline]
fn select_instruction(
    function: &mut Function,
    subtarget: &Subtarget,
    entity: Entity,
    opcode: Opcode,
    block: Block,
    following: Option<Entity>,
) -> Result<(), Fault> {
    if opcode == G_LOWERED_CALL {
        materialise_recorded_values(function, entity);
    }
    let comparison = function.comparison_location(entity).map(|location| (location, function.previous(entity)));
    let ty = function.instruction(entity).ty;
    subtarget.target.select(&mut Selector::new(function, subtarget, entity))?;
    if let Some((location, preceding)) = comparison {
        locate_comparison(function, block, preceding, following, location);
    }
    if function.contains(entity)
        && function.instruction(entity).opcode == opcode
        && function.instruction(entity).ty == ty
    {
        return Err(Fault::internal(format!("{} was left unselected", function.info(opcode).name)));
    }
    Ok(())
}

/// Gives a fused comparison its own location back. The instructions between `before` and `after` were selected for
/// it and its user, and it is those up to the last that sets the flags, or without flags all but the user.
fn locate_comparison(
    function: &mut Function,
    block: Block,
    before: Option<Entity>,
    after: Option<Entity>,
    location: SourceLocation,
) {
    let first = before.map_or(function.first(block), |before| function.next(before));
    let following = std::iter::successors(first, |&entity| function.next(entity));
    let mut selected: SmallVec<[Entity; 4]> = following.take_while(|&entity| Some(entity) != after).collect();
    selected.pop();
    if let Some(last) = selected.iter().rposition(|&entity| function.effects(entity).contains(Effects::WRITES_FLAGS)) {
        selected.truncate(last + 1);
    }
    for entity in selected {
        function.set_location(entity, location);
    }
}

/// Turns the constants that a stack map can't state into values.
fn materialise_recorded_values(function: &mut Function, entity: Entity) {
    let Some(state) = function.deopt_state(entity).cloned() else { return };
    let mut call = function.instruction(entity).clone();
    let first = state.first_input(&call);
    for (operand, recorded) in call.inputs_mut()[first..].iter_mut().zip(state.values) {
        let needs_value = |ty: &Type| ty.is_vector() || ty.bits() > 64 || matches!(operand, Operand::Symbol { .. });
        if let Some(ty) = recorded.value_type().filter(needs_value) {
            *operand = in_register(&mut function.before(entity), *operand, ty);
        }
    }
    function.replace_equivalent(entity, call);
}

/// Turns the constants that a jump passes into values. An undefined argument needs none.
fn materialise_arguments(function: &mut Function, entity: Entity) {
    let is_constant =
        |operand: &Operand| !matches!(operand, Operand::Value(_) | Operand::Undefined | Operand::Block(_));
    let jump = function.instruction(entity);
    let Some(parameters) = jump.input(0).block().and_then(|target| function.first(target)) else { return };
    if !jump.inputs().iter().any(is_constant) {
        return;
    }
    let mut jump: Instruction = jump.clone();
    for (index, argument) in jump.inputs_mut()[1..].iter_mut().enumerate() {
        if is_constant(argument)
            && let Some(parameter) = function.instruction(parameters).result(index).value()
        {
            let ty = function.type_of(parameter);
            let location = function.edge_location(entity);
            *argument = in_register(&mut function.builder(Position::Before(entity), location), *argument, ty);
        }
    }
    function.replace_equivalent(entity, jump);
}
