//! The driver: reads a module, runs its functions through the pipeline in parallel, and writes the result.

mod batch;
mod explain;
mod needed;
mod pool;
mod session;
mod workers;

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

pub use batch::{Batch, BatchFile, BatchOutcome};
use bevy_ecs::observer::IntoObserver;
use bevy_ecs::resource::Resource;
use clew_emit::report::{FunctionReport, Report};
use clew_engine::{Fault, GlobalId, Stage, SystemEntry, Timings};
use clew_machine::compiled::CompiledFunction;
use clew_machine::{Emit, Options};
use clew_module::{Error, Source, Warning};
use needed::Needed;
pub use pool::Pool;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
pub use session::Session;
use workers::Workers;

use crate::input::{Input, error_in};
use crate::pipeline::{Additions, Pipeline};
use crate::runner::Runner;

/// The least size of all bodies for which threads are worth waking: bytes of text or bitcode, or built operations.
const PARALLEL_BODY_SIZE: usize = 256;

/// Compiles modules with one set of options and systems, on the current rayon pool. It keeps its workers from one module
/// to the next, and clones share them.
#[derive(Clone)]
pub struct Compiler {
    options: Arc<Options>,
    additions: Additions,
    workers: Arc<Workers>,
}

/// What a compilation produced.
#[derive(Debug)]
pub struct Output {
    /// The object, or the text that [`Options::emit`] asks for.
    pub bytes: Vec<u8>,
    /// What the input asks to be warned of, in the order of its text.
    pub warnings: Vec<Warning>,
    /// A line for each function, in the format of `-fstack-usage`, if [`Options::stack_usage`] asks for that.
    pub stack_usage: Option<String>,
    /// Where the time went.
    pub timings: Timings,
    /// Freed with the rest, so that a program that is about to exit can skip that.
    _module: Arc<dyn Any + Send + Sync>,
}

