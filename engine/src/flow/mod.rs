//! Snapshots of the control-flow graph: edges, dominators and loops. An edit to a branch outdates them.

mod dominators;
mod loops;

use std::sync::{Arc, OnceLock};

pub use dominators::Dominators;
pub use loops::{LoopId, Loops};

use crate::{Block, Function};

/// A list of blocks for each block, in one allocation.
#[derive(Default)]
struct Edges {
    spans: Vec<(u32, u32)>,
    blocks: Vec<Block>,
}

impl Edges {
    #[inline]
    fn of(&self, block: Block) -> &[Block] {
        let (start, end) = self.spans.get(block.index()).copied().unwrap_or_default();
        &self.blocks[start as usize..end as usize]
    }
}

/// The edges between the blocks that can be reached, those to landing pads included.
///
/// Every order here follows from the instructions alone, never from ids, so passes may depend on it.
#[derive(Clone)]
pub struct Flow(Arc<Graph>);

struct Graph {
    successors: Edges,
    predecessors: Edges,
    order: Vec<Block>,
    /// Each block's place in `order`.
    ranks: Vec<u32>,
    /// The blocks in the order that the search reached them, each with the place of its parent in that order.
    preorder: Vec<(Block, u32)>,
    dominators: OnceLock<Dominators>,
    loops: OnceLock<Loops>,
}

const UNREACHED: u32 = u32::MAX;
/// An order may have this many steps that each go further in the layout than the second figure.
const MAX_LEAPS: usize = 1024;
const LEAP_BLOCKS: usize = 256;

impl Flow {
    /// Takes a snapshot, which is free if no edit since the last one could have changed an edge.
    pub fn of(function: &Function) -> Self {
        function.body.flow.get_or_init(|| Self(Arc::new(Graph::of(function)))).clone()
    }

    /// The distinct blocks that `block` may go to.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.0.successors.of(block)
    }

    /// The distinct reachable blocks that may go to `block`, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.0.predecessors.of(block)
    }

    /// The reachable blocks, each after its dominators. Only an edge that closes a cycle goes backwards.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.0.order
    }

    /// A block's place in [`Self::reverse_postorder`], if it can be reached.
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.0.ranks.get(block.index()).filter(|&&rank| rank != UNREACHED).map(|&rank| rank as usize)
    }
}

impl Graph {
    fn of(function: &Function) -> Self {
        let successors = successors(function);
        let mut flow = Self {
            successors,
            predecessors: Edges::default(),
            order: Vec::with_capacity(function.block_limit()),
            ranks: vec![UNREACHED; function.block_limit()],
            preorder: Vec::with_capacity(function.block_limit()),
            dominators: OnceLock::new(),
            loops: OnceLock::new(),
        };
        // Outlined bodies are entered by calls, so each fragment has a root of its own.
        let starts_fragment = |&block: &Block| {
            let fragment = function.facts(block).fragment;
            function.previous_block(block).is_none_or(|previous| function.facts(previous).fragment != fragment)
        };
        function.blocks().filter(starts_fragment).for_each(|root| flow.search(root));
        flow.rank_blocks();
        if flow.order.len() > MAX_LEAPS {
            flow.follow_layout(function);
        }
        flow.invert();
        flow
    }

    fn rank_blocks(&mut self) {
        for (rank, block) in self.order.iter().enumerate() {
            self.ranks[block.index()] = rank as u32;
        }
    }

