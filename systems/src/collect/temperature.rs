//! Whether a function is hot or cold, by its attributes or a profile. Linkers put the functions of each kind together.

use clew_engine::{Fault, Function};

use crate::compiled::{CompiledFunction, Temperature};
use crate::context::Context;

pub(crate) fn collect_temperature(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let (mut is_hot, mut is_cold) = (context.attributes().is_hot, context.attributes().is_cold);
    if let (Some(thresholds), Some(calls)) = (context.module.flags.count_thresholds, context.item().entry_count) {
        let busiest = function.blocks().map(|block| function.facts(block).frequency).fold(1.0, f32::max);
        let count = (calls as f64 * f64::from(busiest)) as u64;
        is_hot |= count >= thresholds.least_hot;
        is_cold |= count <= thresholds.most_cold;
    }
    function.resource_mut::<CompiledFunction>().temperature = match (is_hot, is_cold) {
        (true, _) => Some(Temperature::Hot),
        (false, true) => Some(Temperature::Cold),
        (false, false) => None,
    };
    Ok(())
}
