//! The assembly language, in its unified form. `spellings.txt` has the instructions.

mod codecs;

use std::sync::LazyLock;

use clew_engine::{Register, Unit};
use clew_machine::assembler::words::{Language, Names, Relocating};
use clew_machine::assembler::{Assembler, split_arguments};
use clew_machine::{DataRelocation, InlineSyntax, Letter, OwnStatement, Refusal, Sequence, Substitute, Syntax};
use object::elf;

use super::opcodes::{TABLE, is_immediate};
use super::registers::*;

pub(super) static SYNTAX: Syntax = Syntax {
    inline: InlineSyntax {
        code,
        spell,
        read_flag: Some(|condition, number| format!("mov ${number}, #0\nmov{condition} ${number}, #1")),
        set: |number, value| format!("movw ${number}, #{value}"),
        jump: "b",
        copy: |to, from| format!("mov {to}, {from}"),
        preserve: |name| [format!("str {name}, [sp, #-8]!"), format!("ldr {name}, [sp], #8")],
        stage: |_, _, _| None,
        stack_mnemonics: &["push", "vpush"],
        units_of: |Register { unit, bytes, .. }| clew_engine::UnitSet::of(&[unit, Unit(unit.0 + bytes / 16)]),
        pairs: &[Unit(0), Unit(2), Unit(4), Unit(8), Unit(6)],
    },
    register,
    assemble,
    directive,
    print: |code, surroundings| LANGUAGE.print(code, surroundings),
    sequence: |sequence| match sequence {
        // It pops the link register.
        Sequence::ProfilingCall("llvm.arm.gnu.eabi.mcount") => {
            Some(OwnStatement::ordered("push {lr}\nbl __gnu_mcount_nc", ""))
        }
        _ => None,
    },
    intrinsic: |_| None,
    comment: "@",
    aligns_by_bytes: false,
    has_relative_frame_pointers: true,
    word_bytes: 4,
    filler: 0,
    private_prefix: ".L",
    modifiers: &["PLT", "GOT", "GOTOFF", "GOT_PREL", "TLSGD", "TLSLDO", "GOTTPOFF", "TPOFF"],
    data_relocations: &[
        DataRelocation::absolute(elf::R_ARM_ABS32, 4),
        DataRelocation::absolute(elf::R_ARM_ABS16, 2),
        DataRelocation::relative(elf::R_ARM_REL32, 4),
        DataRelocation::absolute(elf::R_ARM_GOT32, 4).modified("GOT", ".long\tSYMBOL(GOT)ADDEND"),
        DataRelocation::absolute(elf::R_ARM_GOTOFF, 4).modified("GOTOFF", ".long\tSYMBOL(GOTOFF)ADDEND"),
        DataRelocation::absolute(elf::R_ARM_GOT_PREL, 4).modified("GOT_PREL", ".long\tSYMBOL(GOT_PREL)ADDEND"),
        DataRelocation::absolute(elf::R_ARM_TLS_GD32, 4).modified("TLSGD", ".long\tSYMBOL(TLSGD)ADDEND"),
        DataRelocation::absolute(elf::R_ARM_TLS_LDO32, 4).modified("TLSLDO", ".long\tSYMBOL(TLSLDO)ADDEND"),
        DataRelocation::absolute(elf::R_ARM_TLS_IE32, 4).modified("GOTTPOFF", ".long\tSYMBOL(GOTTPOFF)ADDEND"),
        DataRelocation::absolute(elf::R_ARM_TLS_LE32, 4).modified("TPOFF", ".long\tSYMBOL(TPOFF)ADDEND"),
    ],
    // The attributes are those of an object.
    preamble: ".syntax\tunified\n.arch\tarmv7-a\n.fpu\tvfpv3-d16\n.eabi_attribute\t20, 1\n.eabi_attribute\t21, 1\n\
        .eabi_attribute\t23, 3\n.eabi_attribute\t24, 1\n.eabi_attribute\t25, 1\n.eabi_attribute\t28, 1\n\
        .eabi_attribute\t34, 1\n.arm",
    around_users_text: ["", ""],
};

