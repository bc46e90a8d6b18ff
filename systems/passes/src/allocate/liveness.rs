//! The ranges of points at which each value is live.
//!
//! Each value is traced back from its uses to its definition, which costs the blocks that it is live in. That is
//! values times blocks at worst, so past a budget a long-lived value is left *resident*: it is in its slot at every
//! block boundary, and needs no ranges. Without optimisation every value that leaves its block is.

use std::ops::Range;

use super::program::{Mention, Point, Program, Variable, slice};

/// The blocks that tracing may visit: this many for each operand, and never fewer than the second figure.
const BUDGET: (usize, usize) = (48, 100_000);
/// Past this many operands each adds only the second figure, since a visit then misses the cache.
const LARGE_BUDGET: (usize, usize) = (100_000, 8);
/// The blocks that one value may still visit once the budget is spent.
const ALLOWANCE: usize = 16;

pub(super) struct Liveness {
    ranges: Vec<Range<Point>>,
    /// Each variable's span of `ranges`, or `None` if it is resident.
    spans: Vec<Option<Range<u32>>>,
    /// How many values are resident for lack of budget.
    pub over_budget: usize,
}

struct Tracer<'it> {
    program: &'it Program,
    /// For each node, the variable that last reached it and where that one's range ends there.
    reached: Vec<(Option<Variable>, Point)>,
    nodes: Vec<u32>,
    budget: usize,
}

impl Liveness {
    pub fn of(program: &Program) -> Self {
        let count = program.variables.len();
        let mut liveness = Self { ranges: Vec::with_capacity(count), spans: Vec::with_capacity(count), over_budget: 0 };
        let beyond = program.mentions.len().saturating_sub(LARGE_BUDGET.0);
        let budget = (BUDGET.0 * (program.mentions.len() - beyond) + LARGE_BUDGET.1 * beyond).max(BUDGET.1);
        let mut tracer = Tracer { program, reached: vec![(None, 0); program.nodes.len()], nodes: Vec::new(), budget };
        for variable in program.all_variables() {
            let first = liveness.ranges.len();
            let is_traced = tracer.trace(variable, &mut liveness.ranges);
            liveness.spans.push(is_traced.then_some(first as u32..liveness.ranges.len() as u32));
            liveness.over_budget += usize::from(!is_traced && program.optimises);
        }
        liveness
    }

    /// In order and apart; none for a resident value.
    #[inline]
    pub fn ranges(&self, variable: Variable) -> &[Range<Point>] {
        self.spans[variable.index()].as_ref().map_or(&[], |span| slice(&self.ranges, span))
    }

    #[inline]
    pub fn is_resident(&self, variable: Variable) -> bool {
        self.spans[variable.index()].is_none()
    }

    /// The position of the variable's range that ends at `end`.
    fn ending_at(&self, variable: Variable, end: Point) -> Option<usize> {
        let found = self.ranges(variable).binary_search_by_key(&end, |range| range.end).ok()?;
        Some(self.spans[variable.index()].as_ref()?.start as usize + found)
    }

    pub fn dies_at(&self, variable: Variable, step: u32) -> bool {
        self.ending_at(variable, 2 * step + 1).is_some()
    }

    /// Ends a value that dies at `step` in the gap before it. That may leave an empty range.
    pub fn end_before(&mut self, variable: Variable, step: u32) {
        if let Some(index) = self.ending_at(variable, 2 * step + 1) {
            self.ranges[index].end -= 1;
        }
    }
}

impl Tracer<'_> {
    /// Appends a variable's ranges, unless it is to be resident.
    fn trace(&mut self, variable: Variable, ranges: &mut Vec<Range<Point>>) -> bool {
        let program = self.program;
        let definition = program.definition(variable);
        let (start, home) = (definition.boundary(), program.node_at(2 * definition.step));
        let last = program.last_mention(variable);
        if program.nodes[home].points.contains(&(2 * last.step)) {
            let uses = program.mentions_of(variable).filter(|mention| !mention.is_definition());
            let end = uses.map(Mention::boundary).fold(start.max(2 * definition.step + 2), Point::max);
            ranges.extend((start < end).then_some(start..end));
            return true;
        }
        self.nodes.clear();
        self.reach(variable, home, start.max(2 * definition.step + 2));
        for mention in program.mentions_of(variable).filter(|mention| !mention.is_definition()) {
            self.reach(variable, program.node_at(2 * mention.step), mention.boundary());
        }
        if self.nodes.len() > 1 && !(program.optimises && self.spread(variable)) {
            return false;
        }
        self.sort_nodes(variable);
        let first = ranges.len();
        for &node in &self.nodes {
            let from = if node as usize == home { start } else { program.nodes[node as usize].points.start };
            let end = self.reached[node as usize].1;
            match ranges[first..].last_mut() {
                Some(last) if last.end == from => last.end = end,
                _ if from < end => ranges.push(from..end),
                _ => {}
            }
        }
        true
    }

    /// A long-lived value is live in most blocks of its stretch, and then a scan is quicker than a sort.
    fn sort_nodes(&mut self, variable: Variable) {
        let (low, high) = self.nodes.iter().fold((u32::MAX, 0), |(low, high), &it| (low.min(it), high.max(it)));
        if self.nodes.len() > 8 && (high - low) as usize <= 8 * self.nodes.len() {
            self.nodes.clear();
            self.nodes.extend((low..=high).filter(|&node| self.reached[node as usize].0 == Some(variable)));
        } else {
            self.nodes.sort_unstable();
        }
    }

    /// Makes the variable live out of the predecessors of each node but its own, which comes first in `nodes`.
    fn spread(&mut self, variable: Variable) -> bool {
        let (mut next, mut allowance) = (1, self.budget.max(ALLOWANCE));
        while let Some(&node) = self.nodes.get(next) {
            next += 1;
            let predecessors = self.program.predecessors(node as usize);
            self.budget = self.budget.saturating_sub(predecessors.len());
            let Some(left) = allowance.checked_sub(predecessors.len()) else { return false };
            allowance = left;
            for edge in predecessors {
                self.reach(variable, edge.node as usize, self.program.nodes[edge.node as usize].points.end);
            }
        }
        true
    }

    #[inline]
    fn reach(&mut self, variable: Variable, node: usize, end: Point) {
        let entry = &mut self.reached[node];
        if entry.0 == Some(variable) {
            entry.1 = entry.1.max(end);
        } else {
            *entry = (Some(variable), end);
            self.nodes.push(node as u32);
        }
    }
}
