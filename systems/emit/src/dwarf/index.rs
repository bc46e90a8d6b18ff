//! What must be known of the whole module before the first entry is made.

use clew_engine::{GlobalId, MetadataId};
use clew_machine::TargetModule;
use clew_machine::compiled::Locations;
use clew_module::Item;
use clew_module::metadata::{Key, Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::opaque::opaque_types;
use super::units::{Described, Units};

#[derive(Default)]
pub(super) struct Index {
    /// The subprograms whose code isn't just one function, and which so have an abstract entry.
    abstract_subprograms: FxHashSet<MetadataId>,
    /// What each subprogram or block declares, parameters first. A block that isn't here gets no entry.
    locals: FxHashMap<MetadataId, Vec<MetadataId>>,
    /// By `DIGlobalVariable`.
    parts: FxHashMap<MetadataId, SmallVec<[Part; 1]>>,
    /// The types that can't be described.
    opaque: FxHashSet<MetadataId>,
}

/// A global variable, or a fragment of one.
pub(super) struct Part {
    /// What holds it, unless it is a constant or is gone.
    pub global: Option<GlobalId>,
    pub expression: Option<MetadataId>,
}

impl Index {
    pub fn new(module: &TargetModule, units: &Units, functions: &[Described]) -> Self {
        let mut index = Self::default();
        let metadata = &module.metadata;
        // By metadata id: the subprograms, locals and global expressions that have been dealt with.
        let mut seen = vec![false; metadata.limit()];
        let mut is_new = |id: MetadataId| !std::mem::replace(&mut seen[id.index()], true);
        for function in functions {
            let records = &function.placed.compiled.debug;
            let inlined = records.scopes.iter().filter(|scope| scope.inlined_at.is_some());
            let inlined =
                inlined.map(|scope| metadata.node(scope.scope)).filter(|scope| scope.kind() == Kind::Subprogram);
            for (place, subprogram) in std::iter::once(metadata.node(function.subprogram)).chain(inlined).enumerate() {
                let is_first = is_new(subprogram.id);
                if is_first {
                    for node in subprogram.list(Key::RetainedNodes).filter(|node| is_new(node.id)) {
                        index.add_local(node);
                    }
                }
                if place > 0 || !is_first {
                    index.abstract_subprograms.insert(subprogram.id);
                }
            }
            let variables = records.variables.iter().map(|variable| variable.variable);
            let named = variables.chain(records.labels.iter().map(|label| label.label));
            for id in named.filter(|&id| is_new(id)) {
                index.add_local(metadata.node(id));
            }
        }
        index.add_globals(module, units, is_new);
        for locals in index.locals.values_mut() {
            locals.sort_by_cached_key(|&local| argument_number(metadata.node(local)).unwrap_or(i64::MAX));
        }
        index.opaque = opaque_types(metadata, || index.located_variables(functions));
        index
    }

    pub fn is_opaque(&self, ty: Node) -> bool {
        ty.kind() == Kind::Other || self.opaque.contains(&ty.id)
    }

    /// Whether a variable must go without a location, because a debugger would misread its value.
    pub fn has_opaque_type(&self, variable: Node) -> bool {
        variable.node(Key::Type).is_some_and(|ty| self.is_opaque(ty))
    }

    /// The variables that have a location, and only one entry.
    fn located_variables(&self, functions: &[Described]) -> FxHashSet<MetadataId> {
        let mut located = FxHashSet::default();
        for function in functions.iter().filter(|function| !self.is_abstract(function.subprogram)) {
            let records = &function.placed.compiled.debug;
            for variable in &records.variables {
                let is_nowhere = matches!(&variable.locations, Locations::List(entries) if entries.is_empty());
                if !is_nowhere && records.scopes[variable.scope].inlined_at.is_none() {
                    located.insert(variable.variable);
                }
            }
        }
        located
    }

    pub fn is_abstract(&self, subprogram: MetadataId) -> bool {
        self.abstract_subprograms.contains(&subprogram)
    }

    pub fn locals(&self, scope: MetadataId) -> &[MetadataId] {
        self.locals.get(&scope).map_or(&[], Vec::as_slice)
    }

    pub fn parts(&self, variable: MetadataId) -> &[Part] {
        self.parts.get(&variable).map_or(&[], SmallVec::as_slice)
    }

    fn add_globals(&mut self, module: &TargetModule, units: &Units, mut is_new: impl FnMut(MetadataId) -> bool) {
        for (place, global) in module.globals.iter().enumerate() {
            let Item::Variable(variable) = &global.item else { continue };
            for &attachment in &variable.debug {
                is_new(attachment);
                self.add_part(module.metadata.node(attachment), Some(GlobalId::new(place)));
            }
        }
        for unit in units.all.iter().map(|unit| module.metadata.node(unit.node)) {
            for listed in unit.list(Key::Globals).filter(|listed| is_new(listed.id)) {
                self.add_part(listed, None);
            }
            let variables = unit.list(Key::Globals).filter_map(|listed| listed.node(Key::Variable));
            for node in variables.chain(unit.list(Key::Imports)).filter(|node| is_new(node.id)) {
                self.add_local(node);
            }
        }
    }

    fn add_part(&mut self, attachment: Node, global: Option<GlobalId>) {
        if let Some(variable) = attachment.node(Key::Variable) {
            let expression = attachment.node(Key::Expression).map(|expression| expression.id);
            self.parts.entry(variable.id).or_default().push(Part { global, expression });
        }
    }

    /// Notes a declaration, if it is within a function.
    fn add_local(&mut self, node: Node) {
        let scope = node.node(Key::Scope).map(Node::proper_scope);
        if let Some(scope) = scope.filter(|scope| scope.kind().is_local_scope()) {
            self.locals.entry(scope.id).or_default().push(node.id);
        }
    }
}

/// Which parameter a local variable is, from 1.
pub(super) fn argument_number(variable: Node) -> Option<i64> {
    variable.integer(Key::Argument).filter(|&number| number > 0)
}
