//! Versions of a fixed-length vector that share what they haven't changed, so that copying is free and comparing
//! costs only the differences. Each is a tree, whose nodes are all in two flat arrays.

use std::ops::ControlFlow;

const BITS: u32 = 4;
const WIDTH: usize = 1 << BITS;

/// What a vector holds. The default means "unknown".
pub(super) trait Cell: Copy + Default + PartialEq {
    /// The form that is stored. A plain integer lets a leaf be compared in a few vector instructions.
    type Packed: Copy + PartialEq;

    fn pack(self) -> Self::Packed;

    fn unpack(packed: Self::Packed) -> Self;
}

/// An index among the leaves or the branches, as its level says. At every level, 0 has nothing but default cells.
type NodeId = u32;

/// The root of one version.
#[derive(Clone, Copy, Default)]
pub(super) struct Version(NodeId);

pub(super) struct Versions<Item: Cell> {
    leaves: Vec<[Item::Packed; WIDTH]>,
    branches: Vec<[NodeId; WIDTH]>,
    /// How far an index is shifted to choose among a root's children.
    shift: u32,
}

/// How many nodes there were at some time.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    leaves: NodeId,
    branches: NodeId,
}

/// A version that is being changed. It copies each node that it shares before it writes there.
pub(super) struct Draft<'versions, Item: Cell> {
    versions: &'versions mut Versions<Item>,
    pub version: Version,
    /// The nodes from here on are its own.
    own: Mark,
}

/// A version to read.
#[derive(Clone, Copy)]
pub(super) struct View<'versions, Item: Cell> {
    versions: &'versions Versions<Item>,
    version: Version,
}

impl<Item: Cell> Versions<Item> {
    /// For vectors of at least `length` cells.
    pub fn new(length: usize) -> Self {
        Self::with_shift((length.max(2) - 1).ilog2() / BITS * BITS)
    }

    fn with_shift(shift: u32) -> Self {
        Self { leaves: vec![[Item::default().pack(); WIDTH]], branches: vec![[0; WIDTH]], shift }
    }

    #[inline]
    pub fn view(&self, version: Version) -> View<'_, Item> {
        View { versions: self, version }
    }

    #[inline]
    pub fn draft(&mut self, version: Version) -> Draft<'_, Item> {
        Draft { own: self.mark(), versions: self, version }
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { leaves: self.leaves.len() as NodeId, branches: self.branches.len() as NodeId }
    }

    /// Drops the versions that were made since `mark`.
    pub fn go_back_to(&mut self, mark: Mark) {
        self.leaves.truncate(mark.leaves as usize);
        self.branches.truncate(mark.branches as usize);
    }

    pub fn node_count(&self) -> usize {
        self.leaves.len() + self.branches.len()
    }

    /// Drops all versions but these, which get new roots.
    pub fn retain<'kept>(&mut self, kept: impl Iterator<Item = &'kept mut Version>) {
        let mut copier = Copier {
            new: Self::with_shift(self.shift),
            leaves: vec![0; self.leaves.len()],
            branches: vec![0; self.branches.len()],
            old: self,
        };
        for Version(root) in kept {
            *root = copier.copy(*root, self.shift);
        }
        *self = copier.new;
    }

    #[inline]
    fn leaf_at(&self, Version(mut node): Version, index: usize) -> &[Item::Packed; WIDTH] {
        let mut shift = self.shift;
        while shift != 0 {
            node = self.branches[node as usize][(index >> shift) % WIDTH];
            shift -= BITS;
        }
        &self.leaves[node as usize]
    }

    /// Visits the differences between two nodes whose cells start at `base`.
    #[inline]
    fn compare(
        &self,
        [first, second]: [NodeId; 2],
        base: usize,
        shift: u32,
        visit: &mut impl FnMut(usize, Item, Item) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if shift != 0 {
            return self.compare_branches([first, second], base, shift, visit);
        }
        let (ours, theirs) = (&self.leaves[first as usize], &self.leaves[second as usize]);
        differences(ours, theirs).try_for_each(|at| visit(base + at, Item::unpack(ours[at]), Item::unpack(theirs[at])))
    }

    fn compare_branches(
        &self,
        [first, second]: [NodeId; 2],
        base: usize,
        shift: u32,
        visit: &mut impl FnMut(usize, Item, Item) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (ours, theirs) = (&self.branches[first as usize], &self.branches[second as usize]);
        differences(ours, theirs)
            .try_for_each(|at| self.compare([ours[at], theirs[at]], base + (at << shift), shift - BITS, visit))
    }
}

impl<Item: Cell> View<'_, Item> {
    #[inline]
    pub fn get(self, index: usize) -> Item {
        Item::unpack(self.versions.leaf_at(self.version, index)[index % WIDTH])
    }

    /// Calls `visit` with each index at which the two differ, in order, and both cells.
    #[inline]
    pub fn compare(self, other: Self, mut visit: impl FnMut(usize, Item, Item)) {
        _ = self.try_compare(other, |index, ours, theirs| {
            visit(index, ours, theirs);
            ControlFlow::Continue(())
        });
    }

    pub fn equals(self, other: Self) -> bool {
        self.try_compare(other, |_, _, _| ControlFlow::Break(())).is_continue()
    }

    #[inline]
    fn try_compare(self, other: Self, mut visit: impl FnMut(usize, Item, Item) -> ControlFlow<()>) -> ControlFlow<()> {
        if self.version.0 == other.version.0 {
            return ControlFlow::Continue(());
        }
        self.versions.compare([self.version.0, other.version.0], 0, self.versions.shift, &mut visit)
    }
}

