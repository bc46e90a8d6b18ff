//! What can be settled only once registers are known.

use clew_engine::{Entity, Function, Instruction, Operand, Register};

use super::opcodes::*;
use super::registers::*;
use crate::finish::erase_repeated_comparison;

pub(super) fn simplify(function: &mut Function, entity: Entity) {
    let current = function.instruction(entity);
    match (current.opcode, current.operands()) {
        (JOIN_SINGLES, &[Operand::Register(both), Operand::Register(low), Operand::Register(high)]) => {
            // No input is in an odd register, so writing that first destroys neither.
            function.before(entity).emit(single_move(upper_half(both.unit), high));
            if both.unit == low.unit {
                function.erase(entity);
            } else {
                function.replace(entity, single_move(both.unit.view(4), low));
            }
        }
        (UPPER_SINGLE, &[Operand::Register(single), Operand::Register(both)]) => {
            function.replace(entity, single_move(single, upper_half(both.unit)));
        }
        // The epilogue, which goes just before the jump, would restore this register.
        (TAILJMPr, &[Operand::Register(target), ..]) if target == LINK || CALLEE_SAVED.contains(target.unit) => {
            function.before(entity).emit(instruction(MOVr, &[SCRATCH.into()], &[target.into()]));
            function.set_input(entity, 0, SCRATCH.into());
        }
        _ => erase_repeated_comparison(function, entity),
    }
}

fn single_move(destination: Register, source: Register) -> Instruction {
    instruction(VMOVS, &[destination.into()], &[source.into()])
}
