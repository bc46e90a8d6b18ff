//! How a world is made ready for functions, and emptied for the next.

use bevy_ecs::entity::Entity;
use bevy_ecs::query::{Or, QueryState, With};
use bevy_ecs::resource::Resource;
use bevy_ecs::world::World;

use super::commit::despawn_all;
use super::storage::Ids;
use super::{Function, Indexes, commit, hooks};
use crate::{DebugRef, Frame, Instruction, OpcodeInfo, SourceLocation};

/// Finds the entities of a function.
#[derive(Resource)]
struct Parts(QueryState<Entity, IsPart>);

type IsPart = Or<(With<Instruction>, With<SourceLocation>, With<DebugRef>)>;

/// Gives a world the hooks and the indexes, unless it has them.
pub(super) fn install(world: &mut World) -> Ids {
    if let Some(indexes) = world.get_resource::<Indexes>() {
        return indexes.ids;
    }
    hooks::install(world);
    let ids = Ids::of(world);
    let parts = Parts(QueryState::new(world));
    world.insert_resource(parts);
    world.init_resource::<Frame>();
    world.insert_resource(Indexes { body: Some(Box::default()), pending: Some(Box::default()), ids });
    ids
}

impl<'world> Function<'world> {
    /// Makes `world` hold an empty function for a target with those opcodes, despawning any earlier one.
    #[doc(hidden)]
    pub fn create(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        install(world);
        commit(world);
        let mut entities: Vec<Entity> =
            world.resource_scope::<Parts, _>(|world, mut parts| parts.0.iter(world).collect());
        // With the indexes emptied first, the hooks have nothing to do.
        let mut function = Self::of(world);
        entities.iter().for_each(|&entity| function.body.dismiss(entity));
        function.body.clear();
        function.body.target_opcodes = target_opcodes;
        *function.frame_mut() = Frame::default();
        function.with_world(|world| {
            // From the end of each table, so that no row has to move.
            entities.reverse();
            hooks::already_done(|| despawn_all(world, &mut entities, |_| {}));
            // bevy keeps its log of removed components for two rounds, and the next function must see none of this.
            world.clear_trackers();
            world.clear_trackers();
        });
        function.pending.spare_ids.sort();
        function
    }
}
