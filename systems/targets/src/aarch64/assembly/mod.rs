//! The assembly language. `spellings.txt` has the instructions.

mod codecs;
mod intrinsics;
mod lists;

use std::sync::LazyLock;

use clew_engine::{Register, UnitSet, sign_extend};
use clew_machine::assembler::words::{Language, Relocating};
use clew_machine::assembler::{Assembler, split_arguments};
use clew_machine::{
    DataRelocation, InlineSyntax, Letter, OwnStatement, Printed, Refusal, Sequence, Substitute, Surroundings, Syntax,
};
use object::elf::*;

use super::opcodes::{TABLE, immediates};
use super::registers::*;
use super::relocation;

const ARCHITECTURE: &str = ".arch\tarmv8.2-a+crypto+sha3+sm4+dotprod+rcpc+fp16";

pub(super) static SYNTAX: Syntax = Syntax {
    inline: InlineSyntax {
        code,
        spell,
        read_flag: Some(|condition, number| format!("cset ${{{number}:w}}, {condition}")),
        set: |number, value| format!("mov ${{{number}:w}}, #{value}"),
        jump: "b",
        copy: |to, from| format!("mov {to}, {from}"),
        preserve: |name| [format!("str {name}, [sp, #-16]!"), format!("ldr {name}, [sp], #16")],
        stage: |_, _, _| None,
        stack_mnemonics: &[],
        units_of: |register| UnitSet::of(&[register.unit]),
        pairs: &[],
    },
    register,
    assemble,
    directive,
    print,
    sequence,
    intrinsic: intrinsics::statement,
    comment: "//",
    aligns_by_bytes: false,
    has_relative_frame_pointers: true,
    word_bytes: 4,
    filler: 0,
    private_prefix: ".L",
    modifiers: &["PLT"],
    data_relocations: &[
        DataRelocation::absolute(R_AARCH64_ABS64, 8),
        DataRelocation::absolute(R_AARCH64_ABS32, 4),
        DataRelocation::absolute(R_AARCH64_ABS16, 2),
        DataRelocation::relative(R_AARCH64_PREL64, 8),
        DataRelocation::relative(R_AARCH64_PREL32, 4),
        DataRelocation::relative(R_AARCH64_PREL16, 2),
        DataRelocation::relative(R_AARCH64_PLT32, 4).modified("PLT", ".long\tSYMBOL@PLT-.ADDEND"),
    ],
    preamble: ARCHITECTURE,
    around_users_text: ["", ARCHITECTURE],
};

pub(crate) static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let mut language = Language::new(lists::all(), codecs::CODECS, RELOCATIONS);
    let bits_of = |name: &str| Some(TABLE.rows.iter().find(|row| row.name == name)?.declaration.details.bits);
    language.add_lines(include_str!("spellings.txt"), bits_of);
    language
});

const PAGE: [u32; 2] = [0x9F00_0000, 0x9000_0000];
const ADD: [u32; 2] = [0x7F80_0000, 0x1100_0000];
const LOAD_POINTER: [u32; 2] = [0xFFC0_0000, 0xF940_0000];

const fn access(size: u32) -> [u32; 2] {
    [0xFB00_0000, 0x3900_0000 | size << 30]
}

const fn halfword(index: u32) -> [u32; 2] {
    [0x1FE0_0000, 0x1280_0000 | index << 21]
}

