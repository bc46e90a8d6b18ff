//! [`Function`]: the one way to read the function in a world in order, and to change it.
//!
//! An edit has two halves. The order, the use lists and the fates change at once. A change to a component waits in
//! [`pending`], where every read looks first, and reaches the world when the system ends, as a command does. That is
//! what lets an [`Edit`] stand beside queries and resources among a system's parameters.

mod arrivals;
mod blocks;
mod body;
mod builder;
mod calls;
mod commit;
mod copying;
mod debug;
mod frame;
mod hooks;
mod identity;
mod inlining;
mod instructions;
mod merge;
mod parameters;
mod pending;
mod read;
mod runs;
mod salvage;
mod spare_ids;
mod statements;
mod storage;
mod turnover;
mod twins;
mod uses;

use std::ops::{Deref, DerefMut};

use bevy_ecs::entity::Entity;
use bevy_ecs::resource::Resource;
pub use body::Anchor;
use body::Body;
pub use builder::Builder;
pub use commit::commit;
pub use inlining::{CopiedBody, CopiedInstruction, PastedBody};
pub use parameters::{Code, Edit, EditInPlace};
use pending::Pending;
use storage::{Ids, Storage};

use crate::{Block, Tables};

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an instruction, after the debug refs that are anchored there.
    Before(Entity),
    /// Just after an instruction, before any debug ref.
    After(Entity),
    /// First in a block, before any debug ref.
    Start(Block),
    /// Last in a block, after any debug ref.
    End(Block),
}

/// The function in a world. Every edit shows at once through these methods, and keeps call-site info, instruction
/// numbers and debug refs right, so a pass has no bookkeeping to do.
///
/// A system gets one through [`Edit`] or [`Code`], or from a whole world by [`Function::of`]. Methods that take an
/// instruction panic if the entity isn't one.
pub struct Function<'world> {
    storage: Storage<'world>,
    pub(crate) body: Held<'world, Body>,
    pending: Held<'world, Pending>,
}

/// What a world knows of its function besides the components. The boxes are away while a [`Function`] has the whole
/// world.
#[derive(Resource)]
struct Indexes {
    body: Option<Box<Body>>,
    pending: Option<Box<Pending>>,
    ids: Ids,
}

/// How a [`Function`] has a part of the [`Indexes`].
pub(crate) enum Held<'world, Part> {
    Read(&'world Part),
    Written(&'world mut Part),
    Taken(Box<Part>),
}

impl<'world, Part> Held<'world, Part> {
    /// Leaves a `blank` part in its place. With a pointer in every variant, reading one takes no branch.
    fn give_back(&mut self, blank: &'world Part) -> Option<Box<Part>> {
        match std::mem::replace(self, Self::Read(blank)) {
            Self::Taken(part) => Some(part),
            _ => None,
        }
    }
}

impl<Part> Deref for Held<'_, Part> {
    type Target = Part;

    #[inline(always)]
    fn deref(&self) -> &Part {
        match self {
            Self::Read(part) => part,
            Self::Written(part) => part,
            Self::Taken(part) => part,
        }
    }
}

impl<Part> DerefMut for Held<'_, Part> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Part {
        match self {
            Self::Written(part) => part,
            Self::Taken(part) => part,
            Self::Read(_) => unreachable!("a change to the world has panicked"),
        }
    }
}

impl Function<'_> {
    /// The pools and other tables.
    #[inline]
    #[doc(hidden)]
    pub fn tables(&self) -> &Tables {
        &self.body.tables
    }

    /// The pools and other tables.
    #[inline]
    #[doc(hidden)]
    pub fn tables_mut(&mut self) -> &mut Tables {
        if !self.body.tables.jump_tables.is_empty() {
            self.body.forget_flow();
        }
        &mut self.body.tables
    }

    /// Names whatever edits the function next, for loss records.
    #[doc(hidden)]
    pub fn announce(world: &mut bevy_ecs::world::World, name: std::borrow::Cow<'static, str>) {
        if let Some(body) = &mut world.resource_mut::<Indexes>().body {
            body.running_system = name;
        }
    }

    /// Likewise, from within a system that does the work of several.
    #[doc(hidden)]
    pub fn announce_step(&mut self, name: &'static str) {
        self.body.running_system = name.into();
    }

    /// Whether an instruction has come, gone or changed since the last time that this was asked.
    #[doc(hidden)]
    pub fn take_was_edited(&mut self) -> bool {
        std::mem::take(&mut self.body.was_edited)
    }

    /// An id for an entity that is spawned when the edits are committed.
    #[inline]
    fn new_entity(&mut self) -> Entity {
        self.pending.spare_ids.take().unwrap_or_else(|| self.storage.allocate())
    }

    /// With the whole world at hand, there is no reason for a change to wait.
    #[inline]
    fn settle(&mut self) {
        if self.storage.has_whole_world() {
            self.with_world(commit);
        }
    }
}
