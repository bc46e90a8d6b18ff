//! Describes each function's code: its scopes, where its variables are, and its calls.
//!
//! A subprogram that is one function and nothing else has one tree of entries, and the addresses go on that. Any
//! other has an abstract tree, and each instance gets entries of its own that name their origins.

use clew_engine::SourcePoint;
use clew_machine::compiled::Scope;
use clew_module::metadata::{Key, Kind, Node};
use gimli::{DwAt, DwTag};

use super::bytecode::Bytecode;
use super::entries::Value;
use super::flags;
use super::lists::ListWriter;
use super::prepare::{Call, Prepared, Whereabouts};
use super::tree::{DEPTH_LIMIT, Entry, Tree, tag};
use super::units::{Described, code_address, span_attributes};
use crate::image::SymbolId;
use crate::symbols::global_symbol;

/// What call sites are called in one version of DWARF.
struct CallNames {
    site: DwTag,
    parameter: DwTag,
    all_calls: DwAt,
    return_pc: DwAt,
    origin: DwAt,
    target: DwAt,
    clobbered_target: DwAt,
    tail_call: DwAt,
    value: DwAt,
}

const STANDARD: CallNames = CallNames {
    site: gimli::DW_TAG_call_site,
    parameter: gimli::DW_TAG_call_site_parameter,
    all_calls: gimli::DW_AT_call_all_calls,
    return_pc: gimli::DW_AT_call_return_pc,
    origin: gimli::DW_AT_call_origin,
    target: gimli::DW_AT_call_target,
    clobbered_target: gimli::DW_AT_call_target_clobbered,
    tail_call: gimli::DW_AT_call_tail_call,
    value: gimli::DW_AT_call_value,
};

const GNU: CallNames = CallNames {
    site: gimli::DW_TAG_GNU_call_site,
    parameter: gimli::DW_TAG_GNU_call_site_parameter,
    all_calls: gimli::DW_AT_GNU_all_call_sites,
    return_pc: gimli::DW_AT_low_pc,
    origin: gimli::DW_AT_abstract_origin,
    target: gimli::DW_AT_GNU_call_site_target,
    clobbered_target: gimli::DW_AT_GNU_call_site_target_clobbered,
    tail_call: gimli::DW_AT_GNU_tail_call,
    value: gimli::DW_AT_GNU_call_site_value,
};

impl<'module> Tree<'module> {
    /// Makes the entry that will have each function's addresses. gdb follows a call only to such an entry, never
    /// to an abstract one.
    pub fn declare_functions(&mut self, functions: &[Described]) {
        for function in functions {
            let subprogram = self.node(function.subprogram);
            let Some(mut entry) = self.entry(subprogram, function.unit) else { continue };
            if self.index.is_abstract(subprogram.id) {
                entry = self.add_instance(self.root(function.unit), gimli::DW_TAG_subprogram, subprogram);
            }
            self.callees.insert(global_symbol(function.placed.id), entry);
        }
        self.fill_all();
    }

    /// `lists` are the function's location lists.
    pub fn add_code(&mut self, mut function: Prepared, lists: ListWriter) {
        let Some(&entry) = self.callees.get(&global_symbol(function.id)) else { return };
        self.set_code(entry, &function, std::slice::from_ref(&(0..function.size)));
        let mut frame_base = Bytecode::default();
        frame_base.operation(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, Value::Expression(frame_base));
        function.lists_start = self.dwarf.locations.append(lists);
        self.add_scopes(entry, &mut function);
        // lldb looks for call sites only right under the function.
        let names = if self.version() >= 5 { &STANDARD } else { &GNU };
        self.set_flag(entry, names.all_calls, true);
        for call in std::mem::take(&mut function.calls) {
            self.add_call(entry, &function, call, names);
        }
        self.fill_all();
    }

    fn add_scopes(&mut self, root: Entry, function: &mut Prepared) {
        let scopes = std::mem::take(&mut function.scopes);
        let is_abstract = self.index.is_abstract(function.subprogram);
        // By scope: the entry that holds what is in it, unless it is nested too deeply.
        let mut entries: Vec<Option<Entry>> = Vec::with_capacity(scopes.len());
        for (place, scope) in scopes.iter().enumerate() {
            let is_instance = is_abstract || scope.inlined_at.is_some();
            let has_room = |parent: &Entry| parent.depth < DEPTH_LIMIT && !scope.ranges.is_empty();
            let entry = match scope.parent.map(|parent| entries[parent].filter(has_room)) {
                None => Some(root),
                Some(parent) => parent.map(|parent| self.add_scope(parent, function, scope, is_instance)),
            };
            if let Some(entry) = entry {
                self.add_locals(entry, function, (place, scope), is_instance);
            } else {
                self.too_deep.push((function.id, place));
            }
            if place == 0 && is_abstract {
                self.add_ellipsis(self.node(function.subprogram), root);
            }
            entries.push(entry);
        }
    }

