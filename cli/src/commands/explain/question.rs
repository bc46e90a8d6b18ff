//! What the user asks about, and the part of each function's explanation that answers it.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use clew_systems::Error;
use clew_systems::explain::{Function, SourceLine, Span, Variable};

use crate::failure::tell_user;

#[derive(clap::Args)]
pub struct Question {
    /// The function's symbol, or its name in the source, as in `sum` or `Table::find(int)` [default: sum up the module]
    #[arg(short, long, value_name = "NAME", group = "subject")]
    pub function: Option<String>,
    /// Only the variables in scope at this line, and its calls; without FILE, it is in the file that was compiled
    #[arg(short, long, value_name = "[FILE:]N", group = "subject")]
    line: Option<Line>,
    /// Only the variables of this name
    #[arg(long, value_name = "NAME", group = "subject")]
    variable: Option<String>,
    /// List the variables and calls of inlined code too
    #[arg(long, requires = "subject")]
    inlined: bool,
}

#[derive(Clone)]
struct Line {
    file: Option<PathBuf>,
    number: u32,
}

/// A function with only the variables and calls that were asked about.
pub struct Answer {
    pub function: Function,
    /// The line that was asked about, in each inlined instance.
    pub lines: Vec<SourceLine>,
    /// The variables of inlined calls, which are only summed up.
    pub folded: Vec<Variable>,
}

impl FromStr for Line {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (file, number) = text.rsplit_once(':').map_or((None, text), |(file, number)| (Some(file.into()), number));
        Ok(Self { file, number: number.parse().map_err(|_| "a line is a number, or FILE:NUMBER")? })
    }
}

impl Question {
    pub fn is_about_module(&self) -> bool {
        self.function.is_none() && !self.is_narrow()
    }

    /// Whether it is about less than whole functions.
    pub fn is_narrow(&self) -> bool {
        self.line.is_some() || self.variable.is_some()
    }

    pub fn answers(&self, functions: Vec<Function>) -> Result<Vec<Answer>, Error> {
        if self.is_narrow() && !functions.iter().any(|function| function.is_described) {
            return Err(Error::new(format!("the code {}", super::text::NO_DEBUG_INFORMATION)));
        }
        let line = self.line.as_ref().map(|line| line.with_code(&functions)).transpose()?;
        let mut answers: Vec<Answer> = functions.into_iter().filter_map(|whole| Answer::at(whole, &line)).collect();
        if let Some(name) = &self.variable {
            keep_variable(&mut answers, name, line.is_some() || self.inlined)?;
        } else if line.is_none() && !self.inlined {
            answers.iter_mut().for_each(Answer::fold_inlined);
        }
        Ok(answers)
    }
}

impl Line {
    /// This line or, as in a debugger, the next that has code.
    fn with_code(&self, functions: &[Function]) -> Result<Self, Error> {
        let in_file = functions.iter().flat_map(|function| self.lines_of_file(function)).map(|line| line.line);
        let file = self.file.as_deref().map_or("the source".into(), Path::to_string_lossy);
        let Some(number) = in_file.filter(|&number| number >= self.number).min() else {
            return Err(Error::new(format!("{file} has no code at or after line {}", self.number)));
        };
        if number != self.number {
            tell_user(&format!("note: line {} has no code; the next that has is line {number}", self.number));
        }
        Ok(Self { number, ..self.clone() })
    }

    fn lines_of_file<'function>(&self, function: &'function Function) -> impl Iterator<Item = &'function SourceLine> {
        let file = self.file.as_ref().or(function.main_file.as_ref());
        let is_step = |component: &Component| matches!(component, Component::CurDir | Component::ParentDir);
        let ending: Option<PathBuf> = file.map(|file| file.components().skip_while(is_step).collect());
        function.lines.iter().filter(move |line| ending.as_ref().is_some_and(|ending| line.file.ends_with(ending)))
    }
}

impl Answer {
    /// `None` if the function has no code of that line.
    fn at(mut function: Function, line: &Option<Line>) -> Option<Self> {
        let Some(line) = line else { return Some(Self { function, lines: Vec::new(), folded: Vec::new() }) };
        let lines: Vec<SourceLine> =
            line.lines_of_file(&function).filter(|own| own.line == line.number).cloned().collect();
        let code_of = |frame| lines.iter().filter(move |own| own.frame == frame).flat_map(|own| &own.code);
        function.variables.retain(|variable| {
            code_of(variable.frame).any(|code| variable.spans.iter().any(|span| !overlap(&span.code, code).is_empty()))
        });
        function.calls.retain(|call| code_of(call.frame).any(|code| code.contains(&call.offset)));
        (!lines.is_empty()).then_some(Self { function, lines, folded: Vec::new() })
    }

    fn fold_inlined(&mut self) {
        self.folded = self.function.variables.extract_if(.., |variable| variable.frame != 0).collect();
        self.function.calls.retain(|call| call.frame == 0);
    }

    /// A variable's spans, cut to the line if one was asked about.
    pub fn spans_of(&self, variable: &Variable) -> Vec<Span> {
        if self.lines.is_empty() {
            return variable.spans.clone();
        }
        let mut spans = Vec::new();
        for code in self.lines.iter().filter(|line| line.frame == variable.frame).flat_map(|line| &line.code) {
            for mut span in variable.spans.iter().cloned() {
                span.code = overlap(&span.code, code);
                spans.extend((!span.code.is_empty()).then_some(span));
            }
        }
        spans
    }
}

/// If any function has such a variable of its own, those of inlined calls are folded unless they are wanted.
fn keep_variable(answers: &mut Vec<Answer>, name: &str, wants_inlined: bool) -> Result<(), Error> {
    let variables = || answers.iter().flat_map(|answer| &answer.function.variables);
    if !variables().any(|variable| variable.name == name) {
        let mut names: Vec<&str> = variables().map(|variable| &*variable.name).filter(|own| !own.is_empty()).collect();
        names.sort_by_cached_key(|&own| (strsim::damerau_levenshtein(own, name), own));
        names.dedup();
        let nearest: Vec<String> = names.iter().take(5).map(|own| format!("`{own}`")).collect();
        let advice =
            if nearest.is_empty() { String::new() } else { format!("; the nearest are {}", nearest.join(", ")) };
        return Err(Error::new(format!("there is no variable `{name}` in scope{advice}")));
    }
    let has_own = !wants_inlined && variables().any(|variable| variable.name == name && variable.frame == 0);
    answers.retain_mut(|Answer { function, folded, .. }| {
        function.variables.retain(|variable| variable.name == name);
        function.calls.clear();
        *folded = function.variables.extract_if(.., |variable| has_own && variable.frame != 0).collect();
        !function.variables.is_empty()
    });
    Ok(())
}

fn overlap(first: &Range<u32>, second: &Range<u32>) -> Range<u32> {
    first.start.max(second.start)..first.end.min(second.end)
}
