//! The relocations and the stubs of x86-64.

use object::elf::*;

use super::{Architecture, Patch, Problem, Reference, Transfer, signed, unsigned_word};

const NOP: [u8; 5] = [0x0F, 0x1F, 0x44, 0x00, 0x00];

pub(super) const ARCHITECTURE: Architecture = Architecture {
    elf_machine: EM_X86_64.0,
    stack_pointer: 7,
    // jmp [rip + 2]; int3; int3
    stub_jump: [0xFF, 0x25, 2, 0, 0, 0, 0xCC, 0xCC],
    nop: &NOP,
    transfer,
    reference,
    patch,
};

fn transfer(kind: Transfer, from: usize, to: usize) -> Vec<u8> {
    let opcode = match kind {
        Transfer::Call => 0xE8,
        Transfer::Jump => 0xE9,
    };
    let distance = to.wrapping_sub(from + NOP.len()) as u32;
    [&[opcode], &distance.to_le_bytes()[..]].concat()
}

fn reference(kind: RelocationType) -> Reference {
    match kind {
        R_X86_64_PLT32 => Reference::Call,
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => Reference::Entry,
        _ => Reference::Address,
    }
}

fn patch(kind: RelocationType, place: u64, target: u64) -> Result<Patch, Problem> {
    let distance = target.wrapping_sub(place);
    match kind {
        R_X86_64_64 => Ok(Patch::Doubleword(target)),
        R_X86_64_PC64 => Ok(Patch::Doubleword(distance)),
        R_X86_64_32 => unsigned_word(target),
        R_X86_64_PC32 | R_X86_64_PLT32 | R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => {
            signed(distance, 32).map(Patch::Word)
        }
        _ => Err(Problem::UnknownKind),
    }
}
