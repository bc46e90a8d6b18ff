//! The assembly language, in AT&T's dialect and Intel's. It has every instruction of the architecture, far more than
//! Clew selects, so iced-x86 encodes and decodes them.

mod arguments;
mod avx512;
mod inline;
mod instructions;
mod intrinsics;
mod mnemonics;
mod print;
mod sequences;

use clew_engine::{Register, Unit};
use clew_machine::assembler::Assembler;
use clew_machine::{DataRelocation, Syntax};
use object::elf;

use super::registers::*;

pub(super) static SYNTAX: Syntax = Syntax {
    inline: inline::INLINE,
    register,
    assemble: instructions::assemble,
    directive,
    print: print::print,
    sequence: sequences::sequence,
    intrinsic: intrinsics::statement,
    comment: "#",
    aligns_by_bytes: true,
    has_relative_frame_pointers: true,
    word_bytes: 2,
    filler: 0x90,
    private_prefix: ".L",
    modifiers: &["PLT", "GOT", "GOTOFF", "GOTPCREL", "GOTTPOFF", "TPOFF", "DTPOFF", "TLSGD", "TLSLD"],
    data_relocations: &[
        DataRelocation::absolute(elf::R_X86_64_64, 8),
        DataRelocation::absolute(elf::R_X86_64_32, 4),
        DataRelocation::absolute(elf::R_X86_64_16, 2),
        DataRelocation::absolute(elf::R_X86_64_8, 1),
        DataRelocation::relative(elf::R_X86_64_PC64, 8),
        DataRelocation::relative(elf::R_X86_64_PC32, 4),
        DataRelocation::relative(elf::R_X86_64_PC16, 2),
        DataRelocation::relative(elf::R_X86_64_PLT32, 4)
            .modified("PLT", ".reloc\t., R_X86_64_PLT32, SYMBOLADDEND\n.4byte\t0"),
        DataRelocation::absolute(elf::R_X86_64_DTPOFF64, 8).modified("DTPOFF", ".quad\tSYMBOL@DTPOFFADDEND"),
        DataRelocation::absolute(elf::R_X86_64_DTPOFF32, 4).modified("DTPOFF", ".long\tSYMBOL@DTPOFFADDEND"),
        DataRelocation::absolute(elf::R_X86_64_GOTPCREL, 4).modified("GOTPCREL", ".long\tSYMBOL@GOTPCRELADDEND"),
        DataRelocation::absolute(elf::R_X86_64_GOTOFF64, 8).modified("GOTOFF", ".quad\tSYMBOL@GOTOFFADDEND"),
    ],
    preamble: "",
    around_users_text: ["", ".att_syntax"],
};

/// The second bytes of the first four registers.
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

fn register(name: &str) -> Option<Register> {
    if let Some(number) = HIGH_BYTES.iter().position(|&high| high == name) {
        return Some(Register { unit: Unit(number as u8), bytes: 1, offset: 1 });
    }
    match name.strip_prefix("ymm").or(name.strip_prefix("zmm")) {
        Some(number) => XMM.get(number.parse::<usize>().ok()?).map(|unit| unit.view(32)),
        None => REGISTERS.named(name).filter(|register| register.unit.is_tracked()),
    }
}

fn directive(assembler: &mut Assembler, name: &str, arguments: &str) -> bool {
    match (name, arguments) {
        (".intel_syntax", "" | "noprefix") => assembler.mode.is_intel = true,
        (".att_syntax", "" | "prefix") => assembler.mode.is_intel = false,
        // Every instruction is always allowed.
        (".arch", _) | (".code64", "") => {}
        _ => return false,
    }
    true
}
