//! What a debugger is told: files, types, scopes, positions and variables.

use clew_module::metadata::{Key, Kind};

use super::function::Handle;
use super::recording::{Field, Item, Node, NodeId, Operation, Owner};
use super::types::{Form, Scalar};
use super::{FunctionBuilder, Global, ModuleBuilder, Type, Value, Variable};
use crate::names;

/// `DIFlagPrototyped`, and `DIFlagAllCallsDescribed`, which lets a debugger recover arguments from their callers.
const FUNCTION_FLAGS: i64 = 1 << 8 | 1 << 29;

/// A file of the source program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFile(Owner, NodeId);

/// How a debugger shows a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugType(Owner, NodeId);

/// How a debugger reads the bits of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are DWARF's")]
#[non_exhaustive]
pub enum Encoding {
    Signed,
    Unsigned,
    Boolean,
    Float,
    Character,
}

/// A function, a block of it or an inlined call, in which variables are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope(Handle);

#[derive(Default)]
pub(super) struct DebugState {
    unit: Option<Unit>,
    /// The type that a debugger shows each scalar or vector as, unless it is told another.
    plain_types: rustc_hash::FxHashMap<Type, NodeId>,
}

#[derive(Clone, Copy)]
struct Unit {
    node: NodeId,
    /// The list of its variables.
    globals: NodeId,
}

#[derive(Default)]
pub(super) struct FunctionDebug {
    /// The function's own comes first.
    scopes: Vec<ScopeData>,
    /// An index among them.
    scope: usize,
    line: u32,
    column: u32,
    /// What the next operation gets. `None` until the function is described.
    pub location: Option<NodeId>,
}

#[derive(Clone, Copy)]
struct ScopeData {
    node: NodeId,
    file: NodeId,
    inlined_at: Option<NodeId>,
}

fn text(text: &str) -> Field {
    Field::Text(text.into())
}

fn tag(tag: gimli::DwTag) -> (Key, Field) {
    (Key::Tag, Field::Integer(tag.0.into()))
}

impl ModuleBuilder {
    /// A file of the source program. A debugger looks for a relative path in its working directory.
    pub fn source_file(&mut self, path: &str) -> SourceFile {
        SourceFile(
            self.recording.owner,
            self.node(Kind::File, [(Key::FileName, text(path)), (Key::Directory, text("."))]),
        )
    }

    /// A number with that many bytes.
    pub fn debug_number(&mut self, name: &str, bytes: u32, encoding: Encoding) -> DebugType {
        let encoding = match encoding {
            Encoding::Signed => gimli::DW_ATE_signed,
            Encoding::Unsigned => gimli::DW_ATE_unsigned,
            Encoding::Boolean => gimli::DW_ATE_boolean,
            Encoding::Float => gimli::DW_ATE_float,
            Encoding::Character => gimli::DW_ATE_signed_char,
        };
        let fields =
            [(Key::Name, text(name)), (Key::Size, bits(bytes)), (Key::Encoding, Field::Integer(encoding.0.into()))];
        self.debug_type(Kind::BasicType, fields)
    }

    /// A pointer to a type, or to anything.
    #[track_caller]
    pub fn debug_pointer(&mut self, pointee: Option<DebugType>) -> DebugType {
        let pointee = match pointee {
            Some(pointee) => self.type_field(pointee),
            None => Field::Null,
        };
        self.debug_type(Kind::DerivedType, [tag(gimli::DW_TAG_pointer_type), (Key::BaseType, pointee)])
    }

    /// Another name for a type.
    #[track_caller]
    pub fn debug_alias(&mut self, name: &str, ty: DebugType) -> DebugType {
        let fields = [tag(gimli::DW_TAG_typedef), (Key::Name, text(name)), (Key::BaseType, self.type_field(ty))];
        self.debug_type(Kind::DerivedType, fields)
    }

