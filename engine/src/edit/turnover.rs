//! Emptying a world for the next function.

use bevy_ecs::entity::Entity;
use bevy_ecs::query::{Or, With};
use bevy_ecs::world::World;

use super::Function;
use super::storage::Ids;
use crate::body::Body;
use crate::hooks::Indexes;
use crate::{
    Anchor, CallSiteInfo, DebugRef, DeoptState, Effects, InstrNumber, Instruction, OpcodeInfo, SourceLocation,
};

/// Entities of earlier functions, whose components are there to be overwritten. They are in no index.
#[derive(Default)]
pub(crate) struct Spares {
    pub instructions: Vec<Entity>,
    pub debug_refs: Vec<Entity>,
}

/// Making room for fewer instructions than this costs more than it saves.
const MIN_RESERVED: usize = 1 << 10;

type PartOfFunction = Or<(With<Instruction>, With<SourceLocation>, With<DebugRef>)>;

impl<'world> Function<'world> {
    /// Makes `world` hold an empty function for a target with those opcodes, despawning any earlier one.
    pub fn create(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        Self::emptied(world, target_opcodes, |world, body| {
            let entities: Vec<Entity> = world.query_filtered::<Entity, PartOfFunction>().iter(world).collect();
            for &entity in entities.iter().rev() {
                world.despawn(entity);
                body.dismiss(entity);
            }
            body.spares = Spares::default();
        })
    }

    /// Likewise, but new instructions and debug refs take over the old ones' entities, which saves a despawn and a
    /// spawn for each. A query would find those that are still spare, so this suits only the edit API.
    pub(crate) fn recycle(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        Self::emptied(world, target_opcodes, |world, body| {
            // Backwards, so that the next function gets them in the order that this one had them.
            let mut next_block = body.last_block;
            while let Some(block) = next_block {
                body.spare_refs(Anchor::End(block));
                let mut next = body.blocks[block.index()].instructions.last;
                while let Some(entity) = next {
                    next = body.link(entity).previous;
                    body.spare_instruction(world, entity);
                }
                next_block = body.blocks[block.index()].previous;
            }
        })
    }

    /// Makes room for that many instructions. Tables that double as they grow would touch twice the memory.
    #[doc(hidden)]
    pub fn reserve(&mut self, instructions: usize) {
        let wanted = instructions.saturating_sub(self.body.spares.instructions.len());
        if wanted > MIN_RESERVED {
            // bevy makes room for as many as a batch might have.
            let none = (0..wanted).filter_map(|_| None::<(Instruction, SourceLocation)>);
            self.storage.change(|world| _ = world.spawn_batch(none));
            self.body.reserve(wanted);
        }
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

impl Body {
    fn spare_instruction(&mut self, world: &mut World, entity: Entity) {
        self.spare_refs(Anchor::Before(entity));
        let link = std::mem::take(self.link_mut(entity));
        if link.effects.contains(Effects::CALL) {
            world.entity_mut(entity).remove::<(CallSiteInfo, DeoptState, InstrNumber)>();
        } else if link.number != 0 {
            world.entity_mut(entity).remove::<InstrNumber>();
        }
        self.spares.instructions.push(entity);
    }

    #[inline]
    fn spare_refs(&mut self, anchor: Anchor) {
        let mut next = self.chain(anchor).last;
        while let Some(entity) = next {
            next = std::mem::take(self.link_mut(entity)).previous;
            self.spares.debug_refs.push(entity);
        }
    }
}
