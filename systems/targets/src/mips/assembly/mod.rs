//! The assembly language. `spellings.txt` has the instructions.

use std::sync::LazyLock;

use clew_engine::Register;
use clew_machine::assembler::words::{Codec, Language, Names, Relocating, take_bit_field};
use clew_machine::assembler::{Assembler, split_arguments};
use clew_machine::{DataRelocation, InlineSyntax, Letter, Refusal, Staged, Staging, Substitute, Syntax};
use object::elf;

use super::R_MIPS_PC32;
use super::address::{high_and_low, is_short};
use super::opcodes::TABLE;
use super::registers::*;

pub(super) static SYNTAX: Syntax = Syntax {
    inline: InlineSyntax {
        code,
        spell,
        read_flag: None,
        set: |number, value| format!("li ${number}, {value}"),
        jump: "b",
        copy: |to, from| format!("move {to}, {from}"),
        preserve: |name| [format!("addiu $$sp, -8\nsw {name}, 0($$sp)"), format!("lw {name}, 0($$sp)\naddiu $$sp, 8")],
        stage,
        stack_mnemonics: &[],
        units_of: |register| clew_engine::UnitSet::single(register.unit),
        pairs: const {
            &[general(8).unit, general(10).unit, general(12).unit, general(14).unit, general(2).unit, general(6).unit]
        },
    },
    register,
    assemble,
    directive,
    print: |code, surroundings| LANGUAGE.print(code, surroundings),
    sequence: |_| None,
    intrinsic: |_| None,
    comment: "#",
    aligns_by_bytes: false,
    has_relative_frame_pointers: false,
    word_bytes: 4,
    filler: 0,
    private_prefix: "$L",
    modifiers: &["DTPREL"],
    data_relocations: &[
        DataRelocation::absolute(elf::R_MIPS_32, 4),
        DataRelocation::relative(elf::RelocationType(R_MIPS_PC32.0), 4),
        DataRelocation::absolute(elf::R_MIPS_TLS_DTPREL32, 4).modified("DTPREL", ".dtprelword\tSYMBOLADDEND"),
    ],
    // Only GNU as takes the architecture of a whole module.
    preamble: ".ifdef\t.gasversion.\n.module\tmips32r2\n.endif\n.module\tfp=32\n.set\tmips32r2\n.abicalls\n.set\tnoreorder\n.set\tnomacro\n.set\tnoat",
    around_users_text: [".set\tpush\n.set\tat\n.set\tmacro\n.set\treorder", ".set\tpop"],
};

const GENERAL: &str =
    "zero at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7 s0 s1 s2 s3 s4 s5 s6 s7 t8 t9 k0 k1 gp sp fp ra";

pub(crate) static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let general = GENERAL
        .split(' ')
        .zip(0..)
        .map(|(name, number)| format!("${name} ${number} {}", if number == 30 { "$s8" } else { "" }));
    let doubles = (0..32).map(|number| if number % 2 == 0 { format!("$f{number}") } else { String::new() });
    let lists = vec![
        ("r", Names::of(general)),
        ("zero", Names::numbered("", 0, &format!("$zero $0{}", ",".repeat(32)))),
        ("numbered", Names::numbered("$", 32, "")),
        ("f", Names::numbered("$f", 32, "")),
        ("d", Names::of(doubles)),
        ("fcc", Names::numbered("$fcc", 8, "")),
        ("U", Names::listed("_,u")),
        ("truth", Names::listed("f,t")),
        ("operation", Names::listed("add,addu,sub,subu,and,or,xor,nor,,,slt,sltu,,,,")),
        ("signed", Names::listed("addi add,addiu addu,slti slt,sltiu sltu")),
        ("unsigned", Names::listed("andi and,ori or,xori xor,")),
        ("shift", Names::listed("sll,,srl,sra")),
        ("access", Names::listed("lb,lh,lwl,lw,lbu,lhu,lwr,,sb,sh,swl,sw,,,swr,")),
        ("trap", Names::listed("tge,tgeu,tlt,tltu,teq,,tne,")),
        ("binary", Names::listed("add,sub,mul,div")),
        ("unary", Names::listed("sqrt,abs,mov,neg")),
        ("rounding", Names::listed("round,trunc,ceil,floor")),
        ("fused", Names::listed("madd,msub,nmadd,nmsub")),
        ("comparison", Names::listed("f,un,eq,ueq,olt,ult,ole,ule,sf,ngle,seq,ngl,lt,nge,le,ngt")),
    ];
    let mut language = Language::new(lists, CODECS, RELOCATIONS);
    let bits_of = |name: &str| TABLE.rows.iter().find(|row| row.name == name)?.declaration.details.bits;
    language.add_lines(include_str!("spellings.txt"), bits_of);
    language
});

