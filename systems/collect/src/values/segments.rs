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
pub(super) fn connect(function: &Function, digest: &mut Digest, parts: Vec<Part>, parts_of: &[Range<usize>]) {
    let flow = Flow::of(function);
    let dispatch = Dispatch::of(function, &flow, parts_of);
    let mut graph = Graph { flow: &flow, hub: parts.len(), parts, parts_of, dispatch };
    let order = graph.order_parts(function);
    let mut segment_of = vec![0; order.len()];
    for (segment, &part) in order.iter().enumerate() {
        segment_of[part] = segment as u32;
    }
    let segment =
        |part: &Part| Segment { start: part.start, events: part.events.clone(), predecessors: 0..0, successors: 0..0 };
    digest.segments = order.iter().map(|&part| segment(&graph.parts[part])).collect();
    add_edges(digest, graph.edges(&segment_of));
    // The hub has no code, and so no place in the layout.
    segment_of.truncate(graph.hub);
    digest.layout = segment_of;
}

struct Graph<'blocks> {
    flow: &'blocks Flow,
    parts: Vec<Part>,
    parts_of: &'blocks [Range<usize>],
    dispatch: Option<Dispatch>,
    /// The index of the empty part that every dispatch goes through, if there is a dispatch.
    hub: usize,
}

/// An edge between segments.
struct Edge {
    from: u32,
    to: u32,
}

impl Graph<'_> {
    /// The parts in reverse postorder, and then the unreachable ones. The hub is added after the first dispatch.
    fn order_parts(&mut self, function: &Function) -> Vec<usize> {
        let flow = self.flow;
        let unreachable = function.blocks().filter(|&block| flow.rank(block).is_none());
        let mut order = Vec::with_capacity(self.hub + 1);
        for block in flow.reverse_postorder().iter().copied().chain(unreachable) {
            order.extend(self.parts_of[block.index()].clone());
            if self.dispatch.as_ref().is_some_and(|dispatch| dispatch.first == block) {
                let first_handler = flow.successors(block)[0];
                let start = self.parts[self.parts_of[first_handler.index()].start].start;
                self.parts.push(Part { start, events: 0..0, pad: None });
                order.push(self.hub);
            }
        }
        order
    }

    /// Every edge, with those from one segment together. `segment_of` is by part.
    fn edges(&self, segment_of: &[u32]) -> Vec<Edge> {
        let start_of = |block: Block| self.parts_of[block.index()].clone().next().map(|part| segment_of[part]);
        let mut edges = Vec::with_capacity(2 * segment_of.len());
        for &block in self.flow.reverse_postorder() {
            let own = self.parts_of[block.index()].clone();
            let is_pad = |target: Block| self.parts[own.clone()].iter().any(|part| part.pad == Some(target));
            let targets =
                || self.flow.successors(block).iter().copied().filter(|&target| !is_pad(target)).filter_map(start_of);
            for part in own.clone() {
                let from = segment_of[part];
                if let Some(pad) = self.parts[part].pad {
                    edges.push(Edge { from, to: from + 1 });
                    edges.extend(start_of(pad).map(|to| Edge { from, to }));
                } else if let Some(dispatch) = &self.dispatch
                    && dispatch.is_member[block.index()]
                {
                    let hub = segment_of[self.hub];
                    edges.push(Edge { from, to: hub });
                    if dispatch.first == block {
                        edges.extend(targets().map(|to| Edge { from: hub, to }));
                    }
                } else {
                    edges.extend(targets().map(|to| Edge { from, to }));
                }
            }
        }
        edges
    }
}

/// Gives each segment its successors and predecessors. The edges from one segment must be together.
fn add_edges(digest: &mut Digest, mut edges: Vec<Edge>) {
    digest.edges.reserve(2 * edges.len());
    for group in edges.chunk_by(|first, second| first.from == second.from) {
        digest.segments[group[0].from as usize].successors = digest.edges.len()..digest.edges.len() + group.len();
        digest.edges.extend(group.iter().map(|edge| edge.to));
    }
    edges.sort_unstable_by_key(|edge| u64::from(edge.to) << 32 | u64::from(edge.from));
    for group in edges.chunk_by(|first, second| first.to == second.to) {
        digest.segments[group[0].to as usize].predecessors = digest.edges.len()..digest.edges.len() + group.len();
        digest.edges.extend(group.iter().map(|edge| edge.from));
    }
}

impl Dispatch {
    /// `None` unless there are several.
    fn of(function: &Function, flow: &Flow, parts_of: &[Range<usize>]) -> Option<Self> {
        let dispatches = |&block: &Block| {
            flow.successors(block).len() > 2
                && parts_of[block.index()].len() == 1
                && function
                    .terminators_reversed(block)
                    .any(|terminator| function.effects(terminator).contains(Effects::INDIRECT))
                && flow.successors(block).iter().all(|&target| function.facts(target).address.is_some())
        };
        let mut blocks = flow.reverse_postorder().iter().copied().filter(dispatches);
        let first = blocks.next()?;
        let mut copies = blocks.filter(|&block| flow.successors(block) == flow.successors(first)).peekable();
        copies.peek()?;
        let mut is_member = vec![false; function.block_limit()];
        for block in copies.chain([first]) {
            is_member[block.index()] = true;
        }
        Some(Self { first, is_member })
    }
}
