//! The ids of entities that have been despawned, in an order that keeps neighbours in the code close in memory.
//!
//! bevy gives ids out again in the order that they were freed, which after a few functions is no order at all. Every
//! table that is indexed by entity would then cost a cache miss for each instruction.

use bevy_ecs::entity::Entity;

#[derive(Default)]
pub(super) struct SpareIds {
    /// From before this function, lowest index last.
    sorted: Vec<Entity>,
    /// From within it.
    recent: Vec<Entity>,
}

impl SpareIds {
    #[inline]
    pub fn take(&mut self) -> Option<Entity> {
        self.sorted.pop().or_else(|| self.recent.pop())
    }

    /// Takes ids that `despawn_no_free` gave.
    pub fn extend(&mut self, ids: impl IntoIterator<Item = Entity>) {
        self.recent.extend(ids);
    }

    /// Gets ready for the next function. The ids that the last one used were the lowest, so only they need sorting,
    /// and have so few gaps that each can go straight to its place.
    pub fn sort(&mut self) {
        let limit = self.recent.iter().map(|entity| entity.index_u32() as usize + 1).max().unwrap_or(0);
        let mut by_index = vec![None; limit];
        self.recent.drain(..).for_each(|entity| by_index[entity.index_u32() as usize] = Some(entity));
        self.sorted.extend(by_index.into_iter().rev().flatten());
    }
}
