//! How a [`Function`] reaches its world. All of the engine's access to bevy's storage is here.
//!
//! Passes look an instruction up some sixty times. A query finds the entity's archetype, table and column each time.
//! [`Storage`] borrows the column once, and is told the row where the instruction was last seen. The borrow is
//! given up before the world gains or loses an entity or a component, and taken again afterwards.

#![expect(unsafe_code, reason = "a system parameter gets its world as an `UnsafeWorldCell`")]

use std::cell::UnsafeCell;
use std::sync::LazyLock;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{Component, ComponentId};
use bevy_ecs::entity::Entity;
use bevy_ecs::storage::{ComponentSparseSet, Storages, TableId};
use bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell;
use bevy_ecs::world::{DeferredWorld, World};

use super::body::Body;
use super::pending::Pending;
use super::{Function, Held, Indexes, commit};
use crate::generic::COPY;
use crate::{
    CallSiteInfo, ComparisonLocation, DebugRef, DeoptState, Frame, InstrNumber, Instruction, Place, SourceLocation,
    Unit,
};

/// The ids of one world that a [`Storage`] needs.
#[derive(Clone, Copy)]
pub struct Ids {
    pub(super) indexes: ComponentId,
    pub(super) frame: ComponentId,
    pub(super) instruction: ComponentId,
    location: ComponentId,
    debug_ref: ComponentId,
    call_site: ComponentId,
    deopt_state: ComponentId,
    number: ComponentId,
    comparison_location: ComponentId,
    /// That of an instruction with no rare component.
    instruction_archetype: ArchetypeId,
    pub(super) instruction_table: TableId,
    debug_ref_table: TableId,
}

impl Ids {
    /// bevy makes a table only for an entity that is in it, so one of each kind passes through the world.
    pub(super) fn of(world: &mut World) -> Self {
        let instruction = world.spawn((Instruction::new(COPY, &[], &[]), SourceLocation::default()));
        let instructions = instruction.location();
        instruction.despawn();
        let debug_ref = world.spawn(DebugRef::Arrival { number: 0, place: Place::Register(Unit(0).view(0)) });
        let debug_refs = debug_ref.location();
        debug_ref.despawn();
        Self {
            indexes: world.register_component::<Indexes>(),
            frame: world.register_component::<Frame>(),
            instruction: world.register_component::<Instruction>(),
            location: world.register_component::<SourceLocation>(),
            debug_ref: world.register_component::<DebugRef>(),
            call_site: world.register_component::<CallSiteInfo>(),
            deopt_state: world.register_component::<DeoptState>(),
            number: world.register_component::<InstrNumber>(),
            comparison_location: world.register_component::<ComparisonLocation>(),
            instruction_archetype: instructions.archetype_id,
            instruction_table: instructions.table_id,
            debug_ref_table: debug_refs.table_id,
        }
    }

    /// The components that a [`Function`] reads.
    pub(super) fn components(&self) -> [ComponentId; 7] {
        let Self { instruction, location, debug_ref, call_site, deopt_state, number, comparison_location, .. } = *self;
        [instruction, location, debug_ref, call_site, deopt_state, number, comparison_location]
    }
}

/// What a [`Function`] may do to its world. Each grants all of the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    /// Read [`Ids::components`], the indexes and the frame.
    Read,
    /// Write the indexes and the frame.
    Edit,
    /// Write instructions.
    EditInPlace,
    /// Anything.
    WholeWorld,
}

/// The column of a component in the table that holds nearly every entity with one. The rest, to which a user has added
/// components, are looked up as usual.
struct Column<'world, Kind> {
    component: ComponentId,
    table: TableId,
    rows: &'world [UnsafeCell<Kind>],
}

/// Each is `None` until an instruction has had such a component.
#[derive(Default)]
struct RareComponents<'world> {
    numbers: Option<&'world ComponentSparseSet>,
    call_sites: Option<&'world ComponentSparseSet>,
    deopt_states: Option<&'world ComponentSparseSet>,
    comparison_locations: Option<&'world ComponentSparseSet>,
}

pub(super) struct Storage<'world> {
    world: UnsafeWorldCell<'world>,
    ids: Ids,
    access: Access,
    /// The entity in each row of the next two.
    row_entities: &'world [Entity],
    instructions: Column<'world, Instruction>,
    locations: Column<'world, SourceLocation>,
    debug_refs: Column<'world, DebugRef>,
    rare: RareComponents<'world>,
    /// When each of `instructions` last changed. Empty unless they may be written where they are.
    changed_at: &'world [UnsafeCell<Tick>],
    now: Tick,
}

