//! Jump threading: a path that decides the branch of a small block gets a copy of that block, without the branch.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::generic::*;
use clew_engine::{Block, EditInPlace, Entity, Flow, Function, Operand, Value};
use clew_machine::Definition;
use clew_module::Module;
use smallvec::SmallVec;

use super::duplication::{Duplication, copying_cost};
use crate::Leads;
use crate::edits::{lone_jump, parameters_of, replace_branches};
use crate::fold::constants::{compare_addresses, evaluate};
use crate::fold::destination;
use crate::joining::join_blocks;

/// Each round takes a path through one more block.
const MAX_ROUNDS: usize = 5;
const MAX_COST: usize = 6;
/// A wider block costs too much to copy, whatever is in it.
const MAX_OPERANDS: usize = 64;

/// Needs folded code. Leaves the copies for folding.
pub fn thread_jumps(mut function: EditInPlace, definition: Res<Definition>, mut leads: ResMut<Leads>) {
    leads.to_fold |= thread(&mut function, &definition.module);
}

pub(crate) fn thread(function: &mut Function, module: &Module) -> bool {
    (0..MAX_ROUNDS).take_while(|_| thread_once(function, module)).count() > 0
}

fn thread_once(function: &mut Function, module: &Module) -> bool {
    let flow = Flow::of(function);
    let mut duplication = Duplication::new(function);
    for &block in flow.reverse_postorder() {
        if duplication.involves(block) || duplication.is_exhausted() || !is_candidate(function, &flow, block) {
            continue;
        }
        for &from in flow.predecessors(block) {
            let Some(jump) = function.last(from).filter(|_| !duplication.involves(from)) else { continue };
            let Some(target) = way_through(function, module, block, jump) else { continue };
            duplication.copy_target(function, jump);
            if lone_jump(function, block).is_some() {
                continue;
            }
            replace_branches(function, from, target);
            // Going on through an edge's block shows the next block this path's own arguments.
            let is_edge = function.first(target) == lone_jump(function, target) && flow.predecessors(target) == [block];
            if let Some(jump) = function.last(from).filter(|_| is_edge && !duplication.involves(target)) {
                function.replace_jump_by_target(jump);
            }
        }
    }
    let has_threaded = duplication.repair(function);
    if has_threaded {
        join_blocks(function);
    }
    has_threaded
}

/// Threading through the header of a loop would give the loop a second entry.
fn is_candidate(function: &Function, flow: &Flow, block: Block) -> bool {
    let (Some(parameters), Some(exit)) = (parameters_of(function, block), function.first_terminator(block)) else {
        return false;
    };
    [parameters, exit].iter().all(|&entity| function.instruction(entity).operands().len() <= MAX_OPERANDS)
        && flow.predecessors(block).iter().all(|&from| flow.rank(from) < flow.rank(block))
        && copying_cost(function, block, MAX_COST).is_some()
}

/// Where a block goes when that jump enters it, if a copy would gain from knowing.
fn way_through(function: &Function, module: &Module, block: Block, jump: Entity) -> Option<Block> {
    let known = constants_in(function, module, block, &function.instruction(jump).inputs()[1..])?;
    let exit = function.first_terminator(block)?;
    let instruction = function.instruction(exit);
    match instruction.opcode {
        G_BRCOND | G_SWITCH => destination(function, exit, look_up(&known, instruction.input(0))),
        // It only passes a constant on, to a block that it decides.
        G_BR if copying_cost(function, block, MAX_COST) == Some(0) => {
            let next = instruction.input(0).block()?;
            let arguments: SmallVec<[Operand; 8]> =
                instruction.inputs()[1..].iter().map(|&passed| look_up(&known, passed)).collect();
            let branch = function
                .first_terminator(next)
                .filter(|&last| matches!(function.instruction(last).opcode, G_BRCOND | G_SWITCH))?;
            copying_cost(function, next, MAX_COST)?;
            let known = constants_in(function, module, next, &arguments)?;
            destination(function, branch, look_up(&known, function.instruction(branch).input(0))).map(|_| next)
        }
        _ => None,
    }
}

type Known = SmallVec<[(Value, Operand); 8]>;

/// The values of a block that those arguments make constant. `None` if there is none.
fn constants_in(function: &Function, module: &Module, block: Block, arguments: &[Operand]) -> Option<Known> {
    let parameters = function.instruction(parameters_of(function, block)?).results();
    let is_constant = |argument: &Operand| !matches!(argument, Operand::Value(_) | Operand::Undefined);
    let pairs = parameters.iter().zip(arguments).filter(|(_, argument)| is_constant(argument));
    let mut known: Known = pairs.filter_map(|(parameter, &argument)| Some((parameter.value()?, argument))).collect();
    if known.is_empty() {
        return None;
    }
    for instruction in function.instructions(block).skip(1).map(|entity| function.instruction(entity)) {
        let &[Operand::Value(value)] = instruction.results() else { continue };
        let inputs: SmallVec<[Operand; 4]> = instruction.inputs().iter().map(|&input| look_up(&known, input)).collect();
        let of_addresses = || match (instruction.opcode, &inputs[..]) {
            (G_ICMP, &[Operand::Condition(condition), left, right]) => {
                compare_addresses(module, condition, left, right).map(|holds| Operand::Immediate(-i64::from(holds)))
            }
            _ => None,
        };
        let outcome =
            evaluate(instruction.opcode, (instruction.ty, function.type_of(value)), &inputs).or_else(of_addresses);
        known.extend(outcome.map(|outcome| (value, outcome)));
    }
    Some(known)
}

fn look_up(known: &Known, operand: Operand) -> Operand {
    known.iter().find(|(value, _)| operand.value() == Some(*value)).map_or(operand, |&(_, constant)| constant)
}
