//! Writes pending changes to the world, through bevy's own operations, so that observers and ticks report them.

use bevy_ecs::component::Component;
use bevy_ecs::entity::Entity;
use bevy_ecs::lifecycle::{ADD, DESPAWN, DISCARD, INSERT, REMOVE};
use bevy_ecs::storage::TableRow;
use bevy_ecs::world::World;

use super::pending::{Changes, Pending};
use super::{Indexes, hooks};
use crate::{CallSiteInfo, ComparisonLocation, DebugRef, DeoptState, InstrNumber, Instruction, SourceLocation};

/// What a duplicate never gets by cloning: the edit API decides on each of these.
type OwnComponents = (Instruction, SourceLocation, CallSiteInfo, DeoptState, InstrNumber, ComparisonLocation);

const IN_WORLD: &str = "no `Function` has the world";

/// Brings the world's components up to date with the edits that have been made.
pub fn commit(world: &mut World) {
    if pending(world).is_empty() {
        return;
    }
    world.flush();
    if has_observers(world) {
        // An observer may do anything, and so must find all the other changes still pending.
        write_components(world, &mut InWorld);
    } else {
        let mut taken = world.resource_mut::<Indexes>().pending.take().expect(IN_WORLD);
        hooks::already_done(|| write_components(world, &mut *taken));
        taken.committing = None;
        world.resource_mut::<Indexes>().pending = Some(taken);
    }
    // These two may run the hooks of a user's components.
    write_each(world, &mut InWorld, |pending| &mut pending.originals, clone_other_components);
    let mut erased = std::mem::take(&mut pending(world).erased);
    let mut vacated = Vec::with_capacity(erased.len());
    erased.reverse();
    despawn_all(world, &mut erased, |row| vacated.push(row));
    pending(world).erased = erased;
    note_moved_rows(world, &vacated);
}

/// Empties the list, and keeps the ids for new entities. The hooks must have nothing to do for them. `vacate` hears
/// of each row that one leaves.
pub(super) fn despawn_all(world: &mut World, entities: &mut Vec<Entity>, mut vacate: impl FnMut(TableRow)) {
    entities.retain_mut(|entity| despawn(world, *entity, &mut vacate).map(|spare| *entity = spare).is_some());
    pending(world).spare_ids.extend(entities.drain(..));
}

/// A table fills a row that is vacated with its last.
fn note_moved_rows(world: &mut World, vacated: &[TableRow]) {
    if vacated.is_empty() {
        return;
    }
    let indexes = world.resource_mut::<Indexes>().into_inner();
    let (table, mut taken) = (indexes.ids.instruction_table, indexes.pending.take().expect(IN_WORLD));
    let entities = world.storages().tables[table].entities();
    for &row in vacated {
        if let Some(&entity) = entities.get(row.index()) {
            taken.instructions.note_row(entity, row);
        }
    }
    world.resource_mut::<Indexes>().pending = Some(taken);
}

/// Where the pending changes are while they are written.
trait Holder {
    fn pending<'held>(&'held mut self, world: &'held mut World) -> &'held mut Pending;
}

struct InWorld;

impl Holder for InWorld {
    fn pending<'held>(&'held mut self, world: &'held mut World) -> &'held mut Pending {
        pending(world)
    }
}

impl Holder for Pending {
    #[inline]
    fn pending<'held>(&'held mut self, _: &'held mut World) -> &'held mut Pending {
        self
    }
}

#[inline]
fn pending(world: &mut World) -> &mut Pending {
    world.resource_mut::<Indexes>().into_inner().pending.as_mut().expect(IN_WORLD)
}

fn has_observers(world: &World) -> bool {
    [ADD, INSERT, DISCARD, REMOVE, DESPAWN]
        .into_iter()
        .filter_map(|event| world.observers().try_get_observers(event))
        .any(|observers| {
            !(observers.global_observers().is_empty()
                && observers.component_observers().is_empty()
                && observers.entity_observers().is_empty())
        })
}

fn write_components(world: &mut World, holder: &mut impl Holder) {
    write_instructions(world, holder);
    write_each(world, holder, |pending| &mut pending.locations, put);
    write_each(world, holder, |pending| &mut pending.debug_refs, put_debug_ref);
    write_each(world, holder, |pending| &mut pending.call_sites, put_or_remove);
    write_each(world, holder, |pending| &mut pending.deopt_states, put_or_remove);
    write_each(world, holder, |pending| &mut pending.numbers, put_or_remove);
    write_each(world, holder, |pending| &mut pending.comparison_locations, put);
}

fn write_instructions(world: &mut World, holder: &mut impl Holder) {
    loop {
        let pending = holder.pending(world);
        let Some((entity, instruction)) = pending.instructions.take_next() else { return };
        pending.committing = Some(entity);
        match pending.locations.take(entity) {
            Some(location) if !world.entities().contains_spawned(entity) => {
                world.spawn_at(entity, (instruction, location)).expect("the entity was allocated for this");
            }
            Some(location) => _ = world.entity_mut(entity).insert((instruction, location)),
            None => put(world, entity, instruction),
        }
        if let Ok(location) = world.entities().get_spawned(entity) {
            holder.pending(world).instructions.note_row(entity, location.table_row);
        }
    }
}

fn write_each<Value>(
    world: &mut World,
    holder: &mut impl Holder,
    changes: impl Fn(&mut Pending) -> &mut Changes<Value>,
    write: impl Fn(&mut World, Entity, Value),
) {
    while let Some((entity, value)) = changes(holder.pending(world)).take_next() {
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

/// Gives the id that its index has from now on, unless someone else has despawned it.
fn despawn(world: &mut World, entity: Entity, vacate: impl FnOnce(TableRow)) -> Option<Entity> {
    match world.get_entity_mut(entity) {
        Ok(spawned) => {
            vacate(spawned.location().table_row);
            Some(hooks::done_with(entity, || spawned.despawn_no_free()))
        }
        // It may have been erased by the system that made it. Only a despawn retires its id.
        Err(_) => Some(world.spawn_empty_at(entity).ok()?.despawn_no_free()),
    }
}
