//! One function, taken through the pipeline a step at a time.

use clew_emit::report::FunctionReport;
use clew_engine::{Entity, Fault, Function, Instruction, Stage, Timings};
use clew_machine::compiled::CompiledFunction;
use clew_module::{Error, Source};

use super::explain::{compile_and_draft, write_with_omissions};
use super::{Compiler, compile_function};
use crate::explain;
use crate::explain::{Draft, InputLines};
use crate::input::{Input, error_in};
use crate::runner::Runner;

/// A function that can be looked at and edited between systems. [`Compiler::open`] starts one.
pub struct Session {
    compiler: Compiler,
    source: Source,
    input: Input,
    runner: Runner,
    /// What it came to, once it has been through every stage.
    outcome: Option<Outcome>,
}

struct Outcome {
    report: FunctionReport,
    /// Until they are turned into `written`.
    unwritten: Option<(CompiledFunction, Draft)>,
    written: Option<(Vec<u8>, explain::Function)>,
}

impl Compiler {
    /// Loads the function of that name, or else the first that the module defines.
    pub fn open(&self, source: &Source, function: Option<&str>) -> Result<Session, Error> {
        let open = || {
            let input = Input::read(source, &self.options)?;
            let is_wanted = |&id: &_| function.is_none_or(|name| *input.module.global(id).name == *name.as_bytes());
            let id = input.module.definitions().find(is_wanted).ok_or_else(|| {
                Fault::refusal(format!(
                    "the module defines no function{}",
                    function.map_or_else(String::new, |it| format!(" `{it}`"))
                ))
            })?;
            let mut runner = Runner::new(&self.pipeline()?, &input);
            runner.begin(&input, id)?;
            runner.run_through(Stage::Load)?;
            explain::prepare(&mut runner.function());
            Ok(Session { compiler: self.clone(), source: source.clone(), input, runner, outcome: None })
        };
        open().map_err(|fault| error_in(source, fault))
    }
}

impl Session {
    /// The last stage that the function has been through.
    pub fn stage(&self) -> Stage {
        self.runner.stage()
    }

    /// The name of each system, in order.
    pub fn systems(&self) -> impl Iterator<Item = &str> {
        self.runner.pipeline().systems.iter().map(|system| &*system.name)
    }

    /// Runs the systems that are still to run, up to the end of `stage`.
    pub fn run_through(&mut self, stage: Stage) -> Result<(), Error> {
        self.attempt(|session| match session.stage() {
            reached if reached > stage => {
                Err(Fault::refusal(format!("the function has already been through `{reached}`")))
            }
            _ => session.runner.run_through(stage),
        })
    }

    /// Runs the systems that are still to run before the next one of that name.
    pub fn run_up_to(&mut self, system: &str) -> Result<(), Error> {
        self.attempt(|session| match session.place_of(system)? {
            place if place < session.runner.next() => Err(Fault::refusal(format!("the turn of `{system}` has passed"))),
            place => session.runner.run_up_to(place),
        })
    }

    /// Runs one system of the current stage or an earlier one. Unless it was the next, its own turn is unaffected.
    pub fn run_system(&mut self, system: &str) -> Result<(), Error> {
        self.attempt(|session| {
            session.require_unencoded()?;
            let (place, next) = (session.place_of(system)?, session.runner.next());
            let systems = &session.runner.pipeline().systems;
            match systems.get(next).filter(|next| next.stage < systems[place].stage) {
                Some(pending) => {
                    Err(Fault::refusal(format!("`{system}` can't run before the `{}` stage has", pending.stage)))
                }
                None if place == next => session.runner.run_up_to(place + 1),
                None => session.runner.run_early_or_again(place),
            }
        })
    }

    /// What `look` finds in the function.
    pub fn inspect<Finding>(&mut self, look: impl FnOnce(&Function) -> Finding) -> Finding {
        look(&self.runner.function())
    }

    /// Lets `edit` change the function, and then runs the verifier. Loss records name the culprit `edit`.
    pub fn edit<Finding>(&mut self, edit: impl FnOnce(&mut Function) -> Finding) -> Result<Finding, Error> {
        self.attempt(|session| session.require_unencoded().and_then(|()| session.runner.edit(edit)))
    }

