//! The copies, spills and jumps that shared systems insert.

use clew_engine::{Block, Entity, FrameSlot, Function, Instruction, Operand, Register};
use clew_machine::{Moves, StatusFlags};

use super::Arm;
use super::address::TRANSFERS;
use super::opcodes::*;
use super::registers::is_float;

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
        TRANSFERS.restore(destination, Operand::frame(slot), 0)
    }

    fn store_slot(&self, source: Register, slot: FrameSlot) -> Instruction {
        TRANSFERS.save(source, Operand::frame(slot), 0)
    }

    fn transferred_register(&self, instruction: &Instruction) -> Option<Register> {
        let register = TRANSFERS.transferred_register(instruction)?;
        if is_predicated(instruction) { None } else { Some(register) }
    }

    fn jump(&self, target: Block) -> Instruction {
        instruction(B, &[], &[target.into()])
    }

    fn inverted_branch(&self, branch: &Instruction) -> Option<Instruction> {
        if branch.opcode != Bcc {
            return None;
        }
        let test = FlagTest::inverse_of(branch.input(1))?;
        let mut inverted = branch.clone();
        inverted.inputs_mut()[1] = test;
        Some(inverted)
    }

    fn expand_tail_call(&self, _: &Instruction) -> Option<Instruction> {
        None
    }

    fn simplify(&self, function: &mut Function, entity: Entity, live_flags: StatusFlags) {
        super::simplify::simplify(function, entity, live_flags);
    }
}
