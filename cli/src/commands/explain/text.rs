//! Explanations for a terminal.

use std::cmp::Reverse;
use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use clew_systems::explain::{Call, Cause, Function, Kind, Span, Variable, demangled};

use super::question::Answer;
use super::tally::{Tally, folded_summary, headline};

pub const NO_DEBUG_INFORMATION: &str = "has no debug information about variables; make the IR with -g";

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const FOUND: Style = AnsiColor::Green.on_default();

pub struct Text {
    text: String,
    has_colour: bool,
}

impl Text {
    pub fn new(has_colour: bool) -> Self {
        Self { text: String::new(), has_colour }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Each variable and each call. Sums over all of the function are left out if the question `is_narrow`.
    pub fn answer(&mut self, answer: &Answer, is_narrow: bool) {
        let function = &answer.function;
        if !self.text.is_empty() {
            self.end_line();
        }
        self.put(BOLD, &function.name);
        if !function.is_described {
            return self.put(PLAIN, &format!(" {NO_DEBUG_INFORMATION}")).end_line();
        }
        let source = function.source.as_ref().map(|(file, line)| format!("{file}:{line}, ")).unwrap_or_default();
        self.put(FAINT, &format!("  {source}{} bytes", function.size)).end_line();
        if !is_narrow {
            self.put(PLAIN, &headline(function)).end_line();
        }
        for line in &answer.lines {
            let code: Vec<String> = line.code.iter().map(|code| format!("{code:#x?}")).collect();
            let (file, how) =
                (line.file.file_name().unwrap_or_default(), if line.frame == 0 { "" } else { ", inlined," });
            self.put(PLAIN, &format!("{}:{}{how} is at {}", file.display(), line.line, code.join(", "))).end_line();
        }
        let width = format!("{:#x}", function.size).len();
        function.variables.iter().for_each(|variable| self.variable(variable, &answer.spans_of(variable), width));
        function.calls.iter().filter(|call| !call.arguments.is_empty()).for_each(|call| self.call(call));
        if !answer.folded.is_empty() {
            self.end_line();
            self.put(FAINT, &format!("{}; --inlined lists them", folded_summary(&answer.folded))).end_line();
        }
    }

    fn variable(&mut self, variable: &Variable, spans: &[Span], width: usize) {
        let tally = Tally::of_spans(spans);
        let inlined = variable.inlined_from.as_ref().map(|(name, line)| format!(" of {name}, inlined at line {line}"));
        let share = if tally.total == 0 { "its scope has no code".to_owned() } else { tally.share(tally.described()) };
        self.end_line();
        self.put(BOLD, if variable.name.is_empty() { "(unnamed)" } else { &variable.name });
        self.put(FAINT, &format!("  line {}{}: {share}", variable.line, inlined.unwrap_or_default())).end_line();
        let mut previous = None;
        for span in spans {
            self.put(FAINT, &format!("  {:#0width$x}..{:#0width$x}  ", span.code.start, span.code.end));
            let content = (&span.location, &span.cause);
            if previous.replace(content) == Some(content) && span.cause.is_some() {
                self.put(FAINT, "likewise").end_line();
                continue;
            }
            if let Some(location) = &span.location {
                self.put(FOUND, location).put(PLAIN, if span.cause.is_some() { "  part " } else { "" });
            }
            span.cause.iter().for_each(|cause| self.cause(cause));
            self.end_line();
        }
    }

    fn call(&mut self, call: &Call) {
        self.end_line();
        self.put(BOLD, &call.callee.as_ref().map_or("indirect call".to_owned(), |callee| format!("call of {callee}")));
        self.put(FAINT, &format!("  line {}, at {:#x}", call.line, call.offset)).end_line();
        for (register, value) in &call.arguments {
            self.put(FAINT, &format!("  {register:<4}  "));
            match value {
                Ok(value) => _ = self.put(FOUND, value),
                Err(cause) => self.cause(cause),
            }
            self.end_line();
        }
    }

    fn cause(&mut self, cause: &Cause) {
        self.put(style_of(cause.kind), cause.kind.name()).put(PLAIN, ": ").put(PLAIN, &cause.text);
    }

    /// A module's gaps by cause, and the `worst` functions by the bytes that their variables miss.
    pub fn summary(&mut self, module: &str, functions: &[Function], worst: usize) {
        let described = functions.iter().filter(|function| function.is_described).count();
        if described == 0 {
            let problem = if functions.is_empty() { "defines no function" } else { NO_DEBUG_INFORMATION };
            return self.put(BOLD, module).put(PLAIN, &format!(" {problem}")).end_line();
        }
        let counts = format!("  {described} of {} functions have debug information", functions.len());
        self.put(BOLD, module).put(FAINT, &counts).end_line();
        let variables = functions.iter().flat_map(|function| &function.variables);
        self.table("Variables, by bytes of scope", "have a location", &Tally::of_variables(variables));
        self.table("Call arguments in registers", "have a value", &Tally::of_arguments(functions));
        self.worst_functions(functions, worst);
    }

    fn table(&mut self, title: &str, success: &str, tally: &Tally) {
        let figures = |amount| format!("{amount:>11} {:>6}  ", tally.share(amount));
        self.end_line();
        self.put(BOLD, title).end_line();
        self.put(PLAIN, &figures(tally.described())).put(FOUND, success).end_line();
        for (kind, amount, details) in tally.rows() {
            self.put(PLAIN, &figures(amount)).put(style_of(kind), kind.name());
            if let [(detail, _)] = details[..] {
                self.put(PLAIN, if detail.is_empty() { "" } else { ": " }).put(PLAIN, detail).end_line();
                continue;
            }
            self.end_line();
            for (detail, amount) in details {
                let detail = if detail.is_empty() { "not moved" } else { detail };
                self.put(FAINT, &format!("{}  {detail}", figures(amount))).end_line();
            }
        }
    }

    fn worst_functions(&mut self, functions: &[Function], count: usize) {
        let tallies = functions.iter().map(|function| (function, Tally::of_variables(&function.variables)));
        let mut ranked: Vec<_> = tallies.filter(|(_, tally)| tally.missing() > 0).collect();
        ranked.sort_by_cached_key(|(_, tally)| Reverse(tally.missing()));
        if ranked.is_empty() || count == 0 {
            return;
        }
        self.end_line();
        self.put(BOLD, "Functions, by bytes of scope without a location, with the largest cause").end_line();
        for (function, tally) in ranked.iter().take(count) {
            let (missing, kind) = (tally.missing(), tally.rows()[0].0);
            self.put(PLAIN, &format!("{missing:>11} {:>6}  ", tally.share(missing)));
            self.put(style_of(kind), &format!("{:<19}", kind.name())).put(PLAIN, &function.name).end_line();
        }
        if ranked.len() > count {
            self.put(FAINT, &format!("{:20}and {} more; --worst N lists N", "", ranked.len() - count)).end_line();
        }
    }

    /// Symbols are demangled. Names come from the input, so control characters are spelled out rather than sent to the terminal.
    fn put(&mut self, style: Style, text: &str) -> &mut Self {
        let style = if self.has_colour { style } else { PLAIN };
        _ = write!(self.text, "{style}");
        for character in demangled(text).chars() {
            if character.is_control() {
                self.text.extend(character.escape_default())
            } else {
                self.text.push(character)
            }
        }
        _ = write!(self.text, "{style:#}");
        self
    }

    fn end_line(&mut self) {
        self.text.push('\n');
    }
}

fn style_of(kind: Kind) -> Style {
    match kind {
        Kind::NotAssigned => FAINT,
        Kind::GoneInInput => AnsiColor::Blue.on_default(),
        Kind::Erased => AnsiColor::Red.on_default(),
        Kind::Overwritten => AnsiColor::Yellow.on_default(),
        Kind::PathsDisagree => AnsiColor::Magenta.on_default(),
        Kind::NotComputed => AnsiColor::Cyan.on_default(),
        _ => AnsiColor::BrightRed.on_default(),
    }
}
