//! A forward analysis over segments, for states that are vectors of cells. The default cell means "unknown".

use super::events::Digest;
use super::versions::{self, Draft, Version, Versions, View};

/// After this many sweeps nothing is assumed across loop headers, which settles everything in one more.
const MAX_SWEEPS: usize = 40;
/// The same goes once a path into each header has differed in this many cells, and in that many more for each event.
const FREE_DIFFERENCES: usize = 1 << 18;
const DIFFERENCES_PER_EVENT: usize = 16;
/// The states of earlier sweeps aren't worth dropping until there are this many nodes.
const MIN_NODES_TO_DROP: usize = 1 << 14;

pub(super) trait Analysis {
    type Cell: versions::Cell;

    /// Runs a segment.
    fn transfer(&mut self, segment: usize, state: &mut Draft<Self::Cell>);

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
pub(super) struct States<Cell: versions::Cell> {
    versions: Versions<Cell>,
    /// By segment, once it has run.
    runs: Vec<Option<Run>>,
    /// Whether it took too long, so that nothing is known at the header of a loop.
    pub gave_up: bool,
}

/// The states before and after the latest run of a segment.
#[derive(Clone, Copy)]
struct Run {
    start: Version,
    end: Version,
}

/// The buffers of a join.
#[derive(Default)]
struct Join<Cell> {
    disputed: Vec<usize>,
    /// How the segment's start differs from the end of its first predecessor.
    changes: Vec<(usize, Cell)>,
    /// In how many cells each predecessor differed from the one before it, in all.
    differences: usize,
}

impl<Cell: versions::Cell> States<Cell> {
    /// Sweeps in reverse postorder until nothing changes. A predecessor that hasn't run yet is taken to agree.
    pub fn solve(
        digest: &Digest,
        analysis: &mut impl Analysis<Cell = Cell>,
        length: usize,
        entry: &[(usize, Cell)],
    ) -> Self {
        let count = digest.segments.len();
        let mut solution = Self { versions: Versions::new(length), runs: vec![None; count], gave_up: false };
        let mut is_dirty = vec![true; count];
        let (mut join, mut node_limit) = (Join::default(), usize::MAX);
        let mut budget = FREE_DIFFERENCES + DIFFERENCES_PER_EVENT * digest.events.len();
        for sweep in 0.. {
            if !is_dirty.contains(&true) {
                break;
            }
            if solution.versions.node_count() > node_limit {
                let runs = solution.runs.iter_mut().flatten();
                solution.versions.retain(runs.flat_map(|run| [&mut run.start, &mut run.end]));
            }
            for segment in 0..count {
                if !std::mem::take(&mut is_dirty[segment]) {
                    continue;
                }
                if (sweep == MAX_SWEEPS || budget == 0) && !solution.gave_up {
                    solution.gave_up = true;
                    is_dirty.fill(true);
                    break;
                }
                let first = solution.join(digest, analysis, segment, &mut join);
                if digest.is_header(segment) {
                    budget = budget.saturating_sub(join.differences / digest.predecessors(segment).len());
                }
                let changes = if segment == 0 && digest.predecessors(0).is_empty() { entry } else { &join.changes };
                solution.run(digest, analysis, segment, (first, changes), &mut is_dirty);
            }
            if sweep == 0 {
                node_limit = MIN_NODES_TO_DROP.max(2 * solution.versions.node_count());
            }
        }
        solution
    }

    /// Runs a segment, which starts as `first` with some `changes`, unless it did so last time. Marks the segments
    /// that must then run again.
    #[inline]
    fn run(
        &mut self,
        digest: &Digest,
        analysis: &mut impl Analysis<Cell = Cell>,
        segment: usize,
        (first, changes): (Version, &[(usize, Cell)]),
        is_dirty: &mut [bool],
    ) {
        let (versions, last_run) = (&mut self.versions, self.runs[segment]);
        let mark = versions.mark();
        let mut draft = versions.draft(first);
        changes.iter().for_each(|&(index, cell)| draft.set(index, cell));
        let start = draft.version;
        if last_run.is_some_and(|last| versions.view(last.start).equals(versions.view(start))) {
            return versions.go_back_to(mark);
        }
        let mut draft = versions.draft(start);
        analysis.transfer(segment, &mut draft);
        let end = draft.version;
        if last_run.is_none_or(|last| !versions.view(last.end).equals(versions.view(end))) {
            for &next in digest.successors(segment) {
                is_dirty[next as usize] = true;
            }
        }
        // What a header took on trust from its loop is checked once the loop has run again.
        is_dirty[segment] |= last_run.is_some() && digest.is_header(segment);
        self.runs[segment] = Some(Run { start, end });
    }

    /// The state in which nothing is known.
    pub fn blank(&self) -> View<'_, Cell> {
        self.versions.view(Version::default())
    }

    pub fn at_start(&self, segment: usize) -> View<'_, Cell> {
        self.versions.view(self.runs[segment].map_or_else(Version::default, |run| run.start))
    }

    pub fn at_end(&self, segment: usize) -> View<'_, Cell> {
        self.versions.view(self.runs[segment].map_or_else(Version::default, |run| run.end))
    }

    /// Finds the state at the start of a segment, as a state that it returns and the changes to that. Each
    /// predecessor is compared with the one before it, which is usually the most like it.
    fn join(
        &self,
        digest: &Digest,
        analysis: &mut impl Analysis<Cell = Cell>,
        segment: usize,
        Join { disputed, changes, differences }: &mut Join<Cell>,
    ) -> Version {
        disputed.clear();
        changes.clear();
        *differences = 0;
        let predecessors = digest.predecessors(segment);
        let mut ends = predecessors.iter().filter_map(|&predecessor| Some(self.runs[predecessor as usize]?.end));
        let starts_blank = segment == 0 || self.gave_up && digest.is_header(segment);
        let Some(first) = ends.next().filter(|_| !starts_blank) else { return Version::default() };
        let mut earlier = self.versions.view(first);
        for later in ends.map(|end| self.versions.view(end)) {
            earlier.compare(later, |index, ours, theirs| {
                *differences += 1;
                // A cell that `ours` lacks is missing from the first, or has been noted.
                if theirs == Cell::default() {
                    changes.push((index, theirs));
                } else if ours != Cell::default() {
                    disputed.push(index);
                }
            });
            earlier = later;
        }
        if predecessors.len() > 2 {
            disputed.sort_unstable();
            disputed.dedup();
            changes.sort_unstable_by_key(|&(index, _)| index);
            disputed.retain(|&index| {
                self.versions.view(first).get(index) != Cell::default()
                    && changes.binary_search_by_key(&index, |&(lost, _)| lost).is_err()
            });
        }
        for &index in disputed.iter() {
            let before = self.runs[segment].map(|run| self.versions.view(run.start).get(index));
            let arriving = predecessors.iter().filter_map(|&predecessor| {
                let cell = self.versions.view(self.runs[predecessor as usize]?.end).get(index);
                let is_back_edge = predecessor as usize >= segment;
                Some(Arrival { cell, started_as: if is_back_edge { before } else { None } })
            });
            changes.push((index, analysis.meet(segment, index, arriving)));
        }
        first
    }
}
