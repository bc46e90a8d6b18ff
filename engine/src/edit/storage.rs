//! Reading and writing the components of the function's entities straight in their tables.
//!
//! Passes look an instruction up some sixty times. A query finds the entity's archetype, table and column each time;
//! this remembers where the column is, which leaves only the row to find.

#![expect(unsafe_code, reason = "`modify_component` runs two idle hooks, which takes a `replace` from 38 to 85 ns")]

use std::cell::UnsafeCell;
use std::ptr::NonNull;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{Component, ComponentId, Mutable};
use bevy_ecs::entity::Entity;
use bevy_ecs::resource::Resource;
use bevy_ecs::storage::TableId;
use bevy_ecs::world::{EntityWorldMut, World, WorldId};

use crate::generic::COPY;
use crate::{DebugRef, Instruction, Place, SourceLocation, Unit};

/// The column of `C` in the table that holds nearly every entity with one. The rest, to which a user has added
/// components, are looked up as usual.
struct Column<C> {
    component: ComponentId,
    table: TableId,
    rows: NonNull<[UnsafeCell<C>]>,
    changed_at: NonNull<[UnsafeCell<Tick>]>,
}

impl<C: Component> Column<C> {
    /// # Safety
    /// `component` must be the id of `C` in `world`. Every later call must pass that world, and [`Self::refresh`]
    /// must follow each change to the set of entities in `table` before the column is used again.
    #[inline]
    unsafe fn new(world: &World, component: ComponentId, table: TableId) -> Self {
        let storage = &world.storages().tables[table];
        // SAFETY: the caller vouches for the type.
        let rows = unsafe { storage.get_data_slice_for::<C>(component) }.unwrap_or_default().into();
        let changed_at = storage.get_changed_ticks_slice_for(component).unwrap_or_default().into();
        Self { component, table, rows, changed_at }
    }

    #[inline]
    fn refresh(&mut self, world: &World) {
        // SAFETY: these are the arguments that `self` was made with.
        *self = unsafe { Self::new(world, self.component, self.table) };
    }

    #[inline(always)]
    fn row(&self, world: &World, entity: Entity) -> Option<usize> {
        let location = world.entities().get_spawned(entity).ok().filter(|location| location.table_id == self.table)?;
        Some(location.table_row.index())
    }

    #[inline(always)]
    fn get<'world>(&self, world: &'world World, entity: Entity) -> &'world C {
        // SAFETY: the rows are where the last refresh found them, and nothing writes them while `world` is borrowed.
        match self.row(world, entity).and_then(|row| unsafe { self.rows.as_ref() }.get(row)) {
            // SAFETY: as above.
            Some(cell) => unsafe { &*cell.get() },
            None => elsewhere(world, entity),
        }
    }

    /// Runs no hook, even for an immutable component.
    #[inline]
    fn get_mut<'world>(&self, world: &'world mut World, entity: Entity) -> &'world mut C {
        let Some(row) = self.row(world, entity) else { return elsewhere_mut(world, entity) };
        // SAFETY: the rows are where the last refresh found them, and `world` is borrowed exclusively.
        unsafe {
            *self.changed_at.as_ref()[row].get() = world.change_tick();
            &mut *self.rows.as_ref()[row].get()
        }
    }
}

#[cold]
fn elsewhere<C: Component>(world: &World, entity: Entity) -> &C {
    world.get(entity).expect("the entity is part of the function")
}

#[cold]
fn elsewhere_mut<C: Component>(world: &mut World, entity: Entity) -> &mut C {
    // SAFETY: components are immutable only so that their hooks see every change, and the edit API does their work.
    let component = unsafe { world.entity_mut(entity).into_mut_assume_mutable::<C>() };
    component.expect("the entity is part of the function").into_inner()
}

/// A world, and where the function's components are in it. The world changes only through [`Self::change`], which
/// is what keeps the columns right.
pub(crate) struct Storage<'world> {
    world: &'world mut World,
    instructions: Column<Instruction>,
    locations: Column<SourceLocation>,
    debug_refs: Column<DebugRef>,
}

/// The ids that a [`Storage`] needs, which are fixed for the life of a world.
#[derive(Clone, Copy)]
pub(crate) struct Ids {
    world: WorldId,
    components: [ComponentId; 3],
    instruction_table: TableId,
    debug_ref_table: TableId,
}

impl Ids {
    /// bevy makes a table only for an entity that is in it, so one of each kind passes through the world.
    pub fn of(world: &mut World) -> Self {
        let table_of = |entity: EntityWorldMut| {
            let table = entity.location().table_id;
            entity.despawn();
            table
        };
        let instruction_table = table_of(world.spawn((Instruction::new(COPY, &[], &[]), SourceLocation::default())));
        let debug_ref_table = table_of(world.spawn(blank_debug_ref()));
        let components = [
            world.register_component::<Instruction>(),
            world.register_component::<SourceLocation>(),
            world.register_component::<DebugRef>(),
        ];
        Self { world: world.id(), components, instruction_table, debug_ref_table }
    }
}

/// A debug ref for an entity that is in no chain.
pub(super) fn blank_debug_ref() -> DebugRef {
    DebugRef::Arrival { number: 0, place: Place::Register(Unit(0).view(0)) }
}

macro_rules! accessors {
    ($($column:ident: $component:ty => $get:ident, $get_mut:ident;)*) => {$(
        #[inline(always)]
        pub fn $get(&self, entity: Entity) -> &$component {
            self.$column.get(self.world, entity)
        }

        #[inline]
        pub fn $get_mut(&mut self, entity: Entity) -> &mut $component {
            self.$column.get_mut(self.world, entity)
        }
    )*};
}

impl<'world> Storage<'world> {
    pub fn new(world: &'world mut World, ids: &Ids) -> Self {
        assert!(world.id() == ids.world, "the ids are another world's");
        let [instruction, location, debug_ref] = ids.components;
        // SAFETY: `Ids::of` got each id from this world, and `change` is the only way to move an entity from here on.
        unsafe {
            Self {
                instructions: Column::new(world, instruction, ids.instruction_table),
                locations: Column::new(world, location, ids.instruction_table),
                debug_refs: Column::new(world, debug_ref, ids.debug_ref_table),
                world,
            }
        }
    }

    #[inline]
    pub fn world(&self) -> &World {
        self.world
    }

    /// Lets `change` do anything to the world.
    #[inline]
    pub fn change<Outcome>(&mut self, change: impl FnOnce(&mut World) -> Outcome) -> Outcome {
        let refresher = Refresher { id: self.world.id(), storage: self };
        change(refresher.storage.world)
    }

    /// A resource, which starts as its default.
    pub fn resource_mut<R>(&mut self) -> &mut R
    where
        R: Resource<Mutability = Mutable> + Default,
    {
        if !self.world.contains_resource::<R>() {
            self.change(|world| _ = world.init_resource::<R>());
        }
        self.world.resource_mut::<R>().into_inner()
    }

    accessors! {
        instructions: Instruction => instruction, instruction_mut;
        locations: SourceLocation => location, location_mut;
        debug_refs: DebugRef => debug_ref, debug_ref_mut;
    }
}

/// Finds the columns again when a change ends, even by a panic.
struct Refresher<'change, 'world> {
    storage: &'change mut Storage<'world>,
    id: WorldId,
}

impl Drop for Refresher<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        let Storage { world, instructions, locations, debug_refs } = self.storage;
        if world.id() != self.id {
            // The columns would dangle, and a panic could be caught with them still in reach.
            std::process::abort();
        }
        instructions.refresh(world);
        locations.refresh(world);
        debug_refs.refresh(world);
    }
}
