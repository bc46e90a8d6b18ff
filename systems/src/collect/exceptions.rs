//! Notes where an exception from each call goes.

use clew_engine::{Fault, Function};

use super::with_slots;
use crate::compiled::{CallRange, CompiledFunction, ExceptionTable, Placement};
use crate::context::Context;

pub(crate) fn collect_exceptions(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let Some(personality) = context.item().personality.and_then(|it| it.routine) else { return Ok(()) };
    let unwinds = |call| function.call_site(call).is_some_and(|info| info.landing_pad.is_some());
    if !function.calls_unordered().any(unwinds) {
        return Ok(());
    }
    let (ranges, tables) = (call_ranges(function), function.tables());
    if ranges.iter().any(|range| range.pad == Some(0)) {
        return Err(Fault::internal("a landing pad is at offset 0, which means that there is none"));
    }
    let (types, handlers) = (tables.exception_types.to_vec(), tables.handlers.to_vec());
    function.resource_mut::<CompiledFunction>().exceptions =
        Some(ExceptionTable { personality, ranges, types, handlers });
    Ok(())
}

fn call_ranges(function: &Function) -> Vec<CallRange> {
    let placement = function.world().resource::<Placement>();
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
