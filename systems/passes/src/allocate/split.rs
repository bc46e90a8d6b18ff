//! Finds the part of a bundle that should have a register when none is free for all of it.
//!
//! The bundle is cut into spans, one for each block that it is live in. For a candidate register, a backward sweep
//! estimates how likely each span is to reach a use before the register is taken, and a forward sweep decides where
//! the value arrives in the register: wherever reloading it on the edges that lack it costs less than reloading it
//! later. So a value stays in a register through a hot loop, and is spilled around the cold call inside it.

use std::ops::Range;

use clew_engine::{Unit, UnitSet};

use super::assign::Assigner;
use super::bundles::{Demand, Ranges, append};
use super::occupancy::Occupancy;
use super::program::{Edge, Point, Program, Variable, step_start};

/// What saving and restoring one more register costs, in instructions for each call of the function.
const FIRST_USE_COST: f32 = 1.0;
const NO_SPAN: u32 = u32::MAX;

/// The part of a bundle in one block.
struct Span {
    node: usize,
    range: Range<Point>,
    demands: Range<usize>,
    is_live_in: bool,
    is_live_out: bool,
    /// The registers taken from the start through the first demand, or in all of a span without demands.
    head: UnitSet,
    /// The registers taken after the last demand.
    tail: UnitSet,
}

/// The registers that can't serve a demand.
struct Obstacles {
    at: UnitSet,
    /// Since the demand before, or the span's start.
    on_the_way: UnitSet,
}

/// What one span does with the candidate register.
#[derive(Clone, Copy, Default)]
struct Decision {
    /// The chance of a use before the register is taken.
    prospect: f32,
    /// Whether a use is in it, or can be reached from it before the register is taken. Most spans of a long bundle are
    /// out of reach, and there is nothing to decide there.
    is_in_reach: bool,
    /// Whether the value is in the register as the block starts.
    enters: bool,
    /// Whether it is as the block ends.
    leaves: bool,
    /// Whether a use in a later block finds it there.
    is_useful: bool,
}

/// Keeps its buffers from one bundle to the next.
pub(super) struct Splitter<'program> {
    program: &'program Program,
    spans: Vec<Span>,
    obstacles: Vec<Obstacles>,
    decisions: Vec<Decision>,
    /// By node: the span that is live into it, and the one that is live out of it.
    entering: Vec<u32>,
    leaving: Vec<u32>,
    /// Whether the bundle is live into the header of a loop.
    crosses_back_edge: bool,
}

impl<'program> Splitter<'program> {
    pub fn new(program: &'program Program) -> Self {
        let (entering, leaving) = (vec![NO_SPAN; program.nodes.len()], vec![NO_SPAN; program.nodes.len()]);
        Self {
            program,
            spans: Vec::new(),
            obstacles: Vec::new(),
            decisions: Vec::new(),
            entering,
            leaving,
            crosses_back_edge: false,
        }
    }

    /// The register and the part of `ranges` that save the most, if any saves anything.
    pub fn best_region(
        &mut self,
        assigner: &Assigner,
        leader: Variable,
        ranges: &[Range<Point>],
        demands: &[Demand],
    ) -> Option<(Unit, Ranges)> {
        self.cut(&assigner.occupancy, ranges, demands);
        let mut best = None;
        let mut best_saving = 0.0;
        for unit in self.candidates(assigner, leader, demands).into_iter().flatten() {
            self.decide(unit, demands);
            let (saving, region) = self.evaluate(unit, demands);
            let saving = saving - if assigner.paid_for.contains(unit) { 0.0 } else { FIRST_USE_COST };
            if saving > best_saving {
                best_saving = saving;
                best = Some((unit, region));
            }
        }
        best
    }

