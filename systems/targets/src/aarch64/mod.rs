//! AArch64 with AAPCS64 and the small code model, using nothing newer than Armv8.0-A.
//!
//! An integer of up to 32 bits lives in a `w` register whose bits above it are undefined. Floats and vectors live in
//! the low bytes of a `v` register. `x16` and `x17` are never allocated: the first serves large offsets and pseudo
//! instructions, the second atomic loops and the target of a tail call.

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
mod intrinsics;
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
use clew_machine::{Description, Elf, MirNames, Target};
use object::elf;
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, PointerWidth, Triple};

pub(super) struct AArch64;

impl Target for AArch64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }
}

static DESCRIPTION: Description = Description {
    triple: "aarch64-unknown-linux-gnu",
    accepts,
    data_layout: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
    pointer: Type::I64,
    vector_bytes: |_| 16,
    long_double: Type::F128,
    va_list_bytes: 32,
    allows_unaligned_access: true,
    stack_alignment: 16,
    red_zone_bytes: 0,
    function_alignment_log2: 2,
    loop_alignment_log2: 2,
    fetch_line_log2: None,
    has_untracked_calls: false,
    features: &features::FEATURES,
    opcodes: opcodes::OPCODES,
    intrinsics: &intrinsics::INTRINSICS,
    registers: registers::REGISTERS,
    elf: Elf {
        machine: elf::EM_AARCH64.0,
        flags: 0,
        has_explicit_addends: true,
        absolute_pointer: relocation(elf::R_AARCH64_ABS64),
        absolute_32: relocation(elf::R_AARCH64_ABS32),
        relative_pointer: relocation(elf::R_AARCH64_PREL64),
        relative_32: relocation(elf::R_AARCH64_PREL32),
        // Linkers refuse `R_AARCH64_TLS_DTPREL64` in an object.
        thread_offset: None,
        allows_section_symbol,
        always_uses_got: false,
        has_indirect_functions: true,
        unwind_tables: clew_machine::UnwindTables::EhFrame,
        abi_sections: &[],
        mapping_symbols: Some(clew_machine::MappingSymbols { code: "$x", data: "$d", data_words: &[] }),
    },
    mir: MirNames {
        status_registers: &["nzcv", "fpcr", "fpsr"],
        symbol_modifiers: address::modifier::NAMES,
        subregisters: &[],
    },
};

fn accepts(triple: &Triple) -> bool {
    triple.architecture == Architecture::Aarch64(Aarch64Architecture::Aarch64)
        && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown)
        && triple.pointer_width() == Ok(PointerWidth::U64)
}

const fn relocation(kind: elf::RelocationType) -> RelocationKind {
    RelocationKind(kind.0)
}

/// The relocations from the GOT's on are about the symbol itself, not about an address.
fn allows_section_symbol(kind: RelocationKind) -> bool {
    kind.0 < elf::R_AARCH64_GOTREL64.0
}
