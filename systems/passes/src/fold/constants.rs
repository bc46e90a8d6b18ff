//! Makes each constant once: before the loop that needs it, or once for a stretch of a block without calls.
//!
//! This can't add a spill. A constant that gets no register is made again where it is used, as it was.

use clew_engine::generic::G_BR;
use clew_engine::{
    Block, Dominators, EditInPlace, Effects, Entity, Flow, Function, Instruction, LoopId, Loops, Operand, OperandKind,
    Position, SourceLocation, Value,
};
use rustc_hash::FxHashMap;

/// A loop gives up no more registers than this to constants, nor to one that most of its rounds don't use.
const MAX_HOISTED: u32 = 12;
const MIN_SHARE_OF_ROUNDS: f32 = 0.2;

/// A constant's instruction without its result, and the size of the register that it fills.
type Key = (Instruction, u32);

pub fn share_constants(mut function: EditInPlace) {
    let flow = Flow::of(&function);
    let dominators = Dominators::of(&flow);
    let loops = Loops::of(&flow);
    let mut hoisted = FxHashMap::<(LoopId, Key), Value>::default();
    let mut counts = vec![0; loops.all().len()];
    let mut nearby = Vec::<(Key, Value)>::new();
    for &block in flow.reverse_postorder() {
        let preheader = outermost_busy_loop(&function, loops, block)
            .and_then(|id| Some((id, entry_of(&function, &flow, dominators, loops, id)?)));
        nearby.clear();
        let mut cursor = function.first(block);
        while let Some(entity) = cursor {
            cursor = function.next(entity);
            let instruction = function.instruction(entity);
            let effects = function.effects_of(instruction);
            if effects.contains(Effects::CALL) || nearby.len() > MAX_HOISTED as usize {
                nearby.clear();
            }
            let Some((key, value)) =
                effects.contains(Effects::REMATERIALISABLE).then(|| shareable(&function, instruction)).flatten()
            else {
                continue;
            };
            let in_loop = preheader.and_then(|(id, _)| hoisted.get(&(id, key.clone())));
            if let Some(&earlier) = in_loop.or_else(|| nearby.iter().find(|it| it.0 == key).map(|it| &it.1)) {
                function.replace_value(value, earlier.into());
                function.erase(entity);
            } else if let Some((id, position)) = preheader.filter(|(id, _)| counts[id.index()] < MAX_HOISTED) {
                function.move_to(entity, position);
                let location = SourceLocation { point: None, ..function.location(entity) };
                function.set_location(entity, location);
                hoisted.insert((id, key), value);
                counts[id.index()] += 1;
            } else {
                nearby.push((key, value));
            }
        }
    }
}

/// A constant that some user reads in place. One that is only copied costs the same to make again.
fn shareable(function: &Function, instruction: &Instruction) -> Option<(Key, Value)> {
    let (&[Operand::Value(value)], true) =
        (instruction.results(), instruction.inputs().iter().all(|it| it.value().is_none()))
    else {
        return None;
    };
    let reads_in_place = |(user, input): (Entity, usize)| {
        let user = function.instruction(user);
        let is_tied = matches!(function.info(user.opcode).inputs.get(input), Some(OperandKind::Tied(_)));
        user.opcode != G_BR && !is_tied && matches!(user.input(input), Operand::Value(_))
    };
    let is_real = !function.effects_of(instruction).intersects(Effects::NO_CODE | Effects::SIDE_EFFECT);
    let key =
        || (Instruction::new(instruction.opcode, &[], instruction.inputs()), function.type_of(value).bytes().max(4));
    (is_real && function.users(value).any(reads_in_place)).then(|| (key(), value))
}

/// The loop around a block that runs it in most rounds, or the one around that if it is as busy.
fn outermost_busy_loop(function: &Function, loops: &Loops, block: Block) -> Option<LoopId> {
    let frequency = function.facts(block).frequency;
    let is_busy = |&id: &LoopId| frequency >= MIN_SHARE_OF_ROUNDS * function.facts(loops.header(id)).frequency;
    std::iter::successors(loops.innermost(block), |&id| loops.parent(id)).take(2).take_while(is_busy).last()
}

/// The end of the block that every way into a loop passes, ahead of the comparison that its branch reads.
fn entry_of(function: &Function, flow: &Flow, dominators: &Dominators, loops: &Loops, id: LoopId) -> Option<Position> {
    let block = dominators.parent(loops.header(id))?;
    let terminator = function.first_terminator(block)?;
    // The way out through a landing pad doesn't pass the end.
    let may_unwind = function.effects(terminator).is_jump() && flow.successors(block).len() > 1;
    let is_outside = loops.depth(block) < loops.depth(loops.header(id));
    let comparison = function.previous(terminator).filter(|&it| {
        function.effects(terminator).contains(Effects::READS_FLAGS)
            && function.effects(it).contains(Effects::WRITES_FLAGS)
    });
    (is_outside && !may_unwind).then_some(Position::Before(comparison.unwrap_or(terminator)))
}
