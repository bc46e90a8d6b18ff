//! The tree of entries, and the one entry that stands for each metadata node.
//!
//! Asking for a node's entry only makes it, empty, in its scope; its attributes are filled in later from a queue. So
//! references may form cycles and chains of any length without recursion.

use std::collections::VecDeque;

use clew_engine::{GlobalId, MetadataId};
use clew_machine::TargetModule;
use clew_module::metadata::{Key, Kind, Node};
use gimli::{DwAt, DwTag};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entries::{EntryId, Value};
use super::files::{Files, c_string};
use super::index::{Index, argument_number};
use super::units::Units;
use super::{Dwarf, flags};
use crate::image::{Image, SymbolId};

/// How deep entries nest. Debuggers recurse over them.
pub(super) const DEPTH_LIMIT: u32 = 500;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    id: EntryId,
    unit: u32,
    pub depth: u32,
}

impl Entry {
    pub fn unit(self) -> usize {
        self.unit as usize
    }
}

pub(super) struct Tree<'module> {
    pub image: &'module Image<'module>,
    pub module: &'module TargetModule,
    pub units: &'module Units,
    pub index: &'module Index,
    /// By unit.
    pub files: Vec<Files>,
    /// The entry that a call to each function names as its origin.
    pub callees: FxHashMap<SymbolId, Entry>,
    /// The scopes past the limit, each with its function.
    pub too_deep: Vec<(GlobalId, usize)>,
    pub dwarf: &'module mut Dwarf,
    /// By node, and for a namespace by unit too. A scope without an entry has that of the scope around it.
    entries: FxHashMap<(MetadataId, u32), Entry>,
    unfilled: VecDeque<(Node<'module>, Entry)>,
}

impl<'module> Tree<'module> {
    pub fn new(
        image: &'module Image,
        module: &'module TargetModule,
        units: &'module Units,
        index: &'module Index,
        files: Vec<Files>,
        dwarf: &'module mut Dwarf,
    ) -> Self {
        let (callees, too_deep, entries, unfilled) = Default::default();
        Self { image, module, units, index, files, callees, too_deep, dwarf, entries, unfilled }
    }

    /// Describes what the units list, whether or not code refers to it.
    pub fn add_unit_lists(&mut self) {
        for (place, unit) in self.units.all.iter().enumerate() {
            let unit = self.node(unit.node);
            let variables = unit.list(Key::Globals).filter_map(|listed| listed.node(Key::Variable));
            let others = [Key::Enums, Key::RetainedTypes, Key::Imports].into_iter().flat_map(|key| unit.list(key));
            for node in variables.chain(others) {
                self.entry(node, place);
                self.fill_all();
            }
        }
    }

