//! Finding and reading scenario files.

use std::ops::Range;
use std::path::{Path, PathBuf};

use clew_engine::{Fault, TextOffset};
use clew_systems::{Error, Source};
use ron::value::RawValue;
use serde::Deserialize;

use crate::execute::Platform;
use crate::format::{Expectation, Input, Scenario, Step, VERSION, dialect};
use crate::spelling::unknown_name;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A scenario that has been read and found well-formed.
pub struct ScenarioFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) scenario: Scenario,
    /// Its targets, in the order that it lists them.
    pub(crate) platforms: Vec<&'static Platform>,
    /// Where each step is in `text`.
    pub(crate) step_spans: Vec<Range<usize>>,
}

/// The parts of a scenario that errors and blessing must find in its text.
#[derive(Deserialize)]
#[serde(rename = "Scenario")]
struct Outline<'text> {
    #[serde(borrow)]
    version: &'text RawValue,
    #[serde(borrow)]
    target: Option<&'text RawValue>,
    #[serde(borrow)]
    targets: Option<&'text RawValue>,
    #[serde(borrow, default)]
    steps: Vec<&'text RawValue>,
}

/// The scenario at `path`, or every `.ron` file below it in order of name. Finding none is an error.
pub fn find(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| match error.io_error() {
            Some(cause) => Error::new(format!("cannot read {}: {cause}", error.path().unwrap_or(path).display())),
            None => Error::new(error.to_string()),
        })?;
        if !entry.file_type().is_dir() && (entry.depth() == 0 || entry.path().extension() == Some("ron".as_ref())) {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() { Err(Error::new(format!("there is no scenario in {}", path.display()))) } else { Ok(files) }
}

impl ScenarioFile {
    /// Reads a scenario. The error gives the position of what is wrong.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = std::fs::read_to_string(path);
        let text = text.map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
        let content = text.trim_start_matches(BYTE_ORDER_MARK);
        let span = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        let span_of = |value: &RawValue| span(value.trim().get_ron());
        let fault = |offset, message| error_at(path, &text, offset, message);
        let malformed = |error: ron::error::SpannedError| {
            fault(span(content).start + offset_of(error.span.start, content), complaint(&error.code))
        };

        // Another version may differ in any way, so its number is the first thing to report.
        let outline = dialect().from_str::<Outline>(content);
        if let Ok(Outline { version, .. }) = outline
            && let Ok(number) = version.into_rust::<u32>()
            && number != VERSION
        {
            let message = format!("this is version {number} of the scenario format, and Clew reads version {VERSION}");
            return Err(fault(span_of(version).start, message));
        }
        let scenario: Scenario = dialect().from_str(content).map_err(malformed)?;
        let outline = outline.map_err(malformed)?;
        let targets_start = span_of(outline.targets.or(outline.target).unwrap_or(outline.version)).start;
        let platforms = platforms_of(&scenario).map_err(|message| fault(targets_start, message))?;
        let step_spans: Vec<_> = outline.steps.into_iter().map(span_of).collect();
        for (step, span) in scenario.steps.iter().zip(&step_spans) {
            check_targets_of(step, &platforms).map_err(|message| fault(span.start, message))?;
        }
        let last_step_start = step_spans.last().unwrap_or(&span(content)).start;
        let file = Self { path: path.to_owned(), text, scenario, platforms, step_spans };
        if let Some(idle) = file.platforms.iter().find(|platform| file.expectations_on(platform).next().is_none()) {
            let message = format!("the scenario expects nothing{}; add an `Expect` step", file.mention(idle));
            return Err(error_at(path, &file.text, last_step_start, message));
        }
        Ok(file)
    }

    /// What the scenario says that it shows.
    pub fn about(&self) -> &str {
        &self.scenario.about
    }

    /// The names of its targets.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = &'static str> {
        self.platforms.iter().map(|platform| platform.name)
    }

    /// Whether it runs code for another machine than this one, which takes a cross compiler and qemu.
    pub fn needs_emulator(&self) -> bool {
        self.targets().any(|target| self.needs_emulator_on(target))
    }

    /// Whether it does so on one of its [targets](Self::targets).
    pub fn needs_emulator_on(&self, target: &str) -> bool {
        self.platform(target)
            .is_some_and(|platform| !platform.is_host() && self.expectations_on(platform).any(Expectation::runs_code))
    }

    pub(crate) fn platform(&self, target: &str) -> Option<&'static Platform> {
        self.platforms.iter().copied().find(|platform| platform.name == target)
    }

    /// The steps that are taken on a target, without their `On`, each with its index in the file.
    pub(crate) fn steps_on(&self, platform: &Platform) -> impl Iterator<Item = (usize, &Step)> {
        let taken = self.scenario.steps.iter().enumerate().filter(move |(_, step)| is_taken_on(step, platform));
        taken.map(|(index, step)| (index, step.action()))
    }

    pub(crate) fn expectations_on(&self, platform: &Platform) -> impl Iterator<Item = &Expectation> {
        self.steps_on(platform).filter_map(|(_, step)| step.expectation())
    }

    /// The words that tell a target from the scenario's others in a message.
    fn mention(&self, platform: &Platform) -> String {
        if self.platforms.len() > 1 { format!(" on {}", platform.name) } else { String::new() }
    }

    pub(crate) fn source(&self) -> Result<Source, Error> {
        let inline = |extension, text| Source::new(format!("input.{extension}"), without_indent(text));
        match &self.scenario.input {
            Input::Ir(text) => Ok(inline("ll", text)),
            Input::Mir(text) => Ok(inline("mir", text)),
            Input::File(name) => Source::read(self.path.parent().unwrap_or(Path::new(".")).join(name)),
        }
    }

    /// An error that points at a step.
    pub(crate) fn error_at_step(&self, platform: &Platform, step: usize, message: &str) -> Error {
        let message = format!("step {}{}: {message}", step + 1, self.mention(platform));
        error_at(&self.path, &self.text, self.step_spans[step].start, message)
    }
}

