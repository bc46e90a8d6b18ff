//! Outlined bodies. Each is reached by `bal`, and so needs neither `$t9` nor a global pointer of its own.

use clew_engine::{Instruction, Operand};
use clew_machine::{BodyLinkage, Outlining, Subtarget};

use super::Mips;
use super::encode::NEAR;
use super::opcodes::*;
use super::registers::LINK;

impl Outlining for Mips {
    fn body_linkage(&self, _: &Subtarget) -> Option<BodyLinkage> {
        let leave = Instruction::new(PseudoReturn, &[], &[LINK.into()]);
        Some(BodyLinkage { call: Instruction::new(BAL_BR, &[Operand::Implicit(LINK)], &[Operand::None]), leave })
    }

    fn body_reach(&self) -> Option<u64> {
        let (_, forwards) = NEAR.reach;
        Some(forwards.unsigned_abs())
    }

    fn call_as_jump(&self, call: &Instruction) -> Option<Instruction> {
        (call.opcode == JALRPseudo).then(|| Instruction::new(TAILCALLREG, &[], &[call.input(0)]))
    }

    fn move_to_body(&self, instruction: Instruction) -> Option<Instruction> {
        (instruction.opcode != FIND_GLOBAL_POINTER).then_some(instruction)
    }
}
