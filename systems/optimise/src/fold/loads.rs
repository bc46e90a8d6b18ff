//! Forwards what was stored or loaded to a later load of the same place.
//!
//! The writes on the way down the dominator tree form a chain. Where paths join, one link stands for all that they may
//! write, by class. A value is still in its place if no link since may have changed that.

use clew_engine::generic::Address;
use clew_engine::{Block, Dominators, Entity, Flow, Function, Loops, Operand, Type};
use clew_module::Module;

use super::Folder;
use super::scoped::Scoped;
use crate::memory::{Classes, Memory, Place, Write};

/// How many links are looked at for one load, and how many dominators for one edge into a join.
const MAX_LINKS: usize = 48;
const MAX_DOMINATORS: usize = 64;

clew_engine::index_type! {
    Link
}

pub(super) struct Loads<'module> {
    memory: Memory<'module>,
    /// Each with the one before it.
    links: Vec<(Write, Option<Link>)>,
    last: Option<Link>,
    /// By block: the last link at its end.
    ends: Vec<Option<Link>>,
    /// By block: what may be written between the end of its immediate dominator and its start.
    on_the_way: Vec<Classes>,
    /// What each place held, as of a link.
    contents: Scoped<(Address, Type), (Operand, Option<Link>)>,
}

impl<'module> Loads<'module> {
    pub fn new(function: &Function, flow: &Flow, module: &'module Module) -> Self {
        let mut memory = Memory::of(function, module);
        let on_the_way = writes_on_the_way(function, flow, &mut memory);
        let ends = vec![None; function.block_limit()];
        Self { memory, links: Vec::new(), last: None, ends, on_the_way, contents: Scoped::default() }
    }

    pub fn enter(&mut self, flow: &Flow, block: Block, depth: usize) {
        self.contents.enter(depth);
        self.last = Dominators::of(flow).parent(block).and_then(|parent| self.ends[parent.index()]);
        if self.on_the_way[block.index()] != 0 {
            self.add_link(Write::Anywhere(self.on_the_way[block.index()]));
        }
    }

    pub fn leave(&mut self, block: Block) {
        self.ends[block.index()] = self.last;
    }

    #[inline]
    pub fn note_write(&mut self, function: &Function, entity: Entity) {
        if let Some(write) = self.memory.write_of(function, entity) {
            self.add_link(write);
        }
    }

    fn add_link(&mut self, write: Write) {
        self.links.push((write, self.last));
        self.last = Some(Link::new(self.links.len() - 1));
    }

    fn contents_of(&mut self, place: &Place, ty: Type) -> Option<Operand> {
        let &(contents, as_of) = self.contents.get(&(place.address, ty))?;
        let mut link = self.last;
        for _ in 0..MAX_LINKS {
            if link == as_of {
                return Some(contents);
            }
            let (write, previous) = &self.links[link?.index()];
            if self.memory.may_change(write, place) {
                return None;
            }
            link = *previous;
        }
        None
    }
}

impl Folder<'_, '_> {
    pub(super) fn load(&mut self, entity: Entity) {
        let place = self.place_of(entity);
        let load = self.function.instruction(entity);
        let (ty, Some(value)) = (load.ty, load.value()) else { return };
        match self.module.constant_at(place.address, ty).or_else(|| self.loads.contents_of(&place, ty)) {
            Some(known) => self.replace(entity, value, known),
            None => self.loads.contents.insert((place.address, ty), (value.into(), self.loads.last)),
        }
    }

    pub(super) fn store(&mut self, entity: Entity) {
        let place = self.place_of(entity);
        let store = self.function.instruction(entity);
        self.loads.add_link(Write::Place(place));
        self.loads.contents.insert((place.address, store.ty), (store.input(4), self.loads.last));
    }

    /// Has an access take in the constant that its address adds.
    fn place_of(&mut self, entity: Entity) -> Place {
        let access = self.function.instruction(entity);
        let (stated, results) = (Address::of(access), access.results().len());
        let address = self.with_constant_base(stated);
        if address != stated && address.offset.unsigned_abs() < 1 << 30 {
            self.function
                .rewrite_equivalent(entity, |operands| operands[results..][..4].copy_from_slice(&address.operands()));
        }
        self.loads.memory.place(self.function, self.function.instruction(entity))
    }
}

fn writes_on_the_way(function: &Function, flow: &Flow, memory: &mut Memory) -> Vec<Classes> {
    let mut on_the_way = vec![0; function.block_limit()];
    if flow.reverse_postorder().iter().all(|&block| flow.predecessors(block).len() < 2) {
        return on_the_way;
    }
    let (dominators, loops) = (Dominators::of(flow), Loops::of(flow));
    let (mut in_blocks, mut in_loops) = (vec![0; function.block_limit()], vec![0; loops.all().len()]);
    for &block in flow.reverse_postorder() {
        let writes = function.instructions(block).filter_map(|entity| memory.write_of(function, entity));
        in_blocks[block.index()] = writes.fold(0, |classes, write| classes | write.classes());
        loops.innermost(block).iter().for_each(|id| in_loops[id.index()] |= in_blocks[block.index()]);
    }
    for inner in loops.all() {
        loops.parent(inner).iter().for_each(|outer| in_loops[outer.index()] |= in_loops[inner.index()]);
    }
    for &block in flow.reverse_postorder() {
        for &from in flow.predecessors(block) {
            on_the_way[block.index()] |= match loops.headed_by(block) {
                Some(id) if loops.contains(id, from) => in_loops[id.index()],
                _ if flow.rank(from) >= flow.rank(block) => Classes::MAX,
                _ => {
                    let upwards = std::iter::successors(Some(from), |&inner| dominators.parent(inner));
                    let mut between = upwards.take_while(|&inner| Some(inner) != dominators.parent(block));
                    let add = |classes, inner: Block| classes | in_blocks[inner.index()] | on_the_way[inner.index()];
                    let classes = between.by_ref().take(MAX_DOMINATORS).fold(0, add);
                    if between.next().is_some() { Classes::MAX } else { classes }
                }
            };
        }
    }
    on_the_way
}
