//! The relocations and the stubs of AArch64.

use object::elf::*;

use super::{Architecture, Patch, Problem, Reference, Transfer, signed, unsigned_word};

/// The field of `b` and `bl`, which counts instructions.
const BRANCH_FIELD: u32 = (1 << 26) - 1;
const PAGE_OFFSET: u64 = 0xFFF;

pub(super) const ARCHITECTURE: Architecture = Architecture {
    elf_machine: EM_AARCH64.0,
    stack_pointer: 31,
    // ldr x16, .+8; br x16
    stub_jump: (0xD61F_0200_u64 << 32 | 0x5800_0050).to_le_bytes(),
    nop: &0xD503_201F_u32.to_le_bytes(),
    transfer,
    reference,
    patch,
};

fn transfer(kind: Transfer, from: usize, to: usize) -> Vec<u8> {
    let opcode: u32 = match kind {
        Transfer::Call => 0x9400_0000,
        Transfer::Jump => 0x1400_0000,
    };
    (opcode | to.wrapping_sub(from) as u32 >> 2 & BRANCH_FIELD).to_le_bytes().into()
}

fn reference(kind: RelocationType) -> Reference {
    match kind {
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_PLT32 => Reference::Call,
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC => Reference::Entry,
        _ => Reference::Address,
    }
}

fn patch(kind: RelocationType, place: u64, target: u64) -> Result<Patch, Problem> {
    let distance = target.wrapping_sub(place);
    let within_page =
        |scale: u32| Ok(Patch::Bits { mask: 0xFFF << 10, bits: (target & PAGE_OFFSET) as u32 >> scale << 10 });
    match kind {
        R_AARCH64_ABS64 => Ok(Patch::Doubleword(target)),
        R_AARCH64_PREL64 => Ok(Patch::Doubleword(distance)),
        R_AARCH64_ABS32 => unsigned_word(target),
        R_AARCH64_PREL32 | R_AARCH64_PLT32 => signed(distance, 32).map(Patch::Word),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => Ok(Patch::Bits { mask: BRANCH_FIELD, bits: signed(distance, 28)? >> 2 }),
        R_AARCH64_ADR_PREL_LO21 => address_form(distance),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_GOT_PAGE => address_form((target >> 12).wrapping_sub(place >> 12)),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => within_page(0),
        R_AARCH64_LDST16_ABS_LO12_NC => within_page(1),
        R_AARCH64_LDST32_ABS_LO12_NC => within_page(2),
        R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC => within_page(3),
        R_AARCH64_LDST128_ABS_LO12_NC => within_page(4),
        _ => Err(Problem::UnknownKind),
    }
}

/// The field of `adr` and `adrp`, whose two lowest bits are apart from the rest.
fn address_form(distance: u64) -> Result<Patch, Problem> {
    let value = signed(distance, 21)?;
    let high_field = 0x7_FFFF << 5;
    Ok(Patch::Bits { mask: 3 << 29 | high_field, bits: (value & 3) << 29 | value << 3 & high_field })
}
