//! Orders the blocks so that likely edges fall through, and drops the jumps that this makes needless.
//!
//! A block that only jumps, a *forwarder*, is looked through, and put just before where it leads, without code. It
//! stays if it has debug refs, which belong to that one path; so those never change the code.

use std::ops::RangeInclusive;

use bevy_ecs::prelude::{Query, Res};
use clew_engine::generic::G_FALLTHROUGH;
use clew_engine::{Anchor, Block, CallSiteInfo, Edit, Effects, Entity, Flow, Function, Instruction, Operand};
use clew_machine::{Options, Subtarget};
use rustc_hash::FxHashSet;

use super::{branch_target, lone_jump};
use crate::analysis::EdgeFrequencies;

/// A conditional edge to a join must be this much likelier than the way round, which would need a jump back.
const SHORTCUT_DISCOUNT: f32 = 0.45;
/// A jump back to the top of a loop wins a tie with the branch that leads to it, since it then goes altogether.
const TURNING_BONUS: f32 = 1.01;
/// Chains that run less often than this, for each call, go to the end.
const COLD_FREQUENCY: f32 = 1.0 / 500.0;
/// Loops that run less often than this aren't worth padding.
const ALIGNED_FREQUENCY: f32 = 4.0;
/// A loop that runs this often, and has at most that many instructions, is worth a cache line of its own.
const KERNEL_FREQUENCY: f32 = 16.0;
const MAX_KERNEL_LENGTH: usize = 14;
/// Clang allows no more.
const MAX_LOOP_ALIGNMENT_LOG2: u8 = 16;

/// Needs blocks that each end in a terminator, and their frequencies. Leaves them in their final order, falling through
/// where they can, with busy loops aligned and no unreachable block.
pub fn lay_out_blocks(
    mut function: Edit,
    calls: Query<(Entity, &CallSiteInfo)>,
    subtarget: Res<Subtarget>,
    options: Res<Options>,
) {
    let flow = Flow::of(&function);
    let layout = Layout::choose(&function, &flow, subtarget.optimises);
    for block in function.blocks().filter(|&block| flow.rank(block).is_none()).collect::<Vec<_>>() {
        function.erase_block(block);
    }
    let mut alignments = layout.requested_alignments(&function);

    // The query still has the calls of the blocks that have just gone.
    let remaining_calls = calls.iter().filter(|&(call, _)| function.contains(call));
    let pads: FxHashSet<Block> = remaining_calls.filter_map(|(_, info)| info.landing_pad).collect();
    let mut forwarders: Vec<Block> =
        flow.reverse_postorder().iter().copied().filter(|&block| !layout.has_code(block)).collect();
    let heirs = bypass_bare_forwarders(&mut function, &flow, &pads, &mut forwarders);
    let order = layout.apply(&mut function, &subtarget, forwarders);

    if subtarget.optimises && !subtarget.prefers_size {
        let alignment_log2 = options.loop_alignment_log2.unwrap_or(subtarget.machine.loop_alignment_log2);
        let line_log2 = subtarget.machine.fetch_line_log2.filter(|_| options.loop_alignment_log2.is_none());
        for places in layout.busy_loops(&function, &flow, &heirs) {
            let own = line_log2.and_then(|line| kernel_alignment_log2(&function, &layout.blocks[places.clone()], line));
            let top = &mut alignments[*places.start()];
            *top = own.unwrap_or(alignment_log2.min(MAX_LOOP_ALIGNMENT_LOG2)).max(*top);
        }
    }
    // The padding goes before any forwarders, so that they have the address of the block that they lead to.
    for block in order {
        function.facts_mut(block).alignment_log2 = std::mem::take(&mut alignments[layout.place_of(block)]);
    }
}

/// The order of the blocks that have code. A forwarder shares the *place* of the block that it leads to.
struct Layout {
    /// By place.
    blocks: Vec<Block>,
    /// By block id: the first block with code that it leads to.
    destinations: Vec<Block>,
    /// By the id of a block with code.
    places: Vec<usize>,
}

impl Layout {
    fn choose(function: &Function, flow: &Flow, optimises: bool) -> Self {
        let destinations = destinations(function, flow);
        let blocks = if optimises {
            chain_order(function, flow, &destinations)
        } else {
            let reachable = function.blocks().filter(|&block| flow.rank(block).is_some());
            reachable.filter(|&block| destinations[block.index()] == block).collect()
        };
        let mut places = vec![0; function.block_limit()];
        for (place, block) in blocks.iter().enumerate() {
            places[block.index()] = place;
        }
        Self { blocks, destinations, places }
    }

    fn has_code(&self, block: Block) -> bool {
        self.destinations[block.index()] == block
    }

    fn place_of(&self, block: Block) -> usize {
        self.places[self.destinations[block.index()].index()]
    }

