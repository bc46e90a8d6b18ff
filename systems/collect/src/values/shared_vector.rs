//! A fixed-length vector whose copies share what they haven't changed, so that copying is free and comparing
//! costs only the differences.

use std::ops::ControlFlow;
use std::rc::Rc;

const BITS: u32 = 4;
const WIDTH: usize = 1 << BITS;

#[derive(Clone)]
pub(super) struct SharedVector<Item> {
    root: Rc<Node<Item>>,
    /// How far an index is shifted to choose among the root's children.
    shift: u32,
}

#[derive(Clone)]
enum Node<Item> {
    Leaf([Item; WIDTH]),
    Branch([Option<Rc<Node<Item>>>; WIDTH]),
}

impl<Item: Copy + Default + PartialEq> SharedVector<Item> {
    /// At least `length` default items.
    pub fn new(length: usize) -> Self {
        let shift = (length.max(2) - 1).ilog2() / BITS * BITS;
        Self { root: Rc::new(Node::blank(shift)), shift }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Item {
        let mut node = &*self.root;
        let mut shift = self.shift;
        loop {
            match node {
                Node::Leaf(items) => return items[index % WIDTH],
                Node::Branch(children) => match &children[(index >> shift) % WIDTH] {
                    Some(child) => {
                        node = child;
                        shift -= BITS;
                    }
                    None => return Item::default(),
                },
            }
        }
    }

    #[inline]
    pub fn set(&mut self, index: usize, item: Item) {
        if self.get(index) == item {
            return;
        }
        let mut node = &mut self.root;
        let mut shift = self.shift;
        loop {
            match Rc::make_mut(node) {
                Node::Leaf(items) => {
                    items[index % WIDTH] = item;
                    return;
                }
                Node::Branch(children) => {
                    node = children[(index >> shift) % WIDTH].get_or_insert_with(|| Rc::new(Node::blank(shift - BITS)));
                    shift -= BITS;
                }
            }
        }
    }

    /// Calls `visit` with each index at which the two differ, in order, and both items.
    #[inline]
    pub fn compare(&self, other: &Self, mut visit: impl FnMut(usize, Item, Item)) {
        _ = self.try_compare(other, |index, ours, theirs| {
            visit(index, ours, theirs);
            ControlFlow::Continue(())
        });
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.try_compare(other, |_, _, _| ControlFlow::Break(())).is_continue()
    }

    #[inline]
    fn try_compare(
        &self,
        other: &Self,
        mut visit: impl FnMut(usize, Item, Item) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if Rc::ptr_eq(&self.root, &other.root) {
            return ControlFlow::Continue(());
        }
        compare(Some(&self.root), Some(&other.root), 0, self.shift, &mut visit)
    }
}

impl<Item: Copy + Default> Node<Item> {
    fn blank(shift: u32) -> Self {
        if shift == 0 { Self::Leaf([Item::default(); WIDTH]) } else { Self::Branch(Default::default()) }
    }
}

fn compare<Item: Copy + Default + PartialEq>(
    first: Option<&Node<Item>>,
    second: Option<&Node<Item>>,
    base: usize,
    shift: u32,
    visit: &mut impl FnMut(usize, Item, Item) -> ControlFlow<()>,
) -> ControlFlow<()> {
    match (first, second) {
        (Some(Node::Leaf(ours)), Some(Node::Leaf(theirs))) => {
            let differ = |at: usize| ours[at] != theirs[at];
            positions(differ).try_for_each(|at| visit(base + at, ours[at], theirs[at]))
        }
        (Some(Node::Branch(ours)), Some(Node::Branch(theirs))) => {
            let address = |child: &Option<Rc<_>>| child.as_ref().map_or(std::ptr::null(), Rc::as_ptr);
            positions(|at| address(&ours[at]) != address(&theirs[at])).try_for_each(|at| {
                compare(ours[at].as_deref(), theirs[at].as_deref(), base + (at << shift), shift - BITS, visit)
            })
        }
        _ => {
            let blank = Node::blank(shift);
            compare(first.or(Some(&blank)), second.or(Some(&blank)), base, shift, visit)
        }
    }
}

/// The positions in a node that pass a test. All are tested first, which takes no branch.
#[inline(always)]
fn positions(passes: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
    let mut mask = (0..WIDTH).fold(0_u32, |mask, at| mask | u32::from(passes(at)) << at);
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        let at = mask.trailing_zeros() as usize % WIDTH;
        mask &= mask - 1;
        Some(at)
    })
}
