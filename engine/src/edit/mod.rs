//! [`Function`]: the one way to read the function in a world in order, and to change it.

mod arrivals;
mod blocks;
mod builder;
mod callee;
mod debug;
mod frame;
mod identity;
mod instructions;
mod merge;
mod read;
mod runs;
mod statements;
mod storage;
mod turnover;
mod twins;

use std::ops::{Deref, DerefMut};

use bevy_ecs::component::Mutable;
use bevy_ecs::entity::Entity;
use bevy_ecs::resource::Resource;
use bevy_ecs::world::World;

pub use builder::Builder;
pub(crate) use storage::Ids;
use storage::Storage;
pub(crate) use turnover::Spares;

use crate::body::Body;
use crate::hooks::Indexes;
use crate::{Block, Frame, InstrNumber, Tables};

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

/// The function in a [`World`]. Every edit applies at once and keeps call-site info, instruction numbers and
/// debug refs right, so a pass has no bookkeeping to do.
///
/// Methods that take an instruction panic if the entity isn't one.
pub struct Function<'world> {
    storage: Storage<'world>,
    pub(crate) body: HeldBody,
}

/// The indexes, which a `Function` holds except while it lends them to the hooks.
pub(crate) struct HeldBody(Option<Box<Body>>);

impl Deref for HeldBody {
    type Target = Body;

    #[inline(always)]
    fn deref(&self) -> &Body {
        self.0.as_ref().expect("the hooks hand the indexes back")
    }
}

impl DerefMut for HeldBody {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Body {
        self.0.as_mut().expect("the hooks hand the indexes back")
    }
}

impl<'world> Function<'world> {
    /// The function that `world` holds.
    ///
    /// # Panics
    /// If it holds none, or another `Function` has it.
    pub fn of(world: &'world mut World) -> Self {
        let indexes = world.resource_mut::<Indexes>().into_inner();
        let body = indexes.body.take().expect("only one `Function` can borrow a world");
        let ids = indexes.ids;
        Self { storage: Storage::new(world, &ids), body: HeldBody(Some(body)) }
    }

    /// The world, for reading other components and resources.
    #[inline]
    pub fn world(&self) -> &World {
        self.storage.world()
    }

    /// A resource of the world, which starts as its default.
    #[doc(hidden)]
    pub fn resource_mut<R: Resource<Mutability = Mutable> + Default>(&mut self) -> &mut R {
        self.storage.resource_mut()
    }

    /// Lets `change` do anything to the world, such as despawn an instruction, with the hooks active.
    ///
    /// It must not put another world in this one's place: that ends the process.
    pub fn with_world<Outcome>(&mut self, change: impl FnOnce(&mut World) -> Outcome) -> Outcome {
        let HeldBody(body) = &mut self.body;
        self.storage.change(|world| {
            world.resource_mut::<Indexes>().body = body.take();
            let outcome = change(world);
            *body = world.resource_mut::<Indexes>().body.take();
            outcome
        })
    }

    /// The frame, pools and other tables.
    #[inline]
    #[doc(hidden)]
    pub fn tables(&self) -> &Tables {
        &self.body.tables
    }

    /// The frame, pools and other tables.
    #[inline]
    #[doc(hidden)]
    pub fn tables_mut(&mut self) -> &mut Tables {
        if !self.body.tables.jump_tables.is_empty() {
            self.body.forget_flow();
        }
        &mut self.body.tables
    }

    /// The frame alone, which has no bearing on the flow of control.
    #[doc(hidden)]
    pub fn frame_mut(&mut self) -> &mut Frame {
        &mut self.body.tables.frame
    }

    /// Gives the component to each instruction that the indexes have just numbered.
    #[inline]
    fn publish_numbers(&mut self) {
        while let Some(entity) = self.body.newly_numbered.pop() {
            let number = InstrNumber(self.body.link(entity).number);
            self.storage.change(|world| _ = world.entity_mut(entity).insert(number));
        }
    }
}

impl Drop for Function<'_> {
    fn drop(&mut self) {
        // After a panic inside `with_world` the indexes are in the world already.
        if let Some(body) = self.body.0.take() {
            self.storage.change(|world| world.resource_mut::<Indexes>().body = Some(body));
        }
    }
}
