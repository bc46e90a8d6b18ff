//! Writing expectations as text, and splicing them into their file.

use std::collections::BTreeMap;
use std::io::Write;

use clew_systems::Error;

use crate::execute::Platform;
use crate::file::{ScenarioFile, is_taken_on};
use crate::format::{Expectation, Step, dialect};

/// How long an expectation may be and still stay on one line.
const LINE_WIDTH: usize = 110;

/// By the index of a step: what is true instead, on each target where its expectation doesn't hold.
pub(crate) type Corrections = BTreeMap<usize, Vec<(&'static Platform, Expectation)>>;

/// The step that expects this, on one line if that is short.
fn step_text(expectation: &Expectation) -> String {
    let line = text_to_depth(expectation, 0);
    if line.len() <= LINE_WIDTH { line } else { spread(expectation) }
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

/// Rewrites the corrected steps, and nothing else. Comments inside a step move to just above it.
pub(crate) fn rewrite(file: &ScenarioFile, corrections: &Corrections) -> Result<(), Error> {
    let mut text = file.text.clone();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for (&step, corrected) in corrections.iter().rev() {
        let span = file.step_spans[step].clone();
        let line_start = file.text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let line = &file.text[line_start..span.start];
        let indent = &line[..line.len() - line.trim_start().len()];
        let new = corrected_steps(file, &file.scenario.steps[step], corrected);
        let lines: Vec<&str> = comments(&file.text[span.clone()]).into_iter().chain(new.lines()).collect();
        text.replace_range(span, &lines.join(&format!("{line_end}{indent}")));
    }
    replace_file(file, &text).map_err(|error| Error::new(format!("cannot write {}: {error}", file.path.display())))
}

/// The text that replaces a step: one step for each group of its targets that agree on what is true.
fn corrected_steps(file: &ScenarioFile, step: &Step, corrected: &[(&Platform, Expectation)]) -> String {
    let stated = step.expectation().expect("only expectations are corrected");
    let mut groups: Vec<(&Expectation, Vec<&str>)> = Vec::new();
    for platform in file.platforms.iter().filter(|platform| is_taken_on(step, platform)) {
        let correction = corrected.iter().find(|(other, _)| other == platform);
        let truth = correction.map_or(stated, |(_, actual)| actual);
        match groups.iter_mut().find(|(shared, _)| *shared == truth) {
            Some((_, targets)) => targets.push(platform.name),
            None => groups.push((truth, vec![platform.name])),
        }
    }
    if let ([(truth, _)], Step::Expect(_)) = (&groups[..], step) {
        return step_text(truth);
    }
    let steps: Vec<_> =
        groups.iter().map(|(truth, targets)| format!("On({targets:?}, {})", step_text(truth))).collect();
    steps.join(",\n")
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
        let (token, rest) = ron.split_at(length);
        if token.starts_with('/') {
            comments.push(token.trim_end());
        }
        ron = rest;
    }
    comments
}

/// Block comments nest.
fn block_comment_length(ron: &str) -> usize {
    let mut length = "/*".len();
    let mut depth = 1;
    while depth > 0 && length < ron.len() {
        match ron.as_bytes()[length..] {
            [b'/', b'*', ..] => {
                depth += 1;
                length += 2;
            }
            [b'*', b'/', ..] => {
                depth -= 1;
                length += 2;
            }
            _ => length += 1,
        }
    }
    length
}

fn string_length(ron: &str) -> usize {
    let Ok(mut reader) = ron::Deserializer::from_str(ron) else { return 1 };
    let is_string = <String as serde::Deserialize>::deserialize(&mut reader).is_ok();
    if is_string { ron.len() - reader.remainder().len() } else { 1 }
}
