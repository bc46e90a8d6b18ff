//! Notes where an exception from each call goes.

use bevy_ecs::prelude::{Query, Res, ResMut};
use clew_engine::{CallSiteInfo, Code, Fault, Function};
use clew_machine::Definition;
use clew_machine::compiled::{CallRange, CompiledFunction, ExceptionTable, Placement};

use crate::code::{own_blocks, with_slots};

/// Needs the placed code. Leaves the exception table of a function that has a personality and a landing pad.
pub fn collect_exceptions(
    function: Code,
    calls: Query<&CallSiteInfo>,
    definition: Res<Definition>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) -> Result<(), Fault> {
    let own = definition.item().personality.and_then(|personality| personality.routine);
    let Some(personality) = own.or(function.tables().personality) else { return Ok(()) };
    if calls.iter().all(|call| call.landing_pad.is_none()) {
        return Ok(());
    }
    let ranges = call_ranges(&function, &calls, &placement);
    let tables = function.tables();
    if ranges.iter().any(|range| range.pad == Some(0)) {
        return Err(Fault::internal("a landing pad is at offset 0, which means that there is none"));
    }
    let (types, handlers) = (tables.exception_types.to_vec(), tables.handlers.to_vec());
    compiled.exceptions = Some(ExceptionTable { personality, ranges, types, handlers });
    Ok(())
}

/// The calls in order of address. Neighbours that unwind alike share a range.
fn call_ranges(function: &Function, calls: &Query<&CallSiteInfo>, placement: &Placement) -> Vec<CallRange> {
    let mut ranges = Vec::<CallRange>::new();
    let instructions = own_blocks(function).flat_map(|block| with_slots(function, placement.of_block(block)));
    for placed in instructions.filter(|placed| function.is_call(placed.entity)) {
        let Ok(info) = calls.get(placed.entity) else { continue };
        let pad = info.landing_pad.map(|pad| placement.block_starts[pad.index()]);
        let handler = info.handler;
        match ranges.last_mut() {
            Some(last) if (last.pad, last.handler) == (pad, handler) => last.code.end = placed.end,
            _ => ranges.push(CallRange { code: placed.start..placed.end, pad, handler }),
        }
    }
    ranges
}
