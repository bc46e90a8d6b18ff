//! The driver: reads a module, runs its functions through the pipeline in parallel, and writes the result.

mod runner;

use std::any::Any;
use std::sync::{Arc, Mutex};

use clew_engine::{Fault, GlobalId, Pipeline, Stage, SystemEntry};
use rayon::iter::{IntoParallelIterator, ParallelIterator};
pub(crate) use runner::Runner;

use crate::context::Context;
use crate::module::Module;
use crate::report::{FunctionReport, Report};
use crate::{Emit, Error, Options, Source, Timings, pipeline, read, write};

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
    /// Where the time went.
    pub timings: Timings,
    /// Freed with the rest, so that a program that is about to exit can skip that.
    _module: Arc<dyn Any + Send + Sync>,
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

    /// Compiles one module. The bytes never depend on the number of threads.
    pub fn compile(&self, source: &Source) -> Result<Output, Error> {
        self.try_compile(source).map_err(|fault| Error::from_fault(fault, source))
    }

    fn try_compile(&self, source: &Source) -> Result<Output, Fault> {
        let mut timings = Timings::default();
        let module = Arc::new(timings.measure("read", "module", || read::read_module(source, &self.options))?);
        let bytes = match self.options.emit {
            Emit::Object => {
                let functions = self.each_function(&module, &mut timings, |runner| {
                    runner.run_through(Stage::Collect)?;
                    Ok(runner.take_compiled())
                })?;
                write::write_object(&module, &self.options, functions, &mut timings)?
            }
            Emit::Mir => {
                let stage = self.options.stop_after.unwrap_or(Stage::Finish);
                let functions = self.each_function(&module, &mut timings, |runner| {
                    runner.run_through(stage)?;
                    let context = runner.context();
                    Ok(write::mir::function_text(&runner.function(), &context, stage))
                })?;
                let functions: Vec<String> = functions.into_iter().map(|(_, text)| text).collect();
                write::mir::module_text(&module, 0..source.text().len(), &functions)
            }
            Emit::Ron => {
                let functions = self.each_function(&module, &mut timings, |runner| {
                    runner.run_through(Stage::Collect)?;
                    Ok(FunctionReport::of(&runner.take_compiled(), &runner.context()))
                })?;
                let functions = functions.into_iter().map(|(_, report)| report).collect();
                let target = module.target.description().triple.to_owned();
                Report { version: Report::VERSION, target, functions }.to_ron()?
            }
        };
        Ok(Output { bytes, timings, _module: module })
    }

    /// Runs `work` on every function, large ones first so that none is left running alone at the end. The outcomes
    /// are in source order, and the fault is that of the first function to have one.
    fn each_function<Outcome: Send>(
        &self,
        module: &Arc<Module>,
        timings: &mut Timings,
        work: impl Fn(&mut Runner) -> Result<Outcome, Fault> + Sync,
    ) -> Result<Vec<(GlobalId, Outcome)>, Fault> {
        let mut queue: Vec<GlobalId> = module.definitions().collect();
        let size = |id| module.global(id).as_function().and_then(|function| Some(function.body.as_ref()?.len()));
        queue.sort_by_key(|&id| size(id));
        let workers = rayon::current_num_threads().min(queue.len());
        let queue = Mutex::new(queue);
        let next = || queue.lock().ok()?.pop();
        let drain = |_| {
            let (mut runner, mut outcomes) = (Runner::new(&self.pipeline), Vec::new());
            while let Some(id) = next() {
                runner.begin(Context::new(module, &self.options, id));
                outcomes.push((id, work(&mut runner)));
            }
            (outcomes, runner.into_timings())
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
