//! Where entities come from, and how a world is emptied for the next function.

use bevy_ecs::bundle::{Bundle, NoBundleEffect};
use bevy_ecs::entity::Entity;
use bevy_ecs::query::{Or, With};
use bevy_ecs::world::World;

use super::Function;
use super::storage::{Ids, Storage, blank_debug_ref};
use crate::body::Body;
use crate::generic::COPY;
use crate::hooks::Indexes;
use crate::{
    Anchor, CallSiteInfo, DebugRef, DeoptState, Effects, InstrNumber, Instruction, OpcodeInfo, SourceLocation,
};

/// Entities, mostly of earlier functions, whose components are there to be overwritten. They are in no index.
#[derive(Default)]
pub(crate) struct Spares {
    pub instructions: Vec<Entity>,
    pub debug_refs: Vec<Entity>,
}

/// How many spares are spawned at once, which shares bevy's work of finding their table.
const BATCH_SIZE: usize = 64;

type PartOfFunction = Or<(With<Instruction>, With<SourceLocation>, With<DebugRef>)>;

impl<'world> Function<'world> {
    /// Makes `world` hold an empty function for a target with those opcodes, despawning any earlier one.
    #[doc(hidden)]
    pub fn create(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        Self::emptied(world, target_opcodes, |world, body| {
            let entities: Vec<Entity> = world.query_filtered::<Entity, PartOfFunction>().iter(world).collect();
            for &entity in entities.iter().rev() {
                world.despawn(entity);
                body.dismiss(entity);
            }
            body.spares = None;
        })
    }

    /// Likewise, but new instructions and debug refs take over the old ones' entities, which saves a despawn and a
    /// spawn for each. A query would find those that are still spare, so this suits only the edit API.
    pub(crate) fn recycle(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        Self::emptied(world, target_opcodes, |world, body| {
            let mut spares = body.spares.take().unwrap_or_default();
            // Backwards, so that the next function gets them in the order that this one had them.
            let mut next_block = body.last_block;
            while let Some(block) = next_block {
                spares.add_refs(body, Anchor::End(block));
                let mut next = body.blocks[block.index()].instructions.last;
                while let Some(entity) = next {
                    next = body.link(entity).previous;
                    spares.add_instruction(body, world, entity);
                }
                next_block = body.blocks[block.index()].previous;
            }
            body.spares = Some(spares);
        })
    }

    /// An entity with these components, in no list yet.
    #[inline]
    pub(super) fn instruction_entity(&mut self, instruction: Instruction, location: SourceLocation) -> Entity {
        let blank = || (Instruction::new(COPY, &[], &[]), SourceLocation::default());
        let Some(spare) = self.take_spare(|spares| &mut spares.instructions, blank) else {
            return self.storage.change(|world| world.spawn((instruction, location)).id());
        };
        *self.storage.instruction_mut(spare) = instruction;
        *self.storage.location_mut(spare) = location;
        spare
    }

    /// An entity with this component, in no chain yet.
    #[inline]
    pub(super) fn debug_ref_entity(&mut self, debug_ref: DebugRef) -> Entity {
        let Some(spare) = self.take_spare(|spares| &mut spares.debug_refs, blank_debug_ref) else {
            return self.storage.change(|world| world.spawn(debug_ref).id());
        };
        *self.storage.debug_ref_mut(spare) = debug_ref;
        spare
    }

    /// `None` unless the function recycles entities.
    #[inline]
    fn take_spare<Blank: Bundle<Effect: NoBundleEffect>>(
        &mut self,
        kind: impl Fn(&mut Spares) -> &mut Vec<Entity>,
        blank: impl Fn() -> Blank,
    ) -> Option<Entity> {
        let spares = kind(self.body.spares.as_mut()?);
        if spares.is_empty() {
            spawn_spares(&mut self.storage, spares, blank);
        }
        spares.pop()
    }

    /// The hooks are idle while `empty` runs, since the indexes go too.
    fn emptied(
        world: &'world mut World,
        target_opcodes: &'static [OpcodeInfo],
        empty: impl FnOnce(&mut World, &mut Body),
    ) -> Self {
        if !world.contains_resource::<Indexes>() {
            let ids = Ids::of(world);
            world.insert_resource(Indexes { body: Some(Box::default()), ids });
        }
        let mut function = Self::of(world);
        function.storage.change(|world| {
            empty(world, &mut function.body);
            // Otherwise the log of removed components grows for ever.
            world.clear_trackers();
        });
        function.body.clear();
        function.body.target_opcodes = target_opcodes;
        function
    }
}

#[cold]
fn spawn_spares<Blank: Bundle<Effect: NoBundleEffect>>(
    storage: &mut Storage,
    spares: &mut Vec<Entity>,
    blank: impl Fn() -> Blank,
) {
    storage.change(|world| spares.extend(world.spawn_batch((0..BATCH_SIZE).map(|_| blank()))));
    spares.reverse();
}

impl Spares {
    fn add_instruction(&mut self, body: &mut Body, world: &mut World, entity: Entity) {
        self.add_refs(body, Anchor::Before(entity));
        let link = std::mem::take(body.link_mut(entity));
        if link.effects.contains(Effects::CALL) {
            world.entity_mut(entity).remove::<(CallSiteInfo, DeoptState, InstrNumber)>();
        } else if link.number != 0 {
            world.entity_mut(entity).remove::<InstrNumber>();
        }
        self.instructions.push(entity);
    }

    #[inline]
    fn add_refs(&mut self, body: &mut Body, anchor: Anchor) {
        let mut next = body.chain(anchor).last;
        while let Some(entity) = next {
            next = std::mem::take(body.link_mut(entity)).previous;
            self.debug_refs.push(entity);
        }
    }
}