const CODECS: &[Codec] = &[
    Codec {
        name: "extracted",
        mask: 0xFFC0,
        parse: |assembler, rest| {
            take_bit_field(assembler, rest, 32).map(|(lowest, width)| lowest << 6 | (width - 1) << 11)
        },
        print: |word| {
            let (lowest, width) = (word >> 6 & 31, (word >> 11 & 31) + 1);
            (lowest + width <= 32).then(|| format!("{lowest}, {width}"))
        },
    },
    Codec {
        name: "inserted",
        mask: 0xFFC0,
        parse: |assembler, rest| {
            take_bit_field(assembler, rest, 32).map(|(lowest, width)| lowest << 6 | (lowest + width - 1) << 11)
        },
        print: |word| Some(format!("{}, {}", word >> 6 & 31, (word >> 11 & 31).checked_sub(word >> 6 & 31)? + 1)),
    },
];

const ANY: [u32; 2] = [0, 0];
const RELOCATIONS: &[Relocating] = &[
    Relocating::new(elf::R_MIPS_26, ["", ""], [0xF800_0000, 0x0800_0000]).holding(|addend| addend >> 2),
    Relocating::new(elf::R_MIPS_PC16, ["", ""], [0xF800_0000, 0x1000_0000]).holding(|addend| (addend - 4) >> 2),
    Relocating::new(elf::R_MIPS_PC16, ["", ""], [0xFC00_0000, 0x0400_0000]).holding(|addend| (addend - 4) >> 2),
    Relocating::new(elf::R_MIPS_HI16, ["%hi(", ")"], ANY).holding(high),
    Relocating::new(elf::R_MIPS_LO16, ["%lo(", ")"], ANY),
    Relocating::new(elf::R_MIPS_GOT16, ["%got(", ")"], ANY).holding(high),
    Relocating::new(elf::R_MIPS_GOT_DISP, ["%got_disp(", ")"], ANY),
    Relocating::new(elf::R_MIPS_CALL16, ["%call16(", ")"], ANY),
    Relocating::new(elf::R_MIPS_TLS_GD, ["%tlsgd(", ")"], ANY),
    Relocating::new(elf::R_MIPS_TLS_GOTTPREL, ["%gottprel(", ")"], ANY),
    Relocating::new(elf::R_MIPS_TLS_TPREL_HI16, ["%tprel_hi(", ")"], ANY).holding(high),
    Relocating::new(elf::R_MIPS_TLS_TPREL_LO16, ["%tprel_lo(", ")"], ANY),
];

fn high(address: i64) -> i64 {
    high_and_low(address).0
}

/// Unless the text fills delay slots, each gets a nop.
fn assemble(assembler: &mut Assembler, mnemonic: &str, operands: &str) -> Result<(), Refusal> {
    let outcome = LANGUAGE.assemble(assembler, mnemonic, operands);
    if let (Err(_), "li", [to, constant]) = (outcome, mnemonic, &split_arguments(operands)[..]) {
        let constant = assembler.number(constant).filter(|number| (i32::MIN.into()..1 << 32).contains(number));
        return load_constant(assembler, to, constant.ok_or(Refusal::Operands)? as i32);
    }
    outcome?;
    if mnemonic.starts_with(['b', 'j']) && mnemonic != "break" && !assembler.mode.fills_delay_slots {
        assembler.emit(&[0; 4]);
    }
    Ok(())
}

fn load_constant(assembler: &mut Assembler, to: &str, constant: i32) -> Result<(), Refusal> {
    if is_short(constant.into()) {
        return assemble(assembler, "addiu", &format!("{to}, $zero, {constant}"));
    }
    assemble(assembler, "lui", &format!("{to}, {}", constant as u32 >> 16))?;
    match constant & 0xFFFF {
        0 => Ok(()),
        low => assemble(assembler, "ori", &format!("{to}, {low}")),
    }
}

