//! Prologues and epilogues. From the CFA down: doubles, general registers, objects. The frame pointer is the CFA.

use clew_engine::generic::Unwind;
use clew_engine::{Builder, Entity, Flags, Function, Instruction, Opcode, Operand, Register};
use clew_machine::shared::Adjuster;
use clew_machine::{FramePlan, Framing, SavedArea, Subtarget};
use smallvec::SmallVec;

use super::Mips;
use super::address::{TRANSFERS, high_and_low, is_short};
use super::moves::copy_word;
use super::opcodes::*;
use super::registers::*;

impl Framing for Mips {
    fn saved_area(&self, plan: &FramePlan) -> SavedArea {
        let bytes = saved(plan).last().map_or(0, |&(_, depth)| depth as u32);
        SavedArea { bytes: bytes.next_multiple_of(8), frame_pointer_depth: 0 }
    }

    fn prologue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let frame = &mut Adjuster { builder, flags: Flags::FRAME_SETUP, depth: 0, cfa_follows_stack: true };
        let step = first_step(plan);
        move_stack(frame, step as u32);
        for (register, depth) in saved(plan) {
            frame.emit(TRANSFERS.save(register, STACK_POINTER.into(), step - depth));
            for (part, offset) in unwound_parts(register) {
                frame.state(Unwind::Saved(part, offset - depth as i32));
            }
        }
        if plan.has_frame_pointer {
            compute(frame, ADDiu, FRAME_POINTER, STACK_POINTER, step.into());
            frame.state(Unwind::Cfa(FRAME_POINTER, 0));
            frame.cfa_follows_stack = false;
        }
        move_stack(frame, plan.size);
        if let Some(alignment) = plan.realignment {
            let bits = i64::from(alignment.ilog2()).into();
            compute(frame, SRL, SCRATCH, STACK_POINTER, bits);
            compute(frame, SLL, STACK_POINTER, SCRATCH, bits);
        }
        if plan.has_base_pointer {
            frame.emit(copy_word(BASE_POINTER.into(), STACK_POINTER.into()));
        }
    }

    fn epilogue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let step = first_step(plan);
        let cfa_follows_stack = !plan.has_frame_pointer;
        let frame = &mut Adjuster { builder, flags: Flags::FRAME_DESTROY, depth: plan.size, cfa_follows_stack };
        if plan.is_dynamic || plan.realignment.is_some() {
            compute(frame, ADDiu, STACK_POINTER, FRAME_POINTER, (-step).into());
        } else {
            move_stack(frame, step as u32);
        }
        if plan.has_frame_pointer {
            frame.state(Unwind::Cfa(STACK_POINTER, step as i32));
            frame.depth = step as u32;
            frame.cfa_follows_stack = true;
        }
        for (register, depth) in saved(plan) {
            frame.emit(TRANSFERS.restore(register, STACK_POINTER.into(), step - depth));
        }
        move_stack(frame, 0);
        for (part, _) in saved(plan).into_iter().flat_map(|(register, _)| unwound_parts(register)) {
            frame.state(Unwind::Restored(part));
        }
    }

    fn chains_frames(&self) -> bool {
        false
    }

    fn resolve_frame_address(
        &self,
        function: &mut Function,
        entity: Entity,
        input: usize,
        mut base: Register,
        offset: i64,
    ) {
        let mut user = function.instruction(entity).clone();
        let Some(own_offset) = user.input(input + 1).immediate() else { return };
        let (high, low) = high_and_low(offset + own_offset);
        if high != 0 {
            let mut builder = function.before(entity);
            builder.emit(Instruction::new(LUi, &[SCRATCH.into()], &[high.into()]));
            builder.emit(Instruction::new(ADDu, &[SCRATCH.into()], &[SCRATCH.into(), base.into()]));
            base = SCRATCH;
        }
        user.inputs_mut()[input..=input + 1].copy_from_slice(&[base.into(), low.into()]);
        function.replace_equivalent(entity, user);
    }
}

/// Each saved register, with how far below the CFA it is.
fn saved(plan: &FramePlan) -> SmallVec<[(Register, i64); 16]> {
    let mut saved: SmallVec<[_; 16]> =
        plan.saved.iter().map(|unit| (unit.view(if is_float(unit) { 8 } else { 4 }), 0)).collect();
    saved.reverse();
    let mut bytes = 0;
    for (register, depth) in &mut saved {
        bytes += i64::from(register.bytes);
        *depth = bytes;
    }
    saved
}

/// How far down the stack pointer is while registers are saved and restored: all the way, if offsets reach.
fn first_step(plan: &FramePlan) -> i64 {
    if is_short(plan.size.into()) { plan.size } else { Mips.saved_area(plan).bytes }.into()
}

/// The unwinder knows a double as two registers, each at its own offset.
fn unwound_parts(register: Register) -> impl Iterator<Item = (Register, i32)> {
    halves(register).into_iter().zip([0, 4]).take(usize::from(register.bytes / 4))
}

fn compute(frame: &mut Adjuster, opcode: Opcode, result: Register, left: Register, right: Operand) {
    frame.emit(Instruction::new(opcode, &[result.into()], &[left.into(), right]));
}

/// Takes the stack pointer to a depth below the CFA, in a single write.
fn move_stack(frame: &mut Adjuster, depth: u32) {
    match i64::from(frame.depth) - i64::from(depth) {
        0 => {}
        amount if is_short(amount) => compute(frame, ADDiu, STACK_POINTER, STACK_POINTER, amount.into()),
        amount => {
            frame.emit(Instruction::new(LoadImm32, &[SCRATCH.into()], &[amount.into()]));
            compute(frame, ADDu, STACK_POINTER, STACK_POINTER, SCRATCH.into());
        }
    }
    frame.moved_to(depth);
}
