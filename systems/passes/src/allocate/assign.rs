//! Hands out registers, to the bundles that gain most for each point that they would hold one.

use std::collections::BinaryHeap;
use std::ops::Range;

use clew_engine::{Fault, Unit, UnitSet};
use smallvec::SmallVec;

use super::bundles::{Bundles, Demand, Ranges, copied_to};
use super::occupancy::Occupancy;
use super::program::{Point, Program, Role, Variable, slice};
use super::{last_resort, split};

/// How many registers one bundle may be split over before the rest of it stays in memory.
const MAX_SPLITS: u32 = 3;
/// Splitting costs a bundle's length, so one with fewer uses than this for each point isn't split again.
const MIN_DEMAND_TO_RESPLIT: f32 = 1.0 / 4000.0;
/// Added to each length, so that the shortest ranges aren't ranked by accident of a point or two.
const LENGTH_BIAS: f32 = 8.0;
/// How many of a bundle's hints count.
const MAX_HINTS: usize = 32;

/// A range in which a bundle is in a register. Pieces of one bundle overlap by at most a step's first point.
#[derive(Clone)]
pub(super) struct Piece {
    pub leader: Variable,
    pub range: Range<Point>,
    pub unit: Unit,
}

/// Where each bundle is. Outside its pieces it is in memory.
pub(super) struct Assignment {
    /// By leader: the register of a bundle that never leaves it.
    whole: Vec<Option<Unit>>,
    /// The pieces of the other bundles, ordered by leader and start.
    pieces: Vec<Piece>,
    /// By leader: its span of `pieces`.
    spans: Vec<Range<u32>>,
    pub occupancy: Occupancy,
    /// The registers that cost nothing more to use.
    pub paid_for: UnitSet,
}

impl Assignment {
    #[inline]
    pub fn is_whole(&self, leader: Variable) -> bool {
        self.whole[leader.index()].is_some()
    }

    fn pieces(&self, leader: Variable) -> &[Piece] {
        slice(&self.pieces, &self.spans[leader.index()])
    }

    /// In order: the pieces that reach into `range`, and perhaps two before it.
    pub fn pieces_near(&self, leader: Variable, range: Range<Point>) -> impl Iterator<Item = &Piece> {
        let pieces = self.pieces(leader);
        let first = pieces.partition_point(|piece| piece.range.start <= range.start).saturating_sub(2);
        pieces[first..].iter().take_while(move |piece| piece.range.start < range.end)
    }

    #[inline]
    pub fn unit_at(&self, leader: Variable, point: Point) -> Option<Unit> {
        self.whole[leader.index()].or_else(|| {
            let pieces = self.pieces(leader);
            let started = &pieces[..pieces.partition_point(|piece| piece.range.start <= point)];
            started.iter().rev().take(2).find(|piece| point < piece.range.end).map(|piece| piece.unit)
        })
    }
}

/// The state of the search.
pub(super) struct Assigner<'program> {
    pub program: &'program Program,
    pub bundles: &'program Bundles,
    pub occupancy: Occupancy,
    /// Registers that bundles still to come have been hinted at, which others leave alone if they can.
    coveted: Occupancy,
    pub paid_for: UnitSet,
    pub whole: Vec<Option<Unit>>,
    pub pieces: Vec<Piece>,
    /// By leader: the register that it was last given.
    pub latest: Vec<Option<Unit>>,
    /// By leader: the bundles that it is copied to or from, each with what the copy costs.
    partners: Vec<SmallVec<[(Variable, f32); 2]>>,
    /// By leader: whether an operand wants it in a particular register.
    is_pinned: Vec<bool>,
    /// The required demands that nothing has met.
    pub unmet: Vec<(Variable, Demand)>,
}

/// What is left of a bundle that has been split.
struct Remainder {
    leader: Variable,
    ranges: Ranges,
    demands: Vec<Demand>,
    splits: u32,
}

impl Remainder {
    fn density(&self) -> f32 {
        weight_per_point(self.demands.iter().map(|demand| demand.weight).sum(), &self.ranges)
    }
}

fn weight_per_point(weight: f32, ranges: &[Range<Point>]) -> f32 {
    weight / (ranges.iter().map(|range| range.end - range.start).sum::<Point>() as f32 + LENGTH_BIAS)
}

/// A place in the queue: the densest comes first, and among equals the lowest id. It is one word, to sort quickly.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority(u64);

impl Priority {
    /// The id is a leader's index, or past those a remainder's.
    fn new(density: f32, id: usize) -> Self {
        Self(u64::from(density.to_bits()) << 32 | u64::from(!(id as u32)))
    }

    fn id(self) -> usize {
        !(self.0 as u32) as usize
    }
}