impl<'world> Storage<'world> {
    /// # Safety
    /// `ids` must be those of `world`, which must grant `access` for all of `'world`.
    unsafe fn new(world: UnsafeWorldCell<'world>, ids: Ids, access: Access, now: Tick) -> Self {
        // SAFETY: only the columns of components that `access` covers are reached.
        let Storages { tables, sparse_sets, .. } = unsafe { world.storages() };
        macro_rules! column {
            ($component:expr, $table:expr) => {{
                // SAFETY: `Ids::of` registered this id for the type of the field that the column goes to.
                let rows = unsafe { tables[$table].get_data_slice_for($component) }.unwrap_or_default();
                Column { component: $component, table: $table, rows }
            }};
        }
        let archetype = &world.archetypes()[ids.instruction_archetype];
        let is_observed = archetype.has_insert_observer() || archetype.has_discard_observer();
        let mut changed_at = None;
        if access == Access::EditInPlace && !is_observed {
            changed_at = tables[ids.instruction_table].get_changed_ticks_slice_for(ids.instruction);
        }
        Self {
            world,
            ids,
            access,
            row_entities: tables[ids.instruction_table].entities(),
            instructions: column!(ids.instruction, ids.instruction_table),
            locations: column!(ids.location, ids.instruction_table),
            debug_refs: column!(ids.debug_ref, ids.debug_ref_table),
            rare: RareComponents {
                numbers: sparse_sets.get(ids.number),
                call_sites: sparse_sets.get(ids.call_site),
                deopt_states: sparse_sets.get(ids.deopt_state),
                comparison_locations: sparse_sets.get(ids.comparison_location),
            },
            changed_at: changed_at.unwrap_or_default(),
            now,
        }
    }

    #[inline]
    pub fn has_whole_world(&self) -> bool {
        self.access == Access::WholeWorld
    }

    /// An id that no entity has had.
    #[inline]
    pub fn allocate(&self) -> Entity {
        self.world.entity_allocator().alloc()
    }

    /// Whether an id is its index's current one.
    #[inline]
    pub fn is_current(&self, entity: Entity) -> bool {
        self.world.entities().contains(entity)
    }

    #[inline(always)]
    pub fn instruction(&self, entity: Entity, likely_row: usize) -> &Instruction {
        self.in_row(&self.instructions, entity, likely_row)
    }

    #[inline(always)]
    pub fn location(&self, entity: Entity, likely_row: usize) -> &SourceLocation {
        self.in_row(&self.locations, entity, likely_row)
    }

    #[inline(always)]
    pub fn debug_ref(&self, entity: Entity) -> &DebugRef {
        self.in_column(&self.debug_refs, entity)
    }

    #[inline]
    pub fn call_site(&self, entity: Entity) -> Option<&CallSiteInfo> {
        // SAFETY: that is the set of this type.
        unsafe { self.in_set(self.rare.call_sites?, entity) }
    }

    #[inline]
    pub fn deopt_state(&self, entity: Entity) -> Option<&DeoptState> {
        // SAFETY: as in `call_site`.
        unsafe { self.in_set(self.rare.deopt_states?, entity) }
    }

    /// The entity must be current.
    #[inline]
    pub fn number(&self, entity: Entity) -> Option<&InstrNumber> {
        let number = self.rare.numbers?.get(entity)?;
        // SAFETY: the set is that of this type, which every access may read and none writes.
        Some(unsafe { number.deref() })
    }

    #[inline]
    pub fn comparison_location(&self, entity: Entity) -> Option<&ComparisonLocation> {
        // SAFETY: as in `call_site`.
        unsafe { self.in_set(self.rare.comparison_locations?, entity) }
    }

