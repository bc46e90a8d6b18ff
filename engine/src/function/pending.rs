//! The changes to components that have been made through the edit API, and are yet to reach the world.

use bevy_ecs::entity::Entity;
use bevy_ecs::storage::TableRow;

use super::spare_ids::SpareIds;
use crate::{CallSiteInfo, ComparisonLocation, DebugRef, DeoptState, InstrNumber, Instruction, SourceLocation};

#[derive(Default)]
pub(super) struct Pending {
    pub instructions: Changes<Instruction>,
    pub locations: Changes<SourceLocation>,
    pub debug_refs: Changes<DebugRef>,
    /// In these three, `None` removes the component.
    pub call_sites: Changes<Option<CallSiteInfo>>,
    pub deopt_states: Changes<Option<DeoptState>>,
    pub numbers: Changes<Option<InstrNumber>>,
    pub comparison_locations: Changes<ComparisonLocation>,
    /// For a duplicate, the entity whose other components it gets.
    pub originals: Changes<Entity>,
    pub erased: Vec<Entity>,
    /// The entity whose instruction is being written to the world, for which the hooks have nothing left to do.
    pub committing: Option<Entity>,
    pub spare_ids: SpareIds,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.instructions.is_empty()
            && self.locations.is_empty()
            && self.debug_refs.is_empty()
            && self.call_sites.is_empty()
            && self.deopt_states.is_empty()
            && self.numbers.is_empty()
            && self.comparison_locations.is_empty()
            && self.originals.is_empty()
            && self.erased.is_empty()
    }

    /// Drops the changes to an entity that is going.
    #[inline]
    pub fn cancel(&mut self, entity: Entity) {
        self.instructions.take(entity);
        self.locations.take(entity);
        self.debug_refs.take(entity);
        self.call_sites.take(entity);
        self.deopt_states.take(entity);
        self.numbers.take(entity);
        self.comparison_locations.take(entity);
        self.originals.take(entity);
    }
}

/// New values of one component, by entity, in the order that the entities were first changed.
pub(super) struct Changes<Value> {
    /// By entity index: a place in `entries`. Otherwise `NOWHERE`, or the complement of the row that the component was
    /// last seen in, so that one load serves either way.
    places: Vec<u32>,
    entries: Vec<Option<(Entity, Value)>>,
    /// How many entries [`Self::take_next`] has passed.
    passed: usize,
}

const NOWHERE: u32 = u32::MAX;
/// The room that is kept for the next system. More would double the memory of a huge function.
const KEPT_ENTRIES: usize = 1 << 16;

impl<Value> Default for Changes<Value> {
    fn default() -> Self {
        Self { places: Vec::new(), entries: Vec::new(), passed: 0 }
    }
}

impl<Value> Changes<Value> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    fn place_of(&self, entity: Entity) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        let place = *self.places.get(entity.index_u32() as usize)? as usize;
        (place < self.entries.len()).then_some(place)
    }

    /// The entity's pending value, or else the row that it may be in.
    #[inline(always)]
    pub fn find(&self, entity: Entity) -> Result<&Value, usize> {
        let place = self.places.get(entity.index_u32() as usize).copied().unwrap_or(NOWHERE);
        match self.entries.get(place as usize) {
            Some(Some((_, value))) => Ok(value),
            _ => Err(!place as usize),
        }
    }

    /// Says where an entity's component is in the world, unless a change to it is pending.
    #[inline]
    pub fn note_row(&mut self, entity: Entity, row: TableRow) {
        if let Some(place) = self.places.get_mut(entity.index_u32() as usize)
            && *place as usize >= self.entries.len()
        {
            *place = !row.index_u32();
        }
    }

    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<&Value> {
        let (_, value) = self.entries[self.place_of(entity)?].as_ref()?;
        Some(value)
    }

    #[inline(always)]
    pub fn set(&mut self, entity: Entity, value: Value) {
        match self.place_of(entity) {
            Some(place) => self.entries[place] = Some((entity, value)),
            None => _ = self.add(entity, value),
        }
    }

    /// The entity's pending value, which starts as `current`.
    #[inline]
    pub fn get_or_start(&mut self, entity: Entity, current: impl FnOnce() -> Value) -> &mut Value {
        let place = self.place_of(entity).unwrap_or_else(|| self.add(entity, current()));
        &mut self.entries[place].as_mut().expect("a place has an entry").1
    }

    #[inline(always)]
    fn add(&mut self, entity: Entity, value: Value) -> usize {
        let index = entity.index_u32() as usize;
        if index >= self.places.len() {
            self.make_room(index);
        }
        self.places[index] = self.entries.len() as u32;
        self.entries.push(Some((entity, value)));
        self.entries.len() - 1
    }

    #[cold]
    fn make_room(&mut self, index: usize) {
        self.places.resize(index + 64, NOWHERE);
    }

    #[inline]
    pub fn take(&mut self, entity: Entity) -> Option<Value> {
        let place = self.place_of(entity)?;
        self.places[entity.index_u32() as usize] = NOWHERE;
        let (_, value) = self.entries[place].take()?;
        Some(value)
    }

    /// Takes the oldest change.
    #[inline(always)]
    pub fn take_next(&mut self) -> Option<(Entity, Value)> {
        while let Some(entry) = self.entries.get_mut(self.passed) {
            self.passed += 1;
            if let Some((entity, value)) = entry.take() {
                self.places[entity.index_u32() as usize] = NOWHERE;
                return Some((entity, value));
            }
        }
        self.entries.clear();
        self.entries.shrink_to(KEPT_ENTRIES);
        self.passed = 0;
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Entity, Value)> {
        self.entries.iter().flatten()
    }
}
