//! Macros, repetitions and conditionals.

use std::slice::Iter;
use std::sync::Arc;

use super::text::{self, is_name_byte, leading_word, split_arguments, token_length};
use super::{Assembler, Outcome, Problem};

const MAX_DEPTH: u32 = 100;
const MAX_EXPANDED_BYTES: usize = 1 << 24;

pub(super) struct Macro {
    name: String,
    parameters: Vec<Parameter>,
    body: String,
}

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    /// Whether it takes all the remaining arguments.
    takes_rest: bool,
}

/// An open conditional.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Condition {
    /// This arm is read.
    Taken,
    /// No arm has been so far.
    Waiting,
    /// An earlier arm was, or the whole is skipped.
    Done,
}

#[derive(Default)]
pub(super) struct Expansions {
    depth: u32,
    bytes: usize,
    /// What `\@` stands for.
    macro_count: usize,
    /// Whether an `.exitm` is ending the innermost one.
    pub is_leaving: bool,
}

impl Assembler<'_> {
    /// Whether statements are read rather than skipped.
    pub(super) fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|&condition| condition == Condition::Taken)
    }

    /// `None` for another statement, and `Some(None)` for a conditional that can't be decided.
    pub(super) fn conditional(&mut self, directive: &str, arguments: &str) -> Option<Option<()>> {
        let (test, is_waiting) = match directive {
            ".endif" => return Some(self.conditions.pop().map(drop)),
            ".else" | ".elseif" => match self.conditions.pop() {
                Some(open) => (directive.strip_prefix(".elseif"), open == Condition::Waiting),
                None => return Some(None),
            },
            _ => (Some(directive.strip_prefix(".if")?), self.is_active()),
        };
        if !is_waiting {
            self.conditions.push(Condition::Done);
            return Some(Some(()));
        }
        let holds = test.map_or(Some(true), |test| self.holds(test, arguments));
        self.conditions.push(if holds == Some(true) { Condition::Taken } else { Condition::Waiting });
        Some(holds.map(drop))
    }

    /// `test` is what follows `.if` in the name of the directive.
    fn holds(&mut self, test: &str, arguments: &str) -> Option<bool> {
        Some(match test {
            "" | "ne" => self.number(arguments)? != 0,
            "eq" => self.number(arguments)? == 0,
            "gt" => self.number(arguments)? > 0,
            "ge" => self.number(arguments)? >= 0,
            "lt" => self.number(arguments)? < 0,
            "le" => self.number(arguments)? <= 0,
            "def" => self.is_defined(&text::name(arguments)?),
            "ndef" | "notdef" => !self.is_defined(&text::name(arguments)?),
            "b" => arguments.is_empty(),
            "nb" => !arguments.is_empty(),
            "c" | "nc" | "eqs" | "nes" => {
                let [left, right] = split_arguments(arguments)[..] else { return None };
                (left == right) == matches!(test, "c" | "eqs")
            }
            _ => return None,
        })
    }

    pub(super) fn macro_named(&self, name: &str) -> Option<Arc<Macro>> {
        self.macros.get(name).map_or_else(|| self.context.macros.get(name), Option::as_ref).cloned()
    }

    /// The directives that define text or repeat it.
    pub(super) fn repetition(&mut self, directive: &str, arguments: &str, rest: &mut Iter<String>) -> Option<Outcome> {
        match directive {
            ".macro" => {
                let body = body(rest, &[".macro"], &[".endm", ".endmacro"])?;
                let definition = Macro::new(arguments, body)?;
                self.macros.insert(definition.name.clone(), Some(Arc::new(definition)));
            }
            ".purgem" => _ = self.macros.insert(arguments.to_ascii_lowercase(), None),
            ".exitm" if self.expansions.depth > 0 => self.expansions.is_leaving = true,
            ".include" => {
                return Some(
                    self.read_file(arguments)?.and_then(|bytes| self.expand(&String::from_utf8_lossy(&bytes))),
                );
            }
            ".rept" | ".rep" | ".irp" | ".irpc" => {
                let body = body(rest, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"])?;
                return self.repeat_body(directive, arguments, &body);
            }
            _ => return None,
        }
        Some(Ok(()))
    }

    fn repeat_body(&mut self, directive: &str, arguments: &str, body: &str) -> Option<Outcome> {
        if !directive.starts_with(".irp") {
            let count = u64::try_from(self.number(arguments)?).ok()?;
            return Some((0..count).try_for_each(|_| self.expand(body)));
        }
        let (name, values) = leading_word(arguments);
        let values = values.strip_prefix(',').unwrap_or(values).trim();
        let mut values: Vec<&str> = match directive {
            ".irp" => macro_arguments(values).into_iter().map(|(_, value)| unquoted(value)).collect(),
            _ => unquoted(values).split_inclusive(|_| true).collect(),
        };
        if values.is_empty() {
            values.push("");
        }
        Some(values.into_iter().try_for_each(|value| self.expand_with(body, &[(name, value)])))
    }

    pub(super) fn expand_macro(&mut self, definition: &Macro, arguments: &str) -> Outcome {
        let mistake = |what| Problem::Mistake(format!("the macro `{}` is given {what}", definition.name));
        let parameters = &definition.parameters;
        let mut values: Vec<_> = parameters.iter().map(|parameter| (&*parameter.name, &*parameter.default)).collect();
        for (position, (start, argument)) in macro_arguments(arguments).into_iter().enumerate() {
            let named = argument.split_once('=').and_then(|(name, value)| {
                Some((parameters.iter().position(|parameter| parameter.name == name.trim())?, value.trim()))
            });
            let (index, value) = named.unwrap_or((position, argument));
            if parameters.get(index).ok_or_else(|| mistake("too many arguments"))?.takes_rest && named.is_none() {
                values[index].1 = &arguments[start..];
                break;
            }
            if !value.is_empty() {
                values[index].1 = unquoted(value);
            }
        }
        if parameters.iter().zip(&values).any(|(parameter, (_, value))| parameter.is_required && value.is_empty()) {
            return Err(mistake("too few arguments"));
        }
        let count = self.expansions.macro_count.to_string();
        self.expansions.macro_count += 1;
        values.push(("@", &count));
        self.expand_with(&definition.body, &values)
    }

    /// Reads a body with the value of each name in the place of `\name`.
    fn expand_with(&mut self, body: &str, values: &[(&str, &str)]) -> Outcome {
        let mut text = String::new();
        let mut rest = body;
        while let Some((plain, escape)) = rest.split_once('\\')
            && text.len() <= MAX_EXPANDED_BYTES
        {
            text += plain;
            let is_in_name = |&byte: &u8| is_name_byte(byte) && byte != b'.';
            let length = if escape.starts_with('@') { 1 } else { escape.bytes().take_while(is_in_name).count() };
            rest = if let Some((_, value)) = values.iter().find(|(name, _)| *name == &escape[..length]) {
                text += value;
                &escape[length..]
            } else if let Some(after) = escape.strip_prefix("()") {
                after
            } else {
                text.push('\\');
                escape
            };
        }
        self.expand(&(text + rest))
    }

    fn expand(&mut self, text: &str) -> Outcome {
        self.expansions.bytes += text.len() + 1;
        if self.expansions.depth >= MAX_DEPTH || self.expansions.bytes > MAX_EXPANDED_BYTES {
            let limits = "that nest more than 100 deep, or expand to more than 16 MiB,";
            return Err(Problem::Limit(format!("macros and repetitions {limits} are not supported")));
        }
        let open = self.conditions.len();
        self.expansions.depth += 1;
        let outcome = self.read(text);
        self.expansions.depth -= 1;
        if std::mem::take(&mut self.expansions.is_leaving) {
            self.conditions.truncate(open);
        }
        outcome
    }
}

