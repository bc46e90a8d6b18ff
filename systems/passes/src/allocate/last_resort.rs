//! Registers for the uses and definitions that can't do without one, of bundles that are otherwise in memory.
//!
//! They are taken in order of position, and a piece only ever grows backwards to join the one before, so nothing
//! here stands in the way of what comes later. If no register is free, a bundle that the instruction doesn't need
//! gives its own up until its next use in the block.

use std::ops::Range;

use clew_engine::{Fault, Unit, UnitSet};
use clew_machine::RegisterClass;
use rustc_hash::FxHashMap;

use super::assign::{Assigner, Piece};
use super::bundles::Demand;
use super::program::{Point, Variable, step_end, step_start};

pub(super) fn meet_remaining_demands(assigner: &mut Assigner) -> Result<(), Fault> {
    let mut unmet = std::mem::take(&mut assigner.unmet);
    // Longer demands first within a step, since they are harder to place.
    unmet.sort_by_key(|(leader, demand)| (demand.start / 2, demand.start + 2 - demand.end, demand.start, *leader));
    let mut sweep = Sweep {
        first_own_piece: assigner.pieces.len(),
        was_split: assigner.latest.iter().map(Option::is_some).collect(),
        demoted: FxHashMap::default(),
        assigner,
        previous: FxHashMap::default(),
        last_used: [0; Unit::TRACKED],
        holders: None,
        needs: FxHashMap::default(),
    };
    for (leader, demand) in unmet {
        sweep.meet(leader, demand)?;
    }
    Ok(())
}

struct Sweep<'assigner, 'program> {
    assigner: &'assigner mut Assigner<'program>,
    first_own_piece: usize,
    /// By leader: whether it had a piece before this sweep.
    was_split: Vec<bool>,
    /// Where the pieces start of each bundle that was assigned whole until it was evicted.
    demoted: FxHashMap<Variable, usize>,
    /// The last piece that this sweep gave each bundle.
    previous: FxHashMap<Variable, usize>,
    /// By register: where this sweep last had it in use.
    last_used: [Point; Unit::TRACKED],
    /// For each register, who was given it before this sweep, last first. Built at the first eviction.
    holders: Option<Vec<Vec<Holder>>>,
    /// The required demands of bundles that were considered for eviction, in order.
    needs: FxHashMap<Variable, Vec<Range<Point>>>,
}

/// A bundle that has a register for a range.
struct Holder {
    leader: Variable,
    range: Range<Point>,
    /// Its index in `Assigner::pieces`, unless the bundle was assigned whole.
    piece: Option<usize>,
}

impl Sweep<'_, '_> {
    fn meet(&mut self, leader: Variable, demand: Demand) -> Result<(), Fault> {
        if self.extend_previous(leader, &demand) {
            return Ok(());
        }
        let range = demand.start..demand.end;
        let class = self.assigner.program.class(leader);
        let unit = self.free_register(class, &range).or_else(|| self.evict(class.units, &range));
        let unit = unit.ok_or_else(|| Fault::internal("an instruction needs more registers than there are"))?;
        self.last_used[unit.index()] = demand.end;
        self.previous.insert(leader, self.assigner.pieces.len());
        self.assigner.occupy_in_pieces(leader, &[range], unit);
        Ok(())
    }

    /// Of the free registers, the one that has rested longest leaves the other bundles the best chance to keep theirs.
    fn free_register(&self, class: &RegisterClass, range: &Range<Point>) -> Option<Unit> {
        let free = class.units & !self.assigner.occupancy.during(range.clone());
        let most_rested = |set: UnitSet| {
            let units = class.order.iter().copied().filter(|&unit| set.contains(unit));
            units.min_by_key(|unit| self.last_used[unit.index()])
        };
        most_rested(free & self.assigner.paid_for).or_else(|| most_rested(free))
    }

    /// Meets a demand with the piece that its bundle got last, if that covers it or can grow to.
    fn extend_previous(&mut self, leader: Variable, demand: &Demand) -> bool {
        let assigner = &mut *self.assigner;
        let Some(&index) = self.previous.get(&leader) else { return false };
        let Piece { range, unit, .. } = assigner.pieces[index].clone();
        if range.start <= demand.start && demand.end <= range.end {
            return true;
        }
        let ranges = assigner.bundles.ranges(leader);
        let is_continuous = assigner.bundles.is_resident(leader)
            || ranges[ranges.partition_point(|live| live.end < demand.end)].start <= range.start;
        // A bundle with other pieces may have one in between.
        let is_alone = !self.was_split[leader.index()];
        let joins = is_continuous
            && is_alone
            && range.start <= demand.start
            && assigner.program.node_at(range.start) == assigner.program.node_at(demand.start)
            && !assigner.occupancy.during(range.end..demand.end).contains(unit);
        if joins {
            assigner.occupancy.take(range.end..demand.end, unit);
            assigner.pieces[index].range.end = demand.end;
            self.last_used[unit.index()] = demand.end;
        }
        joins
    }

