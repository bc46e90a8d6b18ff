//! The text of a template, and its references to operands.

use clew_engine::{Assembly, AssemblyOperand, Binding, Function, Instruction, Operand, Symbol};

use crate::{Definition, Staging, Substitute, Syntax};

/// A part of a template.
enum Part<'text> {
    Text(&'text str),
    /// What follows a `$`: a sign, a number, or something in braces.
    Escape(&'text str),
}

fn parts(template: &str) -> impl Iterator<Item = Part<'_>> {
    let mut rest = template;
    std::iter::from_fn(move || {
        let Some(escape) = rest.strip_prefix('$') else {
            let (text, after) = rest.split_at(rest.find('$').unwrap_or(rest.len()));
            rest = after;
            return (!text.is_empty()).then_some(Part::Text(text));
        };
        let length = match escape.bytes().next() {
            Some(b'{') => escape.find('}').map_or(0, |end| end + 1),
            Some(b'$' | b'(' | b'|' | b')') => 1,
            _ => escape.bytes().take_while(u8::is_ascii_digit).count(),
        };
        rest = &escape[length..];
        Some(Part::Escape(&escape[..length]))
    })
}

/// The operand and the modifier of `0`, `{0}` or `{0:k}`.
fn reference(escape: &str) -> Option<(usize, Option<char>)> {
    let inside = escape.trim_matches(['{', '}']);
    match inside.split_once(':') {
        Some((number, modifier)) => Some((number.parse().ok()?, Some(modifier.parse().ok()?))),
        None => Some((inside.parse().ok()?, None)),
    }
}

/// A template in which each reference that `replacement` has a template for is that.
pub(super) fn with_references(template: &str, replacement: impl Fn(usize, Option<char>) -> Option<String>) -> String {
    let part = |part| match part {
        Part::Text(text) => text.to_owned(),
        Part::Escape(escape) => reference(escape)
            .and_then(|(number, modifier)| replacement(number, modifier))
            .unwrap_or_else(|| format!("${escape}")),
    };
    parts(template).map(part).collect()
}

/// A template with its staged operands named, between the moves that they need.
pub(super) fn with_staging(template: &str, Staging { before, after, names }: &Staging) -> String {
    let name = |number, _| names.iter().find(|(staged, _)| *staged == number).map(|(_, name)| name.clone());
    format!("{before}\n{}\n{after}", with_references(template, name))
}

/// The template of an `asm goto`, whose labels are the operands from `first_label` on. It always ends at its end, with
/// the number of the label that it went to, or 0, in the operand that has taken the first label's number.
pub fn with_landings(template: &str, first_label: usize, label_count: usize, syntax: &Syntax) -> String {
    let label = |index: usize| format!("${{:private}}goto${{:uid}}_{index}");
    let mut text = with_references(template, |number, _| {
        number.checked_sub(first_label).filter(|&index| index < label_count).map(|index| label(1 + index))
    });
    for index in 0..=label_count {
        if index > 0 {
            text += &format!("\n{} {}\n{}:", syntax.inline.jump, label(0), label(index));
        }
        text += &format!("\n{}", (syntax.inline.set)(first_label, index));
    }
    format!("{text}\n{}:", label(0))
}

