//! Reads metadata: the module's block and each body's as a chunk of its own, which [`link`] then joins.
//!
//! Strings, nodes and values are numbered together, in *slots*. A body's slots count on from the module's.

mod chunk;
mod layouts;
mod link;

pub(super) use chunk::Chunk;
use clew_engine::{MetadataId, TextOffset};
pub(super) use link::{Linked, link, value_item};

use super::stream::damaged;
use crate::Result;

#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// Where it is in the source.
    Text { start: u32, length: u32 },
    /// Until the chunks are linked, its index in its own.
    Node(MetadataId),
    /// The number of a type, and that of a constant or a local of it.
    Value { ty: u32, value: u32 },
    /// A `DIArgList`, as a span of [`Slots::arguments`].
    Arguments { first: u32, count: u32 },
}

/// The slots that one chunk fills.
#[derive(Default)]
pub(super) struct Slots {
    all: Vec<Slot>,
    arguments: Vec<u64>,
}

/// The slots that the module, or one body, can name.
#[derive(Clone, Copy)]
pub(super) struct VisibleSlots<'slots> {
    pub shared: &'slots Slots,
    pub own: &'slots Slots,
}

impl<'slots> VisibleSlots<'slots> {
    #[inline]
    pub fn get(self, number: u64, position: TextOffset) -> Result<Slot> {
        let (slots, index) = self.locate(number);
        slots.all.get(index).copied().ok_or_else(|| damaged(position, "some metadata is missing"))
    }

    #[inline]
    pub fn node(self, number: u64, position: TextOffset) -> Result<MetadataId> {
        match self.get(number, position)? {
            Slot::Node(id) => Ok(id),
            _ => Err(damaged(position, "metadata that must be a node is none")),
        }
    }

    /// A string or a node.
    pub fn item(self, number: u64, position: TextOffset) -> Result<clew_module::metadata::Item> {
        match self.get(number, position)? {
            Slot::Text { start, length } => Ok(clew_module::metadata::Item::Text { start, length }),
            _ => self.node(number, position).map(clew_module::metadata::Item::Node),
        }
    }

    /// The slots that a `DIArgList` names. `None` if the slot has anything else.
    #[inline]
    pub fn arguments(self, number: u64) -> Option<&'slots [u64]> {
        let (slots, index) = self.locate(number);
        let &Slot::Arguments { first, count } = slots.all.get(index)? else { return None };
        Some(&slots.arguments[first as usize..][..count as usize])
    }

    #[inline]
    fn locate(self, number: u64) -> (&'slots Slots, usize) {
        match (number as usize).checked_sub(self.shared.all.len()) {
            Some(index) => (self.own, index),
            None => (self.shared, number as usize),
        }
    }
}
