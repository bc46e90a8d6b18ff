//! Notes where the XRay sleds are.

use clew_engine::{Fault, Function};

use crate::compiled::{CompiledFunction, Placement, SledKind};
use crate::context::Context;

pub(crate) fn collect_sleds(function: &mut Function, context: &Context) -> Result<(), Fault> {
    if context.attributes().xray.is_possible() {
        let placed = function.world().resource::<Placement>().instructions.iter();
        let sleds = placed.filter_map(|it| Some((it.start, SledKind::of(function.instruction(it.entity).opcode)?)));
        function.resource_mut::<CompiledFunction>().sleds = sleds.collect();
    }
    Ok(())
}
