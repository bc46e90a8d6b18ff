//! Which condition flags each reader needs. Nothing rewrites a writer, so each has a meaning of its own.

use clew_engine::Instruction;
use clew_machine::{Flagging, StatusFlags, tested_by_arm_condition};

use super::AArch64;
use super::opcodes::*;

impl Flagging for AArch64 {
    fn flags_read(&self, reader: &Instruction) -> StatusFlags {
        let condition = match TABLE.row(reader.opcode).map(|row| row.family) {
            Some(ADCWr | SBCWr | ADCSWr | SBCSWr) => return StatusFlags::CARRY,
            Some(Bcc) => reader.inputs().first(),
            _ => reader.inputs().last(),
        };
        condition.and_then(|code| code.immediate()).map_or(StatusFlags::all(), tested_by_arm_condition)
    }
}