impl Compiler {
    /// A compiler with Clew's own systems.
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options), additions: Additions::default(), workers: Arc::default() }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// One with the same systems.
    pub(crate) fn with_options(self, options: Options) -> Self {
        Self { additions: self.additions, ..Self::new(options) }
    }

    /// Adds a system of your own. Unless it names a neighbour, it runs after the others of its stage.
    pub fn add_system(&mut self, system: SystemEntry) -> &mut Self {
        self.additions_mut().systems.push(system);
        self
    }

    /// Gives your systems a resource. Each function starts with a new clone of it, so that the output can't depend on
    /// which functions share a worker. Put what must outlive a function behind an `Arc`.
    pub fn insert_resource(&mut self, resource: impl Resource + Clone) -> &mut Self {
        self.additions_mut().for_each_function.push(Arc::new(move |world| world.insert_resource(resource.clone())));
        self
    }

    /// Adds a bevy observer to the world of each worker.
    pub fn add_observer<Marker>(&mut self, observer: impl IntoObserver<Marker> + Clone + Sync) -> &mut Self {
        self.additions_mut().for_each_world.push(Arc::new(move |world| _ = world.add_observer(observer.clone())));
        self
    }

    /// The workers so far lack whatever is added.
    fn additions_mut(&mut self) -> &mut Additions {
        self.workers = Arc::default();
        &mut self.additions
    }

    fn pipeline(&self) -> Result<Arc<Pipeline>, Fault> {
        self.workers.pipeline(&self.additions, self.options.optimise)
    }

    pub(crate) fn read(&self, source: &Source) -> Result<Input, Fault> {
        Input::read(source, &self.options)
    }

    /// All that the object needs, in source order.
    pub(crate) fn compile_functions(
        &self,
        input: &Input,
        timings: Option<&mut Timings>,
    ) -> Result<Vec<(GlobalId, CompiledFunction)>, Fault> {
        self.each_needed_function(input, timings, compile_function, |compiled| compiled)
    }

    /// Runs `work`, in whose outcome `code_in` finds the compiled function, on all that the object needs.
    fn each_needed_function<Outcome: Send>(
        &self,
        input: &Input,
        mut timings: Option<&mut Timings>,
        work: impl Fn(&mut Runner) -> Result<Outcome, Fault> + Sync,
        code_in: fn(&Outcome) -> &CompiledFunction,
    ) -> Result<Vec<(GlobalId, Outcome)>, Fault> {
        if !self.options.optimise {
            return self.each_function(input, input.module.definitions(), timings, &work);
        }
        let (mut needed, mut outcomes) = (Needed::of(&input.module, &self.options), Vec::new());
        while let Some(wave) = needed.take_wave() {
            let compiled = self.each_function(input, wave.into_iter(), timings.as_deref_mut(), &work)?;
            compiled.iter().for_each(|(_, outcome)| needed.add_named_by(code_in(outcome)));
            outcomes.extend(compiled);
        }
        outcomes.sort_unstable_by_key(|&(id, _)| id);
        Ok(outcomes)
    }

    /// Compiles one module of IR or MIR. The bytes never depend on the number of threads.
    pub fn compile(&self, source: &Source) -> Result<Output, Error> {
        self.compile_and_pause(source, || {})
    }

    /// Likewise, for a program that tends its allocator: `pause` runs when most of what the functions needed has been
    /// freed, and the object is yet to be written.
    #[doc(hidden)]
    pub fn compile_and_pause(&self, source: &Source, pause: fn()) -> Result<Output, Error> {
        self.try_compile(source, pause).map_err(|fault| error_in(source, fault))
    }

    fn try_compile(&self, source: &Source, pause: fn()) -> Result<Output, Fault> {
        let mut timings = Timings::default();
        let input = timings.measure("read", "module", || self.read(source))?;
        let (module, options) = (input.module.clone(), &*self.options);
        let (bytes, stack_usage, warnings) = match options.emit {
            Emit::Mir => (self.emit_mir(&input, &mut timings)?, None, input.take_warnings()),
            Emit::Ron => (self.emit_report(&input, &mut timings)?, None, input.take_warnings()),
            emit => {
                let functions = self.compile_functions(&input, Some(&mut timings))?;
                let stack_usage = options.stack_usage.then(|| clew_emit::stack_usage(&module, &functions));
                let warnings = input.take_warnings();
                drop(input);
                pause();
                let bytes = match emit {
                    Emit::Assembly => clew_emit::write_assembly(&module, options, functions, &mut timings)?,
                    _ => clew_emit::write_object(&module, options, functions, &mut timings, None)?,
                };
                (bytes, stack_usage, warnings)
            }
        };
        Ok(Output { bytes, stack_usage, warnings, timings, _module: module })
    }

    fn emit_mir(&self, input: &Input, timings: &mut Timings) -> Result<Vec<u8>, Fault> {
        let last = self.options.stop_after.unwrap_or(Stage::Finish);
        if last > Stage::Finish {
            return Err(Fault::refusal("MIR can't state a function after `finish`"));
        }
        if last == Stage::Load && self.options.optimise {
            return Err(Fault::refusal("with the optimiser, MIR can't state a function before `optimise`"));
        }
        let documents = self.each_function(input, input.module.definitions(), Some(timings), |runner| {
            if runner.stage() > last {
                let message =
                    format!("the function has been through `{}`, so it can't stop after `{last}`", runner.stage());
                return Err(Fault::input(runner.position(), message));
            }
            runner.run_through(last)?;
            let (subtarget, definition) = (runner.subtarget(), runner.definition());
            Ok(clew_mir::write::function_text(&runner.function(), &subtarget, &definition, last))
        })?;
        let ir = input.mir.as_ref().map_or(0..input.module.source.text().len(), |mir| mir.ir.clone());
        let documents: Vec<String> = documents.into_iter().map(|(_, text)| text).collect();
        Ok(timings.measure("write", "mir", || clew_mir::write::module_text(&input.module, ir, &documents)))
    }

    fn emit_report(&self, input: &Input, timings: &mut Timings) -> Result<Vec<u8>, Fault> {
        let functions = self.each_function(input, input.module.definitions(), Some(timings), |runner| {
            Ok(FunctionReport::of(&compile_function(runner)?, &runner.definition()))
        })?;
        let functions = functions.into_iter().map(|(_, report)| report).collect();
        let target = input.module.target.description().triple.to_owned();
        timings.measure("write", "ron", || Report::new(target, functions).to_ron())
    }

    /// Runs `work` on some functions, large ones first so that none is left running alone at the end. The outcomes
    /// are in source order, and the fault is that of the first function to have one.
    fn each_function<Outcome: Send>(
        &self,
        input: &Input,
        functions: impl Iterator<Item = GlobalId>,
        mut timings: Option<&mut Timings>,
        work: impl Fn(&mut Runner) -> Result<Outcome, Fault> + Sync,
    ) -> Result<Vec<(GlobalId, Outcome)>, Fault> {
        let mut queue: Vec<GlobalId> = functions.collect();
        let size = |id| input.module.global(id).as_function().and_then(|function| Some(function.body.as_ref()?.len()));
        queue.sort_by_key(|&id| size(id));
        let pipeline = self.pipeline()?;
        let count = queue.len();
        let size_in_all: usize = queue.iter().filter_map(|&id| size(id)).sum();
        let is_timed = timings.is_some();
        let queue = Mutex::new(queue);
        let next = || queue.lock().ok()?.pop();
        let drain = |_| {
            // In a batch the other threads are busy, so the queue is often empty by now, and a world is costly.
            let (mut runner, mut outcomes) = (None, Vec::new());
            while let Some(id) = next() {
                let runner = runner.get_or_insert_with(|| self.workers.take(&pipeline, input, is_timed));
                outcomes.push((id, runner.begin(input, id).and_then(|()| work(runner))));
            }
            let Some(mut runner) = runner else { return (outcomes, None) };
            input.warnings.lock().unwrap_or_else(PoisonError::into_inner).extend(runner.take_warnings());
            let time = runner.take_timings();
            self.workers.give_back(runner);
            (outcomes, time)
        };
        // Waking the pool takes longer than a small module does.
        let is_small = count == 1 || size_in_all < PARALLEL_BODY_SIZE;
        let shares = if is_small {
            vec![drain(0)]
        } else {
            (0..rayon::current_num_threads().min(count)).into_par_iter().map(drain).collect()
        };
        let mut outcomes = Vec::new();
        for (some, time) in shares {
            outcomes.extend(some);
            if let (Some(timings), Some(time)) = (&mut timings, time) {
                timings.merge(time);
            }
        }
        outcomes.sort_unstable_by_key(|(id, _)| *id);
        outcomes.into_iter().map(|(id, outcome)| Ok((id, outcome?))).collect()
    }
}

fn compile_function(runner: &mut Runner) -> Result<CompiledFunction, Fault> {
    runner.run_through(Stage::Collect)?;
    Ok(runner.take_compiled())
}
