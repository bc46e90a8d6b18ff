//! Orders the blocks so that likely edges fall through, and drops the jumps that this makes needless.
//!
//! A block that only jumps is looked through, and put just before where it leads, without code. It stays if it has
//! debug refs, which belong to that one path; so those never change the code.

use bevy_ecs::prelude::Res;
use clew_engine::generic::G_FALLTHROUGH;
use clew_engine::{Anchor, Block, Edit, Flow, Function, Instruction, Operand};
use clew_machine::{Options, Subtarget};

use super::{branch_target, lone_jump};
use crate::analysis::EdgeFrequencies;

/// A conditional edge to a join must be this much likelier than the way round, which would need a jump back.
const SHORTCUT_DISCOUNT: f32 = 0.45;
/// Chains that run less often than this, for each call, go to the end.
const COLD_FREQUENCY: f32 = 1.0 / 500.0;
/// Loops that run less often than this aren't worth padding.
const ALIGNED_FREQUENCY: f32 = 4.0;
/// Clang allows no more.
const MAX_LOOP_ALIGNMENT_LOG2: u8 = 16;

pub fn lay_out_blocks(mut function: Edit, subtarget: Res<Subtarget>, options: Res<Options>) {
    let flow = Flow::of(&function);
    let destinations = destinations(&function, &flow);
    let is_real = |block: &Block| destinations[block.index()] == *block;
    let real = match subtarget.optimises {
        true => chain_order(&function, &flow, &destinations),
        false => function.blocks().filter(|it| flow.rank(*it).is_some()).filter(is_real).collect(),
    };
    let mut forwarders: Vec<Block> = flow.reverse_postorder().iter().copied().filter(|it| !is_real(it)).collect();
    let mut places = vec![0; function.block_limit()];
    for (place, block) in real.iter().enumerate() {
        places[block.index()] = place;
    }
    for block in function.blocks().filter(|&it| flow.rank(it).is_none()).collect::<Vec<_>>() {
        function.erase_block(block);
    }
    let alignments = function.blocks().map(|block| (block, function.facts(block).alignment_log2));
    let requested: Vec<_> = alignments.filter(|&(_, alignment_log2)| alignment_log2 != 0).collect();
    let kept = bypass_bare_forwarders(&mut function, &flow, &mut forwarders);
    let mut order = [forwarders, real.clone()].concat();
    order.sort_by_key(|block| places[destinations[block.index()].index()]);
    function.reorder_blocks(&order);
    for &block in &order {
        let place = places[destinations[block.index()].index()] + usize::from(is_real(&block));
        end_block(&mut function, &subtarget, block, |target| real.get(place) == Some(&destinations[target.index()]));
    }
    let place_of = |block: Block| places[destinations[block.index()].index()];
    let mut alignments = vec![0; real.len()];
    if subtarget.optimises && !subtarget.prefers_size {
        let alignment_log2 = options.loop_alignment_log2.unwrap_or(subtarget.machine.loop_alignment_log2);
        for place in busy_loop_tops(&function, &flow, &real, place_of, &kept) {
            alignments[place] = alignment_log2.min(MAX_LOOP_ALIGNMENT_LOG2);
        }
    }
    for (block, alignment_log2) in requested {
        alignments[place_of(block)] = alignments[place_of(block)].max(alignment_log2);
    }
    // The padding goes before any forwarders, so that they have the address of the block that they lead to.
    for &block in &order {
        function.facts_mut(block).alignment_log2 = std::mem::take(&mut alignments[place_of(block)]);
    }
}

/// For each block, the first block with code that it leads to. A block that jumps round in circles has code.
fn destinations(function: &Function, flow: &Flow) -> Vec<Block> {
    let mut destinations: Vec<Block> = (0..function.block_limit()).map(Block::new).collect();
    let (mut is_seen, mut path) = (vec![false; destinations.len()], Vec::new());
    is_seen[function.entry().index()] = true;
    for &start in flow.reverse_postorder() {
        let mut block = start;
        while !std::mem::replace(&mut is_seen[block.index()], true)
            && let Some((_, target)) = lone_jump(function, block).filter(|it| function.previous(it.0).is_none())
        {
            path.push(std::mem::replace(&mut block, target));
        }
        let end = destinations[block.index()];
        path.drain(..).for_each(|forwarder| destinations[forwarder.index()] = end);
    }
    destinations
}