const RELOCATIONS: &[Relocating] = &[
    Relocating::new(R_AARCH64_CALL26, ["", ""], [0xFC00_0000, 0x9400_0000]),
    Relocating::new(R_AARCH64_JUMP26, ["", ""], [0xFC00_0000, 0x1400_0000]),
    Relocating::new(R_AARCH64_CONDBR19, ["", ""], [0xFF00_0000, 0x5400_0000]),
    Relocating::new(R_AARCH64_CONDBR19, ["", ""], [0x7E00_0000, 0x3400_0000]),
    Relocating::new(R_AARCH64_TSTBR14, ["", ""], [0x7E00_0000, 0x3600_0000]),
    Relocating::new(R_AARCH64_LD_PREL_LO19, ["", ""], [0x3B00_0000, 0x1800_0000]),
    Relocating::new(R_AARCH64_ADR_PREL_LO21, ["", ""], [0x9F00_0000, 0x1000_0000]),
    Relocating::new(R_AARCH64_ADR_PREL_PG_HI21, ["", ""], PAGE),
    Relocating::new(R_AARCH64_ADR_GOT_PAGE, [":got:", ""], PAGE),
    Relocating::new(R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, [":gottprel:", ""], PAGE),
    Relocating::new(R_AARCH64_TLSDESC_ADR_PAGE21, [":tlsdesc:", ""], PAGE),
    Relocating::new(R_AARCH64_ADD_ABS_LO12_NC, [":lo12:", ""], ADD),
    Relocating::new(R_AARCH64_TLSLE_ADD_TPREL_HI12, [":tprel_hi12:", ""], [ADD[0] | 1 << 22, ADD[1] | 1 << 22]),
    Relocating::new(R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, [":tprel_lo12_nc:", ""], ADD),
    Relocating::new(R_AARCH64_TLSDESC_ADD_LO12, [":tlsdesc_lo12:", ""], ADD),
    Relocating::new(R_AARCH64_LDST128_ABS_LO12_NC, [":lo12:", ""], [0xFF80_0000, 0x3D80_0000]),
    Relocating::new(R_AARCH64_LDST8_ABS_LO12_NC, [":lo12:", ""], access(0)),
    Relocating::new(R_AARCH64_LDST16_ABS_LO12_NC, [":lo12:", ""], access(1)),
    Relocating::new(R_AARCH64_LDST32_ABS_LO12_NC, [":lo12:", ""], access(2)),
    Relocating::new(R_AARCH64_LDST64_ABS_LO12_NC, [":lo12:", ""], access(3)),
    Relocating::new(R_AARCH64_LD64_GOT_LO12_NC, [":got_lo12:", ""], LOAD_POINTER),
    Relocating::new(R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, [":gottprel_lo12:", ""], LOAD_POINTER),
    Relocating::new(R_AARCH64_TLSDESC_LD64_LO12, [":tlsdesc_lo12:", ""], LOAD_POINTER),
    Relocating::new(R_AARCH64_MOVW_UABS_G0_NC, [":abs_g0_nc:", ""], halfword(0)),
    Relocating::new(R_AARCH64_MOVW_UABS_G1_NC, [":abs_g1_nc:", ""], halfword(1)).of_numbers(|number| number >> 16),
    Relocating::new(R_AARCH64_MOVW_UABS_G2_NC, [":abs_g2_nc:", ""], halfword(2)).of_numbers(|number| number >> 32),
    Relocating::new(R_AARCH64_MOVW_UABS_G3, [":abs_g3:", ""], halfword(3)).of_numbers(|number| number >> 48),
];

/// There is no literal pool: `ldr r, =value` has its value at hand, and a branch over it.
fn assemble(assembler: &mut Assembler, mnemonic: &str, operands: &str) -> Result<(), Refusal> {
    if let ("ldr", &[to, literal]) = (mnemonic, &split_arguments(operands)[..])
        && let Some(value) = literal.strip_prefix('=')
    {
        let bytes = register(&to.to_ascii_lowercase()).ok_or(Refusal::Operands)?.bytes;
        LANGUAGE.assemble(assembler, mnemonic, &format!("{to}, .+8"))?;
        LANGUAGE.assemble(assembler, "b", &format!(".+{}", 4 + bytes))?;
        return (bytes <= 8).then(|| assembler.integer(value, bytes)).flatten().ok_or(Refusal::Operands);
    }
    LANGUAGE.assemble(assembler, mnemonic, operands).map(drop)
}

fn directive(assembler: &mut Assembler, name: &str, arguments: &str) -> bool {
    match name {
        // Every instruction is always allowed.
        ".arch" | ".arch_extension" | ".cpu" | ".ltorg" => true,
        ".tlsdesccall" => {
            let symbol = assembler.value(arguments);
            symbol.and_then(|symbol| assembler.relocate(0, relocation(R_AARCH64_TLSDESC_CALL), symbol)).is_some()
        }
        _ => false,
    }
}

