//! The mnemonics that stand for another instruction with particular operands.

use super::super::opcodes::Shift;
use super::super::registers::{STACK_POINTER, ZERO};
use super::arguments::Argument::{self, Immediate, Register};

/// By the number of the `hint` that each is.
const HINTS: [(&str, i64); 8] =
    [("nop", 0), ("yield", 1), ("wfe", 2), ("wfi", 3), ("sev", 4), ("sevl", 5), ("xpaclri", 7), ("csdb", 20)];
const FULL_SYSTEM: i64 = 15;

type Spelling = (&'static str, Vec<Argument>);

/// The instruction that an alias stands for, if these are the operands of one.
pub(super) fn resolve(mnemonic: &str, arguments: &[Argument]) -> Option<Spelling> {
    match (mnemonic, arguments) {
        ("isb", []) => Some(("isb", vec![Immediate(FULL_SYSTEM)])),
        ("clrex", []) => Some(("clrex", vec![Immediate(FULL_SYSTEM)])),
        (_, []) => {
            HINTS.iter().find(|&&(name, _)| name == mnemonic).map(|&(_, number)| ("hint", vec![Immediate(number)]))
        }
        ("mov", [to @ Register(_, Some(_)), from]) => Some(("orr", vec![to.clone(), from.clone(), from.clone()])),
        ("mvn", [Register(_, Some(_)), _]) => Some(("not", arguments.into())),
        (_, &[Register(first, None), ..]) => {
            with_zero(mnemonic, arguments, first.bytes).or_else(|| bit_field(mnemonic, arguments, first.bytes))
        }
        _ => None,
    }
}

/// The aliases that leave out the zero register, or an operand that repeats another.
fn with_zero(mnemonic: &str, arguments: &[Argument], bytes: u8) -> Option<Spelling> {
    let zero = || Register(ZERO.view(bytes), None);
    let zero_at = |position| [&arguments[..position], &[zero()], &arguments[position..]].concat();
    let is_stack =
        |argument: &Argument| matches!(argument, Register(register, _) if register.unit == STACK_POINTER.unit);
    let choice = |to: &Argument, from: Argument, test: i64| vec![to.clone(), from.clone(), from, Immediate(test ^ 1)];
    Some(match (mnemonic, arguments) {
        ("mov", [to, from]) if is_stack(to) || is_stack(from) => ("add", vec![to.clone(), from.clone(), Immediate(0)]),
        ("mov", [_, Register(..)]) => ("orr", zero_at(1)),
        ("mvn", _) => ("orn", zero_at(1)),
        ("neg", _) => ("sub", zero_at(1)),
        ("negs", _) => ("subs", zero_at(1)),
        ("ngc", _) => ("sbc", zero_at(1)),
        ("cmp", _) => ("subs", zero_at(0)),
        ("cmn", _) => ("adds", zero_at(0)),
        ("tst", _) => ("ands", zero_at(0)),
        ("mul", [_, _, _]) => ("madd", zero_at(3)),
        ("mneg", [_, _, _]) => ("msub", zero_at(3)),
        ("smull", [_, _, _]) => ("smaddl", zero_at(3)),
        ("umull", [_, _, _]) => ("umaddl", zero_at(3)),
        ("cset", [to, Immediate(test)]) => ("csinc", choice(to, zero(), *test)),
        ("csetm", [to, Immediate(test)]) => ("csinv", choice(to, zero(), *test)),
        ("cinc", [to, from, Immediate(test)]) => ("csinc", choice(to, from.clone(), *test)),
        ("cinv", [to, from, Immediate(test)]) => ("csinv", choice(to, from.clone(), *test)),
        ("cneg", [to, from, Immediate(test)]) => ("csneg", choice(to, from.clone(), *test)),
        ("bic", [to, from, Immediate(mask)]) => ("and", vec![to.clone(), from.clone(), Immediate(!mask)]),
        ("ror", [to, from, amount @ Immediate(_)]) => {
            ("extr", vec![to.clone(), from.clone(), from.clone(), amount.clone()])
        }
        _ => return None,
    })
}

/// Shifts by a constant, extensions, and moves of a field.
fn bit_field(mnemonic: &str, arguments: &[Argument], bytes: u8) -> Option<Spelling> {
    let [to, Register(from, None), numbers @ ..] = arguments else { return None };
    let bits = i64::from(bytes) * 8;
    let (lowest, width) = match (mnemonic, numbers) {
        ("lsl" | "lsr" | "asr", &[Immediate(amount @ 0..64)]) => (amount, bits - amount),
        ("sxtb" | "uxtb", []) => (0, 8),
        ("sxth" | "uxth", []) => (0, 16),
        ("sxtw" | "uxtw", []) => (0, 32),
        (_, &[Immediate(lowest @ 0..64), Immediate(width @ 1..=64)]) => (lowest, width),
        _ => return None,
    };
    let extracted = [lowest, lowest + width - 1];
    let inserted = [-lowest & (bits - 1), width - 1];
    let (real, fields) = match mnemonic {
        "lsr" | "ubfx" | "uxtb" | "uxth" | "uxtw" => ("ubfm", extracted),
        "asr" | "sbfx" | "sxtb" | "sxth" | "sxtw" => ("sbfm", extracted),
        "bfxil" => ("bfm", extracted),
        "lsl" | "ubfiz" => ("ubfm", inserted),
        "sbfiz" => ("sbfm", inserted),
        "bfi" => ("bfm", inserted),
        _ => return None,
    };
    let from = Register(if numbers.is_empty() { from.unit.view(bytes) } else { *from }, None);
    (lowest < bits && lowest + width <= bits)
        .then(|| (real, vec![to.clone(), from, Immediate(fields[0]), Immediate(fields[1])]))
}

/// An addition of a constant that is negative or needs a shift, as one that holds it.
pub(super) fn with_held_constant(mnemonic: &str, arguments: &[Argument]) -> Option<Spelling> {
    let [to, from, Immediate(value)] = arguments else { return None };
    let opposites = [("add", "sub"), ("sub", "add"), ("adds", "subs"), ("subs", "adds")];
    let (same, opposite) = opposites.into_iter().find(|&(same, _)| same == mnemonic)?;
    let [low, shift] = super::super::opcodes::immediates::arithmetic(value.checked_abs()?)?;
    let arguments = vec![to.clone(), from.clone(), Immediate(low), Argument::Shift(Shift::Left(shift))];
    Some((if *value < 0 { opposite } else { same }, arguments))
}
