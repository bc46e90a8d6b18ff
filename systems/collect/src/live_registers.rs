//! The registers that the code of a patchpoint must leave as they are.

use clew_engine::{Block, Entity, Flow, Function, UnitSet};
use clew_machine::Subtarget;
use clew_machine::compiled::stack_map::LiveOut;
use rustc_hash::FxHashMap;

/// What is live after each patchpoint. That includes the registers that the function preserves by never touching them.
pub(crate) fn live_after_patchpoints(function: &Function) -> FxHashMap<Entity, UnitSet> {
    let flow = Flow::of(function);
    let mut live_in = vec![UnitSet::EMPTY; function.block_limit()];
    let mut found = FxHashMap::default();
    // A block comes up again only when a set has grown, which each can do once for each register.
    let mut pending: Vec<Block> = flow.reverse_postorder().to_vec();
    while let Some(block) = pending.pop() {
        let mut live = match flow.successors(block) {
            [] => function.frame().preserved,
            successors => successors.iter().fold(UnitSet::EMPTY, |units, next| units | live_in[next.index()]),
        };
        for entity in std::iter::successors(function.last(block), |&entity| function.previous(entity)) {
            if function.deopt_state(entity).is_some_and(|state| state.patchpoint.is_some()) {
                found.insert(entity, live);
            }
            let instruction = function.instruction(entity);
            live = live & !instruction.written_units() | instruction.read_units();
        }
        if std::mem::replace(&mut live_in[block.index()], live) != live {
            pending.extend(flow.predecessors(block));
        }
    }
    found
}

/// Whole registers, in order of their numbers. As in llc, the stack pointer is one.
pub(crate) fn live_outs(subtarget: &Subtarget, mut units: UnitSet) -> Vec<LiveOut> {
    let registers = &subtarget.machine.registers;
    units.insert(registers.stack_pointer.unit);
    let whole = |unit| {
        let views = registers.names.iter().map(|&(_, register)| register).filter(|register| register.unit == unit);
        let widest = views.max_by_key(|register| register.bytes)?;
        Some(LiveOut::new((registers.dwarf_number)(widest)?, widest.bytes))
    };
    let mut live_outs: Vec<LiveOut> = units.iter().filter_map(whole).collect();
    live_outs.sort_by_key(|live_out| live_out.register);
    live_outs
}
