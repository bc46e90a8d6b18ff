//! Takes one function at a time through the systems, and does the observing: timing, verifying, naming faults.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clew_engine::{Fault, Function, GlobalId, Pipeline, Stage, SystemEntry, TextOffset, Worker, verify};

use super::{Input, Names};
use crate::analysis::FlagReadings;
use crate::compiled::CompiledFunction;
use crate::context::{Context, CurrentContext};
use crate::diagnose::Warnings;
use crate::timings::BudgetNotes;
use crate::{Timings, pipeline};

pub(crate) struct Runner {
    pipeline: Pipeline,
    worker: Worker,
    /// The place in the pipeline of the system that runs next.
    next: usize,
    /// The last stage that the function has been through.
    stage: Stage,
    /// Where a fault is that has no place of its own.
    position: TextOffset,
    /// Whether the function came from MIR or was edited by hand, so that a broken invariant may be the user's doing.
    is_foreign: bool,
    times: Vec<Duration>,
    starting_time: Duration,
    notes: Vec<String>,
    has_panicked: bool,
    /// Whether the world holds nothing but a finished function, if that.
    is_tidy: bool,
    verifies: bool,
    optimises: bool,
}

impl Runner {
    pub fn new(pipeline: &Pipeline) -> Self {
        Self {
            pipeline: pipeline.clone(),
            worker: Worker::new(pipeline),
            next: 0,
            stage: Stage::Load,
            position: TextOffset::default(),
            is_foreign: false,
            times: vec![Duration::ZERO; pipeline.systems().len()],
            starting_time: Duration::ZERO,
            notes: Vec::new(),
            has_panicked: false,
            is_tidy: false,
            verifies: false,
            optimises: false,
        }
    }

    /// A runner for whole functions, whose world no user will look at.
    pub fn unwatched(pipeline: &Pipeline) -> Self {
        Self { is_tidy: true, ..Self::new(pipeline) }
    }

    /// Drops the last function and starts on another: an empty one, or what its MIR says.
    pub fn begin(&mut self, input: &Input, id: GlobalId) -> Result<(), Fault> {
        let start = Instant::now();
        if std::mem::take(&mut self.has_panicked) {
            self.worker = Worker::new(&self.pipeline);
        }
        let context = Arc::new(Context::new(&input.module, &input.options, id));
        let document = input.mir.as_ref().and_then(|mir| Some((mir, mir.position(id)?)));
        // A user's system may query the world, and a function that failed may have left anything there.
        let recycles = std::mem::take(&mut self.is_tidy) && pipeline::is_standard(&self.pipeline);
        *self.worker.start_function(context.machine.opcodes, recycles).resource_mut() = CompiledFunction::default();
        self.worker.world.insert_resource(CurrentContext(context.clone()));
        self.worker.world.insert_resource(Names(context.clone()));
        (self.verifies, self.optimises) = (input.options.verify, context.optimises());
        (self.next, self.stage, self.is_foreign) = (0, Stage::Load, document.is_some());
        self.position = document.map_or(context.global().position, |(_, position)| position);
        if let Some((mir, _)) = document {
            let stage = self.guard("load", |runner| mir.load(&mut runner.function(), &context))?;
            (self.next, self.stage) = (self.pipeline.systems().partition_point(|it| it.stage <= stage), stage);
        }
        self.starting_time += start.elapsed();
        Ok(())
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn position(&self) -> TextOffset {
        self.position
    }

    /// The place in the pipeline of the system that runs next.
    pub fn next(&self) -> usize {
        self.next
    }

    pub fn context(&self) -> Arc<Context> {
        self.worker.world.resource::<CurrentContext>().0.clone()
    }

    pub fn function(&mut self) -> Function<'_> {
        Function::of(&mut self.worker.world)
    }

    /// Runs the systems that are still to run, up to the end of `stage`.
    pub fn run_through(&mut self, stage: Stage) -> Result<(), Fault> {
        self.run_up_to(self.pipeline.systems().partition_point(|system| system.stage <= stage))?;
        self.stage = self.stage.max(stage);
        Ok(())
    }

