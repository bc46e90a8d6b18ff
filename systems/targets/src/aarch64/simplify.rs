//! Peepholes that need to know the registers.

use clew_engine::{Entity, Function};
use clew_machine::shared::erase_repeated_comparison;

pub(super) fn simplify(function: &mut Function, entity: Entity) {
    erase_repeated_comparison(function, entity);
}
