//! What the patterns share.

use clew_engine::{Opcode, Operand, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::super::registers::ZERO;

/// An operand in a general register, which may be the zero register.
pub(super) fn word(selector: &mut Selector, operand: Operand) -> Operand {
    if operand == 0.into() { ZERO.into() } else { selector.register(operand, Type::I32) }
}

/// The member of a floating-point family for that type.
pub(super) fn by_precision(single: Opcode, ty: Type) -> Opcode {
    if ty == Type::F64 { TABLE.sibling(single, Form::D).unwrap_or(single) } else { single }
}
