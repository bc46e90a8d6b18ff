//! The verifier. It reads the components themselves, and holds the indexes to them.

use bevy_ecs::component::Component;
use bevy_ecs::entity::Entity;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::generic::{G_BR, G_PARAMETERS};
use crate::{
    Anchor, Block, CallSiteInfo, DebugOperand, DebugRef, DeoptState, Dominators, Effects, Fate, Fault, Flow, Function,
    InstrNumber, Instruction, NumberedValue,
};

type Verdict = Result<(), Fault>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(Fault::internal(format!($($message)+)));
        }
    };
}

/// Checks every invariant that doesn't depend on the target. The function must be [`Function::of`] a world.
pub fn verify(function: &Function) -> Result<(), Fault> {
    check_membership(function)?;
    function.all_instructions().try_for_each(|entity| {
        let name = function.info(function.instruction(entity).opcode).name;
        check_call(function, entity).and_then(|()| check_branch(function, entity)).map_err(|fault| Fault {
            message: format!("{name}: {}", fault.message),
            text: Some(function.location(entity).text),
            ..fault
        })
    })?;
    check_values(function)?;
    check_numbers(function)?;
    check_fates(function)
}

fn entities_with<C: Component>(function: &Function) -> Vec<Entity> {
    let world = function.world();
    let Some(id) = world.component_id::<C>() else { return Vec::new() };
    let archetypes = world.archetypes().iter().filter(|archetype| archetype.contains(id));
    archetypes.flat_map(|archetype| archetype.entities()).map(|entity| entity.id()).collect()
}

/// The blocks list exactly the entities that are instructions, and only those have the records of a call.
fn check_membership(function: &Function) -> Verdict {
    let mut listed = 0;
    for block in function.blocks() {
        for entity in function.instructions(block) {
            require!(function.world().get::<Instruction>(entity).is_some(), "a block's list names a dead entity");
            require!(function.block_of(entity) == block, "an instruction is listed in another block than its own");
            listed += 1;
        }
    }
    require!(listed == entities_with::<Instruction>(function).len(), "an instruction is in no block");
    let is_instruction = |entity| function.contains(entity);
    require!(
        entities_with::<CallSiteInfo>(function).into_iter().all(is_instruction),
        "call-site info is on no instruction"
    );
    let is_call = |entity| function.is_call(entity);
    require!(entities_with::<DeoptState>(function).into_iter().all(is_call), "deopt state is on no call");
    Ok(())
}

fn check_call(function: &Function, entity: Entity) -> Verdict {
    let is_call = function.effects(entity).contains(Effects::CALL);
    let Some(info) = function.call_site(entity) else {
        require!(!is_call, "a call has no call-site info");
        return Ok(());
    };
    require!(is_call, "an instruction that is no call has call-site info");
    for (index, first) in info.arguments.iter().enumerate() {
        if let Some(second) = info.arguments[index + 1..].iter().find(|other| other.register.overlaps(first.register)) {
            require!(false, "one register forwards arguments {} and {}", first.argument, second.argument);
        }
    }
    require!(info.landing_pad.is_none_or(|pad| function.contains_block(pad)), "the landing pad was erased");
    Ok(())
}

fn check_branch(function: &Function, entity: Entity) -> Verdict {
    let instruction = function.instruction(entity);
    let parameter_count = |block: Block| {
        let first = function.first(block).map(|first| function.instruction(first));
        first.filter(|first| first.opcode == G_PARAMETERS).map_or(0, |first| first.results().len())
    };
    require!(instruction.opcode != G_PARAMETERS || function.previous(entity).is_none(), "not first in its block");
    for target in instruction.inputs().iter().filter_map(|operand| operand.block()) {
        require!(function.contains_block(target), "branches to an erased block");
        let arguments = if instruction.opcode == G_BR { instruction.inputs().len() - 1 } else { 0 };
        let parameters = parameter_count(target);
        require!(arguments == parameters, "passes {arguments} arguments for {parameters} parameters");
    }
    Ok(())
}

/// Each value has one definition, which dominates its uses, and its use list is complete.
fn check_values(function: &Function) -> Verdict {
    let flow = Flow::of(function);
    let dominators = Dominators::of(&flow);
    let (mut uses, mut is_defined) = (vec![0; function.value_limit()], vec![false; function.value_limit()]);
    let mut check = |entity| {
        let (instruction, block) = (function.instruction(entity), function.block_of(entity));
        let name = function.info(instruction.opcode).name;
        for value in instruction.inputs().iter().filter_map(|operand| operand.value()) {
            uses[value.index()] += 1;
            if flow.rank(block).is_some() {
                let home = function.definition(value).map(|definition| function.block_of(definition));
                let reaches =
                    |home| if home == block { is_defined[value.index()] } else { dominators.dominates(home, block) };
                require!(home.is_some(), "{name} reads %{}, which nothing defines", value.index());
                require!(home.is_some_and(reaches), "{name} reads %{} before its definition", value.index());
            }
        }
        for value in instruction.results().iter().filter_map(|operand| operand.value()) {
            let is_sole = function.definition(value) == Some(entity) && !is_defined[value.index()];
            require!(is_sole, "%{} is defined twice", value.index());
            is_defined[value.index()] = true;
        }
        Ok(())
    };
    for entity in function.all_instructions() {
        check(entity).map_err(|fault| Fault { text: Some(function.location(entity).text), ..fault })?;
    }
    let miscounted = (0..uses.len()).find(|&index| uses[index] != function.use_count(crate::Value::new(index)));
    require!(miscounted.is_none(), "the use list of %{} is wrong", miscounted.unwrap_or_default());
    Ok(())
}