    /// Returns `parent` for a block that declares nothing.
    fn add_scope(&mut self, parent: Entry, function: &Prepared, scope: &Scope, is_instance: bool) -> Entry {
        let node = self.node(scope.scope);
        let entry = match scope.call {
            Some(call) if node.kind() == Kind::Subprogram => self.add_inlined_call(parent, node, call),
            _ if self.index.locals(node.id).is_empty() => return parent,
            _ if is_instance => self.add_instance(parent, gimli::DW_TAG_lexical_block, node),
            _ => self.entry_in(node, parent),
        };
        self.set_code(entry, function, &scope.ranges);
        entry
    }

    fn add_inlined_call(&mut self, parent: Entry, callee: Node<'module>, call: SourcePoint) -> Entry {
        let entry = self.add_instance(parent, gimli::DW_TAG_inlined_subroutine, callee);
        self.set_file(entry, gimli::DW_AT_call_file, self.node(call.scope).node(Key::File));
        self.set(entry, gimli::DW_AT_call_line, Value::Unsigned(call.line.into()));
        self.set_positive(entry, gimli::DW_AT_call_column, Some(call.column.into()));
        entry
    }

    fn add_instance(&mut self, parent: Entry, tag: DwTag, origin: Node<'module>) -> Entry {
        let entry = self.add(parent, tag);
        self.set_reference(entry, gimli::DW_AT_abstract_origin, Some(origin));
        entry
    }

    fn add_locals(
        &mut self,
        parent: Entry,
        function: &mut Prepared,
        (place, scope): (usize, &Scope),
        is_instance: bool,
    ) {
        for &id in self.index.locals(scope.scope) {
            let local = self.node(id);
            let whereabouts = function.locals.remove(&(place, id));
            // An inlined call inherits from the abstract tree the variables that it has nothing to say about.
            let is_wanted = whereabouts.is_some() || scope.inlined_at.is_none() && local.kind() == Kind::LocalVariable;
            if !is_wanted {
                continue;
            }
            let Some(tag) = tag(local) else { continue };
            let entry = if is_instance { self.add_instance(parent, tag, local) } else { self.entry_in(local, parent) };
            match whereabouts {
                _ if self.index.has_opaque_type(local) => {}
                Some(Whereabouts::Attribute(name, value)) => self.set(entry, name, value),
                Some(Whereabouts::List(offset)) => {
                    self.set(entry, gimli::DW_AT_location, Value::Offset(function.lists_start + offset));
                }
                None => {}
            }
        }
    }

    fn set_code(&mut self, entry: Entry, function: &Prepared, ranges: &[std::ops::Range<u32>]) {
        if let [range] = ranges {
            let span =
                span_attributes(self.image, self.version(), function.start.plus(range.start), range.len() as u64);
            for (name, value) in span {
                self.set(entry, name, value);
            }
            return;
        }
        let list = self.dwarf.ranges.ranges(function.base, ranges);
        self.set(entry, gimli::DW_AT_ranges, Value::Offset(list));
    }

    fn add_call(&mut self, parent: Entry, function: &Prepared, call: Call, names: &CallNames) {
        let entry = self.add(parent, names.site);
        // gdb finds a tail call by the address after it too, though nothing returns there.
        self.set(entry, names.return_pc, code_address(self.image, function.start.plus(call.code.end)));
        self.set_flag(entry, names.tail_call, call.is_tail_call);
        if call.is_tail_call && self.version() >= 5 {
            self.set(entry, gimli::DW_AT_call_pc, code_address(self.image, function.start.plus(call.code.start)));
        }
        if let Some(callee) = call.callee {
            let origin =
                self.callees.get(&callee).copied().unwrap_or_else(|| self.declare_callee(callee, entry.unit()));
            self.set_link(entry, names.origin, origin);
        } else if let Some((target, is_clobbered)) = call.target {
            let name = if is_clobbered { names.clobbered_target } else { names.target };
            self.set(entry, name, Value::Expression(target));
        }
        for (register, value) in call.arguments {
            let parameter = self.add(entry, names.parameter);
            self.set(parameter, gimli::DW_AT_location, Value::Expression(register));
            self.set(parameter, names.value, Value::Expression(value));
        }
    }

    /// A declaration by whose name a debugger finds the symbol: the module's if it has one, or else a new one.
    fn declare_callee(&mut self, symbol: SymbolId, unit: usize) -> Entry {
        let name = &self.image[symbol].name;
        let subprogram = self.module.globals.get(symbol.index()).and_then(|global| global.as_function()?.subprogram);
        let declaration = subprogram.map(|id| self.node(id)).filter(|&node| {
            !flags::DEFINITION.is_on(node)
                && node.text(Key::LinkageName).or_else(|| node.text(Key::Name)).as_ref() == Some(name)
        });
        let entry = declaration.and_then(|node| self.entry(node, unit)).unwrap_or_else(|| {
            let entry = self.add(self.root(unit), gimli::DW_TAG_subprogram);
            self.set_string(entry, gimli::DW_AT_name, name);
            self.set_string(entry, self.linkage_attribute(), name);
            self.set_flag(entry, gimli::DW_AT_declaration, true);
            self.set_flag(entry, gimli::DW_AT_external, self.image[symbol].binding != object::elf::STB_LOCAL);
            entry
        });
        self.callees.insert(symbol, entry);
        entry
    }
}
