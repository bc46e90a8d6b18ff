//! Which blocks can be reached, and from which.

use smallvec::SmallVec;

use super::Mistake;
use crate::builder::recording::{BlockId, Body, Operation, Statement};

pub(super) struct Flow {
    /// By block: those that can be reached and lead to it, once for each edge.
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
}

impl Flow {
    pub fn of(body: &Body) -> Result<Self, Mistake> {
        let mut flow = Self { predecessors: vec![SmallVec::new(); body.blocks.len()] };
        let mut waiting: SmallVec<[BlockId; 8]> = smallvec::smallvec![Body::ENTRY];
        while let Some(block) = waiting.pop() {
            let data = &body.blocks[block.index()];
            let Some((last, successors)) = data.statements.last().zip(data.successors()) else {
                let maker = if block == Body::ENTRY { "define" } else { "new_block" };
                return Err(Mistake(maker, data.caller, "this block doesn't end in a jump, a branch or a return"));
            };
            for &successor in successors {
                if successor == Body::ENTRY {
                    return Err(Mistake(last.operation.name(), last.caller, "nothing may branch to the entry block"));
                }
                if !flow.is_reached(successor) {
                    waiting.push(successor);
                }
                flow.predecessors[successor.index()].push(block);
            }
        }
        Ok(flow)
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    fn is_reached(&self, block: BlockId) -> bool {
        block == Body::ENTRY || !self.predecessors(block).is_empty()
    }

    /// A block in `taken` must stay for its address, but needs no code.
    pub fn drop_unreachable(&self, body: &mut Body, taken: &[BlockId]) {
        body.order.retain(|&block| self.is_reached(block));
        for block in &body.order {
            for phi in &mut body.blocks[block.index()].phis {
                phi.incoming.retain(|(predecessor, _)| self.is_reached(*predecessor));
            }
        }
        let mut lost: Vec<BlockId> = taken.iter().copied().filter(|&block| !self.is_reached(block)).collect();
        lost.sort_unstable_by_key(|block| block.index());
        for block in lost {
            let data = &mut body.blocks[block.index()];
            let (operands, result, caller) = (SmallVec::new(), Body::NOTHING, data.caller);
            data.statements =
                vec![Statement { operation: Operation::Unreachable, operands, result, location: None, caller }];
            data.phis.clear();
            body.order.push(block);
        }
    }
}