    /// Frees one of `units` for `range`: the one whose holder can spare it longest.
    fn evict(&mut self, units: UnitSet, range: &Range<Point>) -> Option<Unit> {
        let mut holders = self.holders.take().unwrap_or_else(|| self.find_holders());
        let step = step_start(range.start)..step_end(range.start);
        let mut best: Option<(Unit, Range<Point>)> = None;
        for unit in units.iter() {
            let stack = &mut holders[unit.index()];
            while stack.pop_if(|holder| holder.range.end <= step.start).is_some() {}
            if let Some(holder) = stack.last()
                && holder.range.start <= range.start
                && range.end <= holder.range.end
                && let Some(hole) = self.idle_around(holder, &step)
                && best.as_ref().is_none_or(|(_, longest)| hole.end > longest.end)
            {
                best = Some((unit, hole));
            }
        }
        if let Some((unit, hole)) = &best {
            self.punch(&mut holders, *unit, hole.clone());
        }
        self.holders = Some(holders);
        best.map(|(unit, _)| unit)
    }

    /// The stretch of the block around `step` in which the holder doesn't need its register, if it doesn't there.
    fn idle_around(&mut self, holder: &Holder, step: &Range<Point>) -> Option<Range<Point>> {
        let program = self.assigner.program;
        let bundles = self.assigner.bundles;
        let needs = self.needs.entry(holder.leader).or_insert_with(|| {
            let required = bundles.demands(program, holder.leader).filter(|demand| demand.is_required);
            let mut needs: Vec<_> = required.map(|demand| demand.start..demand.end).collect();
            needs.sort_by_key(|need| (need.start, need.end));
            needs
        });
        let (earlier, later) = needs.split_at(needs.partition_point(|need| need.start < step.start));
        let points = &program.nodes[program.node_at(step.start)].points;
        let start = earlier.last().map_or(0, |need| step_end(need.start)).max(points.start + 2);
        let end = later.first().map_or(Point::MAX, |need| step_start(need.start)).min((points.end - 2).max(step.end));
        (step.end <= end).then(|| start.max(holder.range.start)..end.min(holder.range.end))
    }

    /// Takes a register from its present holder for the length of `hole`.
    fn punch(&mut self, holders: &mut [Vec<Holder>], unit: Unit, hole: Range<Point>) {
        let assigner = &mut *self.assigner;
        let Some(holder) = holders[unit.index()].last_mut() else { return };
        let leader = holder.leader;
        if let Some(whole) = assigner.whole[leader.index()].take() {
            let ranges = assigner.bundles.ranges(leader);
            self.demoted.insert(leader, assigner.pieces.len());
            assigner.pieces.extend(ranges.iter().map(|range| Piece { leader, range: range.clone(), unit: whole }));
        }
        let among_ranges = || assigner.bundles.ranges(leader).partition_point(|range| range.end <= holder.range.start);
        let index = holder.piece.unwrap_or_else(|| self.demoted[&leader] + among_ranges());
        assigner.pieces.push(Piece { leader, range: holder.range.start..hole.start, unit });
        holder.range.start = hole.end;
        holder.piece = Some(index);
        assigner.pieces[index].range.start = hole.end;
        assigner.occupancy.release(hole, unit);
    }

    fn find_holders(&self) -> Vec<Vec<Holder>> {
        let assigner = &*self.assigner;
        let mut holders: Vec<Vec<Holder>> = (0..Unit::TRACKED).map(|_| Vec::new()).collect();
        for (index, piece) in assigner.pieces[..self.first_own_piece].iter().enumerate() {
            holders[piece.unit.index()].push(Holder {
                leader: piece.leader,
                range: piece.range.clone(),
                piece: Some(index),
            });
        }
        for leader in assigner.program.all_variables() {
            let Some(unit) = assigner.whole[leader.index()] else { continue };
            let ranges = assigner.bundles.ranges(leader).iter();
            holders[unit.index()].extend(ranges.map(|range| Holder { leader, range: range.clone(), piece: None }));
        }
        for stack in &mut holders {
            stack.sort_unstable_by_key(|holder| std::cmp::Reverse(holder.range.start));
        }
        holders
    }
}
