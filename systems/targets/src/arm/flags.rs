//! Which condition flags each reader needs, and what each writer leaves in them.

use clew_engine::{Instruction, Operand};
use clew_machine::{FlagMeaning, FlagMeanings, Flagging, StatusFlags, tested_by_arm_condition};

use super::Arm;
use super::opcodes::*;

impl Flagging for Arm {
    fn flags_read(&self, reader: &Instruction) -> StatusFlags {
        let Some(row) = TABLE.row(reader.opcode) else { return StatusFlags::all() };
        let condition = row.declaration.details.test_position().and_then(|position| reader.input(position).immediate());
        let tested = condition.map_or(StatusFlags::all(), tested_by_arm_condition);
        match row.family {
            ADCri | SBCri | RSCri | SBCSri | RSCSri => tested | StatusFlags::CARRY,
            FMSTAT => StatusFlags::all(),
            _ => tested,
        }
    }

    fn flags_written(&self, writer: &Instruction) -> FlagMeanings {
        use FlagMeaning::*;
        match TABLE.row(writer.opcode).map_or(writer.opcode, |row| row.family) {
            CMPri if writer.input(1) == Operand::Immediate(0) => {
                FlagMeanings::of_result(Constant(true), Constant(false))
            }
            CMPri | SUBSri | RSBSri => FlagMeanings::of_result(Borrow, Overflow),
            ADDSri => FlagMeanings::of_result(Carry, Overflow),
            ANDSri | EORSri | ORRSri | TSTri => FlagMeanings::of_result(Undefined, Undefined),
            family => FlagMeanings::all(Own(family)),
        }
    }
}
