//! Prologues and epilogues. Below the return address come any room that tail calls need for their arguments, the frame
//! pointer if there is one, the other saved general registers, and the saved xmm registers.

use clew_engine::generic::Unwind;
use clew_engine::{Builder, Effects, Entity, Flags, Function, Instruction, Opcode, Operand, Position, Register, Unit};
use clew_machine::shared::Adjuster;
use clew_machine::{FramePlan, Framing, ProtectionForms, SavedArea, Subtarget};

use super::X86_64;
use super::address::Memory;
use super::opcodes::*;
use super::registers::*;

const WORD: u32 = 8;
const XMM_BYTES: u32 = 16;

impl Framing for X86_64 {
    fn saved_area(&self, plan: &FramePlan) -> SavedArea {
        let bytes = saved_xmm(plan).last().map_or(pushes_end(plan), |(_, depth)| depth);
        SavedArea { bytes, frame_pointer_depth: pushes_start(plan) + WORD }
    }

    fn prologue(&self, builder: &mut Builder, subtarget: &Subtarget, plan: &FramePlan) {
        let mut frame = Adjuster { builder, flags: Flags::FRAME_SETUP, depth: WORD, cfa_follows_stack: true };
        move_to(&mut frame, pushes_start(plan));
        for unit in pushed(plan) {
            push(&mut frame, unit);
            if unit == RBP && plan.has_frame_pointer {
                frame.state(Unwind::Saved(FRAME_POINTER, -(frame.depth as i32)));
                copy_stack_pointer(&mut frame, FRAME_POINTER);
                frame.state(Unwind::CfaRegister(FRAME_POINTER));
                frame.cfa_follows_stack = false;
            }
        }
        if saved_xmm(plan).next().is_some() {
            move_to(&mut frame, self.saved_area(plan).bytes);
        }
        for (register, depth) in saved_xmm(plan) {
            frame.emit(at_depth(&frame, depth).instruction(MOVUPSmr, &[], &[], &[register]));
        }
        // Until here each register still held the caller's value. Unwinders know only the C convention's.
        for (unit, position) in pushed(plan).zip(1..).skip(plan.has_frame_pointer.into()) {
            if CALLEE_SAVED.contains(unit) {
                frame.state(Unwind::Saved(unit.view(8), -((pushes_start(plan) + WORD * position) as i32)));
            }
        }
        match plan.probe_step {
            Some(step) => allocate_with_probes(&mut frame, plan, step),
            None => allocate(&mut frame, plan),
        }
        if plan.has_base_pointer {
            copy_stack_pointer(&mut frame, BASE_POINTER);
        }
        // The interrupted code may have been copying backwards.
        if subtarget.handles_interrupts {
            frame.emit(Instruction::new(CLD, &[], &[]));
        }
    }

    // A popped register's rule stays true: its slot is in the red zone, which signals leave alone.
    fn epilogue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let saved = self.saved_area(plan);
        let scratch = scratch_register(builder);
        let shift = stack_shift(builder);
        let cfa_follows_stack = !plan.has_frame_pointer;
        let mut frame = Adjuster { builder, flags: Flags::FRAME_DESTROY, depth: plan.size, cfa_follows_stack };
        match scratch {
            _ if plan.is_dynamic || plan.realignment.is_some() => {
                let last_saved = Memory::at(FRAME_POINTER.into(), -i64::from(saved.bytes - saved.frame_pointer_depth));
                frame.emit(last_saved.instruction(LEA64r, &[STACK_POINTER.into()], &[], &[]));
                frame.moved_to(saved.bytes);
            }
            Some(scratch) if plan.size == saved.bytes + WORD => pop(&mut frame, scratch),
            _ => move_to(&mut frame, saved.bytes),
        }
        for (register, depth) in saved_xmm(plan) {
            frame.emit(at_depth(&frame, depth).instruction(MOVUPSrm, &[register], &[], &[]));
        }
        move_to(&mut frame, pushes_end(plan));
        for unit in pushed(plan).rev() {
            pop(&mut frame, unit);
        }
        if plan.has_frame_pointer {
            frame.state(Unwind::Cfa(STACK_POINTER, frame.depth as i32));
        }
        let to_return_address = i64::from(frame.depth - WORD) + shift;
        if to_return_address != 0 || shift != 0 {
            // From here the rules are those of a function that has just been called.
            for unit in pushed(plan) {
                frame.state(Unwind::Restored(unit.view(8)));
            }
            if to_return_address != 0 {
                adjust(&mut frame, ADD64ri32, STACK_POINTER, to_return_address);
            }
            frame.state(Unwind::CfaOffset(WORD as i32));
        }
    }

    fn probe_stack(&self, limit: Operand, step: u32) -> Option<Instruction> {
        Some(probe(limit, step))
    }

    fn protection_forms(&self) -> Option<ProtectionForms> {
        let property = object::elf::GNU_PROPERTY_X86_FEATURE_1_AND.0;
        let mark = Instruction::new(ENDBR64, &[], &[]);
        Some(ProtectionForms { property, call_mark: mark.clone(), jump_mark: mark, strip_link: None })
    }

    fn resolve_frame_address(
        &self,
        function: &mut Function,
        entity: Entity,
        input: usize,
        base: Register,
        offset: i64,
    ) {
        let position = function.instruction(entity).results().len() + input;
        function.rewrite_equivalent(entity, |operands| {
            // Anywhere but in a memory operand it stays, for encoding to refuse.
            if let Some(Operand::Immediate(displacement)) = operands.get_mut(position + Memory::DISPLACEMENT) {
                *displacement += offset;
                operands[position] = base.into();
            }
        });
    }
}