    /// The entities that have call-site info.
    pub fn calls(&self) -> impl Iterator<Item = Entity> + '_ {
        let archetypes = self.world.archetypes().iter().filter(|archetype| archetype.contains(self.ids.call_site));
        archetypes.flat_map(|archetype| archetype.entities()).map(|entity| entity.id())
    }

    /// Whether an instruction is in that row, and may be written there. No hook or observer runs: the caller does the
    /// hooks' work, and there is no observer.
    #[inline]
    pub fn is_writable_in(&self, entity: Entity, row: usize) -> bool {
        row < self.changed_at.len() && self.row_entities[row] == entity
    }

    /// The instruction in a row that [`Self::is_writable_in`] allows, which counts as changed from now on.
    #[inline]
    pub fn instruction_in_row(&mut self, row: usize) -> &mut Instruction {
        // SAFETY: there are ticks only under `Access::EditInPlace`, and `&mut self` ends every borrow of a row.
        unsafe {
            *self.changed_at[row].get() = self.now;
            &mut *self.instructions.rows[row].get()
        }
    }

    #[inline]
    pub fn frame(&self) -> &Frame {
        // SAFETY: every access may read the frame, that is its id, and only `frame_mut` writes it.
        unsafe { self.world.get_resource_by_id(self.ids.frame).expect("a function has a frame").deref() }
    }

    #[inline]
    pub fn frame_mut(&mut self) -> &mut Frame {
        assert!(self.access >= Access::Edit);
        // SAFETY: this access may write the frame, that is its id, and `&mut self` ends every borrow of it.
        unsafe {
            self.world.get_resource_mut_by_id(self.ids.frame).expect("a function has a frame").with_type::<Frame>()
        }
        .into_inner()
    }

    #[inline(always)]
    fn row(&self, table: TableId, entity: Entity) -> Option<usize> {
        let location = self.world.entities().get_spawned(entity).ok()?;
        (location.table_id == table).then(|| location.table_row.index())
    }

    /// For a column of the table of instructions.
    #[inline(always)]
    fn in_row<'storage, Kind: Component>(
        &'storage self,
        column: &'storage Column<Kind>,
        entity: Entity,
        likely_row: usize,
    ) -> &'storage Kind {
        if self.row_entities.get(likely_row) != Some(&entity) {
            return self.in_other_row(column, entity);
        }
        // SAFETY: a table's columns are as long as its list of entities. Every access may read these rows, and writing
        // one takes `&mut self`.
        unsafe { &*column.rows.get_unchecked(likely_row).get() }
    }

    #[cold]
    #[inline(never)]
    fn in_other_row<'storage, Kind: Component>(
        &'storage self,
        column: &'storage Column<Kind>,
        entity: Entity,
    ) -> &'storage Kind {
        self.in_column(column, entity)
    }

    #[inline(always)]
    fn in_column<'storage, Kind: Component>(
        &'storage self,
        column: &'storage Column<Kind>,
        entity: Entity,
    ) -> &'storage Kind {
        match self.row(column.table, entity).and_then(|row| column.rows.get(row)) {
            // SAFETY: every access may read these rows, and writing one takes `&mut self`.
            Some(cell) => unsafe { &*cell.get() },
            None => self.in_other_table(column, entity),
        }
    }

    #[cold]
    fn in_other_table<Kind: Component>(&self, column: &Column<Kind>, entity: Entity) -> &Kind {
        // SAFETY: a column has the id of its type, which is among `Ids::components`.
        unsafe { self.by_id(column.component, entity) }.expect("the entity is part of the function")
    }

    /// # Safety
    /// The set must be that of `Kind`, and among [`RareComponents`].
    #[inline]
    unsafe fn in_set<Kind: Component>(&self, set: &'world ComponentSparseSet, entity: Entity) -> Option<&Kind> {
        // A set goes by the index alone.
        if set.is_empty() || !self.is_current(entity) {
            return None;
        }
        // SAFETY: every access may read those components, and none writes them.
        Some(unsafe { set.get(entity)?.deref() })
    }

    /// # Safety
    /// `component` must be the id of `Kind`, and among [`Ids::components`].
    #[inline]
    unsafe fn by_id<Kind: Component>(&self, component: ComponentId, entity: Entity) -> Option<&Kind> {
        let entity = self.world.get_entity(entity).ok()?;
        // SAFETY: every access may read those components, and writing one takes `&mut self`.
        unsafe { Some(entity.get_by_id(component)?.deref()) }
    }
}

