//! ARMv7-A in the A32 instruction set, with VFPv3-D16 and the hard-float AAPCS. There is no divide instruction.
//!
//! An integer of up to 32 bits lives in a core register whose bits above it are undefined. A double lives in a d
//! register, and a float in the low half of one.
//!
//! r12 is never allocated. Pseudo instructions, far frame addresses and tail calls use it, each for a moment.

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
use clew_machine::{AbiSection, Description, Elf, MappingSymbols, MirNames, Target, UnwindTables};
use object::elf;
use target_lexicon::{Architecture, ArmArchitecture, BinaryFormat, Endianness, Triple};

pub(super) struct Arm;

impl Target for Arm {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }
}

static DESCRIPTION: Description = Description {
    triple: "armv7-unknown-linux-gnueabihf",
    accepts,
    data_layout: "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
    pointer: Type::I32,
    vector_bytes: |_| 0,
    long_double: Type::F64,
    va_list_bytes: 4,
    allows_unaligned_access: true,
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
        machine: elf::EM_ARM.0,
        flags: elf::EF_ARM_EABI_VER5.0,
        has_explicit_addends: false,
        absolute_pointer: relocation(elf::R_ARM_ABS32),
        absolute_32: relocation(elf::R_ARM_ABS32),
        relative_pointer: relocation(elf::R_ARM_REL32),
        relative_32: relocation(elf::R_ARM_REL32),
        thread_offset: Some((relocation(elf::R_ARM_TLS_LDO32), 0)),
        allows_section_symbol,
        always_uses_got: false,
        has_indirect_functions: true,
        unwind_tables: UnwindTables::ExceptionIndex,
        abi_sections: &[AbiSection {
            name: ".ARM.attributes",
            kind: elf::SHT_ARM_ATTRIBUTES,
            flags: elf::SectionFlags(0),
            alignment: 1,
            bytes: &ATTRIBUTES,
        }],
        mapping_symbols: Some(MappingSymbols {
            code: "$a",
            data: "$d",
            data_words: &[
                relocation(elf::R_ARM_GOT_PREL),
                relocation(elf::R_ARM_TLS_GD32),
                relocation(elf::R_ARM_TLS_IE32),
                relocation(elf::R_ARM_TLS_LE32),
            ],
        }),
    },
    mir: MirNames {
        status_registers: &["cpsr", "apsr", "fpscr", "fpscr_nzcv", "fpscr_rm"],
        symbol_modifiers: address::modifier::NAMES,
        subregisters: &[],
    },
};

#[rustfmt::skip]
const ATTRIBUTES: [u8; 40] = [
    b'A', 39, 0, 0, 0, b'a', b'e', b'a', b'b', b'i', 0, // The format, and the size and owner of what follows.
    1, 29, 0, 0, 0,        // The size of the attributes of the whole file.
    6, 10,  7, b'A',       // ARMv7-A,
    8, 1,  9, 2,           // with A32 and Thumb-2,
    10, 4,                 // and VFPv3-D16.
    20, 1,  21, 1,  23, 3, // Floats are IEEE 754, with denormals and exceptions.
    24, 1,  25, 1,         // The stack is aligned to 8 bytes.
    28, 1,                 // Floats are passed in VFP registers.
    34, 1,                 // Loads and stores may be unaligned.
];

/// A soft-float environment passes floats otherwise, so its code couldn't be linked with this. Older
/// processors lack some of these instructions, and those of the M profile all of them.
fn accepts(triple: &Triple) -> bool {
    use ArmArchitecture::*;
    matches!(
        triple.architecture,
        Architecture::Arm(Arm | Armv7 | Armv7a | Armv7ve | Armv8 | Armv8a | Thumbv7a | Thumbv7neon)
    ) && triple.endianness() == Ok(Endianness::Little)
        && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown)
        && triple.environment.to_string().ends_with("eabihf")
}

const fn relocation(kind: elf::RelocationType) -> RelocationKind {
    RelocationKind(kind.0)
}

fn allows_section_symbol(kind: RelocationKind) -> bool {
    [elf::R_ARM_ABS32, elf::R_ARM_REL32, elf::R_ARM_PREL31].map(relocation).contains(&kind)
}

#[test]
fn only_processors_that_can_run_the_code_are_accepted() {
    let is_accepted = |triple: &str| accepts(&triple.parse().expect("a triple"));
    assert!(
        ["arm-linux-gnueabihf", "armv7a-linux-musleabihf", "thumbv7neon-linux-gnueabihf"].into_iter().all(is_accepted)
    );
    assert!(!["armv6-linux-gnueabihf", "thumbv7em-none-eabihf", "armv7-linux-gnueabi"].into_iter().any(is_accepted));
}
