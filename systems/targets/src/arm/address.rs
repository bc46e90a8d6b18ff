//! Addressing modes, in the form of LLVM's operands.

use clew_engine::{Instruction, Opcode, Operand};

use super::opcodes::*;
use super::registers::FLOAT_UNITS;
use crate::transfers::Transfers;

pub(super) const TRANSFERS: Transfers = Transfers {
    loads: [LDRBi12, LDRH, LDRi12, VLDRS, VLDRD],
    stores: [STRBi12, STRH, STRi12, VSTRS, VSTRD],
    float_units: FLOAT_UNITS,
    access,
};

/// The modifiers of a symbol operand.
pub(super) mod modifier {
    /// The variable's entry in the GOT.
    pub const GOT: u8 = 1;
    /// The pair of GOT entries that `__tls_get_addr` takes.
    pub const TLS_VARIABLE: u8 = 2;
    /// The GOT entry with the variable's distance from the thread pointer.
    pub const GOT_THREAD_OFFSET: u8 = 3;
    /// The variable's distance from the thread pointer.
    pub const THREAD_OFFSET: u8 = 4;

    pub const NAMES: &[(u8, &str)] = &[
        (GOT, "arm-got"),
        (TLS_VARIABLE, "arm-tlsgd"),
        (GOT_THREAD_OFFSET, "arm-gottpoff"),
        (THREAD_OFFSET, "arm-tpoff"),
    ];
}

/// How far from a symbol a `movw` and `movt` can point: a relocation's addend is their signed 16-bit field.
pub(super) const MAX_SYMBOL_OFFSET: u32 = (1 << 15) - 32;

/// How a load or store states its offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Words and unsigned bytes: 12 bits, or a shifted register.
    Word,
    /// Halfwords and signed bytes: 8 bits, or a register.
    Half,
    /// Floats: 8 bits of words.
    Float,
}

impl Mode {
    /// The mode of an opcode that accesses memory at a constant offset.
    pub fn of(opcode: Opcode) -> Option<Self> {
        TABLE.row(opcode)?.declaration.details.input_fields().find_map(|field| match field {
            Field::WordOffset => Some(Self::Word),
            Field::HalfOffset => Some(Self::Half),
            Field::FloatOffset => Some(Self::Float),
            _ => None,
        })
    }

    /// The bits that an offset's magnitude may have.
    pub const fn mask(self) -> i64 {
        match self {
            Self::Word => 0xfff,
            Self::Half => 0xff,
            Self::Float => 0x3fc,
        }
    }

    pub const fn reaches(self, offset: i64) -> bool {
        offset.unsigned_abs() & !self.mask() as u64 == 0
    }

    /// The operand for an offset in reach. The two short modes have a bit for the sign.
    pub fn operand(self, offset: i64) -> Operand {
        let sign = i64::from(offset < 0) << 8;
        Operand::Immediate(match self {
            Self::Word => offset,
            Self::Half => sign | offset.abs(),
            Self::Float => sign | (offset.abs() / 4),
        })
    }

    /// Reads back what [`Self::operand`] made.
    pub fn offset(self, operand: i64) -> i64 {
        let magnitude = if self == Self::Float { (operand & 0xff) * 4 } else { operand & 0xff };
        match self {
            Self::Word => operand,
            _ if operand & 1 << 8 != 0 => -magnitude,
            _ => magnitude,
        }
    }

    /// How many inputs after the base the offset is.
    pub const fn offset_distance(self) -> usize {
        if matches!(self, Self::Half) { 2 } else { 1 }
    }
}

/// A load of `register` from `base + offset`, or a store of it there.
pub(super) fn access(opcode: Opcode, register: Operand, base: Operand, offset: i64) -> Instruction {
    match Mode::of(opcode) {
        Some(Mode::Half) => transfer(opcode, register, &[base, Operand::None, Mode::Half.operand(offset)]),
        mode => transfer(opcode, register, &[base, mode.unwrap_or(Mode::Word).operand(offset)]),
    }
}

/// Likewise at `base + (index << shift)`. `opcode` is the form with a constant offset.
pub(super) fn indexed_access(
    opcode: Opcode,
    register: Operand,
    base: Operand,
    index: Operand,
    shift: u32,
) -> Instruction {
    match TABLE.sibling(opcode, Form::RS) {
        Some(scaled) => {
            let kind = if shift == 0 { 0 } else { Shift::Left as i64 };
            transfer(scaled, register, &[base, index, (kind << 13 | i64::from(shift)).into()])
        }
        None => transfer(opcode, register, &[base, index, 0.into()]),
    }
}

fn transfer(opcode: Opcode, register: Operand, address: &[Operand]) -> Instruction {
    if !opcode.info(OPCODES).results.is_empty() {
        return instruction(opcode, &[register], address);
    }
    let mut inputs = [register; 4];
    inputs[1..=address.len()].copy_from_slice(address);
    instruction(opcode, &[], &inputs[..=address.len()])
}