pub(crate) fn is_taken_on(step: &Step, platform: &Platform) -> bool {
    match step {
        Step::On(targets, _) => targets.iter().any(|target| Platform::named(target) == Ok(platform)),
        _ => true,
    }
}

fn platforms_of(scenario: &Scenario) -> Result<Vec<&'static Platform>, String> {
    match (&scenario.target, &scenario.targets) {
        (Some(target), None) => platforms_named(std::slice::from_ref(target)),
        (None, Some(targets)) => platforms_named(targets),
        _ => Err("a scenario has either `target` or `targets`".to_owned()),
    }
}

fn platforms_named(targets: &[String]) -> Result<Vec<&'static Platform>, String> {
    if targets.is_empty() {
        return Err("the list of targets is empty".to_owned());
    }
    let mut platforms = Vec::new();
    for target in targets {
        let platform = Platform::named(target)?;
        if platforms.contains(&platform) {
            return Err(format!("the target `{}` is listed twice", platform.name));
        }
        platforms.push(platform);
    }
    Ok(platforms)
}

/// A step that no target takes would never be checked.
fn check_targets_of(step: &Step, platforms: &[&Platform]) -> Result<(), String> {
    let Step::On(targets, action) = step else { return Ok(()) };
    if matches!(**action, Step::On(..)) {
        return Err("one `On` can't hold another".to_owned());
    }
    match platforms_named(targets)?.into_iter().find(|named| !platforms.contains(named)) {
        Some(stranger) => Err(format!("`{}` is not among the scenario's targets", stranger.name)),
        None => Ok(()),
    }
}

fn error_at(path: &Path, text: &str, offset: usize, message: String) -> Error {
    Error::from_fault(Fault::input(TextOffset(offset as u32), message), &Source::new(path.to_string_lossy(), text))
}

fn offset_of(position: ron::error::Position, text: &str) -> usize {
    let line_start: usize = text.split_inclusive('\n').take(position.line - 1).map(str::len).sum();
    line_start + text[line_start..].chars().take(position.col - 1).map(char::len_utf8).sum::<usize>()
}

fn complaint(error: &ron::Error) -> String {
    match error {
        ron::Error::NoSuchStructField { expected, found, .. } => unknown_name("field", found, expected),
        ron::Error::NoSuchEnumVariant { expected, found, outer } => {
            let kind = match outer.as_deref() {
                Some(kind @ ("Step" | "Expectation" | "Stage" | "Input" | "Level")) => kind.to_lowercase(),
                _ => "choice".to_owned(),
            };
            unknown_name(&kind, found, expected)
        }
        other => other.to_string(),
    }
}

/// Inline text without the indentation that all its lines share.
fn without_indent(text: &str) -> String {
    let indent = |line: &str| line.bytes().take_while(|byte| b" \t".contains(byte)).count();
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    text.lines().flat_map(|line| [&line[shared.min(indent(line))..], "\n"]).collect()
}
