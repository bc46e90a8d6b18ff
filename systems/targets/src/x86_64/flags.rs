//! Which condition flags each reader needs, and what each writer leaves in them.

use clew_engine::{Instruction, Operand};
use clew_machine::{FlagMeaning, FlagMeanings, Flagging, StatusFlags};

use super::X86_64;
use super::opcodes::*;

impl Flagging for X86_64 {
    fn flags_read(&self, reader: &Instruction) -> StatusFlags {
        // The readers without a condition add, subtract or rotate with the carry.
        if operation(reader.opcode).is_some_and(|operation| operation.immediate != Immediate::Condition) {
            return StatusFlags::CARRY;
        }
        let Some(test) = reader.inputs().last().and_then(|&last| FlagTest::of(last)) else { return StatusFlags::all() };
        // A test and its inverse differ in bit 0.
        match test.0 >> 1 {
            0 => StatusFlags::OVERFLOW,
            1 => StatusFlags::CARRY,
            2 => StatusFlags::ZERO,
            3 => StatusFlags::CARRY | StatusFlags::ZERO,
            4 => StatusFlags::SIGN,
            5 => StatusFlags::PARITY,
            6 => StatusFlags::SIGN | StatusFlags::OVERFLOW,
            _ => StatusFlags::ZERO | StatusFlags::SIGN | StatusFlags::OVERFLOW,
        }
    }

    fn flags_written(&self, writer: &Instruction) -> FlagMeanings {
        use FlagMeaning::*;
        let logical = FlagMeanings::of_result(Constant(false), Constant(false));
        let is_with_zero = writer.inputs().last() == Some(&Operand::Immediate(0));
        let row = TABLE.row(writer.opcode);
        let has_immediate = row.is_some_and(|row| matches!(row.form, Form::RI | Form::MI));
        match row.map_or(writer.opcode, |row| row.family) {
            CMP8rr | CMP16rr | CMP32rr | CMP64rr if has_immediate && is_with_zero => logical,
            CMP8rr | CMP16rr | CMP32rr | CMP64rr | SUB8mr | SUB16mr | SUB32rr | SUB64rr | NEG32r | NEG64r => {
                FlagMeanings::of_result(Borrow, Overflow)
            }
            ADD8mr | ADD16mr | ADD32rr | ADD64rr => FlagMeanings::of_result(Carry, Overflow),
            INC8m | INC16m | INC32r | INC64r | DEC8m | DEC16m | DEC32r | DEC64r => {
                FlagMeanings::of_result(Undefined, Overflow)
            }
            TEST8rr | TEST16rr | TEST32rr | TEST64rr => logical,
            AND32rr | AND64rr | OR32rr | OR64rr | XOR32rr | XOR64rr => logical,
            MOV32r0 => FlagMeanings::UNDEFINED,
            family => FlagMeanings::all(Own(family)),
        }
    }
}