fn directive(assembler: &mut Assembler, name: &str, arguments: &str) -> bool {
    match (name, arguments) {
        (".set", "reorder" | "noreorder") => assembler.mode.fills_delay_slots = arguments == "noreorder",
        (".set", "push") => assembler.saved_modes.push(assembler.mode),
        (".set", "pop") if let Some(saved) = assembler.saved_modes.pop() => assembler.mode = saved,
        (".cpload", _) => {
            let steps = [
                ("lui", "$gp, %hi(_gp_disp)"),
                ("addiu", "$gp, %lo(_gp_disp)"),
                ("addu", &format!("$gp, {arguments}")),
            ];
            assembler.note_instructions();
            return steps.iter().all(|(mnemonic, operands)| assemble(assembler, mnemonic, operands).is_ok());
        }
        // Clew's assembler has no macro that needs `$at`, and every instruction is always allowed.
        (".set", "at" | "noat" | "macro" | "nomacro" | "nomips16" | "nomicromips" | "volatile" | "novolatile")
        | (".set", "mips0" | "mips1" | "mips2" | "mips3" | "mips32" | "mips32r2" | "hardfloat")
        | (".option", "pic2")
        | (".abicalls", "") => {}
        (".set", _) if arguments.starts_with("arch=") => {}
        // They describe a function to debuggers that have long read DWARF instead.
        (".ent" | ".end" | ".frame" | ".mask" | ".fmask", _) => {}
        _ => return false,
    }
    true
}

fn register(name: &str) -> Option<Register> {
    if let Some(number) = LANGUAGE.names("r")?.value_of(name) {
        return Some(if number == 0 { ZERO } else { general(number as u8) });
    }
    let number = LANGUAGE.names("f")?.value_of(name)? as u8;
    Some(halves(double(number / 2))[usize::from(number % 2)])
}

fn code(code: &str) -> Option<Letter> {
    Some(match code {
        "d" | "y" => Letter::General,
        "f" => Letter::Vector,
        "c" => Letter::Among(const { &[CALLEE.unit] }),
        "l" | "lo" | "hi" => Letter::Staged { is_in_memory: false },
        "R" | "ZC" => Letter::Memory,
        "I" => Letter::Constant(is_short),
        "J" => Letter::Constant(|value| value == 0),
        "K" => Letter::Constant(|value| (0..1 << 16).contains(&value)),
        "L" => Letter::Constant(|value| value & 0xFFFF == 0),
        "N" => Letter::Constant(|value| (-0xFFFF..0).contains(&value)),
        "O" => Letter::Constant(|value| (-0x4000..0x4000).contains(&value)),
        "P" => Letter::Constant(|value| (1..1 << 16).contains(&value)),
        _ => return None,
    })
}

/// The halves of the accumulator.
fn stage(operands: &[Staged], _: &[&str], _: &str) -> Option<Staging> {
    let mut staging = Staging::default();
    for &Staged { number, code, is_output, .. } in operands {
        let half = if code == "hi" { "hi" } else { "lo" };
        match is_output {
            true => staging.after += &format!("mf{half} ${number}\n"),
            false => staging.before += &format!("mt{half} ${number}\n"),
        }
        staging.names.push((number, format!("$${half}")));
    }
    Some(staging)
}

fn spell(substitute: Substitute, modifier: Option<char>, _: bool) -> Option<String> {
    let name = |register: Register, ahead: u32| {
        Some(format!("${}{}", if is_float(register.unit) { "f" } else { "" }, number(register)? + ahead))
    };
    Some(match (substitute, modifier) {
        (Substitute::Constant(0), Some('z')) => "$0".into(),
        (Substitute::Constant(value), None | Some('z' | 'd')) => value.to_string(),
        (Substitute::Constant(value), Some('X')) => format!("{value:#x}"),
        (Substitute::Constant(value), Some('x')) => format!("{:#x}", value & 0xFFFF),
        (Substitute::Constant(value), Some('m')) => value.wrapping_sub(1).to_string(),
        (Substitute::Symbol(address), None) => address.into(),
        (Substitute::Memory(base), None | Some('L')) | (Substitute::Register(base), Some('a')) => {
            format!("0({})", name(base, 0)?)
        }
        (Substitute::Memory(base), Some('D' | 'M')) => format!("4({})", name(base, 0)?),
        (Substitute::Register(register), None | Some('z' | 'L')) => name(register, 0)?,
        (Substitute::Register(register), Some('D' | 'M')) => name(register, 1)?,
        _ => return None,
    })
}
