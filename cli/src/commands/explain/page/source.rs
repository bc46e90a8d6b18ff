//! The lines of the source, each beside its final code.

use std::collections::BTreeMap;
use std::path::Path;

use clew_systems::explain::{Line, SourceLine};
use maud::{Markup, html};

use super::Page;

/// This many lines are shown before each that has code, and so many characters of each.
const CONTEXT: u32 = 6;
const MAX_LINE_LENGTH: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 28;

impl Page<'_> {
    /// The code of an inlined call counts as that of the line which calls it.
    pub(super) fn source(&self, code: &[&Line], input: &Path) -> Markup {
        let own: Vec<&SourceLine> = self.function.lines.iter().filter(|line| line.frame == 0).collect();
        let starts: BTreeMap<u32, (u32, usize)> = (own.iter().enumerate())
            .flat_map(|(index, line)| line.code.iter().map(move |code| (code.start, (code.end, index))))
            .collect();
        // By place in `own`, and last those with no line.
        let mut groups = vec![Vec::new(); own.len() + 1];
        for &line in code {
            let Some(offset) = line.offset else { continue };
            let around = starts.range(..=offset).next_back().filter(|(_, (end, _))| offset < *end);
            groups[around.map_or(own.len(), |(_, &(_, index))| index)].push(line);
        }
        let mut groups = groups.iter();
        html! {
            section #source {
                h2 { "Source" small { "each line beside its final code" } }
                div.lines {
                    @for lines in own.chunk_by(|first, second| first.file == second.file) {
                        (self.file(lines, &mut groups, input))
                    }
                    @if let Some(rest) = groups.next().filter(|rest| !rest.is_empty()) {
                        h4 { "no line" }
                        div { pre {} (self.instructions(rest)) }
                    }
                }
            }
        }
    }

    fn file(&self, lines: &[&SourceLine], groups: &mut std::slice::Iter<Vec<&Line>>, input: &Path) -> Markup {
        let path = &lines[0].file;
        let text = read(path).or_else(|| read(&input.with_file_name(path.file_name()?)));
        let texts: Vec<&str> = text.iter().flat_map(|text| text.lines()).collect();
        let text_of = |number: u32| texts.get(number as usize - 1).into_iter().flat_map(|text| text.chars());
        let numbered = |number| format!("{number:5}  {}", String::from_iter(text_of(number).take(MAX_LINE_LENGTH)));
        let earlier = [lines[0].line - 1].into_iter().chain(lines.iter().map(|line| line.line));
        html! {
            h4 { (path.display()) @if text.is_none() { " can't be read" } }
            @for ((line, last), code) in lines.iter().zip(earlier).zip(groups) {
                @let between = (last + 1).max(line.line.saturating_sub(CONTEXT))..line.line;
                @if !between.is_empty() && text.is_some() {
                    pre { (Vec::from_iter(between.map(numbered)).join("\n")) }
                }
                div { pre { (numbered(line.line)) } (self.instructions(code)) }
            }
        }
    }

    fn instructions(&self, lines: &[&Line]) -> Markup {
        html! { pre { @for line in lines { (self.stages.line(line)) } } }
    }
}

/// The path comes from the input, so it may be that of a pipe or a device.
fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
}
