//! Whether a function is hot or cold, by its attributes or a profile. Linkers put the functions of each kind together.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::Code;
use clew_machine::Definition;
use clew_machine::compiled::{CompiledFunction, Temperature};

/// Needs block frequencies. Leaves the function's temperature; hot wins if there is reason for both.
pub fn collect_temperature(function: Code, definition: Res<Definition>, mut compiled: ResMut<CompiledFunction>) {
    let mut is_hot = definition.attributes().is_hot;
    let mut is_cold = definition.attributes().is_cold;
    if let (Some(thresholds), Some(calls)) = (definition.module.flags.count_thresholds, definition.item().entry_count) {
        let busiest = function.blocks().map(|block| function.facts(block).frequency).fold(1.0, f32::max);
        let count = (calls as f64 * f64::from(busiest)) as u64;
        is_hot |= count >= thresholds.least_hot;
        is_cold |= count <= thresholds.most_cold;
    }
    compiled.temperature = if is_hot {
        Some(Temperature::Hot)
    } else if is_cold {
        Some(Temperature::Cold)
    } else {
        None
    };
}
