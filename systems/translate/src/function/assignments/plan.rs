//! Works out what each noted event does to the locations of variables.

use clew_engine::{Absence, Assignment, Block, DebugOperand, Entity, FrameSlot, Function, MetadataId, TextOffset};
use clew_module::metadata::Metadata;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::changes::{Change, Edit, Residence};
use super::{Assign, Event, Tracker, Variable, Written};
use crate::function::debug::{DEREF, Expression, Fragment, Words};

type Instance = (MetadataId, Option<MetadataId>);

/// A frame object that holds a variable or a fragment of it, from its `alloca` on.
struct Home<'events> {
    assign: &'events Assign,
    slot: FrameSlot,
    offset: i32,
    /// The bits of the variable that it holds.
    bits: Fragment,
}

#[derive(Default)]
struct History {
    homes: SmallVec<[usize; 1]>,
    /// Whether an assignment's store is gone, or it has no address.
    lost_store: bool,
    /// Whether anything but its homes says where it is.
    strays: bool,
}

struct Planner<'plan, 'world> {
    function: &'plan mut Function<'world>,
    tracker: &'plan Tracker,
    homes: Vec<Home<'plan>>,
    histories: FxHashMap<Instance, History>,
    /// The homes in each slot, but for those of declared variables.
    residents: FxHashMap<FrameSlot, Vec<usize>>,
    /// One assignment for each part of a variable that is linked to an id, but for declared variables.
    linked: FxHashMap<MetadataId, Vec<&'plan Assign>>,
    /// Each store that is followed at once by an assignment with its id.
    punctual: FxHashSet<(Entity, MetadataId)>,
    /// The stores that have run and whose assignment is still to come, with their blocks.
    awaited: FxHashMap<(Instance, Option<Fragment>), (MetadataId, Block)>,
    changes: Vec<Change>,
    block: Block,
}

/// The changes in the order of the text, and the number of homes.
pub(super) fn plan(tracker: &Tracker, function: &mut Function, metadata: &Metadata) -> (Vec<Change>, usize) {
    let (histories, residents, linked, punctual, awaited) = Default::default();
    let (block, homes, changes) = (function.entry(), Vec::new(), Vec::new());
    let mut planner =
        Planner { function, tracker, homes, histories, residents, linked, punctual, awaited, changes, block };
    planner.find_homes(metadata);
    planner.study();
    for (block, event) in &tracker.events {
        planner.block = *block;
        match *event {
            Event::Assign(ref assign) => planner.assign(assign),
            Event::Value(variable) => planner.leave(variable, None),
            Event::Store { entity, id, written } => planner.store(entity, id, written),
            Event::Call { entity, slot } => planner.call(entity, slot),
        }
    }
    (planner.changes, planner.homes.len())
}

impl History {
    fn is_declared(&self) -> bool {
        !self.homes.is_empty() && !self.lost_store && !self.strays
    }
}

