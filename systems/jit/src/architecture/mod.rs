//! What linking needs to know of the host's instructions.

mod aarch64;
mod x86_64;

use clew_machine::compiled::RelocationKind;
use object::elf::RelocationType;

/// A stub is a jump through the word that ends it. That word is also its symbol's entry in the GOT.
pub(crate) const STUB_BYTES: usize = 16;
pub(crate) const STUB_WORD_OFFSET: usize = 8;

pub(crate) struct Architecture {
    pub elf_machine: u16,
    /// DWARF's number for it.
    pub stack_pointer: u16,
    /// The part of a stub before its word.
    pub stub_jump: [u8; STUB_WORD_OFFSET],
    /// As long as a direct call or jump.
    pub nop: &'static [u8],
    /// A direct call or jump from one address to another.
    pub transfer: fn(Transfer, usize, usize) -> Vec<u8>,
    reference: fn(RelocationType) -> Reference,
    patch: fn(RelocationType, u64, u64) -> Result<Patch, Problem>,
}

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Call,
    Jump,
}

/// What a relocation needs of its symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reference {
    Address,
    /// Its address, or that of a stub if it is too far.
    Call,
    /// The address of its entry in the GOT.
    Entry,
}

pub(crate) enum Problem {
    TooFar,
    UnknownKind,
}

/// What a relocation writes.
enum Patch {
    Doubleword(u64),
    Word(u32),
    /// Some bits of an instruction.
    Bits {
        mask: u32,
        bits: u32,
    },
}

impl Architecture {
    /// That of this process, if the JIT has it.
    pub const HOST: Option<&'static Self> = if cfg!(target_arch = "x86_64") {
        Some(&x86_64::ARCHITECTURE)
    } else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
        Some(&aarch64::ARCHITECTURE)
    } else {
        None
    };

    pub fn reference(&self, kind: RelocationKind) -> Reference {
        (self.reference)(RelocationType(kind.0))
    }

    /// Makes the field that starts `bytes`, and is at the address `place`, refer to `target`.
    pub fn relocate(&self, kind: RelocationKind, bytes: &mut [u8], place: usize, target: usize) -> Result<(), Problem> {
        match (self.patch)(RelocationType(kind.0), place as u64, target as u64)? {
            Patch::Doubleword(value) => bytes[..8].copy_from_slice(&value.to_le_bytes()),
            Patch::Word(value) => bytes[..4].copy_from_slice(&value.to_le_bytes()),
            Patch::Bits { mask, bits } => {
                let instruction = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
                bytes[..4].copy_from_slice(&(instruction & !mask | bits & mask).to_le_bytes());
            }
        }
        Ok(())
    }
}

/// The low bits of a signed number that must fit in that many.
fn signed(value: u64, bits: u32) -> Result<u32, Problem> {
    if matches!(value as i64 >> (bits - 1), 0 | -1) { Ok(value as u32) } else { Err(Problem::TooFar) }
}

fn unsigned_word(value: u64) -> Result<Patch, Problem> {
    u32::try_from(value).map(Patch::Word).map_err(|_| Problem::TooFar)
}
