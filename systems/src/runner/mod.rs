//! A worker: one world and its schedules, which take one function after another through the stages.

mod schedules;

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy_ecs::prelude::{Schedule, World};
use clew_collect::{Reasons, Warnings};
use clew_engine::{BudgetNotes, Fault, Function, GlobalId, Stage, TextOffset, Timings};
use clew_machine::compiled::{CompiledFunction, Placement, Sections};
use clew_machine::{BranchHints, Definition, Options, Subtarget};
use clew_optimise::{Callees, Leads, Workshop};
use clew_passes::analysis::Verification;
use clew_read::Declarations;
use schedules::{Failure, Progress};

use crate::input::Input;
use crate::names::Names;
use crate::pipeline::Pipeline;

/// A world that has had more entities took far longer to use than to make, and writing the object can use its memory.
const MAX_KEPT_ENTITIES: u32 = 1 << 10;

pub(crate) struct Runner {
    pipeline: Arc<Pipeline>,
    world: World,
    /// By stage.
    schedules: [Schedule; Stage::ALL.len()],
    /// The turn of the system that runs next.
    next: usize,
    /// The last stage that the function has been through.
    stage: Stage,
    /// The stage that `Progress::stage_start` is about.
    entered: Option<Stage>,
    /// Where a fault is that has no place of its own.
    position: TextOffset,
    /// Whether the function came from MIR or was edited by hand, so that a broken invariant may be the user's doing.
    is_foreign: bool,
    /// A panic may have left anything in the world, so the next function gets a new one.
    has_panicked: bool,
    starting_time: Duration,
    notes: Vec<String>,
}

impl Runner {
    pub fn new(pipeline: &Arc<Pipeline>, input: &Input) -> Self {
        let start = Instant::now();
        let mut world = World::new();
        Function::create(&mut world, &[]);
        let times = vec![Duration::ZERO; pipeline.systems.len()];
        world.insert_resource(Progress {
            verifies: input.options.verify,
            is_timed: true,
            times,
            ..Progress::default()
        });
        world.insert_resource(Options::clone(&input.options));
        world.insert_resource(input.declarations.clone());
        world.insert_resource(input.callees.clone());
        world.init_resource::<Workshop>();
        world.init_resource::<Leads>();
        world.init_resource::<BranchHints>();
        world.init_resource::<BudgetNotes>();
        world.init_resource::<Warnings>();
        pipeline.additions.for_each_world.iter().for_each(|prepare| prepare(&mut world));
        Self {
            pipeline: pipeline.clone(),
            world,
            schedules: Stage::ALL.map(|stage| schedules::build(pipeline, stage)),
            next: 0,
            stage: Stage::Load,
            entered: None,
            position: TextOffset::default(),
            is_foreign: false,
            has_panicked: false,
            starting_time: start.elapsed(),
            notes: Vec::new(),
        }
    }

    /// Gets ready for the functions of another module.
    pub fn take_up(&mut self, input: &Input, is_timed: bool) {
        self.world.insert_resource(input.declarations.clone());
        self.world.insert_resource(input.callees.clone());
        self.world.resource_mut::<Progress>().is_timed = is_timed;
    }

    /// Lets go of the module, and says whether the world is worth keeping for another.
    pub fn put_down(&mut self) -> bool {
        self.world.remove_resource::<Declarations>();
        self.world.remove_resource::<Callees>();
        self.world.remove_resource::<Definition>();
        self.world.remove_resource::<Names>();
        self.world.remove_resource::<Subtarget>();
        !self.has_panicked && self.world.entities().len() <= MAX_KEPT_ENTITIES
    }

    /// Drops the last function and starts on another: an empty one, or what its MIR says.
    pub fn begin(&mut self, input: &Input, id: GlobalId) -> Result<(), Fault> {
        if self.has_panicked {
            *self = Self::new(&self.pipeline, input);
        }
        let start = Instant::now();
        let subtarget = Subtarget::of(&input.module, id, &input.options);
        let definition = Definition { module: input.module.clone(), id };
        let document = input.mir.as_ref().and_then(|mir| Some((mir, mir.position(id)?)));
        (self.next, self.stage, self.entered, self.is_foreign) = (0, Stage::Load, None, document.is_some());
        self.position = document.map_or(definition.global().position, |(_, position)| position);
        let opcodes = subtarget.machine.opcodes;
        self.world.insert_resource(Sections::new(subtarget.machine.pointer.bytes() as u8));
        self.world.insert_resource(Placement::default());
        *self.world.resource_mut::<Leads>() = Leads::default();
        self.world.insert_resource(subtarget);
        self.world.insert_resource(Names(definition.clone()));
        self.world.insert_resource(definition);
        self.world.insert_resource(CompiledFunction::default());
        self.guard("load", |runner| {
            Function::create(&mut runner.world, opcodes);
            runner.pipeline.additions.for_each_function.iter().for_each(|prepare| prepare(&mut runner.world));
            if let Some((mir, _)) = document {
                let (subtarget, definition) = (runner.subtarget(), runner.definition());
                let stage = mir.load(&mut runner.function(), &subtarget, &definition, &input.options)?;
                (runner.stage, runner.next) = (stage, runner.pipeline.end_of(stage));
            }
            Ok(())
        })?;
        self.starting_time += start.elapsed();
        Ok(())
    }

    pub fn pipeline(&self) -> &Arc<Pipeline> {
        &self.pipeline
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn position(&self) -> TextOffset {
        self.position
    }

    /// The turn of the system that runs next.
    pub fn next(&self) -> usize {
        self.next
    }

    pub fn subtarget(&self) -> Subtarget {
        self.world.resource::<Subtarget>().clone()
    }

    pub fn definition(&self) -> Definition {
        self.world.resource::<Definition>().clone()
    }

    pub fn function(&mut self) -> Function<'_> {
        Function::of(&mut self.world)
    }