fn allocate(frame: &mut Adjuster, plan: &FramePlan) {
    match plan.size - frame.depth {
        WORD => push(frame, RAX),
        _ => move_to(frame, plan.size),
    }
    if let Some(alignment) = plan.realignment {
        adjust(frame, AND64ri32, STACK_POINTER, -i64::from(alignment));
    }
}

/// No register is free in every convention, so the one that holds the limit waits in the frame's first word.
fn allocate_with_probes(frame: &mut Adjuster, plan: &FramePlan, step: u32) {
    let limit = R11.view(8);
    push(frame, limit.unit);
    let waiting = frame.depth;
    frame.emit(at_depth(frame, plan.size).instruction(LEA64r, &[limit.into()], &[], &[]));
    if let Some(alignment) = plan.realignment {
        adjust(frame, AND64ri32, limit, -i64::from(alignment));
    }
    frame.probe(probe(limit.into(), step), limit, STACK_POINTER, plan.size);
    let slot = if plan.has_frame_pointer {
        Memory::at(FRAME_POINTER.into(), -i64::from(waiting - pushes_start(plan) - WORD))
    } else {
        at_depth(frame, waiting)
    };
    frame.emit(slot.instruction(MOV64rm, &[limit.into()], &[], &[]));
}

fn probe(limit: Operand, step: u32) -> Instruction {
    Instruction::new(PROBED_ALLOCA_64, &[], &[limit, i64::from(step).into()])
}

/// How far below the CFA the stack pointer is before the first push.
fn pushes_start(plan: &FramePlan) -> u32 {
    plan.spilled_argument_bytes.max(WORD)
}

fn pushes_end(plan: &FramePlan) -> u32 {
    pushes_start(plan) + WORD * pushed(plan).count() as u32
}

/// The saved general registers, in the order of their pushes.
fn pushed(plan: &FramePlan) -> impl DoubleEndedIterator<Item = Unit> {
    let is_saved = |unit: &Unit| plan.saved.contains(*unit) || *unit == RBP && plan.has_frame_pointer;
    [RBP, R15, R14, R13, R12, RBX, R11, R10, R9, R8, RDI, RSI, RDX, RCX, RAX].into_iter().filter(is_saved)
}

/// The saved xmm registers, each with how far it is below the CFA.
fn saved_xmm(plan: &FramePlan) -> impl Iterator<Item = (Operand, u32)> {
    let units = (plan.saved & xmm_class(16).units).iter();
    units.zip(1..).map(|(unit, position)| (unit.view(16).into(), pushes_end(plan) + XMM_BYTES * position))
}

/// A register that needn't be preserved, and that the return or tail call after an epilogue doesn't read.
fn scratch_register(builder: &Builder) -> Option<Unit> {
    let Position::Before(exit) = builder.position else { return None };
    if !builder.effects(exit).contains(Effects::RETURN) {
        return None;
    }
    let taken = builder.instruction(exit).read_units() | builder.frame().preserved;
    [RCX, RSI, RAX].into_iter().find(|&unit| !taken.contains(unit))
}

/// How far up the stack the return address is, if a tail call after the epilogue has moved it or an error code is there.
fn stack_shift(builder: &Builder) -> i64 {
    let Position::Before(exit) = builder.position else { return 0 };
    let exit = builder.instruction(exit);
    match exit.opcode {
        TCRETURNdi64 | TCRETURNri64 => exit.input(1).immediate().unwrap_or(0),
        TCRETURNmi64 => exit.input(Memory::INPUTS).immediate().unwrap_or(0),
        IRET64 | UIRET => builder.frame().popped_bytes.unwrap_or(0).into(),
        _ => 0,
    }
}

/// The memory that far below the CFA.
fn at_depth(frame: &Adjuster, depth: u32) -> Memory {
    Memory::at(STACK_POINTER.into(), i64::from(frame.depth) - i64::from(depth))
}

fn move_to(frame: &mut Adjuster, depth: u32) {
    if depth != frame.depth {
        let opcode = if depth > frame.depth { SUB64ri32 } else { ADD64ri32 };
        adjust(frame, opcode, STACK_POINTER, depth.abs_diff(frame.depth).into());
        frame.moved_to(depth);
    }
}

fn push(frame: &mut Adjuster, unit: Unit) {
    frame.emit(Instruction::new(PUSH64r, &[], &[unit.view(8).into()]));
    frame.moved_to(frame.depth + WORD);
}

fn pop(frame: &mut Adjuster, unit: Unit) {
    frame.emit(Instruction::new(POP64r, &[unit.view(8).into()], &[]));
    frame.moved_to(frame.depth - WORD);
}

fn adjust(frame: &mut Adjuster, opcode: Opcode, register: Register, immediate: i64) {
    frame.emit(Instruction::new(opcode, &[register.into()], &[register.into(), immediate.into()]));
}

fn copy_stack_pointer(frame: &mut Adjuster, destination: Register) {
    frame.emit(Instruction::new(MOV64rr, &[destination.into()], &[STACK_POINTER.into()]));
}
