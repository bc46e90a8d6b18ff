//! Addresses: the parts of a symbol that an instruction names, and the offsets that an access can hold.

use clew_engine::{Instruction, Opcode, Operand, Symbol};
use clew_machine::Subtarget;

use super::opcodes::*;

/// How an operand refers to its symbol.
pub(super) mod modifier {
    pub const PAGE: u8 = 1;
    pub const PAGE_OFFSET: u8 = 2;
    pub const GOT: u8 = 3;
    pub const GOT_PAGE: u8 = 4;
    pub const GOT_PAGE_OFFSET: u8 = 5;
    /// The descriptor of a thread-local variable, or the GOT entry with its distance from the thread pointer.
    pub const THREAD: u8 = 6;
    pub const THREAD_HIGH: u8 = 7;
    pub const THREAD_LOW: u8 = 8;

    pub const NAMES: &[(u8, &str)] = &[
        (PAGE, "aarch64-page"),
        (PAGE_OFFSET, "aarch64-pageoff, aarch64-nc"),
        (GOT, "aarch64-got"),
        (GOT_PAGE, "aarch64-page, aarch64-got"),
        (GOT_PAGE_OFFSET, "aarch64-pageoff, aarch64-got, aarch64-nc"),
        (THREAD, "aarch64-tls"),
        (THREAD_HIGH, "aarch64-hi12, aarch64-tls"),
        (THREAD_LOW, "aarch64-pageoff, aarch64-nc, aarch64-tls"),
    ];
}

/// A symbol operand with another modifier.
pub(super) fn modified(operand: Operand, modifier: u8) -> Operand {
    match operand {
        Operand::Symbol { symbol, offset, .. } => Operand::Symbol { symbol, offset, modifier },
        other => other,
    }
}

/// Whether `ADRP` reaches that far from a symbol. The code model leaves 16 MiB to spare.
pub(super) fn is_addressable(symbol: Symbol, offset: i64, subtarget: &Subtarget) -> bool {
    subtarget.is_near(symbol) && offset.unsigned_abs() < 1 << 24
}

/// Whether an access of that size can hold the symbol's offset in its page, which it must scale.
pub(super) fn is_aligned(symbol: Symbol, offset: i64, bytes: u32, subtarget: &Subtarget) -> bool {
    let alignment = match symbol {
        Symbol::Global(id) => subtarget.referent(id).alignment.unwrap_or(1),
        _ => 1,
    };
    alignment >= bytes && offset % i64::from(bytes) == 0
}

/// Whether a single access of that size can hold the offset.
pub(super) fn is_offset(offset: i64, bytes: u32) -> bool {
    scaled(offset, bytes, 0..4096).is_some() || (-256..256).contains(&offset)
}

fn scaled(offset: i64, bytes: u32, range: std::ops::Range<i64>) -> Option<i64> {
    Some(offset >> bytes.ilog2()).filter(|count| count * i64::from(bytes) == offset && range.contains(count))
}

/// The access like `opcode` that holds `offset`, and its operand for that.
pub(super) fn with_offset(opcode: Opcode, offset: i64) -> Option<(Opcode, i64)> {
    let row = TABLE.row(opcode)?;
    let bytes = row.declaration.details.memory_bytes.into();
    match (row.form, scaled(offset, bytes, 0..4096)) {
        (Form::Pair, _) => Some((opcode, scaled(offset, bytes, -64..64)?)),
        (_, Some(count)) => Some((TABLE.sibling(opcode, Form::Scaled)?, count)),
        _ if (-256..256).contains(&offset) => Some((TABLE.sibling(opcode, Form::Unscaled)?, offset)),
        _ => None,
    }
}

/// A load or store at a constant distance from its base.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub base: Operand,
    /// In bytes.
    pub offset: i64,
    /// The position of the base among the inputs. The offset follows it.
    pub input: usize,
}

impl Memory {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let row = TABLE.row(instruction.opcode)?;
        let scale = match row.form {
            Form::Scaled | Form::Pair => row.declaration.details.memory_bytes.into(),
            Form::Unscaled => 1,
            _ => return None,
        };
        let input = row.declaration.details.inputs.len() - 2;
        let offset = instruction.input(input + 1).immediate()?.checked_mul(scale)?;
        Some(Self { base: instruction.input(input), offset, input })
    }
}
