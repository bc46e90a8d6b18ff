//! A forward analysis over segments, for states that are vectors of cells. The default cell means "unknown".

use super::events::Digest;
use super::shared_vector::SharedVector;

/// After this many sweeps nothing is assumed across loop headers, which settles everything in one more.
const MAX_SWEEPS: usize = 40;

pub(super) trait Analysis {
    type Cell: Copy + Default + PartialEq;

    /// Runs a segment.
    fn transfer(&mut self, segment: usize, state: &mut SharedVector<Self::Cell>);

    /// A cell at the start of a segment whose predecessors disagree about it. The first to arrive does so forwards.
    fn meet(&mut self, segment: usize, index: usize, arriving: impl Iterator<Item = Arrival<Self::Cell>>)
    -> Self::Cell;
}

/// A cell at the end of a predecessor.
pub(super) struct Arrival<Cell> {
    pub cell: Cell,
    /// Round a loop: what the cell started as when the predecessor last ran. If it comes back as that, it agrees
    /// with whatever enters the loop now. Taking it for a rival would make joins that chase each other for ever.
    pub started_as: Option<Cell>,
}

/// The state at the start and at the end of each segment.
pub(super) struct States<Cell> {
    /// By segment, once it has run.
    runs: Vec<Option<Run<Cell>>>,
    /// The state in which nothing is known.
    pub blank: SharedVector<Cell>,
    /// Whether it took too many sweeps, so that nothing is known at the header of a loop.
    pub gave_up: bool,
}

/// The states before and after the latest run of a segment.
#[derive(Clone)]
struct Run<Cell> {
    start: SharedVector<Cell>,
    end: SharedVector<Cell>,
}

impl<Cell: Copy + Default + PartialEq> States<Cell> {
    /// Sweeps in reverse postorder until nothing changes. A predecessor that hasn't run yet is taken to agree.
    pub fn solve(
        digest: &Digest,
        analysis: &mut impl Analysis<Cell = Cell>,
        length: usize,
        entry: &[(usize, Cell)],
    ) -> Self {
        let count = digest.segments.len();
        let mut solution = Self { runs: vec![None; count], blank: SharedVector::new(length), gave_up: false };
        let mut is_dirty = vec![true; count];
        let mut disputed = Vec::new();
        for sweep in 0.. {
            if !is_dirty.contains(&true) {
                break;
            }
            if sweep == MAX_SWEEPS {
                solution.gave_up = true;
                is_dirty.fill(true);
            }
            for segment in 0..count {
                if !std::mem::take(&mut is_dirty[segment]) {
                    continue;
                }
                let mut start = solution.join(digest, analysis, segment, &mut disputed);
                if segment == 0 && digest.predecessors(0).is_empty() {
                    for &(index, cell) in entry {
                        start.set(index, cell);
                    }
                }
                solution.run(digest, analysis, segment, start, &mut is_dirty);
            }
        }
        solution
    }

    /// Runs a segment unless it starts as it did last time, and marks the segments that must then run again.
    #[inline]
    fn run(
        &mut self,
        digest: &Digest,
        analysis: &mut impl Analysis<Cell = Cell>,
        segment: usize,
        start: SharedVector<Cell>,
        is_dirty: &mut [bool],
    ) {
        let last_run = self.runs[segment].as_ref();
        if last_run.is_some_and(|last| last.start.equals(&start)) {
            return;
        }
        let mut end = start.clone();
        analysis.transfer(segment, &mut end);
        if last_run.is_none_or(|last| !last.end.equals(&end)) {
            for &next in digest.successors(segment) {
                is_dirty[next as usize] = true;
            }
        }
        // What a header took on trust from its loop is checked once the loop has run again.
        is_dirty[segment] |= last_run.is_some() && digest.is_header(segment);
        self.runs[segment] = Some(Run { start, end });
    }

    pub fn at_start(&self, segment: usize) -> &SharedVector<Cell> {
        self.runs[segment].as_ref().map_or(&self.blank, |run| &run.start)
    }

    pub fn at_end(&self, segment: usize) -> &SharedVector<Cell> {
        self.runs[segment].as_ref().map_or(&self.blank, |run| &run.end)
    }

    /// The state at the start of a segment. Each predecessor is compared with the one before it, which is usually the
    /// most like it. `disputed` is a buffer.
    fn join(
        &self,
        digest: &Digest,
        analysis: &mut impl Analysis<Cell = Cell>,
        segment: usize,
        disputed: &mut Vec<usize>,
    ) -> SharedVector<Cell> {
        let predecessors = digest.predecessors(segment);
        let ends =
            || predecessors.iter().filter_map(|&predecessor| Some(&self.runs[predecessor as usize].as_ref()?.end));
        let starts_blank = segment == 0 || self.gave_up && digest.is_header(segment);
        let first = match ends().next() {
            Some(first) if !starts_blank => first,
            _ => return self.blank.clone(),
        };
        let mut joined = first.clone();
        disputed.clear();
        for (earlier, later) in ends().zip(ends().skip(1)) {
            earlier.compare(later, |index, ours, theirs| {
                if ours == Cell::default() || theirs == Cell::default() {
                    joined.set(index, Cell::default());
                } else {
                    disputed.push(index);
                }
            });
        }
        disputed.sort_unstable();
        disputed.dedup();
        for &index in disputed.iter() {
            if joined.get(index) != Cell::default() {
                let before = self.runs[segment].as_ref().map(|run| run.start.get(index));
                let arriving = predecessors.iter().filter_map(|&predecessor| {
                    let cell = self.runs[predecessor as usize].as_ref()?.end.get(index);
                    let is_back_edge = predecessor as usize >= segment;
                    Some(Arrival { cell, started_as: if is_back_edge { before } else { None } })
                });
                joined.set(index, analysis.meet(segment, index, arriving));
            }
        }
        joined
    }
}
