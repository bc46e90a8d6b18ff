//! Inline assembly.

mod aliases;
mod arguments;
mod instructions;

use clew_engine::{Register, sign_extend};
use clew_machine::{Letter, Substitute, Syntax};

use super::opcodes::immediates;
use super::registers::*;

pub(super) static SYNTAX: Syntax = Syntax {
    letter,
    register,
    spell,
    read_flag: |condition, number| format!("cset ${{{number}:w}}, {condition}"),
    assemble: instructions::assemble,
    stack_mnemonics: &[],
    has_hash_comments: false,
    aligns_by_bytes: false,
    word_bytes: 4,
};

fn letter(letter: u8) -> Option<Letter> {
    Some(match letter {
        b'w' => Letter::Vector,
        b'x' | b'y' => Letter::Among(const { &[v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)] }),
        b'Q' => Letter::Memory,
        b'I' => Letter::Constant(|value| immediates::arithmetic(value).is_some()),
        b'J' => Letter::Constant(|value| immediates::arithmetic(value.wrapping_neg()).is_some()),
        b'K' => Letter::Constant(|value| sign_extend(value, 33) == value && immediates::logical(value, 32).is_some()),
        b'L' => Letter::Constant(|value| immediates::logical(value, 64).is_some()),
        b'M' => Letter::Constant(|value| sign_extend(value, 33) == value && immediates::pieces(value, 32).len() == 1),
        b'N' => Letter::Constant(|value| immediates::pieces(value, 64).len() == 1),
        b'Z' => Letter::Constant(|value| value == 0),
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
