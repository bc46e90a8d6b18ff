//! Computes before a loop what is the same in each of its rounds.
//!
//! A hoisted value takes a register throughout the loop, so only code that every round runs is hoisted, only so much of
//! it, and around calls only what is slow.

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{Block, Dominators, EditInPlace, Effects, Entity, Flow, Function, LoopId, Loops};
use clew_machine::Definition;

use super::{is_invariant, with_preheaders};
use crate::edits::is_pure;
use crate::memory::{Classes, Memory, Write};

/// How many loops an instruction leaves at most, and how many instructions leave one loop.
const MAX_LEVELS: usize = 4;
const MAX_HOISTED: usize = 16;
/// Of a loop with more writes, only their classes are known.
const MAX_WRITES: usize = 32;

/// Needs folded code.
pub fn hoist_invariants(mut function: EditInPlace, definition: Res<Definition>) {
    if Loops::of(&Flow::of(&function)).all().len() == 0 {
        return;
    }
    let (flow, entries) = with_preheaders(&mut function);
    let mut memory = Memory::of(&function, &definition.module);
    let summaries = summarise(&function, &flow, &mut memory);
    let mut hoister = Hoister { flow: &flow, memory, summaries, is_strict: definition.attributes().is_strict };
    let loops = Loops::of(&flow);
    for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        let mut cursor = function.first(block);
        // Until something in the header may not come back, the loop's first round surely gets here.
        let mut is_certain = loops.headed_by(block).is_some();
        while let Some(entity) = cursor {
            cursor = function.next(entity);
            is_certain &= !function.effects(entity).intersects(Effects::CALL | Effects::SIDE_EFFECT);
            if let Some(id) = hoister.outermost_left(&function, entity, is_certain) {
                hoister.summaries[id.index()].hoisted += 1;
                function.hoist(entity, entries[id.index()]);
            }
        }
    }
}

struct Hoister<'hoist> {
    flow: &'hoist Flow,
    memory: Memory<'hoist>,
    /// By loop.
    summaries: Vec<Summary>,
    is_strict: bool,
}

/// What a loop does, with those in it.
#[derive(Clone, Default)]
struct Summary {
    written: Classes,
    /// Cut short once there are too many.
    writes: Vec<Write>,
    /// Whether it has a call that is likely to run.
    calls: bool,
    /// Whether a round may stop otherwise than by a branch: in a call, a volatile access or an inner loop.
    may_stall: bool,
    /// The last block that dominates every latch, and the last that dominates every way out too.
    before_latches: Option<Block>,
    before_exits: Option<Block>,
    hoisted: usize,
}

impl Hoister<'_> {
    fn outermost_left(&mut self, function: &Function, entity: Entity, is_certain: bool) -> Option<LoopId> {
        let (instruction, block) = (function.instruction(entity), function.block_of(entity));
        let (dominators, loops) = (Dominators::of(self.flow), Loops::of(self.flow));
        let innermost = loops.innermost(block)?;
        let is_load = instruction.opcode == G_LOAD && function.effects(entity) == Effects::LOAD;
        // A comparison joins its branch.
        let is_wanted =
            is_load || is_pure(function, entity, self.is_strict) && !matches!(instruction.opcode, G_ICMP | G_FCMP);
        let is_invariant_in = |id| instruction.inputs().iter().all(|&input| is_invariant(function, loops, id, input));
        if !is_wanted || !is_invariant_in(innermost) {
            return None;
        }
        let place = is_load.then(|| self.memory.place(function, instruction));
        let may_trap = match &place {
            Some(place) => !self.memory.is_always_readable(function, place),
            None => {
                function.effects(entity).contains(Effects::MAY_TRAP)
                    && instruction.input(1).immediate().is_none_or(|divisor| divisor <= 0)
            }
        };
        let is_slow = instruction.ty.lane().is_float() && !is_load
            || function.effects(entity).contains(Effects::MAY_TRAP)
            || instruction.opcode == G_TLS_ADDRESS;
        let comes_before = |from: Block, last: Option<Block>| last.is_some_and(|last| dominators.dominates(from, last));
        let mut left = None;
        for id in std::iter::successors(Some(innermost), |&inner| loops.parent(inner)).take(MAX_LEVELS) {
            let summary = &self.summaries[id.index()];
            let is_safe = !may_trap
                || id == innermost && (is_certain || !summary.may_stall && comes_before(block, summary.before_exits));
            let is_changed = place.as_ref().is_some_and(|place| {
                summary.written & place.classes() != 0
                    && (summary.writes.len() > MAX_WRITES
                        || summary.writes.iter().any(|write| self.memory.may_change(write, place)))
            });
            let pays = (is_slow || !summary.calls)
                && summary.hoisted < MAX_HOISTED
                && (id != innermost || comes_before(block, summary.before_latches));
            if !is_invariant_in(id) || !is_safe || is_changed || !pays {
                break;
            }
            left = Some(id);
        }
        left
    }
}

fn summarise(function: &Function, flow: &Flow, memory: &mut Memory) -> Vec<Summary> {
    let (dominators, loops) = (Dominators::of(flow), Loops::of(flow));
    let mut summaries = vec![Summary::default(); loops.all().len()];
    for &block in loops.order() {
        let Some(id) = loops.innermost(block) else { continue };
        let summary = &mut summaries[id.index()];
        for entity in function.instructions(block) {
            if let Some(write) = memory.write_of(function, entity) {
                summary.add_writes(write.classes(), &[write]);
                summary.calls |= function.is_call(entity) && function.facts(block).frequency != 0.0;
                summary.may_stall |= matches!(write, Write::Anywhere(_));
            }
        }
        let meet = |last: &mut Option<Block>| *last = last.map_or(Some(block), |last| dominators.common(last, block));
        let successors = flow.successors(block);
        let is_latch = successors.contains(&loops.header(id));
        if is_latch {
            meet(&mut summary.before_latches);
        }
        if is_latch || successors.iter().any(|&next| !loops.contains(id, next)) {
            meet(&mut summary.before_exits);
        }
        // A cycle that is no natural loop may never end either.
        summary.may_stall |=
            successors.iter().any(|&next| next != loops.header(id) && flow.rank(next) <= flow.rank(block));
    }
    for inner in loops.all() {
        let Some(outer) = loops.parent(inner) else { continue };
        let Summary { written, writes, calls, .. } = summaries[inner.index()].clone();
        let summary = &mut summaries[outer.index()];
        summary.add_writes(written, &writes);
        summary.calls |= calls;
        summary.may_stall = true;
    }
    summaries
}

impl Summary {
    fn add_writes(&mut self, classes: Classes, writes: &[Write]) {
        self.written |= classes;
        self.writes.extend(writes.iter().take(MAX_WRITES + 1 - self.writes.len()));
    }
}
