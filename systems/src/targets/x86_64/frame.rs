//! Prologues and epilogues. Below the return address come the frame pointer, if any, and the other saved registers.

use clew_engine::generic::Unwind;
use clew_engine::{Builder, Effects, Entity, Flags, Function, Instruction, Operand, Position, Register, Unit};

use super::X86_64;
use super::address::Memory;
use super::opcodes::*;
use super::registers::*;
use crate::context::Context;
use crate::finish::Adjuster;
use crate::targets::{FramePlan, Framing, SavedArea};

const WORD: u32 = 8;
const FRAME_POINTER_DEPTH: u32 = 2 * WORD;

impl Framing for X86_64 {
    fn saved_area(&self, plan: &FramePlan) -> SavedArea {
        SavedArea { bytes: WORD * (1 + pushed(plan).count() as u32), frame_pointer_depth: FRAME_POINTER_DEPTH }
    }

    fn prologue(&self, builder: &mut Builder, _: &Context, plan: &FramePlan) {
        let mut frame = Adjuster { builder, flags: Flags::FRAME_SETUP, depth: WORD, cfa_follows_stack: true };
        for unit in pushed(plan) {
            push(&mut frame, unit);
            if unit == RBP && plan.has_frame_pointer {
                frame.state(Unwind::Saved(FRAME_POINTER, -(frame.depth as i32)));
                copy_stack_pointer(&mut frame, FRAME_POINTER);
                frame.state(Unwind::CfaRegister(FRAME_POINTER));
                frame.cfa_follows_stack = false;
            }
        }
        match plan.size - frame.depth {
            0 => {}
            WORD => push(&mut frame, RAX),
            bytes => {
                adjust(&mut frame, SUB64ri32, bytes.into());
                frame.moved_to(plan.size);
            }
        }
        // Until here each register still held the caller's value.
        for (unit, position) in pushed(plan).zip(2..).skip(plan.has_frame_pointer.into()) {
            frame.state(Unwind::Saved(unit.view(8), -(WORD as i32) * position));
        }
        if let Some(alignment) = plan.realignment {
            adjust(&mut frame, AND64ri32, -i64::from(alignment));
        }
        if plan.has_base_pointer {
            copy_stack_pointer(&mut frame, BASE_POINTER);
        }
    }

    // A popped register's rule stays true: its slot is in the red zone, which signals leave alone.
    fn epilogue(&self, builder: &mut Builder, _: &Context, plan: &FramePlan) {
        let (saved_bytes, scratch) = (self.saved_area(plan).bytes, scratch_register(builder));
        let cfa_follows_stack = !plan.has_frame_pointer;
        let mut frame = Adjuster { builder, flags: Flags::FRAME_DESTROY, depth: plan.size, cfa_follows_stack };
        match (plan.size - saved_bytes, scratch) {
            _ if plan.is_dynamic || plan.realignment.is_some() => {
                let last_saved = Memory::at(FRAME_POINTER.into(), -i64::from(saved_bytes - FRAME_POINTER_DEPTH));
                frame.emit(last_saved.instruction(LEA64r, &[STACK_POINTER.into()], &[], &[]));
                frame.moved_to(saved_bytes);
            }
            (0, _) => {}
            (WORD, Some(scratch)) => pop(&mut frame, scratch),
            (bytes, _) => {
                adjust(&mut frame, ADD64ri32, bytes.into());
                frame.moved_to(saved_bytes);
            }
        }
        pushed(plan).rev().for_each(|unit| pop(&mut frame, unit));
        if plan.has_frame_pointer {
            frame.state(Unwind::Cfa(STACK_POINTER, WORD as i32));
        }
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
        function.rewrite_operands(entity, |operands| {
            // Anywhere but in a memory operand it stays, for encoding to refuse.
            if let Some(Operand::Immediate(displacement)) = operands.get_mut(position + Memory::DISPLACEMENT) {
                *displacement += offset;
                operands[position] = base.into();
            }
        });
    }
}

/// The saved registers, in the order of their pushes.
fn pushed(plan: &FramePlan) -> impl DoubleEndedIterator<Item = Unit> {
    let is_saved = |unit: &Unit| plan.saved.contains(*unit) || *unit == RBP && plan.has_frame_pointer;
    [RBP, R15, R14, R13, R12, RBX].into_iter().filter(is_saved)
}

/// A register that the return or tail call after an epilogue doesn't read.
fn scratch_register(builder: &Builder) -> Option<Unit> {
    let Position::Before(exit) = builder.position else { return None };
    let read = builder.instruction(exit).read_units();
    [RCX, RSI, RAX].into_iter().find(|&unit| builder.effects(exit).contains(Effects::RETURN) && !read.contains(unit))
}

fn push(frame: &mut Adjuster, unit: Unit) {
    frame.emit(Instruction::new(PUSH64r, &[], &[unit.view(8).into()]));
    frame.moved_to(frame.depth + WORD);
}

fn pop(frame: &mut Adjuster, unit: Unit) {
    frame.emit(Instruction::new(POP64r, &[unit.view(8).into()], &[]));
    frame.moved_to(frame.depth - WORD);
}

fn adjust(frame: &mut Adjuster, opcode: clew_engine::Opcode, immediate: i64) {
    frame.emit(Instruction::new(opcode, &[STACK_POINTER.into()], &[STACK_POINTER.into(), immediate.into()]));
}

fn copy_stack_pointer(frame: &mut Adjuster, destination: Register) {
    frame.emit(Instruction::new(MOV64rr, &[destination.into()], &[STACK_POINTER.into()]));
}
