//! The caller's side of the convention. This is where a call's `CallSiteInfo` learns its argument registers.

use std::ops::Range;

use clew_engine::generic::*;
use clew_engine::{
    Builder, CallingConvention, Entity, Fault, Flags, ForwardedArgument, FrameObjectKind, FrameSlot, Function,
    Instruction, Operand, Parameter, Passing, Signature, Type, UnitSet,
};
use clew_machine::shared::word_register;
use clew_machine::{ArgumentPlace, Subtarget};
use clew_module::{FunctionAttributes, XRay};
use smallvec::SmallVec;

use super::entry::OwnConvention;
use super::registers::{Outgoing, is_pair, receive, send};
use super::stack::keep_stack_pointer;
use super::{Applied, extended, natural_alignment_log2, signature_of, storage_type, tail_calls};
use crate::lower::legalise::copy_memory;

pub(super) struct CallLowering<'system> {
    subtarget: &'system Subtarget,
    own: &'system OwnConvention,
    xray: &'system XRay,
    allows_tail_calls: bool,
    /// One area serves all calls, so the stack pointer never moves for one.
    outgoing: Option<FrameSlot>,
}

/// The two ends of the copy of a `byval` argument.
#[derive(Clone, Copy)]
struct ArgumentCopy {
    destination: Operand,
    source: Operand,
    alignment_log2: u8,
}

impl<'system> CallLowering<'system> {
    pub fn new(
        function: &Function,
        subtarget: &'system Subtarget,
        attributes: &'system FunctionAttributes,
        own: &'system OwnConvention,
        calls: &[Entity],
    ) -> Self {
        let returns_twice = calls.iter().any(|&call| function.instruction(call).flags.contains(Flags::RETURNS_TWICE));
        // A convention whose callees pop is there to guarantee tail calls, and GHC's code never returns.
        let promises_jumps = own.applied.is_popped || own.applied.signature.convention == CallingConvention::GHC;
        let allows_tail_calls = (subtarget.optimises || promises_jumps) && !attributes.no_tail_calls && !returns_twice;
        Self { subtarget, own, xray: &attributes.xray, allows_tail_calls, outgoing: None }
    }

    /// Replaces a `G_CALL` by a lowered call or tail call, with the code that passes its arguments and takes its
    /// results.
    pub fn lower(&mut self, function: &mut Function, entity: Entity) -> Result<(), Fault> {
        let call = function.instruction(entity).clone();
        let applied = Applied::new(signature_of(function, &call)?.clone(), function, self.subtarget, entity)?;
        let is_tail_call = self.becomes_jump(function, entity, &call, &applied)?;
        let mut arguments = SmallVec::<[Operand; 8]>::from_slice(&call.inputs()[2..]);
        let shift = is_tail_call.then(|| tail_calls::stack_shift(&self.own.applied, &applied));
        let area = self.argument_area(function, &applied, shift);
        self.copy_to_temporaries(function, entity, &applied, &mut arguments, is_tail_call)?;
        let return_address = shift
            .and_then(|shift| tail_calls::move_return_address(&mut function.before(entity), self.subtarget, shift));
        self.copy_by_value(function, entity, &applied, &arguments, area)?;

        let mut lowered = self.bare_call(function, entity, call.input(1), &applied, shift);
        let mut builder = function.before(entity);
        let mut outgoing = SmallVec::new();
        let mut forwarded = pass_arguments(&mut builder, &applied, &arguments, area, &mut outgoing);
        // Debug information can't follow a value into the upper half of just any register.
        forwarded.retain(|argument| self.subtarget.machine.registers.as_low_bytes(argument.register).offset == 0);
        if let Some((place, address)) = return_address {
            builder.store(self.subtarget.pointer(), place, address, natural_alignment_log2(self.subtarget.pointer()));
        }
        send(&mut builder, self.subtarget, &outgoing, &mut lowered);
        pass_recorded_values(&mut builder, entity, &call, &mut lowered);
        if !is_tail_call {
            take_results(function, self.subtarget, entity, &call, &applied, &mut lowered);
        }
        if applied.is_popped && !is_tail_call {
            keep_stack_pointer(function, self.subtarget, entity);
        }
        function.lower_call(entity, lowered.with_flags(call.flags - Flags::MAY_TAIL - Flags::MUST_TAIL), forwarded);
        Ok(())
    }

