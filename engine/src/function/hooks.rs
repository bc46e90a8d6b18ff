//! The component hooks, which keep the function right whoever despawns or overwrites something.
//!
//! A despawn runs `on_discard` and then `on_remove` with every component still readable, and overwriting runs
//! `on_discard` and then `on_insert`. So what depends on a component's content hangs on `on_discard`, and an
//! entity's place in a list on `on_remove`. The edit API does the same work early, by the same functions, so that the
//! rest of its system sees the outcome. When its changes reach the world, the hooks find nothing left to do.

use std::cell::Cell;

use bevy_ecs::entity::Entity;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::world::{DeferredWorld, World};

use super::body::Body;
use super::pending::Pending;
use super::{Function, Indexes, commit};
use crate::{CallSiteInfo, DebugRef, InstrNumber, Instruction};

/// The entities for which the hooks are known to have nothing to do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Done {
    None,
    One(Entity),
    All,
}

thread_local! {
    /// A resource would cost each hook a lookup, which is a third of a spawn.
    static DONE: Cell<Done> = const { Cell::new(Done::None) };
}

/// Makes changes to the world for which the hooks are known to have nothing to do.
pub(super) fn already_done(change: impl FnOnce()) {
    skipping(Done::All, change);
}

/// Despawns an entity that the edit API has erased. Its observers may go on to despawn others.
#[inline]
pub(super) fn done_with<Outcome>(entity: Entity, despawn: impl FnOnce() -> Outcome) -> Outcome {
    if DONE.get() == Done::All { despawn() } else { skipping(Done::One(entity), despawn) }
}

#[inline]
fn skipping<Outcome>(done: Done, change: impl FnOnce() -> Outcome) -> Outcome {
    struct Restore(Done);
    impl Drop for Restore {
        fn drop(&mut self) {
            DONE.set(self.0);
        }
    }
    let _restore = Restore(DONE.replace(done));
    change()
}

#[inline]
fn is_done(entity: Entity) -> bool {
    DONE.get() == Done::All || DONE.get() == Done::One(entity)
}

/// The function's indexes, unless the hooks have nothing to do for an entity.
#[inline]
fn indexes<'world>(world: &'world DeferredWorld, entity: Entity) -> Option<(&'world Body, &'world Pending)> {
    if is_done(entity) {
        return None;
    }
    let Indexes { body, pending, .. } = world.get_resource()?;
    body.as_deref().zip(pending.as_deref())
}

pub(super) fn install(world: &mut World) {
    world
        .register_component_hooks::<Instruction>()
        .on_discard(release_instruction)
        .on_insert(index_instruction)
        .on_remove(unlink_instruction);
    world.register_component_hooks::<CallSiteInfo>().on_insert(index_call).on_discard(release_call);
    world.register_component_hooks::<InstrNumber>().on_discard(release_number);
    world.register_component_hooks::<DebugRef>().on_remove(unlink_debug_ref);
}

/// Runs `update` on the function, and has what it changes committed: a hook can't add or remove a component.
fn with_function(world: &mut DeferredWorld, update: impl FnOnce(&mut Function)) {
    let mut function = Function::in_hook(world);
    update(&mut function);
    let has_changes = !function.pending.is_empty();
    drop(function);
    if has_changes {
        world.commands().queue(commit);
    }
}

/// Whether an instruction of the function is being changed, and not by the edit API.
#[inline]
fn is_foreign_change(world: &DeferredWorld, entity: Entity) -> bool {
    indexes(world, entity)
        .is_some_and(|(body, pending)| pending.committing != Some(entity) && body.block_of(entity).is_some())
}

fn release_instruction(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    #[cfg(test)]
    if world.contains_resource::<crate::model_test::ReleaseHookTakenOut>() {
        return;
    }
    if is_foreign_change(&world, entity) {
        with_function(&mut world, |function| function.release(entity));
    }
}

fn index_instruction(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if is_done(entity) {
        return;
    }
    let Some(indexes) = world.get_resource_mut::<Indexes>() else { return };
    let Indexes { body: Some(body), pending: Some(pending), .. } = indexes.into_inner() else { return };
    if pending.committing.take() == Some(entity) {
        return;
    }
    body.was_edited = true;
    if body.block_of(entity).is_some() {
        with_function(&mut world, |function| function.adopt_overwritten(entity));
    }
}

fn unlink_instruction(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if is_foreign_change(&world, entity) {
        with_function(&mut world, |function| function.unlink(entity));
    }
}

fn release_number(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some((body, _)) = indexes(&world, entity) else { return };
    let number = world.get::<InstrNumber>(entity).map(InstrNumber::get);
    if body.block_of(entity).is_some() && number.is_some_and(|number| body.numbered.get(&number) == Some(&entity)) {
        with_function(&mut world, |function| function.retire_number(entity));
    }
}

fn index_call(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if is_foreign_change(&world, entity) {
        with_function(&mut world, |function| function.adopt_call_site(entity));
    }
}

fn release_call(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if is_foreign_change(&world, entity) {
        with_function(&mut world, |function| function.note_call_change(None));
    }
}

fn unlink_debug_ref(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some((body, _)) = indexes(&world, entity) else { return };
    if body.is_in_chain(entity) {
        with_function(&mut world, |function| function.unlink(entity));
    }
}
