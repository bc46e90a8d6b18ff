//! Choosing among the forms of an operation by the size of its operands.

use clew_engine::{Opcode, Type};

/// The opcode for types of up to 32 bits, or the one for 64.
pub(super) fn by_width(ty: Type, [narrow, wide]: [Opcode; 2]) -> Opcode {
    if ty.bits() > 32 { wide } else { narrow }
}

/// The opcode for 8, 16, 32 or 64 bits.
pub(super) fn by_size(ty: Type, opcodes: [Opcode; 4]) -> Opcode {
    opcodes[ty.bytes().next_power_of_two().ilog2().min(3) as usize]
}
