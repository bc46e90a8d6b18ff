//! The plain loads and stores of a target with 32-bit general registers, and other registers for floats.

use clew_engine::{Instruction, Opcode, Operand, Register, Type, UnitSet};

pub(super) struct Transfers {
    /// Of an unsigned byte, an unsigned halfword, a word, a float and a double.
    pub loads: [Opcode; 5],
    pub stores: [Opcode; 5],
    pub float_units: UnitSet,
    /// Makes a load or a store from its register, base and offset.
    pub access: fn(Opcode, Operand, Operand, i64) -> Instruction,
}

const TYPES: [Type; 5] = [Type::I8, Type::I16, Type::I32, Type::F32, Type::F64];

impl Transfers {
    pub fn load_of(&self, ty: Type) -> Opcode {
        self.loads[position(ty)]
    }

    pub fn store_of(&self, ty: Type) -> Opcode {
        self.stores[position(ty)]
    }

    pub fn restore(&self, register: Register, base: Operand, offset: i64) -> Instruction {
        self.move_whole(&self.loads, register, base, offset)
    }

    pub fn save(&self, register: Register, base: Operand, offset: i64) -> Instruction {
        self.move_whole(&self.stores, register, base, offset)
    }

    /// The bytes of a register that one of these instructions moves.
    pub fn transferred_register(&self, instruction: &Instruction) -> Option<Register> {
        let position = self.loads.iter().chain(&self.stores).position(|&opcode| opcode == instruction.opcode)?;
        let register = instruction.operands().first()?.register().filter(|register| register.unit.is_tracked())?;
        Some(Register { bytes: TYPES[position % TYPES.len()].bytes() as u8, ..register })
    }

    fn move_whole(&self, opcodes: &[Opcode; 5], register: Register, base: Operand, offset: i64) -> Instruction {
        let ty = match (self.float_units.contains(register.unit), register.bytes) {
            (false, _) => Type::I32,
            (true, ..=4) => Type::F32,
            (true, _) => Type::F64,
        };
        (self.access)(opcodes[position(ty)], Register { bytes: ty.bytes() as u8, ..register }.into(), base, offset)
    }
}

/// The place of a type in [`TYPES`].
fn position(ty: Type) -> usize {
    let size_log2 = ty.bytes().next_power_of_two().ilog2() as usize;
    if ty.is_float() { size_log2 + 1 } else { size_log2.min(2) }
}