    /// An array.
    #[track_caller]
    pub fn debug_array(&mut self, element: DebugType, length: u32) -> DebugType {
        let range = self.node(Kind::Subrange, [(Key::Count, Field::Integer(length.into()))]);
        let ranges = Field::Node(self.list([Field::Node(range)]));
        let fields =
            [tag(gimli::DW_TAG_array_type), (Key::BaseType, self.type_field(element)), (Key::Elements, ranges)];
        self.debug_type(Kind::CompositeType, fields)
    }

    /// An integer with that many bytes, whose values have names.
    pub fn debug_enumeration(&mut self, name: &str, bytes: u32, values: &[(&str, i64)]) -> DebugType {
        let enumerator = |&(name, value): &(&str, i64)| {
            Field::Node(self.node(Kind::Enumerator, [(Key::Name, text(name)), (Key::Value, Field::Integer(value))]))
        };
        let enumerators: Vec<Field> = values.iter().map(enumerator).collect();
        let elements = (Key::Elements, Field::Node(self.list(enumerators)));
        self.debug_type(
            Kind::CompositeType,
            [tag(gimli::DW_TAG_enumeration_type), (Key::Name, text(name)), (Key::Size, bits(bytes)), elements],
        )
    }

    /// A struct with that many bytes. Its [fields](Self::add_debug_field) come later, so they can point to it.
    pub fn debug_struct(&mut self, name: &str, bytes: u32) -> DebugType {
        let elements = (Key::Elements, Field::Node(self.list([])));
        self.debug_type(
            Kind::CompositeType,
            [tag(gimli::DW_TAG_structure_type), elements, (Key::Name, text(name)), (Key::Size, bits(bytes))],
        )
    }

    /// Gives a struct a field at that many bytes from its start. Its type must be older than the struct, or a pointer.
    #[track_caller]
    pub fn add_debug_field(&mut self, structure: DebugType, name: &str, ty: DebugType, offset: u32) {
        let (scope, base) = (self.type_field(structure), self.type_field(ty));
        let fields_of = |field: &Field| {
            if let Field::Node(node) = field { &self.recording.nodes[node.index()].fields[..] } else { &[] }
        };
        let has_tag = |field, wanted: gimli::DwTag| matches!(fields_of(field), [(Key::Tag, Field::Integer(tag)), ..] if *tag == wanted.0.into());
        let elements = match fields_of(&scope) {
            _ if ty.1.index() >= structure.1.index() && !has_tag(&base, gimli::DW_TAG_pointer_type) => {
                Err("make the type of a field before its struct, unless it is a pointer".into())
            }
            &[_, (Key::Elements, Field::Node(elements)), ..] if has_tag(&scope, gimli::DW_TAG_structure_type) => {
                Ok(elements)
            }
            _ => Err("only a struct has fields".into()),
        };
        if let Some(elements) = self.check("add_debug_field", elements) {
            let fields = [
                tag(gimli::DW_TAG_member),
                (Key::Name, text(name)),
                (Key::Scope, scope),
                (Key::BaseType, base),
                (Key::Offset, bits(offset)),
            ];
            let member = self.node(Kind::DerivedType, fields);
            self.recording.nodes[elements.index()].fields.push((Key::Element, Field::Node(member)));
        }
    }

    /// Tells a debugger of a variable that this module defines.
    #[track_caller]
    pub fn describe_variable(&mut self, variable: Global, name: &str, ty: DebugType, (file, line): (SourceFile, u32)) {
        let file = self.file_node(file);
        let (unit, ty) = (self.unit(file), self.type_field(ty));
        let place = [
            (Key::Scope, Field::Node(unit.node)),
            (Key::File, Field::Node(file)),
            (Key::Line, Field::Integer(line.into())),
        ];
        let own = [
            (Key::Name, text(name)),
            (Key::Type, ty),
            (Key::IsLocal, Field::Boolean(false)),
            (Key::IsDefinition, Field::Boolean(true)),
        ];
        let (described, expression) =
            (self.node(Kind::GlobalVariable, own.into_iter().chain(place)), self.node(Kind::Expression, []));
        let node = self.node(
            Kind::GlobalVariableExpression,
            [(Key::Variable, Field::Node(described)), (Key::Expression, Field::Node(expression))],
        );
        self.recording.nodes[unit.globals.index()].fields.push((Key::Element, Field::Node(node)));
        self.edit(variable).change(|global| {
            global.debug = Some(node);
            if matches!(global.item, Item::Variable { .. }) { Ok(()) } else { Err("this is no variable".into()) }
        });
    }

