//! x86-64 with the System V ABI and the small code model, using nothing newer than SSE2 unless a function's
//! features or intrinsics ask for it.
//!
//! An integer of up to 32 bits lives in a 32-bit register whose bits above it are undefined. Floats and vectors
//! live in the low bytes of an xmm register.

#![allow(non_upper_case_globals, reason = "opcodes carry LLVM's names")]

mod address;
mod assembly;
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
mod other_conventions;
mod outline;
mod registers;
mod select;
mod simplify;
mod sleds;
mod upper_halves;
mod zmm_arguments;

use clew_engine::Type;
use clew_machine::compiled::RelocationKind;
use clew_machine::features::Features;
use clew_machine::{Description, Elf, MirNames, Target};
use object::elf;
use target_lexicon::{Architecture, BinaryFormat, PointerWidth, Triple};

pub(super) struct X86_64;

impl Target for X86_64 {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }
}

static DESCRIPTION: Description = Description {
    triple: "x86_64-unknown-linux-gnu",
    accepts,
    data_layout: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    pointer: Type::I64,
    vector_bytes: |features| if features.contains(Features::AVX) { 32 } else { 16 },
    long_double: Type::F80,
    va_list_bytes: 24,
    allows_unaligned_access: true,
    stack_alignment: 16,
    red_zone_bytes: 128,
    function_alignment_log2: 4,
    loop_alignment_log2: 4,
    fetch_line_log2: Some(6),
    has_untracked_calls: true,
    features: &features::FEATURES,
    opcodes: &opcodes::OPCODES,
    intrinsics: &intrinsics::INTRINSICS,
    registers: registers::REGISTERS,
    elf: Elf {
        machine: elf::EM_X86_64.0,
        flags: 0,
        has_explicit_addends: true,
        absolute_pointer: relocation(elf::R_X86_64_64),
        absolute_32: relocation(elf::R_X86_64_32),
        relative_pointer: relocation(elf::R_X86_64_PC64),
        relative_32: relocation(elf::R_X86_64_PC32),
        thread_offset: Some((relocation(elf::R_X86_64_DTPOFF64), 0)),
        allows_section_symbol,
        always_uses_got: false,
        has_indirect_functions: true,
        unwind_tables: clew_machine::UnwindTables::EhFrame,
        abi_sections: &[],
        mapping_symbols: None,
    },
    mir: MirNames {
        status_registers: &["eflags", "df", "ssp", "mxcsr", "fpcw", "fpsw"],
        symbol_modifiers: address::modifier::NAMES,
        subregisters: &[(1, 8), (4, 16), (6, 32)],
    },
};

fn accepts(triple: &Triple) -> bool {
    triple.architecture == Architecture::X86_64
        && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown)
        && triple.pointer_width() == Ok(PointerWidth::U64)
}

const fn relocation(kind: elf::RelocationType) -> RelocationKind {
    RelocationKind(kind.0)
}

/// The GOT and thread-local relocations are about the symbol itself, not about an address.
fn allows_section_symbol(kind: RelocationKind) -> bool {
    use elf::*;
    [R_X86_64_64, R_X86_64_32, R_X86_64_32S, R_X86_64_PC64, R_X86_64_PC32].map(relocation).contains(&kind)
}
