//! Bundles: values that are never live together and would rather share a register and a slot, because a jump or a
//! two-address instruction copies one to another.

use std::ops::Range;

use smallvec::SmallVec;

use super::liveness::Liveness;
use super::program::{Mention, Point, Program, Role, Variable};

/// Beyond this many ranges a bundle grows only at its end, which keeps joining linear.
const MAX_INTERLEAVED_RANGES: usize = 4096;
/// Up to this many ranges are put into another bundle one by one, which is quicker than merging the two.
const MAX_INSERTED_RANGES: usize = 4;

pub(super) type Ranges = SmallVec<[Range<Point>; 2]>;

/// A bundle is named by one of its members.
pub(super) struct Bundles {
    leaders: Vec<Variable>,
    /// The members of each bundle form a ring.
    next_members: Vec<Variable>,
    /// By leader: in order and apart.
    ranges: Vec<Ranges>,
    is_resident: Vec<bool>,
}

/// A point at which a bundle gains from being in a register.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub start: Point,
    pub end: Point,
    /// What it costs to be in memory here.
    pub weight: f32,
    pub is_required: bool,
    /// Whether the value starts here, so that it needn't be loaded.
    pub is_definition: bool,
}

/// Exchanges the inputs of commutative two-address instructions where that saves the copy, then lets each tied
/// input that dies end before its result starts.
pub(super) fn settle_ties(program: &mut Program, liveness: &mut Liveness) {
    for index in 0..program.mentions.len() {
        let tied = program.mentions[index];
        let Role::Tied { result, is_commutative } = tied.role else { continue };
        let is_next_input = |other: &Mention| {
            other.entity == tied.entity
                && other.operand == tied.operand + 1
                && matches!(other.role, Role::Use | Role::Foldable)
        };
        let mut source = index;
        if is_commutative
            && let Some(&other) = program.mentions.get(index + 1)
            && is_next_input(&other)
            && is_better_source(program, liveness, &other, &tied)
        {
            program.mentions[index] = Mention { variable: tied.variable, ..other };
            program.mentions[index + 1] =
                Mention { variable: other.variable, role: Role::Tied { result, is_commutative: false }, ..tied };
            source = index + 1;
        }
        let variable = program.mentions[source].variable;
        let mut same_step = program.mentions[result as usize..].iter().take_while(|mention| mention.step == tied.step);
        if !same_step.any(|mention| mention.variable == variable && matches!(mention.role, Role::Use | Role::Foldable))
        {
            liveness.end_before(variable, tied.step);
        }
    }
}

/// Whether the result had better take the register of `candidate`: it dies here, or it comes round a loop.
fn is_better_source(program: &Program, liveness: &Liveness, candidate: &Mention, current: &Mention) -> bool {
    let dies = |mention: &Mention| liveness.dies_at(mention.variable, mention.step);
    let is_parameter = |mention: &Mention| program.definition(mention.variable).role == Role::Parameter;
    dies(candidate) && (!dies(current) || is_parameter(candidate) && !is_parameter(current))
}

impl Bundles {
    pub fn of(program: &Program, liveness: &Liveness) -> Self {
        let own_ranges = |variable| match liveness.ranges(variable) {
            [only] if !only.is_empty() => Ranges::from_buf_and_len([only.clone(), 0..0], 1),
            ranges => ranges.iter().filter(|range| !range.is_empty()).cloned().collect(),
        };
        let mut bundles = Self {
            leaders: program.all_variables().collect(),
            next_members: program.all_variables().collect(),
            ranges: program.all_variables().map(own_ranges).collect(),
            is_resident: program.all_variables().map(|variable| liveness.is_resident(variable)).collect(),
        };
        if !program.returns_twice {
            bundles.join_along_copies(program);
        }
        for variable in program.all_variables() {
            bundles.leaders[variable.index()] = bundles.find(variable);
        }
        bundles
    }

    /// Joins the two ends of each copy that can share a register, the busiest copy first.
    fn join_along_copies(&mut self, program: &Program) {
        let mut copies = Vec::<(f32, Variable, Variable)>::new();
        // By variable: the index of its latest copy. Edges that pass it to one parameter count together.
        let mut latest = vec![u32::MAX; program.variables.len()];
        for mention in &program.mentions {
            let Some(destination) = copied_to(program, mention) else { continue };
            let (weight, latest) = (program.weight_of(mention.step), &mut latest[mention.variable.index()]);
            match copies.get_mut(*latest as usize) {
                Some((total, _, same)) if *same == destination.variable => *total += weight,
                _ => {
                    *latest = copies.len() as u32;
                    copies.push((weight, mention.variable, destination.variable));
                }
            }
        }
        // Weights are positive, so their bits are in order.
        copies.sort_by_key(|(weight, ..)| !weight.to_bits());
        for (_, source, destination) in copies {
            let may_join = |variable| !self.is_resident(variable) && !program.facts(variable).is_rematerialisable;
            let have_one_class = || program.class(source).units == program.class(destination).units;
            if may_join(source) && may_join(destination) && have_one_class() {
                self.try_join(source, destination);
            }
        }
    }

    #[inline]
    pub fn leader(&self, variable: Variable) -> Variable {
        self.leaders[variable.index()]
    }