pub(crate) static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    let core = "r0 a1,r1 a2,r2 a3,r3 a4,r4 v1,r5 v2,r6 v3,r7 v4,r8 v5,r9 v6 sb,r10 v7 sl,r11 v8 fp,r12 ip,sp r13,lr r14,pc r15";
    let lists = [
        ("r", core),
        ("even", "r0,,r2,,r4,,r6,,r8,,r10,,r12,,,"),
        ("c", "eq,ne,hs cs,lo cc,mi,pl,vs,vc,hi,ls,ge,lt,gt,le,_ al,"),
        ("S", "_,s"),
        ("R", "_,r"),
        ("X", "_,x"),
        ("E", "_,e"),
        ("back", "_,!"),
        ("plus", "-,_ +"),
        ("sign", "s,u"),
        ("half", "b,t"),
        ("narrow", "b,h"),
        ("size", "b,h,w,"),
        ("castagnoli", "_,c"),
        ("shift", &codecs::SHIFTS.join(",")),
        ("barrier", ",oshld,oshst,osh,,nshld,nshst,nsh,,ishld,ishst,ish,,ld,st,sy"),
        ("hint", "nop,yield,wfe,wfi,sev,,,"),
        ("coprocessor", "p14,p15"),
        ("long", "umull,umlal,smull,smlal"),
        ("saturating", "qadd,qsub,qdadd,qdsub"),
        ("parallel", ",s,q,sh,,u,uq,uh"),
        ("lanes", "add16,asx,sax,sub16,add8,,,sub8"),
        ("exclusive", "_,,b,h"),
        ("halfword", ",strh,,,,ldrh,ldrsb,ldrsh"),
        ("pair", "ldrd,strd"),
        ("word", "str,ldr,strb,ldrb"),
        ("load_order", "da fa,_ ia fd,db ea,ib ed"),
        ("store_order", "da ed,_ ia ea,db fd,ib fa"),
        ("move", "mov,mvn"),
        ("opposite_move", "mvn,mov"),
        ("test", "tst,teq,cmp,cmn"),
        ("opposite_test", ",,cmn,cmp"),
        ("operation", "and,eor,sub,rsb,add,adc,sbc,rsc,,,,,orr,,bic,"),
        ("negated_operation", ",,add,,sub,,,,,,,,,,,"),
        ("inverted_operation", "bic,,,,,sbc,adc,,,,,,,,and,"),
        ("binary", "vmla,vmls,vnmls,vnmla,vmul,vnmul,vadd,vsub,vdiv,,vfnms,vfnma,vfma,vfms,,"),
        ("unary", "vmov,vabs,vneg,vsqrt,,,,,vcmp,vcmpe,,,,,,"),
        ("integer", "u32,s32"),
        ("rounding", "r,_"),
    ];
    let mut lists: Vec<_> = lists.into_iter().map(|(name, list)| (name, Names::listed(list))).collect();
    let control = (0..16).map(|number| format!("c{number} cr{number}"));
    lists.extend([
        ("s", Names::numbered("s", 32, "")),
        ("d", Names::numbered("d", 32, "")),
        ("cr", Names::of(control)),
    ]);
    let mut language = Language::new(lists, codecs::CODECS, RELOCATIONS);
    let bits_of = |name: &str| Some(TABLE.rows.iter().find(|row| row.name == name)?.declaration.details.bits);
    language.add_lines(include_str!("spellings.txt"), bits_of);
    language
});

const MOVE_LOW: [u32; 2] = [0x0FF0_0000, 0x0300_0000];
const MOVE_HIGH: [u32; 2] = [0x0FF0_0000, 0x0340_0000];
const RELOCATIONS: &[Relocating] = &[
    Relocating::new(elf::R_ARM_CALL, ["", ""], [0xFF00_0000, 0xEB00_0000]).holding(|addend| (addend - 8) >> 2),
    Relocating::new(elf::R_ARM_JUMP24, ["", ""], [0x0E00_0000, 0x0A00_0000]).holding(|addend| (addend - 8) >> 2),
    Relocating::new(elf::R_ARM_MOVW_ABS_NC, [":lower16:", ""], MOVE_LOW),
    Relocating::new(elf::R_ARM_MOVW_PREL_NC, [":lower16:", ""], MOVE_LOW).as_difference(),
    Relocating::new(elf::R_ARM_MOVT_ABS, [":upper16:", ""], MOVE_HIGH).of_numbers(|number| number >> 16),
    Relocating::new(elf::R_ARM_MOVT_PREL, [":upper16:", ""], MOVE_HIGH).as_difference(),
];

