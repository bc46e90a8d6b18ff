//! Two allocated loads or stores of neighbouring memory become one instruction, where the first was.

use bevy_ecs::prelude::Res;
use clew_engine::{Edit, Effects, Entity, Function, Instruction, Operand, UnitSet};
use clew_machine::Subtarget;

/// How many instructions back a partner is looked for.
const WINDOW: usize = 6;

/// Needs allocated instructions whose accesses still name their frame objects. Leaves a pair wherever the target has
/// one.
pub fn pair_accesses(mut function: Edit, subtarget: Res<Subtarget>) {
    if !subtarget.target.pairs_accesses() {
        return;
    }
    for block in function.blocks().collect::<Vec<_>>() {
        let mut cursor = function.first(block);
        while let Some(second) = cursor {
            cursor = function.next(second);
            if let Some((first, pair)) = partner(&function, &subtarget, second) {
                // Each replacement finds its old result among the pair's, so both loads keep their identity.
                function.replace_equivalent(first, pair.clone());
                function.replace_equivalent(second, pair);
                function.merge(first, second);
            }
        }
    }
}

/// The earlier access that `second` can move up to, and the instruction for both.
fn partner(function: &Function, subtarget: &Subtarget, second: Entity) -> Option<(Entity, Instruction)> {
    let moved = function.instruction(second);
    let effects = function.effects_of(moved);
    if effects != Effects::LOAD && effects != Effects::STORE || is_tracked(function, moved) {
        return None;
    }
    let read = moved.read_units();
    let written = moved.written_units();
    for entity in std::iter::successors(function.previous(second), |&later| function.previous(later)).take(WINDOW) {
        let earlier = function.instruction(entity);
        let other = function.effects_of(earlier);
        if earlier.written_units() & (read | written) != UnitSet::EMPTY {
            break;
        }
        if other == effects
            && !is_tracked(function, earlier)
            && let Some(pair) = subtarget.target.pair(earlier, moved)
        {
            return Some((entity, pair));
        }
        let keeps_order =
            other.intersects(Effects::OBSERVABLE) || effects == Effects::STORE && other.contains(Effects::LOAD);
        if keeps_order || earlier.read_units() & written != UnitSet::EMPTY {
            break;
        }
    }
    None
}

/// Whether debug information follows values through the memory, which it does for one slot an instruction.
fn is_tracked(function: &Function, access: &Instruction) -> bool {
    let frame = function.frame();
    let is_private = |input: &Operand| matches!(*input, Operand::Frame { slot, .. } if frame[slot].kind.is_private());
    access.slot.is_some() || access.inputs().iter().any(is_private)
}
