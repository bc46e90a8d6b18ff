//! Small questions and edits that several passes share.

use clew_engine::generic::*;
use clew_engine::{
    Block, Dominators, Effects, Entity, Flow, Function, Instruction, LoopId, Loops, Operand, Position, SourceLocation,
    Type, Value,
};
use smallvec::SmallVec;

/// Whether an instruction only computes one result from its inputs, though it may trap. In a function that
/// `is_strict`, arithmetic on floats does more.
#[inline]
pub(crate) fn is_pure(function: &Function, entity: Entity, is_strict: bool) -> bool {
    if !(function.effects(entity) - Effects::COMMUTATIVE - Effects::MAY_TRAP).is_empty() {
        return false;
    }
    let instruction = function.instruction(entity);
    let &[Operand::Value(result)] = instruction.results() else { return false };
    let is_float = || instruction.ty.lane().is_float() || function.type_of(result).lane().is_float();
    instruction.opcode != G_INTRINSIC && !(is_strict && is_float())
}

pub(crate) fn is_lifetime_marker(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, G_LIFETIME_START | G_LIFETIME_END)
}

/// The instruction that defines a block's parameters.
#[inline]
pub(crate) fn parameters_of(function: &Function, block: Block) -> Option<Entity> {
    function.first(block).filter(|&first| function.instruction(first).opcode == G_PARAMETERS)
}

/// The `G_BR` that ends a block, if no branch comes before it.
#[inline]
pub(crate) fn lone_jump(function: &Function, block: Block) -> Option<Entity> {
    function.first_terminator(block).filter(|&first| function.instruction(first).opcode == G_BR)
}

/// Whether a terminator ends a path that is taken only when something has gone wrong.
pub(crate) fn ends_badly(terminator: &Instruction) -> bool {
    matches!(terminator.opcode, G_UNREACHABLE | G_RESUME)
}

pub(crate) fn is_landing_pad(function: &Function, block: Block) -> bool {
    function.first(block).is_some_and(|first| function.instruction(first).opcode == G_LANDING_PAD)
}

/// Where code goes at the start of a block.
pub(crate) fn after_parameters(function: &Function, block: Block) -> Position {
    parameters_of(function, block).map_or(Position::Start(block), Position::After)
}

pub(crate) fn jump(target: Block, arguments: &[Operand]) -> Instruction {
    let mut jump = Instruction::new(G_BR, &[], &[target.into()]);
    arguments.iter().for_each(|&argument| jump.push_input(argument));
    jump
}

/// Gives a block more parameters. Each jump to it must then get [their arguments](add_arguments).
pub(crate) fn add_parameters(function: &mut Function, block: Block, values: &[Operand]) {
    if let Some(entity) = parameters_of(function, block) {
        let results = [function.instruction(entity).results(), values].concat();
        return function.replace_equivalent(entity, Instruction::new(G_PARAMETERS, &results, &[]));
    }
    let location = function.first(block).map(|first| without_line(function.location(first))).unwrap_or_default();
    function.insert(Position::Start(block), Instruction::new(G_PARAMETERS, values, &[]), location);
}

pub(crate) fn add_arguments(function: &mut Function, jump: Entity, arguments: impl IntoIterator<Item = Operand>) {
    let mut longer = function.instruction(jump).clone();
    arguments.into_iter().for_each(|argument| longer.push_input(argument));
    function.replace_equivalent(jump, longer);
}

/// Ends a block with a jump in place of its branches.
pub(crate) fn replace_branches(function: &mut Function, block: Block, target: Block) {
    let branches: SmallVec<[Entity; 2]> = function.terminators_reversed(block).collect();
    function.replace_equivalent(branches[0], jump(target, &[]));
    branches[1..].iter().for_each(|&branch| function.erase(branch));
}

pub(crate) fn without_line(location: SourceLocation) -> SourceLocation {
    SourceLocation { point: None, ..location }
}

