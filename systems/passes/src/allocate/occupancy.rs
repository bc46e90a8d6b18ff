//! Which registers are taken at each point. One query answers for all registers at once.

use std::ops::Range;

use clew_engine::{Unit, UnitSet};

use super::program::Point;

/// How many entries of one level the next sums up.
const FAN_OUT: usize = 16;

/// A set of registers for each point, under levels of unions, so that a query costs the logarithm of its length.
pub(super) struct Occupancy {
    levels: Vec<Vec<UnitSet>>,
}

impl Occupancy {
    pub fn new(points: Vec<UnitSet>) -> Self {
        let mut levels = vec![points];
        while let Some(top) = levels.last().filter(|top| top.len() > FAN_OUT) {
            levels.push(top.chunks(FAN_OUT).map(union).collect());
        }
        Self { levels }
    }

    /// An empty occupancy of the same length.
    pub fn blank(&self) -> Self {
        Self { levels: self.levels.iter().map(|level| vec![UnitSet::EMPTY; level.len()]).collect() }
    }

    #[inline]
    pub fn at(&self, point: Point) -> UnitSet {
        self.levels[0][point as usize]
    }

    /// The registers that are taken anywhere in a range.
    #[inline]
    pub fn during(&self, range: Range<Point>) -> UnitSet {
        let mut start = range.start as usize;
        let mut end = range.end as usize;
        let mut taken = UnitSet::EMPTY;
        for level in &self.levels {
            if end <= start + 2 * FAN_OUT {
                return taken | union(&level[start..end.max(start)]);
            }
            let inner_start = start.div_ceil(FAN_OUT);
            let inner_end = end / FAN_OUT;
            taken |= union(&level[start..inner_start * FAN_OUT]) | union(&level[inner_end * FAN_OUT..end]);
            start = inner_start;
            end = inner_end;
        }
        taken
    }

    pub fn during_all(&self, ranges: &[Range<Point>]) -> UnitSet {
        ranges.iter().fold(UnitSet::EMPTY, |taken, range| taken | self.during(range.clone()))
    }

    #[inline]
    pub fn take(&mut self, range: Range<Point>, unit: Unit) {
        let mut start = range.start as usize;
        let mut end = range.end as usize;
        let unit = UnitSet::single(unit);
        for level in &mut self.levels {
            for taken in &mut level[start..end] {
                *taken |= unit;
            }
            start /= FAN_OUT;
            end = end.div_ceil(FAN_OUT);
        }
    }

    /// Frees a register. Long queries may still count it as taken, which is safe.
    pub fn release(&mut self, range: Range<Point>, unit: Unit) {
        for taken in &mut self.levels[0][range.start as usize..range.end as usize] {
            taken.remove(unit);
        }
    }
}

#[inline]
fn union(sets: &[UnitSet]) -> UnitSet {
    sets.iter().fold(UnitSet::EMPTY, |all, &set| all | set)
}
