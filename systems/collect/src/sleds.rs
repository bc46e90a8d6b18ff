//! Notes where the XRay sleds are.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::Code;
use clew_machine::Definition;
use clew_machine::compiled::{CompiledFunction, Placement, SledKind};

/// Needs the placed code. Leaves the offset and the kind of each sled, in order of address.
pub fn collect_sleds(
    function: Code,
    definition: Res<Definition>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) {
    if !definition.attributes().xray.is_possible() {
        return;
    }
    for placed in &placement.instructions {
        if let Some(kind) = SledKind::of(function.instruction(placed.entity).opcode) {
            compiled.sleds.push((placed.start, kind));
        }
    }
}
