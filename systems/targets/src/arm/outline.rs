//! Outlined bodies. Each is ARM code in its function's section, so a call to it needs no veneer, which would use `r12`.

use clew_engine::{Instruction, Operand};
use clew_machine::{BodyLinkage, Outlining, Subtarget};

use super::Arm;
use super::opcodes::*;
use super::registers::{LINK, PROGRAM_COUNTER};

impl Outlining for Arm {
    fn body_linkage(&self, _: &Subtarget) -> Option<BodyLinkage> {
        let call = Instruction::new(BL, &[Operand::Implicit(LINK)], &[Operand::None]);
        Some(BodyLinkage { call, leave: instruction(BX_RET, &[], &[]) })
    }

    fn call_as_jump(&self, call: &Instruction) -> Option<Instruction> {
        let opcode = match call.opcode {
            BL => TAILJMPd,
            BLX => TAILJMPr,
            _ => return None,
        };
        Some(Instruction::new(opcode, &[], &[call.input(0)]))
    }

    /// A pseudo instruction that is relative to the program counter moves with its relocations.
    fn move_to_body(&self, instruction: Instruction) -> Option<Instruction> {
        (!instruction.operands().contains(&PROGRAM_COUNTER.into())).then_some(instruction)
    }
}
