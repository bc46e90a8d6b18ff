//! Where blocks end alike and go to the same place, keeps one tail and makes the others jump to it.
//!
//! The blocks of each group are sorted by their instructions from the end, which puts those with most in common
//! side by side, and neighbours are merged longest tail first.

use std::hash::BuildHasher;

use bevy_ecs::prelude::Res;
use clew_engine::{
    Block, Edit, Effects, Entity, Flags, Flow, Function, MetadataId, SourceLocation, SourcePoint, Tables,
};
use clew_machine::{Definition, Subtarget};
use clew_module::metadata::{Key, Kind, Metadata};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::lone_jump;
use crate::erase::flags_live_before;

/// The fewest instructions that are worth a jump, a return included but not a final jump.
const MIN_SAVING: usize = 3;
const MAX_TAIL: usize = 64;
/// Merged code whose two scopes have nothing in common this near to them gets no place in the source.
const MAX_SCOPES: usize = 64;
/// Blocks that run more often than this, for each call, keep their own tails.
const MAX_FREQUENCY: f32 = 2.0;

struct Candidate {
    block: Block,
    /// The hashes of the instructions that may be merged, last first.
    tail: Vec<u64>,
}

/// Needs allocated code with its epilogues, in which no block falls through. Leaves one copy of each tail that several
/// cool blocks had, at a place in the source that is true of them all.
pub fn merge_tails(mut function: Edit, subtarget: Res<Subtarget>, definition: Res<Definition>) {
    let flow = Flow::of(&function);
    let order = flow.reverse_postorder().iter().copied();
    let returns: Vec<Block> = order.clone().filter(|&block| flow.successors(block).is_empty()).collect();
    let jumps_to = |&block: &Block| flow.successors(block).len() == 1 && lone_jump(&function, block).is_some();
    let joins = order.map(|join| flow.predecessors(join)).filter(|predecessors| predecessors.len() > 1);
    let mut groups: Vec<Vec<Block>> =
        joins.map(|predecessors| predecessors.iter().copied().filter(jumps_to).collect()).collect();
    groups.push(returns);
    for group in groups.iter().filter(|group| group.len() > 1) {
        merge_group(&mut function, &subtarget, &definition.module.metadata, group);
    }
}

/// Merges tails among blocks that all return, or all jump to one place.
fn merge_group(function: &mut Function, subtarget: &Subtarget, metadata: &Metadata, group: &[Block]) {
    let mut candidates = sorted_candidates(function, subtarget, group);
    // Merged candidates form runs. Each end of a run knows the other end, and the block that now has their tail.
    let mut other_end: Vec<usize> = (0..candidates.len()).collect();
    for (_, left) in neighbours_to_merge(&candidates) {
        if let Some(tail) =
            merge_pair(function, subtarget, metadata, candidates[left].block, candidates[left + 1].block)
        {
            let first = other_end[left];
            let last = other_end[left + 1];
            other_end[first] = last;
            other_end[last] = first;
            candidates[first].block = tail;
            candidates[last].block = tail;
        }
    }
}

/// The blocks whose tails may be merged, with the most alike side by side.
fn sorted_candidates(function: &Function, subtarget: &Subtarget, group: &[Block]) -> Vec<Candidate> {
    let is_long_enough = |block| function.instructions_reversed(block).nth(MIN_SAVING - 1).is_some();
    let is_eligible = |&block: &Block| function.facts(block).frequency <= MAX_FREQUENCY && is_long_enough(block);
    if group.iter().copied().filter(is_eligible).nth(1).is_none() {
        return Vec::new();
    }
    let mut candidates = Vec::new();
    for block in group.iter().copied().filter(is_eligible) {
        let tail: Vec<u64> =
            mergeable_tail(function, subtarget, block).map(|entity| shape_hash(function, entity)).collect();
        if tail.len() >= MIN_SAVING {
            candidates.push(Candidate { block, tail });
        }
    }
    candidates.sort_by(|first, second| first.tail.cmp(&second.tail));
    candidates
}

/// The pairs of neighbours that share enough, in the order to merge them: the shared length, and the left one's index.
fn neighbours_to_merge(candidates: &[Candidate]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (left, pair) in candidates.windows(2).enumerate() {
        let length = pair[0].tail.iter().zip(&pair[1].tail).take_while(|(first, second)| first == second).count();
        if length >= MIN_SAVING {
            pairs.push((length, left));
        }
    }
    // Equal tails merge as in a tournament. One after another, the debug refs that they leave would be passed on
    // every time.
    pairs.sort_by_key(|&(length, left)| (std::cmp::Reverse(length), left.trailing_ones()));
    pairs
}

/// Hashes an instruction without the ids of blocks, so that the order of candidates doesn't depend on them.
fn shape_hash(function: &Function, entity: Entity) -> u64 {
    let instruction = function.instruction(entity);
    let operands = if function.effects_of(instruction).is_jump() { &[] } else { instruction.operands() };
    FxBuildHasher.hash_one((instruction.opcode, operands))
}