    /// Runs the systems that are still to run before the one at that place in the pipeline.
    pub fn run_up_to(&mut self, end: usize) -> Result<(), Fault> {
        while self.next < end {
            self.run_system(self.next)?;
            self.next += 1;
            let systems = self.pipeline.systems();
            if systems.get(self.next).is_none_or(|next| next.stage != systems[self.next - 1].stage) {
                self.stage = systems[self.next - 1].stage;
            }
        }
        Ok(())
    }

    /// Runs one system out of its turn.
    pub fn run_early_or_again(&mut self, index: usize) -> Result<(), Fault> {
        self.is_foreign = true;
        self.run_system(index)
    }

    /// Lets `edit` change the function, and verifies what it leaves.
    pub fn edit<Outcome>(&mut self, edit: impl FnOnce(&mut Function) -> Outcome) -> Result<Outcome, Fault> {
        const EDITOR: &str = "edit";
        self.is_foreign = true;
        self.worker.announce(EDITOR.into());
        self.guard(EDITOR, |runner| {
            let flags = runner.flag_readings();
            let outcome = edit(&mut runner.function());
            runner.verify(flags, false).map(|()| outcome).map_err(|fault| Fault { is_internal: false, ..fault })
        })
    }

    pub fn take_compiled(&mut self) -> CompiledFunction {
        self.is_tidy = true;
        let notes = std::mem::take(&mut self.worker.world.get_resource_or_init::<BudgetNotes>().0);
        let context = self.context();
        self.notes.extend(notes.iter().map(|note| format!("{}: {note}", context.global().display_name())));
        std::mem::take(&mut *self.worker.world.resource_mut::<CompiledFunction>())
    }

    pub fn take_warnings(&mut self) -> Option<Warnings> {
        self.worker.world.remove_resource()
    }

    pub fn into_timings(self) -> Timings {
        let mut timings = Timings::default();
        timings.add(Stage::Load.name(), "start_function", self.starting_time);
        for (system, time) in self.pipeline.systems().iter().zip(self.times) {
            timings.add(system.stage.name(), system.name.clone(), time);
        }
        self.notes.into_iter().for_each(|note| timings.note(note));
        timings
    }

    fn run_system(&mut self, index: usize) -> Result<(), Fault> {
        let SystemEntry { name, only_optimises, .. } = &self.pipeline.systems()[index];
        if *only_optimises && !self.optimises {
            return Ok(());
        }
        let name = name.clone();
        self.guard(&name, |runner| {
            let flags = runner.verifies.then(|| runner.flag_readings());
            let start = Instant::now();
            runner.worker.run(index)?;
            runner.times[index] += start.elapsed();
            match flags {
                Some(flags) => runner.verify(flags, pipeline::is_own_system(&name)),
                None => Ok(()),
            }
        })
    }

    fn flag_readings(&mut self) -> FlagReadings {
        let target = self.context().target;
        FlagReadings::of(&self.function(), target)
    }

    /// Runs the verifier, given what the readers of flags found before the change.
    fn verify(&mut self, flags: FlagReadings, keeps_meaning: bool) -> Result<(), Fault> {
        let target = self.context().target;
        let function = self.function();
        verify(&function)?;
        flags.check(&function, target, keeps_meaning)
    }

    /// Runs `work`, turning a panic into a fault, and giving every fault a place and a culprit.
    fn guard<Outcome>(
        &mut self,
        system: &str,
        work: impl FnOnce(&mut Self) -> Result<Outcome, Fault>,
    ) -> Result<Outcome, Fault> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self)));
        self.has_panicked |= outcome.is_err();
        // A system that checks what it is given may find the user at fault. A panic never shows that.
        let may_be_given = self.is_foreign && outcome.is_ok();
        outcome.unwrap_or_else(|payload| Err(Fault::internal(panic_message(&*payload)))).map_err(|fault| {
            let context = self.context();
            let function = context.global().display_name();
            let message = match (fault.is_internal, may_be_given) {
                (false, _) => fault.message,
                (true, false) => format!("internal fault in system `{system}` on function `{function}`: {fault}"),
                (true, true) => {
                    format!("system `{system}` can't work on function `{function}` as it is given: {fault}")
                }
            };
            Fault { message, text: fault.text.or(Some(self.position)), is_internal: fault.is_internal && !may_be_given }
        })
    }
}

pub(super) fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
