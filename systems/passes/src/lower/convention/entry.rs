//! The function's own side of the convention: taking arguments and returning results.

use clew_engine::generic::*;
use clew_engine::{
    CallingConvention, Entity, Fault, Flags, FrameObjectKind, Function, Instruction, Operand, Passing, Position,
    Signature,
};
use clew_machine::shared::store_words;
use clew_machine::{ArgumentPlace, Subtarget};
use clew_module::FunctionAttributes;
use smallvec::SmallVec;

use super::registers::{Outgoing, receive, send};
use super::{Applied, Sites, extended, load_into, signature_of, storage_type};

/// How the function being compiled is called.
pub(super) struct OwnConvention {
    pub applied: Applied,
    /// The `sret` argument, stated or hidden.
    pub result_pointer: Option<Operand>,
}

/// Replaces `G_ARGUMENTS` by a `LIVE_IN` of the argument registers, and the code that takes the arguments from there.
pub(super) fn lower_entry(
    function: &mut Function,
    subtarget: &Subtarget,
    attributes: &FunctionAttributes,
    sites: &Sites,
) -> Result<OwnConvention, Fault> {
    let first = function.first(function.entry()).filter(|&first| function.instruction(first).opcode == G_ARGUMENTS);
    let entity = first.ok_or_else(|| Fault::internal("the function doesn't start with G_ARGUMENTS"))?;
    let signature = signature_of(function, function.instruction(entity))?.clone();
    let applied = Applied::new(signature, function, subtarget, entity)?;
    if attributes.xray.is_possible() && applied.signature.convention == CallingConvention::FAST {
        require_places_of_c(function, subtarget, &applied, entity)?;
    }
    let is_forced = |&call: &Entity| function.instruction(call).flags.contains(Flags::MUST_TAIL);
    let may_overwrite = applied.is_popped || sites.calls.iter().any(is_forced);
    let result_pointer = take_arguments(function, subtarget, entity, &applied, may_overwrite);
    function.frame_mut().preserved = applied.convention.preserved;
    function.frame_mut().popped_bytes = applied.is_popped.then_some(applied.convention.stack_bytes);
    if subtarget.handles_interrupts {
        function.frame_mut().popped_bytes = applied.signature.parameters.get(1).map(|code| code.ty.bytes());
    }
    if !sites.variadic_starts.is_empty() {
        let named = (&applied.signature, &applied.convention);
        subtarget.target.lower_variadic(function, subtarget, entity, named, &sites.variadic_starts);
    }
    Ok(OwnConvention { applied, result_pointer })
}

/// Defines each argument from its register or its place on the stack, and returns the `sret` one. `may_overwrite` says
/// that a tail call may put its own arguments in those places.
fn take_arguments(
    function: &mut Function,
    subtarget: &Subtarget,
    entity: Entity,
    applied: &Applied,
    may_overwrite: bool,
) -> Option<Operand> {
    let values = SmallVec::<[Operand; 8]>::from_slice(function.instruction(entity).results());
    let mut live_in = Instruction::new(LIVE_IN, &[], &[]);
    let mut result_pointer = None;
    let mut incoming = SmallVec::<[_; 8]>::new();
    let position = function.next(entity).map_or(Position::After(entity), Position::Before);
    let mut builder = function.builder(position, function.location(entity));
    for (&operand, (parameter, place)) in values.iter().zip(applied.parameters()) {
        let Some(value) = operand.value() else { continue };
        if parameter.passing == Passing::StructReturn {
            result_pointer = Some(operand);
        }
        let offset = match place {
            ArgumentPlace::Register(register) => {
                incoming.push((value, register));
                continue;
            }
            ArgumentPlace::Stack(offset) => offset as i32,
            ArgumentPlace::Split { offset, .. } => offset,
        };
        let alignment = 1 << offset.trailing_zeros().min(subtarget.machine.stack_alignment.ilog2());
        let frame = builder.frame_mut();
        if let Passing::ByValue(bytes) = parameter.passing {
            let copy = frame.add(FrameObjectKind::Incoming { offset }, bytes.into(), alignment);
            if let ArgumentPlace::Split { first, words, .. } = place {
                store_words(&mut builder, (first, words), copy, &mut live_in);
            }
            builder.emit(Instruction::new(G_CONSTANT, &[operand], &[Operand::frame(copy)]).with_type(parameter.ty));
        } else {
            let kind =
                if may_overwrite { FrameObjectKind::Incoming { offset } } else { FrameObjectKind::Argument { offset } };
            let slot = frame.add(kind, storage_type(parameter.ty).bytes().into(), alignment);
            let address = Address::at(Operand::frame(slot), 0);
            load_into(&mut builder, operand, parameter.ty, address, alignment.ilog2() as u8);
        }
    }
    receive(&mut builder, subtarget, &incoming, &mut live_in);
    function.replace_equivalent(entity, live_in);
    result_pointer
}

/// XRay's handlers preserve only the registers that C passes arguments in.
fn require_places_of_c(function: &Function, subtarget: &Subtarget, own: &Applied, entry: Entity) -> Result<(), Fault> {
    let in_c = Signature { convention: CallingConvention::C, ..own.signature.clone() };
    if Applied::new(in_c, function, subtarget, entry)?.convention.arguments != own.convention.arguments {
        return Err(Fault::unsupported(function, entry, "XRay in an external `fastcc` function with these arguments"));
    }
    Ok(())
}

/// Replaces a `G_RETURN` by one that has its results in the convention's registers.
pub(super) fn lower_return(function: &mut Function, subtarget: &Subtarget, own: &OwnConvention, entity: Entity) {
    let values = SmallVec::<[Operand; 2]>::from_slice(&function.instruction(entity).inputs()[1..]);
    let mut lowered = Instruction::new(G_LOWERED_RETURN, &[], &[]);
    let mut builder = function.before(entity);
    let mut outgoing = SmallVec::<[Outgoing; 2]>::new();
    let results = own.applied.signature.results.iter().zip(own.applied.result_registers());
    for (&value, (result, &register)) in values.iter().zip(results) {
        if value != Operand::Undefined {
            let (operand, ty) = extended(&mut builder, value, result);
            outgoing.push(Outgoing { operand, ty, register });
        }
    }
    if let (Some(register), Some(pointer)) = (own.applied.convention.struct_pointer_result, own.result_pointer) {
        outgoing.push(Outgoing { operand: pointer, ty: subtarget.pointer(), register });
    }
    send(&mut builder, subtarget, &outgoing, &mut lowered);
    function.replace_equivalent(entity, lowered);
}
