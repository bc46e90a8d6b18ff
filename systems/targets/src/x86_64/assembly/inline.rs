//! The constraints and the modifiers of inline assembly.

use clew_engine::Type;
use clew_machine::{InlineSyntax, Letter, Staged, Staging, Substitute};

use super::super::address::fits_32;
use super::super::registers::*;
use super::HIGH_BYTES;

pub(super) const INLINE: InlineSyntax = InlineSyntax {
    code,
    spell,
    read_flag: Some(|condition, number| format!("set{condition} ${{{number}:b}}")),
    set: |number, value| format!("$(mov $${value}, ${number}$|mov ${number}, {value}$)"),
    jump: "jmp",
    copy: |to, from| copy("mov", to, from),
    // Twice, so that the stack stays aligned.
    preserve: |name| [format!("push {name}\npush {name}"), format!("pop {name}\npop {name}")],
    stage,
    stack_mnemonics: &["push", "pushq", "pushf", "pushfq", "call", "callq"],
    units_of: |register| clew_engine::UnitSet::single(register.unit),
    pairs: &[],
};

const MMX_REGISTERS: usize = 8;
const X87_REGISTERS: usize = 8;

fn copy(mnemonic: &str, to: &str, from: &str) -> String {
    format!("$({mnemonic} {from}, {to}$|{mnemonic} {to}, {from}$)")
}

fn code(code: &str) -> Option<Letter> {
    Some(match code {
        "q" | "l" => Letter::General,
        "x" | "v" | "Yi" | "Y2" | "Yt" => Letter::Vector,
        "Yz" => Letter::Among(const { &[XMM[0]] }),
        "Q" => Letter::Among(&[RAX, RCX, RDX, RBX]),
        "R" => Letter::Among(&[RAX, RCX, RDX, RSI, RDI, RBX]),
        "A" => Letter::Among(&[RAX, RDX]),
        "a" => Letter::Among(&[RAX]),
        "b" => Letter::Among(&[RBX]),
        "c" => Letter::Among(&[RCX]),
        "d" => Letter::Among(&[RDX]),
        "S" => Letter::Among(&[RSI]),
        "D" => Letter::Among(&[RDI]),
        "I" => Letter::Constant(|value| (0..32).contains(&value)),
        "J" => Letter::Constant(|value| (0..64).contains(&value)),
        "K" => Letter::Constant(|value| (-128..128).contains(&value)),
        "L" => Letter::Constant(|value| matches!(value, 0xFF | 0xFFFF | 0xFFFF_FFFF)),
        "M" => Letter::Constant(|value| (0..4).contains(&value)),
        "N" => Letter::Constant(|value| (0..256).contains(&value)),
        "O" => Letter::Constant(|value| (0..128).contains(&value)),
        "e" => Letter::Constant(fits_32),
        "Z" => Letter::Constant(|value| u32::try_from(value).is_ok()),
        "Ws" => Letter::Symbol,
        "y" | "Ym" => Letter::Staged { is_in_memory: false },
        _ if mmx_number(code).is_some() => Letter::Staged { is_in_memory: false },
        _ if code == "f" || x87_depth(code).is_some() => Letter::Staged { is_in_memory: true },
        _ => return None,
    })
}

fn mmx_number(name: &str) -> Option<usize> {
    name.strip_prefix("mm")?.parse().ok().filter(|&number| number < MMX_REGISTERS)
}

fn x87_depth(name: &str) -> Option<usize> {
    match name {
        "t" | "st" => Some(0),
        "u" => Some(1),
        _ => name.strip_prefix("st")?.trim_matches(['(', ')']).parse().ok().filter(|&depth| depth < X87_REGISTERS),
    }
}

fn stage(operands: &[Staged], clobbers: &[&str], template: &str) -> Option<Staging> {
    let is_x87 = |operand: &&Staged| operand.code == "f" || x87_depth(operand.code).is_some();
    let (x87, mmx): (Vec<_>, Vec<_>) = operands.iter().partition(is_x87);
    match (&x87[..], &mmx[..]) {
        (_, []) => stage_x87(&x87, clobbers),
        ([], _) => stage_mmx(&mmx, clobbers, template),
        // They are the same registers.
        _ => None,
    }
}

/// Each operand has a register of its own, but for one that is tied.
fn stage_mmx(operands: &[&Staged], clobbers: &[&str], template: &str) -> Option<Staging> {
    let is_free = |number: &usize| {
        let name = format!("mm{number}");
        let is_named = template.match_indices(&name).any(|(start, _)| !template[..start].ends_with(['x', 'y', 'z']));
        !is_named && !clobbers.contains(&&*name) && operands.iter().all(|operand| operand.code != name)
    };
    let mut free = (0..MMX_REGISTERS).filter(is_free);
    let mut staging = Staging::default();
    for operand in operands {
        let tied = staging.names.iter().find(|(number, _)| Some(*number) == operand.tied_to);
        let name = match tied {
            Some((_, name)) => name.clone(),
            None => format!("%mm{}", mmx_number(operand.code).or_else(|| free.next())?),
        };
        let carrier = format!("${{{}:q}}", operand.number);
        match operand.is_output {
            true => staging.after += &(copy("movq", &carrier, &name) + "\n"),
            false => staging.before += &(copy("movq", &name, &carrier) + "\n"),
        }
        staging.names.push((operand.number, name));
    }
    Some(staging)
}

