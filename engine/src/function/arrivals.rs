//! Names for values that no instruction defines any more, such as block parameters once they have registers.
//!
//! "What this register holds here" stays true only until a pass moves a write across that point. So an
//! [arrival](DebugRef::Arrival) stands at the start of its block, where it is a fact about the edges. One that would
//! end up further in is *pinned*: it gives way to the instruction that wrote its place, or else to an arrival at the
//! start.

use bevy_ecs::entity::Entity;
use rustc_hash::FxHashMap;

use super::Function;
use super::instructions::surviving_register;
use crate::generic::G_PARAMETERS;
use crate::{Anchor, Block, DebugRef, Effects, Fate, Instruction, NumberedValue, Operand, Place, Register};

/// How many instructions back the write to a place is sought, which keeps a block with many arrivals linear.
const SEARCH_LIMIT: usize = 1024;

impl Function<'_> {
    /// Erases a `G_PARAMETERS`, a `LIVE_IN` or another instruction whose results are in those places already.
    #[doc(hidden)]
    pub fn dissolve_into_arrivals(&mut self, entity: Entity, places: impl IntoIterator<Item = Option<Place>>) {
        if let Some(number) = self.number(entity) {
            for (place, result) in places.into_iter().zip(0..) {
                if let Some(place) = place {
                    let fate = self.contents_of(place, Anchor::Before(entity));
                    self.record_fate(NumberedValue { number, result }, fate);
                }
            }
        }
        self.erase(entity);
    }

    /// Pins the arrivals that stored text has in the middle of a block. Those that share a number name no value.
    #[doc(hidden)]
    pub fn pin_all_arrivals(&mut self) {
        let anchors = self.all_instructions().map(Anchor::Before).chain(self.blocks().map(Anchor::End));
        let arrivals: Vec<_> = anchors.flat_map(|anchor| self.arrivals_at(anchor)).collect();
        let mut counts = FxHashMap::<u32, u32>::default();
        for arrival in &arrivals {
            *counts.entry(arrival.number).or_default() += 1;
        }
        for arrival in arrivals {
            if counts[&arrival.number] == 1 {
                self.pin(arrival);
            }
        }
    }

    pub(super) fn arrivals_at(&self, anchor: Anchor) -> impl Iterator<Item = Arrival> {
        self.debug_refs(anchor).filter_map(move |(entity, debug_ref)| match *debug_ref {
            DebugRef::Arrival { number, place } => Some(Arrival { entity, anchor, number, place }),
            _ => None,
        })
    }

    /// Gives an arrival's number a fate, unless it is at the start of its block. The ref of a
    /// [twin](Self::twins) stays, only to mark where that copy of its block runs.
    pub(super) fn pin(&mut self, arrival: Arrival) {
        let value = NumberedValue { number: arrival.number, result: 0 };
        if self.before_anchor(arrival.anchor).1.is_none() || self.fate(value).is_some() {
            return;
        }
        let fate = self.contents_of(arrival.place, arrival.anchor);
        self.record_fate(value, fate);
        if !self.body.originals.contains_key(&arrival.number) {
            self.erase(arrival.entity);
        }
    }

    /// Keeps a block's arrivals ahead of an instruction that has just become its first.
    pub(super) fn keep_arrivals_first(&mut self, old_start: Anchor, first: Entity) {
        for arrival in self.arrivals_at(old_start).collect::<Vec<_>>() {
            self.body.unlink_debug_ref(arrival.entity);
            self.body.admit(arrival.entity);
            self.body.link_debug_ref(arrival.entity, Anchor::Before(first));
        }
    }

    pub(super) fn start_anchor(&self, block: Block) -> Anchor {
        self.first(block).map_or(Anchor::End(block), Anchor::Before)
    }

    /// The block of an anchor, and the instruction before it.
    fn before_anchor(&self, anchor: Anchor) -> (Block, Option<Entity>) {
        match anchor {
            Anchor::Before(next) => (self.block_of(next), self.previous(next)),
            Anchor::End(block) => (block, self.last(block)),
        }
    }

    /// What stands for the value that is in `place` at an anchor. Copies are looked through, since a peephole may
    /// erase one. A store to a slot stands for what it stores, as its result 0.
    fn contents_of(&mut self, mut place: Place, anchor: Anchor) -> Fate {
        let (block, mut earlier) = self.before_anchor(anchor);
        for _ in 0..SEARCH_LIMIT {
            let Some(entity) = earlier else {
                let number = self.fresh_number();
                self.add_debug_ref(self.start_anchor(block), DebugRef::Arrival { number, place });
                return Fate::Substituted { by: NumberedValue { number, result: 0 }, narrowed_to: None };
            };
            earlier = self.previous(entity);
            let instruction = self.instruction(entity);
            let written = match place {
                Place::Register(register) if overwrites(instruction, register) => {
                    if let Some(source) = self.copied_into(register, instruction) {
                        place = Place::Register(source);
                        continue;
                    }
                    surviving_register(register.into(), instruction.results())
                }
                Place::Slot(slot, bytes) if self.effects_of(instruction).contains(Effects::STORE) => {
                    let is_slot =
                        |input: &Operand| matches!(*input, Operand::Frame { slot: named, .. } if named == slot);
                    if instruction.slot != Some(slot) && !instruction.inputs().iter().any(is_slot) {
                        continue;
                    }
                    instruction.results().is_empty().then_some((0, Some(u16::from(bytes) * 8)))
                }
                _ => continue,
            };
            let Some((result, narrowed_to)) = written else { break };
            return Fate::Substituted {
                by: NumberedValue { number: self.request_number(entity), result },
                narrowed_to,
            };
        }
        self.lost(G_PARAMETERS)
    }

    /// The register that an instruction copies all of `register` from.
    fn copied_into(&self, register: Register, instruction: &Instruction) -> Option<Register> {
        let (source, bits) = self.info(instruction.opcode).computes?(instruction)?.as_copy()?;
        let (source, result) = (source.register()?, instruction.result(0).register()?);
        let is_whole = (result.unit, result.offset) == (register.unit, register.offset)
            && source.offset == 0
            && u16::from(register.bytes) * 8 <= bits;
        is_whole.then(|| source.unit.view(register.bytes))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub entity: Entity,
    pub anchor: Anchor,
    pub number: u32,
    pub place: Place,
}

/// Whether an instruction writes any byte of a register. Some units hold two registers side by side.
fn overwrites(instruction: &Instruction, register: Register) -> bool {
    let is_apart = |result: Register| {
        result.offset >= register.offset + register.bytes || register.offset >= result.offset + result.bytes
    };
    let mut results = instruction.results().iter().filter_map(|result| result.register());
    let clobbers = |input: &Operand| matches!(input, Operand::Clobbers(units) if units.contains(register.unit));
    results.any(|result| result.unit == register.unit && !is_apart(result)) || instruction.inputs().iter().any(clobbers)
}