    pub(super) fn node(&mut self, kind: Kind, fields: impl IntoIterator<Item = (Key, Field)>) -> NodeId {
        self.recording.nodes.push(Node { kind, fields: fields.into_iter().collect() });
        NodeId::new(self.recording.nodes.len() - 1)
    }

    fn list(&mut self, items: impl IntoIterator<Item = Field>) -> NodeId {
        self.node(Kind::Tuple, items.into_iter().map(|item| (Key::Element, item)))
    }

    fn debug_type(&mut self, kind: Kind, fields: impl IntoIterator<Item = (Key, Field)>) -> DebugType {
        DebugType(self.recording.owner, self.node(kind, fields))
    }

    #[track_caller]
    fn type_field(&mut self, DebugType(owner, node): DebugType) -> Field {
        let outcome = if owner == self.recording.owner { Ok(node) } else { Err("it is another module's".into()) };
        self.check("a debug type", outcome).map_or(Field::Null, Field::Node)
    }

    #[track_caller]
    fn file_node(&mut self, SourceFile(owner, node): SourceFile) -> NodeId {
        let outcome = if owner == self.recording.owner { Ok(node) } else { Err("it is another module's".into()) };
        self.check("a source file", outcome).unwrap_or_else(|| self.source_file("").1)
    }

    /// The module's one compile unit, which is named after the first file to need it.
    fn unit(&mut self, file: NodeId) -> Unit {
        const FULL_DEBUG: i64 = 1;
        const WARN_IF_DIFFERENT: i64 = 2;
        if let Some(unit) = self.debug.unit {
            return unit;
        }
        let globals = self.list([]);
        let fields = [
            (Key::Language, Field::Integer(gimli::DW_LANG_C11.0.into())),
            (Key::File, Field::Node(file)),
            (Key::EmissionKind, Field::Integer(FULL_DEBUG)),
            (Key::Globals, Field::Node(globals)),
        ];
        let node = self.node(Kind::CompileUnit, fields);
        let flags = [("Dwarf Version", 5), ("Debug Info Version", 3)];
        let flags = flags.map(|(name, value)| {
            Field::Node(self.list([Field::Integer(WARN_IF_DIFFERENT), text(name), Field::Integer(value)]))
        });
        self.recording.named_lists =
            vec![("llvm.dbg.cu", self.list([Field::Node(node)])), ("llvm.module.flags", self.list(flags))];
        *self.debug.unit.insert(Unit { node, globals })
    }

    /// `None` for a type whose layout only a target knows, or whose lanes are not whole bytes.
    fn plain_debug_type(&mut self, ty: Type) -> Option<DebugType> {
        if let Some(&known) = self.debug.plain_types.get(&ty) {
            return Some(DebugType(self.recording.owner, known));
        }
        let name = self.recording.show(ty);
        let described = match ty.0 {
            Form::Scalar(Scalar::Integer(1)) => self.debug_number("bool", 1, Encoding::Boolean),
            Form::Scalar(Scalar::Integer(bits @ (8 | 16 | 32 | 64 | 128))) => {
                self.debug_number(&name, bits / 8, Encoding::Signed)
            }
            Form::Scalar(Scalar::Integer(bits @ ..128)) => {
                self.debug_number(&name, bits.div_ceil(8).next_power_of_two(), Encoding::Unsigned)
            }
            Form::Scalar(Scalar::Float(80)) => self.debug_number("long double", 16, Encoding::Float),
            Form::Scalar(Scalar::Float(128)) => self.debug_number("_Float128", 16, Encoding::Float),
            Form::Scalar(Scalar::Float(bits)) => self.debug_number(&name, bits / 8, Encoding::Float),
            Form::Scalar(Scalar::Pointer(_)) => self.debug_pointer(None),
            Form::Vector(Scalar::Integer(8 | 16 | 32 | 64) | Scalar::Float(..=64) | Scalar::Pointer(_), lanes) => {
                let lane = self.plain_debug_type(ty.lane())?;
                self.debug_array(lane, lanes)
            }
            _ => return None,
        };
        self.debug.plain_types.insert(ty, described.1);
        Some(described)
    }

