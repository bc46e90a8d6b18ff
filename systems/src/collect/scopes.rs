//! Builds the tree of lexical blocks and inlined calls, with the code of each.
//!
//! The scopes that are open at an address are a path from the root. A move to another scope closes and opens only
//! those below the two paths' fork, so the cost is that of the ranges produced, however deep the nest.

use clew_engine::{Fault, Function, MetadataId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lines::{attributed_point, own_blocks};
use crate::compiled::{CompiledFunction, Placement, Scope};
use crate::context::Context;
use crate::module::metadata::{Key, Kind, Metadata};

/// A scope, and the call that it was inlined at.
type Instance = (MetadataId, Option<MetadataId>);

const ROOT: usize = 0;

pub(crate) fn collect_scopes(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let Some(subprogram) = context.item().subprogram else { return Ok(()) };
    let placement = function.world().resource::<Placement>();
    let end = function.world().resource::<CompiledFunction>().fragments().next().map_or(0, |own| own.end);
    let mut tree = Tree::new(&context.module.metadata, subprogram);
    let mut current = None;
    for placed in own_blocks(function).flat_map(|block| placement.of_block(block)) {
        let Some(point) = attributed_point(function, placed) else { continue };
        let instance = (point.scope, point.inlined_at);
        if current.replace(instance) != Some(instance) {
            let scope = tree.find_or_add(instance);
            tree.move_to(scope, placed.start);
        }
    }
    tree.move_to(ROOT, end);
    tree.scopes[ROOT].ranges.push(0..end);
    function.resource_mut::<CompiledFunction>().debug.scopes = tree.scopes;
    Ok(())
}

struct Tree<'module> {
    metadata: &'module Metadata,
    scopes: Vec<Scope>,
    indexes: FxHashMap<Instance, usize>,
    /// By scope: where its present range started, if it is open.
    open_since: Vec<Option<u32>>,
    innermost: usize,
}

impl<'module> Tree<'module> {
    fn new(metadata: &'module Metadata, subprogram: MetadataId) -> Self {
        let root = Scope { scope: subprogram, inlined_at: None, parent: None, ranges: SmallVec::new() };
        Self { metadata, scopes: vec![root], indexes: FxHashMap::default(), open_since: vec![Some(0)], innermost: ROOT }
    }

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
                self.scopes.push(Scope { scope, inlined_at, parent: Some(found), ranges: SmallVec::new() });
                self.open_since.push(None);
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
            self.metadata.node(inlined_at?).point().map(|call| (call.scope, call.inlined_at))
        } else {
            Some((node.node(Key::Scope)?.id, inlined_at))
        }
    }

    /// Makes `scope` the innermost open one from `offset` on.
    fn move_to(&mut self, scope: usize, offset: u32) {
        let mut fork = scope;
        while self.open_since[fork].is_none() {
            self.open_since[fork] = Some(offset);
            fork = self.scopes[fork].parent.unwrap_or(ROOT);
        }
        let mut closing = std::mem::replace(&mut self.innermost, scope);
        while closing != fork {
            self.scopes[closing].ranges.extend(self.open_since[closing].take().map(|start| start..offset));
            closing = self.scopes[closing].parent.unwrap_or(ROOT);
        }
    }
}
