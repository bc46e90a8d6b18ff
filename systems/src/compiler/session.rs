//! The functions of a module, taken through the pipeline a step at a time.

use std::collections::BTreeMap;

use clew_emit::Omissions;
use clew_emit::report::FunctionReport;
use clew_engine::{Entity, Fault, Function, GlobalId, Stage};
use clew_machine::compiled::CompiledFunction;
use clew_mir::read::ParsedInstruction;
use clew_module::{Error, Source};

use super::explain::{compile_and_draft, write_with_omissions};
use super::{Compiler, compile_function};
use crate::explain;
use crate::explain::{Draft, InputLines};
use crate::input::{Input, error_in};
use crate::runner::Runner;

/// A module whose functions can be looked at and edited between systems. [`Compiler::open`] starts one.
///
/// Its methods are about one function, until [`Self::switch_to`] names another.
pub struct Session {
    compiler: Compiler,
    source: Source,
    input: Input,
    current: OpenFunction,
    /// The other functions that have been current.
    set_aside: BTreeMap<GlobalId, OpenFunction>,
    /// The object, and the debug records that it leaves out.
    written: Option<(Vec<u8>, Omissions)>,
}

/// A function in a world of its own.
struct OpenFunction {
    runner: Runner,
    /// What it came to, once it has been through every stage.
    outcome: Option<Outcome>,
}

struct Outcome {
    report: FunctionReport,
    /// Until it goes into the object.
    compiled: Option<CompiledFunction>,
    /// Until it is turned into `explanation`.
    draft: Option<Draft>,
    explanation: Option<explain::Function>,
}

impl Compiler {
    /// Loads the function of that name, or else the first that the module defines.
    pub fn open(&self, source: &Source, function: Option<&str>) -> Result<Session, Error> {
        let open = || {
            let input = Input::read(source, &self.options)?;
            let current = OpenFunction::load(self, &input, definition_named(&input, function)?)?;
            let (compiler, source) = (self.clone(), source.clone());
            Ok(Session { compiler, source, input, current, set_aside: BTreeMap::new(), written: None })
        };
        open().map_err(|fault| error_in(source, fault))
    }
}

fn definition_named(input: &Input, name: Option<&str>) -> Result<GlobalId, Fault> {
    let mut definitions = input.module.definitions();
    let Some(name) = name else {
        return definitions.next().ok_or_else(|| Fault::refusal("the module defines no function"));
    };
    let found = definitions.find(|&id| *input.module.global(id).name == *name.as_bytes());
    found.ok_or_else(|| Fault::refusal(format!("the module defines no function `{name}`")))
}

impl OpenFunction {
    fn load(compiler: &Compiler, input: &Input, id: GlobalId) -> Result<Self, Fault> {
        let mut runner = Runner::new(&compiler.pipeline()?, input);
        runner.begin(input, id)?;
        runner.load()?;
        explain::prepare(&mut runner.function());
        runner.run_through(Stage::Load)?;
        Ok(Self { runner, outcome: None })
    }

    fn id(&self) -> GlobalId {
        self.runner.definition().id
    }

    /// Runs all that is left to run.
    fn finish(&mut self, source: &Source) -> Result<&mut Outcome, Fault> {
        let outcome = match self.outcome.take() {
            Some(outcome) => outcome,
            None => {
                let (compiled, draft) = compile_and_draft(&mut self.runner, &InputLines::of(source))?;
                let report = FunctionReport::of(&compiled, &self.runner.definition());
                Outcome { report, compiled: Some(compiled), draft: Some(draft), explanation: None }
            }
        };
        Ok(self.outcome.insert(outcome))
    }
}

impl Session {
    /// Turns to another function of the module, which is loaded if it is new. Each keeps its edits and its stage.
    ///
    /// Once there is an [object](Self::object), every function has been through every stage.
    pub fn switch_to(&mut self, function: &str) -> Result<(), Error> {
        self.attempt(|session| {
            let id = definition_named(&session.input, Some(function))?;
            if id == session.current.id() {
                return Ok(());
            }
            let mut next = match session.set_aside.remove(&id) {
                Some(known) => known,
                None => OpenFunction::load(&session.compiler, &session.input, id)?,
            };
            if session.written.is_some() {
                next.finish(&session.source)?;
            }
            let previous = std::mem::replace(&mut session.current, next);
            session.set_aside.insert(previous.id(), previous);
            Ok(())
        })
    }

    /// The last stage that the function has been through.
    pub fn stage(&self) -> Stage {
        self.current.runner.stage()
    }

    /// The name of each system, in order.
    pub fn systems(&self) -> impl Iterator<Item = &str> {
        self.current.runner.pipeline().systems.iter().map(|system| &*system.name)
    }

    /// Runs the systems that are still to run, up to the end of `stage`.
    pub fn run_through(&mut self, stage: Stage) -> Result<(), Error> {
        self.attempt(|session| {
            let reached = session.stage();
            if reached > stage {
                return Err(Fault::refusal(format!("the function has already been through `{reached}`")));
            }
            session.current.runner.run_through(stage)
        })
    }

    /// Runs the systems that are still to run before the next one of that name.
    pub fn run_up_to(&mut self, system: &str) -> Result<(), Error> {
        self.attempt(|session| {
            let turn = session.turn_of(system)?;
            if turn < session.current.runner.next() {
                return Err(Fault::refusal(format!("the turn of `{system}` has passed")));
            }
            session.current.runner.run_up_to(turn)
        })
    }

