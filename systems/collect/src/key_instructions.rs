//! Chooses where statements start in code that has *key instructions*.
//!
//! The front end groups instructions into source atoms: an assignment, a condition, a return. A debugger should stop
//! once for each, where it takes effect, and not wherever the optimiser has left some of its arithmetic. So in each
//! block the last instruction of an atom's best rank is its key, and so is every call. The stop comes at the start of
//! the run of code of that line which leads up to the key.

use std::num::{NonZeroU8, NonZeroU32};

use clew_engine::{Block, Effects, Function, MetadataId};
use clew_machine::compiled::Placement;
use clew_module::metadata::{Key, Kind, Metadata};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::code::{attributed_point, own_blocks};

pub(super) struct KeyInstructions {
    /// The offsets at which statements start that are yet to be asked about, last first.
    starts: Vec<u32>,
    /// By scope: whether its subprogram has key instructions. Inlined code may differ from the function's own.
    scopes: FxHashMap<MetadataId, bool>,
}

/// The instructions that stand for one atom so far.
struct Candidates {
    rank: NonZeroU8,
    /// At most one in each block.
    starts: SmallVec<[(Block, u32); 1]>,
}

/// Code of one line and at most one atom.
#[derive(Clone, Copy)]
struct Run {
    start: u32,
    line: u32,
    group: Option<NonZeroU32>,
}

impl KeyInstructions {
    /// `None` for a function without atoms.
    pub fn of(function: &Function, placement: &Placement) -> Option<Self> {
        if !function.has_atoms() {
            return None;
        }
        let mut starts = Vec::new();
        let mut atoms =
            FxHashMap::<_, Candidates>::with_capacity_and_hasher(placement.instructions.len() / 4, FxBuildHasher);
        for block in own_blocks(function) {
            let mut open_run: Option<Run> = None;
            for placed in placement.of_block(block) {
                let Some(point) = attributed_point(function, placed).filter(|point| point.line != 0) else { continue };
                let fresh = Run { start: placed.start, line: point.line, group: None };
                let mut run = open_run.filter(|run| run.line == point.line).unwrap_or(fresh);
                let is_call = function.effects(placed.entity).contains(Effects::CALL);
                if let Some(atom) = function.atom(function.location(placed.entity)) {
                    if !is_call && run.group.is_some_and(|group| group != atom.group) {
                        run = fresh;
                    }
                    let first = || Candidates { rank: atom.rank, starts: SmallVec::new() };
                    let candidates = atoms.entry((point.inlined_at, atom.group)).or_insert_with(first);
                    if candidates.add(atom.rank, block, run.start) {
                        run.group = Some(atom.group);
                    }
                }
                if is_call {
                    starts.push(run.start);
                }
                open_run = if is_call { None } else { Some(run) };
            }
        }
        starts.extend(atoms.values().flat_map(|candidates| &candidates.starts).map(|&(_, start)| start));
        starts.sort_unstable_by_key(|&start| std::cmp::Reverse(start));
        starts.dedup();
        Some(Self { starts, scopes: FxHashMap::default() })
    }

    /// Whether a statement starts at an offset. Must be asked of each instruction with a line, in order.
    pub fn starts_at(&mut self, offset: u32) -> bool {
        self.starts.pop_if(|start| *start == offset).is_some()
    }

    /// Whether key instructions decide where the statements of a scope start.
    pub fn govern(&mut self, metadata: &Metadata, scope: MetadataId) -> bool {
        let mut node = metadata.node(scope);
        let mut inner = SmallVec::<[MetadataId; 4]>::new();
        let has_keys = loop {
            if let Some(&known) = self.scopes.get(&node.id) {
                break known;
            }
            inner.push(node.id);
            match node.node(Key::Scope) {
                Some(outer) if node.kind() != Kind::Subprogram => node = outer,
                _ => break node.integer(Key::UsesKeyInstructions) == Some(1),
            }
        };
        self.scopes.extend(inner.into_iter().map(|id| (id, has_keys)));
        has_keys
    }
}

impl Candidates {
    /// Takes an instruction as the atom's key in its block, unless one of a better rank has been seen.
    fn add(&mut self, rank: NonZeroU8, block: Block, start: u32) -> bool {
        if rank > self.rank {
            return false;
        }
        if rank < self.rank {
            self.rank = rank;
            self.starts.clear();
        }
        if self.starts.last().is_some_and(|&(last, _)| last == block) {
            self.starts.pop();
        }
        self.starts.push((block, start));
        true
    }
}
