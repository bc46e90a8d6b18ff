//! Notes where an exception from each call goes.

use bevy_ecs::prelude::{Query, Res, ResMut};
use clew_engine::{CallSiteInfo, Code, Fault, Function};
use clew_machine::Definition;
use clew_machine::compiled::{CallRange, CompiledFunction, ExceptionTable, Placement};

use super::with_slots;

pub fn collect_exceptions(
    function: Code,
    calls: Query<&CallSiteInfo>,
    definition: Res<Definition>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) -> Result<(), Fault> {
    let Some(personality) = definition.item().personality.and_then(|it| it.routine) else { return Ok(()) };
    if calls.iter().all(|call| call.landing_pad.is_none()) {
        return Ok(());
    }
    let (ranges, tables) = (call_ranges(&function, &placement), function.tables());
    if ranges.iter().any(|range| range.pad == Some(0)) {
        return Err(Fault::internal("a landing pad is at offset 0, which means that there is none"));
    }
    let (types, handlers) = (tables.exception_types.to_vec(), tables.handlers.to_vec());
    compiled.exceptions = Some(ExceptionTable { personality, ranges, types, handlers });
    Ok(())
}

fn call_ranges(function: &Function, placement: &Placement) -> Vec<CallRange> {
    let own_blocks = function.blocks().take_while(|&block| function.facts(block).fragment == 0);
    let mut ranges = Vec::<CallRange>::new();
    let instructions = own_blocks.flat_map(|block| with_slots(function, placement.of_block(block)));
    for placed in instructions.filter(|it| function.is_call(it.entity)) {
        let Some(info) = function.call_site(placed.entity) else { continue };
        let (pad, handler) = (info.landing_pad.map(|pad| placement.block_starts[pad.index()]), info.handler);
        match ranges.last_mut() {
            Some(last) if (last.pad, last.handler) == (pad, handler) => last.code.end = placed.end,
            _ => ranges.push(CallRange { code: placed.start..placed.end, pad, handler }),
        }
    }
    ranges
}
