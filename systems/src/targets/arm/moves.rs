//! The copies, spills and jumps that shared systems insert.

use clew_engine::{Block, Entity, FrameSlot, Function, Instruction, Opcode, Operand, Register};

use super::Arm;
use super::address::access;
use super::opcodes::*;
use super::registers::is_float;
use crate::targets::Moves;

impl Moves for Arm {
    fn copy(&self, destination: Register, source: Register) -> Instruction {
        let (opcode, bytes) = match (is_float(destination.unit), is_float(source.unit)) {
            (false, false) => (MOVr, 4),
            (false, true) => (VMOVRS, 4),
            (true, false) => (VMOVSR, 4),
            (true, true) if destination.bytes.min(source.bytes) > 4 => (VMOVD, 8),
            (true, true) => (VMOVS, 4),
        };
        instruction(opcode, &[Register { bytes, ..destination }.into()], &[Register { bytes, ..source }.into()])
    }

    fn load_slot(&self, destination: Register, slot: FrameSlot) -> Instruction {
        let ([opcode, _], register) = slot_opcodes(destination);
        access(opcode, register, Operand::frame(slot), 0)
    }

    fn store_slot(&self, source: Register, slot: FrameSlot) -> Instruction {
        let ([_, opcode], register) = slot_opcodes(source);
        access(opcode, register, Operand::frame(slot), 0)
    }

    fn transferred_register(&self, instruction: &Instruction) -> Option<Register> {
        let bytes = match instruction.opcode {
            LDRBi12 | STRBi12 => 1,
            LDRH | STRH => 2,
            LDRi12 | STRi12 | VLDRS | VSTRS => 4,
            VLDRD | VSTRD => 8,
            _ => return None,
        };
        let register = instruction.operands().first()?.register().filter(|_| !is_predicated(instruction))?;
        Some(Register { bytes, ..register })
    }

    fn jump(&self, target: Block) -> Instruction {
        instruction(B, &[], &[target.into()])
    }

    fn inverted_branch(&self, branch: &Instruction) -> Option<Instruction> {
        let test = FlagTest::inverse_of(branch.input(1)).filter(|_| branch.opcode == Bcc)?;
        let mut inverted = branch.clone();
        inverted.inputs_mut()[1] = test;
        Some(inverted)
    }

    fn expand_tail_call(&self, _: &Instruction) -> Option<Instruction> {
        None
    }

    fn simplify(&self, function: &mut Function, entity: Entity, _: bool) {
        super::simplify::simplify(function, entity);
    }
}

/// The load and the store, and the register as they name it.
fn slot_opcodes(register: Register) -> ([Opcode; 2], Operand) {
    let (opcodes, bytes) = match (is_float(register.unit), register.bytes) {
        (false, _) => ([LDRi12, STRi12], 4),
        (true, ..=4) => ([VLDRS, VSTRS], 4),
        (true, _) => ([VLDRD, VSTRD], 8),
    };
    (opcodes, Register { bytes, ..register }.into())
}