fn check_numbers(function: &Function) -> Verdict {
    let mut seen = FxHashSet::default();
    for entity in entities_with::<InstrNumber>(function) {
        let number = function.world().get::<InstrNumber>(entity).map_or(0, InstrNumber::get);
        require!(seen.insert(number), "two instructions have the number {number}");
    }
    for (&number, &entity) in &function.body.numbered {
        require!(function.contains(entity), "the number index names a dead entity");
        let component = function.world().get::<InstrNumber>(entity).map(InstrNumber::get);
        require!(component == Some(number), "the number index disagrees about {number}");
    }
    require!(function.body.numbered.len() == seen.len(), "the number index lacks a numbered instruction");
    let mut anchored = 0;
    for block in function.blocks() {
        let anchors = function.instructions(block).map(Anchor::Before).chain([Anchor::End(block)]);
        for (_, debug_ref) in anchors.flat_map(|anchor| function.debug_refs(anchor)) {
            anchored += 1;
            if let DebugRef::Arrival { number, .. } = debug_ref {
                require!(function.numbered(*number).is_none(), "an instruction and a DBG_PHI have the number {number}");
            }
        }
    }
    require!(anchored == entities_with::<DebugRef>(function).len(), "a debug ref has no anchor");
    Ok(())
}

/// No chain of substitutions leads back to where it started.
fn check_fates(function: &Function) -> Verdict {
    let substitute = |value| match function.fate(value)? {
        Fate::Substituted { by, .. } => Some(*by),
        Fate::Restated(formula) => match formula.as_copy()? {
            (DebugOperand::Numbered(by), _) => Some(by),
            _ => None,
        },
        _ => None,
    };
    let mut reached_from = FxHashMap::<NumberedValue, NumberedValue>::default();
    for (start, _) in function.fates() {
        for value in std::iter::successors(Some(start), |&value| substitute(value)) {
            match reached_from.insert(value, start) {
                Some(earlier) if earlier == start => {
                    require!(false, "the substitutions of {} form a cycle", value.number)
                }
                Some(_) => break,
                None => {}
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use bevy_ecs::world::World;

    use super::*;
    use crate::generic::{G_LOWERED_CALL, G_TRAP};
    use crate::{ForwardedArgument, Position, SourceLocation, Unit};

    /// What the verifier says once `damage` has been done to a sound call and the instruction after it.
    fn complaint(damage: impl FnOnce(&mut Function, Entity, Entity)) -> String {
        let mut world = World::new();
        let function = &mut Function::create(&mut world, &[]);
        let (end, location) = (Position::End(function.new_block(None, 1.0)), SourceLocation::default());
        let call = function.insert_call(end, Instruction::new(G_LOWERED_CALL, &[], &[]), location, Default::default());
        let trap = function.insert(end, Instruction::new(G_TRAP, &[], &[]), location);
        assert_eq!(verify(function), Ok(()));
        damage(function, call, trap);
        verify(function).unwrap_err().message
    }

    #[test]
    fn rejects_a_call_that_was_despawned_and_made_anew() {
        let message = complaint(|function, call, trap| {
            let instruction = function.instruction(call).clone();
            function.erase(call);
            function.before(trap).emit(instruction);
        });
        assert_eq!(message, "G_LOWERED_CALL: a call has no call-site info");
    }

    #[test]
    fn rejects_call_site_info_on_another_instruction() {
        let message = complaint(|function, _, trap| function.set_call_site(trap, CallSiteInfo::default()));
        assert_eq!(message, "G_TRAP: an instruction that is no call has call-site info");
    }

    #[test]
    fn rejects_one_register_forwarding_two_arguments() {
        let forward = |argument, bytes| ForwardedArgument { argument, register: Unit(5).view(bytes) };
        let info = CallSiteInfo { arguments: [forward(0, 4), forward(2, 8)][..].into(), ..Default::default() };
        let message = complaint(|function, call, _| function.set_call_site(call, info));
        assert_eq!(message, "G_LOWERED_CALL: one register forwards arguments 0 and 2");
    }

    #[test]
    fn rejects_a_duplicate_number() {
        let message = complaint(|function, call, trap| {
            let number = function.request_number(call);
            function.with_world(|world| _ = world.entity_mut(trap).insert(InstrNumber(number)));
        });
        assert_eq!(message, "two instructions have the number 1");
    }

    #[test]
    fn rejects_a_cycle_of_substitutions() {
        let value = |number| NumberedValue { number, result: 0 };
        let message = complaint(|function, _, _| {
            for (from, to) in [(1, 2), (2, 3), (3, 2)] {
                function.record_fate(value(from), Fate::Substituted { by: value(to), narrowed_to: None });
            }
        });
        assert_eq!(message, "the substitutions of 2 form a cycle");
    }

    #[test]
    fn rejects_an_index_that_names_a_dead_entity() {
        let stale_number = complaint(|function, call, _| {
            function.erase(call);
            function.body.numbered.insert(1, call);
        });
        assert_eq!(stale_number, "the number index names a dead entity");
    }
}