    /// The lowered call without its arguments and results. A tail call has a `shift`: see [`tail_calls::stack_shift`].
    fn bare_call(
        &self,
        function: &Function,
        entity: Entity,
        callee: Operand,
        applied: &Applied,
        shift: Option<i32>,
    ) -> Instruction {
        match shift {
            Some(shift) if applied.is_popped => {
                Instruction::new(G_LOWERED_TAIL_CALL, &[], &[callee, i64::from(shift).into()])
            }
            Some(_) => Instruction::new(G_LOWERED_TAIL_CALL, &[], &[callee]),
            None => Instruction::new(G_LOWERED_CALL, &[], &[callee, self.clobbers(function, entity, applied)]),
        }
    }

    /// The outgoing area, rounded so that what lies above it is aligned.
    pub fn finish(self, function: &mut Function) -> Option<FrameSlot> {
        let object = &mut function.frame_mut()[self.outgoing?];
        object.size = object.size.next_multiple_of(object.alignment.into());
        self.outgoing
    }

    /// Whether a call is made as a tail call. If so, the way from it to the return has been erased.
    fn becomes_jump(
        &self,
        function: &mut Function,
        entity: Entity,
        call: &Instruction,
        applied: &Applied,
    ) -> Result<bool, Fault> {
        let is_required = call.flags.contains(Flags::MUST_TAIL);
        let is_allowed =
            self.allows_tail_calls && tail_calls::sleds_allow_jump_to(self.subtarget, self.xray, call.input(1));
        let is_wanted = is_required || is_allowed && call.flags.contains(Flags::MAY_TAIL);
        let is_made = is_wanted
            && tail_calls::conventions_allow(self.own, applied, &call.inputs()[2..], is_required)
            && tail_calls::take_exit(function, entity);
        if is_required && !is_made {
            return Err(Fault::unsupported(function, entity, "a `musttail` call with this signature"));
        }
        Ok(is_made)
    }

    /// The registers that a call destroys. Whatever the convention, unwinding restores only what the C one preserves.
    fn clobbers(&self, function: &Function, call: Entity, applied: &Applied) -> Operand {
        let registers = &self.subtarget.machine.registers;
        let may_unwind = function.call_site(call).is_some_and(|info| info.landing_pad.is_some());
        let mut preserved = applied.convention.preserved;
        if may_unwind {
            preserved = preserved & registers.callee_saved;
        }
        if function.is_patch_area(call) {
            preserved = preserved & !registers.patch_scratch;
        }
        preserved = self.subtarget.target.counted_as_preserved(
            preserved,
            self.own.applied.convention.preserved,
            self.subtarget,
        );
        Operand::Clobbers(!(preserved | UnitSet::single(registers.stack_pointer.unit)))
    }

    /// The address that the offsets of stack arguments count from. A tail call reuses this function's own, shifted.
    fn argument_area(&mut self, function: &mut Function, applied: &Applied, shift: Option<i32>) -> Operand {
        let bytes = u64::from(applied.convention.stack_bytes);
        let alignment = self.subtarget.machine.stack_alignment;
        let frame = function.frame_mut();
        if bytes == 0 {
            return Operand::None;
        }
        if let Some(offset) = shift {
            return Operand::frame(frame.add(FrameObjectKind::Incoming { offset }, bytes, alignment));
        }
        let slot = *self.outgoing.get_or_insert_with(|| frame.add(FrameObjectKind::Outgoing, 0, alignment));
        let needed = applied.parameters().map(|(parameter, place)| match parameter.passing {
            Passing::ByValue(_) => 1 << parameter.alignment_log2,
            _ if place.register().is_none() && parameter.ty.is_vector() && parameter.ty.bytes() > 16 => parameter
                .split_from
                .map_or(0, |whole| whole.bytes().next_power_of_two())
                .clamp(parameter.ty.bytes(), 64),
            _ => 1,
        });
        let object = &mut frame[slot];
        object.size = object.size.max(bytes);
        object.alignment = needed.fold(object.alignment, u32::max);
        Operand::frame(slot)
    }

