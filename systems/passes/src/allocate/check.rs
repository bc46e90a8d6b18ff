//! The checker that `--verify` runs. It knows nothing of ranges or bundles: it runs the moves and steps on symbols,
//! tracking which values each register and slot must hold, and requires every operand to find its own.

use clew_engine::Fault;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::moves::Site;
use super::parallel::{Sequence, Storage};
use super::program::{Mention, Role, Variable, slice};
use super::rewrite::Allocation;

/// The values in each register or slot, by [`Storage::index`]. A jump makes one value two.
#[derive(Clone, Default, PartialEq)]
struct State {
    contents: FxHashMap<usize, SmallVec<[Variable; 2]>>,
}

struct Checker<'allocation> {
    allocation: Allocation<'allocation>,
    sequence: &'allocation Sequence,
    /// By node: what holds on every path to it that has been followed so far.
    entries: Vec<Option<State>>,
    /// By node: whether it has yet to run with that state.
    is_dirty: Vec<bool>,
}

pub(super) fn check(allocation: Allocation, sequence: &Sequence) -> Result<(), Fault> {
    let count = allocation.program.nodes.len();
    let mut checker = Checker { allocation, sequence, entries: vec![None; count], is_dirty: vec![false; count] };
    checker.entries[0] = Some(State::default());
    checker.is_dirty[0] = true;
    // States only shrink, so an operand that misses its value on the way would miss it at the end too.
    while checker.is_dirty.contains(&true) {
        for node in 0..count {
            if std::mem::take(&mut checker.is_dirty[node]) {
                checker.run_block(node)?;
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn run_block(&mut self, node: usize) -> Result<(), Fault> {
        let program = self.allocation.program;
        let mut state = self.entries[node].clone().unwrap_or_default();
        let mut mentions = slice(&program.mentions, &program.nodes[node].mentions);
        let mut operands = &mentions[..0];
        let successors = || program.successors(node).iter().map(|edge| edge.node as usize);
        for step in program.nodes[node].points.start / 2..program.nodes[node].points.end / 2 {
            (operands, mentions) = mentions.split_at(mentions.partition_point(|mention| mention.step == step));
            self.run_moves(Site::Gap(step), &mut state);
            self.run_step(step, operands, &mut state)?;
            for successor in successors() {
                if program.nodes[successor].unwinds_from == Some(2 * step + 1) {
                    self.follow(node, successor, &[], state.clone())?;
                }
            }
        }
        for successor in successors() {
            if program.nodes[successor].unwinds_from.is_none() {
                self.follow(node, successor, operands, state.clone())?;
            }
        }
        Ok(())
    }

    /// Reads and writes the operands of a step, in the order that the machine does.
    fn run_step(&self, step: u32, operands: &[Mention], state: &mut State) -> Result<(), Fault> {
        let with_role = |wanted: fn(Role) -> bool| operands.iter().filter(move |mention| wanted(mention.role));
        for tied in with_role(|role| matches!(role, Role::Tied { .. })) {
            self.require(tied, tied, state)?;
        }
        for early in with_role(|role| role == Role::EarlyDefinition) {
            if let Some(unit) = self.allocation.unit(early) {
                state.contents.remove(&unit.index());
            }
        }
        for input in with_role(|role| matches!(role, Role::Use | Role::Foldable | Role::FixedUse(_))) {
            self.require(input, input, state)?;
        }
        for unit in self.allocation.program.destroyed[step as usize].iter() {
            state.contents.remove(&unit.index());
        }
        for recorded in with_role(|role| matches!(role, Role::Recorded { .. })) {
            self.require(recorded, recorded, state)?;
        }
        for definition in operands.iter().filter(|mention| mention.is_definition() && mention.role != Role::Parameter) {
            if let Some(unit) = self.allocation.unit(definition) {
                state.forget(|variable| variable == definition.variable);
                state.contents.insert(unit.index(), smallvec![definition.variable]);
            }
        }
        Ok(())
    }

    /// Takes a state along an edge, on which `operands` pass the arguments, and meets it with what is known at the end.
    fn follow(&mut self, from: usize, to: usize, operands: &[Mention], mut state: State) -> Result<(), Fault> {
        let program = self.allocation.program;
        self.run_moves(Site::Edge { from: from as u32, to: to as u32 }, &mut state);
        for argument in operands.iter().filter(|mention| mention.role == Role::Argument) {
            self.require(argument, program.parameter_for(argument), &state)?;
        }
        let label = program.nodes[to].points.start / 2;
        state.forget(|variable| program.definition(variable).step == label);
        let mentions = slice(&program.mentions, &program.nodes[to].mentions);
        for parameter in mentions.iter().take_while(|mention| mention.role == Role::Parameter) {
            if let Some(storage) = self.allocation.storage(parameter, self.sequence) {
                state.contents.entry(storage.index()).or_default().push(parameter.variable);
            }
        }
        let Some(entry) = &mut self.entries[to] else {
            self.entries[to] = Some(state);
            self.is_dirty[to] = true;
            return Ok(());
        };
        entry.contents.retain(|location, variables| {
            let count = variables.len();
            variables.retain(|variable| state.contents.get(location).is_some_and(|theirs| theirs.contains(variable)));
            self.is_dirty[to] |= variables.len() < count;
            !variables.is_empty()
        });
        Ok(())
    }

    fn run_moves(&self, site: Site, state: &mut State) {
        let transfers = &self.sequence.transfers;
        let first = transfers.partition_point(|transfer| transfer.site < site);
        for transfer in transfers[first..].iter().take_while(|transfer| transfer.site == site) {
            let moved = match transfer.from {
                Some(from) => state.contents.get(&from.index()).cloned().unwrap_or_default(),
                None => smallvec![transfer.variable],
            };
            state.contents.insert(transfer.to.index(), moved);
        }
    }

    /// The value of `mention` must be where `place` is.
    fn require(&self, mention: &Mention, place: &Mention, state: &State) -> Result<(), Fault> {
        let storage = self.allocation.storage(place, self.sequence);
        let holds = |storage: Storage| {
            state.contents.get(&storage.index()).is_some_and(|variables| variables.contains(&mention.variable))
        };
        // A parameter that is never read has no slot.
        if storage.map_or(place.role == Role::Parameter, holds) {
            return Ok(());
        }
        let Mention { variable, step, role, .. } = mention;
        Err(Fault::internal(format!(
            "the allocation is wrong: step {step} reads {variable:?} as {role:?}, but it isn't in {storage:?}"
        )))
    }
}

impl State {
    fn forget(&mut self, is_stale: impl Fn(Variable) -> bool) {
        for variables in self.contents.values_mut() {
            variables.retain(|variable| !is_stale(*variable));
        }
    }
}
