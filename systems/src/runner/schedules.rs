//! Makes a bevy schedule of each stage, and wraps each system in what watches it: stopping, timing and verifying.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::{IntoScheduleConfigs, Res, Resource, Schedule, World};
use bevy_ecs::schedule::{LogLevel, ScheduleBuildSettings, ScheduleConfigs, SingleThreadedExecutor};
use bevy_ecs::system::{BoxedSystem, RunSystemError, ScheduleSystem};
use clew_engine::{Fault, Function, Stage, SystemEntry, commit};
use clew_machine::Subtarget;
use clew_machine::compiled::Placement;
use clew_passes::analysis::Verification;

use crate::pipeline::Pipeline;

/// What the runner asks of the schedules, and what they report.
#[derive(Resource, Default)]
pub(super) struct Progress {
    /// The turns that are wanted. Every other system does nothing.
    pub turns: Range<usize>,
    /// When the current stage began. `Added` and `Changed` count from here.
    pub stage_start: Tick,
    pub verifies: bool,
    pub is_timed: bool,
    /// By turn.
    pub times: Vec<Duration>,
    /// The turn of the system that has ended the run, and how.
    pub failure: Option<(usize, Failure)>,
}

pub(super) enum Failure {
    Fault(Fault),
    Panic(String),
}

impl Failure {
    /// Runs `work`, and catches a panic.
    pub fn of<Outcome>(work: impl FnOnce() -> Result<Outcome, Fault>) -> Result<Outcome, Self> {
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(outcome) => outcome.map_err(Self::Fault),
            Err(payload) => Err(Self::Panic(super::panic_message(&*payload).to_owned())),
        }
    }
}

/// The schedule of one stage.
pub(super) fn build(pipeline: &Pipeline, stage: Stage) -> Schedule {
    let mut schedule = Schedule::new(stage);
    schedule.set_executor(SingleThreadedExecutor::new()).set_build_settings(ScheduleBuildSettings {
        ambiguity_detection: LogLevel::Error,
        // Each system's changes are applied as it ends.
        auto_insert_apply_deferred: false,
        ..ScheduleBuildSettings::new()
    });
    let turns = (0..pipeline.systems.len()).filter(|&turn| pipeline.systems[turn].stage == stage);
    let systems = turns.map(|turn| configure(&pipeline.systems[turn], turn, pipeline.is_own[turn]));
    if let Some(chain) = systems.reduce(|earlier, later| (earlier, later).chain()) {
        schedule.add_systems(chain);
    }
    schedule
}

fn configure(entry: &SystemEntry, turn: usize, is_own: bool) -> ScheduleConfigs<ScheduleSystem> {
    let mut watched = Watched { entry: entry.clone(), turn, is_own, instance: None };
    let mut system = (move |world: &mut World| watched.run(world)).into_configs();
    if entry.only_optimises {
        system = system.run_if(|subtarget: Res<Subtarget>| subtarget.optimises);
    }
    entry.instantiate_conditions().for_each(|condition| system.run_if_dyn(condition));
    system
}

struct Watched {
    entry: SystemEntry,
    turn: usize,
    is_own: bool,
    /// Made when it first runs, which many never do in a small module.
    instance: Option<BoxedSystem<(), Result<(), Fault>>>,
}

impl Watched {
    fn run(&mut self, world: &mut World) {
        let progress = world.resource::<Progress>();
        if !progress.turns.contains(&self.turn) || progress.failure.is_some() {
            return;
        }
        let (stage_start, verifies, is_timed) = (progress.stage_start, progress.verifies, progress.is_timed);
        match Failure::of(|| self.run_and_verify(world, stage_start, verifies, is_timed)) {
            Ok(None) => {}
            Ok(Some(time)) => world.resource_mut::<Progress>().times[self.turn] += time,
            Err(failure) => world.resource_mut::<Progress>().failure = Some((self.turn, failure)),
        }
    }

    /// A user's system is verified whenever it edits, since a broken invariant would otherwise be wrong code.
    fn run_and_verify(
        &mut self,
        world: &mut World,
        stage_start: Tick,
        verifies: bool,
        is_timed: bool,
    ) -> Result<Option<Duration>, Fault> {
        Function::announce(world, self.entry.name.clone());
        let verification = (verifies || !self.is_own).then(|| {
            let mut function = Function::of(world);
            function.take_was_edited();
            Verification::before(&function)
        });
        let start = is_timed.then(Instant::now);
        self.run_instance(world, stage_start)?;
        let time = start.map(|start| start.elapsed());
        if let Some(verification) = verification {
            let mut function = Function::of(world);
            let was_edited = function.take_was_edited();
            if was_edited && !self.is_own && !function.world().resource::<Placement>().instructions.is_empty() {
                return Err(Fault::refusal(format!("system `{}` edits code that is already encoded", self.entry.name)));
            }
            if verifies || was_edited {
                verification.after(&function, self.is_own)?;
            }
        }
        Ok(time)
    }

    fn run_instance(&mut self, world: &mut World, stage_start: Tick) -> Result<(), Fault> {
        let system = self.instance.get_or_insert_with(|| {
            let mut system = self.entry.instantiate();
            system.initialize(world);
            system
        });
        system.set_last_run(stage_start);
        let outcome = system.run_without_applying_deferred((), world);
        // Edits first, whatever the order of a user's parameters: a command may name an instruction that they add.
        if !self.is_own {
            commit(world);
        }
        if system.has_deferred() || !self.is_own {
            system.apply_deferred(world);
        }
        match outcome {
            Ok(outcome) => outcome,
            Err(RunSystemError::Skipped(_)) => Ok(()),
            Err(RunSystemError::Failed(error)) => Err(Fault::internal(error.to_string().trim_end())),
        }
    }
}