    /// If the order leaps about the layout, as it does among the cases of a sparse switch, every pass misses the cache
    /// at every block. Then this takes the order nearest to the layout in which the same edges go forwards.
    fn follow_layout(&mut self, function: &Function) {
        let layout: Vec<Block> = function.blocks().filter(|block| self.ranks[block.index()] != UNREACHED).collect();
        let mut places = vec![0; self.ranks.len()];
        for (place, block) in layout.iter().enumerate() {
            places[block.index()] = place;
        }
        let is_leap = |[from, to]: &&[Block; 2]| places[from.index()].abs_diff(places[to.index()]) > LEAP_BLOCKS;
        if self.order.array_windows().filter(is_leap).count() <= MAX_LEAPS {
            return;
        }
        let later = |from: Block| {
            let (ranks, successors) = (&self.ranks, self.successors.of(from));
            successors.iter().copied().filter(move |to| ranks[to.index()] > ranks[from.index()])
        };
        // By block: how many of the forward edges to it come from blocks that are still to be ordered.
        let mut awaited = vec![0_u32; self.ranks.len()];
        layout.iter().flat_map(|&from| later(from)).for_each(|to| awaited[to.index()] += 1);
        let (mut order, mut ready) = (Vec::with_capacity(layout.len()), Vec::new());
        for (place, &block) in layout.iter().enumerate() {
            ready.extend((awaited[block.index()] == 0).then_some(block));
            while let Some(from) = ready.pop() {
                order.push(from);
                for to in later(from) {
                    awaited[to.index()] -= 1;
                    ready.extend((awaited[to.index()] == 0 && places[to.index()] < place).then_some(to));
                }
            }
        }
        self.order = order;
        self.rank_blocks();
    }

    fn search(&mut self, root: Block) {
        let start = self.order.len();
        // The path from the root: each block's place in the preorder, and the successors that it has yet to visit.
        let mut stack = Vec::with_capacity(self.ranks.len().min(256));
        let (mut place, mut block, mut rest) = (self.preorder.len() as u32, root, self.successors.of(root));
        self.preorder.push((root, place));
        self.ranks[root.index()] = 0;
        loop {
            if let Some(&successor) = rest.split_off_first() {
                if std::mem::replace(&mut self.ranks[successor.index()], 0) == UNREACHED {
                    stack.push((place, block, rest));
                    self.preorder.push((successor, place));
                    (place, block, rest) = (self.preorder.len() as u32 - 1, successor, self.successors.of(successor));
                }
                continue;
            }
            self.order.push(block);
            let Some(outer) = stack.pop() else { break };
            (place, block, rest) = outer;
        }
        self.order[start..].reverse();
    }

    fn invert(&mut self) {
        let mut spans = vec![(0, 0); self.ranks.len()];
        // The edges from blocks that can't be reached only leave some room unused.
        self.successors.blocks.iter().for_each(|to| spans[to.index()].1 += 1);
        let mut total = 0;
        for span in &mut spans {
            (*span, total) = ((total, total), total + span.1);
        }
        let mut blocks = vec![Block::new(0); total as usize];
        for &from in &self.order {
            for to in self.successors.of(from) {
                let (_, end) = &mut spans[to.index()];
                blocks[*end as usize] = from;
                *end += 1;
            }
        }
        self.predecessors = Edges { spans, blocks };
    }
}

fn successors(function: &Function) -> Edges {
    let limit = function.block_limit();
    let pad_of = |call| function.call_site(call)?.landing_pad;
    let mut unwinds = vec![false; if function.body.has_landing_pads { limit } else { 0 }];
    if function.body.has_landing_pads {
        for (call, info) in function.call_sites() {
            unwinds[function.block_of(call).index()] |= info.landing_pad.is_some();
        }
    }
    let mut edges = Edges { spans: vec![(0, 0); limit], blocks: Vec::with_capacity(limit * 2) };
    let mut last_source = vec![None; limit];
    for block in function.blocks() {
        let start = edges.blocks.len() as u32;
        let mut add = |target: Block| {
            if last_source[target.index()].replace(block) != Some(block) {
                edges.blocks.push(target);
            }
        };
        // The search visits these first, which puts them last in reverse postorder.
        if unwinds.get(block.index()) == Some(&true) {
            function.instructions(block).filter_map(pad_of).for_each(&mut add);
        }
        function.for_each_target(block, add);
        edges.spans[block.index()] = (start, edges.blocks.len() as u32);
    }
    edges
}
