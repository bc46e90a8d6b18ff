//! Notes where the XRay sleds are.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::Code;
use clew_machine::Definition;
use clew_machine::compiled::{CompiledFunction, Placement, SledKind};

pub fn collect_sleds(
    function: Code,
    definition: Res<Definition>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) {
    if definition.attributes().xray.is_possible() {
        let placed = placement.instructions.iter();
        let sleds = placed.filter_map(|it| Some((it.start, SledKind::of(function.instruction(it.entity).opcode)?)));
        compiled.sleds = sleds.collect();
    }
}
