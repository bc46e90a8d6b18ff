//! The copies, spills and reloads that an assignment needs.
//!
//! A value that spends time in memory is stored either once after its definition or each time it leaves a register,
//! whichever is expected to run less.

use std::ops::Range;

use clew_engine::Unit;

use super::assign::Assignment;
use super::bundles::Bundles;
use super::liveness::Liveness;
use super::program::{Mention, Point, Program, Role, Variable};

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Register(Unit),
    /// The slot of the bundle with this leader; for a rematerialisable value, nowhere.
    Memory(Variable),
}

/// Where moves go. All those of one site happen at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Site {
    /// Before a step.
    Gap(u32),
    Edge {
        from: u32,
        to: u32,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub site: Site,
    pub variable: Variable,
    pub from: Home,
    pub to: Home,
}

struct Planner<'allocation> {
    program: &'allocation Program,
    bundles: &'allocation Bundles,
    assignment: &'allocation Assignment,
    moves: Vec<Move>,
    /// Stores that are needed only if their value isn't stored after its definition.
    exits: Vec<Move>,
    /// By variable: the cost of those.
    exit_costs: Vec<f32>,
}

/// Every move, ordered by site.
pub(super) fn plan(program: &Program, liveness: &Liveness, bundles: &Bundles, assignment: &Assignment) -> Vec<Move> {
    let exit_costs = vec![0.0; program.variables.len()];
    let mut planner = Planner { program, bundles, assignment, moves: Vec::new(), exits: Vec::new(), exit_costs };
    for mention in &program.mentions {
        planner.serve(mention);
    }
    for variable in program.all_variables().filter(|&variable| !assignment.is_whole(bundles.leader(variable))) {
        if liveness.is_resident(variable) {
            planner.exit_costs[variable.index()] = f32::INFINITY;
            planner.cross_pieces(variable, program.definition(variable).boundary()..Point::MAX);
        }
        for range in liveness.ranges(variable).iter().filter(|range| !range.is_empty()) {
            planner.cross_pieces(variable, range.clone());
            planner.cross_edges(variable, range.clone(), liveness.ranges(variable));
        }
    }
    planner.place_stores();
    planner.moves.sort_by_key(|planned| planned.site);
    planner.moves
}