    pub fn node(&self, id: MetadataId) -> Node<'module> {
        self.module.metadata.node(id)
    }

    pub fn version(&self) -> u16 {
        self.units.encoding.version
    }

    pub fn root(&self, unit: usize) -> Entry {
        Entry { id: self.units.all[unit].root, unit: unit as u32, depth: 0 }
    }

    /// The entry for a node, if nodes of its kind have one. It goes in `unit` unless it or its scope is in another.
    pub fn entry(&mut self, node: Node<'module>, mut unit: usize) -> Option<Entry> {
        if let Some(&entry) = self.entries.get(&key(node, unit)) {
            return Some(entry);
        }
        if tag(node).is_none() && !node.kind().is_type() {
            return None;
        }
        let mut missing = SmallVec::<[Node; 4]>::new();
        let mut next = Some(node);
        let mut found = None;
        while let Some(inner) = next
            && found.is_none()
        {
            unit = self.units.of_subprogram(inner).unwrap_or(unit);
            missing.push(inner);
            next = enclosing(inner);
            found = next.and_then(|outer| self.entries.get(&key(outer, unit)).copied());
        }
        let mut entry = found.unwrap_or_else(|| self.root(unit));
        for inner in missing.into_iter().rev() {
            // A function must be in the unit that has its code, wherever its class is.
            if let Some(own) = self.units.of_subprogram(inner).filter(|&own| own != entry.unit()) {
                entry = self.root(own);
            }
            entry = self.entry_in(inner, entry);
        }
        Some(entry)
    }

    /// The entry for a node, which goes in `parent` if it is new.
    pub fn entry_in(&mut self, node: Node<'module>, parent: Entry) -> Entry {
        if let Some(&entry) = self.entries.get(&key(node, parent.unit())) {
            return entry;
        }
        let is_empty_block = node.kind() == Kind::LexicalBlock && self.index.locals(node.id).is_empty();
        let entry = match tag(node) {
            _ if node.kind().is_type() && self.index.is_opaque(node) => self.add_opaque_type(parent, node),
            Some(tag) if !is_empty_block => {
                let entry = self.add(parent, tag);
                self.unfilled.push_back((node, entry));
                entry
            }
            _ => parent,
        };
        self.entries.insert(key(node, parent.unit()), entry);
        entry
    }

    /// Fills in every entry that has been asked for, and those that they ask for.
    pub fn fill_all(&mut self) {
        while let Some((node, entry)) = self.unfilled.pop_front() {
            match node.kind() {
                Kind::BasicType | Kind::DerivedType => self.fill_simple_type(node, entry),
                Kind::FixedPointType => self.fill_fixed_point_type(node, entry),
                Kind::StringType | Kind::SubrangeType => self.fill_measured_type(node, entry),
                Kind::CommonBlock => self.fill_common_block(node, entry),
                Kind::CompositeType => self.fill_composite_type(node, entry),
                Kind::SubroutineType => self.fill_subroutine_type(node, entry),
                Kind::Subprogram => self.fill_subprogram(node, entry),
                Kind::GlobalVariable => self.fill_global_variable(node, entry),
                Kind::LexicalBlock => self.declare_locals(node, entry),
                _ => self.fill_named(node, entry),
            }
        }
    }

    /// Adds an entry of no node's. Past the limit on depth, it goes at the top of the unit.
    pub fn add(&mut self, parent: Entry, tag: DwTag) -> Entry {
        let parent = if parent.depth > DEPTH_LIMIT + 2 { self.root(parent.unit()) } else { parent };
        Entry { id: self.dwarf.entries.add(Some(parent.id), tag), unit: parent.unit, depth: parent.depth + 1 }
    }

    #[inline]
    pub fn set(&mut self, entry: Entry, name: DwAt, value: Value) {
        self.dwarf.entries.set(entry.id, name, value);
    }

    pub fn set_flag(&mut self, entry: Entry, name: DwAt, is_on: bool) {
        if is_on {
            self.set(entry, name, Value::Flag);
        }
    }

    /// Sets a number that means nothing unless it is positive.
    pub fn set_positive(&mut self, entry: Entry, name: DwAt, number: Option<i64>) {
        if let Some(number) = number.filter(|&number| number > 0) {
            self.set(entry, name, Value::Unsigned(number as u64));
        }
    }

    pub fn set_string(&mut self, entry: Entry, name: DwAt, text: &[u8]) {
        if !c_string(text).is_empty() {
            let text = self.dwarf.string(text);
            self.set(entry, name, text);
        }
    }

    pub fn set_text(&mut self, entry: Entry, name: DwAt, node: Node, key: Key) {
        if let Some(text) = node.text(key) {
            self.set_string(entry, name, &text);
        }
    }

    pub fn set_file(&mut self, entry: Entry, name: DwAt, file: Option<Node>) {
        let file = self.files[entry.unit()].number(file, &mut self.dwarf.line_strings);
        self.set(entry, name, Value::Unsigned(file));
    }

    pub fn set_link(&mut self, entry: Entry, name: DwAt, target: Entry) {
        self.set(
            entry,
            name,
            if entry.unit == target.unit { Value::Link(target.id) } else { Value::FarLink(target.id) },
        );
    }

    /// Refers to the entry for a node, if there is one.
    pub fn set_reference(&mut self, entry: Entry, name: DwAt, target: Option<Node<'module>>) {
        if let Some(target) = target.and_then(|target| self.entry(target, entry.unit())) {
            self.set_link(entry, name, target);
        }
    }

    /// Sets `DW_AT_type`. Without one, the type is void.
    pub fn set_type(&mut self, entry: Entry, ty: Option<Node<'module>>) {
        self.set_reference(entry, gimli::DW_AT_type, ty.filter(|ty| ty.kind().is_type()));
    }

    pub fn set_position(&mut self, entry: Entry, node: Node) {
        if let Some(line) = node.integer(Key::Line).filter(|&line| line > 0) {
            self.set_file(entry, gimli::DW_AT_decl_file, node.node(Key::File));
            self.set_positive(entry, gimli::DW_AT_decl_line, Some(line));
        }
    }

    /// Sets what every kind of declaration states in the same way: names, position, alignment and flags.
    pub fn set_basics(&mut self, entry: Entry, node: Node) {
        self.set_text(entry, gimli::DW_AT_name, node, Key::Name);
        self.set_linkage_name(entry, node);
        self.set_position(entry, node);
        self.set_positive(entry, gimli::DW_AT_alignment, node.integer(Key::Align).map(|bits| bits / 8));
        if flags::is_true(node, Key::Flags) || node.kind() == Kind::Subprogram {
            for (flag, name) in flags::ATTRIBUTES {
                self.set_flag(entry, name, flag.is_on(node));
            }
            for (flag, order) in flags::BYTE_ORDERS {
                if flag.is_on(node) {
                    self.set(entry, gimli::DW_AT_endianity, Value::Unsigned(order.0.into()));
                }
            }
            // DWARF numbers the kinds of access the other way round.
            if let access @ 1.. = flags::ACCESS.bits(node) {
                self.set(entry, gimli::DW_AT_accessibility, Value::Unsigned(u64::from(4 - access)));
            }
        }
    }

    pub fn set_linkage_name(&mut self, entry: Entry, node: Node) {
        if let Some(text) = node.text(Key::LinkageName) {
            self.set_string(entry, self.linkage_attribute(), text.strip_prefix(b"\x01").unwrap_or(&text));
        }
    }

    pub fn linkage_attribute(&self) -> DwAt {
        if self.version() >= 4 { gimli::DW_AT_linkage_name } else { gimli::DW_AT_MIPS_linkage_name }
    }
}

