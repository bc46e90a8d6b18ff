//! Inline assembly, in AT&T's dialect and Intel's.

mod arguments;
mod instructions;

use clew_engine::{Register, Unit};
use clew_machine::{Letter, Substitute, Syntax};

use super::address::fits_32;
use super::registers::*;

pub(super) static SYNTAX: Syntax = Syntax {
    letter,
    register,
    spell,
    read_flag: |condition, number| format!("set{condition} ${{{number}:b}}"),
    assemble: instructions::assemble,
    stack_mnemonics: &["push", "pushq", "pushf", "pushfq"],
    has_hash_comments: true,
    aligns_by_bytes: true,
    word_bytes: 2,
};

/// The second bytes of the first four registers.
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

fn letter(letter: u8) -> Option<Letter> {
    Some(match letter {
        b'q' | b'l' => Letter::General,
        b'x' | b'v' => Letter::Vector,
        b'Q' => Letter::Among(&[RAX, RCX, RDX, RBX]),
        b'R' => Letter::Among(&[RAX, RCX, RDX, RSI, RDI, RBX]),
        b'A' => Letter::Among(&[RAX, RDX]),
        b'a' => Letter::Among(&[RAX]),
        b'b' => Letter::Among(&[RBX]),
        b'c' => Letter::Among(&[RCX]),
        b'd' => Letter::Among(&[RDX]),
        b'S' => Letter::Among(&[RSI]),
        b'D' => Letter::Among(&[RDI]),
        b'I' => Letter::Constant(|value| (0..32).contains(&value)),
        b'J' => Letter::Constant(|value| (0..64).contains(&value)),
        b'K' => Letter::Constant(|value| (-128..128).contains(&value)),
        b'L' => Letter::Constant(|value| matches!(value, 0xFF | 0xFFFF | 0xFFFF_FFFF)),
        b'M' => Letter::Constant(|value| (0..4).contains(&value)),
        b'N' => Letter::Constant(|value| (0..256).contains(&value)),
        b'O' => Letter::Constant(|value| (0..128).contains(&value)),
        b'e' => Letter::Constant(fits_32),
        b'Z' => Letter::Constant(|value| u32::try_from(value).is_ok()),
        _ => return None,
    })
}

/// A `ymm` or `zmm` register is given at a size that no instruction takes.
fn register(name: &str) -> Option<Register> {
    if let Some(number) = HIGH_BYTES.iter().position(|&high| high == name) {
        return Some(Register { unit: Unit(number as u8), bytes: 1, offset: 1 });
    }
    match name.strip_prefix("ymm").or(name.strip_prefix("zmm")) {
        Some(number) => XMM.get(number.parse::<usize>().ok()?).map(|unit| unit.view(32)),
        None => REGISTERS.named(name).filter(|register| register.unit.is_tracked()),
    }
}

fn spell(substitute: Substitute, modifier: Option<char>, is_intel: bool) -> Option<String> {
    let (sigil, immediate_sigil) = if is_intel { ("", "") } else { ("%", "$") };
    let memory = |base: Register, offset: &str| {
        let base = REGISTERS.name(base.unit.view(8))?;
        Some(if is_intel { format!("{offset}[{base}]") } else { format!("{offset}(%{base})") })
    };
    let register = match (substitute, modifier) {
        (Substitute::Constant(value), Some('P' | 'p' | 'a')) => return Some(value.to_string()),
        (Substitute::Constant(value), None | Some('b' | 'h' | 'w' | 'k' | 'q')) => {
            return Some(format!("{immediate_sigil}{value}"));
        }
        (Substitute::Memory(base), Some('H')) => return memory(base, "8"),
        (Substitute::Memory(base), None | Some('b' | 'h' | 'w' | 'k' | 'q' | 'P')) => return memory(base, ""),
        (Substitute::Register(base), Some('a')) => return memory(base, ""),
        (Substitute::Register(register), _) => register,
        _ => return None,
    };
    let bytes = match (modifier, is_xmm(register.unit)) {
        (None | Some('x'), true) => 16,
        (None, false) => register.bytes,
        (Some('b'), false) => 1,
        (Some('h'), false) => return Some(format!("{sigil}{}", HIGH_BYTES.get(register.unit.index())?)),
        (Some('w'), false) => 2,
        (Some('k'), false) => 4,
        (Some('q'), false) => 8,
        _ => return None,
    };
    Some(format!("{sigil}{}", REGISTERS.name(register.unit.view(bytes))?))
}