    /// Cuts a bundle into spans, in place of those of the last bundle.
    fn cut(&mut self, occupancy: &Occupancy, ranges: &[Range<Point>], demands: &[Demand]) {
        for span in self.spans.drain(..) {
            self.entering[span.node] = NO_SPAN;
            self.leaving[span.node] = NO_SPAN;
        }
        self.obstacles.clear();
        self.crosses_back_edge = false;
        for range in ranges {
            for node in self.program.node_at(range.start)..=self.program.node_at(range.end - 1) {
                self.add_span(occupancy, node, range, demands);
            }
        }
    }

    /// Adds the part of `range` that is in a node, and the obstacles of the demands there.
    #[inline]
    fn add_span(&mut self, occupancy: &Occupancy, node: usize, range: &Range<Point>, demands: &[Demand]) {
        let points = &self.program.nodes[node].points;
        let range = range.start.max(points.start)..range.end.min(points.end);
        let first = self.obstacles.len();
        let mut reached = range.start;
        for demand in demands[first..].iter().take_while(|demand| demand.start < range.end) {
            self.obstacles.push(Obstacles {
                at: occupancy.during(demand.start..demand.end),
                on_the_way: occupancy.during(reached..demand.start),
            });
            reached = reached.max(demand.end);
        }
        let tail = occupancy.during(reached..range.end);
        let head = self.obstacles.get(first).map_or(tail, |first| first.at | first.on_the_way);
        let is_live_in = range.start == points.start;
        let is_live_out = range.end == points.end;
        if is_live_in {
            self.entering[node] = self.spans.len() as u32;
            self.crosses_back_edge |= self.program.nodes[node].is_header;
        }
        if is_live_out {
            self.leaving[node] = self.spans.len() as u32;
        }
        let demands = first..self.obstacles.len();
        self.spans.push(Span { node, range, demands, is_live_in, is_live_out, head, tail });
    }

    /// The two registers that are taken where it matters least.
    fn candidates(&self, assigner: &Assigner, leader: Variable, demands: &[Demand]) -> [Option<Unit>; 2] {
        let class = self.program.class(leader);
        let crowding = self.crowding(class.units, demands);
        let hint = assigner.hinted(leader, class.units);
        let others = class.order.iter().copied().filter(|&unit| class.units.contains(unit) && Some(unit) != hint);
        // Of those that are equally crowded, the first stands for all.
        let least_above = |floor: f32| {
            let units = hint.into_iter().chain(others.clone()).filter(|unit| crowding[unit.index()] > floor);
            units.min_by(|first, second| crowding[first.index()].total_cmp(&crowding[second.index()]))
        };
        let best = least_above(f32::NEG_INFINITY);
        [best, best.and_then(|best| least_above(crowding[best.index()]))]
    }

    /// For each of `units`, a rough cost of the places where it is taken.
    fn crowding(&self, units: UnitSet, demands: &[Demand]) -> [f32; Unit::TRACKED] {
        let mut crowding = [0.0; Unit::TRACKED];
        // Neighbouring spans mostly have the same registers taken, so each run of them is added at once.
        let mut run_units = UnitSet::EMPTY;
        let mut run_weight = 0.0;
        let mut add = |taken: UnitSet, weight: f32| {
            if taken & units != run_units {
                for unit in run_units.iter() {
                    crowding[unit.index()] += run_weight;
                }
                run_units = taken & units;
                run_weight = 0.0;
            }
            run_weight += weight;
        };
        // An obstacle costs no more than reloading at the busiest use would.
        let busiest = demands.iter().map(|demand| demand.weight).fold(0.0, f32::max);
        for span in &self.spans {
            add(span.tail, self.program.nodes[span.node].weight.min(busiest));
        }
        for (obstacles, demand) in self.obstacles.iter().zip(demands) {
            add(obstacles.at, 2.0 * demand.weight);
            add(obstacles.on_the_way, demand.weight);
        }
        // This ends the last run.
        add(UnitSet::EMPTY, 0.0);
        crowding
    }

