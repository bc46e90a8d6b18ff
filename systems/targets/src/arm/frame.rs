//! Prologues and epilogues. From the CFA down: spilled argument registers, core registers, d registers, objects.

use clew_engine::generic::Unwind;
use clew_engine::{Builder, Entity, Flags, Function, Instruction, Opcode, Operand, Position, Register, Unit, UnitSet};
use clew_machine::shared::Adjuster;
use clew_machine::{FramePlan, Framing, SavedArea, Subtarget};
use smallvec::SmallVec;

use super::Arm;
use super::address::Mode;
use super::opcodes::*;
use super::registers::*;

type RegisterList = SmallVec<[Register; 10]>;

impl Framing for Arm {
    fn saved_area(&self, plan: &FramePlan) -> SavedArea {
        let bytes = plan.spilled_argument_bytes + size_of(&saved_core(plan)) + size_of(&saved_doubles(plan));
        SavedArea { bytes, frame_pointer_depth: frame_pointer_depth(plan) }
    }

    fn prologue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let mut frame = Adjuster { builder, flags: Flags::FRAME_SETUP, depth: 0, cfa_follows_stack: true };
        move_to(&mut frame, plan.spilled_argument_bytes);
        push(&mut frame, STMDB_UPD, &saved_core(plan), has_padding_word(plan));
        if plan.has_frame_pointer {
            let distance = i64::from(frame.depth - frame_pointer_depth(plan));
            frame.emit(instruction(ADDri, &[FRAME_POINTER.into()], &[STACK_POINTER.into(), distance.into()]));
            frame.state(Unwind::Cfa(FRAME_POINTER, frame_pointer_depth(plan) as i32));
            frame.cfa_follows_stack = false;
        }
        push(&mut frame, VSTMDDB_UPD, &saved_doubles(plan), false);
        move_to(&mut frame, plan.size);
        if let Some(alignment) = plan.realignment {
            adjust(&mut frame, BFC, -i64::from(alignment));
        }
        if plan.has_base_pointer {
            frame.emit(instruction(MOVr, &[BASE_POINTER.into()], &[STACK_POINTER.into()]));
        }
    }

    fn epilogue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let exit = plain_return(builder);
        let pops_padding =
            has_padding_word(plan) && exit.is_some_and(|exit| !builder.instruction(exit).read_units().contains(R3));
        let bottom = self.saved_area(plan).bytes + if pops_padding { 4 } else { 0 };
        let cfa_follows_stack = !plan.has_frame_pointer;
        let mut frame = Adjuster { builder, flags: Flags::FRAME_DESTROY, depth: plan.size, cfa_follows_stack };
        if plan.is_dynamic || plan.realignment.is_some() {
            let distance = i64::from(bottom - frame_pointer_depth(plan));
            frame.emit(instruction(SUBri, &[STACK_POINTER.into()], &[FRAME_POINTER.into(), distance.into()]));
            frame.depth = bottom;
        }
        move_to(&mut frame, bottom);
        pop(&mut frame, VLDMDIA_UPD, &saved_doubles(plan));
        let mut core = saved_core(plan);
        if pops_padding {
            core.insert(0, R3.view(4));
        }
        match exit {
            Some(exit) if plan.spilled_argument_bytes == 0 && core.last() == Some(&LINK) => {
                return_by_popping(frame.builder, exit, core)
            }
            _ => {
                pop(&mut frame, LDMIA_UPD, &core);
                move_to(&mut frame, 0);
            }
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
        let mut user = function.instruction(entity).clone();
        if let Some(mode) = Mode::of(user.opcode) {
            let position = input + mode.offset_distance();
            let offset = offset + user.input(position).immediate().map_or(0, |own| mode.offset(own));
            // A misaligned rest goes with the far part.
            let near = offset.signum() * (offset.abs() & mode.mask());
            let base = add_constant(&mut function.before(entity), SCRATCH, base, offset - near);
            user.inputs_mut()[input] = base.into();
            user.inputs_mut()[position] = mode.operand(near);
        } else if let (ADDri, Some(sum), Some(addend)) =
            (user.opcode, user.result(0).register(), user.input(1).immediate())
        {
            let offset = offset + addend;
            let last = immediate_parts(offset.unsigned_abs() as u32).last().unwrap_or(0);
            let base = add_constant(&mut function.before(entity), sum, base, offset - offset.signum() * last);
            user = match offset.signum() {
                0 => instruction(MOVr, &[sum.into()], &[base.into()]),
                sign => instruction(if sign < 0 { SUBri } else { ADDri }, &[sum.into()], &[base.into(), last.into()]),
            }
            .like(&user);
        }
        function.replace_equivalent(entity, user);
    }
}