impl Planner<'_> {
    #[inline]
    fn home(&self, variable: Variable, point: Point) -> Home {
        let leader = self.bundles.leader(variable);
        self.assignment.unit_at(leader, point).map_or(Home::Memory(leader), Home::Register)
    }

    /// Where a value is as the gap before `step` begins.
    #[inline]
    fn home_before(&self, variable: Variable, step: u32) -> Home {
        match self.program.definition(variable) {
            &Mention { role: Role::FixedDefinition(unit), step: defined, .. } if defined + 1 == step => {
                Home::Register(unit)
            }
            _ => self.home(variable, 2 * step - 1),
        }
    }

    /// Plans a move that costs `weight`. A store to the variable's own slot waits for [`Self::place_stores`].
    #[inline]
    fn add(&mut self, site: Site, weight: f32, variable: Variable, from: Home, to: Home) {
        let planned = Move { site, variable, from, to };
        if from == to {
            return;
        }
        if to != Home::Memory(self.bundles.leader(variable)) {
            self.moves.push(planned);
        } else if !self.program.facts(variable).is_rematerialisable {
            self.exit_costs[variable.index()] += weight;
            self.exits.push(planned);
        }
    }

    fn add_in_gap(&mut self, step: u32, variable: Variable, to: Home) {
        self.add(Site::Gap(step), self.program.weight_of(step), variable, self.home_before(variable, step), to);
    }

    /// The move that an operand asks for.
    #[inline]
    fn serve(&mut self, mention: &Mention) {
        let program = self.program;
        let Mention { variable, step, .. } = *mention;
        match mention.role {
            Role::FixedUse(unit) => self.add_in_gap(step, variable, Home::Register(unit)),
            Role::Tied { result, .. } => {
                self.add_in_gap(step, variable, self.home(program.mentions[result as usize].variable, 2 * step))
            }
            Role::FixedDefinition(_) if self.is_live_at(variable, 2 * step + 2) => {
                self.add_in_gap(step + 1, variable, self.home(variable, 2 * step + 2))
            }
            Role::Recorded { needs_slot: true } => {
                self.add_in_gap(step, variable, Home::Memory(self.bundles.leader(variable)))
            }
            Role::Argument => {
                let parameter = program.parameter_for(mention);
                let site =
                    Site::Edge { from: program.node_of(step) as u32, to: program.node_of(parameter.step) as u32 };
                let from = self.home(variable, 2 * step + 1);
                let to = self.home(parameter.variable, 2 * parameter.step);
                self.add(site, program.weight_of(step), variable, from, to);
            }
            _ => {}
        }
    }

    /// Whether a value that was just defined outlives the gap that ends at `point`.
    fn is_live_at(&self, variable: Variable, point: Point) -> bool {
        let outlives = |mention: &Mention| match mention.role {
            Role::Tied { .. } | Role::FixedUse(_) | Role::Recorded { needs_slot: true } => 2 * mention.step > point,
            _ => !mention.is_definition(),
        };
        self.program.mentions_of(variable).any(outlives)
    }

    /// The moves where pieces start and end inside a block.
    fn cross_pieces(&mut self, variable: Variable, range: Range<Point>) {
        let program = self.program;
        let leader = self.bundles.leader(variable);
        let is_inside = |point| range.start < point && point < range.end && !program.is_block_boundary(point);
        for piece in self.assignment.pieces_near(leader, range.clone()) {
            if is_inside(piece.range.start) {
                self.add_in_gap(piece.range.start / 2, variable, Home::Register(piece.unit));
            }
            if is_inside(piece.range.end) && self.assignment.unit_at(leader, piece.range.end).is_none() {
                self.add_in_gap(piece.range.end / 2, variable, Home::Memory(leader));
            }
        }
    }

    /// The moves on the edges of the blocks in `range`, which is one of the variable's `ranges`. Only a block that a
    /// piece touches can have any.
    fn cross_edges(&mut self, variable: Variable, range: Range<Point>, ranges: &[Range<Point>]) {
        let program = self.program;
        let defined_in = program.node_of(program.definition(variable).step);
        let is_live_in = |node: usize| {
            let start = program.nodes[node].points.start;
            let next = ranges.get(ranges.partition_point(|range| range.end <= start));
            node != defined_in && next.is_some_and(|range| range.start <= start)
        };
        let mut next_node = program.node_at(range.start);
        for piece in self.assignment.pieces_near(self.bundles.leader(variable), range.clone()) {
            let end_node = program.node_at(piece.range.end.min(range.end) - 1) + 1;
            for node in next_node.max(program.node_at(piece.range.start))..end_node {
                let to = self.home(variable, program.nodes[node].points.start);
                if node != defined_in && matches!(to, Home::Register(_)) {
                    for edge in program.predecessors(node) {
                        self.add_on_edge(variable, (edge.node as usize, node), edge.weight, to);
                    }
                }
                for edge in program.successors(node) {
                    let to = self.home(variable, program.nodes[edge.node as usize].points.start);
                    if matches!(to, Home::Memory(_)) && is_live_in(edge.node as usize) {
                        self.add_on_edge(variable, (node, edge.node as usize), edge.weight, to);
                    }
                }
            }
            next_node = next_node.max(end_node);
        }
    }

    #[inline]
    fn add_on_edge(&mut self, variable: Variable, (source, target): (usize, usize), weight: f32, to: Home) {
        let from = self.home(variable, self.program.departure(source, target));
        self.add(Site::Edge { from: source as u32, to: target as u32 }, weight, variable, from, to);
    }

    /// Chooses for each variable between one store after its definition and those at its exits.
    fn place_stores(&mut self) {
        let mut is_stored_once = vec![false; self.exit_costs.len()];
        for variable in self.program.all_variables().filter(|&variable| self.exit_costs[variable.index()] > 0.0) {
            let definition = self.program.definition(variable);
            let from = self.home_before(variable, definition.step + 1);
            let to = Home::Memory(self.bundles.leader(variable));
            let starts_in_memory = from == to
                || self.is_live_at(variable, 2 * definition.step + 2)
                    && self.home(variable, 2 * definition.step + 2) == to;
            if starts_in_memory || self.exit_costs[variable.index()] >= self.program.weight_of(definition.step) {
                is_stored_once[variable.index()] = true;
                if from != to && !self.program.facts(variable).is_rematerialisable {
                    self.moves.push(Move { site: Site::Gap(definition.step + 1), variable, from, to });
                }
            }
        }
        self.moves.extend(self.exits.iter().filter(|exit| !is_stored_once[exit.variable.index()]));
    }
}