/// Joins blocks into chains along the busiest edges first (Pettis and Hansen). Chains go in reverse postorder.
fn chain_order(function: &Function, flow: &Flow, destinations: &[Block]) -> Vec<Block> {
    let real = || flow.reverse_postorder().iter().copied().filter(|&block| destinations[block.index()] == block);
    let limit = destinations.len();
    let (mut next, mut has_previous) = (vec![None; limit], vec![false; limit]);
    // For a block at either end of a chain, the other end.
    let mut other_end: Vec<Block> = (0..limit).map(Block::new).collect();
    for (_, from, to) in candidate_edges(function, flow, destinations) {
        if next[from.index()].is_none() && !has_previous[to.index()] && other_end[from.index()] != to {
            (next[from.index()], has_previous[to.index()]) = (Some(to), true);
            let (head, tail) = (other_end[from.index()], other_end[to.index()]);
            (other_end[head.index()], other_end[tail.index()]) = (tail, head);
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

/// The edges that could fall through, best first.
fn candidate_edges(function: &Function, flow: &Flow, destinations: &[Block]) -> Vec<(f32, Block, Block)> {
    let frequencies = EdgeFrequencies::of(function, flow);
    let mut edges = Vec::new();
    for &from in flow.reverse_postorder().iter().filter(|&&block| destinations[block.index()] == block) {
        let branches = || {
            function
                .terminators_reversed(from)
                .take(2)
                .filter(|&it| !function.effects(it).contains(clew_engine::Effects::INDIRECT))
        };
        let is_conditional = branches().count() > 1;
        for target in branches().filter_map(|branch| branch_target(function, branch)) {
            let to = destinations[target.index()];
            let frequency = frequencies.get(function, flow, from, target);
            let is_join = flow.predecessors(target).len() > 1 || to != target && flow.predecessors(to).len() > 1;
            // A loop that ends in its test is best as it is; one that ends in a jump gains from being turned.
            let is_repeat = is_conditional && flow.rank(to) <= flow.rank(from);
            let is_cold_detour = frequency < COLD_FREQUENCY && function.facts(to).frequency > 64.0 * COLD_FREQUENCY;
            if !is_repeat && !is_cold_detour && to != function.entry() {
                edges.push((
                    if is_conditional && is_join { frequency * SHORTCUT_DISCOUNT } else { frequency },
                    from,
                    to,
                ));
            }
        }
    }
    edges.sort_by(|first, second| second.0.total_cmp(&first.0));
    edges
}

/// Erases the forwarders that nothing needs, and sends their predecessors on. Returns where each block went.
fn bypass_bare_forwarders(function: &mut Function, flow: &Flow, forwarders: &mut Vec<Block>) -> Vec<Block> {
    let mut heirs: Vec<Block> = (0..function.block_limit()).map(Block::new).collect();
    let pads: rustc_hash::FxHashSet<Block> = function.call_sites().filter_map(|(_, info)| info.landing_pad).collect();
    let mut bare = Vec::new();
    for &block in forwarders.iter().rev() {
        let Some((jump, target)) = lone_jump(function, block) else { continue };
        let has_refs =
            [Anchor::Before(jump), Anchor::End(block)].into_iter().any(|it| function.debug_refs(it).next().is_some());
        // Going backwards, the target of a forward edge has its heir already.
        let is_settled = flow.rank(target) > flow.rank(block) || lone_jump(function, target).is_none();
        if is_settled && !has_refs && function.facts(block).address.is_none() && !pads.contains(&block) {
            heirs[block.index()] = heirs[target.index()];
            bare.push(block);
        }
    }
    forwarders.retain(|block| heirs[block.index()] == *block);
    for &block in flow.reverse_postorder() {
        if flow.successors(block).iter().any(|it| heirs[it.index()] != *it) {
            function.retarget(block, |target| heirs[target.index()]);
        }
    }
    bare.into_iter().for_each(|block| function.erase_block(block));
    heirs
}

/// Lets a block fall through if one of its targets `is_next`, inverting its branch if need be.
fn end_block(function: &mut Function, subtarget: &Subtarget, block: Block, is_next: impl Fn(Block) -> bool) {
    let Some(jump) = function.last(block).filter(|&last| function.effects(last).is_jump()) else { return };
    let Some(mut target) = branch_target(function, jump) else { return };
    if !is_next(target) {
        let branch = function.previous(jump).filter(|&it| function.effects(it).is_conditional_branch());
        let Some((branch, taken)) =
            branch.and_then(|it| Some((it, branch_target(function, it).filter(|&to| is_next(to))?)))
        else {
            return;
        };
        let Some(mut inverted) = subtarget.target.inverted_branch(function.instruction(branch)) else { return };
        inverted.inputs_mut().iter_mut().filter(|it| it.block().is_some()).for_each(|it| *it = target.into());
        function.replace_equivalent(branch, inverted);
        target = taken;
    }
    match function.next_block(block) == Some(target) {
        true => function.erase(jump),
        false => function.replace_equivalent(jump, Instruction::new(G_FALLTHROUGH, &[], &[Operand::Block(target)])),
    }
}

/// The places that busy backward branches go to. `flow` is from before the forwarders went to their `heirs`.
fn busy_loop_tops(
    function: &Function,
    flow: &Flow,
    real: &[Block],
    place_of: impl Fn(Block) -> usize,
    heirs: &[Block],
) -> Vec<usize> {
    let mut tops = Vec::new();
    for (place, &block) in real.iter().enumerate() {
        let frequency = function.facts(block).frequency;
        for target in flow.successors(block) {
            let top = place_of(heirs[target.index()]);
            if top == 0 || top > place {
                continue;
            }
            let (own, before) = (function.facts(real[top]).frequency, function.facts(real[top - 1]).frequency);
            if own >= ALIGNED_FREQUENCY && frequency >= own / 2.0 && before <= own / 2.0 {
                tops.push(top);
            }
        }
    }
    tops
}
