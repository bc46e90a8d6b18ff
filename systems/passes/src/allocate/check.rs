//! The checker that `--verify` runs. It knows nothing of ranges or bundles: it runs the moves and steps on symbols,
//! tracking which values each register and slot must hold, and requires every operand to find its own.

use clew_engine::{Fault, UnitSet};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::moves::Site;
use super::parallel::{Sequence, Storage};
use super::program::{Mention, Role, Variable, slice};
use super::rewrite::Allocation;

/// The values in each register or slot, by [`Storage::index`]. A jump makes one value two.
#[derive(Clone, Default, PartialEq)]
struct State(FxHashMap<usize, SmallVec<[Variable; 2]>>);

struct Checker<'it> {
    allocation: Allocation<'it>,
    sequence: &'it Sequence,
    entries: Vec<Option<State>>,
    is_dirty: Vec<bool>,
}

pub(super) fn check(allocation: Allocation, sequence: &Sequence) -> Result<(), Fault> {
    let count = allocation.program.nodes.len();
    let mut checker = Checker { allocation, sequence, entries: vec![None; count], is_dirty: vec![false; count] };
    (checker.entries[0], checker.is_dirty[0]) = (Some(State::default()), true);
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
        for step in program.nodes[node].points.start / 2..program.nodes[node].points.end / 2 {
            (operands, mentions) = mentions.split_at(mentions.partition_point(|mention| mention.step == step));
            self.run_moves(Site::Gap(step), &mut state);
            self.run_step(step, operands, &mut state)?;
            for edge in program
                .successors(node)
                .iter()
                .filter(|it| program.nodes[it.node as usize].unwinds_from == Some(2 * step + 1))
            {
                self.follow(node, edge.node as usize, &[], state.clone())?;
            }
        }
        for edge in program.successors(node).iter().filter(|it| program.nodes[it.node as usize].unwinds_from.is_none())
        {
            self.follow(node, edge.node as usize, operands, state.clone())?;
        }
        Ok(())
    }

    fn run_step(&self, step: u32, operands: &[Mention], state: &mut State) -> Result<(), Fault> {
        let with_role = |wanted: fn(Role) -> bool| operands.iter().filter(move |mention| wanted(mention.role));
        with_role(|role| matches!(role, Role::Tied { .. })).try_for_each(|it| self.require(it, it, state))?;
        for early in with_role(|role| role == Role::EarlyDefinition) {
            self.allocation.unit(early).and_then(|unit| state.0.remove(&unit.index()));
        }
        with_role(|role| matches!(role, Role::Use | Role::Foldable | Role::FixedUse(_)))
            .try_for_each(|it| self.require(it, it, state))?;
        let destroyed: UnitSet = self.allocation.program.destroyed[step as usize];
        destroyed.iter().for_each(|unit| _ = state.0.remove(&unit.index()));
        with_role(|role| matches!(role, Role::Recorded { .. })).try_for_each(|it| self.require(it, it, state))?;
        for definition in operands.iter().filter(|it| it.is_definition() && it.role != Role::Parameter) {
            if let Some(unit) = self.allocation.unit(definition) {
                state.forget(|variable| variable == definition.variable);
                state.0.insert(unit.index(), smallvec![definition.variable]);
            }
        }
        Ok(())
    }

    fn follow(&mut self, from: usize, to: usize, operands: &[Mention], mut state: State) -> Result<(), Fault> {
        let program = self.allocation.program;
        self.run_moves(Site::Edge { from: from as u32, to: to as u32 }, &mut state);
        for argument in operands.iter().filter(|mention| mention.role == Role::Argument) {
            self.require(argument, program.parameter_for(argument), &state)?;
        }
        let label = program.nodes[to].points.start / 2;
        state.forget(|variable| program.definition(variable).step == label);
        for parameter in
            slice(&program.mentions, &program.nodes[to].mentions).iter().take_while(|it| it.role == Role::Parameter)
        {
            if let Some(storage) = self.allocation.storage(parameter, self.sequence) {
                state.0.entry(storage.index()).or_default().push(parameter.variable);
            }
        }
        let Some(entry) = &mut self.entries[to] else {
            (self.entries[to], self.is_dirty[to]) = (Some(state), true);
            return Ok(());
        };
        entry.0.retain(|location, variables| {
            let count = variables.len();
            variables.retain(|variable| state.0.get(location).is_some_and(|theirs| theirs.contains(variable)));
            self.is_dirty[to] |= variables.len() < count;
            !variables.is_empty()
        });
        Ok(())
    }

    fn run_moves(&self, site: Site, state: &mut State) {
        let transfers = &self.sequence.transfers;
        for transfer in
            transfers[transfers.partition_point(|it| it.site < site)..].iter().take_while(|it| it.site == site)
        {
            let moved =
                transfer.from.map_or(Some(smallvec![transfer.variable]), |from| state.0.get(&from.index()).cloned());
            state.0.insert(transfer.to.index(), moved.unwrap_or_default());
        }
    }

    /// The value of `mention` must be where `place` is.
    fn require(&self, mention: &Mention, place: &Mention, state: &State) -> Result<(), Fault> {
        let storage = self.allocation.storage(place, self.sequence);
        let holds = |storage: Storage| state.0.get(&storage.index()).is_some_and(|it| it.contains(&mention.variable));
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
        self.0.values_mut().for_each(|variables| variables.retain(|variable| !is_stale(*variable)));
    }
}
