//! Writes pending changes to the world, through bevy's own operations, so that observers and ticks report them.
//!
//! Changes are taken one at a time. An observer may do anything, and so must find all the others still pending.

use bevy_ecs::component::Component;
use bevy_ecs::entity::Entity;
use bevy_ecs::world::World;

use super::Indexes;
use super::pending::{Changes, Pending};
use crate::{CallSiteInfo, ComparisonLocation, DebugRef, DeoptState, InstrNumber, Instruction, SourceLocation};

/// What a duplicate never gets by cloning: the edit API decides on each of these.
type OwnComponents = (Instruction, SourceLocation, CallSiteInfo, DeoptState, InstrNumber, ComparisonLocation);

/// Brings the world's components up to date with the edits that have been made.
pub fn commit(world: &mut World) {
    if pending(world).is_empty() {
        return;
    }
    commit_instructions(world);
    commit_each(world, |pending| &mut pending.locations, put);
    commit_each(world, |pending| &mut pending.debug_refs, put_debug_ref);
    commit_each(world, |pending| &mut pending.call_sites, put_or_remove);
    commit_each(world, |pending| &mut pending.deopt_states, put_or_remove);
    commit_each(world, |pending| &mut pending.numbers, put_or_remove);
    commit_each(world, |pending| &mut pending.comparison_locations, put);
    commit_each(world, |pending| &mut pending.originals, clone_other_components);
    while let Some(entity) = pending(world).erased.pop() {
        despawn(world, entity);
    }
}

#[inline]
pub(super) fn pending(world: &mut World) -> &mut Pending {
    let indexes = world.resource_mut::<Indexes>().into_inner();
    indexes.pending.as_mut().expect("no `Function` has the world")
}

fn commit_instructions(world: &mut World) {
    loop {
        let pending = pending(world);
        let Some((entity, instruction)) = pending.instructions.take_next() else { return };
        pending.committing = Some(entity);
        match pending.locations.take(entity) {
            Some(location) if !world.entities().contains_spawned(entity) => {
                world.spawn_at(entity, (instruction, location)).expect("the entity was allocated for this");
            }
            Some(location) => _ = world.entity_mut(entity).insert((instruction, location)),
            None => put(world, entity, instruction),
        }
    }
}

fn commit_each<Value>(
    world: &mut World,
    changes: impl Fn(&mut Pending) -> &mut Changes<Value>,
    write: impl Fn(&mut World, Entity, Value),
) {
    while let Some((entity, value)) = changes(pending(world)).take_next() {
        write(world, entity, value);
    }
}

fn put(world: &mut World, entity: Entity, component: impl Component) {
    world.entity_mut(entity).insert(component);
}

fn put_debug_ref(world: &mut World, entity: Entity, debug_ref: DebugRef) {
    if world.entities().contains_spawned(entity) {
        put(world, entity, debug_ref);
    } else {
        world.spawn_at(entity, debug_ref).expect("the entity was allocated for this");
    }
}

fn put_or_remove<Kind: Component>(world: &mut World, entity: Entity, component: Option<Kind>) {
    match component {
        Some(component) => put(world, entity, component),
        None => _ = world.entity_mut(entity).remove::<Kind>(),
    }
}

fn clone_other_components(world: &mut World, duplicate: Entity, original: Entity) {
    let ids = world.resource::<Indexes>().ids;
    let Ok(mut original) = world.get_entity_mut(original) else { return };
    if original.archetype().iter_components().any(|component| !ids.components().contains(&component)) {
        original.clone_with_opt_out(duplicate, |cloner| _ = cloner.deny::<OwnComponents>());
    }
}

fn despawn(world: &mut World, entity: Entity) {
    if let Ok(spawned) = world.get_entity_mut(entity) {
        spawned.despawn();
    } else if let Ok(stillborn) = world.spawn_empty_at(entity) {
        // It was erased by the system that made it. Only a despawn retires its id.
        stillborn.despawn();
    }
}
