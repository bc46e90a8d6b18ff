//! Writing expectations as text, and splicing them into their file.

use std::io::Write;

use clew_systems::Error;

use crate::ScenarioFile;
use crate::format::{Expectation, dialect};

/// How long a step may be and still stay on one line.
const LINE_WIDTH: usize = 110;

/// The step that expects this, on one line if that is short.
pub(crate) fn step_text(expectation: &Expectation) -> String {
    Some(text_to_depth(expectation, 0)).filter(|line| line.len() <= LINE_WIDTH).unwrap_or_else(|| spread(expectation))
}

/// The step that expects this, with a line for each item.
pub(crate) fn spread(expectation: &Expectation) -> String {
    text_to_depth(expectation, 1)
}

fn text_to_depth(expectation: &Expectation, depth: usize) -> String {
    let layout = ron::ser::PrettyConfig::new().depth_limit(depth).new_line("\n");
    let text = dialect().to_string_pretty(expectation, layout).expect("an expectation is plain data");
    format!("Expect({text})")
}

/// Rewrites some steps, given in order, and nothing else. Comments inside a step move to just above it.
pub(crate) fn rewrite(file: &ScenarioFile, changes: &[(usize, Expectation)]) -> Result<(), Error> {
    let mut text = file.text.clone();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for (step, expectation) in changes.iter().rev() {
        let span = file.step_spans[*step].clone();
        let line = &file.text[file.text[..span.start].rfind('\n').map_or(0, |end| end + 1)..span.start];
        let indent = &line[..line.len() - line.trim_start().len()];
        let new = step_text(expectation);
        let lines: Vec<&str> = comments(&file.text[span.clone()]).into_iter().chain(new.lines()).collect();
        text.replace_range(span, &lines.join(&format!("{line_end}{indent}")));
    }
    replace_file(file, &text).map_err(|error| Error::new(format!("cannot write {}: {error}", file.path.display())))
}

fn replace_file(file: &ScenarioFile, text: &str) -> std::io::Result<()> {
    let path = std::fs::canonicalize(&file.path)?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(std::fs::metadata(&path)?.permissions())?;
    new.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The comments in well-formed RON.
fn comments(mut ron: &str) -> Vec<&str> {
    let mut comments = Vec::new();
    while let Some(first) = ron.chars().next() {
        let length = match ron.as_bytes() {
            [b'/', b'/', ..] => ron.find('\n').unwrap_or(ron.len()),
            [b'/', b'*', ..] => block_comment_length(ron),
            [b'"', ..] | [b'r', b'"' | b'#', ..] => string_length(ron),
            _ => first.len_utf8(),
        };
        let token;
        (token, ron) = ron.split_at(length);
        comments.extend(token.starts_with('/').then(|| token.trim_end()));
    }
    comments
}

/// Block comments nest.
fn block_comment_length(ron: &str) -> usize {
    let (mut length, mut depth) = (2, 1);
    while depth > 0 && length < ron.len() {
        (depth, length) = match ron.as_bytes()[length..] {
            [b'/', b'*', ..] => (depth + 1, length + 2),
            [b'*', b'/', ..] => (depth - 1, length + 2),
            _ => (depth, length + 1),
        };
    }
    length
}

fn string_length(ron: &str) -> usize {
    let Ok(mut reader) = ron::Deserializer::from_str(ron) else { return 1 };
    let is_string = <String as serde::Deserialize>::deserialize(&mut reader).is_ok();
    if is_string { ron.len() - reader.remainder().len() } else { 1 }
}
