//! Comparisons that the flags make needless.

use clew_engine::{Effects, Entity, Function};

/// Erases a comparison that the flags still hold, as they do between several selects on one condition.
pub fn erase_repeated_comparison(function: &mut Function, entity: Entity) {
    let comparison = function.instruction(entity);
    let only_sets_flags =
        function.effects_of(comparison) == Effects::WRITES_FLAGS && comparison.written_units().is_empty();
    if only_sets_flags && flag_writer(function, entity).is_some_and(|writer| function.instruction(writer) == comparison)
    {
        function.erase(entity);
    }
}

/// The last instruction to set the flags, if what the comparison reads hasn't changed since.
pub fn flag_writer(function: &Function, comparison: Entity) -> Option<Entity> {
    const WINDOW: usize = 8;
    let read = function.instruction(comparison).read_units();
    for entity in std::iter::successors(function.previous(comparison), |&later| function.previous(later)).take(WINDOW) {
        let instruction = function.instruction(entity);
        if function.effects_of(instruction).intersects(Effects::WRITES_FLAGS | Effects::CALL) {
            return Some(entity);
        }
        if !(instruction.written_units() & read).is_empty() {
            break;
        }
    }
    None
}
