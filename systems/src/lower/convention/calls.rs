//! The caller's side of the convention. This is where a call's `CallSiteInfo` learns its argument registers.

use clew_engine::generic::*;
use clew_engine::{
    Builder, Entity, Fault, Flags, ForwardedArgument, FrameObjectKind, FrameSlot, Function, Instruction, Operand,
    Passing, Position, UnitSet,
};
use smallvec::SmallVec;

use super::entry::OwnConvention;
use super::{
    Applied, MemoryResults, extended, fixed, load_into, natural_alignment_log2, signature_of, storage_type, tail_calls,
};
use crate::context::Context;
use crate::lower::legalise::copy_memory;
use crate::targets::ArgumentPlace;

pub(super) struct CallLowering<'it> {
    context: &'it Context,
    own: &'it OwnConvention,
    allows_tail_calls: bool,
    /// One area serves all calls, so the stack pointer never moves for one.
    outgoing: Option<FrameSlot>,
}

impl<'it> CallLowering<'it> {
    pub fn new(function: &Function, context: &'it Context, own: &'it OwnConvention, calls: &[Entity]) -> Self {
        let returns_twice = calls.iter().any(|&call| function.instruction(call).flags.contains(Flags::RETURNS_TWICE));
        let allows_tail_calls = context.optimises() && !context.attributes().no_tail_calls && !returns_twice;
        Self { context, own, allows_tail_calls, outgoing: None }
    }

    pub fn lower(&mut self, function: &mut Function, entity: Entity) -> Result<(), Fault> {
        let call = function.instruction(entity).clone();
        let applied = Applied::new(signature_of(function, &call)?.clone(), function, self.context, entity)?;
        let is_tail_call = self.becomes_jump(function, entity, &call, &applied)?;
        let mut arguments = SmallVec::<[Operand; 8]>::from_slice(&call.inputs()[2..]);
        let buffer = applied.in_memory.as_ref().map(|memory| match self.own.result_pointer {
            Some(pointer) if is_tail_call => pointer,
            _ => Operand::frame(function.tables_mut().frame.add(
                FrameObjectKind::Local,
                memory.bytes,
                MemoryResults::ALIGNMENT,
            )),
        });
        arguments.insert_many(0, buffer);
        let area = self.argument_area(function, &applied, is_tail_call);
        self.copy_by_value(function, entity, &applied, &arguments, area)?;

        let mut lowered = match is_tail_call {
            true => Instruction::new(G_LOWERED_TAIL_CALL, &[], &[call.input(1)]),
            false => {
                Instruction::new(G_LOWERED_CALL, &[], &[call.input(1), Operand::Clobbers(self.clobbers(&applied))])
            }
        };
        let mut info = function.call_site(entity).cloned().unwrap_or_default();
        info.arguments = pass_arguments(&mut function.before(entity), &applied, &arguments, area, &mut lowered);
        if !is_tail_call {
            take_results(function, entity, &call, &applied, buffer, &mut lowered);
        }
        function.replace(entity, lowered.with_flags(call.flags - Flags::MAY_TAIL - Flags::MUST_TAIL));
        function.set_call_site(entity, info);
        Ok(())
    }

    /// The outgoing area, rounded so that what lies above it is aligned.
    pub fn finish(self, function: &mut Function) -> Option<FrameSlot> {
        let object = &mut function.tables_mut().frame[self.outgoing?];
        object.size = object.size.next_multiple_of(object.alignment.into());
        self.outgoing
    }

    fn becomes_jump(
        &self,
        function: &mut Function,
        entity: Entity,
        call: &Instruction,
        applied: &Applied,
    ) -> Result<bool, Fault> {
        let is_required = call.flags.contains(Flags::MUST_TAIL);
        let is_wanted = is_required || self.allows_tail_calls && call.flags.contains(Flags::MAY_TAIL);
        let is_made = is_wanted
            && tail_calls::conventions_allow(&self.own.applied, applied, is_required)
            && tail_calls::take_exit(function, entity);
        match is_required && !is_made {
            true => Err(Fault::unsupported(function, entity, "a `musttail` call with this signature")),
            false => Ok(is_made),
        }
    }

    fn clobbers(&self, applied: &Applied) -> UnitSet {
        !(applied.convention.preserved | UnitSet::single(self.context.machine.registers.stack_pointer.unit))
    }

