//! Frame objects whose lifetimes don't overlap share their room.
//!
//! Objects that share become one object, so no later pass can take two accesses to the same bytes for independent.

mod overlaps;
mod variables;

use bevy_ecs::prelude::{Query, ResMut, With};
use clew_engine::generic::{G_LIFETIME_END, G_LIFETIME_START};
use clew_engine::{BudgetNotes, CallSiteInfo, Edit, Entity, Flags, FrameObject, FrameSlot, Function, Operand};
use overlaps::Overlaps;

/// Only this many objects, the largest, are considered. Each block takes a bit for each.
const MAX_CANDIDATES: usize = 4096;

/// Where an object's lifetime starts or ends.
#[derive(Clone, Copy)]
struct Marker {
    entity: Entity,
    slot: FrameSlot,
    is_start: bool,
}

/// Needs the function as it was loaded. Leaves one frame object for each set that can share, and no lifetime marker.
pub fn share_frame_objects(
    mut function: Edit,
    calls: Query<Entity, With<CallSiteInfo>>,
    mut notes: ResMut<BudgetNotes>,
) {
    let mut markers = Vec::new();
    let mut unknown = Vec::new();
    // The effects are at hand without a look at the instruction.
    let effects = function.info(G_LIFETIME_START).effects;
    for entity in function.all_instructions().filter(|&entity| function.effects(entity) == effects) {
        let instruction = function.instruction(entity);
        match (instruction.opcode, instruction.input(0)) {
            (opcode @ (G_LIFETIME_START | G_LIFETIME_END), Operand::Frame { slot, .. }) => {
                markers.push(Marker { entity, slot, is_start: opcode == G_LIFETIME_START });
            }
            (G_LIFETIME_START | G_LIFETIME_END, _) => unknown.push(entity),
            _ => {}
        }
    }
    // A marker of an unknown object may start any lifetime, and `longjmp` comes back by no edge.
    let returns_twice = |call| function.instruction(call).flags.contains(Flags::RETURNS_TWICE);
    if !markers.is_empty() && unknown.is_empty() && !calls.iter().any(returns_twice) {
        share(&mut function, &markers, &mut notes);
    }
    for entity in markers.iter().map(|marker| marker.entity).chain(unknown) {
        function.erase(entity);
    }
}

fn share(function: &mut Function, markers: &[Marker], notes: &mut BudgetNotes) {
    let objects = function.frame().objects.clone();
    let candidates = candidates(&objects, markers, notes);
    if candidates.len() < 2 {
        return;
    }
    let Some(overlaps) = Overlaps::of(function, markers, &candidates) else {
        notes.0.push("loops nest too deep for frame objects to share".to_owned());
        return;
    };

    // For each object, the first and so the largest of those in its room.
    let mut hosts: Vec<FrameSlot> = (0..objects.len()).map(FrameSlot::new).collect();
    let mut is_shared = vec![false; objects.len()];
    for room in overlaps.rooms().iter().filter(|room| room.len() > 1) {
        for &member in room {
            hosts[candidates[member].index()] = candidates[room[0]];
            is_shared[candidates[member].index()] = true;
        }
    }
    if is_shared.contains(&true) {
        variables::confine_to_lifetimes(function, markers, &is_shared);
        let (merged, places) = merge(&objects, &hosts);
        function.replace_frame_objects(merged, &places);
    }
}

/// The objects that may share, largest first. One whose lifetime has no start is in use throughout.
fn candidates(objects: &[FrameObject], markers: &[Marker], notes: &mut BudgetNotes) -> Vec<FrameSlot> {
    let mut candidates: Vec<FrameSlot> =
        markers.iter().filter(|marker| marker.is_start).map(|marker| marker.slot).collect();
    candidates.sort_unstable_by_key(|slot| (std::cmp::Reverse(objects[slot.index()].size), slot.index()));
    candidates.dedup();
    if candidates.len() > MAX_CANDIDATES {
        let note = format!("the {} smallest frame objects got room of their own", candidates.len() - MAX_CANDIDATES);
        notes.0.push(note);
        candidates.truncate(MAX_CANDIDATES);
    }
    candidates
}

/// One object for each host, fit for all that it holds, and the place of each old object among those.
fn merge(objects: &[FrameObject], hosts: &[FrameSlot]) -> (Vec<FrameObject>, Vec<Option<FrameSlot>>) {
    let mut merged = Vec::<FrameObject>::new();
    let mut place_of_host = vec![None; objects.len()];
    let mut places = Vec::new();
    for (object, host) in objects.iter().zip(hosts) {
        let place = *place_of_host[host.index()].get_or_insert_with(|| {
            merged.push(objects[host.index()]);
            FrameSlot::new(merged.len() - 1)
        });
        let room = &mut merged[place.index()];
        room.alignment = room.alignment.max(object.alignment);
        room.exposure = room.exposure.max(object.exposure);
        places.push(Some(place));
    }
    (merged, places)
}