    #[inline]
    pub fn ranges(&self, leader: Variable) -> &[Range<Point>] {
        &self.ranges[leader.index()]
    }

    pub fn is_resident(&self, leader: Variable) -> bool {
        self.is_resident[leader.index()]
    }

    pub fn members(&self, leader: Variable) -> impl Iterator<Item = Variable> {
        std::iter::successors(Some(leader), move |member| {
            Some(self.next_members[member.index()]).filter(|&next| next != leader)
        })
    }

    pub fn mentions<'program>(
        &'program self,
        program: &'program Program,
        leader: Variable,
    ) -> impl Iterator<Item = &'program Mention> {
        self.members(leader).flat_map(|member| program.mentions_of(member))
    }

    /// In no particular order.
    pub fn demands<'program>(
        &'program self,
        program: &'program Program,
        leader: Variable,
    ) -> impl Iterator<Item = Demand> + 'program {
        self.mentions(program, leader).filter_map(|mention| self.demand(program, mention))
    }

    /// What one operand gains from a register, if anything.
    #[inline]
    pub fn demand(&self, program: &Program, mention: &Mention) -> Option<Demand> {
        let is_constant = program.facts(mention.variable).is_rematerialisable;
        // Offsets from the step's first point, and the share of an instruction that being in memory costs.
        let (start, end, share, is_required) = match mention.role {
            Role::Use | Role::Foldable if is_constant => (0, 1, 0.5, true),
            Role::Definition if is_constant => (1, 2, 0.0, false),
            Role::Tied { .. } | Role::FixedUse(_) | Role::Argument if is_constant => return None,
            Role::Use => (0, 1, 1.0, true),
            Role::Foldable => (0, 1, 0.7, false),
            Role::Definition => (1, 2, 1.0, true),
            Role::EarlyDefinition => (0, 2, 1.0, true),
            Role::FixedDefinition(_) => (2, 3, 1.0, false),
            Role::Tied { .. } | Role::FixedUse(_) => (-1, 0, 0.8, false),
            Role::Argument if self.leader(program.parameter_for(mention).variable) != self.leader(mention.variable) => {
                (1, 2, 0.8, false)
            }
            Role::Argument | Role::Parameter | Role::Recorded { .. } => return None,
        };
        let point = |offset| (2 * mention.step).wrapping_add_signed(offset);
        let weight = share * program.weight_at(point(0));
        Some(Demand {
            start: point(start),
            end: point(end),
            weight,
            is_required,
            is_definition: mention.is_definition(),
        })
    }

    /// The leader of a variable while bundles are still being joined. It halves the path there, as union-find does.
    fn find(&mut self, mut variable: Variable) -> Variable {
        while self.leader(variable) != variable {
            self.leaders[variable.index()] = self.leader(self.leader(variable));
            variable = self.leader(variable);
        }
        variable
    }

    /// Joins the bundles of two variables, unless they are ever live together.
    fn try_join(&mut self, first: Variable, second: Variable) {
        let mut large = self.find(first);
        let mut small = self.find(second);
        if self.ranges(large).len() < self.ranges(small).len() {
            (large, small) = (small, large);
        }
        let ours = self.ranges(large);
        let theirs = self.ranges(small);
        let place = |range: &Range<Point>| ours.partition_point(|other| other.end <= range.start);
        let kept = theirs.first().map_or(ours.len(), place);
        let overlaps = |range: &Range<Point>| ours.get(place(range)).is_some_and(|other| other.start < range.end);
        if large == small || ours.len() - kept > MAX_INTERLEAVED_RANGES || theirs.iter().any(overlaps) {
            return;
        }
        let mut tail = std::mem::take(&mut self.ranges[small.index()]);
        let ranges = &mut self.ranges[large.index()];
        if tail.len() <= MAX_INSERTED_RANGES {
            tail.into_iter().for_each(|range| insert(ranges, range));
        } else {
            tail.extend(ranges.drain(kept..));
            tail.sort_by_key(|range| range.start);
            tail.into_iter().for_each(|range| append(ranges, range));
        }
        self.leaders[small.index()] = large;
        self.next_members.swap(large.index(), small.index());
    }
}

/// The definition that a use is copied to, if it is.
pub(super) fn copied_to<'program>(program: &'program Program, mention: &Mention) -> Option<&'program Mention> {
    match mention.role {
        Role::Tied { result, .. } => Some(&program.mentions[result as usize]),
        Role::Argument => Some(program.parameter_for(mention)),
        _ => None,
    }
}

/// Adds a range that starts no earlier than the last, joining the two if they touch.
#[inline]
pub(super) fn append(ranges: &mut Ranges, range: Range<Point>) {
    match ranges.last_mut() {
        Some(last) if last.end >= range.start => last.end = last.end.max(range.end),
        _ if range.is_empty() => {}
        _ => ranges.push(range),
    }
}

/// Adds a range that overlaps none, joining it to those that it touches.
fn insert(ranges: &mut Ranges, mut range: Range<Point>) {
    let place = ranges.partition_point(|other| other.end <= range.start);
    if ranges.get(place).is_some_and(|next| next.start == range.end) {
        range.end = ranges.remove(place).end;
    }
    match ranges[..place].last_mut() {
        Some(previous) if previous.end == range.start => previous.end = range.end,
        _ => ranges.insert(place, range),
    }
}
