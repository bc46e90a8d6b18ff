//! Builds the tree of lexical blocks and inlined calls, with the code of each.
//!
//! The scopes that are open at an address are a path from the root. A move to another scope closes and opens only
//! those below the two paths' fork, so the cost is that of the ranges produced. Code that goes in and out of a deep
//! nest would produce its depth times its length, and then the deepest scopes are given no code.

use bevy_ecs::prelude::{Res, ResMut};
use clew_engine::{Code, MetadataId, Tables};
use clew_machine::Definition;
use clew_machine::compiled::{CompiledFunction, Placement, Scope};
use clew_module::metadata::{Key, Kind, Metadata};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::{attributed_point, own_blocks};

/// A scope, and the call that it was inlined at.
type Instance = (MetadataId, Option<MetadataId>);

const ROOT: usize = 0;
/// A function may have this many ranges, and that many more for each time that its code changes scope.
const FREE_RANGES: usize = 1 << 16;
const RANGES_PER_MOVE: usize = 32;

/// Needs the placed code. Leaves the scopes that have code, each after its parent, for a function that has a
/// subprogram.
pub fn collect_scopes(
    function: Code,
    definition: Res<Definition>,
    placement: Res<Placement>,
    mut compiled: ResMut<CompiledFunction>,
) {
    let Some(subprogram) = definition.item().subprogram else { return };
    let end = compiled.fragments().next().map_or(0, |own| own.end);
    let mut tree = Tree::new(&definition.module.metadata, function.tables(), subprogram);
    let mut current = None;
    let mut moves = Vec::new();
    for placed in own_blocks(&function).flat_map(|block| placement.of_block(block)) {
        let Some(point) = attributed_point(&function, placed) else { continue };
        let instance = (point.scope, point.inlined_at);
        if current.replace(instance) != Some(instance) {
            moves.push((tree.find_or_add(instance), placed.start));
        }
    }
    moves.push((ROOT, end));
    let mut scopes = tree.scopes;
    if !add_ranges(&mut scopes, &moves) {
        cut_nest(&mut scopes, &mut moves);
        add_ranges(&mut scopes, &moves);
    }
    scopes[ROOT].ranges.push(0..end);
    compiled.debug.scopes = scopes;
}

/// Gives the scopes their ranges. Each move makes a scope the innermost open one from an offset on. Fails if there
/// would be too many.
fn add_ranges(scopes: &mut [Scope], moves: &[(usize, u32)]) -> bool {
    let mut budget = FREE_RANGES + RANGES_PER_MOVE * moves.len();
    // By scope: where its present range started, if it is open.
    let mut open_since = vec![None; scopes.len()];
    open_since[ROOT] = Some(0);
    let mut innermost = ROOT;
    for &(scope, offset) in moves {
        let mut fork = scope;
        while open_since[fork].is_none() {
            if budget == 0 {
                return false;
            }
            budget -= 1;
            open_since[fork] = Some(offset);
            fork = scopes[fork].parent.unwrap_or(ROOT);
        }
        let mut closing = std::mem::replace(&mut innermost, scope);
        while closing != fork {
            if let Some(start) = open_since[closing].take() {
                scopes[closing].ranges.push(start..offset);
            }
            closing = scopes[closing].parent.unwrap_or(ROOT);
        }
    }
    true
}

/// Forgets the ranges, and gives the code of the deep scopes to the scopes around them. No move can then open more
/// scopes than its share of the budget.
fn cut_nest(scopes: &mut [Scope], moves: &mut [(usize, u32)]) {
    // By scope: its depth and itself, or those of the deepest scope around it that stays.
    let mut heirs: Vec<(usize, usize)> = Vec::with_capacity(scopes.len());
    for (index, scope) in scopes.iter_mut().enumerate() {
        scope.ranges = SmallVec::new();
        heirs.push(match scope.parent.map(|parent| heirs[parent]) {
            None => (0, ROOT),
            Some(deepest @ (RANGES_PER_MOVE, _)) => deepest,
            Some((depth, _)) => (depth + 1, index),
        });
    }
    for (scope, _) in moves {
        let (_, heir) = heirs[*scope];
        *scope = heir;
    }
}

struct Tree<'module> {
    metadata: &'module Metadata,
    tables: &'module Tables,
    scopes: Vec<Scope>,
    indexes: FxHashMap<Instance, usize>,
}

impl<'module> Tree<'module> {
    fn new(metadata: &'module Metadata, tables: &'module Tables, subprogram: MetadataId) -> Self {
        let root = Scope { scope: subprogram, inlined_at: None, call: None, parent: None, ranges: SmallVec::new() };
        Self { metadata, tables, scopes: vec![root], indexes: FxHashMap::default() }
    }

    /// The index of a scope, which is added with those around it if it is new.
    fn find_or_add(&mut self, innermost: Instance) -> usize {
        let mut missing = SmallVec::<[Instance; 8]>::new();
        let mut found = ROOT;
        let mut instance = innermost;
        while let Some(outer) = self.around(instance) {
            if let Some(&index) = self.indexes.get(&instance) {
                found = index;
                break;
            }
            missing.push(instance);
            instance = outer;
        }
        for (scope, inlined_at) in missing.into_iter().rev() {
            if self.metadata.node(scope).kind() != Kind::LexicalBlockFile {
                let call = inlined_at.and_then(|id| self.metadata.inlined_call(id, self.tables));
                self.scopes.push(Scope { scope, inlined_at, call, parent: Some(found), ranges: SmallVec::new() });
                found = self.scopes.len() - 1;
            }
            self.indexes.insert((scope, inlined_at), found);
        }
        found
    }

    /// The instance that holds this one; none for the function itself.
    fn around(&self, (scope, inlined_at): Instance) -> Option<Instance> {
        let node = self.metadata.node(scope);
        if node.kind() == Kind::Subprogram {
            self.metadata.inlined_call(inlined_at?, self.tables).map(|call| (call.scope, call.inlined_at))
        } else {
            Some((node.node(Key::Scope)?.id, inlined_at))
        }
    }
}