/// Finds a register for every operand that needs one. `occupancy` has the registers that are not to be had.
pub(super) fn assign(program: &Program, bundles: &Bundles, occupancy: Occupancy) -> Result<Assignment, Fault> {
    let count = program.variables.len();
    let mut assigner = Assigner {
        program,
        bundles,
        coveted: occupancy.blank(),
        occupancy,
        paid_for: !program.preserved,
        whole: vec![None; count],
        pieces: Vec::new(),
        latest: vec![None; count],
        partners: std::iter::repeat_with(SmallVec::new).take(count).collect(),
        is_pinned: vec![false; count],
        unmet: Vec::new(),
    };
    assigner.note_copies();
    assigner.place_by_priority();
    last_resort::meet_remaining_demands(&mut assigner)?;
    Ok(assigner.finish())
}

impl Assigner<'_> {
    /// Places the bundles, densest first. What is left of one that is split goes back into the queue.
    fn place_by_priority(&mut self) {
        let program = self.program;
        let first_remainder = program.variables.len();
        let mut queue: Vec<Priority> = program.all_variables().filter_map(|variable| self.admit(variable)).collect();
        queue.sort_unstable();
        let mut requeued = BinaryHeap::new();
        let mut remainders = Vec::<Option<Remainder>>::new();
        let mut splitter = split::Splitter::new(program);
        while let Some(next) = if requeued.peek() > queue.last() { requeued.pop() } else { queue.pop() } {
            let unplaced = match next.id().checked_sub(first_remainder) {
                None => self.place_bundle(Variable::new(next.id())),
                Some(index) => remainders[index].take().and_then(|remainder| self.place_remainder(remainder)),
            };
            if let Some(unplaced) = unplaced
                && let Some(rest) = self.split(&mut splitter, unplaced)
            {
                requeued.push(Priority::new(rest.density(), first_remainder + remainders.len()));
                remainders.push(Some(rest));
            }
        }
    }

    /// Makes partners of the bundles that are copied to one another.
    fn note_copies(&mut self) {
        let program = self.program;
        let implied = program.mentions.iter().filter_map(|mention| {
            let destination = copied_to(program, mention)?;
            Some((mention.variable, destination.variable, mention.step))
        });
        let stated = program.copies.iter().map(|&(from, to)| (from, to, program.definition(to).step));
        for (from, to, step) in implied.chain(stated) {
            let (from, to) = (self.bundles.leader(from), self.bundles.leader(to));
            if from != to && !program.facts(from).is_rematerialisable {
                self.partners[from.index()].push((to, program.weight_of(step)));
                self.partners[to.index()].push((from, program.weight_of(step)));
            }
        }
    }

    /// The priority of a variable that leads a bundle with a use for a register.
    fn admit(&mut self, leader: Variable) -> Option<Priority> {
        let program = self.program;
        let bundles = self.bundles;
        if bundles.is_resident(leader) {
            self.give_up(leader, bundles.demands(program, leader));
        }
        let ranges = bundles.ranges(leader);
        if ranges.is_empty() {
            return None;
        }
        let mut weight = 0.0;
        let mut hint = None;
        for mention in bundles.mentions(program, leader) {
            weight += bundles.demand(program, mention).map_or(0.0, |demand| demand.weight);
            if let Role::FixedUse(unit) | Role::FixedDefinition(unit) = mention.role {
                hint = hint.or(Some(unit));
            }
        }
        self.is_pinned[leader.index()] = hint.is_some();
        if weight == 0.0 && program.facts(leader).is_rematerialisable {
            return None;
        }
        if let Some(unit) = hint.filter(|&unit| !self.occupancy.during_all(ranges).contains(unit)) {
            for range in ranges {
                self.coveted.take(range.clone(), unit);
            }
        }
        Some(Priority::new(weight_per_point(weight, ranges), leader.index()))
    }

    /// Gives a whole bundle one register, or else returns all of it.
    fn place_bundle(&mut self, leader: Variable) -> Option<Remainder> {
        let ranges = self.bundles.ranges(leader);
        if let Some(unit) = self.choose(leader, ranges) {
            self.whole[leader.index()] = Some(unit);
            self.occupy(leader, ranges, unit);
            return None;
        }
        let is_inside = |demand: &Demand| {
            ranges
                .get(ranges.partition_point(|range| range.end < demand.end))
                .is_some_and(|range| range.start <= demand.start)
        };
        let mut demands: Vec<Demand> = self.bundles.demands(self.program, leader).filter(is_inside).collect();
        demands.sort_by_key(|demand| (demand.start, !demand.is_definition, demand.end));
        Some(Remainder { leader, ranges: ranges.into(), demands, splits: 0 })
    }

    /// Gives all that is left of a bundle a register that costs nothing more, or else returns it.
    fn place_remainder(&mut self, remainder: Remainder) -> Option<Remainder> {
        // Moving a constant between registers is no better than making it again.
        let is_constant = self.program.facts(remainder.leader).is_rematerialisable;
        match self.choose(remainder.leader, &remainder.ranges) {
            Some(unit) if !is_constant && self.paid_for.contains(unit) => {
                self.occupy_in_pieces(remainder.leader, &remainder.ranges, unit);
                None
            }
            _ => Some(remainder),
        }
    }

    /// Gives a register to the part of a bundle that gains most, and returns the rest if it may try again.
    fn split(&mut self, splitter: &mut split::Splitter, mut rest: Remainder) -> Option<Remainder> {
        let may_split = self.program.optimises && rest.splits < MAX_SPLITS;
        if may_split && let Some((unit, taken)) = splitter.best_region(self, rest.leader, &rest.ranges, &rest.demands) {
            self.occupy_in_pieces(rest.leader, &taken, unit);
            split::subtract(&mut rest.ranges, &mut rest.demands, &taken);
            rest.splits += 1;
            if rest.density() >= MIN_DEMAND_TO_RESPLIT {
                return Some(rest);
            }
        }
        self.give_up(rest.leader, rest.demands.into_iter());
        None
    }

    /// Leaves a bundle in memory, and its required demands to the last resort.
    fn give_up(&mut self, leader: Variable, demands: impl Iterator<Item = Demand>) {
        self.unmet.extend(demands.filter(|demand| demand.is_required).map(|demand| (leader, demand)));
    }

    /// The best register that is free throughout `ranges`.
    fn choose(&self, leader: Variable, ranges: &[Range<Point>]) -> Option<Unit> {
        let class = self.program.class(leader);
        let free = class.units & !self.occupancy.during_all(ranges);
        if free.is_empty() {
            return None;
        }
        self.hinted(leader, free).or_else(|| {
            let first = |set: UnitSet| class.order.iter().copied().find(|&unit| set.contains(unit));
            let cheap = free & self.paid_for;
            first(cheap & !self.coveted.during_all(ranges)).or_else(|| first(cheap)).or_else(|| first(free))
        })
    }

    /// The register among `free` that saves the most copying.
    #[inline]
    pub fn hinted(&self, leader: Variable, free: UnitSet) -> Option<Unit> {
        let is_pinned = self.is_pinned[leader.index()] || self.bundles.is_resident(leader);
        let has_hints = is_pinned || !self.partners[leader.index()].is_empty();
        if has_hints { self.best_hint(leader, free) } else { None }
    }

    fn best_hint(&self, leader: Variable, free: UnitSet) -> Option<Unit> {
        let fixed =
            self.bundles.mentions(self.program, leader).take(MAX_HINTS).filter_map(|mention| match mention.role {
                Role::FixedUse(unit) | Role::FixedDefinition(unit) => {
                    Some((unit, self.program.weight_of(mention.step)))
                }
                _ => None,
            });
        let partners = self.partners[leader.index()].iter().take(MAX_HINTS);
        let placed = partners.filter_map(|&(partner, weight)| Some((self.latest[partner.index()]?, weight)));
        let mut savings = SmallVec::<[(Unit, f32); 4]>::new();
        for (unit, weight) in fixed.chain(placed).filter(|&(unit, _)| free.contains(unit)) {
            match savings.iter_mut().find(|(known, _)| *known == unit) {
                Some((_, saving)) => *saving += weight,
                None => savings.push((unit, weight)),
            }
        }
        savings.into_iter().max_by(|(_, first), (_, second)| first.total_cmp(second)).map(|(unit, _)| unit)
    }

    fn occupy(&mut self, leader: Variable, ranges: &[Range<Point>], unit: Unit) {
        for range in ranges {
            self.occupancy.take(range.clone(), unit);
        }
        self.paid_for.insert(unit);
        self.latest[leader.index()] = Some(unit);
    }

    pub fn occupy_in_pieces(&mut self, leader: Variable, ranges: &[Range<Point>], unit: Unit) {
        self.occupy(leader, ranges, unit);
        self.pieces.extend(ranges.iter().map(|range| Piece { leader, range: range.clone(), unit }));
    }

    fn finish(mut self) -> Assignment {
        self.pieces.retain(|piece| !piece.range.is_empty());
        self.pieces.sort_by_key(|piece| (piece.leader, piece.range.start, std::cmp::Reverse(piece.range.end)));
        // What is left around a piece for one use has no gap, and may have got a register that serves that use too.
        self.pieces.dedup_by(|inner, outer| inner.leader == outer.leader && inner.range.end <= outer.range.end);
        let mut spans = vec![0..0; self.whole.len()];
        let mut start = 0;
        for group in self.pieces.chunk_by(|first, second| first.leader == second.leader) {
            spans[group[0].leader.index()] = start..start + group.len() as u32;
            start += group.len() as u32;
        }
        Assignment { whole: self.whole, pieces: self.pieces, spans, occupancy: self.occupancy, paid_for: self.paid_for }
    }
}
