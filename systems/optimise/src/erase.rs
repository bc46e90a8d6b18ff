//! Dead instructions and unreachable blocks, in the optimise stage and in the erase stage. Both systems only despawn; the
//! hooks do the rest.

use clew_engine::generic::{G_BR, G_LIFETIME_END, G_LIFETIME_START, G_PARAMETERS};
use clew_engine::{Block, Edit, Effects, Entity, Flow, Function, Instruction, Operand, Value};

/// Whether nothing can tell if an unallocated instruction runs.
#[inline]
pub fn is_dead(function: &Function, instruction: &Instruction, flags_are_live: bool) -> bool {
    let is_unused = |result: &Operand| result.value().is_some_and(|value| function.use_count(value) == 0);
    instruction.results().iter().all(is_unused) && !is_needed_anyway(function, instruction, flags_are_live)
}

fn is_needed_anyway(function: &Function, instruction: &Instruction, flags_are_live: bool) -> bool {
    let effects = function.effects_of(instruction);
    effects.intersects(Effects::OBSERVABLE)
        || flags_are_live && effects.contains(Effects::WRITES_FLAGS)
        || matches!(instruction.opcode, G_PARAMETERS | G_LIFETIME_START | G_LIFETIME_END)
}

/// Whether the flags are live before an instruction, given whether they are after it.
#[inline]
pub fn flags_live_before(effects: Effects, live_after: bool) -> bool {
    effects.contains(Effects::READS_FLAGS) || live_after && !effects.intersects(Effects::WRITES_FLAGS | Effects::CALL)
}

/// Leaves only the blocks that some path from the entry reaches.
pub fn erase_unreachable_blocks(mut function: Edit) {
    erase_unreachable(&mut function);
}

pub(crate) fn erase_unreachable(function: &mut Function) {
    let flow = Flow::of(function);
    let unreachable: Vec<Block> = function.blocks().filter(|&block| flow.rank(block).is_none()).collect();
    for &block in unreachable.iter().rev() {
        function.erase_block(block);
    }
}

/// Erases what no observable instruction depends on, cycles through block parameters included. Needs SSA form, and no
/// unreachable blocks.
pub fn erase_dead_instructions(mut function: Edit) {
    erase_dead(&mut function);
}

pub(crate) fn erase_dead(function: &mut Function) {
    let flow = Flow::of(function);
    let is_live = live_values(function, &flow);
    for &block in flow.reverse_postorder() {
        drop_dead_parameters(function, &flow, block, &is_live);
    }
    for &block in flow.reverse_postorder().iter().rev() {
        let mut cursor = function.last(block);
        let mut flags_are_live = false;
        while let Some(entity) = cursor {
            cursor = function.previous(entity);
            let instruction = function.instruction(entity);
            let has_no_parameters = instruction.opcode == G_PARAMETERS && instruction.results().is_empty();
            if has_no_parameters || is_dead(function, instruction, flags_are_live) {
                function.erase(entity);
            } else {
                flags_are_live = flags_live_before(function.effects_of(instruction), flags_are_live);
            }
        }
    }
}

/// Marks the block parameters, and whatever else, that an observable instruction depends on.
fn live_values(function: &Function, flow: &Flow) -> Vec<bool> {
    let mut is_live = vec![false; function.value_limit()];
    let mut pending = Vec::<Value>::new();
    // By value: which of its block's parameters it is.
    let mut positions = vec![0; function.value_limit()];
    let mut mark = |pending: &mut Vec<Value>, operands: &[Operand]| {
        for value in operands.iter().filter_map(|operand| operand.value()) {
            if !is_live[value.index()] {
                is_live[value.index()] = true;
                pending.push(value);
            }
        }
    };
    for instruction in function.all_instructions().map(|entity| function.instruction(entity)) {
        if instruction.opcode == G_PARAMETERS {
            for (position, value) in instruction.results().iter().filter_map(|result| result.value()).enumerate() {
                positions[value.index()] = position;
            }
        } else if is_root(function, instruction) {
            mark(&mut pending, instruction.inputs());
        }
    }
    while let Some(value) = pending.pop() {
        let Some(entity) = function.definition(value) else { continue };
        let instruction = function.instruction(entity);
        if instruction.opcode != G_PARAMETERS {
            mark(&mut pending, instruction.inputs());
            continue;
        }
        for jump in jumps_to(function, flow, function.block_of(entity)) {
            mark(&mut pending, &[function.instruction(jump).input(1 + positions[value.index()])]);
        }
    }
    is_live
}

/// Whether an instruction's inputs are live whatever reads its results. A jump's are live only with their parameters.
fn is_root(function: &Function, instruction: &Instruction) -> bool {
    let writes_register = || instruction.results().iter().any(|result| result.value().is_none());
    instruction.opcode != G_BR && (is_needed_anyway(function, instruction, true) || writes_register())
}

/// The jumps that pass arguments to a block with parameters.
fn jumps_to<'function>(
    function: &'function Function,
    flow: &'function Flow,
    block: Block,
) -> impl Iterator<Item = Entity> + 'function {
    flow.predecessors(block).iter().filter_map(|&predecessor| function.last(predecessor))
}

fn drop_dead_parameters(function: &mut Function, flow: &Flow, block: Block, is_live: &[bool]) {
    let Some(first) = function.first(block).filter(|&first| function.instruction(first).opcode == G_PARAMETERS) else {
        return;
    };
    let parameters = function.instruction(first).results();
    let keep: Vec<bool> =
        parameters.iter().map(|parameter| parameter.value().is_some_and(|value| is_live[value.index()])).collect();
    retain_parameters(function, flow, first, &keep);
}

/// Keeps only some results of a `G_PARAMETERS`, and the arguments for them.
fn retain_parameters(function: &mut Function, flow: &Flow, parameters: Entity, keep: &[bool]) {
    if !keep.contains(&false) {
        return;
    }
    let kept = |operands: &[Operand]| -> Vec<Operand> {
        operands.iter().zip(keep).filter_map(|(&operand, &keep)| keep.then_some(operand)).collect()
    };
    let block = function.block_of(parameters);
    for jump in jumps_to(function, flow, block).collect::<Vec<_>>() {
        let inputs = [vec![block.into()], kept(&function.instruction(jump).inputs()[1..])].concat();
        function.replace_equivalent(jump, Instruction::new(G_BR, &[], &inputs));
    }
    let results = kept(function.instruction(parameters).results());
    function.replace_equivalent(parameters, Instruction::new(G_PARAMETERS, &results, &[]));
}
