//! Puts the parts of the blocks in order as segments, and joins them by edges.
//!
//! An interpreter has a copy of its dispatch in each handler, and each copy may go to every handler. They all go
//! through one empty segment here, so that the edges grow with the number of handlers and not with its square.

use std::ops::Range;

use clew_engine::{Block, Effects, Flow, Function};

use super::events::{Digest, Segment};

/// A segment, before they are put in order.
pub(super) struct Part {
    pub start: u32,
    pub events: Range<usize>,
    /// Where the call that ends it unwinds to.
    pub pad: Option<Block>,
}

/// The blocks that end in the same computed goto.
struct Dispatch {
    /// The first in reverse postorder.
    first: Block,
    /// By block id.
    is_member: Vec<bool>,
}

/// `parts` are in order of address, and `parts_of` has each block's span of them.
pub(super) fn connect(function: &Function, digest: &mut Digest, mut parts: Vec<Part>, parts_of: &[Range<usize>]) {
    let (flow, hub) = (Flow::of(function), parts.len());
    let dispatch = Dispatch::of(function, &flow, parts_of);
    let unreachable = function.blocks().filter(|&block| flow.rank(block).is_none());
    let mut order = Vec::with_capacity(hub + 1);
    for block in flow.reverse_postorder().iter().copied().chain(unreachable) {
        order.extend(parts_of[block.index()].clone());
        if dispatch.as_ref().is_some_and(|dispatch| dispatch.first == block) {
            let start = parts[parts_of[flow.successors(block)[0].index()].start].start;
            parts.push(Part { start, events: 0..0, pad: None });
            order.push(hub);
        }
    }
    let mut segment_of = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&part, segment)| segment_of[part] = segment);
    let start_of = |block: Block| parts_of[block.index()].clone().next().map(|part| segment_of[part]);
    let mut edges = Vec::with_capacity(2 * order.len());
    for &block in flow.reverse_postorder() {
        let own = parts_of[block.index()].clone();
        let is_pad = |target: Block| parts[own.clone()].iter().any(|part| part.pad == Some(target));
        let targets = || flow.successors(block).iter().filter(|&&it| !is_pad(it)).filter_map(|&it| start_of(it));
        for part in own.clone() {
            let from = segment_of[part];
            match (parts[part].pad, dispatch.as_ref().filter(|dispatch| dispatch.is_member[block.index()])) {
                (Some(pad), _) => edges.extend([from + 1].into_iter().chain(start_of(pad)).map(|to| (from, to))),
                (None, None) => edges.extend(targets().map(|to| (from, to))),
                (None, Some(dispatch)) => {
                    edges.push((from, segment_of[hub]));
                    edges.extend(targets().take_while(|_| dispatch.first == block).map(|to| (segment_of[hub], to)));
                }
            }
        }
    }
    let segment =
        |part: &Part| Segment { start: part.start, events: part.events.clone(), predecessors: 0..0, successors: 0..0 };
    digest.segments = order.iter().map(|&part| segment(&parts[part])).collect();
    add_edges(digest, edges);
    segment_of.truncate(hub);
    digest.layout = segment_of;
}

/// Those from one segment must be together.
fn add_edges(digest: &mut Digest, mut edges: Vec<(u32, u32)>) {
    digest.edges.reserve(2 * edges.len());
    for group in edges.chunk_by(|first, second| first.0 == second.0) {
        digest.segments[group[0].0 as usize].successors = digest.edges.len()..digest.edges.len() + group.len();
        digest.edges.extend(group.iter().map(|edge| edge.1));
    }
    edges.sort_unstable_by_key(|&(from, to)| u64::from(to) << 32 | u64::from(from));
    for group in edges.chunk_by(|first, second| first.1 == second.1) {
        digest.segments[group[0].1 as usize].predecessors = digest.edges.len()..digest.edges.len() + group.len();
        digest.edges.extend(group.iter().map(|edge| edge.0));
    }
}

impl Dispatch {
    /// `None` unless there are several.
    fn of(function: &Function, flow: &Flow, parts_of: &[Range<usize>]) -> Option<Self> {
        let dispatches = |&block: &Block| {
            flow.successors(block).len() > 2
                && parts_of[block.index()].len() == 1
                && function.terminators_reversed(block).any(|it| function.effects(it).contains(Effects::INDIRECT))
                && flow.successors(block).iter().all(|&target| function.facts(target).address.is_some())
        };
        let mut blocks = flow.reverse_postorder().iter().copied().filter(dispatches);
        let first = blocks.next()?;
        let mut copies = blocks.filter(|&block| flow.successors(block) == flow.successors(first)).peekable();
        copies.peek()?;
        let mut is_member = vec![false; function.block_limit()];
        copies.chain([first]).for_each(|block| is_member[block.index()] = true);
        Some(Self { first, is_member })
    }
}