    /// Reads one instruction of MIR, in which values and blocks have the numbers that [`Self::mir`] shows now.
    #[doc(hidden)]
    pub fn parse_instruction(&mut self, text: &str) -> Result<Instruction, Error> {
        let (subtarget, definition, stage) = (self.runner.subtarget(), self.runner.definition(), self.stage());
        let parsed = clew_mir::read::read_instruction(
            text.as_bytes(),
            &mut self.runner.function(),
            &subtarget,
            &definition,
            stage,
        );
        parsed.map_err(|fault| Error::from_fault(fault, &Source::new("instruction", text)))
    }

    /// The function's MIR document, without the module.
    pub fn mir(&mut self) -> String {
        let (subtarget, definition, stage) = (self.runner.subtarget(), self.runner.definition(), self.stage());
        clew_mir::write::function_text(&self.runner.function(), &subtarget, &definition, stage)
    }

    /// Each instruction in layout order, as MIR has it but for its source location.
    #[doc(hidden)]
    pub fn instructions(&mut self) -> Vec<(Entity, String)> {
        let (subtarget, definition) = (self.runner.subtarget(), self.runner.definition());
        clew_mir::write::instruction_texts(&self.runner.function(), &subtarget, &definition)
    }

    /// Runs all that is left to run, and says what was collected.
    pub fn report(&mut self) -> Result<FunctionReport, Error> {
        self.attempt(|session| Ok(session.outcome()?.report.clone()))
    }

    /// Runs all that is left to run, compiles the module's other functions, and merges them into an object.
    pub fn object(&mut self) -> Result<Vec<u8>, Error> {
        self.attempt(|session| Ok(session.written()?.0.clone()))
    }

    /// Does as [`Self::object`] does, and says why variables and arguments of this function are missing from that.
    pub fn explain(&mut self) -> Result<explain::Function, Error> {
        self.attempt(|session| Ok(session.written()?.1.clone()))
    }

    fn written(&mut self) -> Result<&(Vec<u8>, explain::Function), Fault> {
        let own = self.runner.definition().id;
        if let Some((compiled, draft)) = self.outcome()?.unwritten.take() {
            let (others, timings) = (self.input.module.definitions().filter(|&id| id != own), &mut Timings::default());
            let mut functions = self.compiler.each_function(&self.input, others, timings, compile_function)?;
            functions.insert(functions.partition_point(|&(id, _)| id < own), (own, compiled));
            let (object, omissions) = write_with_omissions(&self.input, functions)?;
            self.outcome()?.written = Some((object, draft.finish(&omissions)));
        }
        self.outcome()?.written.as_ref().ok_or_else(|| Fault::refusal("an earlier attempt to write the object failed"))
    }

    fn outcome(&mut self) -> Result<&mut Outcome, Fault> {
        let outcome = match self.outcome.take() {
            Some(outcome) => outcome,
            None => {
                let (compiled, draft) = compile_and_draft(&mut self.runner, &InputLines::of(&self.source))?;
                let report = FunctionReport::of(&compiled, &self.runner.definition());
                Outcome { report, unwritten: Some((compiled, draft)), written: None }
            }
        };
        Ok(self.outcome.insert(outcome))
    }

    /// The place of the next system of that name, or else of the last that has run.
    fn place_of(&self, system: &str) -> Result<usize, Fault> {
        let places = || self.systems().enumerate().filter(|(_, name)| *name == system).map(|(place, _)| place);
        let place = places().find(|&place| place >= self.runner.next()).or_else(|| places().last());
        place.ok_or_else(|| Fault::refusal(format!("no system is called `{system}`")))
    }

    fn require_unencoded(&self) -> Result<(), Fault> {
        if self.stage() < Stage::Encode { Ok(()) } else { Err(Fault::refusal("the function has already been encoded")) }
    }

    fn attempt<Finding>(&mut self, work: impl FnOnce(&mut Self) -> Result<Finding, Fault>) -> Result<Finding, Error> {
        work(self).map_err(|fault| error_in(&self.source, fault))
    }
}