/// There is no literal pool: `ldr r, =word` has its word at hand, and a branch over it.
fn assemble(assembler: &mut Assembler, mnemonic: &str, operands: &str) -> Result<(), Refusal> {
    if let [to, literal] = split_arguments(operands)[..]
        && let Some(word) = literal.strip_prefix('=').filter(|_| mnemonic.starts_with("ldr"))
    {
        LANGUAGE.assemble(assembler, mnemonic, &format!("{to}, [pc]"))?;
        LANGUAGE.assemble(assembler, "b", ".+8")?;
        return assembler.integer(word, 4).ok_or(Refusal::Operands);
    }
    LANGUAGE.assemble(assembler, mnemonic, operands).map(drop)
}

fn directive(_: &mut Assembler, name: &str, arguments: &str) -> bool {
    match (name, arguments) {
        (".arm" | ".ltorg" | ".pool", "") | (".code", "32") | (".syntax", "unified") => true,
        // Every instruction is always allowed, and an object has Clew's own attributes.
        (".arch" | ".arch_extension" | ".cpu" | ".fpu" | ".object_arch" | ".eabi_attribute", _) => true,
        // Code that the exception index doesn't cover can't be unwound.
        (".fnstart" | ".cantunwind" | ".fnend", "") => true,
        _ => false,
    }
}

/// A q register is given by the unit of its first half.
fn register(name: &str) -> Option<Register> {
    match LANGUAGE.names("r")?.value_of(name) {
        Some(15) => Some(PROGRAM_COUNTER),
        Some(number) => Some(core(number as u8)),
        None => match name.strip_prefix('q').and_then(|number| number.parse::<u8>().ok()) {
            Some(number @ 0..8) => Some(double(2 * number).unit.view(16)),
            _ => REGISTERS.named(name).filter(|register| register.unit.is_tracked()),
        },
    }
}

fn code(code: &str) -> Option<Letter> {
    Some(match code {
        "l" | "h" => Letter::General,
        "w" | "t" => Letter::Vector,
        "x" => Letter::Among(const { &[double(0).unit, double(1).unit, double(2).unit, double(3).unit] }),
        "Q" | "Uv" | "Uy" | "Uq" | "Un" | "Um" | "Us" | "Ut" => Letter::Memory,
        "I" => Letter::Constant(is_immediate),
        "J" => Letter::Constant(|value| (-4095..=4095).contains(&value)),
        "K" => Letter::Constant(|value| is_immediate(!value)),
        "L" => Letter::Constant(|value| is_immediate(value.wrapping_neg())),
        "M" => Letter::Constant(|value| (0..=32).contains(&value) || value.count_ones() == 1),
        "j" => Letter::Constant(|value| (0..1 << 16).contains(&value)),
        _ => return None,
    })
}

fn spell(substitute: Substitute, modifier: Option<char>, _: bool) -> Option<String> {
    let name = |unit: Unit, bytes: u8| REGISTERS.name(unit.view(bytes.max(4))).map(str::to_owned);
    Some(match (substitute, modifier) {
        (Substitute::Constant(value), None) => format!("#{value}"),
        (Substitute::Constant(value), Some('B')) => (!value).to_string(),
        (Substitute::Constant(value), Some('L')) => (value & 0xFFFF).to_string(),
        (Substitute::Symbol(address), None | Some('a')) => address.into(),
        (Substitute::Memory(base), None | Some('A')) | (Substitute::Register(base), Some('a')) => {
            format!("[{}]", name(base.unit, 4)?)
        }
        (Substitute::Memory(base), Some('m')) => name(base.unit, 4)?,
        (Substitute::Register(register), None | Some('P' | 'Q')) => name(register.unit, register.bytes)?,
        // The second register of a pair.
        (Substitute::Register(register), Some('R' | 'H')) => name(Unit(register.unit.0 + 1), 4)?,
        _ => return None,
    })
}
