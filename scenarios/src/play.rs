//! Takes the steps that run systems and edit functions, on one target.

use clew_engine::{CallSiteInfo, Entity, Function, Position, Symbol};
use clew_systems::{Compiler, Error, Names, Options, Session, Source};

use crate::execute::{Execution, Mishap, Platform};
use crate::file::ScenarioFile;
use crate::format::{Expectation, Level, Pick, Place, RelocationModel, Settings, Step};
use crate::spelling::unknown_name;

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
    platform: &'static Platform,
    pub session: Session,
    erased_calls: Vec<Call>,
}

/// What tells whether a new call stands for one that was erased.
#[derive(PartialEq)]
struct Call {
    caller: Symbol,
    /// `None` for an indirect call.
    callee: Option<String>,
}

impl Call {
    fn of(function: &Function, info: &CallSiteInfo) -> Self {
        let names = Names::of(function);
        Self { caller: names.own_symbol(), callee: info.callee.map(|callee| names.symbol(function, callee)) }
    }
}

impl<'file> Player<'file> {
    pub fn start(file: &'file ScenarioFile, platform: &'static Platform, source: &Source) -> Result<Self, Error> {
        let compiler = Compiler::new(options(&file.scenario.options, platform));
        let session = compiler.open(source, file.scenario.function.as_deref())?;
        Ok(Self { file, platform, session, erased_calls: Vec::new() })
    }

    /// Takes a step that is no expectation.
    pub fn take(&mut self, step: &Step) -> Result<(), Stop> {
        match step {
            Step::On(..) | Step::Expect(_) => unreachable!("the judge deals with these"),
            Step::Function(name) => self.session.switch_to(name)?,
            Step::RunThrough(stage) => self.session.run_through(*stage)?,
            Step::RunUpTo(system) => {
                self.check_system(system)?;
                self.session.run_up_to(system)?;
            }
            Step::Run(system) => {
                self.check_system(system)?;
                self.session.run_system(system)?;
            }
            Step::Erase(pick) => self.erase(pick)?,
            Step::Replace(pick, text) => {
                let entity = self.pick(pick)?;
                let new = self.session.parse_instruction(text)?.instruction;
                self.session.edit(|function| function.replace(entity, new))?;
            }
            Step::Insert(place, text) => self.insert(place, text)?,
            Step::Duplicate(pick, place) => {
                let entity = self.pick(pick)?;
                let (position, _) = self.place(place)?;
                self.session.edit(|function| function.duplicate(entity, position))?;
            }
            Step::Move(pick, place) => {
                let entity = self.pick(pick)?;
                let (position, _) = self.place(place)?;
                self.session.edit(|function| function.move_to(entity, position))?;
            }
            Step::Number(pick) => {
                let entity = self.pick(pick)?;
                self.session.edit(|function| function.request_number(entity))?;
            }
        }
        Ok(())
    }

    fn erase(&mut self, pick: &Pick) -> Result<(), Stop> {
        let entity = self.pick(pick)?;
        self.session.edit(|function| {
            if let Some(info) = function.call_site(entity) {
                self.erased_calls.push(Call::of(function, info));
            }
            function.erase(entity);
        })?;
        Ok(())
    }

    /// A new call gets a fresh record. One that stands for an erased call gets none, and so fails the verifier: a
    /// fresh record would hide that the old one's facts are lost.
    fn insert(&mut self, place: &Place, text: &str) -> Result<(), Stop> {
        let (position, neighbour) = self.place(place)?;
        let parsed = self.session.parse_instruction(text)?;
        self.session.edit(|function| {
            let entity = function.insert(position, parsed.instruction, function.location(neighbour));
            if let Some(info) = parsed.call_site
                && !self.erased_calls.contains(&Call::of(function, &info))
            {
                function.set_call_site(entity, info);
                if let Some(state) = parsed.deopt_state {
                    function.set_deopt_state(entity, state);
                }
            }
        })?;
        Ok(())
    }

    pub fn execute(&mut self) -> Result<Execution, Stop> {
        self.platform.execute(&self.session.object()?, &self.file.scenario).map_err(|mishap| match mishap {
            Mishap::MissingTool(tool) => Stop::MissingTool(tool),
            Mishap::Failed(message) => Stop::Misstep(message),
        })
    }

    pub fn expects_exit_status(&self) -> bool {
        self.file.expectations_on(self.platform).any(|expectation| matches!(expectation, Expectation::ExitStatus(_)))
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

/// The instructions, with a label for each block if there are several.
pub(crate) fn listing(session: &mut Session) -> Vec<String> {
    let mut texts = session.instructions().into_iter().map(|(_, text)| text);
    let sizes: Vec<usize> =
        session.inspect(|function| function.blocks().map(|block| function.instructions(block).count()).collect());
    let mut lines = Vec::new();
    for (number, &size) in sizes.iter().enumerate() {
        if sizes.len() > 1 {
            lines.push(format!("bb.{number}:"));
        }
        lines.extend(texts.by_ref().take(size));
    }
    lines
}

fn options(settings: &Settings, platform: &Platform) -> Options {
    let mut options = Options::default();
    options.target = Some(platform.triple.to_owned());
    options.level = match settings.level {
        Level::O0 => clew_systems::Level::O0,
        Level::O2 => clew_systems::Level::O2,
    };
    options.relocation_model = match settings.relocation_model {
        RelocationModel::Pic => clew_systems::RelocationModel::Pic,
        RelocationModel::Static => clew_systems::RelocationModel::Static,
    };
    options.optimise = settings.optimise;
    options.keep_variables = settings.keep_variables;
    options.start_after = settings.start_after;
    options.outline = settings.outline;
    options.call_graph_section = settings.call_graph_section;
    options.deopt_in_registers = settings.deopt_in_registers;
    options.verify = true;
    options
}
