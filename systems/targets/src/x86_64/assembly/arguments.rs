//! The operands of an instruction as each dialect writes them.

use clew_engine::{Operand, Register};
use clew_machine::assembly::{evaluate, split_arguments};

use super::super::address::Memory;
use super::super::registers::{RSP, is_xmm};
use super::register;

/// The prefixes of the segments that have a base.
const SEGMENTS: [(&str, u8); 2] = [("fs", 0x64), ("gs", 0x65)];
const SHORT_ADDRESS: u8 = 0x67;
const SIZES: [(&str, u8); 5] = [("byte", 1), ("word", 2), ("dword", 4), ("qword", 8), ("xmmword", 16)];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Argument {
    Register(Register),
    Immediate(i64),
    /// With its size, if that is stated.
    Memory(Memory, Option<u8>),
}

/// The operands in Intel's order. The prefixes that an address needs are appended to `bytes`.
pub(super) fn parse(text: &str, is_intel: bool, bytes: &mut Vec<u8>) -> Option<Vec<Argument>> {
    let mut arguments =
        split_arguments(text).map(|text| argument(text, is_intel, bytes)).collect::<Option<Vec<_>>>()?;
    if !is_intel {
        arguments.reverse();
    }
    Some(arguments)
}

fn argument(text: &str, is_intel: bool, bytes: &mut Vec<u8>) -> Option<Argument> {
    if let Some(register) = named(text, is_intel) {
        return Some(Argument::Register(register));
    }
    let number = if is_intel { Some(text) } else { text.strip_prefix('$') };
    if let Some(value) = number.and_then(evaluate) {
        return Some(Argument::Immediate(value));
    }
    let (text, size) = if is_intel { without_size(text) } else { (text, None) };
    let text = match text.split_once(':') {
        Some((segment, rest)) => {
            let segment = segment.trim().trim_start_matches('%');
            let &(_, prefix) = SEGMENTS.iter().find(|&&(name, _)| name == segment)?;
            bytes.push(prefix);
            rest
        }
        None => text,
    };
    let memory = if is_intel { intel_address(text.trim())? } else { att_address(text.trim())? };
    let sizes = [memory.base, memory.index]
        .map(|part| part.register().map(|register| if is_xmm(register.unit) { 0 } else { register.bytes }));
    match sizes {
        [None | Some(8), None | Some(8)] => {}
        [None | Some(4), None | Some(4)] => bytes.push(SHORT_ADDRESS),
        _ => return None,
    }
    Some(Argument::Memory(memory, size))
}

/// What follows a size such as `dword ptr`, and that size.
fn without_size(text: &str) -> (&str, Option<u8>) {
    for (word, size) in SIZES {
        if let Some(rest) = text.strip_prefix(word).and_then(|rest| rest.trim_start().strip_prefix("ptr")) {
            return (rest, Some(size));
        }
    }
    (text, None)
}

/// A register, which only Intel's dialect may name without a `%`.
fn named(text: &str, is_intel: bool) -> Option<Register> {
    let text = text.trim();
    match text.strip_prefix('%') {
        Some(name) => register(name),
        None if is_intel => register(text),
        None => None,
    }
}

/// `displacement(base, index, scale)`, of which any part may be missing.
fn att_address(text: &str) -> Option<Memory> {
    let parts = text.strip_suffix(')').and_then(|text| text.rsplit_once('('));
    let Some((displacement, inside)) = parts.filter(|(_, inside)| inside.trim_start().starts_with(['%', ','])) else {
        return Some(Memory::at(Operand::None, evaluate(text)?));
    };
    let mut parts = inside.split(',').map(str::trim);
    let mut next_register = || match parts.next() {
        None | Some("") => Some(Operand::None),
        Some(name) => named(name, false).map(Operand::from),
    };
    let base = next_register()?;
    let index = next_register()?;
    let scale = parts.next().map_or(Some(1), evaluate)?;
    parts.next().is_none().then_some(Memory { index, scale, ..Memory::at(base, outer_displacement(displacement)?) })
}

/// What stands before the brackets. A template may add to a memory operand by writing `4+` there.
fn outer_displacement(text: &str) -> Option<i64> {
    let text = text.trim().trim_end_matches('+');
    if text.is_empty() { Some(0) } else { evaluate(text) }
}

/// `[base + index * scale + displacement]`, with the terms in any order.
fn intel_address(text: &str) -> Option<Memory> {
    let Some((outer, inside)) = text.strip_suffix(']').and_then(|text| text.split_once('[')) else {
        return Some(Memory::at(Operand::None, evaluate(text)?));
    };
    let mut memory = Memory::at(Operand::None, outer_displacement(outer)?);
    for term in inside.replace('-', "+-").split('+').filter(|term| !term.trim().is_empty()) {
        let scaled = |(name, scale)| Some((named(name, true)?, evaluate(scale)?));
        let index = term.split_once('*').and_then(|(left, right)| scaled((left, right)).or(scaled((right, left))));
        match (named(term, true), index) {
            (Some(base), _) if memory.base == Operand::None => memory.base = base.into(),
            (None, None) => memory.displacement = memory.displacement.immediate()?.checked_add(evaluate(term)?)?.into(),
            _ if memory.index != Operand::None => return None,
            // The stack pointer can't be an index, so it changes places with the base.
            (Some(stack), _) if stack.unit == RSP => {
                memory = Memory { base: stack.into(), index: memory.base, ..memory }
            }
            (Some(index), _) => memory.index = index.into(),
            (_, Some((index, scale))) => memory = Memory { index: index.into(), scale, ..memory },
        }
    }
    Some(memory)
}
