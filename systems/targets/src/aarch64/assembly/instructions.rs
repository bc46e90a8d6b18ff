//! Finds the opcode that a mnemonic and its operands mean. An opcode's mnemonic follows from LLVM's name for it, and
//! its operands are written in the order of its fields.

use std::sync::LazyLock;

use clew_engine::{Block, Effects, Instruction, Operand, sign_extend, zero_extend};
use clew_machine::compiled::MachineCode;
use clew_machine::{Assembled, Mnemonics, Refusal};

use super::super::encode::Encoder;
use super::super::opcodes::*;
use super::super::registers::{STACK_POINTER, is_vector};
use super::aliases;
use super::arguments::{Argument, condition, parse};

type Row = clew_machine::Row<Form, Details>;

/// The mnemonics of the opcodes whose names start so, where they aren't just the name without its size and form.
const IRREGULAR: &[(&str, &str)] = &[
    ("ASRV", "asr asrv"),
    ("CRC32CW", "crc32cw"),
    ("CRC32CX", "crc32cx"),
    ("CRC32W", "crc32w"),
    ("CRC32X", "crc32x"),
    ("FCVTL", ""),
    ("FCVTN", ""),
    ("FCVTZS", "fcvtzs"),
    ("FCVTZU", "fcvtzu"),
    ("FCVT", "fcvt"),
    ("FMOVDi", ""),
    ("FMOVSi", ""),
    ("FMOV", "fmov"),
    ("LSLV", "lsl lslv"),
    ("LSRV", "lsr lsrv"),
    ("MOVbaseTLS", ""),
    ("RORV", "ror rorv"),
    ("SCVTF", "scvtf"),
    ("UCVTF", "ucvtf"),
];

static MNEMONICS: LazyLock<Mnemonics<Form, Details>> = LazyLock::new(|| TABLE.by_mnemonic(IRREGULAR, mnemonics));

fn mnemonics(row: &Row) -> String {
    let details = &row.declaration.details;
    let stem = row.name.split(char::is_lowercase).next().unwrap_or_default();
    let size_letter = match row.form {
        _ if details.is_pseudo => return String::new(),
        _ if details.memory_bytes != 0 => return access_mnemonics(row),
        Form::W => "W",
        Form::X => "X",
        Form::S => "S",
        Form::D => "D",
        _ => "",
    };
    stem.strip_suffix(size_letter).unwrap_or(stem).to_ascii_lowercase()
}

/// `ldr` also stands for `ldur` where only that holds the offset.
fn access_mnemonics(row: &Row) -> String {
    let details = &row.declaration.details;
    let direction = if row.declaration.effects.contains(Effects::LOAD) { "ld" } else { "st" };
    let (is_vector, bytes) = details.resolve(details.own);
    let size = match details.memory_bytes {
        size if is_vector || size == bytes => "",
        1 => "b",
        2 => "h",
        _ => "w",
    };
    let sign = if !is_vector && row.name[1..].contains('S') { "s" } else { "" };
    match row.form {
        Form::Pair | Form::PairPreIndexed | Form::PairPostIndexed => format!("{direction}p"),
        Form::Unscaled => format!("{direction}r{sign}{size} {direction}ur{sign}{size}"),
        _ => format!("{direction}r{sign}{size}"),
    }
}

pub(super) fn assemble<'text>(
    mnemonic: &str,
    text: &'text str,
    _: bool,
    bytes: &mut Vec<u8>,
) -> Result<Assembled<'text>, Refusal> {
    if let Some(branch) = branch(mnemonic, text) {
        return branch.ok_or(Refusal::Operands);
    }
    let refusal = if MNEMONICS.contains_key(mnemonic) { Refusal::Operands } else { Refusal::Mnemonic };
    let written = parse(text).ok_or(refusal)?;
    let (mnemonic, arguments) = aliases::resolve(mnemonic, &written).unwrap_or((mnemonic, written));
    let (mnemonic, arguments) = aliases::with_held_constant(mnemonic, &arguments).unwrap_or((mnemonic, arguments));
    let candidates = MNEMONICS.get(mnemonic).into_iter().flatten().filter_map(|row| instruction(row, &arguments));
    let encoded = |instruction: Instruction| {
        let mut code = MachineCode::default();
        Encoder { code: &mut code }.instruction(&instruction).map(|()| code.bytes)
    };
    bytes.extend(constant(mnemonic, &arguments).into_iter().chain(candidates).find_map(encoded).ok_or(refusal)?);
    Ok(Assembled::Done)
}

