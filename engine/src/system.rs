//! A system as a pipeline lists it: with its stage, its name, and where and when it runs.

use std::borrow::Cow;
use std::sync::Arc;

use bevy_ecs::schedule::{BoxedCondition, SystemCondition};
use bevy_ecs::system::{BoxedSystem, IntoSystem};
use bevy_ecs::world::World;

use crate::{Fault, Function, Stage};

/// Makes a worker's own instance of something.
type Factory<Instance> = Arc<dyn Fn() -> Instance + Send + Sync>;

/// A named system, from which each worker makes an instance of its own.
///
/// The filters `Added` and `Changed` tell it what the earlier systems of its stage have done.
#[derive(Clone)]
pub struct SystemEntry {
    /// The stage that it belongs to.
    pub stage: Stage,
    /// Its name in timings, loss records and scenarios.
    pub name: Cow<'static, str>,
    /// Whether it is left out at -O0, and for a function that is `optnone`.
    pub only_optimises: bool,
    /// The system that it runs just after.
    #[doc(hidden)]
    pub predecessor: Option<Cow<'static, str>>,
    /// The system that it runs before.
    #[doc(hidden)]
    pub successor: Option<Cow<'static, str>>,
    system: Factory<BoxedSystem<(), Result<(), Fault>>>,
    conditions: Vec<Factory<BoxedCondition>>,
}

impl SystemEntry {
    /// Any bevy system. It may query components, despawn instructions through `Commands`, and take a
    /// [`Code`](crate::Code) or an [`Edit`](crate::Edit).
    pub fn new<Marker>(
        stage: Stage,
        name: impl Into<Cow<'static, str>>,
        system: impl IntoSystem<(), (), Marker> + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::of(stage, name.into(), Arc::new(move || Box::new(IntoSystem::into_system(system.clone().map(Ok)))))
    }

    /// A bevy system that may end the compilation with an error.
    pub fn fallible<Marker>(
        stage: Stage,
        name: impl Into<Cow<'static, str>>,
        system: impl IntoSystem<(), Result<(), Fault>, Marker> + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::of(stage, name.into(), Arc::new(move || Box::new(IntoSystem::into_system(system.clone()))))
    }

    /// An exclusive system: its [`Function`] has the whole world.
    pub fn editing(
        stage: Stage,
        name: impl Into<Cow<'static, str>>,
        edit: impl Fn(&mut Function) -> Result<(), Fault> + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::fallible(stage, name, move |world: &mut World| edit(&mut Function::of(world)))
    }

    fn of(stage: Stage, name: Cow<'static, str>, system: Factory<BoxedSystem<(), Result<(), Fault>>>) -> Self {
        Self { stage, name, only_optimises: false, predecessor: None, successor: None, system, conditions: Vec::new() }
    }

    /// Runs it just before the system of that name, which must be of its stage.
    #[must_use]
    pub fn before(self, system: impl Into<Cow<'static, str>>) -> Self {
        Self { successor: Some(system.into()), ..self }
    }

    /// Runs it just after the system of that name, which must be of its stage.
    #[must_use]
    pub fn after(self, system: impl Into<Cow<'static, str>>) -> Self {
        Self { predecessor: Some(system.into()), ..self }
    }

    /// Runs it only where a bevy run condition holds.
    #[must_use]
    pub fn run_if<Marker>(mut self, condition: impl SystemCondition<Marker> + Clone + Send + Sync + 'static) -> Self {
        self.conditions.push(Arc::new(move || Box::new(IntoSystem::into_system(condition.clone()))));
        self
    }

    /// Sets [`Self::only_optimises`].
    #[must_use]
    pub fn when_optimising(self) -> Self {
        Self { only_optimises: true, ..self }
    }

    /// A new instance of the system.
    #[doc(hidden)]
    pub fn instantiate(&self) -> BoxedSystem<(), Result<(), Fault>> {
        (self.system)()
    }

    /// A new instance of each run condition.
    #[doc(hidden)]
    pub fn instantiate_conditions(&self) -> impl Iterator<Item = BoxedCondition> {
        self.conditions.iter().map(|condition| condition())
    }
}
