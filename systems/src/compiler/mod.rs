//! The driver: reads a module, runs its functions through the pipeline in parallel, and writes the result.

mod batch;
mod explain;
mod names;
mod pool;
mod runner;
mod session;

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

pub use batch::{Batch, BatchFile, BatchOutcome};
use clew_engine::{Fault, GlobalId, Pipeline, Stage, SystemEntry};
pub use names::Names;
pub use pool::Pool;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
pub(crate) use runner::Runner;
pub use session::Session;

use crate::compiled::CompiledFunction;
use crate::diagnose::Warnings;
use crate::module::Module;
use crate::read::mir::{MirFile, is_mir};
use crate::report::{FunctionReport, Report};
use crate::{Emit, Error, Options, Source, Timings, Warning, pipeline, read, write};

/// Compiles modules with one set of options and systems, on the current rayon pool.
#[derive(Clone)]
pub struct Compiler {
    options: Arc<Options>,
    pipeline: Pipeline,
}

/// What a compilation produced.
#[derive(Debug)]
pub struct Output {
    /// The object, or the text that [`Options::emit`] asks for.
    pub bytes: Vec<u8>,
    /// What the input asks to be warned of, in the order of its text.
    pub warnings: Vec<Warning>,
    /// Where the time went.
    pub timings: Timings,
    /// Freed with the rest, so that a program that is about to exit can skip that.
    _module: Arc<dyn Any + Send + Sync>,
}

/// What has been read of a source before any function is taken.
pub(crate) struct Input {
    module: Arc<Module>,
    mir: Option<MirFile>,
    options: Arc<Options>,
    /// What the workers have found so far.
    warnings: Mutex<Warnings>,
}

impl Compiler {
    /// A compiler with Clew's own systems.
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options), pipeline: pipeline::standard() }
    }

    /// Adds a system of your own, after the others of its stage.
    pub fn add_system(&mut self, system: SystemEntry) -> &mut Self {
        self.pipeline.add(system);
        self
    }

    /// Compiles one module of IR or MIR. The bytes never depend on the number of threads.
    pub fn compile(&self, source: &Source) -> Result<Output, Error> {
        self.try_compile(source).map_err(|fault| Error::from_fault(fault, source))
    }

    fn try_compile(&self, source: &Source) -> Result<Output, Fault> {
        let mut timings = Timings::default();
        let input = timings.measure("read", "module", || self.read(source))?;
        let bytes = match self.options.emit {
            Emit::Object => {
                let functions =
                    self.each_function(&input, input.module.definitions(), &mut timings, compile_function)?;
                write::write_object(&input.module, &self.options, functions, &mut timings, None)?
            }
            Emit::Mir => self.emit_mir(&input, &mut timings)?,
            Emit::Ron => self.emit_report(&input, &mut timings)?,
        };
        let warnings = input.warnings.into_inner().unwrap_or_else(PoisonError::into_inner).placed_in(source);
        Ok(Output { bytes, warnings, timings, _module: input.module })
    }

    fn read(&self, source: &Source) -> Result<Input, Fault> {
        read::require_text(source)?;
        let (mir, module) = if is_mir(source) {
            MirFile::read(source, &self.options).map(|(mir, module)| (Some(mir), module))?
        } else if self.options.start_after.is_some() {
            return Err(misuse("--start-after needs MIR, and this is IR"));
        } else {
            (None, read::read_module(source, &self.options)?)
        };
        Ok(Input { module: Arc::new(module), mir, options: self.options.clone(), warnings: Mutex::default() })
    }

    fn emit_mir(&self, input: &Input, timings: &mut Timings) -> Result<Vec<u8>, Fault> {
        let last = self.options.stop_after.unwrap_or(Stage::Finish);
        if last > Stage::Finish {
            return Err(misuse("MIR can't state a function after `finish`"));
        }
        let documents = self.each_function(input, input.module.definitions(), timings, |runner| {
            if runner.stage() > last {
                let message =
                    format!("the function has been through `{}`, so it can't stop after `{last}`", runner.stage());
                return Err(Fault::input(runner.position(), message));
            }
            runner.run_through(last)?;
            let context = runner.context();
            Ok(write::mir::function_text(&runner.function(), &context, last))
        })?;
        let ir = input.mir.as_ref().map_or(0..input.module.source.text().len(), |mir| mir.ir.clone());
        let documents: Vec<String> = documents.into_iter().map(|(_, text)| text).collect();
        Ok(timings.measure("write", "mir", || write::mir::module_text(&input.module, ir, &documents)))
    }

    fn emit_report(&self, input: &Input, timings: &mut Timings) -> Result<Vec<u8>, Fault> {
        let functions = self.each_function(input, input.module.definitions(), timings, |runner| {
            Ok(FunctionReport::of(&compile_function(runner)?, &runner.context()))
        })?;
        let functions = functions.into_iter().map(|(_, report)| report).collect();
        let target = input.module.target.description().triple.to_owned();
        timings.measure("write", "ron", || Report { version: Report::VERSION, target, functions }.to_ron())
    }

    /// Runs `work` on some functions, large ones first so that none is left running alone at the end. The outcomes
    /// are in source order, and the fault is that of the first function to have one.
    fn each_function<Outcome: Send>(
        &self,
        input: &Input,
        functions: impl Iterator<Item = GlobalId>,
        timings: &mut Timings,
        work: impl Fn(&mut Runner) -> Result<Outcome, Fault> + Sync,
    ) -> Result<Vec<(GlobalId, Outcome)>, Fault> {
        let mut queue: Vec<GlobalId> = functions.collect();
        let size = |id| input.module.global(id).as_function().and_then(|function| Some(function.body.as_ref()?.len()));
        queue.sort_by_key(|&id| size(id));
        let workers = rayon::current_num_threads().min(queue.len());
        let queue = Mutex::new(queue);
        let next = || queue.lock().ok()?.pop();
        let drain = |_| {
            // In a batch the other threads are busy, so the queue is often empty by now, and a world is costly.
            let (mut runner, mut outcomes) = (None, Vec::new());
            while let Some(id) = next() {
                let runner = runner.get_or_insert_with(|| Runner::unwatched(&self.pipeline));
                outcomes.push((id, runner.begin(input, id).and_then(|()| work(runner))));
                if let Some(found) = runner.take_warnings() {
                    input.warnings.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
                }
            }
            (outcomes, runner.map(Runner::into_timings).unwrap_or_default())
        };
        let mut outcomes = Vec::new();
        for (some, time) in (0..workers).into_par_iter().map(drain).collect::<Vec<_>>() {
            outcomes.extend(some);
            timings.merge(time);
        }
        outcomes.sort_unstable_by_key(|(id, _)| *id);
        outcomes.into_iter().map(|(id, outcome)| Ok((id, outcome?))).collect()
    }
}

fn compile_function(runner: &mut Runner) -> Result<CompiledFunction, Fault> {
    runner.run_through(Stage::Collect)?;
    Ok(runner.take_compiled())
}

/// A request that makes no sense for the input, at no one place in it.
fn misuse(message: impl Into<String>) -> Fault {
    Fault { message: message.into(), text: None, is_internal: false }
}