/// `None` for another mnemonic, and `Some(None)` for a branch with the wrong operands.
fn branch<'text>(mnemonic: &str, text: &'text str) -> Option<Option<Assembled<'text>>> {
    let target = Operand::Block(Block::new(0));
    let to_label = |opcode, inputs: &[Operand], label| Assembled::Branch(Instruction::new(opcode, &[], inputs), label);
    if let Some(test) = mnemonic.strip_prefix("b.").or(mnemonic.strip_prefix('b')).and_then(condition) {
        return Some(Some(to_label(Bcc, &[test.into(), target], text)));
    }
    let family = match mnemonic {
        "b" => return Some(Some(to_label(B, &[target], text))),
        "cbz" => CBZW,
        "cbnz" => CBNZW,
        "tbz" => TBZW,
        "tbnz" => TBNZW,
        _ => return None,
    };
    Some(text.rsplit_once(',').and_then(|(operands, label)| {
        let arguments = parse(operands)?;
        let [Argument::Register(tested, None), rest @ ..] = &arguments[..] else { return None };
        let bits = u32::from(tested.bytes) * 8;
        let inputs = match (family, rest) {
            _ if is_vector(tested.unit) || tested.unit == STACK_POINTER.unit => return None,
            (CBZW | CBNZW, []) => vec![(*tested).into(), target],
            (TBZW | TBNZW, &[Argument::Immediate(bit)]) if (0..bits.into()).contains(&bit) => {
                vec![(*tested).into(), bit.into(), target]
            }
            _ => return None,
        };
        Some(to_label(sized(family, bits), &inputs, label.trim()))
    }))
}

/// A `mov` of a constant.
fn constant(mnemonic: &str, arguments: &[Argument]) -> Option<Instruction> {
    let ("mov", &[Argument::Register(to, None), Argument::Immediate(value)]) = (mnemonic, arguments) else {
        return None;
    };
    let bits = u32::from(to.bytes) * 8;
    (!is_vector(to.unit) && fits(value, bits))
        .then(|| Instruction::new(sized(MOVi32imm, bits), &[to.into()], &[value.into()]))
}

fn fits(value: i64, bits: u32) -> bool {
    [sign_extend(value, bits), zero_extend(value, bits)].contains(&value)
}

/// The instruction of one opcode, if the operands are of its kinds and sizes.
fn instruction(row: &Row, written: &[Argument]) -> Option<Instruction> {
    let details = &row.declaration.details;
    let arguments = in_field_order(row, written)?;
    let mut rest = arguments.iter();
    let mut operands = Vec::<Operand>::new();
    for &field in details.results.iter().chain(details.inputs) {
        operands.push(match field {
            Field::Tied(_) => *operands.first()?,
            _ => operand(row, field, rest.next(), operands.last().copied())?,
        });
    }
    let (results, inputs) = operands.split_at(details.results.len());
    rest.next().is_none().then(|| Instruction::new(row.opcode, results, inputs))
}