impl<Item: Cell> Draft<'_, Item> {
    #[inline]
    pub fn get(&self, index: usize) -> Item {
        self.versions.view(self.version).get(index)
    }

    #[inline]
    pub fn set(&mut self, index: usize, item: Item) {
        if self.versions.leaf_at(self.version, index)[index % WIDTH] != item.pack() {
            self.own_leaf(index)[index % WIDTH] = item.pack();
        }
    }

    /// Resets those of the first 64 cells whose bit is set.
    pub fn clear(&mut self, mut cells: u64) {
        let blank = Item::default().pack();
        while cells != 0 {
            let base = cells.trailing_zeros() as usize / WIDTH * WIDTH;
            let chosen = (cells >> base) as u16;
            cells ^= u64::from(chosen) << base;
            let known = chosen & differing(self.versions.leaf_at(self.version, base), &[blank; WIDTH]);
            if known != 0 {
                let leaf = self.own_leaf(base);
                positions(known).for_each(|at| leaf[at] = blank);
            }
        }
    }

    /// The leaf that has a cell, copied first, along with the path to it, as far as that is shared.
    fn own_leaf(&mut self, index: usize) -> &mut [Item::Packed; WIDTH] {
        let Versions { leaves, branches, shift } = &mut *self.versions;
        let mut make_own = |branches: &mut Vec<[NodeId; WIDTH]>, node: NodeId, shift: u32| match shift {
            0 if node < self.own.leaves => duplicate(leaves, node),
            1.. if node < self.own.branches => duplicate(branches, node),
            _ => node,
        };
        let mut shift = *shift;
        let mut node = make_own(branches, self.version.0, shift);
        self.version = Version(node);
        while shift != 0 {
            let at = (index >> shift) % WIDTH;
            shift -= BITS;
            let child = branches[node as usize][at];
            let child = make_own(branches, child, shift);
            branches[node as usize][at] = child;
            node = child;
        }
        &mut leaves[node as usize]
    }
}

#[inline]
fn duplicate<Node: Copy>(nodes: &mut Vec<Node>, node: NodeId) -> NodeId {
    nodes.push(nodes[node as usize]);
    nodes.len() as NodeId - 1
}

/// Moves versions to new arrays, keeping what they share.
struct Copier<'old, Item: Cell> {
    old: &'old Versions<Item>,
    new: Versions<Item>,
    /// By old id: the new one, once there is one.
    leaves: Vec<NodeId>,
    branches: Vec<NodeId>,
}

impl<Item: Cell> Copier<'_, Item> {
    fn copy(&mut self, node: NodeId, shift: u32) -> NodeId {
        let index = node as usize;
        if shift == 0 {
            if node != 0 && self.leaves[index] == 0 {
                self.leaves[index] = self.new.leaves.len() as NodeId;
                self.new.leaves.push(self.old.leaves[index]);
            }
            return self.leaves[index];
        }
        if node != 0 && self.branches[index] == 0 {
            let children = self.old.branches[index].map(|child| self.copy(child, shift - BITS));
            self.branches[index] = self.new.branches.len() as NodeId;
            self.new.branches.push(children);
        }
        self.branches[index]
    }
}

/// A bit for each position at which two nodes differ. Testing them all takes no branch.
#[inline(always)]
fn differing<Part: PartialEq>(ours: &[Part; WIDTH], theirs: &[Part; WIDTH]) -> u16 {
    (0..WIDTH).fold(0, |mask, at| mask | u16::from(ours[at] != theirs[at]) << at)
}

#[inline(always)]
fn differences<Part: PartialEq>(ours: &[Part; WIDTH], theirs: &[Part; WIDTH]) -> impl Iterator<Item = usize> {
    positions(differing(ours, theirs))
}

#[inline(always)]
fn positions(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = std::num::NonZeroU16::new(mask)?.trailing_zeros();
        mask &= mask - 1;
        Some(at as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::bindings::Bound;

    #[test]
    fn versions_keep_their_cells_when_others_change_or_go() {
        const LENGTH: usize = 700;
        let mut versions = Versions::<Bound>::new(LENGTH);
        let mut all = vec![(Version::default(), vec![Bound::Unknown; LENGTH])];
        for step in 0..300 {
            let (parent, mut model) = all[step * 7 % all.len()].clone();
            let mut draft = versions.draft(parent);
            for index in [step % 64, step * 37 % LENGTH] {
                draft.set(index, Bound::To(step as u32));
                model[index] = Bound::To(step as u32);
            }
            let cleared = 0x8001_0000_0101_u64.rotate_left(step as u32);
            draft.clear(cleared);
            (0..64).filter(|index| cleared >> index & 1 == 1).for_each(|index| model[index] = Bound::Unknown);
            all.push((draft.version, model));
        }
        all.drain(..200);
        let before = versions.node_count();
        versions.retain(all.iter_mut().map(|(version, _)| version));
        assert!(versions.node_count() < before);
        for [(first, ours), (second, theirs)] in all.array_windows() {
            assert!((0..LENGTH).all(|index| versions.view(*first).get(index) == ours[index]));
            let mut found = Vec::new();
            versions.view(*first).compare(versions.view(*second), |index, _, _| found.push(index));
            assert_eq!(found, (0..LENGTH).filter(|&index| ours[index] != theirs[index]).collect::<Vec<_>>());
        }
    }
}