    /// By place: the most alignment that any of its blocks already has, as a power of two.
    fn requested_alignments(&self, function: &Function) -> Vec<u8> {
        let mut alignments = vec![0; self.blocks.len()];
        for block in function.blocks() {
            let alignment_log2 = &mut alignments[self.place_of(block)];
            *alignment_log2 = function.facts(block).alignment_log2.max(*alignment_log2);
        }
        alignments
    }

    /// Reorders the blocks, each forwarder before its destination, and lets them fall through. Returns the order.
    fn apply(&self, function: &mut Function, subtarget: &Subtarget, forwarders: Vec<Block>) -> Vec<Block> {
        let mut order = forwarders;
        order.extend(&self.blocks);
        order.sort_by_key(|&block| self.place_of(block));
        function.reorder_blocks(&order);
        for &block in &order {
            let next = self.blocks.get(self.place_of(block) + usize::from(self.has_code(block)));
            let is_next = |target: Block| next == Some(&self.destinations[target.index()]);
            let way_back = |target| self.place_of(block).checked_sub(self.place_of(target)).unwrap_or(usize::MAX);
            end_block(function, subtarget, block, is_next, way_back);
        }
        order
    }

    /// The places that busy backward branches go back over. `flow` is from before the forwarders went to their `heirs`.
    fn busy_loops(&self, function: &Function, flow: &Flow, heirs: &[Block]) -> Vec<RangeInclusive<usize>> {
        let frequency_at = |place: usize| function.facts(self.blocks[place]).frequency;
        let mut loops = Vec::new();
        for (place, &block) in self.blocks.iter().enumerate() {
            for target in flow.successors(block) {
                let top = self.place_of(heirs[target.index()]);
                if top == 0 || top > place {
                    continue;
                }
                let own = frequency_at(top);
                // The padding runs whenever the block before it falls through, so that must be the rarer way in.
                if own >= ALIGNED_FREQUENCY && frequency_at(place) >= own / 2.0 && frequency_at(top - 1) <= own / 2.0 {
                    loops.push(top..=place);
                }
            }
        }
        loops
    }
}

/// What keeps a short loop inside another within one line of the cache. A processor fetches a line in a cycle, so a loop
/// of a cycle or two takes up to twice as long across two lines.
fn kernel_alignment_log2(function: &Function, blocks: &[Block], line_log2: u8) -> Option<u8> {
    let &[block] = blocks else { return None };
    if function.facts(block).frequency < KERNEL_FREQUENCY {
        return None;
    }
    let length = function.instructions(block).try_fold(0, |length, entity| {
        (length < MAX_KERNEL_LENGTH && !function.effects(entity).contains(Effects::CALL)).then_some(length + 1)
    })?;
    Some(if length <= MAX_KERNEL_LENGTH / 2 { line_log2 - 1 } else { line_log2 })
}

/// For each block, the first block with code that it leads to. A block that jumps round in circles has code.
fn destinations(function: &Function, flow: &Flow) -> Vec<Block> {
    let mut destinations: Vec<Block> = (0..function.block_limit()).map(Block::new).collect();
    let mut is_seen = vec![false; destinations.len()];
    let mut path = Vec::new();
    is_seen[function.entry().index()] = true;
    for &start in flow.reverse_postorder() {
        let mut block = start;
        while !std::mem::replace(&mut is_seen[block.index()], true)
            && let Some((jump, target)) = lone_jump(function, block)
            && function.previous(jump).is_none()
        {
            path.push(block);
            block = target;
        }
        let end = destinations[block.index()];
        for forwarder in path.drain(..) {
            destinations[forwarder.index()] = end;
        }
    }
    destinations
}

/// Joins blocks into chains along the busiest edges first (Pettis and Hansen). Chains go in reverse postorder.
fn chain_order(function: &Function, flow: &Flow, destinations: &[Block]) -> Vec<Block> {
    let real = || flow.reverse_postorder().iter().copied().filter(|&block| destinations[block.index()] == block);
    let limit = destinations.len();
    let mut next = vec![None; limit];
    let mut has_previous = vec![false; limit];
    // For a block at either end of a chain, the other end.
    let mut other_end: Vec<Block> = (0..limit).map(Block::new).collect();
    for Edge { from, to, .. } in candidate_edges(function, flow, destinations) {
        if next[from.index()].is_none() && !has_previous[to.index()] && other_end[from.index()] != to {
            next[from.index()] = Some(to);
            has_previous[to.index()] = true;
            let (head, tail) = (other_end[from.index()], other_end[to.index()]);
            other_end[head.index()] = tail;
            other_end[tail.index()] = head;
        }
    }
    let chain = |head| std::iter::successors(Some(head), |block: &Block| next[block.index()]);
    let mut heads: Vec<Block> = real().filter(|block| !has_previous[block.index()]).collect();
    heads.sort_by_cached_key(|&head| {
        let is_cold = chain(head).all(|block| function.facts(block).frequency < COLD_FREQUENCY);
        (is_cold && head != function.entry(), chain(head).map(|block| flow.rank(block)).min())
    });
    heads.into_iter().flat_map(chain).collect()
}

