//! Takes a scenario's steps.

use clew_engine::{Entity, Position};
use clew_systems::{Compiler, Error, Options, Session, Source};

use crate::execute::{Execution, Mishap};
use crate::format::{Expectation, Level, Pick, Place, RelocationModel, Step};
use crate::observe::{listing, observe_error};
use crate::spelling::unknown_name;
use crate::{ScenarioFile, bless};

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

/// Why a step didn't end as usual.
pub(crate) enum Stop {
    /// The compiler's error, which the next step may expect.
    Refused(Error),
    /// The step makes no sense here.
    Misstep(String),
    MissingTool(String),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

pub(crate) struct Player<'file> {
    file: &'file ScenarioFile,
    pub session: Session,
}

/// What the steps so far have come to.
struct Tally<'file> {
    file: &'file ScenarioFile,
    mode: Mode,
    blessed: Vec<(usize, Expectation)>,
    missing_tool: Option<String>,
}

impl ScenarioFile {
    /// Takes the steps, with the verifier on.
    pub fn run(&self, mode: Mode) -> Verdict {
        let mut tally = Tally { file: self, mode, blessed: Vec::new(), missing_tool: None };
        let source = self.source().map_err(|error| failure(self.error_at_step(0, error.message()), String::new()));
        if let Err(verdict) = source.and_then(|source| tally.play(&source)) {
            return verdict;
        }
        let written = if tally.blessed.is_empty() { Ok(()) } else { bless::rewrite(self, &tally.blessed) };
        match (written, tally.missing_tool, tally.blessed.len()) {
            (Err(error), ..) => failure(error, String::new()),
            (_, Some(tool), _) => Verdict::Skipped(format!("running the code needs {tool}, which is not installed")),
            (_, _, 0) => Verdict::Passed,
            (_, _, count) => Verdict::Blessed(count),
        }
    }

    fn options(&self) -> Options {
        let (settings, mut options) = (&self.scenario.options, Options::default());
        options.target = Some(self.platform.triple.to_owned());
        options.level = match settings.level {
            Level::O0 => clew_systems::Level::O0,
            Level::O2 => clew_systems::Level::O2,
        };
        options.relocation_model = match settings.relocation_model {
            RelocationModel::Pic => clew_systems::RelocationModel::Pic,
            RelocationModel::Static => clew_systems::RelocationModel::Static,
        };
        options.start_after = settings.start_after;
        options.outline = settings.outline;
        options.call_graph_section = settings.call_graph_section;
        options.deopt_in_registers = settings.deopt_in_registers;
        options.verify = true;
        options
    }
}

impl Tally<'_> {
    fn play(&mut self, source: &Source) -> Result<(), Verdict> {
        let file = self.file;
        let mut player = match Compiler::new(file.options()).open(source, file.scenario.function.as_deref()) {
            Ok(session) => Player { file, session },
            Err(error) => return self.judge_error(&error, source, 0),
        };
        for (index, step) in file.scenario.steps.iter().enumerate() {
            match (player.take(step), step) {
                (Ok(Some(actual)), Step::Expect(expected)) => {
                    self.judge(index, expected, actual, || player.session.mir())?
                }
                (Ok(_), _) => {}
                (Err(Stop::Refused(error)), Step::Expect(_)) => return Err(self.unexpected(&error, index)),
                (Err(Stop::Refused(error)), _) => return self.judge_error(&error, source, index + 1),
                (Err(Stop::MissingTool(tool)), _) => self.missing_tool = Some(tool),
                (Err(Stop::Misstep(message)), _) => {
                    let (message, details) = message.split_once('\n').unwrap_or((&message, ""));
                    return Err(failure(file.error_at_step(index, message), details.to_owned()));
                }
            }
        }
        Ok(())
    }

    /// An error ends a scenario, so the step at `index` must expect it and be the last.
    fn judge_error(&mut self, error: &Error, source: &Source, index: usize) -> Result<(), Verdict> {
        match &self.file.scenario.steps[index..] {
            [Step::Expect(expected @ Expectation::Error { message, at }), rest @ ..] if !error.is_internal() => {
                self.judge(index, expected, observe_error(error, source, message, at.as_deref()), String::new)?;
                let unreachable = || self.file.error_at_step(index + 1, "no step can follow an error");
                if rest.is_empty() { Ok(()) } else { Err(failure(unreachable(), String::new())) }
            }
            _ => Err(self.unexpected(error, index.saturating_sub(1))),
        }
    }

    fn unexpected(&self, error: &Error, index: usize) -> Verdict {
        let at_step = self.file.error_at_step(index, "Clew gave an error that the scenario doesn't expect");
        Verdict::Failed { error: at_step, details: error.render(false), is_internal: error.is_internal() }
    }

    fn judge(
        &mut self,
        index: usize,
        expected: &Expectation,
        actual: Expectation,
        mir: impl FnOnce() -> String,
    ) -> Result<(), Verdict> {
        let (message, details) = match &actual {
            _ if actual == *expected => return Ok(()),
            Expectation::Contains(text) => (format!("the function contains `{text}`"), mir()),
            Expectation::Lacks(text) => (format!("the function doesn't contain `{text}`"), mir()),
            _ if self.mode == Mode::Bless => {
                self.blessed.push((index, actual));
                return Ok(());
            }
            _ => ("the expectation doesn't hold".to_owned(), diff(expected, &actual)),
        };
        Err(failure(self.file.error_at_step(index, &message), details))
    }
}