/// The register that holds `base + amount`, which is `sum` unless the amount is 0.
fn add_constant(builder: &mut Builder, sum: Register, base: Register, amount: i64) -> Register {
    immediate_parts(amount.unsigned_abs() as u32).fold(base, |source, part| {
        builder.emit(instruction(if amount < 0 { SUBri } else { ADDri }, &[sum.into()], &[source.into(), part.into()]));
        sum
    })
}

fn saved_core(plan: &FramePlan) -> RegisterList {
    (plan.saved & !FLOAT_UNITS).iter().map(|unit| unit.view(4)).collect()
}

/// One instruction saves only consecutive d registers.
fn saved_doubles(plan: &FramePlan) -> RegisterList {
    let units = || (plan.saved & FLOAT_UNITS).iter();
    let (Some(Unit(first)), Some(Unit(last))) = (units().next(), units().last()) else { return RegisterList::new() };
    (first..=last).map(|unit| Unit(unit).view(8)).collect()
}

fn size_of(registers: &[Register]) -> u32 {
    registers.iter().map(|register| u32::from(register.bytes)).sum()
}

/// The frame pointer points at its saved value, which the return address follows.
fn frame_pointer_depth(plan: &FramePlan) -> u32 {
    plan.spilled_argument_bytes + 8
}

/// Whether one word lies below the saved core registers, so that pushing r3 with them makes the whole frame.
fn has_padding_word(plan: &FramePlan) -> bool {
    let pushed = size_of(&saved_core(plan));
    pushed != 0 && plan.saved & FLOAT_UNITS == UnitSet::EMPTY && plan.size == plan.spilled_argument_bytes + pushed + 4
}

/// The return that follows an epilogue, unless that is a tail call or a jump.
fn plain_return(builder: &Builder) -> Option<Entity> {
    let Position::Before(exit) = builder.position else { return None };
    (builder.instruction(exit).opcode == BX_RET && !is_predicated(builder.instruction(exit))).then_some(exit)
}

/// Pops the return address straight into the program counter.
fn return_by_popping(function: &mut Function, exit: Entity, mut registers: RegisterList) {
    registers.pop();
    registers.push(PROGRAM_COUNTER);
    let old = function.instruction(exit);
    let mut new = popping(LDMIA_RET, &registers);
    for &input in old.inputs().iter().filter(|input| matches!(input, Operand::Implicit(_))) {
        new.push_input(input);
    }
    function.replace_equivalent(exit, new.like(old).with_flags(Flags::FRAME_DESTROY));
}

fn popping(opcode: Opcode, registers: &[Register]) -> Instruction {
    let mut pop = instruction(opcode, &[STACK_POINTER.into()], &[STACK_POINTER.into()]);
    for &register in registers.iter() {
        pop.push_result(register.into());
    }
    pop
}

fn adjust(frame: &mut Adjuster, opcode: Opcode, immediate: i64) {
    frame.emit(instruction(opcode, &[STACK_POINTER.into()], &[STACK_POINTER.into(), immediate.into()]));
}

fn move_to(frame: &mut Adjuster, depth: u32) {
    let is_growing = depth > frame.depth;
    for part in immediate_parts(depth.abs_diff(frame.depth)) {
        adjust(frame, if is_growing { SUBri } else { ADDri }, part);
        frame.moved_to(if is_growing { frame.depth + part as u32 } else { frame.depth - part as u32 });
    }
}

fn push(frame: &mut Adjuster, opcode: Opcode, registers: &[Register], has_padding: bool) {
    if registers.is_empty() {
        return;
    }
    let mut push = instruction(opcode, &[STACK_POINTER.into()], &[STACK_POINTER.into()]);
    let padding = has_padding.then_some(R3.view(4));
    for &register in padding.iter().chain(registers) {
        push.push_input(register.into());
    }
    frame.emit(push);
    let mut depth = frame.depth;
    frame.moved_to(depth + size_of(padding.as_slice()) + size_of(registers));
    for &register in registers.iter().rev() {
        depth += u32::from(register.bytes);
        frame.state(Unwind::Saved(register, -(depth as i32)));
    }
}

/// Nothing below the stack pointer is safe, so the rules for these registers end here.
fn pop(frame: &mut Adjuster, opcode: Opcode, registers: &[Register]) {
    if registers.is_empty() {
        return;
    }
    frame.emit(popping(opcode, registers));
    frame.moved_to(frame.depth - size_of(registers));
    if !frame.cfa_follows_stack && registers.contains(&FRAME_POINTER) {
        frame.cfa_follows_stack = true;
        frame.state(Unwind::Cfa(STACK_POINTER, frame.depth as i32));
    }
    for &register in registers.iter().filter(|register| register.unit != R3) {
        frame.state(Unwind::Restored(register));
    }
}
