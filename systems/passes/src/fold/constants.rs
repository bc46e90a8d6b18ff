//! Makes each constant once: before the loop that needs it, or once for a stretch of a block without calls.
//!
//! That can't add a spill: a constant that gets no register is made again where it is used, as it was. The vectors
//! that selection makes from invariant ones leave their loop too, since a reload costs no more than making one.

use bevy_ecs::prelude::Res;
use clew_engine::generic::G_BR;
use clew_engine::{
    Block, Dominators, EditInPlace, Effects, Entity, Flow, Function, Instruction, LoopId, Loops, Operand, OperandKind,
    Position, SourceLocation, Value,
};
use clew_machine::Definition;
use rustc_hash::FxHashMap;

/// A loop gives up no more registers than this to constants.
const MAX_HOISTED: u32 = 12;
/// Nor does it give one up to a constant that a smaller share of its rounds use.
const MIN_SHARE_OF_ROUNDS: f32 = 0.2;

/// A constant's instruction without its result, and the size of the register that it fills.
type Key = (Instruction, u32);

/// Needs selected instructions in SSA form, and block frequencies. Leaves fewer instructions that make constants, and
/// those of busy loops before the loop.
pub fn share_constants(mut function: EditInPlace, definition: Res<Definition>) {
    let flow = Flow::of(&function);
    let loops = Loops::of(&flow);
    let mut known = KnownConstants {
        hoisted: FxHashMap::default(),
        hoisted_counts: vec![0; loops.all().len()],
        nearby: Vec::new(),
        may_move_arithmetic: !definition.attributes().is_strict,
    };
    for &block in flow.reverse_postorder() {
        let preheader = outermost_busy_loop(&function, loops, block).and_then(|id| Preheader::of(&function, &flow, id));
        known.share_in_block(&mut function, &flow, block, preheader);
    }
}

/// The constants that a later instruction may use instead of making its own.
struct KnownConstants {
    hoisted: FxHashMap<(LoopId, Key), Value>,
    /// By loop.
    hoisted_counts: Vec<u32>,
    /// Those made in this block since its last call.
    nearby: Vec<(Key, Value)>,
    may_move_arithmetic: bool,
}

impl KnownConstants {
    fn share_in_block(&mut self, function: &mut Function, flow: &Flow, block: Block, preheader: Option<Preheader>) {
        self.nearby.clear();
        let mut cursor = function.first(block);
        while let Some(entity) = cursor {
            cursor = function.next(entity);
            let instruction = function.instruction(entity);
            let effects = function.effects_of(instruction);
            if effects.contains(Effects::CALL) || self.nearby.len() > MAX_HOISTED as usize {
                self.nearby.clear();
            }
            if effects.contains(Effects::REMATERIALISABLE)
                && let Some((key, value)) = shareable(function, instruction)
            {
                self.share(function, entity, key, value, preheader);
            } else if preheader.is_some()
                && self.may_move_arithmetic
                && (effects - Effects::COMMUTATIVE).is_empty()
                && let Some((key, value, innermost)) = invariant_vector(function, flow, block, instruction)
            {
                self.share(function, entity, key, value, Some(innermost));
            }
        }
    }

    /// Replaces a constant by an equal one, or else hoists it, or else remembers it.
    fn share(&mut self, function: &mut Function, entity: Entity, key: Key, value: Value, preheader: Option<Preheader>) {
        if let Some(earlier) = self.find(&key, preheader) {
            function.replace_value(value, earlier.into());
            function.erase(entity);
        } else if let Some(Preheader { id, position }) = preheader
            && self.hoisted_counts[id.index()] < MAX_HOISTED
        {
            function.move_to(entity, position);
            let location = SourceLocation { point: None, ..function.location(entity) };
            function.set_location(entity, location);
            self.hoisted.insert((id, key), value);
            self.hoisted_counts[id.index()] += 1;
        } else {
            self.nearby.push((key, value));
        }
    }

