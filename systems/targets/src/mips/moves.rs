//! The copies, spills, jumps and delay slots that shared systems insert.

use clew_engine::{Block, Entity, FrameSlot, Function, Instruction, Operand, Register};
use clew_machine::{Moves, StatusFlags};

use super::Mips;
use super::address::TRANSFERS;
use super::opcodes::*;
use super::registers::{SCRATCH, ZERO, is_float};

impl Moves for Mips {
    fn copy(&self, destination: Register, source: Register) -> Instruction {
        let (opcode, bytes) = match (is_float(destination.unit), is_float(source.unit)) {
            (false, false) => return copy_word(destination.unit.view(4).into(), source.unit.view(4).into()),
            (false, true) => (MFC1, 4),
            (true, false) => (MTC1, 4),
            (true, true) if destination.bytes.min(source.bytes) > 4 => (FMOV_D32, 8),
            (true, true) => (FMOV_S, 4),
        };
        Instruction::new(opcode, &[destination.unit.view(bytes).into()], &[source.unit.view(bytes).into()])
    }

    fn load_slot(&self, destination: Register, slot: FrameSlot) -> Instruction {
        TRANSFERS.restore(destination, Operand::frame(slot), 0)
    }

    fn store_slot(&self, source: Register, slot: FrameSlot) -> Instruction {
        TRANSFERS.save(source, Operand::frame(slot), 0)
    }

    fn transferred_register(&self, instruction: &Instruction) -> Option<Register> {
        TRANSFERS.transferred_register(instruction)
    }

    fn jump(&self, target: Block) -> Instruction {
        Instruction::new(B, &[], &[target.into()])
    }

    fn inverted_branch(&self, branch: &Instruction) -> Option<Instruction> {
        let opposites = [[BEQ, BNE], [BGEZ, BLTZ], [BGTZ, BLEZ], [BC1T, BC1F]];
        let [first, second] = opposites.into_iter().find(|pair| pair.contains(&branch.opcode))?;
        let mut inverted = branch.clone();
        inverted.opcode = if branch.opcode == first { second } else { first };
        Some(inverted)
    }

    fn expand_tail_call(&self, _: &Instruction) -> Option<Instruction> {
        None
    }

    fn simplify(&self, function: &mut Function, entity: Entity, _: StatusFlags) {
        super::simplify::simplify(function, entity);
    }

    fn empty_delay_slot(&self) -> Option<Instruction> {
        Some(Instruction::new(NOP, &[], &[]))
    }

    /// A far branch overwrites the scratch register before its slot runs.
    fn fits_delay_slot(&self, instruction: &Instruction) -> bool {
        TABLE.row(instruction.opcode).is_some_and(|row| row.declaration.details.bits.is_some())
            && !instruction.read_units().contains(SCRATCH.unit)
    }
}

pub(super) fn copy_word(destination: Operand, source: Operand) -> Instruction {
    Instruction::new(OR, &[destination], &[source, ZERO.into()])
}
