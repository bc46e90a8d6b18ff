//! Shrink-wrapping: a function sets up its frame only on the paths that need one.
//!
//! The *region* is a block and all that it dominates. The prologue goes at its start, and an epilogue at each way
//! out. Before allocation, values that enter the region are copied at its start, so that the quick paths around it
//! need no callee-saved register.

use bevy_ecs::prelude::{Query, With};
use clew_engine::generic::{COPY, G_BR};
use clew_engine::{
    Block, CallSiteInfo, Dominators, EditInPlace, Effects, Entity, Flow, Function, Instruction, Operand, Position,
    SourceLocation, UnitSet, Value,
};
use clew_machine::Subtarget;

use crate::combine::start_of;

/// A region that more calls than this share enter isn't worth the copies.
const MAX_SHARE: f32 = 0.9;

pub(super) struct Region {
    pub start: Block,
    flow: Flow,
}

impl Region {
    /// The smallest region that holds every instruction with a need for the frame, unless that is about all.
    pub fn around(function: &Function, needs_frame: impl Fn(&Instruction) -> bool) -> Option<Self> {
        let is_needy =
            |&block: &Block| function.instructions(block).any(|entity| needs_frame(function.instruction(entity)));
        if is_needy(&function.entry()) {
            return None;
        }
        let flow = Flow::of(function);
        let mut region = Self { start: flow.reverse_postorder().iter().copied().find(is_needy)?, flow };
        for block in region.flow.reverse_postorder().iter().copied() {
            if !region.contains(block) && is_needy(&block) {
                region.start =
                    Dominators::of(&region.flow).common(region.start, block).filter(|&it| it != function.entry())?;
            }
        }
        // No cycle may lead back to the start: it must lie outside the span of every backward edge.
        let mut spans: Vec<_> = region.backward_edges().collect();
        spans.sort_unstable_by(|first, second| second.cmp(first));
        for (target, source) in spans {
            while region.flow.rank(region.start).is_some_and(|rank| (target..=source).contains(&rank)) {
                region.start = Dominators::of(&region.flow).parent(region.start)?;
            }
        }
        let is_pad = function.call_sites().any(|(_, info)| info.landing_pad == Some(region.start));
        (region.start != function.entry() && !is_pad && function.facts(region.start).frequency < MAX_SHARE)
            .then_some(region)
    }

    pub fn contains(&self, block: Block) -> bool {
        Dominators::of(&self.flow).dominates(self.start, block)
    }

    /// Routes each edge out of the region through a block of its own for the epilogue, and returns their jumps.
    pub fn make_exits(&self, function: &mut Function, subtarget: &Subtarget) -> Vec<Entity> {
        let (mut exits, mut jumps) = (vec![None; function.block_limit()], Vec::new());
        for &block in self.flow.reverse_postorder().iter().filter(|&&block| self.contains(block)) {
            let outside = || self.flow.successors(block).iter().copied().filter(|&target| !self.contains(target));
            for target in outside() {
                exits[target.index()].get_or_insert_with(|| {
                    let exit = function
                        .new_block(None, function.facts(self.start).frequency.min(function.facts(target).frequency));
                    jumps.push(function.insert(
                        Position::End(exit),
                        subtarget.target.jump(target),
                        SourceLocation::default(),
                    ));
                    exit
                });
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
            self.flow
                .successors(block)
                .iter()
                .filter_map(move |&target| Some((self.flow.rank(target).filter(|&it| it <= source)?, source)))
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
pub fn split_at_region(mut function: EditInPlace, calls: Query<(), With<CallSiteInfo>>) {
    let is_needy = |instruction: &Instruction| needs_frame(instruction, Effects::empty(), UnitSet::EMPTY);
    if !calls.is_empty()
        && let Some(region) = Region::around(&function, is_needy)
    {
        rename_entering(&mut function, &region);
        rename_leaving(&mut function, &region);
    }
}

fn rename_entering(function: &mut Function, region: &Region) {
    let outside = std::iter::successors(Dominators::of(&region.flow).parent(region.start), |&block| {
        Dominators::of(&region.flow).parent(block)
    });
    let definitions = outside.flat_map(|block| function.instructions(block));
    let values: Vec<_> =
        definitions.flat_map(|it| function.instruction(it).results()).filter_map(|it| it.value()).collect();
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
        let Some(jump) = function.last(block).filter(|&last| leaves && function.instruction(last).opcode == G_BR)
        else {
            continue;
        };
        for input in 1..function.instruction(jump).inputs().len() {
            if let Some(value) = function.instruction(jump).input(input).value() {
                copy_for(function, Position::Before(jump), value, &[(jump, input)]);
            }
        }
    }
}

/// Makes those inputs read a copy of `value`, unless it is a constant, which needs no register to wait in.
fn copy_for(function: &mut Function, position: Position, value: Value, inputs: &[(Entity, usize)]) {
    let is_constant =
        function.definition(value).is_some_and(|it| function.effects(it).contains(Effects::REMATERIALISABLE));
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
