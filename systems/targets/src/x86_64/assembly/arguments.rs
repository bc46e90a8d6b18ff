//! The operands of an instruction as each dialect writes them.

use std::sync::LazyLock;

use clew_machine::assembler::words::eat;
use clew_machine::assembler::{Assembler, Value, split_arguments};
use iced_x86::{Register, RoundingControl};
use rustc_hash::FxHashMap;

const SIZES: [(&str, usize); 12] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("fword", 6),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xword", 10),
    ("oword", 16),
    ("xmmword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

static REGISTERS: LazyLock<FxHashMap<String, Register>> = LazyLock::new(|| {
    let name = |register: Register| {
        let name = format!("{register:?}").to_ascii_lowercase();
        match name.strip_suffix('l') {
            Some(numbered) if register.is_gpr8() && register.full_register() >= Register::R8 => format!("{numbered}b"),
            _ if register.is_st() => format!("st({})", register.number()),
            _ => name,
        }
    };
    let real = Register::values().filter(|register| register.size() != 0);
    real.map(|register| (name(register), register)).chain([("st".into(), Register::ST0)]).collect()
});

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Argument {
    Register(Register),
    Immediate(Value),
    Memory(Memory),
    /// An expression alone: where a branch goes, or else an absolute address. In Intel's dialect, a number too.
    Bare(Value),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Memory {
    pub segment: Register,
    pub base: Register,
    pub index: Register,
    pub scale: u32,
    pub displacement: Value,
    /// In bytes, if the operand states it.
    pub size: Option<usize>,
}

/// What AVX-512 writes in braces.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Decorations {
    pub mask: Register,
    pub zeroes: bool,
    /// How many copies a broadcast makes.
    pub copies: Option<usize>,
    pub rounding: RoundingControl,
    pub suppresses_exceptions: bool,
}

/// The operands in Intel's order.
pub(super) fn parse(assembler: &mut Assembler, text: &str) -> Option<(Vec<Argument>, Decorations)> {
    let (mut arguments, mut decorations) = (Vec::new(), Decorations::default());
    for whole in split_arguments(text) {
        let mut parts = whole.split('{');
        let text = parts.next()?.trim();
        for part in parts {
            decorations.add(&part.trim().strip_suffix('}')?.to_ascii_lowercase())?;
        }
        if !text.is_empty() || whole.is_empty() {
            arguments.push(if assembler.mode.is_intel { intel(assembler, text)? } else { att(assembler, text)? });
        }
    }
    if !assembler.mode.is_intel {
        arguments.reverse();
    }
    Some((arguments, decorations))
}

impl Decorations {
    fn add(&mut self, text: &str) -> Option<()> {
        match text {
            "z" => self.zeroes = true,
            "sae" => self.suppresses_exceptions = true,
            "rn-sae" => self.rounding = RoundingControl::RoundToNearest,
            "rd-sae" => self.rounding = RoundingControl::RoundDown,
            "ru-sae" => self.rounding = RoundingControl::RoundUp,
            "rz-sae" => self.rounding = RoundingControl::RoundTowardZero,
            _ if let Some(count) = text.strip_prefix("1to") => self.copies = Some(count.parse().ok()?),
            _ => self.mask = register(text, true).filter(|&mask| mask.is_k() && mask != Register::K0)?,
        }
        Some(())
    }
}

/// Only Intel's dialect may name one without a `%`.
fn register(text: &str, is_intel: bool) -> Option<Register> {
    let text = text.trim();
    let name = text.strip_prefix('%').or(is_intel.then_some(text)).filter(|name| name.len() < 10)?;
    REGISTERS.get(&name.to_ascii_lowercase().replace(' ', "")).copied()
}

/// The segment that an address starts with, and the rest.
fn segment(text: &str, is_intel: bool) -> (Register, &str) {
    let named = text.split_once(':').and_then(|(name, rest)| Some((register(name, is_intel)?, rest.trim())));
    named.filter(|(segment, _)| segment.is_segment_register()).unwrap_or((Register::None, text))
}

fn att(assembler: &mut Assembler, whole: &str) -> Option<Argument> {
    let text = whole.trim_start_matches('*').trim_start();
    if let Some(register) = register(text, false) {
        return Some(Argument::Register(register));
    }
    if let Some(number) = text.strip_prefix('$') {
        return assembler.value(number).map(Argument::Immediate);
    }
    let (segment, text) = segment(text, false);
    let parts = text.strip_suffix(')').and_then(|text| text.rsplit_once('('));
    let Some((outside, inside)) = parts.filter(|(_, inside)| inside.trim_start().starts_with(['%', ','])) else {
        let displacement = assembler.value(text)?;
        let is_bare = segment == Register::None && !whole.starts_with('*');
        let memory = Memory { segment, scale: 1, displacement, ..Memory::default() };
        return Some(if is_bare { Argument::Bare(displacement) } else { Argument::Memory(memory) });
    };
    let mut parts = inside.split(',').map(str::trim);
    let mut next_register = || match parts.next() {
        None | Some("") => Some(Register::None),
        Some(name) => register(name, false),
    };
    let (base, index) = (next_register()?, next_register()?);
    let scale = parts.next().map_or(Some(1), |scale| assembler.number(scale)?.try_into().ok())?;
    let displacement = outer_displacement(assembler, outside)?;
    parts.next().is_none().then_some(Argument::Memory(Memory { segment, base, index, scale, displacement, size: None }))
}

/// What stands before the brackets. A template may add to a memory operand by writing `4+` there.
fn outer_displacement(assembler: &mut Assembler, text: &str) -> Option<Value> {
    let text = text.trim().trim_end_matches('+');
    if text.is_empty() { Some(0.into()) } else { assembler.value(text) }
}

fn intel(assembler: &mut Assembler, mut text: &str) -> Option<Argument> {
    if let Some(register) = register(text, true) {
        return Some(Argument::Register(register));
    }
    if eat(&mut text, "offset ") {
        eat(&mut text, "flat:");
        return assembler.value(text).map(Argument::Immediate);
    }
    let stated = |&(word, _): &(&str, usize)| {
        let mut rest = text;
        let is_there = eat(&mut rest, word) && eat(&mut rest, "ptr");
        text = if is_there { rest } else { text };
        is_there
    };
    let size = SIZES.iter().copied().find(stated).map(|(_, bytes)| bytes);
    eat(&mut text, "short ");
    let (segment, text) = segment(text.trim(), true);
    if size.is_none() && segment == Register::None && !text.contains('[') {
        return assembler.value(text).map(Argument::Bare);
    }
    let mut memory = Memory { segment, scale: 1, size, ..Memory::default() };
    let mut displacement = String::from("0");
    for term in terms(&text.replace('[', "+").replace(']', "")) {
        let factor = term.trim_start_matches(['+', ' ']);
        let mut scaled = |name, scale| Some((register(name, true)?, assembler.number(scale)?.try_into().ok()?));
        let index =
            factor.split_once('*').and_then(|(left, right)| scaled(left, right).or_else(|| scaled(right, left)));
        match (register(factor, true), index) {
            (None, None) if factor.is_empty() => {}
            (None, None) => displacement += &format!("+{term}"),
            (Some(base), _) if memory.base == Register::None && !base.is_vector_register() => memory.base = base,
            _ if memory.index != Register::None => return None,
            // The stack pointer can't be an index, so it changes places with the base.
            (Some(Register::RSP), _) => (memory.base, memory.index) = (Register::RSP, memory.base),
            (Some(index), _) => memory.index = index,
            (_, Some(scaled)) => (memory.index, memory.scale) = scaled,
        }
    }
    Some(Argument::Memory(Memory { displacement: assembler.value(&displacement)?, ..memory }))
}

/// The terms of a sum, each with its sign.
fn terms(sum: &str) -> Vec<&str> {
    let (mut terms, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0_i64, false);
    for (index, letter) in sum.char_indices() {
        is_quoted ^= letter == '"';
        depth += i64::from(letter == '(') - i64::from(letter == ')');
        if matches!(letter, '+' | '-') && depth == 0 && !is_quoted && !sum[..index].trim_end().ends_with('*') {
            terms.push(sum[start..index].trim());
            start = index;
        }
    }
    terms.push(sum[start..].trim());
    terms
}