    /// Makes the `byval` copies that are passed by address. For a tail call, sets aside instead those that go on the
    /// stack, since one may be where another is about to go.
    fn copy_to_temporaries(
        &mut self,
        function: &mut Function,
        entity: Entity,
        applied: &Applied,
        arguments: &mut [Operand],
        is_tail_call: bool,
    ) -> Result<(), Fault> {
        for ((parameter, place), argument) in applied.parameters().zip(arguments) {
            let Passing::ByValue(bytes) = parameter.passing else { continue };
            if place.register().is_some() != is_tail_call && *argument != Operand::Undefined {
                let alignment_log2 = parameter.alignment_log2;
                let slot = function.frame_mut().add(FrameObjectKind::Local, bytes.into(), 1 << alignment_log2);
                let copy = ArgumentCopy { destination: Operand::frame(slot), source: *argument, alignment_log2 };
                *argument = copy.destination;
                self.copy_before(function, entity, copy, bytes)?;
            }
        }
        Ok(())
    }

    /// Copies the `byval` arguments that go on the stack. They come before all else, since a long copy is itself a
    /// call.
    fn copy_by_value(
        &mut self,
        function: &mut Function,
        entity: Entity,
        applied: &Applied,
        arguments: &[Operand],
        area: Operand,
    ) -> Result<(), Fault> {
        let mut last_words = Vec::new();
        for ((parameter, place), &source) in applied.parameters().zip(arguments) {
            let Passing::ByValue(bytes) = parameter.passing else { continue };
            let (offset, mut start) = match place {
                ArgumentPlace::Stack(offset) => (i64::from(offset), 0),
                ArgumentPlace::Split { words, offset, .. } => (i64::from(offset), 4 * u32::from(words)),
                ArgumentPlace::Register(_) => continue,
            };
            let Some(destination) = area.displaced(offset) else { continue };
            if source == Operand::Undefined {
                continue;
            }
            let copy = ArgumentCopy { destination, source, alignment_log2: parameter.alignment_log2 };
            // Such a call may overwrite the room that C keeps for register arguments, so what goes there waits.
            let plain = self.subtarget.target.convention(&Signature::default(), self.subtarget);
            let kept_bytes = plain.map_or(0, |convention| convention.stack_bytes);
            while start < bytes && (0..kept_bytes.into()).contains(&(offset + i64::from(start))) {
                last_words.push((copy, start..bytes.min(start + 4)));
                start += 4;
            }
            self.copy_range(function, entity, copy, start..bytes)?;
        }
        for (copy, word) in last_words {
            self.copy_range(function, entity, copy, word)?;
        }
        Ok(())
    }

    fn copy_range(
        &mut self,
        function: &mut Function,
        entity: Entity,
        copy: ArgumentCopy,
        range: Range<u32>,
    ) -> Result<(), Fault> {
        let start = i64::from(range.start);
        let Some(destination) = copy.destination.displaced(start) else { return Ok(()) };
        if range.is_empty() {
            return Ok(());
        }
        let source = match start {
            0 => copy.source,
            _ => function.before(entity).compute(G_ADD, self.subtarget.pointer(), &[copy.source, start.into()]),
        };
        let alignment_log2 = copy.alignment_log2.min(range.start.trailing_zeros() as u8);
        self.copy_before(
            function,
            entity,
            ArgumentCopy { destination, source, alignment_log2 },
            range.end - range.start,
        )
    }

    /// Emits a copy before `entity`. If that takes a call to `memcpy`, it lowers that too.
    fn copy_before(
        &mut self,
        function: &mut Function,
        entity: Entity,
        copy: ArgumentCopy,
        bytes: u32,
    ) -> Result<(), Fault> {
        let ArgumentCopy { destination, source, alignment_log2 } = copy;
        let before = function.previous(entity);
        copy_memory(&mut function.before(entity), self.subtarget, destination, source, bytes, alignment_log2);
        match function.previous(entity) {
            Some(last) if Some(last) != before && function.instruction(last).opcode == G_CALL => {
                self.lower(function, last)
            }
            _ => Ok(()),
        }
    }
}