impl Macro {
    /// `name parameter, parameter=default, parameter:req, parameter:vararg`
    fn new(heading: &str, body: String) -> Option<Self> {
        let (name, rest) = leading_word(heading);
        let parameter = |(_, text): (usize, &str)| {
            let (head, default) = text.split_once('=').unwrap_or((text, ""));
            let (name, qualifier) = head.trim().split_once(':').unwrap_or((head.trim(), ""));
            matches!(qualifier, "" | "req" | "vararg").then(|| Parameter {
                name: name.to_owned(),
                default: unquoted(default.trim()).to_owned(),
                is_required: qualifier == "req",
                takes_rest: qualifier == "vararg",
            })
        };
        let parameters =
            macro_arguments(rest.trim_start_matches(',')).into_iter().map(parameter).collect::<Option<_>>()?;
        (!name.is_empty()).then(|| Self { name: name.to_ascii_lowercase(), parameters, body })
    }
}

/// The statements up to the end that matches.
fn body(statements: &mut Iter<String>, starts: &[&str], ends: &[&str]) -> Option<String> {
    let mut body = String::new();
    let mut depth = 0_usize;
    for statement in statements {
        let mut unlabelled = statement.as_str();
        while let Some((_, rest)) = text::leading_label(unlabelled) {
            unlabelled = rest;
        }
        let word = leading_word(unlabelled).0.to_ascii_lowercase();
        depth += usize::from(starts.contains(&&*word));
        if ends.contains(&&*word) {
            let Some(outer) = depth.checked_sub(1) else {
                return Some(body + &statement[..statement.len() - unlabelled.len()]);
            };
            depth = outer;
        }
        body += statement;
        body.push('\n');
    }
    None
}

/// Each argument with its offset. Commas separate them, and so do spaces that have no operator on either side.
fn macro_arguments(text: &str) -> Vec<(usize, &str)> {
    const OPERATORS: [char; 12] = ['+', '-', '*', '/', '<', '>', '&', '|', '^', '=', '~', ','];
    let mut arguments = Vec::new();
    let (mut start, mut index, mut depth) = (0, 0, 0_i64);
    while let Some(&next) = text.as_bytes().get(index) {
        depth += i64::from(b"([".contains(&next)) - i64::from(b")]".contains(&next));
        let after = text[index..].trim_start();
        let length = (text.len() - index - after.len()).max(token_length(&text[index..]));
        let so_far = text[start..index].trim();
        let is_gap = next.is_ascii_whitespace() && !so_far.is_empty() && !after.is_empty();
        if depth == 0 && (next == b',' || is_gap && !so_far.ends_with(OPERATORS) && !after.starts_with(OPERATORS)) {
            arguments.push((start, so_far));
            start = index + length;
        }
        index += length;
    }
    if !text.trim().is_empty() {
        arguments.push((start, text[start..].trim()));
    }
    arguments
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')).unwrap_or(text)
}