/// Makes the users of a value, and its debug refs, name another operand of its type. Its definition stays.
pub(crate) fn substitute(function: &mut Function, value: Value, new: Operand) {
    if new.value().is_some() {
        return function.replace_value(value, new);
    }
    let mut waiting: SmallVec<[(Value, Operand); 4]> = smallvec::smallvec![(value, new)];
    while let Some((value, new)) = waiting.pop() {
        let users: SmallVec<[(Entity, usize); 8]> = function.users(value).collect();
        for (user, input) in users {
            let instruction = function.instruction(user);
            let moved = (instruction.opcode == G_ADDRESS && input == 0).then(|| Address::of(instruction));
            let sum = moved.filter(|address| !address.has_index()).and_then(|address| new.displaced(address.offset));
            waiting.extend(instruction.value().zip(sum));
            if !takes(instruction, input, new) {
                set_input(function, user, input, new, function.type_of(value));
            }
        }
        function.replace_value(value, new);
    }
}

/// Gives an instruction an input that is equal to the one that it had, as a value if only that will do.
pub(crate) fn set_input(function: &mut Function, user: Entity, input: usize, new: Operand, ty: Type) {
    let zero = if new == Operand::Undefined { Operand::Immediate(0) } else { new };
    let operand = match [new, zero].into_iter().find(|&operand| takes(function.instruction(user), input, operand)) {
        Some(operand) => operand,
        None => function.before(user).compute(G_CONSTANT, ty, &[zero]),
    };
    function.set_equivalent_input(user, input, operand);
}

fn takes(instruction: &Instruction, input: usize, operand: Operand) -> bool {
    match (instruction.opcode, operand) {
        (_, Operand::Value(_)) | (G_BR, _) => true,
        // A routine knows the type of an argument only from its value.
        (_, Operand::Undefined) | (G_MATH_ROUTINE, _) => false,
        (G_ADDRESS, Operand::Frame { .. } | Operand::Symbol { .. }) => input == 0,
        _ => true,
    }
}

/// The blocks in a preorder of the dominator tree, each with its depth. Only an edge that closes a cycle goes backwards.
pub(crate) fn dominator_preorder(function: &Function, flow: &Flow) -> Vec<(Block, usize)> {
    let (dominators, order) = (Dominators::of(flow), flow.reverse_postorder());
    let mut sizes = vec![1; function.block_limit()];
    for &block in order.iter().rev() {
        if let Some(parent) = dominators.parent(block) {
            sizes[parent.index()] += sizes[block.index()];
        }
    }
    // By block: the next free place under it, and its depth.
    let mut cursors = vec![(1, 0); function.block_limit()];
    let mut preorder = vec![(function.entry(), 0); order.len()];
    for &block in order {
        let Some(parent) = dominators.parent(block) else { continue };
        let (place, depth) = cursors[parent.index()];
        cursors[parent.index()].0 += sizes[block.index()];
        cursors[block.index()] = (place + 1, depth + 1);
        preorder[place] = (block, depth + 1);
    }
    preorder
}

/// The one jump by which a loop is entered, from a block that goes nowhere else. That block is made if need be, and
/// `flow` then lacks it.
pub(crate) fn entering_jump(function: &mut Function, flow: &Flow, id: LoopId) -> Entity {
    let loops = Loops::of(flow);
    let header = loops.header(id);
    let outside = flow.predecessors(header).iter().copied().filter(|&block| !loops.contains(id, block));
    let outside: SmallVec<[Block; 2]> = outside.collect();
    if let [only] = outside[..]
        && flow.successors(only).len() == 1
        && !is_landing_pad(function, only)
        && function.facts(only).address.is_none()
        && let Some(jump) = lone_jump(function, only)
    {
        return jump;
    }
    let preheader = function.new_block(function.previous_block(header), 1.0);
    let parameters = parameters_of(function, header).map(|entity| function.instruction(entity).results().to_vec());
    let copy = |parameter: Value| function.new_value(function.type_of(parameter)).into();
    let copies: Vec<Operand> = parameters.iter().flatten().filter_map(|result| result.value()).map(copy).collect();
    let location = function.first(header).map(|first| without_line(function.location(first))).unwrap_or_default();
    let entry = function.insert(Position::End(preheader), jump(header, &copies), location);
    if !copies.is_empty() {
        add_parameters(function, preheader, &copies);
    }
    for block in outside {
        function.retarget(block, |target| if target == header { preheader } else { target });
    }
    entry
}