impl<'plan> Planner<'plan, '_> {
    fn assigns(&self) -> impl Iterator<Item = &'plan Assign> + use<'plan> {
        self.tracker
            .events
            .iter()
            .filter_map(|(_, event)| if let Event::Assign(assign) = event { Some(assign) } else { None })
    }

    fn find_homes(&mut self, metadata: &Metadata) {
        for assign in self.assigns() {
            let history = self.histories.entry(assign.variable.instance()).or_default();
            if let DebugOperand::Frame(slot, offset) = assign.link.address
                && self.tracker.allocations.contains(&assign.link.id)
            {
                let whole = assign.variable.size_in_bits(metadata).unwrap_or(self.function.frame()[slot].size * 8);
                let bits = assign.fragment.unwrap_or((0, whole));
                // A variable in two places at once, as after its loop is unrolled, can't be declared in either.
                history.strays |= history.homes.iter().any(|&home| overlap(self.homes[home].bits, bits).is_some());
                history.homes.push(self.homes.len());
                self.homes.push(Home { assign, slot, offset, bits });
            }
        }
    }

    fn study(&mut self) {
        let mut alive = self.tracker.allocations.clone();
        for (_, event) in &self.tracker.events {
            match *event {
                Event::Store { id, .. } => alive.extend(id),
                Event::Value(variable) => self.histories.entry(variable.instance()).or_default().strays = true,
                _ => {}
            }
        }
        for Assign { variable, link, .. } in self.assigns() {
            let history = self.histories.entry(variable.instance()).or_default();
            history.lost_store |= !alive.contains(&link.id) || matches!(link.address, DebugOperand::Undefined(_));
            history.strays |= matches!(link.address, DebugOperand::Frame(slot, _)
                if history.homes.iter().all(|&home| self.homes[home].slot != slot));
        }
        let (histories, mut seen) = (&self.histories, FxHashSet::default());
        let is_tracked = |assign: &Assign| !histories[&assign.variable.instance()].is_declared();
        for assign in self.assigns().filter(|assign| is_tracked(assign)) {
            self.punctual.extend(assign.previous.map(|previous| (previous, assign.link.id)));
            if seen.insert((assign.link.id, assign.variable.instance(), assign.fragment)) {
                self.linked.entry(assign.link.id).or_default().push(assign);
            }
        }
        for (index, home) in self.homes.iter().enumerate().filter(|(_, home)| is_tracked(home.assign)) {
            self.residents.entry(home.slot).or_default().push(index);
        }
    }

    fn assign(&mut self, assign: &Assign) {
        let (instance, link) = (assign.variable.instance(), &assign.link);
        let is_allocation =
            self.tracker.allocations.contains(&link.id) && matches!(link.address, DebugOperand::Frame(..));
        if self.histories[&instance].is_declared() {
            let declaration = is_allocation.then(|| Assignment { is_declaration: true, ..self.in_memory(assign) });
            return self.push(
                None,
                declaration.map_or(Edit::Erase(assign.entity), |declaration| Edit::Replace(assign.entity, declaration)),
            );
        }
        let was_stored = self.awaited.remove(&(instance, assign.fragment)) == Some((link.id, self.block));
        if matches!(link.address, DebugOperand::Undefined(_)) || !is_allocation && !was_stored {
            return self.leave(assign.variable, assign.fragment);
        }
        let is_here =
            |&home: &usize| matches!(link.address, DebugOperand::Frame(slot, _) if slot == self.homes[home].slot);
        let home = self.overlapping_homes(assign.variable, assign.fragment).into_iter().find(is_here);
        let residence = home.map(|home| match assign.fragment {
            Some(bits) if bits != self.homes[home].bits => (home, Residence::EntersPartly),
            _ => (home, Residence::Enters),
        });
        for other in
            self.overlapping_homes(assign.variable, assign.fragment).into_iter().filter(|&other| Some(other) != home)
        {
            self.push(Some((other, Residence::Leaves)), Edit::None);
        }
        let edit = Edit::Replace(assign.entity, self.in_memory(assign));
        self.push(residence, edit);
    }

    fn store(&mut self, entity: Entity, id: Option<MetadataId>, written: Option<Written>) {
        let linked = id.and_then(|id| self.linked.get(&id)).cloned().unwrap_or_default();
        for assign in &linked {
            self.awaited.insert((assign.variable.instance(), assign.fragment), (assign.link.id, self.block));
            // A store that runs early or late leaves memory and source out of step.
            if !self.punctual.contains(&(entity, assign.link.id)) {
                self.leave(assign.variable, assign.fragment);
                let edit = Edit::After(entity, self.undefined(assign, Absence::MovedStore, entity));
                self.push(None, edit);
            }
        }
        let Some(Written { slot, range }) = written else { return };
        for home in self.residents.get(&slot).cloned().unwrap_or_default() {
            let instance = self.homes[home].assign.variable.instance();
            if linked.iter().all(|assign| assign.variable.instance() != instance) {
                self.untagged_store(entity, home, range);
            }
        }
    }

    fn untagged_store(&mut self, entity: Entity, index: usize, range: Option<(i64, i64)>) {
        let Home { assign, slot, offset, bits } = self.homes[index];
        let plain_range = if assign.link.words.is_empty() { range } else { None };
        let stored = plain_range.and_then(|(start, bytes)| {
            let bit = |bytes: i64| u64::try_from(bytes).ok()?.checked_mul(8);
            Some((bit(start - i64::from(offset))?.checked_add(bits.0)?, bit(bytes)?, i32::try_from(start).ok()?))
        });
        let (residence, assignment) = match stored.map(|(first, size, start)| (overlap(bits, (first, size)), start)) {
            Some((None, _)) => return,
            Some((Some(part), start)) if part != bits => {
                let expression = Expression { words: smallvec![DEREF], fragment: Some(part) };
                (
                    Residence::EntersPartly,
                    assign.variable.has(self.function, expression, smallvec![DebugOperand::Frame(slot, start)]),
                )
            }
            None if self.lost_store(assign) => {
                (Residence::EntersPartly, self.undefined(assign, Absence::DeletedStore, entity))
            }
            _ => (Residence::Enters, self.in_memory(assign)),
        };
        self.push(Some((index, residence)), Edit::After(entity, assignment));
    }

    fn call(&mut self, entity: Entity, slot: FrameSlot) {
        for home in self.residents.get(&slot).cloned().unwrap_or_default() {
            let assign = self.homes[home].assign;
            // Where the optimiser has deleted tagged stores it may have deleted untagged ones, which leave no trace.
            if self.lost_store(assign) {
                let edit = Edit::Before(entity, self.undefined(assign, Absence::DeletedStore, entity));
                self.push(Some((home, Residence::EntersPartly)), edit);
            } else {
                let in_memory = self.in_memory(assign);
                self.push(Some((home, Residence::Enters)), Edit::Before(entity, in_memory));
            }
        }
    }

    /// Notes that a part of a variable, or all of it, is no longer in memory.
    fn leave(&mut self, variable: Variable, fragment: Option<Fragment>) {
        for home in self.overlapping_homes(variable, fragment) {
            self.push(Some((home, Residence::Leaves)), Edit::None);
        }
    }

    fn overlapping_homes(&self, variable: Variable, fragment: Option<Fragment>) -> SmallVec<[usize; 2]> {
        let homes = self.histories[&variable.instance()].homes.iter().copied();
        homes.filter(|&home| fragment.is_none_or(|bits| overlap(self.homes[home].bits, bits).is_some())).collect()
    }

    fn lost_store(&self, assign: &Assign) -> bool {
        self.histories[&assign.variable.instance()].lost_store
    }

    fn in_memory(&mut self, assign: &Assign) -> Assignment {
        let words = assign.link.words.iter().copied().chain([DEREF]).collect();
        assign.variable.has(
            self.function,
            Expression { words, fragment: assign.fragment },
            smallvec![assign.link.address],
        )
    }

    fn undefined(&mut self, assign: &Assign, absence: fn(TextOffset) -> Absence, culprit: Entity) -> Assignment {
        let value = DebugOperand::Undefined(absence(self.function.location(culprit).text));
        let expression = Expression { words: Words::new(), fragment: assign.fragment };
        assign.variable.has(self.function, expression, smallvec![value])
    }

    fn push(&mut self, residence: Option<(usize, Residence)>, edit: Edit) {
        self.changes.push(Change { block: self.block, residence, edit });
    }
}

fn overlap(first: Fragment, second: Fragment) -> Option<Fragment> {
    let (start, end) = (first.0.max(second.0), first.0.saturating_add(first.1).min(second.0.saturating_add(second.1)));
    (start < end).then(|| (start, end - start))
}
