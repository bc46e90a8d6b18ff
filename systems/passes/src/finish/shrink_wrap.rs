//! Shrink-wrapping: a function sets up its frame only on the paths that need one.
//!
//! The *region* is a block and all that it dominates. The prologue goes at its start, and an epilogue at each way
//! out. Before allocation, values that enter the region are copied at its start, so that the quick paths around it
//! need no callee-saved register.

use bevy_ecs::prelude::Query;
use clew_engine::generic::{COPY, G_BR};
use clew_engine::{
    Block, CallSiteInfo, Dominators, EditInPlace, Effects, Entity, Flow, Function, Instruction, Operand, Position,
    SourceLocation, UnitSet, Value,
};
use clew_machine::Subtarget;

use crate::analysis::start_of;

/// A region that more calls than this share enter isn't worth the copies.
const MAX_SHARE: f32 = 0.9;

pub(super) struct Region {
    pub start: Block,
    flow: Flow,
}

impl Region {
    /// The smallest region that holds every instruction with a need for the frame, unless that is about all.
    pub fn around(
        function: &Function,
        calls: &Query<&CallSiteInfo>,
        needs_frame: impl Fn(&Instruction) -> bool,
    ) -> Option<Self> {
        let is_needy =
            |&block: &Block| function.instructions(block).any(|entity| needs_frame(function.instruction(entity)));
        if is_needy(&function.entry()) {
            return None;
        }
        let flow = Flow::of(function);
        let mut region = Self { start: flow.reverse_postorder().iter().copied().find(is_needy)?, flow };
        for block in region.flow.reverse_postorder().iter().copied() {
            if !region.contains(block) && is_needy(&block) {
                region.start = Dominators::of(&region.flow)
                    .common(region.start, block)
                    .filter(|&start| start != function.entry())?;
            }
        }
        region.widen_past_cycles()?;
        let is_pad = calls.iter().any(|call| call.landing_pad == Some(region.start));
        let is_worthwhile = region.start != function.entry() && function.facts(region.start).frequency < MAX_SHARE;
        (is_worthwhile && !is_pad).then_some(region)
    }

    /// Moves the start up the dominator tree until no cycle leads back to it, which is when it lies outside the span
    /// of every backward edge.
    fn widen_past_cycles(&mut self) -> Option<()> {
        let mut spans: Vec<_> = self.backward_edges().collect();
        spans.sort_unstable_by(|first, second| second.cmp(first));
        for (target, source) in spans {
            while self.flow.rank(self.start).is_some_and(|rank| (target..=source).contains(&rank)) {
                self.start = Dominators::of(&self.flow).parent(self.start)?;
            }
        }
        Some(())
    }

    pub fn contains(&self, block: Block) -> bool {
        Dominators::of(&self.flow).dominates(self.start, block)
    }

    /// Routes each edge out of the region through a block of its own for the epilogue, and returns their jumps.
    pub fn make_exits(&self, function: &mut Function, subtarget: &Subtarget) -> Vec<Entity> {
        let mut exits = vec![None; function.block_limit()];
        let mut jumps = Vec::new();
        for &block in self.flow.reverse_postorder().iter().filter(|&&block| self.contains(block)) {
            let outside = || self.flow.successors(block).iter().copied().filter(|&target| !self.contains(target));
            for target in outside() {
                if exits[target.index()].is_some() {
                    continue;
                }
                let frequency = function.facts(self.start).frequency.min(function.facts(target).frequency);
                let exit = function.new_block(None, frequency);
                let jump = subtarget.target.jump(target);
                jumps.push(function.insert(Position::End(exit), jump, SourceLocation::default()));
                exits[target.index()] = Some(exit);
            }
            if outside().next().is_some() {
                function.retarget(block, |target| exits[target.index()].unwrap_or(target));
            }
        }
        jumps
    }

    /// The ranks of the target and of the source of each edge that goes backwards.
    fn backward_edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.flow.reverse_postorder().iter().enumerate().flat_map(move |(source, &block)| {
            let targets = self.flow.successors(block).iter().filter_map(|&target| self.flow.rank(target));
            targets.filter(move |&target| target <= source).map(move |target| (target, source))
        })
    }
}

/// Whether an instruction needs the frame, or one of the registers that the prologue saves.
pub(super) fn needs_frame(instruction: &Instruction, effects: Effects, saved: UnitSet) -> bool {
    let names_saved = |operand: &Operand| operand.register().is_some_and(|register| saved.contains(register.unit));
    let is_in_frame = |operand: &Operand| matches!(operand, Operand::Frame { .. } | Operand::Clobbers(_));
    effects.contains(Effects::MOVES_STACK)
        || instruction.operands().iter().any(is_in_frame)
        || !effects.contains(Effects::RETURN) && instruction.operands().iter().any(names_saved)
}

/// Gives values new names as they enter and leave the region, so that the allocator treats the two sides apart.
/// Needs selected instructions in SSA form, after copies have been propagated.
pub fn split_at_region(mut function: EditInPlace, calls: Query<&CallSiteInfo>) {
    let is_needy = |instruction: &Instruction| needs_frame(instruction, Effects::empty(), UnitSet::EMPTY);
    if !calls.is_empty()
        && let Some(region) = Region::around(&function, &calls, is_needy)
    {
        rename_entering(&mut function, &region);
        rename_leaving(&mut function, &region);
    }
}

fn rename_entering(function: &mut Function, region: &Region) {
    let dominators = Dominators::of(&region.flow);
    let outside = std::iter::successors(dominators.parent(region.start), |&block| dominators.parent(block));
    let definitions = outside.flat_map(|block| function.instructions(block));
    let results = definitions.flat_map(|entity| function.instruction(entity).results());
    let values: Vec<_> = results.filter_map(|result| result.value()).collect();
    let position = start_of(function, region.start);
    for value in values {
        let inside: Vec<_> =
            function.users(value).filter(|&(user, _)| region.contains(function.block_of(user))).collect();
        copy_for(function, position, value, &inside);
    }
}

fn rename_leaving(function: &mut Function, region: &Region) {
    for &block in region.flow.reverse_postorder().iter().filter(|&&block| region.contains(block)) {
        let leaves = matches!(region.flow.successors(block), &[target] if !region.contains(target));
        let Some(jump) = function.last(block) else { continue };
        if !leaves || function.instruction(jump).opcode != G_BR {
            continue;
        }
        for input in 1..function.instruction(jump).inputs().len() {
            if let Some(value) = function.instruction(jump).input(input).value() {
                copy_for(function, Position::Before(jump), value, &[(jump, input)]);
            }
        }
    }
}

/// Makes those inputs read a copy of `value`, unless it is a constant, which needs no register to wait in.
fn copy_for(function: &mut Function, position: Position, value: Value, inputs: &[(Entity, usize)]) {
    let is_constant = function
        .definition(value)
        .is_some_and(|definition| function.effects(definition).contains(Effects::REMATERIALISABLE));
    if inputs.is_empty() || is_constant {
        return;
    }
    let ty = function.type_of(value);
    let copy = function.builder(position, SourceLocation::default()).compute(COPY, ty, &[value.into()]);
    for &(user, input) in inputs {
        let renamed = match (function.instruction(user).input(input), copy) {
            (Operand::Fixed(_, register), Operand::Value(copy)) => Operand::Fixed(copy, register),
            _ => copy,
        };
        function.set_equivalent_input(user, input, renamed);
    }
}
