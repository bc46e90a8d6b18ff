//! Runs a scenario on each of its targets, and holds what it finds to the expectations.

use clew_systems::{Error, Source};

use crate::bless::{self, Corrections};
use crate::execute::Platform;
use crate::file::ScenarioFile;
use crate::format::{Expectation, Step};
use crate::observe::{observe, observe_error};
use crate::play::{Player, Stop};

/// What to do about an expectation that doesn't hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Fail.
    Check,
    /// Rewrite it in the file, and go on. `Contains` and `Lacks` still fail: they have no right answer to offer.
    Bless,
}

/// How a scenario ended.
#[derive(Debug)]
pub enum Verdict {
    /// Every expectation held.
    Passed,
    /// This many expectations were rewritten.
    Blessed(usize),
    /// The code couldn't be run, for this reason. Every other expectation held.
    Skipped(String),
    /// A step failed.
    Failed {
        /// Names the file and the step.
        error: Error,
        /// A diff, the function, or the compiler's error.
        details: String,
        /// Whether the fault is Clew's rather than the scenario's.
        is_internal: bool,
    },
}

/// What the steps so far have come to, on all targets.
#[derive(Default)]
struct Tally {
    corrections: Corrections,
    missing_tool: Option<String>,
}

/// Judges the steps on one target.
struct Judge<'run> {
    file: &'run ScenarioFile,
    platform: &'static Platform,
    mode: Mode,
    tally: &'run mut Tally,
}

impl ScenarioFile {
    /// Takes the steps on each target in turn, with the verifier on.
    pub fn run(&self, mode: Mode) -> Verdict {
        self.run_on(&self.platforms, mode)
    }

    /// Takes the steps on one of its [targets](Self::targets) alone.
    pub fn check_on(&self, target: &str) -> Verdict {
        match self.platform(target) {
            Some(platform) => self.run_on(&[platform], Mode::Check),
            None => failure(Error::new(format!("`{target}` is not among the scenario's targets")), String::new()),
        }
    }

    fn run_on(&self, platforms: &[&'static Platform], mode: Mode) -> Verdict {
        let mut tally = Tally::default();
        for &platform in platforms {
            if let Err(verdict) = (Judge { file: self, platform, mode, tally: &mut tally }).play() {
                return verdict;
            }
        }
        if !tally.corrections.is_empty()
            && let Err(error) = bless::rewrite(self, &tally.corrections)
        {
            return failure(error, String::new());
        }
        match tally.missing_tool {
            Some(tool) => Verdict::Skipped(format!("running the code needs {tool}, which is not installed")),
            None if tally.corrections.is_empty() => Verdict::Passed,
            None => Verdict::Blessed(tally.corrections.len()),
        }
    }
}

impl Judge<'_> {
    fn play(&mut self) -> Result<(), Verdict> {
        let file = self.file;
        let steps: Vec<(usize, &Step)> = file.steps_on(self.platform).collect();
        // Every target has an expectation, and so a step.
        let (first, _) = steps[0];
        let source = file.source().map_err(|error| self.failure_at(first, error.message(), String::new()))?;
        let mut player = match Player::start(file, self.platform, &source) {
            Ok(player) => player,
            Err(error) => return self.judge_error(&error, &source, first, &steps),
        };
        for (taken, &(index, step)) in steps.iter().enumerate() {
            let outcome = match step {
                Step::Expect(expected) => match observe(&mut player, expected) {
                    Ok(actual) => Ok(self.judge(index, expected, actual, || player.session.mir())?),
                    Err(Stop::Refused(error)) => return Err(self.unexpected(&error, index)),
                    Err(stop) => Err(stop),
                },
                action => player.take(action),
            };
            match outcome {
                Ok(()) => {}
                Err(Stop::Refused(error)) => return self.judge_error(&error, &source, index, &steps[taken + 1..]),
                Err(Stop::MissingTool(tool)) => self.tally.missing_tool = Some(tool),
                Err(Stop::Misstep(message)) => {
                    let (message, details) = message.split_once('\n').unwrap_or((&message, ""));
                    return Err(self.failure_at(index, message, details.to_owned()));
                }
            }
        }
        Ok(())
    }

    /// An error ends a scenario, so all that may remain is one step that expects it.
    fn judge_error(
        &mut self,
        error: &Error,
        source: &Source,
        failed_step: usize,
        remaining: &[(usize, &Step)],
    ) -> Result<(), Verdict> {
        let [(index, Step::Expect(expected @ Expectation::Error { message, at })), rest @ ..] = remaining else {
            return Err(self.unexpected(error, failed_step));
        };
        if error.is_internal() {
            return Err(self.unexpected(error, failed_step));
        }
        self.judge(*index, expected, observe_error(error, source, message, at.as_deref()), String::new)?;
        match rest.first() {
            Some(&(next, _)) => Err(self.failure_at(next, "no step can follow an error", String::new())),
            None => Ok(()),
        }
    }

    fn judge(
        &mut self,
        index: usize,
        expected: &Expectation,
        actual: Expectation,
        mir: impl FnOnce() -> String,
    ) -> Result<(), Verdict> {
        if actual == *expected {
            return Ok(());
        }
        let (message, details) = match &actual {
            Expectation::Contains(text) => (format!("the function contains `{text}`"), mir()),
            Expectation::Lacks(text) => (format!("the function doesn't contain `{text}`"), mir()),
            _ if self.mode == Mode::Bless => {
                self.tally.corrections.entry(index).or_default().push((self.platform, actual));
                return Ok(());
            }
            _ => ("the expectation doesn't hold".to_owned(), diff(expected, &actual)),
        };
        Err(self.failure_at(index, &message, details))
    }

    fn unexpected(&self, error: &Error, index: usize) -> Verdict {
        let at_step =
            self.file.error_at_step(self.platform, index, "Clew gave an error that the scenario doesn't expect");
        Verdict::Failed { error: at_step, details: error.render(false), is_internal: error.is_internal() }
    }

    fn failure_at(&self, index: usize, message: &str, details: String) -> Verdict {
        failure(self.file.error_at_step(self.platform, index, message), details)
    }
}

fn failure(error: Error, details: String) -> Verdict {
    Verdict::Failed { error, details, is_internal: false }
}

fn diff(expected: &Expectation, actual: &Expectation) -> String {
    let (expected, actual) = (bless::spread(expected) + "\n", bless::spread(actual) + "\n");
    similar::TextDiff::from_lines(&expected, &actual).unified_diff().header("expected", "actual").to_string()
}
