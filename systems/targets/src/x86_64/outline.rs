//! Outlined bodies. The call to one pushes its return address, so the frame is a word further away inside.

use clew_engine::{Instruction, Operand};
use clew_machine::{BodyLinkage, Outlining, Subtarget};

use super::X86_64;
use super::address::Memory;
use super::opcodes::*;
use super::registers::{RSP, STACK_POINTER};

impl Outlining for X86_64 {
    fn body_linkage(&self, _: &Subtarget) -> Option<BodyLinkage> {
        let call = Instruction::new(CALL64pcrel32, &[], &[Operand::None]);
        Some(BodyLinkage { call, leave: Instruction::new(RET64, &[], &[]) })
    }

    fn call_as_jump(&self, call: &Instruction) -> Option<Instruction> {
        let (opcode, target_inputs) = match call.opcode {
            CALL64pcrel32 => (TAILJMPd64, 1),
            CALL64r => (TAILJMPr64, 1),
            CALL64m => (TAILJMPm64, Memory::INPUTS),
            _ => return None,
        };
        Some(Instruction::new(opcode, &[], call.inputs().get(..target_inputs)?))
    }

    fn move_to_body(&self, mut instruction: Instruction) -> Option<Instruction> {
        let base = memory_input(&instruction).filter(|&input| instruction.input(input) == STACK_POINTER.into());
        let names_stack = |input| instruction.input(input).register().is_some_and(|register| register.unit == RSP);
        if (0..instruction.inputs().len()).any(|input| names_stack(input) && Some(input) != base) {
            return None;
        }
        if let Some(base) = base {
            let further = Memory::of(&instruction, base)?.plus(STACK_POINTER.bytes.into())?;
            instruction.inputs_mut()[base + Memory::DISPLACEMENT] = further.displacement;
        }
        Some(instruction)
    }
}

/// The input at which an instruction's memory operand starts.
fn memory_input(instruction: &Instruction) -> Option<usize> {
    let row = TABLE.row(instruction.opcode)?;
    match row.form {
        Form::M | Form::MR | Form::MI => Some(0),
        Form::RM => Some(row.declaration.details.operation.second_input()),
        _ => None,
    }
}
