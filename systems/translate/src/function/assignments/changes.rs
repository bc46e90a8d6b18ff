//! Applies planned changes to the debug refs, but for those about a home that holds its variable on every path.
//! Such a change says nothing new, and as a fragment or an undefined value it would hide what is known.

use clew_engine::{Anchor, Assignment, Block, DebugRef, Entity, Flow, Function};

/// Past this many blocks times homes, or this many rounds, nothing is assumed at the start of a block.
const MAX_STATES: usize = 1 << 22;
const MAX_ROUNDS: usize = 12;

pub(super) struct Change {
    pub block: Block,
    /// The home that it is about, and what it does to it.
    pub residence: Option<(usize, Residence)>,
    pub edit: Edit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Residence {
    /// The home now holds all that it is for.
    Enters,
    /// If it did, it still does.
    EntersPartly,
    Leaves,
}

pub(super) enum Edit {
    None,
    Erase(Entity),
    Replace(Entity, Assignment),
    /// A new ref just before an instruction.
    Before(Entity, Assignment),
    /// A new ref just after an instruction, ahead of those that are there.
    After(Entity, Assignment),
}

/// `changes` are in the order of their blocks' ids.
pub(super) fn apply(function: &mut Function, changes: Vec<Change>, homes: usize) {
    let entries = entry_states(function, &changes, homes);
    // For each home, the last block in which it was told to hold its variable or not, and which.
    let mut told: Vec<Option<(Block, bool)>> = vec![None; homes];
    for Change { block, residence, edit } in changes {
        let mut is_news = true;
        if let Some((home, residence)) = residence {
            let on_entry = || entries.as_ref().is_some_and(|entries| entries[block.index() * homes + home]);
            let holds = told[home].filter(|told| told.0 == block).map_or_else(on_entry, |told| told.1);
            is_news = !holds;
            told[home] = Some((block, after(holds, residence)));
        }
        match edit {
            Edit::Replace(entity, assignment) if is_news => {
                function.set_debug_ref(entity, DebugRef::Assignment(assignment))
            }
            Edit::Replace(entity, _) | Edit::Erase(entity) => function.erase(entity),
            Edit::Before(entity, assignment) if is_news => {
                function.add_debug_ref(Anchor::Before(entity), DebugRef::Assignment(assignment));
            }
            Edit::After(entity, assignment) if is_news => {
                // No ref follows a terminator, so the block's end is free to build a chain at.
                function.add_debug_ref(Anchor::End(block), DebugRef::Assignment(assignment));
                let next = function.next(entity).expect("a terminator follows");
                function.move_debug_refs(Anchor::End(block), Anchor::Before(next));
            }
            _ => {}
        }
    }
}

fn after(holds: bool, residence: Residence) -> bool {
    residence == Residence::Enters || holds && residence == Residence::EntersPartly
}

/// For each block, then each home, whether the home holds its variable on every path into the block.
fn entry_states(function: &Function, changes: &[Change], homes: usize) -> Option<Vec<bool>> {
    let size = function.block_limit() * homes;
    if size > MAX_STATES || changes.iter().all(|change| change.residence.is_none()) {
        return None;
    }
    let (flow, row) = (Flow::of(function), |block: Block| block.index() * homes..(block.index() + 1) * homes);
    let (mut entries, mut exits, mut state) = (vec![false; size], vec![true; size], vec![false; homes]);
    for _ in 0..MAX_ROUNDS {
        let mut is_stable = true;
        for &block in flow.reverse_postorder() {
            state.fill(block != function.entry());
            for &predecessor in flow.predecessors(block) {
                state.iter_mut().zip(&exits[row(predecessor)]).for_each(|(holds, there)| *holds &= there);
            }
            entries[row(block)].copy_from_slice(&state);
            let own = changes[changes.partition_point(|change| change.block < block)..].iter();
            for (home, residence) in
                own.take_while(|change| change.block == block).filter_map(|change| change.residence)
            {
                state[home] = after(state[home], residence);
            }
            is_stable &= exits[row(block)] == state;
            exits[row(block)].copy_from_slice(&state);
        }
        if is_stable {
            return Some(entries);
        }
    }
    None
}
