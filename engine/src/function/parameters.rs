//! The system parameters that give a [`Function`].

#![expect(unsafe_code, reason = "`SystemParam` is an unsafe trait")]

use std::ops::{Deref, DerefMut};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::query::FilteredAccess;
use bevy_ecs::resource::IS_RESOURCE;
use bevy_ecs::system::{ReadOnlySystemParam, SystemAccess, SystemMeta, SystemParam, SystemParamValidationError};
use bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell;
use bevy_ecs::world::{DeferredWorld, World};

use super::storage::{Access, Ids};
use super::{Function, commit, turnover};

/// A system parameter that reads the function in order, which no query can. It derefs to a [`Function`].
pub struct Code<'world>(Function<'world>);

/// A system parameter that reads and changes the function. It derefs to a [`Function`].
///
/// It can stand beside any query that only reads. Such a query shows the function as the system found it: like
/// commands, edits reach the components, and their observers, when the system ends.
pub struct Edit<'world>(Function<'world>);

/// As [`Edit`], but faster for a system that rewrites most instructions. It changes them where they are unless they
/// have an observer, so the system can have no query on [`Instruction`](crate::Instruction).
pub struct EditInPlace<'world>(Function<'world>);

macro_rules! function_parameter {
    ($name:ident, $access:expr) => {
        impl<'world> Deref for $name<'world> {
            type Target = Function<'world>;

            #[inline(always)]
            fn deref(&self) -> &Function<'world> {
                &self.0
            }
        }

        // SAFETY: `declare` registers all that the access grants, and panics on a conflict.
        unsafe impl SystemParam for $name<'_> {
            type State = Ids;
            type Item<'world, 'state> = $name<'world>;

            fn init_state(world: &mut World) -> Ids {
                turnover::install(world)
            }

            fn init_access(ids: &Ids, meta: &mut SystemMeta, declared: &mut SystemAccess, _: &mut World) {
                declare(stringify!($name), $access, ids, meta, declared);
            }

            fn apply(_: &mut Ids, _: &SystemMeta, world: &mut World) {
                commit(world);
            }

            fn queue(_: &mut Ids, _: &SystemMeta, mut world: DeferredWorld) {
                world.commands().queue(commit);
            }

            #[inline]
            unsafe fn get_param<'world>(
                ids: &mut Ids,
                _: &SystemMeta,
                world: UnsafeWorldCell<'world>,
                now: Tick,
            ) -> Result<$name<'world>, SystemParamValidationError> {
                // SAFETY: bevy passes the world that the state came from, with the access that was declared.
                Ok($name(unsafe { Function::in_system(world, *ids, $access, now) }))
            }
        }
    };
}

function_parameter!(Code, Access::Read);
function_parameter!(Edit, Access::Edit);
function_parameter!(EditInPlace, Access::EditInPlace);

// SAFETY: `Access::Read` writes nothing, and a `Code` never gives its function out mutably.
unsafe impl ReadOnlySystemParam for Code<'_> {}

impl DerefMut for Edit<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl DerefMut for EditInPlace<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

fn declare(parameter: &str, access: Access, ids: &Ids, meta: &mut SystemMeta, declared: &mut SystemAccess) {
    let mut add = |needed: FilteredAccess, what: &str| {
        assert!(declared.try_add(needed).is_ok(), "`{parameter}` conflicts with an earlier parameter over {what}");
    };
    // One access for each component, since an entity that has one needn't have the others.
    for component in ids.components() {
        let mut needed = FilteredAccess::default();
        if component == ids.instruction && access == Access::EditInPlace {
            needed.add_write(component);
        } else {
            needed.add_read(component);
        }
        add(needed, "the components of instructions");
    }
    for (resource, what) in [(ids.indexes, "the function"), (ids.frame, "the frame")] {
        let mut needed = FilteredAccess::default();
        if access == Access::Read {
            needed.add_read(resource);
        } else {
            needed.add_write(resource);
        }
        needed.and_with(IS_RESOURCE);
        add(needed, what);
    }
    if access != Access::Read {
        meta.set_has_deferred();
    }
}
