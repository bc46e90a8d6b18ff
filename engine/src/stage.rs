//! Stages, and the ordered list of named systems that a worker runs on each function.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use bevy_ecs::system::{BoxedSystem, IntoSystem, RunSystemError};
use bevy_ecs::world::World;
use serde::{Deserialize, Serialize};

use crate::hooks::Indexes;
use crate::{Fault, Function, OpcodeInfo};

/// A phase of compilation. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// Spawns the function's blocks and generic instructions.
    Load,
    /// Legalises types and operations, and applies the calling convention.
    Lower,
    /// Improves generic instructions: constants, address modes, compare with branch.
    Combine,
    /// Rewrites generic opcodes into the target's.
    Select,
    /// Folds loads and stores into their users.
    Fold,
    /// Erases dead instructions and unreachable blocks.
    Erase,
    /// Assigns registers and spill slots.
    Allocate,
    /// Lays out the frame and the blocks, and expands what is left of pseudo instructions.
    Finish,
    /// Produces bytes and relocations.
    Encode,
    /// Gathers debug, unwind and call records.
    Collect,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: [Self; 10] = {
        use Stage::*;
        [Load, Lower, Combine, Select, Fold, Erase, Allocate, Finish, Encode, Collect]
    };

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        ["load", "lower", "combine", "select", "fold", "erase", "allocate", "finish", "encode", "collect"]
            [self as usize]
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || format!("no stage is called `{name}`; there are: {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|stage| stage.name() == name).ok_or_else(unknown)
    }
}

type Running = BoxedSystem<(), Result<(), Fault>>;

/// A named system, from which each worker makes an instance of its own.
#[derive(Clone)]
pub struct SystemEntry {
    /// The stage that it belongs to.
    pub stage: Stage,
    /// Its name in timings, loss records and scenarios.
    pub name: Cow<'static, str>,
    /// Whether it is left out at -O0, and for a function that is `optnone`.
    pub only_optimises: bool,
    instantiate: Arc<dyn Fn() -> Running + Send + Sync>,
}

impl SystemEntry {
    /// Any bevy system. It may query components, and despawn instructions through `Commands`.
    pub fn new<Marker>(
        stage: Stage,
        name: impl Into<Cow<'static, str>>,
        system: impl IntoSystem<(), (), Marker> + Clone + Send + Sync + 'static,
    ) -> Self {
        let instantiate = move || -> Running { Box::new(IntoSystem::into_system(system.clone().map(Ok))) };
        Self { stage, name: name.into(), only_optimises: false, instantiate: Arc::new(instantiate) }
    }

    /// An exclusive system that works through the edit API.
    pub fn editing(
        stage: Stage,
        name: impl Into<Cow<'static, str>>,
        edit: impl Fn(&mut Function) -> Result<(), Fault> + Clone + Send + Sync + 'static,
    ) -> Self {
        let instantiate = move || -> Running {
            let edit = edit.clone();
            Box::new(IntoSystem::into_system(move |world: &mut World| edit(&mut Function::of(world))))
        };
        Self { stage, name: name.into(), only_optimises: false, instantiate: Arc::new(instantiate) }
    }
}

/// Systems in the order that they run. The order is total, so nothing about it can be ambiguous.
#[derive(Clone, Default)]
pub struct Pipeline {
    systems: Vec<SystemEntry>,
}

impl Pipeline {
    /// Adds a system after the others of its stage.
    pub fn add(&mut self, system: SystemEntry) -> &mut Self {
        let place = self.systems.partition_point(|other| other.stage <= system.stage);
        self.systems.insert(place, system);
        self
    }

    /// The systems, in order.
    pub fn systems(&self) -> &[SystemEntry] {
        &self.systems
    }
}

/// A world and the instances of a pipeline's systems, reused for one function after another.
pub struct Worker {
    /// The world that holds the function.
    pub world: World,
    systems: Vec<(Cow<'static, str>, Running)>,
}

impl Worker {
    /// A worker with an empty world.
    pub fn new(pipeline: &Pipeline) -> Self {
        let mut world = World::new();
        let instance = |entry: &SystemEntry| {
            let mut system = (entry.instantiate)();
            system.initialize(&mut world);
            (entry.name.clone(), system)
        };
        let systems = pipeline.systems.iter().map(instance).collect();
        Self { world, systems }
    }

    /// Drops the last function, and starts an empty one. With `recycles` the world keeps earlier entities for
    /// reuse, so every system must work through the edit API and not through queries.
    pub fn start_function(&mut self, target_opcodes: &'static [OpcodeInfo], recycles: bool) -> Function<'_> {
        let start = if recycles { Function::recycle } else { Function::create };
        start(&mut self.world, target_opcodes)
    }

    /// Names whatever edits the function next, for loss records.
    pub fn announce(&mut self, name: Cow<'static, str>) {
        if let Some(body) = self.world.get_resource_mut::<Indexes>().and_then(|it| it.into_inner().body.as_mut()) {
            body.running_system = name;
        }
    }

    /// Runs the system at that place in the pipeline, and applies its commands.
    pub fn run(&mut self, index: usize) -> Result<(), Fault> {
        self.announce(self.systems[index].0.clone());
        match self.systems[index].1.run((), &mut self.world) {
            Ok(outcome) => outcome,
            Err(RunSystemError::Skipped(_)) => Ok(()),
            Err(RunSystemError::Failed(error)) => Err(Fault::internal(error.to_string())),
        }
    }
}