/// The inputs are pushed. The template pops those whose registers are outputs or clobbered, and pushes the outputs.
fn stage_x87(operands: &[&Staged], clobbers: &[&str]) -> Option<Staging> {
    let stack_of = |is_output: bool| {
        let mut stack: Vec<&Staged> =
            operands.iter().copied().filter(|operand| operand.is_output == is_output).collect();
        stack.sort_by_key(|operand| (x87_depth(operand.code).unwrap_or(X87_REGISTERS), operand.tied_to.is_none()));
        let is_in_place = |(depth, operand): (usize, &&Staged)| x87_depth(operand.code).is_none_or(|own| own == depth);
        (stack.len() <= X87_REGISTERS && stack.iter().enumerate().all(is_in_place)).then_some(stack)
    };
    let (inputs, outputs) = (stack_of(false)?, stack_of(true)?);
    let transfer = |mnemonic: &str, operand: &Staged| {
        let (suffix, size) = match operand.ty {
            Type::F32 => ('s', "dword"),
            Type::F64 => ('l', "qword"),
            Type::F80 => ('t', "tbyte"),
            _ => return None,
        };
        Some(format!("$({mnemonic}{suffix}$|{mnemonic} {size} ptr$) ${}\n", operand.number))
    };
    let mut staging = Staging::default();
    for input in inputs.iter().rev() {
        staging.before += &transfer("fld", input)?;
    }
    for output in &outputs {
        staging.after += &transfer("fstp", output)?;
    }
    for (depth, input) in inputs.iter().enumerate() {
        let is_overwritten = depth < outputs.len() || clobbers.iter().any(|name| x87_depth(name) == Some(depth));
        if input.tied_to.is_none() && !(is_overwritten && x87_depth(input.code).is_some()) {
            staging.after += "fstp %st(0)\n";
        }
    }
    for stack in [inputs, outputs] {
        staging
            .names
            .extend(stack.iter().enumerate().map(|(depth, operand)| (operand.number, format!("%st({depth})"))));
    }
    Some(staging)
}

fn spell(substitute: Substitute, modifier: Option<char>, is_intel: bool) -> Option<String> {
    let (sigil, immediate_sigil) = if is_intel { ("", "") } else { ("%", "$") };
    let memory = |base: &str, offset: &str| match (is_intel, offset) {
        (true, "") => format!("[{base}]"),
        (true, _) => format!("[{base} + {offset}]"),
        (false, _) => format!("{offset}(%{base})"),
    };
    let whole = |register: clew_engine::Register| REGISTERS.name(register.unit.view(8));
    let is_size = matches!(modifier, None | Some('b' | 'h' | 'w' | 'k' | 'q'));
    let register = match (substitute, modifier) {
        (Substitute::Constant(value), Some('P' | 'p' | 'a')) => return Some(value.to_string()),
        (Substitute::Constant(value), _) if is_size => return Some(format!("{immediate_sigil}{value}")),
        (Substitute::Symbol(address) | Substitute::MemoryAt(address), Some('P' | 'p')) => return Some(address.into()),
        (Substitute::Symbol(address), Some('a')) => return Some(memory("rip", address)),
        (Substitute::Symbol(address), _) if is_size && is_intel => return Some(format!("offset {address}")),
        (Substitute::Symbol(address), _) if is_size => return Some(format!("${address}")),
        (Substitute::MemoryAt(address), Some('H')) => return Some(memory("rip", &format!("{address}+8"))),
        (Substitute::MemoryAt(address), _) if is_size => return Some(memory("rip", address)),
        (Substitute::Memory(base), Some('H')) => return Some(memory(whole(base)?, "8")),
        (Substitute::Memory(base), _) if is_size || modifier == Some('P') => return Some(memory(whole(base)?, "")),
        (Substitute::Register(base), Some('a')) => return Some(memory(whole(base)?, "")),
        (Substitute::Register(target), Some('A')) => return Some(format!("*{sigil}{}", whole(target)?)),
        (Substitute::Register(named), Some('V')) => return REGISTERS.name(named).map(str::to_owned),
        (Substitute::Register(register), _) => register,
        _ => return None,
    };
    if is_xmm(register.unit) {
        let letter = match modifier {
            None if register.bytes > 16 => 'y',
            None | Some('x') => 'x',
            Some('t') => 'y',
            Some('g') => 'z',
            _ => return None,
        };
        return Some(format!("{sigil}{letter}mm{}", register.unit.0 - XMM[0].0));
    }
    let bytes = match modifier {
        None | Some('P') => register.bytes,
        Some('b') => 1,
        Some('h') => return Some(format!("{sigil}{}", HIGH_BYTES.get(register.unit.index())?)),
        Some('w') => 2,
        Some('k') => 4,
        Some('q') => 8,
        _ => return None,
    };
    Some(format!("{sigil}{}", REGISTERS.name(register.unit.view(bytes))?))
}
