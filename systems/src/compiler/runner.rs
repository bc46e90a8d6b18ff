//! Takes one function at a time through the systems, and does the observing: timing, verifying, naming faults.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clew_engine::{Fault, Function, Pipeline, Stage, Worker, verify};

use crate::Timings;
use crate::compiled::CompiledFunction;
use crate::context::{Context, CurrentContext};
use crate::timings::BudgetNotes;

pub(crate) struct Runner {
    pipeline: Pipeline,
    worker: Worker,
    /// The place in the pipeline of the system that runs next.
    next: usize,
    times: Vec<Duration>,
    clearing_time: Duration,
    notes: Vec<String>,
    has_panicked: bool,
}

impl Runner {
    pub fn new(pipeline: &Pipeline) -> Self {
        Self {
            pipeline: pipeline.clone(),
            worker: Worker::new(pipeline),
            next: 0,
            times: vec![Duration::ZERO; pipeline.systems().len()],
            clearing_time: Duration::ZERO,
            notes: Vec::new(),
            has_panicked: false,
        }
    }

    /// Drops the last function and starts on an empty one.
    pub fn begin(&mut self, context: Context) {
        let start = Instant::now();
        if std::mem::take(&mut self.has_panicked) {
            self.worker = Worker::new(&self.pipeline);
        }
        *Function::create(&mut self.worker.world, context.machine.opcodes).resource_mut() = CompiledFunction::default();
        self.worker.world.insert_resource(CurrentContext(Arc::new(context)));
        self.next = 0;
        self.clearing_time += start.elapsed();
    }

    pub fn context(&self) -> Arc<Context> {
        self.worker.world.resource::<CurrentContext>().0.clone()
    }

    pub fn function(&mut self) -> Function<'_> {
        Function::of(&mut self.worker.world)
    }

    /// Runs the systems that are still to run, up to the end of `stage`.
    pub fn run_through(&mut self, stage: Stage) -> Result<(), Fault> {
        while self.pipeline.systems().get(self.next).is_some_and(|system| system.stage <= stage) {
            self.run_system(self.next)?;
            self.next += 1;
        }
        Ok(())
    }

    pub fn take_compiled(&mut self) -> CompiledFunction {
        let notes = std::mem::take(&mut self.worker.world.get_resource_or_init::<BudgetNotes>().0);
        let context = self.context();
        self.notes.extend(notes.iter().map(|note| format!("{}: {note}", context.global().display_name())));
        std::mem::take(&mut *self.worker.world.resource_mut::<CompiledFunction>())
    }

    pub fn into_timings(self) -> Timings {
        let mut timings = Timings::default();
        timings.add(Stage::Load.name(), "clear_world", self.clearing_time);
        for (system, time) in self.pipeline.systems().iter().zip(self.times) {
            timings.add(system.stage.name(), system.name.clone(), time);
        }
        self.notes.into_iter().for_each(|note| timings.note(note));
        timings
    }

    fn run_system(&mut self, index: usize) -> Result<(), Fault> {
        let context = self.context();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let start = Instant::now();
            self.worker.run(index)?;
            self.times[index] += start.elapsed();
            if context.options.verify { verify(&self.function()) } else { Ok(()) }
        }));
        self.has_panicked |= outcome.is_err();
        outcome.unwrap_or_else(|payload| Err(Fault::internal(panic_message(&*payload)))).map_err(|mut fault| {
            if fault.is_internal {
                let (system, function) = (&self.pipeline.systems()[index].name, context.global().display_name());
                fault.message = format!("internal fault in system `{system}` on function `{function}`: {fault}");
            }
            fault.text = fault.text.or(Some(context.global().position));
            fault
        })
    }
}

fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
