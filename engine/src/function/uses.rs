//! Values: their types, their definitions, and use lists that remove in constant time.

use std::num::NonZeroU32;

use bevy_ecs::entity::Entity;

use crate::{Instruction, Type, Value};

/// One more than a position in [`Uses::nodes`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct UseId(NonZeroU32);

#[derive(Clone, Copy)]
pub(crate) struct ValueRecord {
    pub ty: Type,
    pub definition: Option<Entity>,
    pub result: u32,
    pub use_count: u32,
    first_use: Option<UseId>,
}

/// One input that names a value.
#[derive(Clone, Copy)]
struct Node {
    user: Entity,
    input: u32,
    value: Value,
    previous: Option<UseId>,
    next: Option<UseId>,
    /// The user's next input that names a value, or the next free node.
    sibling: Option<UseId>,
}

#[derive(Default)]
pub(crate) struct Uses {
    pub values: Vec<ValueRecord>,
    nodes: Vec<Node>,
    free: Option<UseId>,
}

impl Uses {
    pub fn clear(&mut self) {
        self.values.clear();
        self.nodes.clear();
        self.free = None;
    }

    #[inline]
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueRecord { ty, definition: None, result: 0, use_count: 0, first_use: None });
        Value::new(self.values.len() - 1)
    }

    /// Records an instruction's definitions and uses, and returns the first use.
    #[inline]
    pub fn add(&mut self, user: Entity, instruction: &Instruction) -> Option<UseId> {
        for (result, operand) in instruction.results().iter().enumerate() {
            if let Some(value) = operand.value() {
                let record = &mut self.values[value.index()];
                (record.definition, record.result) = (Some(user), result as u32);
            }
        }
        let mut sibling = None;
        for (input, operand) in instruction.inputs().iter().enumerate() {
            if let Some(value) = operand.value() {
                let id = self.allocate(Node { user, input: input as u32, value, previous: None, next: None, sibling });
                self.attach(id, value);
                sibling = Some(id);
            }
        }
        sibling
    }

    /// Undoes [`Self::add`].
    #[inline]
    pub fn remove(&mut self, user: Entity, instruction: &Instruction, mut next: Option<UseId>) {
        for value in instruction.results().iter().filter_map(|operand| operand.value()) {
            self.values[value.index()].definition.take_if(|definition| *definition == user);
        }
        while let Some(id) = next {
            self.detach(id);
            let free = self.free.replace(id);
            next = std::mem::replace(&mut self.node(id).sibling, free);
        }
    }

    /// Each user of a value, with the position of the input.
    pub fn users(&self, value: Value) -> impl Iterator<Item = (Entity, usize)> + '_ {
        let node = |id: UseId| &self.nodes[id.0.get() as usize - 1];
        std::iter::successors(self.values[value.index()].first_use.map(node), move |current| current.next.map(node))
            .map(|node| (node.user, node.input as usize))
    }

    /// Moves one use of `old` to `new`, or drops it, and says whose input must change to match.
    pub fn transfer_one(&mut self, old: Value, new: Option<Value>) -> Option<(Entity, usize)> {
        let id = self.values[old.index()].first_use?;
        self.detach(id);
        match new {
            Some(new) => self.attach(id, new),
            // The node stays on its user's list until that goes.
            None => self.node(id).value = Self::NOTHING,
        }
        let node = self.node(id);
        Some((node.user, node.input as usize))
    }

    const NOTHING: Value = Value::new(u32::MAX as usize);

    #[inline]
    fn node(&mut self, id: UseId) -> &mut Node {
        &mut self.nodes[id.0.get() as usize - 1]
    }

    #[inline]
    fn allocate(&mut self, node: Node) -> UseId {
        if let Some(id) = self.free {
            self.free = std::mem::replace(self.node(id), node).sibling;
            return id;
        }
        self.nodes.push(node);
        UseId(NonZeroU32::MIN.saturating_add(self.nodes.len() as u32 - 1))
    }

    #[inline]
    fn attach(&mut self, id: UseId, value: Value) {
        let record = &mut self.values[value.index()];
        record.use_count += 1;
        let next = record.first_use.replace(id);
        if let Some(next) = next {
            self.node(next).previous = Some(id);
        }
        let node = self.node(id);
        (node.value, node.previous, node.next) = (value, None, next);
    }

    #[inline]
    fn detach(&mut self, id: UseId) {
        let Node { value, previous, next, .. } = *self.node(id);
        if value == Self::NOTHING {
            return;
        }
        self.values[value.index()].use_count -= 1;
        match previous {
            Some(previous) => self.node(previous).next = next,
            None => self.values[value.index()].first_use = next,
        }
        if let Some(next) = next {
            self.node(next).previous = previous;
        }
    }
}
