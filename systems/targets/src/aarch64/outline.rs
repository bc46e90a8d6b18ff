//! Outlined bodies. Each is in its function's section, so a call to it needs no veneer, which would use `x16`.

use clew_engine::{Instruction, Operand};
use clew_machine::{BodyLinkage, Outlining, Subtarget};

use super::AArch64;
use super::opcodes::*;
use super::registers::LINK;

impl Outlining for AArch64 {
    fn body_linkage(&self, _: &Subtarget) -> Option<BodyLinkage> {
        Some(BodyLinkage {
            call: Instruction::new(BL, &[Operand::Implicit(LINK)], &[Operand::None]),
            leave: Instruction::new(RET, &[], &[LINK.into()]),
        })
    }

    fn call_as_jump(&self, call: &Instruction) -> Option<Instruction> {
        let opcode = match call.opcode {
            BL => TCRETURNdi,
            BLR => TCRETURNri,
            _ => return None,
        };
        Some(Instruction::new(opcode, &[], &[call.input(0), 0.into()]))
    }
}
