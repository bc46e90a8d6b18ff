//! Errors and warnings as users see them: with file, line, column and the source line.

#![warn(missing_docs)]

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use clew_engine::{Fault, TextOffset};

use crate::Source;

/// How much of a source line is kept on each side of the error; a data initialiser can run to megabytes.
const CONTEXT_BYTES: usize = 200;

/// Why a compilation failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    message: String,
    place: Option<Box<Place>>,
    is_internal: bool,
}

/// Something that the input asks to be told of. The compilation goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    report: Error,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// A call of a function with `"dontcall-warn"`.
    UnwantedCall,
    /// A frame that is larger than its function's `"warn-stack-size"`.
    LargeFrame,
}

impl Warning {
    #[doc(hidden)]
    pub fn new(kind: WarningKind, report: Error) -> Self {
        Self { kind, report }
    }

    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// Its message and place, as an error.
    pub fn as_error(&self) -> &Error {
        &self.report
    }

    /// The message with its place and source line, for a terminal.
    pub fn render(&self, with_colour: bool) -> String {
        self.report.render_at(Level::WARNING, with_colour)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    /// The source line up to the error, and from it.
    before: String,
    after: String,
}

impl Error {
    /// An error that has no place in a file.
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, is_internal: false }
    }

    /// Ties a fault to the text that it is about.
    #[doc(hidden)]
    pub fn from_fault(fault: Fault, source: &Source) -> Self {
        Self::on_line(fault, source, &mut LineCounter::default())
    }

    /// Likewise for one of many faults, which must come in the order of their places.
    #[doc(hidden)]
    pub fn on_line(fault: Fault, source: &Source, lines: &mut LineCounter) -> Self {
        let place = fault.text.map(|offset| Box::new(Place::of(offset, source, lines)));
        let message = if place.is_some() { fault.message } else { format!("{}: {}", source.name(), fault.message) };
        Self { message, place, is_internal: fault.is_internal }
    }

    /// What went wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file, and the line and column counted from 1.
    pub fn position(&self) -> Option<(&str, usize, usize)> {
        self.place.as_ref().map(|place| (place.file.as_str(), place.line, place.column))
    }

    /// Whether the fault is Clew's rather than the input's.
    pub fn is_internal(&self) -> bool {
        self.is_internal
    }

    /// The message with its place and source line, for a terminal.
    pub fn render(&self, with_colour: bool) -> String {
        self.render_at(Level::ERROR, with_colour)
    }

    fn render_at(&self, level: Level, with_colour: bool) -> String {
        let renderer = if with_colour { Renderer::styled() } else { Renderer::plain() };
        let title = level.primary_title(self.to_string());
        let Some(place) = &self.place else {
            return renderer.render(&[annotate_snippets::Group::with_title(title)]);
        };
        let line = format!("{}{}", place.before, place.after);
        let word = place.after.find([' ', '\t', ',']).unwrap_or(place.after.len());
        let span = place.before.len()..place.before.len() + word;
        let snippet = Snippet::source(&line).line_start(place.line).annotation(AnnotationKind::Primary.span(span));
        renderer.render(&[title.element(snippet)])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line, column)) = self.position() {
            write!(formatter, "{file}:{line}:{column}: ")?;
        }
        formatter.write_str(&self.message)
    }
}

impl Place {
    fn of(offset: TextOffset, source: &Source, lines: &mut LineCounter) -> Self {
        let (head, tail) = source.text().split_at((offset.0 as usize).min(source.text().len()));
        let before = &head[memchr::memrchr(b'\n', head).map_or(0, |newline| newline + 1)..];
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        let after = &tail[..memchr::memchr2(b'\n', b'\r', tail).unwrap_or(tail.len())];
        let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
        Self {
            file: source.name().to_owned(),
            line: lines.line_after(head),
            column: before.iter().filter(|&&byte| !is_continuation(byte)).count() + 1,
            before: String::from_utf8_lossy(&before[before.len().saturating_sub(CONTEXT_BYTES)..]).into_owned(),
            after: String::from_utf8_lossy(&after[..after.len().min(CONTEXT_BYTES)]).into_owned(),
        }
    }
}

/// Counts each line of a text once, however many places are asked for.
#[derive(Default)]
pub struct LineCounter {
    counted_bytes: usize,
    line_breaks: usize,
}

impl LineCounter {
    /// The line that follows `head`, which starts with the last one given.
    fn line_after(&mut self, head: &[u8]) -> usize {
        self.line_breaks += memchr::memchr_iter(b'\n', &head[self.counted_bytes..]).count();
        self.counted_bytes = head.len();
        self.line_breaks + 1
    }
}
