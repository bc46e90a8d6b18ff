//! The operands of an instruction as they are written.

use clew_engine::Register;
use clew_machine::assembly::{evaluate, split_arguments};

use super::super::opcodes::{Extension, Form, Shift};
use super::super::registers::is_vector;
use super::register;

const CONDITIONS: [&str; 15] =
    ["eq", "ne", "cs hs", "cc lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al"];
const BARRIERS: [&str; 16] =
    ["", "oshld", "oshst", "osh", "", "nshld", "nshst", "nsh", "", "ishld", "ishst", "ish", "", "ld", "st", "sy"];
const ARRANGEMENTS: [(&str, Form, u8); 7] = [
    ("8b", Form::B8, 8),
    ("16b", Form::B16, 16),
    ("4h", Form::H4, 8),
    ("8h", Form::H8, 16),
    ("2s", Form::S2, 8),
    ("4s", Form::S4, 16),
    ("2d", Form::D2, 16),
];

/// The system registers that a program may read, with the names that spell out their numbers.
const SYSTEM_REGISTERS: &[(&str, &str)] = &[
    ("cntfrq_el0", "s3_3_c14_c0_0"),
    ("cntpct_el0", "s3_3_c14_c0_1"),
    ("cntvct_el0", "s3_3_c14_c0_2"),
    ("ctr_el0", "s3_3_c0_c0_1"),
    ("dczid_el0", "s3_3_c0_c0_7"),
    ("fpcr", "s3_3_c4_c4_0"),
    ("fpsr", "s3_3_c4_c4_1"),
    ("id_aa64isar0_el1", "s3_0_c0_c6_0"),
    ("id_aa64isar1_el1", "s3_0_c0_c6_1"),
    ("id_aa64pfr0_el1", "s3_0_c0_c4_0"),
    ("id_aa64pfr1_el1", "s3_0_c0_c4_1"),
    ("midr_el1", "s3_0_c0_c0_0"),
    ("nzcv", "s3_3_c4_c2_0"),
    ("pmccntr_el0", "s3_3_c9_c13_0"),
    ("tpidr_el0", "s3_3_c13_c0_2"),
    ("tpidrro_el0", "s3_3_c13_c0_3"),
];

#[derive(Clone)]
pub(super) enum Argument {
    /// With the arrangement of its lanes, if it is a vector.
    Register(Register, Option<Form>),
    /// A number, or the name of one.
    Immediate(i64),
    Shift(Shift),
    Extension(Extension),
    /// What is in the brackets, and whether a `!` follows them.
    Memory(Vec<Argument>, bool),
}

pub(super) fn parse(text: &str) -> Option<Vec<Argument>> {
    let argument = |text: &str| match text.strip_prefix('[').and_then(|text| text.split_once(']')) {
        Some((inside, after @ ("" | "!"))) => {
            Some(Argument::Memory(split_arguments(inside).map(plain).collect::<Option<_>>()?, after == "!"))
        }
        _ => plain(text),
    };
    split_arguments(text).map(argument).collect()
}

pub(super) fn condition(name: &str) -> Option<i64> {
    position(&CONDITIONS, name)
}

fn position(rows: &[&str], name: &str) -> Option<i64> {
    rows.iter().position(|names| names.split_whitespace().any(|known| known == name)).map(|number| number as i64)
}

fn plain(text: &str) -> Option<Argument> {
    let text = text.trim_matches(['{', '}', ' ']);
    if let Some((name, lanes)) = text.split_once('.') {
        let unit = register(name)?.unit;
        let &(_, form, bytes) = ARRANGEMENTS.iter().find(|&&(suffix, ..)| suffix == lanes)?;
        return (name.starts_with('v') && is_vector(unit)).then(|| Argument::Register(unit.view(bytes), Some(form)));
    }
    let named =
        || condition(text).or(position(&BARRIERS, text)).or_else(|| prefetch(text)).or_else(|| system_register(text));
    let immediate = || number(text).or_else(named).map(Argument::Immediate);
    register(text).map(|register| Argument::Register(register, None)).or_else(immediate).or_else(|| modifier(text))
}

fn number(text: &str) -> Option<i64> {
    evaluate(text.trim_start().trim_start_matches('#'))
}

/// `lsl #3` or `sxtw`.
fn modifier(text: &str) -> Option<Argument> {
    let (name, amount) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    if let Some(kind) = position(&["lsl", "lsr", "asr", "ror"], name) {
        let amount = number(amount).filter(|amount| (0..64).contains(amount))?;
        return Some(Argument::Shift(Shift::of(kind << 6 | amount)));
    }
    let kind = position(&["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"], name)?;
    let shift = if amount.is_empty() { 0 } else { number(amount).filter(|amount| (0..8).contains(amount))? };
    Some(Argument::Extension(Extension::of(kind << 3 | shift)))
}

/// A name such as `pldl1keep`: the kind of access, the cache, and the policy.
fn prefetch(name: &str) -> Option<i64> {
    let kind = position(&["pld", "pli", "pst"], name.get(..3)?)?;
    let cache = position(&["l1", "l2", "l3"], name.get(3..5)?)?;
    let policy = position(&["keep", "strm"], name.get(5..)?)?;
    Some(kind << 3 | cache << 1 | policy)
}

/// The sixteen bits of `op0`, `op1`, `CRn`, `CRm` and `op2`.
fn system_register(name: &str) -> Option<i64> {
    let spelled = SYSTEM_REGISTERS.iter().find(|&&(known, _)| known == name).map_or(name, |&(_, spelled)| spelled);
    let mut parts = spelled.strip_prefix('s')?.split('_').map(|part| part.trim_start_matches('c').parse::<u8>().ok());
    let mut number = 0;
    for bits in [2, 3, 4, 4, 3] {
        let part = parts.next()?.filter(|part| part >> bits == 0)?;
        number = number << bits | i64::from(part);
    }
    (number >> 15 == 1 && parts.next().is_none()).then_some(number)
}
