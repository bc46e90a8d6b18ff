//! The events of debug refs: assignments, and the probes that find what they and arrivals name.

use clew_engine::{Anchor, Assignment, DebugOperand, DebugRef, Entity, NumberedValue, Place};

use super::Digester;
use crate::values::events::{Event, Held, Location, Probe};

impl Digester<'_, '_> {
    /// Reads the debug refs at an anchor, which is at that offset.
    #[inline]
    pub(super) fn read_refs(&mut self, anchor: Anchor, offset: u32) {
        let function = self.function;
        for (entity, debug_ref) in function.debug_refs(anchor) {
            self.advance(offset);
            match debug_ref {
                &DebugRef::Arrival { number, place } => self.read_arrival(number, place),
                DebugRef::Assignment(assignment) => self.read_assignment(entity, assignment),
                DebugRef::Label { .. } => {}
            }
        }
    }

    #[inline]
    fn read_assignment(&mut self, entity: Entity, assignment: &Assignment) {
        // The table leaves out the assignments to a variable whose scope has no code.
        if self.table.assignments.get(self.next_assignment).is_none_or(|next| next.entity != entity) {
            return;
        }
        let index = self.next_assignment as u32;
        self.next_assignment += 1;
        for (position, &value) in assignment.values.iter().enumerate() {
            if let DebugOperand::Register(register) = value
                && let Some(probe) = self.name(Place::Register(register))
            {
                self.digest.register_operands.insert((index, position), probe);
            }
        }
        if !assignment.is_declaration {
            self.push(Event::Assign(index));
        }
    }

    fn read_arrival(&mut self, number: u32, place: Place) {
        let named = NumberedValue { number, result: 0 };
        // An arrival that has a fate only marks where a twin's copy of its block runs.
        let is_pinned = self.function.fate(named).is_some();
        let probe = if is_pinned { Some(self.probe(Location::new(0))) } else { self.name(place) };
        if let Some(probe) = probe {
            // MIR may give one number to several arrivals, whose values would have to be joined.
            let unread = Probe::new(0);
            self.digest.names.entry(named).and_modify(|known| *known = unread).or_insert(probe);
        }
    }

    /// A probe that finds a value in `place`, whatever is known of it.
    fn name(&mut self, place: Place) -> Option<Probe> {
        let (location, bytes) = match place {
            Place::Register(register) => (self.location(register)?, register.bytes),
            Place::Slot(slot, bytes) => (self.slot_locations[slot.index()]?, bytes),
        };
        let value = self.new_value();
        self.push(Event::Ensure(location, Held { value, bytes, is_zero_extended: false }));
        Some(self.probe(location))
    }
}
