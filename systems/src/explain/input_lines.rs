//! The lines of the input, which explanations quote and cite.

use clew_engine::TextOffset;
use clew_module::Source;

/// Finds the line of a place in the input.
pub(crate) struct InputLines {
    source: Source,
    newlines: Vec<usize>,
}

impl InputLines {
    pub fn of(source: &Source) -> Self {
        Self { source: source.clone(), newlines: memchr::memchr_iter(b'\n', source.text()).collect() }
    }

    /// Counted from 1.
    pub(super) fn number(&self, TextOffset(offset): TextOffset) -> usize {
        self.newlines.partition_point(|&newline| newline < offset as usize) + 1
    }

    pub(super) fn text(&self, number: usize) -> String {
        let start = number.checked_sub(2).map_or(0, |before| self.newlines[before] + 1);
        let end = self.newlines.get(number - 1).copied().unwrap_or(self.source.text().len());
        String::from_utf8_lossy(self.source.text()[start..end].trim_ascii()).into_owned()
    }

    /// As `file:line`, without the folder.
    pub(super) fn place(&self, text: TextOffset) -> String {
        format!("{}:{}", self.source.name().rsplit('/').next().unwrap_or_default(), self.number(text))
    }
}