    fn subprogram(&mut self, name: &str, result: Type, file: NodeId, line: u32) -> NodeId {
        let result = self.plain_debug_type(result).map_or(Field::Null, |ty| Field::Node(ty.1));
        let (unit, types) = (self.unit(file).node, self.list([result]));
        let (ty, line) =
            (self.node(Kind::SubroutineType, [(Key::Types, Field::Node(types))]), Field::Integer(line.into()));
        let place = [
            (Key::Scope, Field::Node(file)),
            (Key::File, Field::Node(file)),
            (Key::Line, line.clone()),
            (Key::ScopeLine, line),
        ];
        let flags = [
            (Key::Flags, Field::Integer(FUNCTION_FLAGS)),
            (Key::SubprogramFlags, Field::Integer(names::DEFINITION | names::OPTIMIZED)),
        ];
        let own = [(Key::Name, text(name)), (Key::Type, Field::Node(ty)), (Key::Unit, Field::Node(unit))];
        self.node(Kind::Subprogram, own.into_iter().chain(place).chain(flags))
    }
}

fn bits(bytes: u32) -> Field {
    Field::Integer(i64::from(bytes) * 8)
}

impl FunctionBuilder<'_> {
    /// Says what the source calls the function and where it starts. Call it before anything else that a debugger is
    /// told: otherwise the function has its symbol's name, and is at line 1 of a file that has the module's.
    #[track_caller]
    pub fn describe(&mut self, name: &str, file: SourceFile, line: u32) {
        if !self.debug.scopes.is_empty() {
            self.check::<()>(
                "describe",
                Err("it must come before positions, scopes and named variables, and only once".into()),
            );
            return;
        }
        let file = self.module.file_node(file);
        let (node, function) =
            (self.module.subprogram(name, self.signature.0.result, file, line), self.body().function);
        self.module.recording.globals[function].debug = Some(node);
        self.debug.scopes.push(ScopeData { node, file, inlined_at: None });
        self.move_to(line, 0);
    }

    /// Says where the following operations are in the file of the current scope. Both count from 1, and 0 is unknown.
    #[track_caller]
    pub fn set_position(&mut self, line: u32, column: u32) {
        self.current_scope();
        self.move_to(line, column);
    }

    /// The scope that the following operations and variables are in.
    #[track_caller]
    pub fn scope(&mut self) -> Scope {
        self.current_scope();
        Scope(self.handle(self.debug.scope))
    }

    /// Returns to a scope.
    #[track_caller]
    pub fn set_scope(&mut self, Scope(handle): Scope) {
        if let Some(index) = self.own_index("set_scope", handle, "scope") {
            self.debug.scope = index;
            self.move_to(self.debug.line, self.debug.column);
        }
    }

    /// Starts a block of the source within the current scope, and gives the scope to return to.
    #[track_caller]
    pub fn enter_block(&mut self) -> Scope {
        let outer = self.current_scope();
        let fields = [
            (Key::Scope, Field::Node(outer.node)),
            (Key::File, Field::Node(outer.file)),
            (Key::Line, Field::Integer(self.debug.line.into())),
        ];
        let node = self.module.node(Kind::LexicalBlock, fields);
        self.enter(ScopeData { node, ..outer }, self.debug.line)
    }

    /// Starts the body of a function that is inlined at the current position, and gives the scope to return to.
    #[track_caller]
    pub fn enter_inlined(&mut self, name: &str, file: SourceFile, line: u32) -> Scope {
        self.current_scope();
        // Each call needs a location of its own, which tells it from another at the same place.
        self.move_to(self.debug.line, self.debug.column);
        let file = self.module.file_node(file);
        let node = self.module.subprogram(name, Type::VOID, file, line);
        self.enter(ScopeData { node, file, inlined_at: self.debug.location }, line)
    }

    /// Declares a [variable](Self::variable) that a debugger shows as a plain number, pointer or vector.
    #[track_caller]
    pub fn named_variable(&mut self, name: &str, ty: Type) -> Variable {
        let variable = self.variable(ty);
        if let Some(shown) = self.plain_debug_type(ty) {
            self.name_variable(variable, name, shown, None);
        }
        variable
    }

    /// Likewise for an argument, which starts as the parameter at that index. Call it in the entry block.
    #[track_caller]
    pub fn named_parameter(&mut self, name: &str, index: usize) -> Variable {
        let value = self.parameter(index);
        let variable = self.variable(self.type_of(value));
        if let Some(shown) = self.plain_debug_type(self.type_of(value)) {
            self.name_variable(variable, name, shown, u16::try_from(index).ok());
        }
        self.set(variable, value);
        variable
    }

    /// Has a debugger show a variable in the current scope as a type of yours, and perhaps as the argument at an index.
    #[track_caller]
    pub fn name_variable(&mut self, Variable(handle): Variable, name: &str, ty: DebugType, argument: Option<u16>) {
        let node = self.local_variable(name, ty, argument);
        if let Some(index) = self.own_index("name_variable", handle, "variable") {
            self.body_mut().variables[index].debug = self.debug.location.map(|location| (node, location));
        }
    }

    /// Has a debugger show the memory at an address, such as a stack slot's, as a variable of the current scope.
    #[track_caller]
    pub fn name_memory(&mut self, address: Value, name: &str, ty: DebugType) {
        let node = self.local_variable(name, ty, None);
        self.push(Operation::DebugDeclare(node), &[address], Type::VOID);
        self.expect("name_memory", address, Type::POINTER);
    }

    #[track_caller]
    fn plain_debug_type(&mut self, ty: Type) -> Option<DebugType> {
        let plain = self.module.plain_debug_type(ty);
        let problem =
            || format!("`{}` needs a debug type of yours: use `name_variable`", self.module.recording.show(ty));
        self.check("named_variable", plain.ok_or_else(problem))
    }

    #[track_caller]
    fn local_variable(&mut self, name: &str, ty: DebugType, argument: Option<u16>) -> NodeId {
        let (scope, ty) = (self.current_scope(), self.module.type_field(ty));
        let place = [
            (Key::Scope, Field::Node(scope.node)),
            (Key::File, Field::Node(scope.file)),
            (Key::Line, Field::Integer(self.debug.line.into())),
        ];
        let number = argument.map(|index| (Key::Argument, Field::Integer(i64::from(index) + 1)));
        self.module.node(
            Kind::LocalVariable,
            [(Key::Name, text(name)), (Key::Type, ty)].into_iter().chain(place).chain(number),
        )
    }

    #[track_caller]
    fn current_scope(&mut self) -> ScopeData {
        if self.debug.scopes.is_empty() {
            let recording = &self.module.recording;
            let (name, path) = (recording.globals[self.body().function].name.clone(), recording.name.clone());
            let file = self.module.source_file(&path);
            self.describe(&name, file, 1);
        }
        self.debug.scopes[self.debug.scope]
    }

    fn enter(&mut self, scope: ScopeData, line: u32) -> Scope {
        let outer = Scope(self.handle(self.debug.scope));
        self.debug.scope = self.debug.scopes.len();
        self.debug.scopes.push(scope);
        self.move_to(line, 0);
        outer
    }

    fn move_to(&mut self, line: u32, column: u32) {
        // LLVM's IR has no room for more.
        let column = if column > u16::MAX.into() { 0 } else { column };
        let ScopeData { node, inlined_at, .. } = self.debug.scopes[self.debug.scope];
        let fields = [
            (Key::Line, Field::Integer(line.into())),
            (Key::Column, Field::Integer(column.into())),
            (Key::Scope, Field::Node(node)),
        ];
        let location = self
            .module
            .node(Kind::Location, fields.into_iter().chain(inlined_at.map(|call| (Key::InlinedAt, Field::Node(call)))));
        (self.debug.line, self.debug.column, self.debug.location) = (line, column, Some(location));
    }
}
