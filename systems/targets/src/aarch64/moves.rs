//! The copies, spills and jumps that shared systems insert.

use clew_engine::{Block, Effects, Entity, FrameSlot, Function, Instruction, Opcode, Operand, Register};
use clew_machine::{Moves, StatusFlags};

use super::AArch64;
use super::opcodes::immediates::{Piece, pieces};
use super::opcodes::*;
use super::registers::{STACK_POINTER, ZERO, is_vector};

impl Moves for AArch64 {
    fn copy(&self, destination: Register, source: Register) -> Instruction {
        let bytes = destination.bytes.min(source.bytes).max(4);
        let to = destination.unit.view(bytes).into();
        let from = source.unit.view(bytes).into();
        let names_stack = destination.unit == STACK_POINTER.unit || source.unit == STACK_POINTER.unit;
        let bits = u32::from(bytes) * 8;
        match (is_vector(destination.unit), is_vector(source.unit)) {
            (false, false) if names_stack => {
                Instruction::new(sized(ADDWri, bits), &[to], &[from, 0.into(), Shift::NONE])
            }
            (false, false) => Instruction::new(sized(ORRWrs, bits), &[to], &[zero(bits), from, Shift::NONE]),
            _ if bytes > 8 => Instruction::new(ORRv16i8, &[to], &[from, from]),
            (to_vector, from_vector) => Instruction::new(float_move(to_vector, from_vector, bits), &[to], &[from]),
        }
    }

    fn load_slot(&self, destination: Register, slot: FrameSlot) -> Instruction {
        let (register, [load, _]) = spilled(destination);
        Instruction::new(load, &[register], &[Operand::frame(slot), 0.into()])
    }

    fn store_slot(&self, source: Register, slot: FrameSlot) -> Instruction {
        let (register, [_, store]) = spilled(source);
        Instruction::new(store, &[], &[register, Operand::frame(slot), 0.into()])
    }

    fn transferred_register(&self, instruction: &Instruction) -> Option<Register> {
        let row = TABLE.row(instruction.opcode)?;
        let is_load = row.declaration.effects.contains(Effects::LOAD);
        let bytes = row.declaration.details.memory_bytes;
        match (row.family, row.form) {
            (LDRDpool, _) => instruction.result(0).register(),
            (_, Form::Scaled | Form::Unscaled | Form::IndexX) => {
                Some(if is_load { instruction.result(0) } else { instruction.input(0) }.register()?.unit.view(bytes))
            }
            _ => None,
        }
    }

    fn jump(&self, target: Block) -> Instruction {
        Instruction::new(B, &[], &[target.into()])
    }

    fn inverted_branch(&self, branch: &Instruction) -> Option<Instruction> {
        inverted(branch)
    }

    fn expand_tail_call(&self, _: &Instruction) -> Option<Instruction> {
        None
    }

    fn simplify(&self, function: &mut Function, entity: Entity, _: StatusFlags) {
        super::simplify::simplify(function, entity);
    }
}

/// The zero register that holds that many bits.
pub(super) fn zero(bits: u32) -> Operand {
    ZERO.view(if bits > 32 { 8 } else { 4 }).into()
}

/// The move of at most 64 bits to, from or between vector registers.
pub(super) fn float_move(to_vector: bool, from_vector: bool, bits: u32) -> Opcode {
    let by_width = match (to_vector, from_vector) {
        (true, true) => [FMOVSr, FMOVDr],
        (true, false) => [FMOVWSr, FMOVXDr],
        (false, _) => [FMOVSWr, FMOVDXr],
    };
    by_width[usize::from(bits > 32)]
}

/// The load and the store of that many bytes.
pub(super) fn accesses(is_vector: bool, bytes: u32) -> [Opcode; 2] {
    match (is_vector, bytes) {
        (false, 1) => [LDRBBui, STRBBui],
        (false, 2) => [LDRHHui, STRHHui],
        (false, 4) => [LDRWui, STRWui],
        (false, _) => [LDRXui, STRXui],
        (true, 2) => [LDRHui, STRHui],
        (true, 4) => [LDRSui, STRSui],
        (true, 8) => [LDRDui, STRDui],
        (true, _) => [LDRQui, STRQui],
    }
}

fn spilled(register: Register) -> (Operand, [Opcode; 2]) {
    let bytes = register.bytes.max(4);
    (register.unit.view(bytes).into(), accesses(is_vector(register.unit), bytes.into()))
}

/// One instruction for any integer, still without its result.
pub(super) fn move_integer(value: i64, bits: u32) -> Instruction {
    match pieces(value, bits)[..] {
        [piece] => move_piece(piece, Operand::None),
        _ => Instruction::new(sized(MOVi32imm, bits), &[], &[value.into()]),
    }
}

/// A step of building an integer on what is there `so_far`, still without its result.
pub(super) fn move_piece(Piece { opcode, immediate, shift }: Piece, so_far: Operand) -> Instruction {
    match opcode {
        ORRWri => Instruction::new(opcode, &[], &[zero(32), immediate.into()]),
        ORRXri => Instruction::new(opcode, &[], &[zero(64), immediate.into()]),
        MOVKWi | MOVKXi => Instruction::new(opcode, &[], &[so_far, immediate.into(), shift.into()]),
        _ => Instruction::new(opcode, &[], &[immediate.into(), shift.into()]),
    }
}

pub(super) fn inverted(branch: &Instruction) -> Option<Instruction> {
    let row = TABLE.row(branch.opcode)?;
    let mut opposite = branch.clone();
    let family = match row.family {
        CBZW => CBNZW,
        CBNZW => CBZW,
        TBZW => TBNZW,
        TBNZW => TBZW,
        Bcc => {
            let test = branch.input(0).immediate().filter(|&test| test < FlagTest::ALWAYS.0)?;
            opposite.inputs_mut()[0] = FlagTest(test).inverse().into();
            Bcc
        }
        _ => return None,
    };
    opposite.opcode = in_form(family, row.form);
    Some(opposite)
}