    fn find(&self, key: &Key, preheader: Option<Preheader>) -> Option<Value> {
        if let Some(preheader) = preheader
            && let Some(&value) = self.hoisted.get(&(preheader.id, key.clone()))
        {
            return Some(value);
        }
        self.nearby.iter().find(|(known, _)| known == key).map(|&(_, value)| value)
    }
}

/// A constant that some user reads in place. One that is only copied costs the same to make again.
fn shareable(function: &Function, instruction: &Instruction) -> Option<(Key, Value)> {
    let &[Operand::Value(value)] = instruction.results() else { return None };
    if instruction.inputs().iter().any(|input| input.value().is_some()) {
        return None;
    }
    let reads_in_place = |(user, input): (Entity, usize)| {
        let user = function.instruction(user);
        let is_tied = matches!(function.info(user.opcode).inputs.get(input), Some(OperandKind::Tied(_)));
        // A vector takes longer to make than to copy.
        user.opcode != G_BR
            && (!is_tied || function.type_of(value).is_vector())
            && matches!(user.input(input), Operand::Value(_))
    };
    let is_real = !function.effects_of(instruction).intersects(Effects::NO_CODE | Effects::SIDE_EFFECT);
    if !is_real || !function.users(value).any(reads_in_place) {
        return None;
    }
    let key = (Instruction::new(instruction.opcode, &[], instruction.inputs()), function.type_of(value).bytes().max(4));
    Some((key, value))
}

/// A vector that an instruction without effects makes alike in each round of the innermost loop.
fn invariant_vector(
    function: &Function,
    flow: &Flow,
    block: Block,
    instruction: &Instruction,
) -> Option<(Key, Value, Preheader)> {
    let &[Operand::Value(value)] = instruction.results() else { return None };
    if !function.type_of(value).is_vector() || instruction.opcode.is_generic() {
        return None;
    }
    let loops = Loops::of(flow);
    let preheader = Preheader::of(function, flow, loops.innermost(block)?)?;
    let is_invariant = |input: &Operand| match *input {
        Operand::Value(input) => function.definition(input).is_some_and(|definition| {
            !loops.contains(preheader.id, function.block_of(definition))
                && preheader.position != Position::Before(definition)
        }),
        other => other.immediate().is_some(),
    };
    let key = || (Instruction::new(instruction.opcode, &[], instruction.inputs()), function.type_of(value).bytes());
    instruction.inputs().iter().all(is_invariant).then(|| (key(), value, preheader))
}

/// The loop around a block that runs it in most rounds, or the one around that if it is as busy.
fn outermost_busy_loop(function: &Function, loops: &Loops, block: Block) -> Option<LoopId> {
    let frequency = function.facts(block).frequency;
    let is_busy = |&id: &LoopId| frequency >= MIN_SHARE_OF_ROUNDS * function.facts(loops.header(id)).frequency;
    std::iter::successors(loops.innermost(block), |&id| loops.parent(id)).take(2).take_while(is_busy).last()
}

/// A loop, and where the constants that are hoisted out of it go.
#[derive(Clone, Copy)]
struct Preheader {
    id: LoopId,
    position: Position,
}

impl Preheader {
    /// The end of the block that every way into a loop passes, ahead of the comparison that its branch reads.
    fn of(function: &Function, flow: &Flow, id: LoopId) -> Option<Self> {
        let loops = Loops::of(flow);
        let block = Dominators::of(flow).parent(loops.header(id))?;
        let terminator = function.first_terminator(block)?;
        // The way out through a landing pad doesn't pass the end.
        let may_unwind = function.effects(terminator).is_jump() && flow.successors(block).len() > 1;
        let is_outside = loops.depth(block) < loops.depth(loops.header(id));
        if !is_outside || may_unwind {
            return None;
        }
        let mut first = terminator;
        if function.effects(terminator).contains(Effects::READS_FLAGS)
            && let Some(comparison) = function.previous(terminator)
            && function.effects(comparison).contains(Effects::WRITES_FLAGS)
        {
            first = comparison;
        }
        Some(Self { id, position: Position::Before(first) })
    }
}