/// The text of an allocated statement, which is the `ordinal`th of its function. The error names what is not supported.
pub fn expand(
    function: &Function,
    definition: &Definition,
    (assembly, instruction): (&Assembly, &Instruction),
    ordinal: usize,
) -> Result<String, String> {
    let syntax = definition.module.target.syntax();
    let operands = bound_operands(assembly, instruction);
    let mut text = String::new();
    // Within `$(a$|b$)`, which dialect the text is for.
    let mut variant: Option<usize> = None;
    for part in parts(&assembly.template) {
        match part {
            Part::Escape("(") => variant = Some(0),
            Part::Escape("|") if variant.is_some() => variant = variant.map(|variant| variant + 1),
            Part::Escape(")") => variant = None,
            _ if variant.is_some_and(|variant| variant != usize::from(assembly.is_intel)) => {}
            Part::Text(plain) | Part::Escape(plain @ ("$" | "|")) => text += plain,
            // The number may be a label, so it is one that no other pair gives.
            Part::Escape("{:uid}") => {
                let (function, sum) = (definition.id.index(), definition.id.index() + ordinal);
                text += &(1000 + sum * (sum + 1) / 2 + function).to_string();
            }
            Part::Escape("{:comment}") => text += syntax.comment,
            Part::Escape("{:private}") => text += syntax.private_prefix,
            Part::Escape(escape) => {
                let spelled = reference(escape).and_then(|(number, modifier)| {
                    let &(declared, operand) = operands.get(number)?;
                    let address = address_text(function, definition, operand);
                    spell(substitute(declared, operand, address.as_deref())?, modifier, assembly.is_intel, syntax)
                });
                text += &spelled.ok_or_else(|| format!("the operand `${escape}` of inline assembly"))?;
            }
        }
    }
    Ok(text)
}

/// By the template's numbers.
fn bound_operands(assembly: &Assembly, instruction: &Instruction) -> Vec<(AssemblyOperand, Operand)> {
    let mut results = instruction.results().iter();
    let mut inputs = instruction.inputs().iter().skip(1);
    let bound = |&declared: &AssemblyOperand| {
        let operand = if declared.binding.is_output() { results.next() } else { inputs.next() };
        (declared, operand.copied().unwrap_or(Operand::None))
    };
    assembly.operands.iter().map(bound).collect()
}

fn address_text(function: &Function, definition: &Definition, operand: Operand) -> Option<String> {
    let Operand::Symbol { symbol, offset, modifier: 0 } = operand else { return None };
    let (module, syntax) = (&definition.module, definition.module.target.syntax());
    let name = match symbol {
        Symbol::Global(id) => syntax.spelled_name(&syntax.name_of_global(module, id))?,
        Symbol::BlockAddress(index) => syntax.private_label(module.globals.len() + index as usize),
        Symbol::External(index) => syntax.spelled_name(function.tables().externals[index as usize].as_bytes())?,
        Symbol::Pool(_) | Symbol::JumpTable(_) | Symbol::Fragment(_) => return None,
    };
    Some(if offset == 0 { name } else { format!("{name}{offset:+}") })
}

fn substitute(declared: AssemblyOperand, operand: Operand, address: Option<&str>) -> Option<Substitute<'_>> {
    let register = || Some(operand.register()?.unit.view(declared.ty.bytes().next_power_of_two() as u8));
    match (declared.binding, address) {
        (Binding::Constant, Some(address)) => Some(Substitute::Symbol(address)),
        (Binding::Constant, None) => operand.immediate().map(Substitute::Constant),
        (Binding::Memory, Some(address)) => Some(Substitute::MemoryAt(address)),
        (Binding::Memory, None) => register().map(Substitute::Memory),
        _ => register().map(Substitute::Register),
    }
}

fn spell(substitute: Substitute, modifier: Option<char>, is_intel: bool, syntax: &Syntax) -> Option<String> {
    match (substitute, modifier) {
        (Substitute::Constant(value), Some('c')) => Some(value.to_string()),
        (Substitute::Constant(value), Some('n')) => Some(value.wrapping_neg().to_string()),
        (Substitute::Symbol(address), Some('c' | 'l')) => Some(address.to_owned()),
        _ => (syntax.inline.spell)(substitute, modifier, is_intel),
    }
}

/// The words of a template, in lower case. One that follows `$$` has a `$` before it, as MIPS's registers do.
pub(super) fn words(template: &str) -> impl Iterator<Item = String> {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$');
    let words = template.split(move |letter| !is_in_word(letter));
    let words =
        words.map(|word| if word.starts_with("$$") { &word[1..] } else { word.split('$').next().unwrap_or(word) });
    words.filter(|word| word.len() > 1).map(str::to_ascii_lowercase)
}
