//! Little-endian MIPS32r2 with the o32 ABI. Code is always position-independent, and names only even floating-point
//! registers.
//!
//! An integer of up to 32 bits lives in a general register whose bits above it are undefined. The flags are `$fcc0`.
//! The global pointer is an ordinary value, which a function that needs it computes on entry from `$t9`.
//!
//! `$at`, `$hi` and `$lo` are never allocated. Pseudo instructions, far frame addresses and far branches use them,
//! each for a moment.

#![allow(non_upper_case_globals, reason = "opcodes carry LLVM's names")]

mod address;
pub(crate) mod assembly;
mod calling;
mod encode;
#[cfg(test)]
mod encode_test;
mod features;
mod flags;
mod fold;
mod frame;
mod legality;
mod moves;
mod opcodes;
mod outline;
mod registers;
mod select;
mod simplify;
mod sleds;

use clew_engine::Type;
use clew_machine::compiled::RelocationKind;
use clew_machine::{AbiSection, Description, Elf, MirNames, Target, UnwindTables};
use object::elf;
use target_lexicon::{Architecture, BinaryFormat, Environment, Mips32Architecture, Triple};

pub(super) struct Mips;

impl Target for Mips {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }
}

const R_MIPS_PC32: RelocationKind = RelocationKind(248);
const SHT_MIPS_ABIFLAGS: elf::SectionType = elf::SectionType(0x7000_002a);

static DESCRIPTION: Description = Description {
    triple: "mipsel-unknown-linux-gnu",
    accepts,
    data_layout: "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
    pointer: Type::I32,
    vector_bytes: |_| 0,
    long_double: Type::F64,
    va_list_bytes: 4,
    allows_unaligned_access: false,
    stack_alignment: 8,
    red_zone_bytes: 0,
    function_alignment_log2: 2,
    loop_alignment_log2: 0,
    fetch_line_log2: None,
    has_untracked_calls: false,
    features: &features::FEATURES,
    opcodes: opcodes::OPCODES,
    intrinsics: &clew_machine::NO_INTRINSICS,
    registers: registers::REGISTERS,
    elf: Elf {
        machine: elf::EM_MIPS.0,
        flags: elf::EF_MIPS_NOREORDER.0
            | elf::EF_MIPS_PIC.0
            | elf::EF_MIPS_CPIC.0
            | elf::EF_MIPS_ABI_O32.0
            | elf::EF_MIPS_ARCH_32R2.0,
        has_explicit_addends: false,
        absolute_pointer: relocation(elf::R_MIPS_32),
        absolute_32: relocation(elf::R_MIPS_32),
        relative_pointer: R_MIPS_PC32,
        relative_32: R_MIPS_PC32,
        // The relocation counts from 32 KiB into the block.
        thread_offset: Some((relocation(elf::R_MIPS_TLS_DTPREL32), 0x8000)),
        allows_section_symbol: |kind| [relocation(elf::R_MIPS_32), R_MIPS_PC32].contains(&kind),
        always_uses_got: true,
        has_indirect_functions: false,
        unwind_tables: UnwindTables::EhFrame,
        abi_sections: &[AbiSection {
            name: ".MIPS.abiflags",
            kind: SHT_MIPS_ABIFLAGS,
            flags: elf::SHF_ALLOC,
            alignment: 8,
            bytes: &ABI_FLAGS,
        }],
        mapping_symbols: None,
    },
    mir: MirNames {
        status_registers: &["fcc0", "hi0", "lo0", "ac0", "dspccond", "dspcarry"],
        symbol_modifiers: address::modifier::NAMES,
        subregisters: &[],
    },
};

#[rustfmt::skip]
const ABI_FLAGS: [u8; 24] = [
    0, 0,    // The version of this record.
    32, 2,   // MIPS32, release 2.
    1, 1, 0, // General and floating-point registers have 32 bits, and there is no second coprocessor.
    1,       // A double is in a pair of them. The code would run in the 64-bit mode too, but gdb misreads doubles there.
    0, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0, // No extension is used, nor any odd register.
];

fn accepts(triple: &Triple) -> bool {
    triple.architecture == Architecture::Mips32(Mips32Architecture::Mipsel)
        && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown)
        && matches!(triple.environment, Environment::Gnu | Environment::Musl | Environment::Unknown)
}

const fn relocation(kind: elf::RelocationType) -> RelocationKind {
    RelocationKind(kind.0)
}