impl Player<'_> {
    /// Takes one step. For an expectation, gives what is true instead of judging.
    fn take(&mut self, step: &Step) -> Result<Option<Expectation>, Stop> {
        match step {
            Step::Expect(expected) => return self.observe(expected).map(Some),
            Step::RunThrough(stage) => self.session.run_through(*stage)?,
            Step::RunUpTo(system) => self.check_system(system).map(|()| self.session.run_up_to(system))??,
            Step::Run(system) => self.check_system(system).map(|()| self.session.run_system(system))??,
            Step::Erase(pick) => {
                let entity = self.pick(pick)?;
                self.session.edit(|function| function.erase(entity))?;
            }
            Step::Replace(pick, text) => {
                let (entity, new) = (self.pick(pick)?, self.session.parse_instruction(text)?);
                self.session.edit(|function| function.replace(entity, new))?;
            }
            Step::Insert(place, text) => {
                let ((position, neighbour), new) = (self.place(place)?, self.session.parse_instruction(text)?);
                self.session.edit(|function| function.insert(position, new, function.location(neighbour)))?;
            }
            Step::Duplicate(pick, place) => {
                let (entity, (position, _)) = (self.pick(pick)?, self.place(place)?);
                self.session.edit(|function| function.duplicate(entity, position))?;
            }
            Step::Move(pick, place) => {
                let (entity, (position, _)) = (self.pick(pick)?, self.place(place)?);
                self.session.edit(|function| function.move_to(entity, position))?;
            }
            Step::Number(pick) => {
                let entity = self.pick(pick)?;
                self.session.edit(|function| function.request_number(entity))?;
            }
        }
        Ok(None)
    }

    pub(crate) fn execute(&mut self) -> Result<Execution, Stop> {
        self.file.platform.execute(&self.session.object()?, &self.file.scenario).map_err(|mishap| match mishap {
            Mishap::MissingTool(tool) => Stop::MissingTool(tool),
            Mishap::Failed(message) => Stop::Misstep(message),
        })
    }

    pub(crate) fn expects_exit_status(&self) -> bool {
        self.file.scenario.expectations().any(|expectation| matches!(expectation, Expectation::ExitStatus(_)))
    }

    fn check_system(&self, name: &str) -> Result<(), Stop> {
        let known: Vec<&str> = self.session.systems().collect();
        if known.contains(&name) { Ok(()) } else { Err(Stop::Misstep(unknown_name("system", name, &known))) }
    }

    fn pick(&mut self, pick: &Pick) -> Result<Entity, Stop> {
        let mut containing = |text: &str| -> Vec<Entity> {
            let instructions = self.session.instructions().into_iter();
            instructions.filter(|(_, line)| line.contains(text)).map(|(entity, _)| entity).collect()
        };
        let candidates = match pick {
            Pick::With(text) => containing(text),
            Pick::Nth(index, text) => Vec::from_iter(containing(text).get(*index).copied()),
            Pick::Call(index) => Vec::from_iter(self.session.inspect(|function| function.calls().nth(*index))),
            Pick::Numbered(number) => Vec::from_iter(self.session.inspect(|function| function.numbered(*number))),
        };
        if let [only] = candidates[..] {
            return Ok(only);
        }
        let listing = listing(&mut self.session).join("\n");
        Err(Stop::Misstep(format!("{pick:?} must name one instruction, and names {}\n{listing}", candidates.len())))
    }

    /// A position, and the instruction that it is next to.
    fn place(&mut self, place: &Place) -> Result<(Position, Entity), Stop> {
        match place {
            Place::Before(pick) => self.pick(pick).map(|entity| (Position::Before(entity), entity)),
            Place::After(pick) => self.pick(pick).map(|entity| (Position::After(entity), entity)),
        }
    }
}

fn failure(error: Error, details: String) -> Verdict {
    Verdict::Failed { error, details, is_internal: false }
}

fn diff(expected: &Expectation, actual: &Expectation) -> String {
    let (expected, actual) = (bless::spread(expected) + "\n", bless::spread(actual) + "\n");
    similar::TextDiff::from_lines(&expected, &actual).unified_diff().header("expected", "actual").to_string()
}
