//! How often blocks and edges are expected to run.
//!
//! Block frequencies are estimated once, from loops, branch weights and the shape of conditions. Passes give new
//! blocks a frequency, and edge frequencies are derived from those of blocks, so no pass maintains them.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::generic::{G_BRCOND, G_ICMP, G_LANDING_PAD, G_UNREACHABLE};
use clew_engine::{Block, Condition, Edit, Flags, Flow, Function, LoopId, Loops, Operand};
use clew_machine::{BranchHints, Definition};
use rustc_hash::FxHashMap;

/// How often a loop is taken to repeat.
const TRIP_COUNT: f32 = 12.0;
/// The weight of an edge to a cold block, against 1 for an ordinary one.
const COLD_WEIGHT: f32 = 1.0 / 2000.0;
/// The weight of the way that a test for null, zero or an error code seldom goes.
const UNLIKELY_WEIGHT: f32 = 0.6;
/// These keep frequencies in deep nests and long chains of branches within what sums of floats can tell apart.
const MIN_FREQUENCY: f32 = 1e-6;
const MAX_FREQUENCY: f32 = 1e12;

/// Needs the function as it was loaded, in which a block that calls a cold function has frequency 0. Uses up the branch
/// hints, and leaves each reachable block with how often it runs for each call of the function.
pub fn estimate_frequencies(mut function: Edit, mut hints: ResMut<BranchHints>, definition: Res<Definition>) {
    let flow = Flow::of(&function);
    let loops = Loops::of(&flow);
    let hints = std::mem::take(&mut *hints);
    let estimator =
        Estimator { function: &function, flow: &flow, loops, is_cold: cold_blocks(&function, &flow), hints };
    let mut trip_counts = FxHashMap::default();
    if definition.item().entry_count.is_some() {
        // The weights are a profile's, so how seldom they let a loop end says how often it repeats.
        estimator.propagate(&FxHashMap::default(), |id, count| _ = trip_counts.insert(id, count));
    }
    let frequencies = estimator.propagate(&trip_counts, |_, _| {});
    for &block in loops.order() {
        function.set_frequency(block, frequencies[block.index()]);
    }
}

/// The blocks from which every path calls a cold function, handles an exception or never returns.
fn cold_blocks(function: &Function, flow: &Flow) -> Vec<bool> {
    let mut is_cold = vec![false; function.block_limit()];
    for &block in flow.reverse_postorder().iter().rev() {
        let opcode = |entity: Option<_>| entity.map(|entity| function.instruction(entity).opcode);
        is_cold[block.index()] = function.facts(block).frequency == 0.0
            || opcode(function.first(block)) == Some(G_LANDING_PAD)
            || match flow.successors(block) {
                [] => opcode(function.last(block)) == Some(G_UNREACHABLE),
                successors => successors.iter().all(|successor| is_cold[successor.index()]),
            };
    }
    is_cold
}

struct Estimator<'function, 'world> {
    function: &'function Function<'world>,
    flow: &'function Flow,
    loops: &'function Loops,
    is_cold: Vec<bool>,
    hints: BranchHints,
}

/// A loop whose blocks are being visited.
struct OpenLoop {
    id: LoopId,
    /// How often it is entered.
    entries: f32,
    /// The targets of the edges out of it so far, with their frequencies.
    exits: Vec<(Block, f32)>,
}

impl Estimator<'_, '_> {
    /// Pushes frequency along forward edges. A loop's exits are held back until it ends, and scaled to add up to
    /// its entries. `on_loop_end` gets the trip count that they implied before that.
    fn propagate(&self, trip_counts: &FxHashMap<LoopId, f32>, mut on_loop_end: impl FnMut(LoopId, f32)) -> Vec<f32> {
        let mut frequencies = vec![0.0; self.function.block_limit()];
        frequencies[self.function.entry().index()] = 1.0;
        let mut open = Vec::<OpenLoop>::new();
        let mut weights = Vec::new();
        for &block in self.loops.order() {
            while let Some(ended) = open.pop_if(|inner| !self.loops.contains(inner.id, block)) {
                let total = ended.exits.iter().map(|&(_, frequency)| frequency).sum::<f32>().max(f32::MIN_POSITIVE);
                on_loop_end(
                    ended.id,
                    (frequencies[self.loops.header(ended.id).index()] / total).clamp(1.0, MAX_FREQUENCY),
                );
                for (target, frequency) in ended.exits {
                    self.deliver(target, frequency / total * ended.entries, open.last_mut(), &mut frequencies);
                }
            }
            let mut frequency = frequencies[block.index()].max(MIN_FREQUENCY);
            if let Some(id) = self.loops.headed_by(block) {
                open.push(OpenLoop { id, entries: frequency, exits: Vec::new() });
                frequency = (frequency * trip_counts.get(&id).unwrap_or(&TRIP_COUNT)).min(MAX_FREQUENCY);
            }
            frequencies[block.index()] = frequency;
            weights.clear();
            weights.extend(self.flow.successors(block).iter().map(|&target| self.weight(block, target)));
            let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            for (&target, weight) in self.flow.successors(block).iter().zip(&weights) {
                self.deliver(target, frequency * (weight / total), open.last_mut(), &mut frequencies);
            }
        }
        frequencies
    }