/// An edge between two blocks with code, and what it saves by falling through.
struct Edge {
    from: Block,
    to: Block,
    saving: f32,
}

/// The edges that could fall through, best first.
fn candidate_edges(function: &Function, flow: &Flow, destinations: &[Block]) -> Vec<Edge> {
    let frequencies = EdgeFrequencies::of(function, flow);
    let mut edges = Vec::with_capacity(2 * flow.reverse_postorder().len());
    for &from in flow.reverse_postorder().iter().filter(|&&block| destinations[block.index()] == block) {
        let is_direct = |&branch: &Entity| !function.effects(branch).contains(Effects::INDIRECT);
        let branches = || function.terminators_reversed(from).take(2).filter(is_direct);
        let is_conditional = branches().count() > 1;
        for target in branches().filter_map(|branch| branch_target(function, branch)) {
            let to = destinations[target.index()];
            let frequency = frequencies.get(function, flow, from, target);
            let is_join = flow.predecessors(target).len() > 1 || to != target && flow.predecessors(to).len() > 1;
            // A loop that ends in its test is best as it is; one that ends in a jump gains from being turned.
            let is_repeat = is_conditional && flow.rank(to) <= flow.rank(from);
            let is_cold_detour = frequency < COLD_FREQUENCY && function.facts(to).frequency > 64.0 * COLD_FREQUENCY;
            if !is_repeat && !is_cold_detour && to != function.entry() {
                let saving = match is_conditional {
                    true if is_join => frequency * SHORTCUT_DISCOUNT,
                    false if flow.rank(to) <= flow.rank(from) => frequency * TURNING_BONUS,
                    _ => frequency,
                };
                edges.push(Edge { from, to, saving });
            }
        }
    }
    // No saving is negative, so their bits are in order.
    edges.sort_by_key(|edge| !edge.saving.to_bits());
    edges
}

/// Erases the forwarders that nothing needs, and sends their predecessors on. Returns where each block went.
fn bypass_bare_forwarders(
    function: &mut Function,
    flow: &Flow,
    pads: &FxHashSet<Block>,
    forwarders: &mut Vec<Block>,
) -> Vec<Block> {
    let mut heirs: Vec<Block> = (0..function.block_limit()).map(Block::new).collect();
    let mut bare = Vec::new();
    for &block in forwarders.iter().rev() {
        let Some((jump, target)) = lone_jump(function, block) else { continue };
        let has_refs = [Anchor::Before(jump), Anchor::End(block)]
            .into_iter()
            .any(|anchor| function.debug_refs(anchor).next().is_some());
        // Going backwards, the target of a forward edge has its heir already.
        let is_settled = flow.rank(target) > flow.rank(block) || lone_jump(function, target).is_none();
        if is_settled && !has_refs && function.facts(block).address.is_none() && !pads.contains(&block) {
            heirs[block.index()] = heirs[target.index()];
            bare.push(block);
        }
    }
    forwarders.retain(|block| heirs[block.index()] == *block);
    for &block in flow.reverse_postorder() {
        if flow.successors(block).iter().any(|successor| heirs[successor.index()] != *successor) {
            function.retarget(block, |target| heirs[target.index()]);
        }
    }
    for block in bare {
        function.erase_block(block);
    }
    heirs
}

/// Lets a block fall through if one of its targets `is_next`, inverting its branch if need be. If neither is, the way
/// round the inner loop gets the branch, so that it takes one instruction and not two. `way_back` counts the blocks to
/// a target, and is greatest for one that lies ahead.
fn end_block(
    function: &mut Function,
    subtarget: &Subtarget,
    block: Block,
    is_next: impl Fn(Block) -> bool,
    way_back: impl Fn(Block) -> usize,
) {
    let Some(jump) = function.last(block).filter(|&last| function.effects(last).is_jump()) else { return };
    let Some(mut target) = branch_target(function, jump) else { return };
    if !is_next(target) {
        let Some(branch) = function.previous(jump).filter(|&branch| function.effects(branch).is_conditional_branch())
        else {
            return;
        };
        let is_better = |&taken: &Block| is_next(taken) || subtarget.optimises && way_back(target) < way_back(taken);
        let Some(taken) = branch_target(function, branch).filter(is_better) else { return };
        let Some(inverted) = subtarget.target.inverted_branch(function.instruction(branch)) else { return };
        function.replace_equivalent(branch, leading_to(target, inverted));
        if !is_next(taken) {
            let onward = leading_to(taken, function.instruction(jump).clone());
            return function.replace_equivalent(jump, onward);
        }
        target = taken;
    }
    if function.next_block(block) == Some(target) {
        function.erase(jump);
    } else {
        // Only forwarders lie between, and they have no code.
        function.replace_equivalent(jump, Instruction::new(G_FALLTHROUGH, &[], &[Operand::Block(target)]));
    }
}

fn leading_to(target: Block, mut branch: Instruction) -> Instruction {
    for input in branch.inputs_mut().iter_mut().filter(|input| input.block().is_some()) {
        *input = target.into();
    }
    branch
}
