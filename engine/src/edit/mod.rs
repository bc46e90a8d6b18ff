//! [`Function`]: the one way to read the function in a world in order, and to change it.

mod blocks;
mod builder;
mod debug;
mod instructions;
mod merge;
mod read;
mod runs;

use bevy_ecs::component::Mutable;
use bevy_ecs::entity::Entity;
use bevy_ecs::query::{Or, QueryState, With};
use bevy_ecs::resource::Resource;
use bevy_ecs::world::World;

pub use builder::Builder;

use crate::body::Body;
use crate::hooks::{self, Indexes};
use crate::{Block, DebugRef, InstrNumber, Instruction, OpcodeInfo, SourceLocation, Tables};

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an instruction, after the debug refs that are anchored there.
    Before(Entity),
    /// Just after an instruction, before any debug ref.
    After(Entity),
    /// First in a block, before any debug ref.
    Start(Block),
    /// Last in a block, after any debug ref.
    End(Block),
}

/// The queries that a `Function` reads through, kept with the world so that they are built once.
#[derive(Resource)]
struct Queries(Option<Box<CachedQueries>>);

struct CachedQueries {
    instructions: QueryState<&'static Instruction>,
    locations: QueryState<&'static SourceLocation>,
    debug_refs: QueryState<&'static DebugRef>,
    everything: QueryState<Entity, PartOfFunction>,
}

type PartOfFunction = Or<(With<Instruction>, With<SourceLocation>, With<DebugRef>)>;

/// The function in a [`World`]. Every edit applies at once and keeps call-site info, instruction numbers and
/// debug refs right, so a pass has no bookkeeping to do.
///
/// Methods that take an instruction panic if the entity isn't one.
pub struct Function<'world> {
    pub(crate) world: &'world mut World,
    pub(crate) body: Box<Body>,
    /// Only `None` while being dropped.
    queries: Option<Box<CachedQueries>>,
}

impl<'world> Function<'world> {
    /// Makes `world` hold an empty function for a target with those opcodes, despawning any earlier one.
    pub fn create(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        if !world.contains_resource::<Indexes>() {
            world.insert_resource(Indexes { body: Some(Box::default()), placeholder: Some(Box::default()) });
            let (instructions, locations, debug_refs) = (world.query(), world.query(), world.query());
            let queries = CachedQueries { instructions, locations, debug_refs, everything: world.query_filtered() };
            world.insert_resource(Queries(Some(Box::new(queries))));
        }
        let mut function = Self::of(world);
        function.clear();
        function.body.target_opcodes = target_opcodes;
        function
    }

    /// The function that `world` holds.
    ///
    /// # Panics
    /// If none was [created](Self::create) in it.
    pub fn of(world: &'world mut World) -> Self {
        let (body, queries) = (hooks::take_body(world), world.resource_mut::<Queries>().0.take());
        let mut function = Self { world, body, queries };
        function.refresh_queries();
        function
    }

    /// Despawns everything with the hooks idle, since the indexes go too.
    fn clear(&mut self) {
        let queries = self.queries.as_mut().expect("present until dropped");
        let entities: Vec<Entity> = queries.everything.iter(self.world).collect();
        for &entity in entities.iter().rev() {
            self.world.despawn(entity);
            self.body.dismiss(entity);
        }
        // Otherwise the log of removed components grows for ever.
        self.world.clear_trackers();
        self.body.clear();
    }

    /// The world, for reading other components and resources.
    pub fn world(&self) -> &World {
        self.world
    }

    /// A resource of the world, which starts as its default.
    pub fn resource_mut<R: Resource<Mutability = Mutable> + Default>(&mut self) -> &mut R {
        self.world.get_resource_or_init::<R>().into_inner()
    }

    /// Lets `change` do anything to the world, such as despawn an instruction, with the hooks active.
    pub fn with_world<Outcome>(&mut self, change: impl FnOnce(&mut World) -> Outcome) -> Outcome {
        let mut indexes = self.world.resource_mut::<Indexes>();
        let placeholder = indexes.placeholder.take().unwrap_or_default();
        indexes.body = Some(std::mem::replace(&mut self.body, placeholder));
        let outcome = change(self.world);
        let mut indexes = self.world.resource_mut::<Indexes>();
        let body = indexes.body.take().expect("the hooks hand the indexes back");
        indexes.placeholder = Some(std::mem::replace(&mut self.body, body));
        self.refresh_queries();
        outcome
    }

    /// The frame, pools and other tables.
    #[inline]
    pub fn tables(&self) -> &Tables {
        &self.body.tables
    }

    /// The frame, pools and other tables.
    #[inline]
    pub fn tables_mut(&mut self) -> &mut Tables {
        if !self.body.tables.jump_tables.is_empty() {
            self.body.forget_flow();
        }
        &mut self.body.tables
    }

    #[inline]
    fn queries(&self) -> &CachedQueries {
        self.queries.as_ref().expect("present until dropped")
    }

    /// Tells the queries of archetypes that a structural change may have made.
    #[inline]
    fn refresh_queries(&mut self) {
        let queries = self.queries.as_mut().expect("present until dropped");
        queries.instructions.update_archetypes(self.world);
        queries.locations.update_archetypes(self.world);
        queries.debug_refs.update_archetypes(self.world);
    }

    /// Gives the component to each instruction that the indexes have just numbered.
    fn publish_numbers(&mut self) {
        while let Some(entity) = self.body.newly_numbered.pop() {
            self.world.entity_mut(entity).insert(InstrNumber(self.body.link(entity).number));
            self.refresh_queries();
        }
    }
}

impl Drop for Function<'_> {
    fn drop(&mut self) {
        self.world.resource_mut::<Queries>().0 = self.queries.take();
        let mut indexes = self.world.resource_mut::<Indexes>();
        // A panic inside `with_world` leaves the real indexes in the world already.
        if indexes.body.is_none() {
            let body = std::mem::take(&mut self.body);
            indexes.body = Some(body);
        }
    }
}
