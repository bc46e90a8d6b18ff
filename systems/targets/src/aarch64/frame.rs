//! Prologues and epilogues. The saved area starts with the frame record, if any; the frame pointer points there.
//! Above it is any room that tail calls need for their arguments.

use clew_engine::generic::Unwind;
use clew_engine::{Builder, Entity, Flags, Function, Instruction, Opcode, Operand, Position, Register, Unit, UnitSet};
use clew_machine::shared::Adjuster;
use clew_machine::{FramePlan, Framing, Moves, ProtectionForms, SavedArea, Subtarget};
use smallvec::SmallVec;

use super::AArch64;
use super::address::{Memory, with_offset};
use super::moves::{accesses, move_integer};
use super::opcodes::*;
use super::registers::*;

// `xpaclri`, `paciasp`, `autiasp`, `bti c` and `bti j` are hints, which a processor without them ignores.
const STRIP_LINK: i64 = 7;
const SIGN_LINK: i64 = 25;
const AUTHENTICATE_LINK: i64 = 29;
const MARK_FOR_CALLS: i64 = 34;
const MARK_FOR_JUMPS: i64 = 36;

impl Framing for AArch64 {
    fn saved_area(&self, plan: &FramePlan) -> SavedArea {
        let saved_bytes: u32 = plan.saved.iter().map(|unit| u32::from(saved_part(plan, unit).bytes)).sum();
        let bytes = plan.spilled_argument_bytes + saved_bytes.next_multiple_of(16);
        SavedArea { bytes, frame_pointer_depth: bytes }
    }

    fn prologue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let area = i64::from(self.saved_area(plan).bytes);
        let saves = Save::all(plan);
        let mut frame = Adjuster { builder, flags: Flags::FRAME_SETUP, depth: 0, cfa_follows_stack: true };
        let room = i64::from(plan.spilled_argument_bytes);
        move_to(&mut frame, room);
        toggle_signature(&mut frame, plan, SIGN_LINK);
        for save in &saves {
            frame.emit(save.store(area - room));
            frame.moved_to(area as u32);
        }
        // Until here each register still held the caller's value.
        for (register, offset) in saves.iter().flat_map(Save::places) {
            frame.state(Unwind::Saved(register, (offset - area) as i32));
        }
        if plan.has_frame_pointer {
            frame.emit(self.copy(FRAME_POINTER, STACK_POINTER));
            frame.state(Unwind::CfaRegister(FRAME_POINTER));
            frame.cfa_follows_stack = false;
        }
        allocate(&mut frame, plan);
        if plan.has_base_pointer {
            frame.emit(self.copy(BASE_POINTER, STACK_POINTER));
        }
    }

    fn epilogue(&self, builder: &mut Builder, _: &Subtarget, plan: &FramePlan) {
        let area = i64::from(self.saved_area(plan).bytes);
        let saves = Save::all(plan);
        let room = i64::from(plan.spilled_argument_bytes);
        let popped = popped_bytes(builder);
        let depth = plan.size;
        let cfa_follows_stack = !plan.has_frame_pointer;
        let mut frame = Adjuster { builder, flags: Flags::FRAME_DESTROY, depth, cfa_follows_stack };
        if plan.is_dynamic || plan.realignment.is_some() {
            frame.emit(self.copy(STACK_POINTER, FRAME_POINTER))
        } else {
            move_to(&mut frame, area)
        }
        for save in saves.iter().rev() {
            frame.emit(save.load(area - room));
        }
        if !saves.is_empty() {
            frame.state(Unwind::Cfa(STACK_POINTER, room as i32));
        }
        // There is no red zone: from here on a signal may overwrite the saved area.
        for (register, _) in saves.iter().flat_map(Save::places) {
            frame.state(Unwind::Restored(register));
        }
        toggle_signature(&mut frame, plan, AUTHENTICATE_LINK);
        frame.depth = room as u32;
        frame.cfa_follows_stack = true;
        move_to(&mut frame, -popped);
    }

    fn probe_stack(&self, limit: Operand, step: u32) -> Option<Instruction> {
        Some(probe(limit, step))
    }

    fn protection_forms(&self) -> Option<ProtectionForms> {
        Some(ProtectionForms {
            property: object::elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND.0,
            call_mark: hint(MARK_FOR_CALLS),
            jump_mark: hint(MARK_FOR_JUMPS),
            strip_link: Some(hint(STRIP_LINK)),
        })
    }

    fn resolve_frame_address(
        &self,
        function: &mut Function,
        entity: Entity,
        input: usize,
        base: Register,
        offset: i64,
    ) {
        let original = function.instruction(entity).clone();
        let mut builder = function.before(entity);
        let resolved = match (Memory::of(&original).filter(|memory| memory.input == input), original.operands()) {
            (Some(memory), _) => Some(access_at(&mut builder, &original, input, base, offset + memory.offset)),
            (None, &[Operand::Register(result), _, Operand::Immediate(more @ 0..4096), Shift::NONE])
                if original.opcode == ADDXri =>
            {
                let mut steps = sum(result, base, offset + more);
                let last = steps.pop();
                for step in steps {
                    builder.emit(step);
                }
                last.map(|last| last.like(&original))
            }
            // Anywhere else it stays, for encoding to refuse.
            _ => None,
        };
        if let Some(resolved) = resolved {
            function.replace_equivalent(entity, resolved);
        }
    }
}

