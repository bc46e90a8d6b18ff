//! Natural loops, and an order of blocks that keeps each together. Irreducible cycles don't count as loops.

use std::ops::Range;

use super::{Dominators, Flow};
use crate::Block;

crate::index_type! {
    /// A loop of [`Loops`]. An inner loop has a lower id than those around it.
    pub LoopId
}

struct Loop {
    header: Block,
    parent: Option<LoopId>,
    depth: u32,
    /// The places of its blocks in `Loops::order`.
    span: Range<u32>,
}

/// The loops of a function.
pub struct Loops {
    loops: Vec<Loop>,
    innermost: Vec<Option<LoopId>>,
    order: Vec<Block>,
    places: Vec<u32>,
}

impl Loops {
    /// The loops, which are found once for each snapshot.
    pub fn of(flow: &Flow) -> &Self {
        flow.0.loops.get_or_init(|| Self::find(flow))
    }

    fn find(flow: &Flow) -> Self {
        let limit = flow.0.ranks.len();
        let mut loops =
            Self { loops: Vec::new(), innermost: vec![None; limit], order: Vec::new(), places: vec![u32::MAX; limit] };
        loops.discover(flow, Dominators::of(flow));
        loops.arrange(flow);
        loops
    }

    /// Every loop, inner ones first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + use<> {
        (0..self.loops.len()).map(LoopId::new)
    }

    /// The innermost loop around a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost.get(block.index()).copied().flatten()
    }

    /// The loop that a block is the header of.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// The block by which a loop is entered.
    #[inline]
    pub fn header(&self, id: LoopId) -> Block {
        self.loops[id.index()].header
    }

    /// The loop around a loop.
    #[inline]
    pub fn parent(&self, id: LoopId) -> Option<LoopId> {
        self.loops[id.index()].parent
    }

    /// How many loops are around a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id.index()].depth)
    }

    /// Whether a block is in a loop, at any depth.
    #[inline]
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.places.get(block.index()).is_some_and(|place| self.loops[id.index()].span.contains(place))
    }

    /// The reachable blocks in a reverse postorder in which the blocks of each loop are adjacent.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Walks back from each header's latches. An inner loop is crossed in one step, so the whole is near linear.
    fn discover(&mut self, flow: &Flow, dominators: &Dominators) {
        let (mut outermost, mut pending) = (Vec::<LoopId>::new(), Vec::new());
        for &header in flow.reverse_postorder().iter().rev() {
            pending.extend(flow.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch)));
            if pending.is_empty() {
                continue;
            }
            let id = LoopId::new(self.loops.len());
            self.loops.push(Loop { header, parent: None, depth: 1, span: 0..0 });
            outermost.push(id);
            self.innermost[header.index()] = Some(id);
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.innermost(block) else {
                    self.innermost[block.index()] = Some(id);
                    pending.extend(flow.predecessors(block));
                    continue;
                };
                while outermost[inner.index()] != inner {
                    outermost[inner.index()] = outermost[outermost[inner.index()].index()];
                    inner = outermost[inner.index()];
                }
                if inner != id {
                    (outermost[inner.index()], self.loops[inner.index()].parent) = (id, Some(id));
                    pending.extend(flow.predecessors(self.header(inner)));
                }
            }
        }
    }

    /// Gives each loop a span as large as it is, at the point where reverse postorder reaches its header.
    fn arrange(&mut self, flow: &Flow) {
        let mut sizes = vec![0; self.loops.len()];
        self.innermost.iter().flatten().for_each(|id| sizes[id.index()] += 1);
        for (inner, parent) in self.loops.iter().enumerate().filter_map(|(index, record)| Some((index, record.parent?)))
        {
            sizes[parent.index()] += sizes[inner];
        }
        // The next free place in each loop, and last, outside all of them.
        let mut next_free = vec![0; self.loops.len() + 1];
        let slot = |id: Option<LoopId>| id.map_or(sizes.len(), LoopId::index);
        self.order = flow.reverse_postorder().to_vec();
        for &block in flow.reverse_postorder() {
            if let Some(id) = self.headed_by(block) {
                let parent = self.parent(id);
                let start = next_free[slot(parent)];
                next_free[slot(parent)] += sizes[id.index()];
                next_free[id.index()] = start;
                self.loops[id.index()].span = start..start + sizes[id.index()];
                self.loops[id.index()].depth += parent.map_or(0, |parent| self.loops[parent.index()].depth);
            }
            let place = &mut next_free[slot(self.innermost(block))];
            (self.order[*place as usize], self.places[block.index()]) = (block, *place);
            *place += 1;
        }
    }
}
