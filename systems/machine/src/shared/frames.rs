//! What allocation, the frame's layout and debug information must agree on.

use clew_engine::{Effects, Frame, FrameObject, FrameObjectKind, FrameSlot, Function, Register, UnitSet};
use clew_module::FramePointer;

use crate::{Description, FramePlan, Subtarget};

/// The registers that the frame will need, which the allocator must leave alone.
pub fn reserved_units(function: &Function, subtarget: &Subtarget) -> UnitSet {
    let plan = frame_pointers(function, subtarget);
    let registers = &subtarget.machine.registers;
    let mut reserved = UnitSet::single(registers.stack_pointer.unit);
    if plan.has_frame_pointer {
        reserved.insert(registers.frame_pointer.unit);
    }
    if plan.has_base_pointer {
        reserved.insert(registers.base_pointer.unit);
    }
    reserved
}

/// The part of the plan that is known before allocation.
pub fn frame_pointers(function: &Function, subtarget: &Subtarget) -> FramePlan {
    let frame = function.frame();
    let movable = frame.objects.iter().filter(|object| object.kind.fixed_offset().is_none());
    let realignment =
        movable.map(|object| object.alignment).max().filter(|&most| most > subtarget.machine.stack_alignment);
    let realignment = realignment.max(subtarget.forced_stack_alignment);
    let depth_of = |object: &FrameObject| match object.kind {
        FrameObjectKind::Incoming { offset } => offset.min(0).unsigned_abs(),
        _ => 0,
    };
    let is_asked_for = match subtarget.frame_pointer {
        FramePointer::All => true,
        FramePointer::NonLeaf => {
            function.call_sites().any(|(call, _)| !function.effects(call).contains(Effects::RETURN))
        }
        FramePointer::None => false,
    };
    FramePlan {
        saved: UnitSet::EMPTY,
        preserved: frame.preserved,
        has_frame_pointer: is_asked_for || frame.is_dynamic || frame.needs_frame_pointer || realignment.is_some(),
        has_base_pointer: frame.is_dynamic && realignment.is_some(),
        is_dynamic: frame.is_dynamic,
        realignment,
        spilled_argument_bytes: frame.objects.iter().map(depth_of).max().unwrap_or(0),
        size: 0,
        probe_step: None,
        signs_link: false,
    }
}

/// Where an object of a frame that is laid out is between the prologue and an epilogue, as a register and an offset.
pub fn address_of_object(frame: &Frame, subtarget: &Subtarget, slot: FrameSlot) -> (Register, i64) {
    let registers = &subtarget.machine.registers;
    let (base, distance) = match (frame[slot].base, frame.frame_pointer_depth) {
        (Some(unit), _) => (unit.view(registers.stack_pointer.bytes), 0),
        (None, Some(depth)) => (registers.frame_pointer, depth),
        (None, None) => (registers.stack_pointer, frame.size),
    };
    (base, i64::from(frame[slot].offset) + i64::from(distance))
}

/// The bytes that a call itself pushes, which `stackSize:` leaves out.
pub fn pushed_return_address(machine: &Description) -> u32 {
    if machine.registers.link.is_none() { machine.pointer.bytes() } else { 0 }
}
