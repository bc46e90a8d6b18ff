//! Emptying a world for the next function.

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::entity::Entity;
use bevy_ecs::world::World;

use super::Function;
use super::storage::Ids;
use crate::generic::IMPLICIT_DEF;
use crate::hooks::Indexes;
use crate::{DebugRef, InstrNumber, Instruction, OpcodeInfo, Place, SourceLocation, Unit};

/// Where a world keeps the entities of its function.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub ids: Ids,
    instructions: ArchetypeId,
    numbered: ArchetypeId,
    debug_refs: ArchetypeId,
}

/// Entities of the function before, whose components are there to be overwritten. They are in no index.
#[derive(Default)]
pub(crate) struct Spares {
    pub instructions: Vec<Entity>,
    pub debug_refs: Vec<Entity>,
}

impl<'world> Function<'world> {
    /// Makes `world` hold an empty function for a target with those opcodes, despawning any earlier one.
    pub fn create(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        let mut function = Self::recycle(world, target_opcodes);
        function.despawn_spares();
        function
    }

    /// Likewise, but new instructions and debug refs take over the old ones' entities, which saves a despawn and a
    /// spawn for each. Until [`Self::despawn_spares`], a query would find the old ones too.
    pub(crate) fn recycle(world: &'world mut World, target_opcodes: &'static [OpcodeInfo]) -> Self {
        let layout = world.get_resource::<Indexes>().map(|indexes| indexes.layout).unwrap_or_else(|| install(world));
        let mut function = Self::of(world);
        function.body.clear();
        function.body.target_opcodes = target_opcodes;
        function.strip(&layout);
        let Self { storage, body } = &mut function;
        let tables = &storage.world().storages().tables;
        let Spares { instructions, debug_refs } = &mut body.spares;
        // The first to be taken is in the first row, so that a walk in order goes through memory in order.
        for (spares, table) in [(instructions, layout.ids.instruction_table), (debug_refs, layout.ids.debug_ref_table)]
        {
            spares.clear();
            spares.extend(tables[table].entities().iter().rev());
        }
        for table in [layout.ids.instruction_table, layout.ids.debug_ref_table] {
            tables[table].entities().iter().for_each(|&entity| body.dismiss(entity));
        }
        function
    }

    /// Despawns the entities that nothing took over.
    pub(crate) fn despawn_spares(&mut self) {
        let Spares { instructions, debug_refs } = &mut self.body.spares;
        self.storage.change(|world| {
            instructions.drain(..).chain(debug_refs.drain(..)).for_each(|entity| _ = world.despawn(entity));
            // Otherwise the log of removed components grows for ever.
            world.clear_trackers();
        });
    }

    /// Leaves only entities with just the components that every instruction or debug ref has. The hooks are idle.
    fn strip(&mut self, layout: &Layout) {
        let body = &mut self.body;
        self.storage.change(|world| {
            let (mut numbered, mut others) = (Vec::new(), Vec::new());
            for archetype in world.archetypes().iter() {
                let is_plain = [layout.instructions, layout.debug_refs].contains(&archetype.id());
                if !is_plain && layout.ids.components().into_iter().any(|component| archetype.contains(component)) {
                    let list = if archetype.id() == layout.numbered { &mut numbered } else { &mut others };
                    list.extend(archetype.entities().iter().rev().map(|entity| entity.id()));
                }
            }
            numbered.into_iter().for_each(|entity| _ = world.entity_mut(entity).remove::<InstrNumber>());
            for entity in others {
                world.despawn(entity);
                body.dismiss(entity);
            }
        });
    }
}

/// Readies a new world. bevy makes an archetype only for an entity that is in it, so one of each kind passes through.
fn install(world: &mut World) -> Layout {
    let mut instruction = world.spawn((Instruction::new(IMPLICIT_DEF, &[], &[]), SourceLocation::default()));
    let plain = instruction.location();
    let numbered = instruction.insert(InstrNumber(0)).location();
    instruction.despawn();
    let arrival = world.spawn(DebugRef::Arrival { number: 0, place: Place::Register(Unit(0).view(0)) });
    let debug_refs = arrival.location();
    arrival.despawn();
    let layout = Layout {
        ids: Ids::of(world, plain.table_id, debug_refs.table_id),
        instructions: plain.archetype_id,
        numbered: numbered.archetype_id,
        debug_refs: debug_refs.archetype_id,
    };
    world.insert_resource(Indexes { body: Some(Box::default()), layout });
    layout
}