fn print(code: &[u8], surroundings: &mut Surroundings) -> Option<Printed> {
    match surroundings.references {
        [marker, ..] if marker.offset == 0 && marker.kind == relocation(R_AARCH64_TLSDESC_CALL) => {
            let call = LANGUAGE.print(code, &mut Surroundings { references: &[], label: surroundings.label })?;
            Some(Printed { text: format!(".tlsdesccall\t{}\n{}", marker.spelled("", 0), call.text), ..call })
        }
        _ => LANGUAGE.print(code, surroundings),
    }
}

fn sequence(sequence: Sequence) -> Option<OwnStatement> {
    Some(match sequence {
        Sequence::SystemRegister { name, is_written } => {
            let spelled = format!("s{}", name.replace(':', "_"));
            let name =
                codecs::system_register_name(codecs::system_register(name).or(codecs::system_register(&spelled))? << 5);
            if is_written {
                OwnStatement::ordered(format!("msr {name}, $0"), "r")
            } else {
                OwnStatement::ordered(format!("mrs $0, {name}"), "=r")
            }
        }
        Sequence::Clear(Register { unit, .. }) if is_vector(unit) => {
            OwnStatement::ordered(format!("movi v{}.2d, #0", unit.0 & 31), "")
        }
        Sequence::Clear(Register { unit, .. }) => OwnStatement::ordered(format!("mov x{}, #0", unit.0), ""),
        _ => return None,
    })
}

fn code(code: &str) -> Option<Letter> {
    Some(match code {
        "w" => Letter::Vector,
        "x" | "y" => Letter::Among(const { &[v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)] }),
        "Q" | "Ump" => Letter::Memory,
        "S" => Letter::Symbol,
        "I" => Letter::Constant(|value| immediates::arithmetic(value).is_some()),
        "J" => Letter::Constant(|value| immediates::arithmetic(value.wrapping_neg()).is_some()),
        "K" => Letter::Constant(|value| sign_extend(value, 33) == value && immediates::logical(value, 32).is_some()),
        "L" => Letter::Constant(|value| immediates::logical(value, 64).is_some()),
        "M" => Letter::Constant(|value| sign_extend(value, 33) == value && immediates::pieces(value, 32).len() == 1),
        "N" => Letter::Constant(|value| immediates::pieces(value, 64).len() == 1),
        "Z" => Letter::Constant(|value| value == 0),
        _ => return None,
    })
}

/// A `z` register is given at a size that no instruction takes.
fn register(name: &str) -> Option<Register> {
    let numbered = |letter| Some(v(name.strip_prefix(letter)?.parse().ok().filter(|&number| number < 32)?));
    match name {
        "x29" => Some(FRAME_POINTER),
        "x30" => Some(LINK),
        _ => REGISTERS
            .named(name)
            .or_else(|| numbered('v').map(|unit| unit.view(16)).or(numbered('z').map(|unit| unit.view(32)))),
    }
}

fn spell(substitute: Substitute, modifier: Option<char>, _: bool) -> Option<String> {
    Some(match (substitute, modifier) {
        (Substitute::Constant(0), Some(width @ ('w' | 'x'))) => format!("{width}zr"),
        (Substitute::Constant(value), None | Some('w' | 'x')) => value.to_string(),
        (Substitute::Symbol(address), None) => address.into(),
        (Substitute::Memory(base), None | Some('a')) | (Substitute::Register(base), Some('a')) => {
            format!("[{}]", REGISTERS.name(base.unit.view(8))?)
        }
        (Substitute::Register(Register { unit, .. }), _) => {
            let letters = if is_vector(unit) { "vbhsdq" } else { "xw" };
            format!(
                "{}{}",
                letters.chars().find(|&letter| modifier.is_none_or(|wanted| wanted == letter))?,
                unit.0 & 31
            )
        }
        _ => return None,
    })
}
