//! The system for [`promote()`], which asks the inliner which calls will stay.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{BudgetNotes, EditInPlace, Entity, Function};
use clew_machine::{BranchHints, Definition, Subtarget};

use crate::Leads;
use crate::inline::{Callees, Workshop, stays_call};
use crate::promote::promote;
use crate::ssa::SplitEdge;

/// Needs generic instructions. Leaves in the frame only the objects whose address is used for more than fixed accesses.
/// Where variables are kept, all objects and their stores stay, and only the loads go.
pub fn promote_frame_objects(
    mut function: EditInPlace,
    (subtarget, definition): (Res<Subtarget>, Res<Definition>),
    (callees, mut workshop): (Res<Callees>, ResMut<Workshop>),
    mut hints: ResMut<BranchHints>,
    mut leads: ResMut<Leads>,
    mut notes: ResMut<BudgetNotes>,
) {
    let mut is_lasting =
        |function: &Function, call: Entity| stays_call(function, call, &definition, &callees, &mut workshop);
    // Homes are chosen once, before anything is inlined.
    let wants_homes =
        subtarget.meets_optimiser && !subtarget.keeps_variables && !subtarget.prefers_size && !leads.to_promote;
    let outcome = promote(&mut function, &subtarget, wants_homes.then_some(&mut is_lasting));
    for SplitEdge { from, through, to } in outcome.edges {
        if let Some(weight) = hints.0.remove(&(from, to)) {
            hints.0.insert((from, through), weight);
        }
    }
    if outcome.gave_up {
        notes.0.push("some frame objects were not promoted".to_owned());
    }
    leads.to_promote = false;
    leads.to_fold |= outcome.has_promoted;
}