    /// The address that the offsets of stack arguments count from. A tail call reuses this function's own.
    fn argument_area(&mut self, function: &mut Function, applied: &Applied, is_tail_call: bool) -> Operand {
        let (bytes, alignment) = (u64::from(applied.convention.stack_bytes), self.context.machine.stack_alignment);
        let frame = &mut function.tables_mut().frame;
        if bytes == 0 {
            return Operand::None;
        }
        if is_tail_call {
            return Operand::frame(frame.add(FrameObjectKind::Incoming { offset: 0 }, bytes, alignment));
        }
        let slot = *self.outgoing.get_or_insert_with(|| frame.add(FrameObjectKind::Outgoing, 0, alignment));
        let copies = applied.signature.parameters.iter().filter(|it| matches!(it.passing, Passing::ByValue(_)));
        let object = &mut frame[slot];
        object.size = object.size.max(bytes);
        object.alignment = copies.map(|copy| 1 << copy.alignment_log2).fold(object.alignment, u32::max);
        Operand::frame(slot)
    }

    /// Copies come before all else, since a long one is itself a call.
    fn copy_by_value(
        &mut self,
        function: &mut Function,
        entity: Entity,
        applied: &Applied,
        arguments: &[Operand],
        area: Operand,
    ) -> Result<(), Fault> {
        for ((parameter, &place), &source) in
            applied.signature.parameters.iter().zip(&applied.convention.arguments).zip(arguments)
        {
            let (Passing::ByValue(bytes), ArgumentPlace::Stack(offset)) = (parameter.passing, place) else { continue };
            let Some(destination) = area.displaced(offset.into()).filter(|_| source != Operand::Undefined) else {
                continue;
            };
            let before = function.previous(entity);
            copy_memory(
                &mut function.before(entity),
                self.context,
                (destination, source),
                bytes,
                parameter.alignment_log2,
            );
            let last = function.previous(entity).filter(|&last| Some(last) != before);
            if let Some(copy) = last.filter(|&last| function.instruction(last).opcode == G_CALL) {
                self.lower(function, copy)?;
            }
        }
        Ok(())
    }
}

/// Stores the stack arguments, adds the others to `lowered`, and says which register forwards which.
fn pass_arguments(
    builder: &mut Builder,
    applied: &Applied,
    arguments: &[Operand],
    area: Operand,
    lowered: &mut Instruction,
) -> SmallVec<[ForwardedArgument; 6]> {
    let mut forwarded = SmallVec::new();
    let places = applied.signature.parameters.iter().zip(&applied.convention.arguments);
    for ((&argument, (parameter, &place)), position) in arguments.iter().zip(places).zip(0_u32..) {
        if argument == Operand::Undefined || matches!(parameter.passing, Passing::ByValue(_)) {
            continue;
        }
        let (argument, ty) = extended(builder, argument, parameter);
        match place {
            ArgumentPlace::Register(register) => {
                lowered.push_input(fixed(builder, argument, ty, register));
                forwarded.extend(u16::try_from(position).ok().map(|argument| ForwardedArgument { argument, register }));
            }
            ArgumentPlace::Stack(offset) => {
                let alignment_log2 = natural_alignment_log2(ty).min(offset.trailing_zeros().min(3) as u8);
                builder.store(storage_type(ty), Address::at(area, offset.into()), argument, alignment_log2);
            }
        }
    }
    if let Some((register, constant)) = applied.convention.hidden_argument {
        lowered.push_input(fixed(builder, constant.into(), clew_engine::Type::I32, register));
    }
    forwarded
}

fn take_results(
    function: &mut Function,
    entity: Entity,
    call: &Instruction,
    applied: &Applied,
    buffer: Option<Operand>,
    lowered: &mut Instruction,
) {
    for (result, &register) in call.results().iter().zip(applied.result_registers()) {
        if let Some(value) = result.value() {
            lowered.push_result(Operand::Fixed(value, register));
        }
    }
    if let (Some(memory), Some(buffer)) = (&applied.in_memory, buffer) {
        let mut builder = function.builder(Position::After(entity), function.location(entity));
        for (&result, &(ty, offset)) in call.results().iter().zip(&memory.members) {
            load_into(&mut builder, result, ty, Address::at(buffer, offset), natural_alignment_log2(ty));
        }
    }
}
