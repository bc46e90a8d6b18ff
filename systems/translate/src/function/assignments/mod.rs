//! Assignment tracking: decides for each `#dbg_assign` whether its variable is in memory or has the stated value.
//!
//! A variable that lost no store is simply declared at its `alloca`. Any other is in memory only where the memory is
//! known to hold what the source last assigned, so that a stale slot is never shown. This file notes what happens
//! while a body is read, `plan.rs` works out what each event means, and `changes.rs` applies what says something new.

mod changes;
mod plan;

use clew_engine::generic::*;
use clew_engine::{
    Assignment, Block, DebugOperand, Effects, Entity, FrameSlot, Function, MetadataId, Operand, SourcePoint,
};
use clew_module::metadata::{Key, Metadata};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::debug::{Expression, Fragment, Words};

/// How many address computations are looked through to find the frame object that a pointer is in.
const MAX_ADDRESS_DEPTH: usize = 8;

/// A variable, with a point that gives its inlined instance.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: MetadataId,
    pub point: SourcePoint,
}

/// What a `#dbg_assign` has beyond a `#dbg_value`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Link {
    /// The `DIAssignID` that it shares with its store.
    pub id: MetadataId,
    pub address: DebugOperand,
    /// The expression over `address`.
    pub words: Words,
}

struct Assign {
    entity: Entity,
    variable: Variable,
    fragment: Option<Fragment>,
    link: Link,
    /// The instruction just before it.
    previous: Option<Entity>,
}

/// The part of a frame object that an instruction may write.
#[derive(Clone, Copy)]
struct Written {
    slot: FrameSlot,
    /// The offset and size in bytes, if they are known.
    range: Option<(i64, i64)>,
}

enum Event {
    Assign(Assign),
    /// A `#dbg_value`.
    Value(Variable),
    Store {
        entity: Entity,
        id: Option<MetadataId>,
        written: Option<Written>,
    },
    /// An instruction that is given the address of a frame object, and may do anything with it.
    Call {
        entity: Entity,
        slot: FrameSlot,
    },
}

#[derive(Default)]
pub(super) struct Tracker {
    /// In the order of the text.
    events: Vec<(Block, Event)>,
    /// The ids that allocas have. Only a variable that is linked to one has a home to return to.
    allocations: FxHashSet<MetadataId>,
}

impl Variable {
    /// The assignment that gives this variable a value.
    pub fn has(
        self,
        function: &mut Function,
        expression: Expression,
        values: SmallVec<[DebugOperand; 1]>,
    ) -> Assignment {
        let expression = function.tables_mut().expression(&expression.into_words());
        Assignment { variable: self.id, point: self.point, expression, values, is_declaration: false }
    }

    pub fn size_in_bits(self, metadata: &Metadata) -> Option<u64> {
        metadata.node(self.id).node(Key::Type)?.size_in_bits()
    }

    fn instance(self) -> (MetadataId, Option<MetadataId>) {
        (self.id, self.point.inlined_at)
    }
}

impl Tracker {
    #[inline]
    pub fn note_value(&mut self, block: Block, variable: Variable) {
        if !self.allocations.is_empty() {
            self.events.push((block, Event::Value(variable)));
        }
    }

    pub fn note_assign(
        &mut self,
        function: &Function,
        block: Block,
        entity: Entity,
        variable: Variable,
        fragment: Option<Fragment>,
        link: Link,
    ) {
        self.events
            .push((block, Event::Assign(Assign { entity, variable, fragment, link, previous: function.last(block) })));
    }

    /// Notes a statement, given the last instruction that it made. A static `alloca` makes none.
    #[inline]
    pub fn note_instruction(&mut self, function: &Function, last: Option<Entity>, id: Option<MetadataId>) {
        match last {
            None => self.allocations.extend(id),
            Some(entity) if id.is_some() || !self.allocations.is_empty() => self.note_access(function, entity, id),
            Some(_) => {}
        }
    }

    fn note_access(&mut self, function: &Function, entity: Entity, id: Option<MetadataId>) {
        let (instruction, block) = (function.instruction(entity), function.block_of(entity));
        let bytes = match instruction.opcode {
            // A store of an aggregate ends with its last leaf, and reaches that far.
            G_STORE => Some(Address::of(instruction).offset + i64::from(instruction.ty.bytes())),
            G_MEMCPY | G_MEMMOVE | G_MEMSET => instruction.input(2).immediate(),
            _ => {
                if function.effects_of(instruction).intersects(Effects::CALL | Effects::STORE) {
                    let slots = instruction.inputs().iter().filter_map(|&input| slot_of(function, input));
                    self.events.extend(slots.map(|slot| (block, Event::Call { entity, slot })));
                }
                return;
            }
        };
        let pointer = instruction.input(0);
        let offset = if let Operand::Frame { offset, .. } = pointer { Some(offset.into()) } else { None };
        let written = slot_of(function, pointer).map(|slot| Written { slot, range: offset.zip(bytes) });
        if id.is_some() || written.is_some() {
            self.events.push((block, Event::Store { entity, id, written }));
        }
    }

    pub fn finish(self, function: &mut Function, metadata: &Metadata) {
        if self.events.iter().any(|(_, event)| matches!(event, Event::Assign(_))) {
            let (changes, homes) = plan::plan(&self, function, metadata);
            changes::apply(function, changes, homes);
        }
    }
}

/// The frame object that a pointer is known to be in.
fn slot_of(function: &Function, pointer: Operand) -> Option<FrameSlot> {
    let base = |&pointer: &Operand| {
        function.producer(pointer).filter(|(_, sum)| sum.opcode == G_ADDRESS).map(|(_, sum)| sum.input(0))
    };
    std::iter::successors(Some(pointer), base).take(MAX_ADDRESS_DEPTH).find_map(|operand| match operand {
        Operand::Frame { slot, .. } => Some(slot),
        _ => None,
    })
}
