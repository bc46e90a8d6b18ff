//! Fills in what the source says of functions, their locals, namespaces, imports and templates. Addresses and
//! locations are added in `code`.

use clew_module::metadata::{Item, Key, Kind, Node};

use super::bytecode::Bytecode;
use super::entries::Value;
use super::expressions::has_static_address;
use super::flags;
use super::tree::{Entry, Tree, stated_tag};
use super::types::signature_types;
use crate::symbols::global_symbol;

impl<'module> Tree<'module> {
    pub fn fill_subprogram(&mut self, node: Node<'module>, entry: Entry) {
        match node.node(Key::Declaration).filter(|declaration| declaration.id != node.id) {
            Some(declaration) => self.specify_subprogram(node, entry, declaration),
            None => self.declare_subprogram(node, entry),
        }
        self.add_template_parameters(entry, node, Key::TemplateParameters);
        let signature = node.node(Key::Type);
        if !flags::DEFINITION.is_on(node) {
            self.set_flag(entry, gimli::DW_AT_declaration, true);
            if let Some(object) = signature.and_then(|signature| self.add_parameter_types(entry, signature)) {
                self.set_link(entry, gimli::DW_AT_object_pointer, object);
            }
        } else {
            self.declare_locals(node, entry);
            self.add_ellipsis(node, entry);
        }
        if self.index.is_abstract(node.id) {
            self.set(entry, gimli::DW_AT_inline, Value::Unsigned(gimli::DW_INL_inlined.0.into()));
            for local in node.list(Key::RetainedNodes) {
                self.entry(local, entry.unit());
            }
        }
    }

    /// Gives a subprogram or block the entries of its own locals, in order.
    pub fn declare_locals(&mut self, scope: Node<'module>, entry: Entry) {
        for &local in self.index.locals(scope.id) {
            let local = self.node(local);
            let declared = self.entry_in(local, entry);
            if local.kind() == Kind::LocalVariable && flags::OBJECT_POINTER.is_on(local) {
                self.set_link(entry, gimli::DW_AT_object_pointer, declared);
            }
        }
    }

    /// Marks the entry of a variadic function as such.
    pub fn add_ellipsis(&mut self, subprogram: Node<'module>, entry: Entry) {
        let last = subprogram.node(Key::Type).and_then(|signature| signature_types(signature).skip(1).last());
        if matches!(last, Some(None)) {
            self.add(entry, gimli::DW_TAG_unspecified_parameters);
        }
    }

    /// A local variable, label, namespace, module or import.
    pub fn fill_named(&mut self, node: Node<'module>, entry: Entry) {
        self.set_basics(entry, node);
        self.set_type(entry, node.node(Key::Type));
        self.set_reference(entry, gimli::DW_AT_import, node.node(Key::Entity));
        self.set_flag(entry, gimli::DW_AT_export_symbols, flags::is_true(node, Key::ExportSymbols));
        self.set_flag(entry, gimli::DW_AT_declaration, flags::is_true(node, Key::IsDeclaration));
        // An import of a module lists the names that it changes.
        for renaming in node.list(Key::Elements).filter(|element| element.kind() == Kind::ImportedEntity) {
            let child = self.add(entry, gimli::DW_TAG_imported_declaration);
            self.set_basics(child, renaming);
            self.set_reference(child, gimli::DW_AT_import, renaming.node(Key::Entity));
        }
    }

    /// Its members are the global variables that have it as their scope.
    pub fn fill_common_block(&mut self, node: Node<'module>, entry: Entry) {
        // What debuggers call Fortran's blank common block.
        self.set_string(entry, gimli::DW_AT_name, b"_BLNK_");
        self.set_basics(entry, node);
    }

    /// Adds the template parameters that a field of `node` lists.
    pub fn add_template_parameters(&mut self, parent: Entry, node: Node<'module>, key: Key) {
        for parameter in node.list(key) {
            let entry = self.add_template_parameter(parent, parameter);
            if let Some(pack) = entry
                && stated_tag(parameter) == Some(gimli::DW_TAG_GNU_template_parameter_pack)
            {
                for member in parameter.list(Key::Value) {
                    self.add_template_parameter(pack, member);
                }
            }
        }
    }

    fn declare_subprogram(&mut self, node: Node<'module>, entry: Entry) {
        self.set_basics(entry, node);
        if let Some(signature) = node.node(Key::Type) {
            self.set_result(entry, signature);
        }
        self.set_flag(entry, gimli::DW_AT_external, !flags::LOCAL_TO_UNIT.is_on(node));
        let virtuality @ 1.. = flags::VIRTUALITY.bits(node) else { return };
        self.set(entry, gimli::DW_AT_virtuality, Value::Unsigned(u64::from(virtuality)));
        self.set_reference(entry, gimli::DW_AT_containing_type, node.node(Key::ContainingType));
        let slot = node.integer(Key::VirtualIndex).unwrap_or(0);
        if slot != u32::MAX.into() {
            let mut code = Bytecode::default();
            code.operation(gimli::DW_OP_constu).unsigned(slot as u64);
            self.set(entry, gimli::DW_AT_vtable_elem_location, Value::Expression(code));
        }
    }

    /// States only how a definition differs from its declaration.
    fn specify_subprogram(&mut self, node: Node<'module>, entry: Entry, declaration: Node<'module>) {
        self.set_reference(entry, gimli::DW_AT_specification, Some(declaration));
        if [Key::File, Key::Line].into_iter().any(|key| node.get(key) != declaration.get(key)) {
            self.set_position(entry, node);
        }
        if node.text(Key::LinkageName) != declaration.text(Key::LinkageName) {
            self.set_linkage_name(entry, node);
        }
        if let Some(signature) = node.node(Key::Type)
            && node.get(Key::Type) != declaration.get(Key::Type)
        {
            self.set_result(entry, signature);
        }
    }

    fn add_template_parameter(&mut self, parent: Entry, parameter: Node<'module>) -> Option<Entry> {
        let tag = match parameter.kind() {
            Kind::TemplateTypeParameter => gimli::DW_TAG_template_type_parameter,
            Kind::TemplateValueParameter => stated_tag(parameter).unwrap_or(gimli::DW_TAG_template_value_parameter),
            _ => return None,
        };
        let entry = self.add(parent, tag);
        let ty = parameter.node(Key::Type);
        self.set_text(entry, gimli::DW_AT_name, parameter, Key::Name);
        self.set_type(entry, ty);
        self.set_flag(
            entry,
            gimli::DW_AT_default_value,
            self.version() >= 5 && flags::is_true(parameter, Key::Defaulted),
        );
        match parameter.get(Key::Value) {
            _ if tag == gimli::DW_TAG_GNU_template_template_param => {
                self.set_text(entry, gimli::DW_AT_GNU_template_name, parameter, Key::Value);
            }
            Item::Global(id) if has_static_address(self.image, self.module, global_symbol(id)) => {
                let mut code = Bytecode::default();
                code.address(global_symbol(id), self.image.pointer_bytes());
                code.operation(gimli::DW_OP_stack_value);
                self.set(entry, gimli::DW_AT_location, Value::Expression(code));
            }
            value => self.set_constant(entry, gimli::DW_AT_const_value, value, ty),
        }
        Some(entry)
    }
}
