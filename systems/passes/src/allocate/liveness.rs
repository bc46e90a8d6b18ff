//! The ranges of points at which each value is live.
//!
//! Each value is traced back from its uses to its definition, which costs the blocks that it is live in. That is
//! values times blocks at worst, so past a budget a long-lived value is left *resident*: it is in its slot at every
//! block boundary, and needs no ranges. Without optimisation every value that leaves its block is.

use std::ops::Range;

use super::program::{Mention, Point, Program, Variable, slice};

/// How many blocks tracing may visit in any function.
const MIN_BUDGET: usize = 100_000;
/// How many blocks it may visit for each of a function's first operands, and for each of the rest. In a function
/// that large a visit misses the cache.
const VISITS_PER_OPERAND: usize = 48;
const VISITS_PER_LATE_OPERAND: usize = 8;
const EARLY_OPERANDS: usize = 100_000;
/// The blocks that one value may still visit once the budget is spent.
const ALLOWANCE: usize = 16;

pub(super) struct Liveness {
    ranges: Vec<Range<Point>>,
    /// Each variable's span of `ranges`, or `None` if it is resident.
    spans: Vec<Option<Range<u32>>>,
    /// How many values are resident for lack of budget.
    pub over_budget: usize,
}

struct Tracer<'program> {
    program: &'program Program,
    /// By node.
    reached: Vec<Visit>,
    /// The nodes that the variable being traced has reached, its own first.
    nodes: Vec<u32>,
    budget: usize,
}

/// The variable that last reached a node, and where its range ends there.
#[derive(Clone, Copy, Default)]
struct Visit {
    variable: Option<Variable>,
    end: Point,
}

impl Liveness {
    pub fn of(program: &Program) -> Self {
        let count = program.variables.len();
        let mut liveness = Self { ranges: Vec::with_capacity(count), spans: Vec::with_capacity(count), over_budget: 0 };
        let late = program.mentions.len().saturating_sub(EARLY_OPERANDS);
        let early = program.mentions.len() - late;
        let budget = (VISITS_PER_OPERAND * early + VISITS_PER_LATE_OPERAND * late).max(MIN_BUDGET);
        let mut tracer =
            Tracer { program, reached: vec![Visit::default(); program.nodes.len()], nodes: Vec::new(), budget };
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
        let start = definition.boundary();
        let home = program.node_of(definition.step);
        let least_end = start.max(2 * definition.step + 2);
        let uses = program.mentions_of(variable).filter(|mention| !mention.is_definition());
        let stays_home = program.nodes[home].points.contains(&(2 * program.last_mention(variable).step));
        if stays_home {
            let end = uses.map(Mention::boundary).fold(least_end, Point::max);
            if start < end {
                ranges.push(start..end);
            }
            return true;
        }
        self.nodes.clear();
        self.reach(variable, home, least_end);
        for mention in uses {
            self.reach(variable, program.node_of(mention.step), mention.boundary());
        }
        if self.nodes.len() > 1 && !(program.optimises && self.spread(variable)) {
            return false;
        }
        self.sort_nodes(variable);
        let first = ranges.len();
        for &node in &self.nodes {
            let from = if node as usize == home { start } else { program.nodes[node as usize].points.start };
            let end = self.reached[node as usize].end;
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
        let (low, high) = self.nodes.iter().fold((u32::MAX, 0), |(low, high), &node| (low.min(node), high.max(node)));
        if self.nodes.len() > 8 && (high - low) as usize <= 8 * self.nodes.len() {
            self.nodes.clear();
            self.nodes.extend((low..=high).filter(|&node| self.reached[node as usize].variable == Some(variable)));
        } else {
            self.nodes.sort_unstable();
        }
    }

    /// Makes the variable live out of the predecessors of each node but its own, which comes first in `nodes`.
    /// Returns false if the budget runs out.
    fn spread(&mut self, variable: Variable) -> bool {
        let mut next = 1;
        let mut allowance = self.budget.max(ALLOWANCE);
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
        let visit = &mut self.reached[node];
        if visit.variable == Some(variable) {
            visit.end = visit.end.max(end);
        } else {
            *visit = Visit { variable: Some(variable), end };
            self.nodes.push(node as u32);
        }
    }
}
