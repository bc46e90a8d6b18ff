//! What the patterns share.

use clew_engine::{Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::opcodes::*;

/// Emits an unpredicated instruction that defines a new value.
pub(super) fn emit(selector: &mut Selector, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Operand {
    let value = selector.temporary(ty);
    selector.insert(instruction(opcode, &[value], inputs));
    value
}

/// Ends with an unpredicated instruction that has the original's results.
pub(super) fn finish(selector: &mut Selector, opcode: Opcode, inputs: &[Operand]) {
    selector.finish_with(instruction(opcode, selector.original.results(), inputs));
}

/// An operand in a core register.
pub(super) fn word(selector: &mut Selector, operand: Operand) -> Operand {
    selector.register(operand, Type::I32)
}

/// The member of a floating-point family for that type.
pub(super) fn by_precision(single: Opcode, ty: Type) -> Opcode {
    if ty == Type::F64 { TABLE.sibling(single, Form::D).unwrap_or(single) } else { single }
}