/// Each unit opens a namespace for itself.
fn key(node: Node, unit: usize) -> (MetadataId, u32) {
    (node.id, if matches!(node.kind(), Kind::Namespace | Kind::Module) { unit as u32 } else { 0 })
}

/// The node whose entry holds this one's; none for the top of a unit.
fn enclosing(node: Node) -> Option<Node> {
    let scope = node.node(Key::Scope).filter(|scope| !matches!(scope.kind(), Kind::File | Kind::CompileUnit))?;
    match node.kind() {
        // The code of a nested function isn't within that of its scope.
        Kind::Subprogram if scope.kind().is_local_scope() || node.node(Key::Declaration).is_some() => None,
        _ => Some(scope),
    }
}

/// The tag that a node states.
pub(super) fn stated_tag(node: Node) -> Option<DwTag> {
    node.integer(Key::Tag).and_then(|tag| u16::try_from(tag).ok()).filter(|&tag| tag != 0).map(DwTag)
}

/// The tag of a node that has an entry of its own.
pub(super) fn tag(node: Node) -> Option<DwTag> {
    match node.kind() {
        Kind::StringType => Some(gimli::DW_TAG_string_type),
        Kind::SubrangeType => Some(gimli::DW_TAG_subrange_type),
        Kind::CommonBlock => Some(gimli::DW_TAG_common_block),
        Kind::BasicType | Kind::FixedPointType => stated_tag(node).or(Some(gimli::DW_TAG_base_type)),
        Kind::DerivedType | Kind::CompositeType => stated_tag(node),
        Kind::ImportedEntity => node.node(Key::Entity).and(stated_tag(node)),
        Kind::SubroutineType => Some(gimli::DW_TAG_subroutine_type),
        Kind::Subprogram => Some(gimli::DW_TAG_subprogram),
        Kind::LexicalBlock => Some(gimli::DW_TAG_lexical_block),
        Kind::LocalVariable if argument_number(node).is_some() => Some(gimli::DW_TAG_formal_parameter),
        Kind::LocalVariable | Kind::GlobalVariable => Some(gimli::DW_TAG_variable),
        Kind::Label => Some(gimli::DW_TAG_label),
        Kind::Namespace => Some(gimli::DW_TAG_namespace),
        Kind::Module => Some(gimli::DW_TAG_module),
        _ => None,
    }
}
