//! A fixed-length vector whose copies share what they haven't changed, so that copying is free and comparing
//! costs only the differences.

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
        Self { root: Node::blank(shift), shift }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Item {
        let (mut node, mut shift) = (&*self.root, self.shift);
        loop {
            match node {
                Node::Leaf(items) => return items[index % WIDTH],
                Node::Branch(children) => match &children[(index >> shift) % WIDTH] {
                    Some(child) => (node, shift) = (child, shift - BITS),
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
        let (mut node, mut shift) = (&mut self.root, self.shift);
        loop {
            match Rc::make_mut(node) {
                Node::Leaf(items) => return items[index % WIDTH] = item,
                Node::Branch(children) => {
                    node = children[(index >> shift) % WIDTH].get_or_insert_with(|| Node::blank(shift - BITS));
                    shift -= BITS;
                }
            }
        }
    }

    /// Calls `visit` with each index at which the two differ, in order, and both items.
    pub fn compare(&self, other: &Self, mut visit: impl FnMut(usize, Item, Item)) {
        compare(Some(&self.root), Some(&other.root), 0, self.shift, &mut visit);
    }
}

impl<Item: Copy + Default> Node<Item> {
    fn blank(shift: u32) -> Rc<Self> {
        Rc::new(if shift == 0 { Self::Leaf([Item::default(); WIDTH]) } else { Self::Branch(Default::default()) })
    }

    fn child(node: Option<&Rc<Self>>, position: usize) -> Option<&Rc<Self>> {
        if let Self::Branch(children) = &**node? { children[position].as_ref() } else { None }
    }

    fn items(node: Option<&Rc<Self>>) -> [Item; WIDTH] {
        if let Some(Self::Leaf(items)) = node.map(|node| &**node) { *items } else { [Item::default(); WIDTH] }
    }
}

fn compare<Item: Copy + Default + PartialEq>(
    first: Option<&Rc<Node<Item>>>,
    second: Option<&Rc<Node<Item>>>,
    base: usize,
    shift: u32,
    visit: &mut impl FnMut(usize, Item, Item),
) {
    if first.map(Rc::as_ptr) == second.map(Rc::as_ptr) {
        return;
    }
    if shift == 0 {
        let pairs = Node::items(first).into_iter().zip(Node::items(second)).enumerate();
        return pairs
            .filter(|(_, (ours, theirs))| ours != theirs)
            .for_each(|(at, (ours, theirs))| visit(base + at, ours, theirs));
    }
    for position in 0..WIDTH {
        let (ours, theirs) = (Node::child(first, position), Node::child(second, position));
        if ours.map(Rc::as_ptr) != theirs.map(Rc::as_ptr) {
            compare(ours, theirs, base + (position << shift), shift - BITS, visit);
        }
    }
}
