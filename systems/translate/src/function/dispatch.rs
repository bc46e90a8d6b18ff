//! Makes the indirect branches of a function share one dispatch block, so that each address has one landing block.
//!
//! The dispatch block takes the pointer, and the arguments of every target, as parameters. It joins paths that were
//! apart, so a value may stop dominating its uses; such a value goes through the frame.

use clew_engine::generic::{Address, G_BR, G_BRINDIRECT, G_PARAMETERS};
use clew_engine::{
    Block, Dominators, Entity, Flow, FrameObjectKind, Function, Instruction, Operand, Position, Type, Value,
};
use rustc_hash::FxHashMap;

pub(super) fn share(function: &mut Function, pointer: Type) {
    let is_indirect = |&entity: &Entity| function.instruction(entity).opcode == G_BRINDIRECT;
    let mut branches: Vec<Entity> =
        function.blocks().filter_map(|block| function.last(block)).filter(is_indirect).collect();
    if branches.len() > 1 {
        // The targets of a branch that can't be reached may be irregular, so they must not become reachable.
        let flow = Flow::of(function);
        branches.retain(|&branch| flow.rank(function.block_of(branch)).is_some());
    }
    let [first, _, ..] = branches[..] else { return };
    let (dispatch, location) = (function.new_block(None, 1.0), function.location(first));
    let mut parameters = vec![Operand::from(function.new_value(pointer))];
    // For each target, where its arguments start among the parameters.
    let (mut starts, mut inputs) = (FxHashMap::default(), parameters.clone());
    for old in branches.iter().flat_map(|&branch| landings(function, branch)).collect::<Vec<_>>() {
        let target = jump_of(function, old).1;
        starts.entry(target).or_insert_with(|| {
            let (start, landing) = (parameters.len(), function.new_block(None, 1.0));
            function.facts_mut(landing).address = function.facts(old).address;
            parameters
                .extend(parameter_types(function, target).into_iter().map(|ty| Operand::from(function.new_value(ty))));
            function
                .builder(Position::End(landing), location)
                .effect(G_BR, &[&[target.into()], &parameters[start..]].concat());
            inputs.push(landing.into());
            start
        });
    }
    function.insert(Position::End(dispatch), Instruction::new(G_PARAMETERS, &parameters, &[]), location);
    function.insert(Position::End(dispatch), Instruction::new(G_BRINDIRECT, &[], &inputs).with_type(pointer), location);
    for branch in branches {
        let mut arguments = vec![Operand::Undefined; parameters.len()];
        arguments[0] = function.instruction(branch).input(0);
        for old in landings(function, branch) {
            let (jump, target) = jump_of(function, old);
            let passed = &function.instruction(jump).inputs()[1..];
            arguments[starts[&target]..][..passed.len()].copy_from_slice(passed);
            while let Some(constant) = function.first(old).filter(|&entity| entity != jump) {
                function.move_to(constant, Position::Before(branch));
            }
            function.erase_block(old);
        }
        function
            .replace_equivalent(branch, Instruction::new(G_BR, &[], &[&[dispatch.into()], &arguments[..]].concat()));
    }
    restore_dominance(function);
}

fn landings(function: &Function, branch: Entity) -> Vec<Block> {
    function.instruction(branch).inputs().iter().filter_map(|operand| operand.block()).collect()
}

/// The jump that ends a landing block, and where it goes.
fn jump_of(function: &Function, landing: Block) -> (Entity, Block) {
    let jump = function.last(landing).expect("a landing block has a jump");
    (jump, function.instruction(jump).input(0).block().expect("a jump has a target"))
}

fn parameter_types(function: &Function, block: Block) -> Vec<Type> {
    let Some(first) = function.first(block).map(|first| function.instruction(first)) else { return Vec::new() };
    if first.opcode != G_PARAMETERS {
        return Vec::new();
    }
    first.results().iter().filter_map(|result| result.value()).map(|value| function.type_of(value)).collect()
}

fn restore_dominance(function: &mut Function) {
    let flow = Flow::of(function);
    let dominators = Dominators::of(&flow);
    let mut slots = FxHashMap::<Value, Address>::default();
    for &block in flow.reverse_postorder() {
        for user in function.instructions(block).collect::<Vec<_>>() {
            for input in 0..function.instruction(user).inputs().len() {
                let Some(value) = function.instruction(user).input(input).value() else { continue };
                let is_apart = |&definition: &Entity| !dominators.dominates(function.block_of(definition), block);
                let Some(definition) = function.definition(value).filter(is_apart) else { continue };
                let (ty, alignment) =
                    (function.type_of(value), function.type_of(value).bytes().next_power_of_two().min(16));
                let address = *slots.entry(value).or_insert_with(|| {
                    let slot = function.frame_mut().add(FrameObjectKind::Local, ty.bytes().into(), alignment);
                    let address = Address::at(Operand::frame(slot), 0);
                    function.after(definition).store(ty, address, value.into(), alignment.ilog2() as u8);
                    address
                });
                // Nothing may come between a conditional branch and its jump.
                let is_terminator = function.effects(user).is_terminator();
                let place = if is_terminator { function.first_terminator(block).unwrap_or(user) } else { user };
                let reloaded = function.before(place).load(ty, address, alignment.ilog2() as u8);
                function.set_equivalent_input(user, input, reloaded);
            }
        }
    }
}