    /// Decides for each span whether the value enters and leaves it in `unit`. What comes round a loop is seen at its
    /// header in a second sweep each way.
    fn decide(&mut self, unit: Unit, demands: &[Demand]) {
        self.decisions.clear();
        let hopeful = |span: &Span| Decision {
            is_in_reach: !span.demands.is_empty(),
            leaves: span.is_live_out && !span.tail.contains(unit),
            ..Decision::default()
        };
        self.decisions.extend(self.spans.iter().map(hopeful));
        let sweeps = 1 + usize::from(self.crosses_back_edge);
        for _ in 0..sweeps {
            self.sweep_backwards(unit);
        }
        for _ in 0..sweeps {
            self.sweep_forwards(unit, demands);
        }
        self.trim();
    }

    fn sweep_backwards(&mut self, unit: Unit) {
        let mut end = self.spans.len();
        while let Some(index) = self.decisions[..end].iter().rposition(|decision| decision.is_in_reach) {
            end = index;
            let span = &self.spans[index];
            let prospect = self.prospect(span, unit);
            let is_news = std::mem::replace(&mut self.decisions[index].prospect, prospect) == 0.0 && prospect > 0.0;
            if !is_news || !span.is_live_in {
                continue;
            }
            for edge in self.program.predecessors(span.node) {
                let source = self.leaving[edge.node as usize] as usize;
                if self.spans.get(source).is_some_and(|source| !source.head.contains(unit)) {
                    self.decisions[source].is_in_reach = true;
                }
            }
        }
    }

    fn sweep_forwards(&mut self, unit: Unit, demands: &[Demand]) {
        for index in 0..self.spans.len() {
            if !self.decisions[index].is_in_reach {
                self.decisions[index].leaves = false;
                continue;
            }
            let span = &self.spans[index];
            let enters = span.is_live_in && self.should_enter(span, self.decisions[index].prospect);
            let is_held = self.walk(span, enters, unit, demands, |_, _| {});
            self.decisions[index].enters = enters;
            self.decisions[index].leaves = is_held && span.is_live_out && !span.tail.contains(unit);
        }
    }

    /// The chance that a value which enters a span in `unit` reaches a use before the register is taken.
    fn prospect(&self, span: &Span, unit: Unit) -> f32 {
        if span.head.contains(unit) || !span.demands.is_empty() || !span.is_live_out {
            return f32::from(!span.head.contains(unit) && !span.demands.is_empty());
        }
        let mut reached = 0.0;
        let mut total = f32::MIN_POSITIVE;
        for edge in self.program.successors(span.node) {
            reached += edge.weight
                * self.decision(self.entering[edge.node as usize]).map_or(0.0, |decision| decision.prospect);
            total += edge.weight;
        }
        reached / total
    }

    /// Whether reloading on the edges that lack the value costs less than reloading it when it is used.
    fn should_enter(&self, span: &Span, prospect: f32) -> bool {
        let mut reloads = 0.0;
        let mut arrivals = 0.0;
        for edge in self.program.predecessors(span.node) {
            // Where the bundle isn't live out, the edge has a move to make in any case.
            match self.decision(self.leaving[edge.node as usize]) {
                Some(Decision { leaves: false, .. }) => reloads += edge.weight,
                _ => arrivals += edge.weight,
            }
        }
        prospect > 0.0 && (reloads == 0.0 || arrivals > 0.0 && reloads < prospect * (reloads + arrivals))
    }

    /// Gives the register up wherever it would be held without reaching a use.
    fn trim(&mut self) {
        let is_start = |&index: &usize| self.decisions[index].enters && !self.spans[index].demands.is_empty();
        let mut pending: Vec<usize> = (0..self.spans.len()).filter(is_start).collect();
        while let Some(index) = pending.pop() {
            for edge in self.program.predecessors(self.spans[index].node) {
                let source = self.leaving[edge.node as usize] as usize;
                let Some(decision) = self.decisions.get_mut(source) else { continue };
                if !decision.leaves || decision.is_useful {
                    continue;
                }
                decision.is_useful = true;
                if self.spans[source].demands.is_empty() {
                    pending.push(source);
                }
            }
        }
        for (decision, span) in self.decisions.iter_mut().zip(&self.spans) {
            decision.leaves &= decision.is_useful;
            decision.enters &= decision.is_useful || !span.demands.is_empty();
        }
    }