    /// Passes on the frequency of an edge to `target` from a block whose innermost loop is `inside`.
    fn deliver(&self, target: Block, frequency: f32, inside: Option<&mut OpenLoop>, frequencies: &mut [f32]) {
        match inside {
            Some(open) if !self.loops.contains(open.id, target) => open.exits.push((target, frequency)),
            Some(open) if self.loops.header(open.id) == target => {}
            _ => frequencies[target.index()] += frequency,
        }
    }

    /// How likely an edge is, against the others out of its block.
    fn weight(&self, block: Block, target: Block) -> f32 {
        if self.flow.successors(block).len() == 1 {
            return 1.0;
        }
        if let Some(&weight) = self.hints.0.get(&(block, target)) {
            return weight.max(COLD_WEIGHT);
        }
        if self.is_cold[target.index()] || self.is_marked_rare(block, target) {
            return COLD_WEIGHT;
        }
        if self.loops.innermost(block).is_some_and(|id| !self.loops.contains(id, target)) {
            return 1.0 / TRIP_COUNT;
        }
        if self.is_unlikely(block, target) == Some(true) { UNLIKELY_WEIGHT } else { 1.0 }
    }

    fn is_marked_rare(&self, block: Block, target: Block) -> bool {
        let Some(branch) = self.function.first_terminator(block).map(|entity| self.function.instruction(entity)) else {
            return false;
        };
        branch.flags.contains(if branch.input(1) == Operand::Block(target) { Flags::UNLIKELY } else { Flags::LIKELY })
    }

    /// Whether an edge is taken when a number is null, negative or -1. `None` if its branch tests no integers.
    fn is_unlikely(&self, block: Block, target: Block) -> Option<bool> {
        use Condition::*;
        let branch = self.function.instruction(self.function.first_terminator(block)?);
        let (_, compare) = self.function.producer(branch.input(0))?;
        if branch.opcode != G_BRCOND || compare.opcode != G_ICMP {
            return None;
        }
        let condition = compare.input(0).condition()?;
        let condition = if branch.input(1) == Operand::Block(target) { condition } else { condition.inverse() };
        Some(matches!(
            (condition, compare.input(2).immediate()),
            (Equal, Some(0 | -1)) | (SignedLess, Some(0 | 1)) | (SignedLessOrEqual, Some(0 | -1))
        ))
    }
}

/// The frequencies of edges, as far as those of blocks imply them.
pub(crate) struct EdgeFrequencies {
    /// For each block, what an edge to a join gets of that join's frequency.
    shares: Vec<f32>,
}

impl EdgeFrequencies {
    pub fn of(function: &Function, flow: &Flow) -> Self {
        let mut shares = vec![0.0; function.block_limit()];
        for &block in flow.reverse_postorder() {
            let own = function.facts(block).frequency;
            let mut left = own;
            let mut joins = f32::MIN_POSITIVE;
            for &successor in flow.successors(block) {
                match flow.predecessors(successor) {
                    [_] => left -= function.facts(successor).frequency,
                    _ => joins += function.facts(successor).frequency,
                }
            }
            shares[block.index()] = (left.max(own / 64.0) / joins).min(1.0);
        }
        Self { shares }
    }

    pub fn get(&self, function: &Function, flow: &Flow, from: Block, to: Block) -> f32 {
        let (source, target) = (function.facts(from).frequency, function.facts(to).frequency);
        match (flow.successors(from), flow.predecessors(to)) {
            ([_], _) => source,
            (_, [_]) => target.min(source),
            _ => target * self.shares[from.index()],
        }
    }
}
