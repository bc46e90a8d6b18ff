//! The text of a template: its operands filled in, its comments dropped, and its statements told apart.

use clew_engine::{Assembly, Binding, Instruction};

use crate::{Substitute, Syntax};

/// The text of an allocated statement. The error names what is not supported.
pub(super) fn expand(assembly: &Assembly, instruction: &Instruction, syntax: &Syntax) -> Result<String, String> {
    let substitutes = substitutes(assembly, instruction);
    let mut text = String::new();
    let mut rest = assembly.template.as_str();
    // Within `$(a$|b$)`, which dialect the text is for.
    let mut variant: Option<usize> = None;
    loop {
        let is_shown = variant.is_none_or(|variant| variant == usize::from(assembly.is_intel));
        let (plain, escape) = rest.split_once('$').map_or((rest, None), |(plain, after)| (plain, Some(after)));
        if is_shown {
            text += plain;
        }
        let Some(escape) = escape else { return Ok(text) };
        let length = match escape.bytes().next() {
            Some(b'{') => escape.find('}').map_or(0, |end| end + 1),
            Some(b'$' | b'(' | b'|' | b')') => 1,
            _ => escape.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let reference = &escape[..length];
        rest = &escape[length..];
        match reference {
            "(" => variant = Some(0),
            "|" if variant.is_some() => variant = variant.map(|variant| variant + 1),
            ")" => variant = None,
            _ if !is_shown => {}
            "$" | "|" => text += reference,
            // Labels are local to their statement, so one number does for all.
            "{:uid}" => text += "0",
            "{:comment}" => text += "//",
            "{:private}" => text += ".L",
            _ => {
                let spelled = spell(reference, &substitutes, assembly.is_intel, syntax);
                text += &spelled.ok_or_else(|| format!("the operand `${reference}` of inline assembly"))?;
            }
        }
    }
}

fn substitutes(assembly: &Assembly, instruction: &Instruction) -> Vec<Option<Substitute>> {
    let mut results = instruction.results().iter();
    let mut inputs = instruction.inputs().iter().skip(1);
    let substitute = |declared: &clew_engine::AssemblyOperand| {
        let operand = if declared.binding.is_output() { results.next()? } else { inputs.next()? };
        let register = || Some(operand.register()?.unit.view(declared.ty.bytes().next_power_of_two() as u8));
        match declared.binding {
            Binding::Constant => operand.immediate().map(Substitute::Constant),
            Binding::Memory => register().map(Substitute::Memory),
            _ => register().map(Substitute::Register),
        }
    };
    assembly.operands.iter().map(substitute).collect()
}

/// What `0`, `{0}` or `{0:k}` stands for.
fn spell(reference: &str, substitutes: &[Option<Substitute>], is_intel: bool, syntax: &Syntax) -> Option<String> {
    let (number, modifier) = match reference.trim_matches(['{', '}']).split_once(':') {
        Some((number, modifier)) => (number, Some(modifier.parse().ok()?)),
        None => (reference.trim_matches(['{', '}']), None),
    };
    let number: usize = number.parse().ok()?;
    let substitute = substitutes.get(number).copied().flatten()?;
    match (substitute, modifier) {
        (Substitute::Constant(value), Some('c')) => Some(value.to_string()),
        (Substitute::Constant(value), Some('n')) => Some(value.wrapping_neg().to_string()),
        (substitute, _) => (syntax.spell)(substitute, modifier, is_intel),
    }
}

/// The statements of a text, in lower case and without comments.
pub(super) fn statements(text: &str, has_hash_comments: bool) -> Vec<String> {
    let mut statements = Vec::new();
    let mut current = String::new();
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let is_hash_comment = next == '#' && (has_hash_comments || current.is_empty());
        if let Some(inside) = rest.strip_prefix("/*") {
            rest = inside.split_once("*/").map_or("", |(_, after)| after);
        } else if is_hash_comment || rest.starts_with("//") {
            rest = rest.trim_start_matches(|letter| letter != '\n');
        } else {
            match next {
                '\n' | ';' => statements.push(std::mem::take(&mut current)),
                _ if current.is_empty() && next.is_whitespace() => {}
                _ => current.push(next.to_ascii_lowercase()),
            }
            rest = &rest[next.len_utf8()..];
        }
    }
    statements.push(current);
    statements.retain(|statement| !statement.is_empty());
    statements
}

/// Whether a template has nothing but comments.
pub fn is_blank(template: &str) -> bool {
    statements(template, false).is_empty()
}

/// The words of a template, in lower case.
pub(super) fn words(template: &str) -> impl Iterator<Item = String> {
    let words = template.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.len() > 1).map(str::to_ascii_lowercase)
}

/// The parts of a text between the commas that are outside all brackets.
pub fn split_arguments(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_i64;
    let is_separator = move |next| {
        depth += i64::from("([{".contains(next)) - i64::from(")]}".contains(next));
        next == ',' && depth == 0
    };
    let mut parts = text.split(is_separator).map(str::trim);
    if text.trim().is_empty() {
        // Splitting a blank text gives one empty part, which is no argument.
        parts.next();
    }
    parts
}
