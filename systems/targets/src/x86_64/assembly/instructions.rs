//! Finds the opcode that a mnemonic and its operands mean. An opcode's mnemonic follows from LLVM's name for it.

use std::sync::LazyLock;

use clew_engine::{Block, Instruction, Operand, sign_extend, zero_extend};
use clew_machine::compiled::MachineCode;
use clew_machine::{Assembled, Mnemonics, Refusal};

use super::super::encode::encode;
use super::super::opcodes::*;
use super::super::registers::{RCX, is_xmm};
use super::arguments::{Argument, parse};

type Row = clew_machine::Row<Form, Details>;

const PREFIXES: [(&str, u8); 6] =
    [("lock", LOCK), ("rep", 0xF3), ("repe", 0xF3), ("repz", 0xF3), ("repne", 0xF2), ("repnz", 0xF2)];

/// The names of each condition, by its number.
const CONDITIONS: [&str; 16] = [
    "o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p pe", "np po", "l nge", "ge nl",
    "le ng", "g nle",
];

/// The mnemonics of the opcodes whose names start so, where they aren't just the name without its size and form.
const IRREGULAR: &[(&str, &str)] = &[
    ("AESKEYGENASSIST", "aeskeygenassist"),
    ("CDQE", "cdqe cltq"),
    ("CDQ", "cdq cltd"),
    ("CQO", "cqo cqto"),
    ("CRC32", "crc32"),
    ("CVTSI642SD", "cvtsi2sd"),
    ("CVTSI642SS", "cvtsi2ss"),
    ("LEA", "lea"),
    ("MOV32r0", ""),
    ("MOV64ri32", "mov"),
    ("MOV64ri", "mov movabs"),
    ("MOV64toPQI", "movq movd"),
    ("MOVDI2PDI", "movd"),
    ("MOVPDI2DI", "movd"),
    ("MOVPQIto64", "movq movd"),
    ("MOVPQI2QI", "movq"),
    ("MOVZPQILo2PQI", "movq"),
    ("MOVNTI", "movnti"),
    ("MOVSL", "movsl movsd"),
    ("MOVSX64rr32", "movsx movsxd"),
    ("MOVSX64rm32", "movsx movsxd"),
    ("MMX_EMMS", "emms"),
    ("NOOP", "nop"),
    ("POPF", "popf popfq"),
    ("PUSHF", "pushf pushfq"),
    ("SETCC", "set"),
    ("SHL8", "shl sal"),
    ("SHL16", "shl sal"),
    ("SHL32", "shl sal"),
    ("SHL64", "shl sal"),
    ("STOSL", "stosl stosd"),
    ("TRAP", "ud2"),
];

static MNEMONICS: LazyLock<Mnemonics<Form, Details>> = LazyLock::new(|| TABLE.by_mnemonic(IRREGULAR, mnemonic));

/// An opcode that stands for others has none.
fn mnemonic(row: &Row) -> String {
    let Details { operation, layout } = &row.declaration.details;
    if row.name.contains('_') || operation.prefix == LOCK || *layout == Layout::Nothing {
        return String::new();
    }
    let stem = row.name.split(char::is_lowercase).next().unwrap_or_default();
    ["8", "16", "32", "64"].iter().find_map(|size| stem.strip_suffix(size)).unwrap_or(stem).to_ascii_lowercase()
}

/// One way to read a mnemonic.
#[derive(Clone, Copy, Default)]
struct Reading<'text> {
    stem: &'text str,
    condition: Option<i64>,
    /// What AT&T's suffixes say of the operation, and of its source.
    size: Option<u8>,
    source_size: Option<u8>,
}

pub(super) fn assemble<'text>(
    mnemonic: &str,
    text: &'text str,
    is_intel: bool,
    bytes: &mut Vec<u8>,
) -> Result<Assembled<'text>, Refusal> {
    if let Some(&(_, prefix)) = PREFIXES.iter().find(|&&(name, _)| name == mnemonic) {
        bytes.push(prefix);
        return Ok(Assembled::Prefix(text));
    }
    let target = Block::new(0).into();
    match mnemonic.strip_prefix('j').and_then(condition) {
        Some(test) => return Ok(Assembled::Branch(Instruction::new(JCC_1, &[], &[target, test.into()]), text)),
        None if mnemonic == "jmp" => return Ok(Assembled::Branch(Instruction::new(JMP_1, &[], &[target]), text)),
        None => {}
    }
    let readings = readings(mnemonic, is_intel);
    if readings.is_empty() {
        return Err(Refusal::Mnemonic);
    }
    let arguments = parse(text, is_intel, bytes).ok_or(Refusal::Operands)?;
    let encoded =
        |reading: &Reading| spellings(reading.stem, &arguments).iter().find_map(|spelling| shortest(reading, spelling));
    bytes.extend(readings.iter().find_map(encoded).ok_or(Refusal::Operands)?);
    Ok(Assembled::Done)
}

fn condition(name: &str) -> Option<i64> {
    CONDITIONS.iter().position(|names| names.split(' ').any(|known| known == name)).map(|number| number as i64)
}

/// The readings that name some opcode: as it stands, and without one suffix or two.
fn readings(mnemonic: &str, is_intel: bool) -> Vec<Reading<'_>> {
    fn suffixed(word: &str) -> Option<(&str, Option<u8>)> {
        "bwlq".chars().zip([1, 2, 4, 8]).find_map(|(letter, size)| Some((word.strip_suffix(letter)?, Some(size))))
    }
    let plain = |stem| {
        let conditional = |start| Some((start, Some(condition(str::strip_prefix(stem, start)?)?)));
        let (stem, condition) = ["set", "cmov"].into_iter().find_map(conditional).unwrap_or((stem, None));
        Reading { stem, condition, ..Reading::default() }
    };
    let mut readings = vec![plain(mnemonic)];
    if !is_intel && let Some((stem, size)) = suffixed(mnemonic) {
        readings.push(match (stem, suffixed(stem)) {
            ("crc32", _) => Reading { source_size: size, ..plain(stem) },
            (_, Some(("movz", source_size))) => Reading { size, source_size, ..plain("movzx") },
            (_, Some(("movs", source_size))) => Reading { size, source_size, ..plain("movsx") },
            _ => Reading { size, ..plain(stem) },
        });
    }
    readings.retain(|reading| MNEMONICS.contains_key(reading.stem));
    readings
}

