//! The component hooks, which keep the indexes right whoever erases, despawns or overwrites something.
//!
//! A despawn runs `on_discard` and then `on_remove` with every component still readable, and overwriting runs
//! `on_discard` and then `on_insert`. So what depends on a component's content hangs on `on_discard`, and an
//! entity's place in a list on `on_remove`. The hooks are idle while a [`Function`](crate::Function) holds the
//! indexes, which it hands back for every structural change but the spawning and rewriting that it indexes itself.

use bevy_ecs::entity::Entity;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::resource::Resource;
use bevy_ecs::world::DeferredWorld;

use crate::body::Body;
use crate::call::named_callee;
use crate::edit::Ids;
use crate::{CallSiteInfo, DebugRef, InstrNumber, Instruction};

/// Holds the indexes whenever no `Function` does.
#[derive(Resource)]
pub(crate) struct Indexes {
    pub body: Option<Box<Body>>,
    pub ids: Ids,
}

fn with_body(world: &mut DeferredWorld, update: impl FnOnce(&mut Body)) {
    if let Some(body) = world.get_resource_mut::<Indexes>().and_then(|indexes| indexes.into_inner().body.as_mut()) {
        update(body);
    }
}

/// Runs `update` on an instruction that is in a block, then queues the numbers that it asked for: a hook can't
/// add a component.
fn with_instruction(mut world: DeferredWorld, entity: Entity, update: impl FnOnce(&mut Body, &Instruction)) {
    let Some(mut body) = world.get_resource_mut::<Indexes>().and_then(|mut indexes| indexes.body.take()) else {
        return;
    };
    if let (Some(instruction), Some(_)) = (world.get::<Instruction>(entity), body.block_of(entity)) {
        update(&mut body, instruction);
    }
    while let Some(numbered) = body.newly_numbered.pop() {
        let number = InstrNumber(body.link(numbered).number);
        world.commands().entity(numbered).try_insert(number);
    }
    world.resource_mut::<Indexes>().body = Some(body);
}

/// An instruction was overwritten without the edit API. Nothing says that it computes or calls the same, so its
/// old results were retired. Its number goes too, with those of its dependents, and its record starts afresh.
pub(crate) fn index_instruction(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let mut overwriting = None;
    with_instruction(world.reborrow(), entity, |body, instruction| {
        body.index_operands(entity, instruction);
        body.forget_flow();
        overwriting = Some((instruction.clone(), body.info(instruction).effects.contains(crate::Effects::CALL)));
    });
    let Some((instruction, is_call)) = overwriting else { return };
    let Some(mut body) = world.resource_mut::<Indexes>().body.take() else { return };
    let values = instruction.results().iter().filter_map(|result| result.value()).collect();
    let dependents = body.end_dependents(values, |user| world.get(user));
    world.resource_mut::<Indexes>().body = Some(body);
    for unnumbered in dependents.into_iter().chain([entity]) {
        world.commands().entity(unnumbered).try_remove::<InstrNumber>();
    }
    if !is_call {
        world.commands().entity(entity).try_remove::<(CallSiteInfo, crate::DeoptState)>();
    } else if let Some(info) = world.get::<CallSiteInfo>(entity).cloned() {
        world.commands().entity(entity).try_insert(info.restated(&instruction, named_callee(&instruction)));
    }
}

pub(crate) fn release_instruction(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    with_instruction(world, entity, |body, instruction| {
        body.retire_number(entity, instruction);
        body.release_operands(entity, instruction);
    });
}

pub(crate) fn unlink_instruction(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    with_body(&mut world, |body| {
        body.unlink_instruction(entity);
        body.dismiss(entity);
    });
}

pub(crate) fn release_number(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    with_instruction(world, entity, |body, instruction| body.retire_number(entity, instruction));
}

pub(crate) fn index_call(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let has_landing_pad = world.get::<CallSiteInfo>(entity).is_some_and(|info| info.landing_pad.is_some());
    with_body(&mut world, |body| {
        body.calls.insert(entity);
        body.has_landing_pads |= has_landing_pad;
        if has_landing_pad {
            body.forget_flow();
        }
    });
}

pub(crate) fn release_call(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    #[cfg(test)]
    if world.contains_resource::<crate::model_test::CallHookTakenOut>() {
        return;
    }
    with_body(&mut world, |body| {
        body.calls.remove(&entity);
        if body.has_landing_pads {
            body.forget_flow();
        }
    });
}

pub(crate) fn index_statepoint(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    with_body(&mut world, |body| _ = body.statepoints.insert(entity));
}

pub(crate) fn release_statepoint(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    with_body(&mut world, |body| _ = body.statepoints.remove(&entity));
}

pub(crate) fn unlink_debug_ref(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let arrival = if let Some(&DebugRef::Arrival { number, .. }) = world.get(entity) { Some(number) } else { None };
    with_body(&mut world, |body| {
        arrival.into_iter().for_each(|number| body.retire_arrival(number));
        body.unlink_debug_ref(entity);
        body.dismiss(entity);
    });
}
