//! What the line table needs to know beyond each instruction's own location.

use bevy_ecs::entity::Entity;

use super::Function;
use crate::{ComparisonLocation, SourceAtom, SourceLocation, TextOffset};

impl Function<'_> {
    /// Says that the input's instruction at `text` is part of an atom. So is all that is made from it.
    #[doc(hidden)]
    pub fn set_atom(&mut self, text: TextOffset, atom: SourceAtom) {
        self.body.atoms.insert(text, atom);
    }

    /// The atom of the instructions with that location.
    #[doc(hidden)]
    pub fn atom(&self, location: SourceLocation) -> Option<SourceAtom> {
        location.point.and_then(|_| self.body.atoms.get(&location.text).copied())
    }

    /// The location for code that only passes an argument along a jump. The front end's atom is about the branch,
    /// and where no branch is left of the jump, that code must not stand for it.
    #[doc(hidden)]
    pub fn edge_location(&self, jump: Entity) -> SourceLocation {
        let location = self.location(jump);
        if self.atom(location).is_some() { SourceLocation { point: None, ..location } } else { location }
    }

    /// Whether any instruction of the input was part of an atom.
    #[doc(hidden)]
    pub fn has_atoms(&self) -> bool {
        !self.body.atoms.is_empty()
    }

    /// Says that a generic branch or select has taken in a comparison from another line. Selection makes that an
    /// instruction of its own again.
    #[doc(hidden)]
    pub fn set_comparison_location(&mut self, entity: Entity, location: SourceLocation) {
        self.pending.comparison_locations.set(entity, ComparisonLocation(location));
        self.settle();
    }

    /// What [`Self::set_comparison_location`] said, until the instruction is selected.
    #[inline]
    #[doc(hidden)]
    pub fn comparison_location(&self, entity: Entity) -> Option<SourceLocation> {
        let pending = self.pending.comparison_locations.get(entity);
        let ComparisonLocation(location) = pending.or_else(|| self.storage.comparison_location(entity))?;
        self.instruction(entity).opcode.is_generic().then_some(*location)
    }
}
