//! Merging two blocks that do the same.

use bevy_ecs::entity::Entity;

use super::Function;
use crate::{Anchor, Assignment, Block, DebugOperand, DebugRef, Fate};

/// How many refs of one chain are searched for a twin, and how many substitutions are followed to compare two.
const SEARCH_LIMIT: usize = 64;

impl Function<'_> {
    /// Erases `duplicate`, whose instructions equal those of `kept` one for one. Debug refs on which the two agree
    /// stay; a variable that either assigns otherwise becomes undefined there.
    pub fn merge_blocks(&mut self, kept: Block, duplicate: Block) {
        let pairs: Vec<(Entity, Entity)> = self.instructions(kept).zip(self.instructions(duplicate)).collect();
        for (ours, theirs) in pairs {
            self.reconcile(Anchor::Before(ours), Anchor::Before(theirs));
            self.merge(ours, theirs);
        }
        self.reconcile(Anchor::End(kept), Anchor::End(duplicate));
        self.erase_block(duplicate);
    }

    fn reconcile(&mut self, ours: Anchor, theirs: Anchor) {
        let chain =
            |anchor| self.debug_refs(anchor).map(|(entity, debug_ref)| (entity, debug_ref.clone())).collect::<Vec<_>>();
        let (our_refs, their_refs) = (chain(ours), chain(theirs));
        let mut is_matched = vec![false; their_refs.len()];
        let (mut next, withdrawn) = (0, self.withdrawn());
        for (entity, debug_ref) in our_refs {
            let mut candidates = their_refs[next..].iter().take(SEARCH_LIMIT);
            match (candidates.position(|(_, other)| self.agree(&debug_ref, other)), debug_ref) {
                (Some(skipped), _) => {
                    next += skipped + 1;
                    is_matched[next - 1] = true;
                }
                (None, DebugRef::Assignment(assignment)) => {
                    self.set_debug_ref(entity, undefined(assignment, withdrawn))
                }
                (None, _) => self.erase(entity),
            }
        }
        for ((entity, debug_ref), is_matched) in their_refs.into_iter().zip(is_matched) {
            self.erase(entity);
            if let (DebugRef::Assignment(assignment), false) = (debug_ref, is_matched) {
                self.add_debug_ref(ours, undefined(assignment, withdrawn));
            }
        }
    }

    fn agree(&self, first: &DebugRef, second: &DebugRef) -> bool {
        let (DebugRef::Assignment(first), DebugRef::Assignment(second)) = (first, second) else {
            return first == second;
        };
        let identity = |of: &Assignment| (of.variable, of.point.inlined_at, of.expression, of.is_declaration);
        let resolve = |value: &DebugOperand| match *value {
            DebugOperand::Undefined(_) => None,
            value => Some(self.substituted(value)),
        };
        identity(first) == identity(second) && first.values.iter().map(resolve).eq(second.values.iter().map(resolve))
    }

    fn substituted(&self, operand: DebugOperand) -> DebugOperand {
        let substitute = |operand: &DebugOperand| {
            let DebugOperand::Numbered(value) = operand else { return None };
            let Fate::Substituted { by, narrowed_to: None } = self.fate(*value)? else { return None };
            Some(DebugOperand::Numbered(*by))
        };
        std::iter::successors(Some(operand), substitute).take(SEARCH_LIMIT).last().unwrap_or(operand)
    }
}

/// A declaration holds wherever it stands, so it survives.
fn undefined(mut assignment: Assignment, withdrawn: DebugOperand) -> DebugRef {
    if !assignment.is_declaration {
        assignment.values.fill(withdrawn);
    }
    DebugRef::Assignment(assignment)
}