/// Stores the stack arguments, adds the others to `outgoing`, and says which register forwards which.
fn pass_arguments(
    builder: &mut Builder,
    applied: &Applied,
    arguments: &[Operand],
    area: Operand,
    outgoing: &mut SmallVec<[Outgoing; 8]>,
) -> SmallVec<[ForwardedArgument; 6]> {
    let mut forwarded = SmallVec::new();
    for (position, (&argument, (parameter, place))) in arguments.iter().zip(applied.parameters()).enumerate() {
        if argument == Operand::Undefined {
            continue;
        }
        let (argument, ty) = extended(builder, argument, parameter);
        match (place, parameter.passing) {
            (ArgumentPlace::Split { first, words, .. }, Passing::ByValue(bytes)) => {
                outgoing.extend((0..words).map(|index| {
                    let word = load_word(builder, argument, 4 * u32::from(index), bytes, parameter.alignment_log2);
                    Outgoing { operand: word, ty: Type::I32, register: word_register(first, index) }
                }));
            }
            (ArgumentPlace::Split { .. }, _) | (ArgumentPlace::Stack(_), Passing::ByValue(_)) => {}
            (ArgumentPlace::Register(register), _) => {
                outgoing.push(Outgoing { operand: argument, ty, register });
                // A call-site parameter is one register, so a pair can't be one.
                if !is_pair(ty, register)
                    && let Ok(argument) = u16::try_from(position)
                {
                    forwarded.push(ForwardedArgument { argument, register });
                }
            }
            (ArgumentPlace::Stack(offset), _) => {
                let alignment_log2 = natural_alignment_log2(ty).min(offset.trailing_zeros().min(3) as u8);
                builder.store(storage_type(ty), Address::at(area, offset.into()), argument, alignment_log2);
            }
        }
    }
    if let Some((register, constant)) = applied.convention.hidden_argument {
        outgoing.push(Outgoing { operand: constant.into(), ty: Type::I32, register });
    }
    forwarded
}

/// Adds a statepoint's values to `lowered`. A stack map names whole bytes, so the bits above an odd integer are
/// cleared.
fn pass_recorded_values(builder: &mut Builder, entity: Entity, call: &Instruction, lowered: &mut Instruction) {
    let Some(state) = builder.deopt_state(entity).cloned() else { return };
    for (&operand, recorded) in call.inputs()[state.first_input(call)..].iter().zip(state.values) {
        match recorded.value_type() {
            Some(ty) if !ty.bits().is_multiple_of(8) && operand.value().is_some() => {
                let parameter = Parameter { passing: Passing::ZeroExtended, ..Parameter::new(ty, 0) };
                let (whole_bytes, _) = extended(builder, operand, &parameter);
                lowered.push_input(whole_bytes);
            }
            _ => lowered.push_input(operand),
        }
    }
}

/// The word at `start` of an object of that size and alignment, without reading past its end.
fn load_word(builder: &mut Builder, object: Operand, start: u32, size: u32, alignment_log2: u8) -> Operand {
    if alignment_log2 >= 2 {
        return builder.load(Type::I32, Address::at(object, start.into()), 2);
    }
    (start..size.min(start + 4)).rev().fold(Operand::Immediate(0), |higher, offset| {
        let byte = builder.load(Type::I8, Address::at(object, offset.into()), 0);
        let byte = builder.convert(G_ZEXT, Type::I8, Type::I32, &[byte]);
        let raised = builder.compute(G_SHL, Type::I32, &[higher, 8.into()]);
        builder.compute(G_OR, Type::I32, &[raised, byte])
    })
}

fn take_results(
    function: &mut Function,
    subtarget: &Subtarget,
    entity: Entity,
    call: &Instruction,
    applied: &Applied,
    lowered: &mut Instruction,
) {
    let results = call.results().iter().zip(applied.result_registers());
    let incoming: SmallVec<[_; 2]> =
        results.filter_map(|(result, &register)| Some((result.value()?, register))).collect();
    receive(&mut function.after(entity), subtarget, &incoming, lowered);
}