    /// Calls `meet` with each demand that the register serves, and whether it already holds the value by then.
    /// Returns whether it does after the last.
    #[inline]
    fn walk(
        &self,
        span: &Span,
        enters: bool,
        unit: Unit,
        demands: &[Demand],
        mut meet: impl FnMut(&Demand, bool),
    ) -> bool {
        let mut is_held = enters;
        for (demand, obstacles) in demands[span.demands.clone()].iter().zip(&self.obstacles[span.demands.clone()]) {
            let was_held = is_held && !obstacles.on_the_way.contains(unit);
            is_held = !obstacles.at.contains(unit) && (was_held || demand.is_required || demand.is_definition);
            if is_held {
                meet(demand, was_held);
            }
        }
        is_held
    }

    /// The region that the decisions describe, and what it saves over keeping the bundle in memory.
    fn evaluate(&self, unit: Unit, demands: &[Demand]) -> (f32, Ranges) {
        let mut region = Ranges::new();
        // Stores go either after each definition or wherever the region is left, whichever is cheaper.
        let mut saving = 0.0;
        let mut definitions = 0.0;
        let mut exits = 0.0;
        for (span, decision) in self.spans.iter().zip(&self.decisions).filter(|(_, decision)| decision.is_in_reach) {
            let weight = self.program.nodes[span.node].weight;
            let mut reached = span.range.start;
            let mut is_started = decision.enters;
            self.walk(span, decision.enters, unit, demands, |demand, was_held| {
                if was_held || demand.is_definition {
                    saving += demand.weight;
                }
                if demand.is_definition {
                    definitions += demand.weight;
                }
                if is_started && !was_held {
                    exits += weight;
                }
                let start = if was_held { reached } else { demand.start };
                append(&mut region, start..demand.end);
                reached = reached.max(demand.end);
                is_started = true;
            });
            if decision.leaves {
                append(&mut region, reached..span.range.end);
                exits += self.weight_of_edges(self.program.successors(span.node), &self.entering, |next| !next.enters);
            } else if is_started && (span.is_live_out || reached < span.range.end) {
                exits += weight;
            }
            if decision.enters {
                saving -=
                    self.weight_of_edges(self.program.predecessors(span.node), &self.leaving, |last| !last.leaves);
            }
        }
        (saving - f32::min(definitions, exits), region)
    }

    /// The weight of those `edges` at whose other end is a span, as `spans` has it, that `counts`.
    #[inline]
    fn weight_of_edges(&self, edges: &[Edge], spans: &[u32], counts: impl Fn(&Decision) -> bool) -> f32 {
        let counted = edges.iter().filter(|edge| self.decision(spans[edge.node as usize]).is_some_and(&counts));
        counted.map(|edge| edge.weight).sum()
    }

    #[inline]
    fn decision(&self, span: u32) -> Option<&Decision> {
        self.decisions.get(span as usize)
    }
}

/// Takes `taken` out of a bundle's ranges and demands. A value can change register only in a gap, so what is left
/// after the middle of a step starts with that step.
pub(super) fn subtract(ranges: &mut Ranges, demands: &mut Vec<Demand>, taken: &[Range<Point>]) {
    let mut holes = taken.iter().peekable();
    for range in std::mem::take(ranges) {
        let mut start = range.start;
        let mut early_start = range.start;
        while let Some(hole) = holes.next_if(|hole| hole.end <= range.end) {
            if start < hole.start {
                append(ranges, early_start..hole.start);
            }
            start = hole.end;
            early_start = step_start(hole.end).max(range.start);
        }
        if start < range.end {
            append(ranges, early_start..range.end);
        }
    }
    demands.retain(|demand| {
        taken.get(taken.partition_point(|hole| hole.end < demand.end)).is_none_or(|hole| demand.start < hole.start)
    });
}