fn allocate(frame: &mut Adjuster, plan: &FramePlan) {
    let mask = plan.realignment.and_then(|alignment| immediates::logical(-i64::from(alignment), 64));
    let round =
        |result: Register, mask: i64| Instruction::new(ANDXri, &[result.into()], &[SCRATCH.into(), mask.into()]);
    if let Some(step) = plan.probe_step {
        let to_limit = sum(SCRATCH, STACK_POINTER, i64::from(frame.depth) - i64::from(plan.size));
        for step in to_limit {
            frame.emit(step);
        }
        if let Some(mask) = mask {
            frame.emit(round(SCRATCH, mask));
        }
        return frame.probe(probe(SCRATCH.into(), step), SCRATCH, STACK_POINTER, plan.size);
    }
    move_to(frame, plan.size.into());
    if let Some(mask) = mask {
        frame.emit(AArch64.copy(SCRATCH, STACK_POINTER));
        frame.emit(round(STACK_POINTER, mask));
    }
}

fn hint(number: i64) -> Instruction {
    Instruction::new(HINT, &[], &[number.into()])
}

fn toggle_signature(frame: &mut Adjuster, plan: &FramePlan, number: i64) {
    if plan.signs_link {
        frame.emit(Instruction::new(HINT, &[Operand::Implicit(LINK)], &[number.into(), Operand::Implicit(LINK)]));
        frame.state(Unwind::SignatureToggled);
    }
}

fn probe(limit: Operand, step: u32) -> Instruction {
    Instruction::new(PROBED_STACKALLOC_DYN, &[], &[limit, i64::from(step).into()])
}

/// How far above the CFA the return or tail call after an epilogue wants the stack pointer.
fn popped_bytes(builder: &Builder) -> i64 {
    let Position::Before(exit) = builder.position else { return 0 };
    match builder.instruction(exit) {
        exit if matches!(exit.opcode, TCRETURNdi | TCRETURNri) => exit.input(1).immediate().unwrap_or(0),
        _ => builder.frame().popped_bytes.unwrap_or(0).into(),
    }
}

/// `access` at `base + offset`, with as much of that as it can't hold put in the scratch register first.
fn access_at(builder: &mut Builder, access: &Instruction, input: usize, base: Register, offset: i64) -> Instruction {
    let holding = |held: i64| Some((held, with_offset(access.opcode, held)?));
    let (held, (opcode, immediate)) =
        holding(offset).or_else(|| holding(offset & 0xFFF)).unwrap_or((0, (access.opcode, 0)));
    let mut resolved = access.clone();
    resolved.opcode = opcode;
    resolved.inputs_mut()[input..][..2].copy_from_slice(&[base.into(), immediate.into()]);
    if held != offset {
        for step in sum(SCRATCH, base, offset - held) {
            builder.emit(step);
        }
        resolved.inputs_mut()[input] = SCRATCH.into();
    }
    resolved
}

/// The one or two instructions of `result = base + offset`. Either register may be the stack pointer.
fn sum(result: Register, base: Register, offset: i64) -> SmallVec<[Instruction; 2]> {
    let magnitude = offset.abs();
    let results = [result.into()];
    let [by_immediate, by_register] = if offset < 0 { [SUBXri, SUBXrx64] } else { [ADDXri, ADDXrx64] };
    let step = |from: Register, [value, shift]: [i64; 2]| {
        Instruction::new(by_immediate, &results, &[from.into(), value.into(), shift.into()])
    };
    match immediates::arithmetic(magnitude) {
        Some(immediate) => [step(base, immediate)].into_iter().collect(),
        None if magnitude < 1 << 24 => [step(base, [magnitude >> 12, 12]), step(result, [magnitude & 0xFFF, 0])].into(),
        None => {
            let mut constant = move_integer(magnitude, 32);
            constant.push_result(SCRATCH.unit.view(4).into());
            let inputs = [base.into(), SCRATCH.into(), Extension::unsigned(64).into()];
            [constant, Instruction::new(by_register, &results, &inputs)].into()
        }
    }
}

