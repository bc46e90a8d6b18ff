//! Peepholes that need to know the registers.

use clew_engine::{Effects, Entity, Function};

use crate::finish::flag_writer;

/// Erases a comparison that the flags still hold, as they do between several selects on one condition.
pub(super) fn simplify(function: &mut Function, entity: Entity) {
    let comparison = function.instruction(entity);
    let only_sets_flags =
        function.effects_of(comparison) == Effects::WRITES_FLAGS && comparison.written_units().is_empty();
    if only_sets_flags && flag_writer(function, entity).is_some_and(|writer| function.instruction(writer) == comparison)
    {
        function.erase(entity);
    }
}