    /// Runs one system of the current stage or an earlier one. Unless it was the next, its own turn is unaffected.
    pub fn run_system(&mut self, system: &str) -> Result<(), Error> {
        self.attempt(|session| {
            session.require_unencoded()?;
            let turn = session.turn_of(system)?;
            let runner = &mut session.current.runner;
            let systems = &runner.pipeline().systems;
            if let Some(pending) = systems.get(runner.next())
                && pending.stage < systems[turn].stage
            {
                return Err(Fault::refusal(format!("`{system}` can't run before the `{}` stage has", pending.stage)));
            }
            if turn == runner.next() { runner.run_up_to(turn + 1) } else { runner.run_early_or_again(turn) }
        })
    }

    /// What `look` finds in the function.
    pub fn inspect<Finding>(&mut self, look: impl FnOnce(&Function) -> Finding) -> Finding {
        look(&self.current.runner.function())
    }

    /// Lets `edit` change the function, and then runs the verifier. Loss records name the culprit `edit`.
    pub fn edit<Finding>(&mut self, edit: impl FnOnce(&mut Function) -> Finding) -> Result<Finding, Error> {
        self.attempt(|session| session.require_unencoded().and_then(|()| session.current.runner.edit(edit)))
    }

    /// Reads one instruction of MIR, in which values and blocks have the numbers that [`Self::mir`] shows now.
    #[doc(hidden)]
    pub fn parse_instruction(&mut self, text: &str) -> Result<ParsedInstruction, Error> {
        let runner = &mut self.current.runner;
        let (subtarget, definition, stage) = (runner.subtarget(), runner.definition(), runner.stage());
        clew_mir::read::read_instruction(text.as_bytes(), &mut runner.function(), &subtarget, &definition, stage)
            .map_err(|fault| Error::from_fault(fault, &Source::new("instruction", text)))
    }

    /// The function's MIR document, without the module.
    pub fn mir(&mut self) -> String {
        let (subtarget, definition, stage) =
            (self.current.runner.subtarget(), self.current.runner.definition(), self.stage());
        clew_mir::write::function_text(&self.current.runner.function(), &subtarget, &definition, stage)
    }

    /// Each instruction in layout order, as MIR has it but for its source location.
    #[doc(hidden)]
    pub fn instructions(&mut self) -> Vec<(Entity, String)> {
        let (subtarget, definition) = (self.current.runner.subtarget(), self.current.runner.definition());
        clew_mir::write::instruction_texts(&self.current.runner.function(), &subtarget, &definition)
    }

    /// Runs all that is left to run, and says what was collected.
    pub fn report(&mut self) -> Result<FunctionReport, Error> {
        self.attempt(|session| Ok(session.current.finish(&session.source)?.report.clone()))
    }

    /// Runs all that is left to run on every function of the module, and merges them into an object.
    pub fn object(&mut self) -> Result<Vec<u8>, Error> {
        self.attempt(|session| {
            let (object, _) = session.written()?;
            Ok(object.clone())
        })
    }

    /// Does as [`Self::object`] does, and says why variables and arguments of this function are missing from that.
    pub fn explain(&mut self) -> Result<explain::Function, Error> {
        self.attempt(|session| {
            session.written()?;
            let outcome = session.current.finish(&session.source)?;
            if let Some((_, omissions)) = &session.written
                && let Some(draft) = outcome.draft.take()
            {
                outcome.explanation = Some(draft.finish(omissions));
            }
            Ok(outcome.explanation.clone().expect("the draft has become the explanation"))
        })
    }

    fn written(&mut self) -> Result<&(Vec<u8>, Omissions), Fault> {
        let written = match self.written.take() {
            Some(written) => written,
            None => self.write()?,
        };
        Ok(self.written.insert(written))
    }

    fn write(&mut self) -> Result<(Vec<u8>, Omissions), Fault> {
        let current = self.current.id();
        let unopened = self.input.module.definitions().filter(|id| *id != current && !self.set_aside.contains_key(id));
        let mut functions = self.compiler.each_function(&self.input, unopened, None, compile_function)?;
        for function in self.set_aside.values_mut().chain([&mut self.current]) {
            let Some(compiled) = function.finish(&self.source)?.compiled.take() else {
                return Err(Fault::refusal("an earlier attempt to write the object failed"));
            };
            functions.push((function.id(), compiled));
        }
        functions.sort_by_key(|&(id, _)| id);
        write_with_omissions(&self.input, functions)
    }

    /// The turn of the next system of that name, or else of the last that has run.
    fn turn_of(&self, system: &str) -> Result<usize, Fault> {
        let turns = || self.systems().enumerate().filter(|(_, name)| *name == system).map(|(turn, _)| turn);
        let turn = turns().find(|&turn| turn >= self.current.runner.next()).or_else(|| turns().last());
        turn.ok_or_else(|| Fault::refusal(format!("no system is called `{system}`")))
    }

    fn require_unencoded(&self) -> Result<(), Fault> {
        if self.stage() < Stage::Encode { Ok(()) } else { Err(Fault::refusal("the function has already been encoded")) }
    }

    fn attempt<Finding>(&mut self, work: impl FnOnce(&mut Self) -> Result<Finding, Fault>) -> Result<Finding, Error> {
        work(self).map_err(|fault| error_in(&self.source, fault))
    }
}
