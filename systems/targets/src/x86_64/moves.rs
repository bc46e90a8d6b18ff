//! The copies, spills and jumps that shared systems insert.

use clew_engine::{Block, Entity, FrameSlot, Function, Instruction, Opcode, Operand, Register};
use clew_machine::{Moves, StatusFlags, Subtarget};

use super::X86_64;
use super::address::Memory;
use super::opcodes::*;
use super::registers::is_xmm;

impl Moves for X86_64 {
    fn copy(&self, destination: Register, source: Register) -> Instruction {
        let is_wide = destination.bytes.min(source.bytes) > 4;
        let opcode = copy_opcode(is_xmm(destination.unit), is_xmm(source.unit), is_wide);
        let opcode = if destination.bytes.min(source.bytes) > 16 { variant(opcode, Width::Ymm) } else { opcode };
        Instruction::new(opcode, &[as_named(opcode, 0, destination)], &[as_named(opcode, 1, source)])
    }

    fn load_slot(&self, destination: Register, slot: FrameSlot) -> Instruction {
        let [opcode, _] = slot_opcodes(destination);
        Memory::at(Operand::frame(slot), 0).instruction(opcode, &[as_named(opcode, 0, destination)], &[], &[])
    }

    fn store_slot(&self, source: Register, slot: FrameSlot) -> Instruction {
        let [_, opcode] = slot_opcodes(source);
        Memory::at(Operand::frame(slot), 0).instruction(opcode, &[], &[], &[as_named(opcode, 1, source)])
    }

    fn transferred_register(&self, instruction: &Instruction) -> Option<Register> {
        let (register, bytes) = match transfer(instruction)? {
            (Form::RM, bytes) => (instruction.result(0), bytes),
            (Form::MR, bytes) => (instruction.input(Memory::INPUTS), bytes),
            _ => return None,
        };
        Some(register.register()?.unit.view(bytes))
    }

    fn jump(&self, target: Block) -> Instruction {
        Instruction::new(JMP_1, &[], &[target.into()])
    }

    fn inverted_branch(&self, branch: &Instruction) -> Option<Instruction> {
        if branch.opcode != JCC_1 {
            return None;
        }
        let test = FlagTest::of(branch.input(1))?;
        Some(Instruction::new(JCC_1, &[], &[branch.input(0), test.inverse().into()]).like(branch))
    }

    fn expand_tail_call(&self, call: &Instruction) -> Option<Instruction> {
        let (opcode, target_inputs) = match call.opcode {
            TCRETURNdi64 => (TAILJMPd64, 1),
            TCRETURNri64 => (TAILJMPr64, 1),
            TCRETURNmi64 => (TAILJMPm64, Memory::INPUTS),
            _ => return None,
        };
        // The epilogue has made the stack adjustment that follows the target.
        let (target, [_, arguments @ ..]) = call.inputs().split_at_checked(target_inputs)? else { return None };
        let mut jump = Instruction::new(opcode, &[], target).like(call);
        if let Operand::Implicit(register) = jump.input(0) {
            jump.inputs_mut()[0] = register.into();
        }
        for &argument in arguments.iter() {
            jump.push_input(argument);
        }
        Some(jump)
    }

    fn prepare_transfers(&self, function: &mut Function, subtarget: &Subtarget) {
        if subtarget.vector_bytes > 16 {
            super::upper_halves::clear_upper_halves(function);
        }
        if subtarget.features.contains(clew_machine::features::Features::AVX512F) {
            super::zmm_arguments::join_and_part(function);
        }
    }

    fn simplify(&self, function: &mut Function, entity: Entity, live_flags: StatusFlags) {
        super::simplify::simplify(function, entity, live_flags);
    }
}

/// The move within or between the register files, of more than 32 bits or not.
pub(super) fn copy_opcode(to_xmm: bool, from_xmm: bool, is_wide: bool) -> Opcode {
    let by_width = match (to_xmm, from_xmm) {
        (false, false) => [MOV32rr, MOV64rr],
        (false, true) => [MOVPDI2DIrr, MOVPQIto64rr],
        (true, false) => [MOVDI2PDIrr, MOV64toPQIrr],
        (true, true) => [MOVAPSrr; 2],
    };
    by_width[usize::from(is_wide)]
}

/// The form of an instruction that only moves bytes, and how many it moves if they are in memory.
pub(super) fn transfer(instruction: &Instruction) -> Option<(Form, u8)> {
    let row = TABLE.row(instruction.opcode)?;
    let operation = &row.declaration.details.operation;
    operation.is_transfer.then_some((row.form, operation.memory_bytes))
}

/// A register at the width that the first or second operand of an opcode names.
fn as_named(opcode: Opcode, operand: usize, register: Register) -> Operand {
    operation(opcode).map_or(register, |operation| register.unit.view(operation.register_bytes[operand])).into()
}

/// The load and the store.
fn slot_opcodes(register: Register) -> [Opcode; 2] {
    match (is_xmm(register.unit), register.bytes) {
        (false, ..=4) => [MOV32rm, MOV32mr],
        (false, _) => [MOV64rm, MOV64mr],
        (true, ..=4) => [MOVSSrm, MOVSSmr],
        (true, 8) => [MOVSDrm, MOVSDmr],
        (true, 32) => [MOVUPSrm, MOVUPSmr].map(|opcode| variant(opcode, Width::Ymm)),
        (true, _) => [MOVAPSrm, MOVAPSmr],
    }
}