impl<'world> Function<'world> {
    /// The function that `world` holds. Its edits reach the world at once.
    ///
    /// # Panics
    /// If it holds none, or another `Function` has it.
    pub fn of(world: &'world mut World) -> Self {
        commit(world);
        let now = world.change_tick();
        let indexes = world.resource_mut::<Indexes>().into_inner();
        let taken = indexes.body.take().zip(indexes.pending.take());
        let (body, pending) = taken.expect("only one `Function` can borrow a world");
        let ids = indexes.ids;
        // SAFETY: the ids come from the world, which is borrowed whole. Only this crate can name their resource.
        let storage = unsafe { Storage::new(world.as_unsafe_world_cell(), ids, Access::WholeWorld, now) };
        Self { storage, body: Held::Taken(body), pending: Held::Taken(pending) }
    }

    /// The function as a hook sees it. The caller must have its edits committed.
    pub(super) fn in_hook(world: &'world mut DeferredWorld) -> Self {
        let (ids, now) = (world.resource::<Indexes>().ids, world.change_tick());
        // SAFETY: the ids come from the world, and a `DeferredWorld` may write every component and resource.
        unsafe { Self::in_system(world.as_unsafe_world_cell(), ids, Access::Edit, now) }
    }

    /// # Safety
    /// `ids` must be those of `world`, which must grant `access` for all of `'world`.
    pub(super) unsafe fn in_system(world: UnsafeWorldCell<'world>, ids: Ids, access: Access, now: Tick) -> Self {
        const TAKEN: &str = "no other `Function` has the world";
        let (body, pending) = if access == Access::Read {
            // SAFETY: this access may read the indexes, and that is their id.
            let indexes: &Indexes = unsafe { world.get_resource_by_id(ids.indexes).expect(TAKEN).deref() };
            (Held::Read(indexes.body.as_deref().expect(TAKEN)), Held::Read(indexes.pending.as_deref().expect(TAKEN)))
        } else {
            // SAFETY: this access may write the indexes, and that is their id.
            let indexes = unsafe { world.get_resource_mut_by_id(ids.indexes).expect(TAKEN).with_type::<Indexes>() };
            let Indexes { body, pending, .. } = indexes.into_inner();
            (Held::Written(body.as_deref_mut().expect(TAKEN)), Held::Written(pending.as_deref_mut().expect(TAKEN)))
        };
        // SAFETY: the caller vouches for the same.
        Self { storage: unsafe { Storage::new(world, ids, access, now) }, body, pending }
    }

    /// The world, for reading other components and resources.
    ///
    /// # Panics
    /// If the function is an [`Edit`](crate::Edit)'s or a [`Code`](crate::Code)'s. Such a system takes a `Query` or a
    /// `Res` for what it reads.
    #[inline]
    pub fn world(&self) -> &World {
        assert!(
            self.storage.has_whole_world(),
            "a system with an `Edit` or a `Code` must ask for a `Query` or a `Res`"
        );
        // SAFETY: the world was borrowed whole, and nothing in it is borrowed mutably: the indexes were taken out.
        unsafe { self.storage.world.world() }
    }

    /// Lets `change` do anything to the world, such as despawn an instruction, with the hooks active.
    ///
    /// # Panics
    /// If the function is an [`Edit`](crate::Edit)'s. Such a system takes `Commands` instead.
    pub fn with_world<Outcome>(&mut self, change: impl FnOnce(&mut World) -> Outcome) -> Outcome {
        let world = self.give_world_back();
        let outcome = change(world);
        *self = Self::of(world);
        outcome
    }

    /// Ends every borrow of the world, and puts the indexes back in it. The function is then of no more use.
    fn give_world_back(&mut self) -> &'world mut World {
        assert!(self.storage.has_whole_world(), "a system with an `Edit` must change the world through `Commands`");
        let storage = &mut self.storage;
        (storage.instructions.rows, storage.locations.rows, storage.debug_refs.rows) = (&[], &[], &[]);
        (storage.row_entities, storage.rare) = Default::default();
        // This keeps a second call from making a second reference.
        storage.access = Access::Read;
        // SAFETY: the cell was made from a `&'world mut World`. The columns were all that borrowed from it, and both
        // callers are done with the reference before they touch `self` again.
        let world = unsafe { storage.world.world_mut() };
        let mut indexes = world.resource_mut::<Indexes>();
        static BLANK: LazyLock<(Body, Pending)> = LazyLock::new(Default::default);
        (indexes.body, indexes.pending) = (self.body.give_back(&BLANK.0), self.pending.give_back(&BLANK.1));
        world
    }
}

impl Drop for Function<'_> {
    fn drop(&mut self) {
        if self.storage.has_whole_world() {
            self.give_world_back();
        }
    }
}
