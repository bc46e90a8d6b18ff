//! The lines of the input, which explanations quote and cite.

use clew_engine::TextOffset;
use clew_module::Source;
use clew_read::Places;

/// Finds the line of a place in the input.
pub(crate) enum InputLines {
    Text {
        source: Source,
        newlines: Vec<usize>,
    },
    /// Bitcode and built modules have no lines, so those of the source program are cited.
    Other(Places),
}

impl InputLines {
    pub fn of(source: &Source) -> Self {
        if let Some(places) = Places::of(source) {
            return Self::Other(places);
        }
        Self::Text { source: source.clone(), newlines: memchr::memchr_iter(b'\n', source.text()).collect() }
    }

    /// Its number, counted from 1, and its text.
    pub(super) fn line(&self, position: TextOffset) -> Option<(usize, String)> {
        let Self::Text { source, newlines } = self else { return None };
        let number = line_number(newlines, position);
        let start = number.checked_sub(2).map_or(0, |before| newlines[before] + 1);
        let end = newlines.get(number - 1).copied().unwrap_or(source.text().len());
        Some((number, String::from_utf8_lossy(source.text()[start..end].trim_ascii()).into_owned()))
    }

    /// As `file:line`, without the folder.
    pub(super) fn place(&self, position: TextOffset) -> String {
        let place = match self {
            Self::Text { source, newlines } => format!("{}:{}", source.name(), line_number(newlines, position)),
            Self::Other(places) => places.source_line(position).unwrap_or_else(|| "a place with no line".into()),
        };
        place.rsplit('/').next().unwrap_or_default().to_owned()
    }
}

fn line_number(newlines: &[usize], TextOffset(offset): TextOffset) -> usize {
    newlines.partition_point(|&newline| newline < offset as usize) + 1
}
