//! Peepholes that need to know the registers.

use clew_engine::{Entity, Function};
use clew_machine::shared::erase_repeated_comparison;

use super::opcodes::*;

pub(super) fn simplify(function: &mut Function, entity: Entity) {
    if matches!(function.instruction(entity).opcode, FCMP_S32 | FCMP_D32) {
        erase_repeated_comparison(function, entity);
    }
}
