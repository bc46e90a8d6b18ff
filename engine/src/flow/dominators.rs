//! The dominator tree, by the Lengauer-Tarjan algorithm, which no shape of graph makes quadratic.

use super::Flow;
use crate::Block;

const NONE: u32 = u32::MAX;

/// Which blocks every path from the entry passes through.
pub struct Dominators {
    parents: Vec<Option<Block>>,
    /// The span that each block's subtree takes in a preorder of the tree; empty if it can't be reached.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// The tree, which is built once for each snapshot.
    pub fn of(flow: &Flow) -> &Self {
        flow.0.dominators.get_or_init(|| Self::build(flow))
    }

    fn build(flow: &Flow) -> Self {
        let immediate = immediate_dominators(flow);
        let mut sizes = vec![1; immediate.len()];
        for (node, &parent) in immediate.iter().enumerate().rev().filter(|&(node, &parent)| parent as usize != node) {
            sizes[parent as usize] += sizes[node];
        }
        let mut tree = Self { parents: vec![None; flow.0.ranks.len()], spans: vec![(0, 0); flow.0.ranks.len()] };
        let mut next_free = vec![0; immediate.len()];
        for (node, &parent) in immediate.iter().enumerate() {
            let (block, parent) = (flow.0.preorder[node].0, parent as usize);
            let start = if parent == node { node as u32 } else { next_free[parent] };
            next_free[parent] = start + sizes[node];
            next_free[node] = start + 1;
            tree.spans[block.index()] = (start, start + sizes[node]);
            tree.parents[block.index()] = (parent != node).then(|| flow.0.preorder[parent].0);
        }
        tree
    }

    /// A block's immediate dominator.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    /// Whether every path to `block` passes through `ancestor`, or is it. False if either can't be reached.
    #[inline]
    pub fn dominates(&self, ancestor: Block, block: Block) -> bool {
        let (outer, inner) = (self.spans[ancestor.index()], self.spans[block.index()]);
        inner.0 < inner.1 && outer.0 <= inner.0 && inner.1 <= outer.1
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut first: Block, second: Block) -> Option<Block> {
        while !self.dominates(first, second) {
            first = self.parent(first)?;
        }
        Some(first)
    }
}

/// The immediate dominator of each node, both by their place in the search's preorder. A root is its own.
fn immediate_dominators(flow: &Flow) -> Vec<u32> {
    let count = flow.0.preorder.len();
    let mut places = vec![NONE; flow.0.ranks.len()];
    for (place, (block, _)) in flow.0.preorder.iter().enumerate() {
        places[block.index()] = place as u32;
    }
    let identity: Vec<u32> = (0..count as u32).collect();
    let mut forest =
        Forest { ancestors: vec![NONE; count], best: identity.clone(), semi: identity.clone(), path: Vec::new() };
    let mut immediate = identity;
    // The nodes that wait on each semidominator, as linked lists.
    let (mut bucket_heads, mut bucket_links) = (vec![NONE; count], vec![NONE; count]);
    for (node, &(block, parent)) in flow.0.preorder.iter().enumerate().rev() {
        if parent as usize == node {
            continue;
        }
        if let predecessors @ [_, _, ..] = flow.predecessors(block) {
            for predecessor in predecessors {
                let best = forest.evaluate(places[predecessor.index()]);
                forest.semi[node] = forest.semi[node].min(forest.semi[best as usize]);
            }
            bucket_links[node] = std::mem::replace(&mut bucket_heads[forest.semi[node] as usize], node as u32);
        } else {
            (forest.semi[node], immediate[node]) = (parent, parent);
        }
        forest.ancestors[node] = parent;
        let mut waiting = std::mem::replace(&mut bucket_heads[parent as usize], NONE);
        while waiting != NONE {
            let best = forest.evaluate(waiting);
            let is_lower = forest.semi[best as usize] < forest.semi[waiting as usize];
            immediate[waiting as usize] = if is_lower { best } else { parent };
            waiting = bucket_links[waiting as usize];
        }
    }
    for node in 0..count {
        if immediate[node] != forest.semi[node] {
            immediate[node] = immediate[immediate[node] as usize];
        }
    }
    immediate
}

struct Forest {
    ancestors: Vec<u32>,
    best: Vec<u32>,
    semi: Vec<u32>,
    path: Vec<usize>,
}

impl Forest {
    /// The node of least semidominator on the path from `node` to its root, compressing that path.
    #[inline]
    fn evaluate(&mut self, node: u32) -> u32 {
        let mut current = node as usize;
        while self.ancestors[current] != NONE && self.ancestors[self.ancestors[current] as usize] != NONE {
            self.path.push(current);
            current = self.ancestors[current] as usize;
        }
        while let Some(current) = self.path.pop() {
            let ancestor = self.ancestors[current] as usize;
            if self.semi[self.best[ancestor] as usize] < self.semi[self.best[current] as usize] {
                self.best[current] = self.best[ancestor];
            }
            self.ancestors[current] = self.ancestors[ancestor];
        }
        self.best[node as usize]
    }
}