/// The operands as written, and as the table may have them instead.
fn spellings(stem: &str, arguments: &[Argument]) -> Vec<Vec<Argument>> {
    let other = match (stem, arguments) {
        ("xchg" | "test", &[first, second]) => vec![second, first],
        ("xadd", &[memory @ Argument::Memory(..), register]) => return vec![vec![register, memory]],
        ("xadd", _) => return Vec::new(),
        ("imul", &[register, factor @ Argument::Immediate(_)]) => vec![register, register, factor],
        ("shl" | "sal" | "shr" | "sar" | "rol" | "ror" | "rcl" | "rcr", &[only]) => vec![only, Argument::Immediate(1)],
        ("shld" | "shrd", &[first, second]) => vec![first, second, Argument::Register(RCX.view(1))],
        _ => return vec![arguments.into()],
    };
    vec![arguments.into(), other]
}

/// The shortest encoding, unless the operands leave their size open.
fn shortest(reading: &Reading, arguments: &[Argument]) -> Option<Vec<u8>> {
    let mut candidates = Vec::new();
    for row in MNEMONICS.get(reading.stem)? {
        let mut code = MachineCode::default();
        if let Some(instruction) = instruction(row, reading, arguments)
            && encode(&instruction, &mut code).is_some()
        {
            candidates.push((&row.declaration.details.operation, code.bytes));
        }
    }
    // `movd` and `movq` share opcodes, but with memory each has its own size.
    if reading.stem == "movd" && candidates.len() > 1 {
        candidates.retain(|(operation, _)| operation.size == 4);
    }
    let (chosen, bytes) = candidates.iter().min_by_key(|(_, bytes)| bytes.len())?;
    let has_same_size = |other: &Operation| other.size == chosen.size && other.memory_bytes == chosen.memory_bytes;
    candidates.iter().all(|(other, _)| has_same_size(other)).then(|| bytes.clone())
}

/// The instruction of one opcode, if the operands are of its kinds and sizes.
fn instruction(row: &Row, reading: &Reading, mut arguments: &[Argument]) -> Option<Instruction> {
    let operation = &row.declaration.details.operation;
    let size = if operation.size == 0 { operation.register_bytes[0] } else { operation.size };
    if reading.size.is_some_and(|stated| stated != size)
        || reading.source_size.is_some_and(|stated| stated != operation.memory_bytes)
    {
        return None;
    }
    if row.name.ends_with("CL") && row.form != Form::Bare {
        arguments = arguments.strip_suffix(&[Argument::Register(RCX.view(1))])?;
    }
    let trailing = match arguments {
        _ if operation.immediate == Immediate::Condition => Some(reading.condition?.into()),
        [rest @ .., Argument::Immediate(value)] if operation.has_trailing_input => {
            // Only AVX has more than eight predicates.
            let is_comparison = matches!(row.family, CMPSSrri | CMPSDrri | CMPPSrri | CMPPDrri);
            if is_comparison && !(0..8).contains(value) {
                return None;
            }
            arguments = rest;
            Some(immediate(*value, operation)?)
        }
        _ => None,
    };
    if form_of(arguments) != Some(row.form) {
        return None;
    }
    let mut instruction = Instruction::new(row.opcode, &[], &[]);
    for (position, &argument) in arguments.iter().enumerate() {
        match argument {
            Argument::Register(register) => {
                let bytes = operation.register_bytes[position];
                if register.bytes != bytes || is_xmm(register.unit) != (bytes == 16) {
                    return None;
                }
                if position == 0 && operation.access != Access::Read {
                    instruction.push_result(register.into());
                }
                if position == 1 || operation.access != Access::Write {
                    instruction.push_input(register.into());
                }
            }
            Argument::Immediate(value) => instruction.push_input(immediate(value, operation)?),
            Argument::Memory(_, Some(size)) if operation.size != 0 && size != operation.memory_bytes => return None,
            Argument::Memory(memory, _) => {
                for part in memory.operands() {
                    instruction.push_input(part);
                }
            }
        }
    }
    if let Some(trailing) = trailing {
        instruction.push_input(trailing);
    }
    Some(instruction)
}

fn form_of(arguments: &[Argument]) -> Option<Form> {
    use Argument::*;
    Some(match arguments {
        [] => Form::Bare,
        [Register(_)] => Form::R,
        [Memory(..)] => Form::M,
        [Immediate(_)] => Form::I,
        [Register(_), Register(_)] => Form::RR,
        [Register(_), Immediate(_)] => Form::RI,
        [Register(_), Memory(..)] => Form::RM,
        [Memory(..), Register(_)] => Form::MR,
        [Memory(..), Immediate(_)] => Form::MI,
        _ => return None,
    })
}

/// An immediate that fits its field, signed or not. The encoder refuses one that 64 bits would extend wrongly.
fn immediate(value: i64, operation: &Operation) -> Option<Operand> {
    let bits = match operation.immediate {
        Immediate::Bytes(bytes) | Immediate::Shrinking(bytes) => u32::from(bytes) * 8,
        _ => 8,
    };
    [sign_extend(value, bits), zero_extend(value, bits)].contains(&value).then_some(value.into())
}
