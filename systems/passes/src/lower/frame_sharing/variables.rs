//! A variable in a shared object has that location only during its own object's lifetime. Its scope may reach further,
//! since the optimiser moves code, and there a debugger would show another object's bytes under its name.

use clew_engine::{Anchor, Assignment, DebugRef, Entity, Function};
use rustc_hash::FxHashSet;

use super::Marker;

/// An object that more variables and fragments than this live in would need too many refs at each marker.
const MAX_RESIDENTS: usize = 64;

const DEREF: u64 = gimli::DW_OP_deref.0 as u64;

/// Assigns each variable in a shared object where its lifetime starts, and withdraws it where that ends. `is_shared` is
/// by frame slot.
pub(super) fn confine_to_lifetimes(function: &mut Function, markers: &[Marker], is_shared: &[bool]) {
    let mut refs_of: Vec<Vec<(Entity, Assignment)>> = vec![Vec::new(); is_shared.len()];
    for (entity, debug_ref) in function.anchors().flat_map(|anchor| function.debug_refs(anchor)) {
        if let DebugRef::Assignment(assignment) = debug_ref
            && let [operand] = assignment.values[..]
            && let Some((slot, _)) = function.frame_address_in(operand)
            && is_shared[slot.index()]
            && function.tables().expressions[assignment.expression.index()].contains(&DEREF)
        {
            refs_of[slot.index()].push((entity, assignment.clone()));
        }
    }
    let residents_of: Vec<Vec<Assignment>> = refs_of.into_iter().map(|refs| residents(function, refs)).collect();
    for marker in markers {
        for resident in &residents_of[marker.slot.index()] {
            // At a start the bytes are undefined, and so is the variable until it is assigned.
            let assignment = if marker.is_start { resident.clone() } else { withdrawn(function, resident) };
            function.add_debug_ref(Anchor::Before(marker.entity), DebugRef::Assignment(assignment));
        }
    }
}

/// The distinct variables that these refs put in one object. Declarations go, as they would hold everywhere.
fn residents(function: &mut Function, refs: Vec<(Entity, Assignment)>) -> Vec<Assignment> {
    let mut residents = Vec::new();
    let mut seen = FxHashSet::default();
    for (_, assignment) in &refs {
        let Assignment { variable, point, expression, .. } = *assignment;
        if seen.insert((variable, point.inlined_at, expression, assignment.values[0])) {
            residents.push(Assignment { is_declaration: false, ..assignment.clone() });
        }
    }
    let is_crowded = residents.len() > MAX_RESIDENTS;
    for (entity, assignment) in refs {
        if is_crowded {
            let absent = withdrawn(function, &assignment);
            function.set_debug_ref(entity, DebugRef::Assignment(absent));
        } else if assignment.is_declaration {
            function.erase(entity);
        }
    }
    if is_crowded { Vec::new() } else { residents }
}

fn withdrawn(function: &mut Function, assignment: &Assignment) -> Assignment {
    Assignment { values: [function.withdrawn()].into(), is_declaration: false, ..assignment.clone() }
}
