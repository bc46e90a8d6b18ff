//! The parameters by which loops count: two that count alike become one, and each steps as late as it can.

use clew_engine::generic::*;
use clew_engine::{EditInPlace, Effects, Entity, Flow, Function, Operand, Position, Value};

/// Only this many of a block's parameters are compared with each other.
const MAX_PARAMETERS: usize = 16;
/// How far a step is moved.
const MAX_DISTANCE: usize = 64;

/// Needs legal generic instructions. An unrolled loop has a count of its rounds beside its index, which often starts
/// and steps as that does. What this makes unused stays for later systems to erase.
pub fn merge_counters(mut function: EditInPlace) {
    let flow = Flow::of(&function);
    for &block in flow.reverse_postorder() {
        let &[before, latch] = flow.predecessors(block) else { continue };
        if flow.rank(latch) < flow.rank(block) {
            continue;
        }
        let (Some(parameters), Some(entry), Some(back)) =
            (function.first(block), function.last(before), function.last(latch))
        else {
            continue;
        };
        if function.instruction(parameters).opcode != G_PARAMETERS {
            continue;
        }
        let mut known = Vec::<Counter>::new();
        for index in 0..function.instruction(parameters).results().len().min(MAX_PARAMETERS) {
            let Some(counter) = Counter::of(&function, [parameters, entry, back], index) else { continue };
            match known.iter_mut().find(|other| other.is_like(&function, &counter)) {
                Some(other) => other.absorb(&mut function, counter),
                None => known.push(counter),
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Counter {
    value: Value,
    start: Operand,
    step: i64,
    /// The addition that gives its value for the next round.
    next: Entity,
}

impl Counter {
    /// The parameter at that index, given the instruction that defines it and the two jumps that pass it.
    fn of(function: &Function, [parameters, entry, back]: [Entity; 3], index: usize) -> Option<Self> {
        let value = function.instruction(parameters).result(index).value()?;
        let [start, passed] = [entry, back].map(|jump| function.instruction(jump).input(1 + index));
        let (next, addition) = function.producer(passed)?;
        let is_step = addition.opcode == G_ADD && addition.input(0) == value.into() && start != Operand::Undefined;
        Some(Self { value, start, step: addition.input(1).immediate().filter(|_| is_step)?, next })
    }

    fn is_like(&self, function: &Function, other: &Self) -> bool {
        (self.start, self.step) == (other.start, other.step)
            && function.type_of(self.value) == function.type_of(other.value)
            && function.block_of(self.next) == function.block_of(other.next)
    }

    /// Of the two additions the earlier stays, without what only it promised.
    fn absorb(&mut self, function: &mut Function, other: Self) {
        let is_either = |&entity: &Entity| entity == self.next || entity == other.next;
        let is_first = function.instructions(function.block_of(self.next)).find(is_either) == Some(self.next);
        let (kept, dropped) = if is_first { (self.next, other.next) } else { (other.next, self.next) };
        function.replace_value(other.value, self.value.into());
        let mut addition = function.instruction(kept).clone();
        if let Some(old) = function.instruction(dropped).value() {
            function.replace_value(old, addition.result(0));
        }
        addition.flags &= function.instruction(dropped).flags;
        function.replace_equivalent(kept, addition);
        self.next = kept;
    }
}

/// Moves each step whose result a jump passes on to after the last reader of what it steps. The two are then never live
/// together, and can share a register.
pub(super) fn delay_steps(function: &mut Function, jump: Entity) {
    for input in 1..function.instruction(jump).inputs().len() {
        let stepped = function.instruction(jump).input(input);
        let Some((step, instruction)) = function.producer(stepped) else { continue };
        let is_step = match instruction.opcode {
            G_ADD | G_SUB => instruction.input(1).value().is_none(),
            G_ADDRESS => !Address::of(instruction).has_index(),
            _ => false,
        };
        let old = instruction.input(0);
        if !is_step || old.value().is_none_or(|old| function.use_count(old) == 1) {
            continue;
        }
        let reads = |entity, operand| function.instruction(entity).inputs().contains(&operand);
        let later = std::iter::successors(function.next(step), |&entity| function.next(entity)).take(MAX_DISTANCE);
        // A call with a landing pad may leave the block.
        let stays = |entity| !function.effects(entity).intersects(Effects::TERMINATOR | Effects::CALL);
        let passed = later.take_while(|&entity| stays(entity) && !reads(entity, stepped));
        if let Some(last_reader) = passed.filter(|&entity| reads(entity, old)).last() {
            function.move_to(step, Position::After(last_reader));
        }
    }
}