    /// Runs the first system, unless the function came from MIR.
    pub fn load(&mut self) -> Result<(), Fault> {
        self.run_up_to(1)
    }

    /// Runs the systems that are still to run, up to the end of `stage`.
    pub fn run_through(&mut self, stage: Stage) -> Result<(), Fault> {
        self.run_up_to(self.pipeline.end_of(stage))?;
        self.stage = self.stage.max(stage);
        Ok(())
    }

    /// Runs the systems that are still to run before that turn.
    pub fn run_up_to(&mut self, end: usize) -> Result<(), Fault> {
        while self.next < end {
            let stage = self.pipeline.systems[self.next].stage;
            let stage_end = self.pipeline.end_of(stage);
            self.run_schedule(stage, self.next..end.min(stage_end))?;
            self.next = end.min(stage_end);
            if self.next == stage_end {
                self.stage = stage;
            }
        }
        Ok(())
    }

    /// Runs one system out of its turn.
    pub fn run_early_or_again(&mut self, turn: usize) -> Result<(), Fault> {
        self.is_foreign = true;
        self.run_schedule(self.pipeline.systems[turn].stage, turn..turn + 1)
    }

    /// Lets `edit` change the function, and verifies what it leaves.
    pub fn edit<Outcome>(&mut self, edit: impl FnOnce(&mut Function) -> Outcome) -> Result<Outcome, Fault> {
        const EDITOR: &str = "edit";
        self.is_foreign = true;
        Function::announce(&mut self.world, EDITOR.into());
        self.guard(EDITOR, |runner| {
            let mut function = runner.function();
            let verification = Verification::before(&function);
            let outcome = edit(&mut function);
            verification.after(&function, false).map_err(|fault| Fault { is_internal: false, ..fault })?;
            Ok(outcome)
        })
    }

    pub fn take_compiled(&mut self) -> CompiledFunction {
        for note in take(&mut self.world.resource_mut::<BudgetNotes>().0) {
            self.notes.push(format!("{}: {note}", self.definition().global().display_name()));
        }
        self.world.remove_resource::<Reasons>();
        let mut compiled = take(&mut *self.world.resource_mut::<CompiledFunction>());
        compiled.pieces = self.world.resource_mut::<Sections>().take_pieces();
        if !compiled.pieces.is_empty() {
            // A piece may name a symbol that was declared after encoding.
            compiled.externals = self.function().tables().externals.to_vec();
        }
        compiled.tighten();
        compiled
    }

    pub fn take_warnings(&mut self) -> Warnings {
        take(&mut *self.world.resource_mut::<Warnings>())
    }

    /// Those since the last time that this was asked, unless they weren't wanted.
    pub fn take_timings(&mut self) -> Option<Timings> {
        let (starting_time, notes) = (take(&mut self.starting_time), take(&mut self.notes));
        let progress = self.world.resource_mut::<Progress>().into_inner();
        if !progress.is_timed {
            return None;
        }
        let mut timings = Timings::default();
        timings.add(Stage::Load.name(), "start_function", starting_time);
        for (system, time) in self.pipeline.systems.iter().zip(&mut progress.times) {
            timings.add(system.stage.name(), system.name.clone(), take(time));
        }
        notes.into_iter().for_each(|note| timings.note(note));
        Some(timings)
    }

    /// Runs some of the systems of a stage.
    fn run_schedule(&mut self, stage: Stage, turns: Range<usize>) -> Result<(), Fault> {
        let is_entering = self.entered < Some(stage);
        self.entered = self.entered.max(Some(stage));
        let now = self.world.increment_change_tick();
        let mut progress = self.world.resource_mut::<Progress>();
        progress.turns = turns;
        if is_entering {
            progress.stage_start = now;
        }
        // The systems catch their own panics, which leaves those of run conditions.
        self.guard("a run condition", |runner| {
            runner.schedules[stage as usize].run(&mut runner.world);
            Ok(())
        })?;
        match self.world.resource_mut::<Progress>().failure.take() {
            Some((turn, failure)) => Err(self.blame(&self.pipeline.systems[turn].name.clone(), failure)),
            None => Ok(()),
        }
    }

    /// Runs `work` as if it were a system of that name.
    fn guard<Outcome>(
        &mut self,
        system: &str,
        work: impl FnOnce(&mut Self) -> Result<Outcome, Fault>,
    ) -> Result<Outcome, Fault> {
        Failure::of(|| work(self)).map_err(|failure| self.blame(system, failure))
    }

    /// Gives a failure a place and a culprit.
    fn blame(&mut self, system: &str, failure: Failure) -> Fault {
        // A system that checks what it is given may find the user at fault. A panic never shows that.
        let (fault, may_be_given) = match failure {
            Failure::Fault(fault) => (fault, self.is_foreign),
            Failure::Panic(message) => {
                self.has_panicked = true;
                (Fault::internal(message), false)
            }
        };
        let definition = self.definition();
        let function = definition.global().display_name();
        let message = match (fault.is_internal, may_be_given) {
            (false, _) => fault.message,
            (true, false) => format!("internal fault in system `{system}` on function `{function}`: {fault}"),
            (true, true) => format!("system `{system}` can't work on function `{function}` as it is given: {fault}"),
        };
        Fault { message, text: fault.text.or(Some(self.position)), is_internal: fault.is_internal && !may_be_given }
    }
}

pub(crate) fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
