//! Induction variables: parameters of a loop's header to which each round adds a constant.
//!
//! One that is extended to index memory becomes as wide as a pointer. An address that multiplies one by more than an
//! address mode can becomes an induction variable itself.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{
    Dominators, EditInPlace, Entity, Flags, Flow, Function, LoopId, Loops, Operand, Type, Value, sign_extend,
};
use clew_machine::Subtarget;
use smallvec::SmallVec;

use super::{is_invariant, with_preheaders};
use crate::edits::{add_arguments, add_parameters, after_parameters, parameters_of, without_line};

/// Each new one takes a register, and each change to a header copies all its parameters.
const MAX_NEW_POINTERS: usize = 2;
const MAX_PARAMETERS: usize = 32;
const MAX_SCALE: u64 = 8;

/// Needs folded code, and invariants hoisted. Leaves what it replaces for erasing.
pub fn reduce_induction_variables(mut function: EditInPlace, subtarget: Res<Subtarget>) {
    let (flow, entries) = with_preheaders(&mut function);
    let loops = Loops::of(&flow);
    for id in loops.all() {
        let header = loops.header(id);
        let mut latches = flow.predecessors(header).iter().filter(|&&from| loops.contains(id, from));
        let (Some(parameters), Some(&latch), None) = (parameters_of(&function, header), latches.next(), latches.next())
        else {
            continue;
        };
        let Some(back) = function.last(latch) else { continue };
        let mut own = Loop {
            flow: &flow,
            id,
            parameters,
            entry: entries[id.index()],
            back,
            pointer: subtarget.pointer(),
            new_pointers: 0,
        };
        for index in 0..function.instruction(parameters).results().len().min(MAX_PARAMETERS) {
            if let Some(induction) = own.induction(&function, index).and_then(|narrow| own.widen(&mut function, narrow))
            {
                own.step_addresses(&mut function, induction);
            }
        }
    }
}

struct Loop<'flow> {
    flow: &'flow Flow,
    id: LoopId,
    parameters: Entity,
    /// The two jumps to its header.
    entry: Entity,
    back: Entity,
    pointer: Type,
    new_pointers: usize,
}

#[derive(Clone, Copy)]
struct Induction {
    value: Value,
    start: Operand,
    step: i64,
    /// The addition.
    next: Entity,
}

impl Loop<'_> {
    fn induction(&self, function: &Function, index: usize) -> Option<Induction> {
        let value = function.instruction(self.parameters).result(index).value()?;
        let [start, passed] = [self.entry, self.back].map(|jump| function.instruction(jump).input(1 + index));
        let (next, addition) = function.producer(passed)?;
        let is_step = addition.opcode == G_ADD && addition.input(0) == value.into() && addition.ty.is_integer();
        let step = addition.input(1).immediate().filter(|_| is_step && start != Operand::Undefined)?;
        Some(Induction { value, start, step, next })
    }

    /// The variable at the width of a pointer. `None` if it is narrower, and can't or needn't be widened.
    fn widen(&self, function: &mut Function, narrow: Induction) -> Option<Induction> {
        let (ty, wide) = (function.type_of(narrow.value), self.pointer);
        if ty == wide {
            return Some(narrow);
        }
        let sum = function.instruction(narrow.next).value()?;
        let extensions_of = |function: &Function, value| -> SmallVec<[Value; 2]> {
            let users =
                function.users(value).map(|(user, _)| function.instruction(user)).filter(|user| user.opcode == G_SEXT);
            users.filter_map(|user| user.value()).filter(|&result| function.type_of(result) == wide).collect()
        };
        let extensions = [narrow.value, sum].map(|value| extensions_of(function, value));
        if extensions.iter().all(SmallVec::is_empty)
            || !function.instruction(narrow.next).flags.contains(Flags::NO_SIGNED_WRAP)
        {
            return None;
        }
        let start = match narrow.start {
            number @ Operand::Immediate(_) => number,
            other => self.before_loop(function, G_SEXT, ty, &[other]),
        };
        let value = function.new_value(wide);
        let wide_sum = function.before(narrow.next).compute(G_ADD, wide, &[value.into(), narrow.step.into()]);
        self.add_variable(function, value, start, wide_sum);
        let (first, location) =
            (after_parameters(function, function.block_of(self.parameters)), function.location(self.parameters));
        let low = function.builder(first, without_line(location)).convert(G_TRUNC, wide, ty, &[value.into()]);
        let low_sum = function.before(narrow.next).convert(G_TRUNC, wide, ty, &[wide_sum]);
        for (extended, new) in extensions.iter().zip([value.into(), wide_sum]) {
            extended.iter().for_each(|&old| function.replace_value(old, new));
        }
        function.replace_value(narrow.value, low);
        function.replace_value(sum, low_sum);
        Some(Induction { value, start, step: narrow.step, next: function.producer(wide_sum)?.0 })
    }

    fn step_addresses(&mut self, function: &mut Function, induction: Induction) {
        let (dominators, loops) = (Dominators::of(self.flow), Loops::of(self.flow));
        let is_wanted = |&(user, input): &(Entity, usize)| {
            let (instruction, block) = (function.instruction(user), function.block_of(user));
            if instruction.opcode != G_ADDRESS || input != 1 {
                return false;
            }
            let Address { base, scale, .. } = Address::of(instruction);
            (!(scale as u64).is_power_of_two() || scale as u64 > MAX_SCALE)
                && loops.innermost(block) == Some(self.id)
                && dominators.dominates(block, function.block_of(self.back))
                && is_invariant(function, loops, self.id, base)
        };
        let mut wanted: Vec<Entity> = function.users(induction.value).filter(is_wanted).map(|(user, _)| user).collect();
        wanted.sort_by_key(|&user| function.instruction(user).value());
        for user in wanted.into_iter().take(MAX_NEW_POINTERS - self.new_pointers) {
            let (address, Some(old)) = (Address::of(function.instruction(user)), function.instruction(user).value())
            else {
                continue;
            };
            let first = match induction.start {
                Operand::Immediate(index) => {
                    Address::at(address.base, address.offset.wrapping_add(index.wrapping_mul(address.scale)))
                }
                index @ Operand::Value(_) => Address { index, ..address },
                _ => continue,
            };
            let start = self.before_loop(function, G_ADDRESS, self.pointer, &first.operands());
            let (value, stride) = (function.new_value(self.pointer), induction.step.wrapping_mul(address.scale));
            let stepped = Address::at(value.into(), sign_extend(stride, self.pointer.bits()));
            let next = function.before(induction.next).compute(G_ADDRESS, self.pointer, &stepped.operands());
            self.add_variable(function, value, start, next);
            function.replace_value(old, value.into());
            self.new_pointers += 1;
        }
    }

    fn before_loop(
        &self,
        function: &mut Function,
        opcode: clew_engine::Opcode,
        from: Type,
        inputs: &[Operand],
    ) -> Operand {
        let mut builder = function.before(self.entry);
        builder.source = without_line(builder.source);
        builder.convert(opcode, from, self.pointer, inputs)
    }

    fn add_variable(&self, function: &mut Function, value: Value, start: Operand, next: Operand) {
        add_parameters(function, function.block_of(self.parameters), &[value.into()]);
        add_arguments(function, self.entry, [start]);
        add_arguments(function, self.back, [next]);
    }
}