/// The last instructions of a block, last first, up to one that must stay where it is.
fn mergeable_tail<'function>(
    function: &'function Function,
    subtarget: &'function Subtarget,
    block: Block,
) -> impl Iterator<Item = Entity> + 'function {
    function.instructions_reversed(block).take(MAX_TAIL).take_while(|&entity| {
        let instruction = function.instruction(entity);
        let is_plain_call = || {
            // A merged call loses its line and argument values, and the frames of what was inlined around it. One with a
            // delay slot is several instructions by itself, so that nearly any two calls would pay that price.
            !subtarget.meets_optimiser
                && !function.effects_of(instruction).contains(Effects::DELAY_SLOT)
                && function.deopt_state(entity).is_none()
                && function.call_site(entity).is_some_and(|call| call.landing_pad.is_none())
        };
        !instruction.flags.intersects(Flags::NO_MERGE | Flags::RETURNS_TWICE | Flags::FRAME_SETUP)
            && (!function.effects_of(instruction).contains(Effects::CALL) || is_plain_call())
    })
}

/// Merges the common tail of two blocks if it is long enough, and returns the block that has it.
fn merge_pair(
    function: &mut Function,
    subtarget: &Subtarget,
    metadata: &Metadata,
    first: Block,
    second: Block,
) -> Option<Block> {
    let frequency = |block| function.facts(block).frequency;
    let total = frequency(first) + frequency(second);
    let (busier, other) = if frequency(second) > frequency(first) { (second, first) } else { (first, second) };
    let (ours, theirs) = common_tail(function, subtarget, busier, other)?;
    let kept = cut_before(function, subtarget, ours, None);
    let duplicate = cut_before(function, subtarget, theirs, Some(kept));
    for (ours, theirs) in function.instructions(kept).zip(function.instructions(duplicate)).collect::<Vec<_>>() {
        let (ours_at, theirs_at) = (function.location(ours), function.location(theirs));
        let point = ours_at
            .point
            .zip(theirs_at.point)
            .and_then(|(first, second)| merged_point(metadata, function.tables(), first, second));
        function.set_location(ours, SourceLocation { point, ..ours_at });
    }
    function.merge_blocks(kept, duplicate);
    function.facts_mut(kept).frequency = total;
    Some(kept)
}

/// The first instruction in each block of the longest equal tails that the flags don't reach into.
fn common_tail(function: &Function, subtarget: &Subtarget, first: Block, second: Block) -> Option<(Entity, Entity)> {
    let callee = |entity| function.call_site(entity).map(|info| info.callee);
    let mut saving = 0;
    let mut flags_are_live = false;
    let mut start = None;
    for (ours, theirs) in mergeable_tail(function, subtarget, first).zip(mergeable_tail(function, subtarget, second)) {
        let effects = function.effects(ours);
        if function.instruction(ours) != function.instruction(theirs)
            || effects.contains(Effects::CALL) && callee(ours) != callee(theirs)
        {
            break;
        }
        saving += usize::from(!effects.contains(Effects::NO_CODE) && !effects.is_jump());
        flags_are_live = flags_live_before(effects, flags_are_live);
        // An unwind rule stays with the instruction before it.
        if saving >= MIN_SAVING && !flags_are_live && !effects.contains(Effects::NO_CODE) {
            start = Some((ours, theirs));
        }
    }
    start
}

/// Makes a block of `first` and what follows, and ends the old block with a jump to `target`, or else to the new one.
fn cut_before(function: &mut Function, subtarget: &Subtarget, first: Entity, target: Option<Block>) -> Block {
    let placeholder = subtarget.target.jump(function.block_of(first));
    let jump = function.before(first).emit(placeholder);
    let tail = function.split_block(first);
    function.replace_equivalent(jump, subtarget.target.jump(target.unwrap_or(tail)));
    tail
}

/// A point that is true of both: their innermost common scope, with a line only if they share it.
fn merged_point(metadata: &Metadata, tables: &Tables, first: SourcePoint, second: SourcePoint) -> Option<SourcePoint> {
    if first == second {
        return Some(first);
    }
    let outer: FxHashSet<_> = scopes_around(metadata, tables, first).take(MAX_SCOPES).collect();
    let (scope, inlined_at) =
        scopes_around(metadata, tables, second).take(MAX_SCOPES).find(|scope| outer.contains(scope))?;
    let file = |scope| metadata.node(scope).node(Key::File).map(|file| file.id);
    let shares_line = first.line == second.line
        && [first, second].iter().all(|point| point.inlined_at == inlined_at && file(point.scope) == file(scope));
    Some(SourcePoint { line: if shares_line { first.line } else { 0 }, column: 0, scope, inlined_at })
}

/// A point's scope and those around it, through the calls that it was inlined at.
fn scopes_around(
    metadata: &Metadata,
    tables: &Tables,
    point: SourcePoint,
) -> impl Iterator<Item = (MetadataId, Option<MetadataId>)> {
    std::iter::successors(Some((point.scope, point.inlined_at)), |&(scope, inlined_at)| match metadata.node(scope) {
        node if node.kind() == Kind::Subprogram => {
            metadata.inlined_call(inlined_at?, tables).map(|call| (call.scope, call.inlined_at))
        }
        node => Some((node.node(Key::Scope)?.id, inlined_at)),
    })
}