/// A convention that preserves more vector registers than C's preserves the whole of each.
fn saved_part(plan: &FramePlan, unit: Unit) -> Register {
    let is_whole = is_vector(unit) && plan.preserved == VECTOR_CALLEE_SAVED;
    unit.view(if is_whole { 16 } else { 8 })
}

/// One or two registers that one instruction saves. The first of all also moves the stack pointer.
struct Save {
    registers: SmallVec<[Register; 2]>,
    /// From the start of the saved area.
    offset: i64,
}

impl Save {
    fn all(plan: &FramePlan) -> SmallVec<[Self; 8]> {
        let record = UnitSet::of(&[FRAME_POINTER.unit, LINK.unit]);
        let mut saved = plan.saved;
        // Only a pair can move the stack pointer past sixteen whole vector registers.
        if plan.preserved == VECTOR_CALLEE_SAVED && saved.iter().filter(|&unit| !is_vector(unit)).count() == 1 {
            saved.insert(FRAME_POINTER.unit);
        }
        let units: SmallVec<[Unit; 24]> = (saved & record).iter().chain((saved & !record).iter()).collect();
        let mut saves = SmallVec::new();
        let mut end = 0_u64;
        for file in units.chunk_by(|first, second| is_vector(*first) == is_vector(*second)) {
            for pair in file.chunks(2) {
                let registers: SmallVec<[Register; 2]> = pair.iter().map(|&unit| saved_part(plan, unit)).collect();
                let bytes = u64::from(registers[0].bytes);
                let offset = end.next_multiple_of(bytes);
                end = offset + bytes * pair.len() as u64;
                saves.push(Self { registers, offset: offset as i64 });
            }
        }
        saves
    }

    /// The size of each register.
    fn bytes(&self) -> i64 {
        self.registers[0].bytes.into()
    }

    fn places(&self) -> impl Iterator<Item = (Register, i64)> {
        self.registers.iter().zip(0..).map(|(&register, index)| (register, self.offset + self.bytes() * index))
    }

    fn store(&self, area: i64) -> Instruction {
        let [_, store] = self.opcodes();
        let (opcode, updated, address) = self.access(store, [Form::PreIndexed, Form::PairPreIndexed], -area);
        let inputs: SmallVec<[Operand; 4]> =
            self.registers.iter().map(|&register| register.into()).chain(address).collect();
        Instruction::new(opcode, updated.as_slice(), &inputs)
    }

    fn load(&self, area: i64) -> Instruction {
        let [load, _] = self.opcodes();
        let (opcode, updated, address) = self.access(load, [Form::PostIndexed, Form::PairPostIndexed], area);
        let mut load = Instruction::new(opcode, updated.as_slice(), &address);
        for &register in self.registers.iter() {
            load.push_result(register.into());
        }
        load
    }

    /// The load and the store of one of the registers.
    fn opcodes(&self) -> [Opcode; 2] {
        accesses(is_vector(self.registers[0].unit), self.bytes() as u32)
    }

    /// The form of a load or store that reaches these registers, the register that it updates, and its address.
    fn access(&self, opcode: Opcode, moving: [Form; 2], by: i64) -> (Opcode, Option<Operand>, [Operand; 2]) {
        let extra = self.registers.len() - 1;
        let (form, immediate) = match self.offset {
            0 => (moving[extra], [by, by / self.bytes()][extra]),
            offset => ([Form::Scaled, Form::Pair][extra], offset / self.bytes()),
        };
        let stack_pointer = STACK_POINTER.into();
        (in_form(opcode, form), (self.offset == 0).then_some(stack_pointer), [stack_pointer, immediate.into()])
    }
}

fn move_to(frame: &mut Adjuster, depth: i64) {
    let distance = i64::from(frame.depth as i32) - depth;
    let low = if distance.abs() < 1 << 24 { distance % 4096 } else { 0 };
    for part in [distance - low, low].into_iter().filter(|&part| part != 0) {
        for step in sum(STACK_POINTER, STACK_POINTER, part) {
            frame.emit(step);
        }
        frame.moved_to(frame.depth.wrapping_sub(part as u32));
    }
}
