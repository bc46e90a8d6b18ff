//! The one addressing mode, a register and a signed 16-bit offset, and the ways to a symbol.

use clew_engine::{Instruction, Opcode, Operand};

use super::opcodes::*;
use super::registers::FLOAT_UNITS;
use crate::transfers::Transfers;

pub(super) const TRANSFERS: Transfers =
    Transfers { loads: [LBu, LHu, LW, LWC1, LDC1], stores: [SB, SH, SW, SWC1, SDC1], float_units: FLOAT_UNITS, access };

/// The modifiers of a symbol operand. Each names an entry of the GOT.
pub(super) mod modifier {
    /// The symbol's address.
    pub const GOT: u8 = 1;
    /// Where to call the symbol, which may be a stub that binds it. This doesn't take the symbol's address.
    pub const GOT_CALL: u8 = 2;
    /// The pair of entries that `__tls_get_addr` takes.
    pub const TLS_VARIABLE: u8 = 3;
    /// The variable's distance from the thread pointer.
    pub const GOT_THREAD_OFFSET: u8 = 4;

    pub const NAMES: &[(u8, &str)] = &[
        (GOT, "mips-got"),
        (GOT_CALL, "mips-got-call"),
        (TLS_VARIABLE, "mips-tlsgd"),
        (GOT_THREAD_OFFSET, "mips-gottprel"),
    ];
}

pub(super) fn is_short(constant: i64) -> bool {
    i16::try_from(constant).is_ok()
}

/// The operand of a `lui`, and the signed rest that makes up the low 32 bits of `constant`.
pub(super) fn high_and_low(constant: i64) -> (i64, i64) {
    (constant.wrapping_add(0x8000) >> 16 & 0xffff, (constant as i16).into())
}

/// A load of `register` from `base + offset`, or a store of it there.
pub(super) fn access(opcode: Opcode, register: Operand, base: Operand, offset: i64) -> Instruction {
    match opcode.info(OPCODES).results {
        [] => Instruction::new(opcode, &[], &[register, base, offset.into()]),
        _ => Instruction::new(opcode, &[register], &[base, offset.into()]),
    }
}