fn operand(row: &Row, field: Field, argument: Option<&Argument>, previous: Option<Operand>) -> Option<Operand> {
    let details = &row.declaration.details;
    let is_arithmetic = row.name.starts_with("ADD") || row.name.starts_with("SUB");
    match (field, argument) {
        (Field::Register(view, _) | Field::Base(view, _), Some(&Argument::Register(register, lanes))) => {
            let arrangement = Some(row.form).filter(|form| form.is_vector());
            let has_lanes = match view {
                View::Own => lanes == arrangement,
                View::Vector(_) => lanes.is_some() == arrangement.is_some(),
                _ => lanes.is_none(),
            };
            (has_lanes && details.resolve(view) == (is_vector(register.unit), register.bytes))
                .then_some(register.into())
        }
        (Field::Unsigned(10, 13), Some(&Argument::Immediate(mask))) => {
            if sign_extend(mask, details.width() + 1) != mask {
                return None;
            }
            immediates::logical(mask, details.width()).map(Operand::from)
        }
        (
            Field::Unsigned(..)
            | Field::Signed(..)
            | Field::Low12
            | Field::Bit(_)
            | Field::LaneShiftLeft
            | Field::LaneShiftRight,
            Some(&Argument::Immediate(value)),
        ) => Some(value.into()),
        (Field::Shift12 | Field::Halfword | Field::Shifter, None) => Some(Shift::NONE),
        (Field::Shift12 | Field::Halfword, Some(&Argument::Shift(Shift::Left(amount)))) => Some(amount.into()),
        (Field::Shifter, Some(Argument::Shift(Shift::Rotate(_)))) if is_arithmetic => None,
        (Field::Shifter, Some(&Argument::Shift(shift))) => Some(shift.into()),
        (Field::Extender, Some(&Argument::Extension(extension))) => Some(extension.into()),
        // Beside the stack pointer, a register is shifted by extending it to its own width.
        (Field::Extender, None | Some(Argument::Shift(Shift::Left(0..=Extension::MAX_SHIFT)))) => {
            let shift = if let Some(&Argument::Shift(Shift::Left(amount))) = argument { amount } else { 0 };
            let is_whole = u32::from(previous?.register()?.bytes) * 8 == details.width();
            is_whole.then(|| Extension { shift, ..Extension::unsigned(details.width()) }.into())
        }
        _ => None,
    }
}

/// The operands with an address taken apart, if that is of the opcode's form.
fn in_field_order(row: &Row, written: &[Argument]) -> Option<Vec<Argument>> {
    use Argument::{Immediate, Memory};
    let Some(position) = written.iter().position(|argument| matches!(argument, Memory(..))) else {
        let is_access = row.opcode == PRFMui || row.declaration.effects.intersects(Effects::LOAD | Effects::STORE);
        return (!is_access).then(|| written.to_vec());
    };
    let (data, [Memory(address, writes_back), after @ ..]) = written.split_at(position) else { return None };
    let size = if row.opcode == PRFMui { 8 } else { i64::from(row.declaration.details.memory_bytes) };
    let (base, offset) = match (&address[..], after) {
        ([base], []) => (base, 0),
        ([base, Immediate(offset)], []) | ([base], [Immediate(offset)]) => (base, *offset),
        ([base, index, modifier @ ..], []) if !writes_back => {
            return Some([data, &[base.clone(), index.clone()], &indexing(row.form, modifier, size)?].concat());
        }
        _ => return None,
    };
    let is_pre_indexed = matches!(row.form, Form::PreIndexed | Form::PairPreIndexed);
    let is_post_indexed = matches!(row.form, Form::PostIndexed | Form::PairPostIndexed);
    let offset: &[Argument] = match row.form {
        _ if (*writes_back, !after.is_empty()) != (is_pre_indexed, is_post_indexed) => return None,
        Form::Unscaled | Form::PreIndexed | Form::PostIndexed => &[Immediate(offset)],
        _ if size == 0 && offset == 0 && row.declaration.effects.contains(Effects::SIDE_EFFECT) => &[],
        _ if size != 0 && offset % size == 0 => &[Immediate(offset / size)],
        _ => return None,
    };
    let base = std::slice::from_ref(base);
    Some(if is_pre_indexed || is_post_indexed { [base, data, offset] } else { [data, base, offset] }.concat())
}

/// Whether an index is signed, and whether it is scaled.
fn indexing(form: Form, modifier: &[Argument], size: i64) -> Option<[Argument; 2]> {
    let (is_signed, shift) = match (form, modifier) {
        (Form::IndexX, []) => (false, 0),
        (Form::IndexX, &[Argument::Shift(Shift::Left(shift))]) => (false, shift),
        (Form::IndexW, &[Argument::Extension(Extension { from_bits: 32, is_signed, shift })]) => (is_signed, shift),
        _ => return None,
    };
    (shift == 0 || 1 << shift == size).then(|| [is_signed, shift != 0].map(|flag| Argument::Immediate(flag.into())))
}
