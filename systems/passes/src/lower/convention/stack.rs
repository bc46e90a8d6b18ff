//! What reaches into the frame or the unwinder's registers: dynamic allocas, frame and return addresses, pads.

use clew_engine::generic::*;
use clew_engine::{Entity, Fault, FrameObjectKind, FrameSlot, Function, Instruction, Operand, Register};
use clew_machine::Subtarget;
use clew_machine::shared::{arrival, probe_down_to};
use clew_module::Protections;

use super::load_into;

/// Lowers a `G_DYN_STACKALLOC`, `G_RETURN_ADDRESS`, `G_FRAME_ADDRESS` or `G_LANDING_PAD`. `outgoing` is the area for
/// the stack arguments of calls.
pub(super) fn lower_frame_access(
    function: &mut Function,
    subtarget: &Subtarget,
    entity: Entity,
    outgoing: Option<FrameSlot>,
) -> Result<(), Fault> {
    let instruction = function.instruction(entity).clone();
    let registers = &subtarget.machine.registers;
    match instruction.opcode {
        G_DYN_STACKALLOC => allocate_dynamically(function, subtarget, entity, &instruction, outgoing)?,
        G_RETURN_ADDRESS => read_return_address(function, subtarget, entity, instruction.result(0)),
        G_FRAME_ADDRESS => {
            function.frame_mut().needs_frame_pointer = true;
            let copy = Instruction::new(COPY, instruction.results(), &[registers.frame_pointer.into()]);
            function.replace_equivalent(entity, copy.with_type(subtarget.pointer()));
        }
        _ => {
            let mut live_in = Instruction::new(LIVE_IN, &[], &[]);
            for (value, unit) in
                instruction.results().iter().filter_map(|result| result.value()).zip(registers.exception)
            {
                live_in.push_result(Operand::Fixed(value, unit.view(function.type_of(value).bytes() as u8)));
            }
            function.replace_equivalent(entity, live_in);
        }
    }
    Ok(())
}

/// The outgoing area moves down with the stack pointer, and the new memory starts where that area now ends.
fn allocate_dynamically(
    function: &mut Function,
    subtarget: &Subtarget,
    entity: Entity,
    instruction: &Instruction,
    outgoing: Option<FrameSlot>,
) -> Result<(), Fault> {
    let pointer = subtarget.pointer();
    let frame = function.frame_mut();
    frame.is_dynamic = true;
    let (area_bytes, area_alignment) = outgoing.map_or((0, 1), |slot| (frame[slot].size as i64, frame[slot].alignment));
    let alignment =
        (1_i64 << instruction.alignment_log2).max(subtarget.machine.stack_alignment.max(area_alignment).into());
    let mut builder = function.before(entity);
    let bottom = builder.compute(G_STACKSAVE, pointer, &[]);
    let top = builder.compute(G_ADD, pointer, &[bottom, area_bytes.into()]);
    let unaligned = builder.compute(G_SUB, pointer, &[top, instruction.input(0)]);
    builder.emit(Instruction::new(G_AND, instruction.results(), &[unaligned, (-alignment).into()]).with_type(pointer));
    let new_bottom = builder.compute(G_ADD, pointer, &[instruction.result(0), (-area_bytes).into()]);
    builder.emit(probe_down_to(subtarget, new_bottom)?.unwrap_or_else(|| restore_stack(subtarget, new_bottom)));
    if !subtarget.optimises {
        // Keeps a variable-length array visible to a debugger after its last use.
        let slot = builder.frame_mut().add(FrameObjectKind::Spill, pointer.bytes().into(), pointer.bytes());
        let address = Address::at(Operand::frame(slot), 0);
        builder.store(pointer, address, instruction.result(0), pointer.bytes().ilog2() as u8);
    }
    function.erase_superseded(entity);
    Ok(())
}

/// Puts the stack pointer back after a call whose callee removes its arguments.
///
/// How far the stack pointer has moved when an exception arrives depends on the callee's own tail calls. So the frame
/// counts as dynamic, and is found from the frame pointer.
pub(super) fn keep_stack_pointer(function: &mut Function, subtarget: &Subtarget, call: Entity) {
    function.frame_mut().is_dynamic = true;
    let bottom = function.before(call).compute(G_STACKSAVE, subtarget.pointer(), &[]);
    let pad = function.call_site(call).and_then(|info| function.first(info.landing_pad?));
    for arrival in std::iter::once(call).chain(pad) {
        function.after(arrival).emit(restore_stack(subtarget, bottom));
    }
}

fn restore_stack(subtarget: &Subtarget, bottom: Operand) -> Instruction {
    Instruction::new(G_STACKRESTORE, &[], &[bottom]).with_type(subtarget.pointer())
}

fn read_return_address(function: &mut Function, subtarget: &Subtarget, entity: Entity, result: Operand) {
    let pointer = subtarget.pointer();
    if let (Some(link), Some(value)) = (subtarget.machine.registers.link, result.value()) {
        let mut address = value_on_entry(function, subtarget, link);
        let strip = subtarget.target.protection_forms().and_then(|forms| forms.strip_link);
        // The prologue may have signed it by the time that it is copied.
        if let (Some(mut strip), Some(signed)) = (strip, address.value())
            && subtarget.protections.contains(Protections::RETURNS)
        {
            strip.push_input(Operand::Fixed(signed, link));
            address = arrival(&mut function.before(entity), pointer, link, &mut strip);
            function.before(entity).emit(strip);
        }
        function.replace_value(value, address);
    } else {
        let kind = FrameObjectKind::Argument { offset: -(pointer.bytes() as i32) };
        let slot = function.frame_mut().add(kind, pointer.bytes().into(), pointer.bytes());
        let address = Address::at(Operand::frame(slot), 0);
        load_into(&mut function.before(entity), result, pointer, address, pointer.bytes().ilog2() as u8);
    }
    function.erase_superseded(entity);
}

/// What a register holds as the function starts, which becomes a result of its `LIVE_IN` if it isn't one.
fn value_on_entry(function: &mut Function, subtarget: &Subtarget, register: Register) -> Operand {
    let Some(entity) = function.first(function.entry()) else { return Operand::Undefined };
    let mut live_in = function.instruction(entity).clone();
    let known = live_in.results().iter().find(|result| result.register() == Some(register));
    if let Some(value) = known.and_then(|result| result.value()) {
        return value.into();
    }
    let value = function.new_value(subtarget.pointer());
    live_in.push_result(Operand::Fixed(value, register));
    function.replace_equivalent(entity, live_in);
    value.into()
}
