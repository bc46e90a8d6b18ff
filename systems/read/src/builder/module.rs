//! A module in the making, and its globals.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use clew_module::types::MAX_NESTING;
use clew_module::{Error, Linkage, Source, TlsModel, Visibility};
use rustc_hash::FxHashMap;

use super::debug::DebugState;
use super::recording::{Attribute, GlobalData, Item, Owner, Recording};
use super::types::{Compound, Form};
use super::{Constant, FunctionBuilder, Signature, Type, finish};

/// Collects functions and variables, and then makes a [`Module`] of them.
pub struct ModuleBuilder {
    pub(super) recording: Recording,
    names: FxHashMap<Box<str>, Global>,
    compounds: FxHashMap<Compound, Type>,
    /// For each of the recording's compounds.
    pub(super) facts: Vec<CompoundFacts>,
    /// Each with its priority.
    constructors: Vec<(u16, Global)>,
    destructors: Vec<(u16, Global)>,
    pub(super) debug: DebugState,
    /// The first.
    mistake: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct CompoundFacts {
    depth: u32,
    pub holds_managed: bool,
}

/// A finished module. Compile it as a [`Source`], or print it: [`Display`](fmt::Display) gives LLVM IR that compiles to
/// the same code. Clones share it.
#[derive(Clone)]
pub struct Module(Arc<Recording>);

/// A function or a variable of one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    owner: Owner,
    pub(super) index: u32,
}

/// Sets the properties of one [`Global`].
pub struct GlobalEditor<'module> {
    module: &'module mut ModuleBuilder,
    global: Global,
}

impl ModuleBuilder {
    /// An empty module, which errors call `name`.
    pub fn new(name: impl Into<String>) -> Self {
        let (names, compounds, facts, constructors, destructors, debug, mistake) = Default::default();
        Self {
            recording: Recording::new(name.into()),
            names,
            compounds,
            facts,
            constructors,
            destructors,
            debug,
            mistake,
        }
    }

    /// A struct, with the padding that C would give it.
    #[track_caller]
    pub fn struct_type(&mut self, fields: &[Type]) -> Type {
        self.compound(Compound::Struct { fields: fields.into(), is_packed: false })
    }

    /// A struct without padding.
    #[track_caller]
    pub fn packed_struct_type(&mut self, fields: &[Type]) -> Type {
        self.compound(Compound::Struct { fields: fields.into(), is_packed: true })
    }

    /// An array.
    #[track_caller]
    pub fn array_type(&mut self, element: Type, length: u64) -> Type {
        self.compound(Compound::Array { element, length })
    }

    /// The function of that name, which is declared if it is new. It is another module's unless you [define](Self::define) it.
    #[track_caller]
    pub fn function(&mut self, name: &str, signature: &Signature) -> Global {
        if let Some(&known) = self.names.get(name)
            && self.signature_of(known) == Ok(signature)
        {
            return known;
        }
        self.check("function", self.require_signature(signature));
        self.add_global(name, Item::Function { signature: signature.clone(), body: None, personality: None })
    }

    /// Starts the body of a function, in its entry block.
    #[track_caller]
    pub fn define(&mut self, function: Global) -> FunctionBuilder<'_> {
        FunctionBuilder::new(self, function)
    }

    /// Defines a variable.
    #[track_caller]
    pub fn variable(&mut self, name: &str, initial: Constant) -> Global {
        self.add_variable(name, initial, false)
    }

    /// Defines a variable that nothing writes.
    #[track_caller]
    pub fn constant(&mut self, name: &str, contents: Constant) -> Global {
        self.add_variable(name, contents, true)
    }

    /// Declares a variable that another module defines, unless this one later gives it [contents](GlobalEditor::contents).
    #[track_caller]
    pub fn external_variable(&mut self, name: &str, ty: Type) -> Global {
        self.check("external_variable", self.require_sized(ty));
        self.add_global(name, Item::Variable { ty, is_constant: false, initial: None })
    }

    /// Gives another name to a function or a variable that this module defines.
    #[track_caller]
    pub fn alias(&mut self, name: &str, target: Global) -> Global {
        match self.addressed("alias", target) {
            Some(target) => self.add_global(name, Item::Alias { target }),
            None => self.external_variable(name, Type::I8),
        }
    }

    /// Defines a function whose address `resolver` returns when the program is loaded.
    #[track_caller]
    pub fn indirect_function(&mut self, name: &str, signature: &Signature, resolver: Global) -> Global {
        self.check("indirect_function", self.require_signature(signature));
        let resolver = self.addressed("indirect_function", resolver).unwrap_or_default();
        self.add_global(name, Item::IndirectFunction { signature: signature.clone(), resolver })
    }

    /// Has a function run before any other of the module. The lowest priority comes first.
    pub fn add_constructor(&mut self, function: Global, priority: u16) {
        self.constructors.push((priority, function));
    }

    /// Has a function run when the program ends, or the module is freed. The lowest priority comes last.
    pub fn add_destructor(&mut self, function: Global, priority: u16) {
        self.destructors.push((priority, function));
    }

    /// For setting a global's linkage, section, attributes and the like.
    pub fn edit(&mut self, global: Global) -> GlobalEditor<'_> {
        GlobalEditor { module: self, global }
    }

    /// Builds SSA form for the variables. Fails with the first mistake that doesn't need a target to be seen.
    #[track_caller]
    pub fn finish(mut self) -> Result<Module, Error> {
        for (name, entries) in [
            ("llvm.global_ctors", std::mem::take(&mut self.constructors)),
            ("llvm.global_dtors", std::mem::take(&mut self.destructors)),
        ] {
            if !entries.is_empty() {
                self.add_initialisers(name, &entries);
            }
        }
        let outcome = match self.mistake.take() {
            Some(mistake) => Err(mistake),
            None => finish::finish_bodies(&mut self.recording, &self.facts),
        };
        match outcome {
            Ok(()) => Ok(Module(Arc::new(self.recording))),
            Err(mistake) => Err(Error::new(format!("{}: {mistake}", self.recording.name))),
        }
    }

    pub(super) fn report(&mut self, mistake: impl FnOnce(&Recording) -> String) {
        if self.mistake.is_none() {
            self.mistake = Some(mistake(&self.recording));
        }
    }

    /// Reports a problem with an operation on the module.
    #[track_caller]
    pub(super) fn check<Outcome>(&mut self, operation: &str, outcome: Result<Outcome, String>) -> Option<Outcome> {
        let caller = Location::caller();
        outcome.map_err(|problem| self.report(|_| format!("`{operation}` at {caller}: {problem}"))).ok()
    }

    pub(super) fn index_of(&self, global: Global) -> Result<usize, String> {
        if global.owner == self.recording.owner {
            Ok(global.index as usize)
        } else {
            Err("the global is another module's".into())
        }
    }

    pub(super) fn signature_of(&self, function: Global) -> Result<&Signature, String> {
        match &self.recording.globals[self.recording.aliased(self.index_of(function)?)] {
            GlobalData {
                item: Item::Function { signature, .. } | Item::IndirectFunction { signature, .. }, ..
            } => Ok(signature),
            GlobalData { name, .. } => Err(format!("`{name}` is no function")),
        }
    }

    #[inline]
    pub(super) fn require_sized(&self, ty: Type) -> Result<Type, String> {
        match ty.0 {
            Form::Scalar(_) | Form::Vector(..) => Ok(ty),
            Form::Compound(..) if self.recording.compound(ty).is_some() => Ok(ty),
            Form::Compound(..) => Err("the type is another module's".into()),
            Form::Void | Form::Token => Err(format!("no value has the type `{}`", self.recording.show(ty))),
            Form::Impossible => {
                Err("the type is impossible: integers and vectors have limits, and a vector holds scalars".into())
            }
        }
    }

    pub(super) fn require_signature(&self, Signature(signature): &Signature) -> Result<(), String> {
        if signature.parameters.contains(&Type::VOID) {
            return Err("no parameter has the type `void`".into());
        }
        let is_missing =
            |&(index, _): &(Option<usize>, _)| index.is_some_and(|index| index >= signature.parameters.len());
        if !signature.is_variadic && signature.attributes.iter().any(is_missing) {
            return Err("an attribute is for a parameter that there isn't".into());
        }
        signature.types().filter(|&ty| ty != Type::VOID).try_for_each(|ty| self.require_sized(ty).map(drop))
    }

    #[track_caller]
    fn compound(&mut self, compound: Compound) -> Type {
        if let Some(&known) = self.compounds.get(&compound) {
            return known;
        }
        let facts = self.facts_of(&compound);
        let Some(facts) = self.check("a struct or an array", facts) else { return Type::IMPOSSIBLE };
        let ty = Type(Form::Compound(self.recording.owner, self.facts.len() as u32));
        self.facts.push(facts);
        self.recording.compounds.push(compound.clone());
        self.compounds.insert(compound, ty);
        ty
    }

    fn facts_of(&self, compound: &Compound) -> Result<CompoundFacts, String> {
        let mut facts = CompoundFacts::default();
        for &member in compound.member_types() {
            if let Form::Compound(_, index) = self.require_sized(member)?.0 {
                facts.depth = facts.depth.max(self.facts[index as usize].depth + 1);
            }
            facts.holds_managed |= holds_managed(member, &self.facts);
        }
        if facts.depth >= MAX_NESTING { Err(format!("types may nest at most {MAX_NESTING} deep")) } else { Ok(facts) }
    }

    /// The index of a global that something other than a call names.
    #[track_caller]
    fn addressed(&mut self, operation: &str, global: Global) -> Option<usize> {
        let outcome = self.admit_constant(&Constant::address(global, 0));
        self.check(operation, outcome).map(|_| global.index as usize)
    }

    #[track_caller]
    fn add_variable(&mut self, name: &str, initial: Constant, is_constant: bool) -> Global {
        let ty = self.admit_constant(&initial);
        let global = self.add_global(
            name,
            Item::Variable { ty: ty.clone().unwrap_or(Type::I8), is_constant, initial: Some(initial) },
        );
        self.edit(global).change(|_| ty.map(drop));
        global
    }

    #[track_caller]
    fn add_global(&mut self, name: &str, item: Item) -> Global {
        let global = self.add_any_global(name, item);
        if name.starts_with("llvm.") {
            self.edit(global).change(|_| Err("such names are kept for intrinsics, which need no declaration".into()));
        }
        global
    }

    #[track_caller]
    pub(super) fn add_any_global(&mut self, name: &str, item: Item) -> Global {
        let global = Global { owner: self.recording.owner, index: self.recording.globals.len() as u32 };
        self.recording.globals.push(GlobalData {
            name: name.into(),
            item,
            caller: Location::caller(),
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_dso_local: false,
            is_addressed: false,
            thread_local: None,
            section: None,
            comdat: None,
            alignment: None,
            attributes: Vec::new(),
            debug: None,
        });
        if self.names.insert(name.into(), global).is_some() {
            self.edit(global).change(|_| Err("the module already has something else of this name".into()));
        }
        global
    }

    #[track_caller]
    fn add_initialisers(&mut self, name: &str, entries: &[(u16, Global)]) {
        let entry_type = self.struct_type(&[Type::I32, Type::POINTER, Type::POINTER]);
        let ty = self.array_type(entry_type, entries.len() as u64);
        let mut members = Vec::new();
        for &(priority, function) in entries {
            self.check("a constructor or a destructor", self.signature_of(function).map(drop));
            let fields =
                [Constant::integer(Type::I32, priority), Constant::address(function, 0), Constant::zero(Type::POINTER)];
            members.push(Constant::aggregate(entry_type, fields));
        }
        let list = self.add_any_global(name, Item::Variable { ty, is_constant: false, initial: None });
        self.edit(list).contents(Constant::aggregate(ty, members));
        self.recording.globals[list.index as usize].linkage = Linkage::Appending;
    }
}

/// Whether a type is or holds a pointer that a collector may move.
pub(super) fn holds_managed(ty: Type, facts: &[CompoundFacts]) -> bool {
    match ty.0 {
        Form::Compound(_, index) => facts.get(index as usize).is_some_and(|facts| facts.holds_managed),
        _ => ty.lane() == Type::MANAGED,
    }
}

impl GlobalEditor<'_> {
    /// Who can name it. It starts as [`Linkage::External`].
    #[track_caller]
    pub fn linkage(&mut self, linkage: Linkage) -> &mut Self {
        if linkage == Linkage::Appending {
            return self.change(|_| Err("`appending` linkage is not supported".into()));
        }
        self.set(|global| global.linkage = linkage)
    }

    /// Whether a shared object exports it.
    #[track_caller]
    pub fn visibility(&mut self, visibility: Visibility) -> &mut Self {
        self.set(|global| global.visibility = visibility)
    }

    /// Promises that it ends up in the same executable or shared object as this module.
    #[track_caller]
    pub fn dso_local(&mut self) -> &mut Self {
        self.set(|global| global.is_dso_local = true)
    }

    /// Gives each thread its own copy of a variable.
    #[track_caller]
    pub fn thread_local(&mut self, model: TlsModel) -> &mut Self {
        self.change(|global| {
            global.thread_local = Some(model);
            if matches!(global.item, Item::Variable { .. }) {
                Ok(())
            } else {
                Err("only a variable can be thread-local".into())
            }
        })
    }

    /// Puts it in the section of that name.
    #[track_caller]
    pub fn section(&mut self, name: &str) -> &mut Self {
        self.set(|global| global.section = Some(name.into()))
    }

    /// Puts it in the comdat of that name, of which the linker keeps any one copy.
    #[track_caller]
    pub fn comdat(&mut self, name: &str) -> &mut Self {
        self.set(|global| global.comdat = Some(name.into()))
    }

    /// Aligns it to that many bytes.
    #[track_caller]
    pub fn align(&mut self, bytes: u64) -> &mut Self {
        self.set(|global| global.alignment = Some(bytes))
    }

    /// Adds one of LLVM's function attributes, such as `nounwind`, `cold` or `noreturn`.
    #[track_caller]
    pub fn attribute(&mut self, keyword: &str) -> &mut Self {
        self.change(|global| Attribute::keyword(keyword).map(|attribute| global.attributes.push(attribute)))
    }

    /// Adds a string attribute, such as `"frame-pointer"` with `"all"`.
    #[track_caller]
    pub fn string_attribute(&mut self, name: &str, value: &str) -> &mut Self {
        self.set(|global| global.attributes.push(Attribute { name: name.into(), value: Some(value.into()) }))
    }

    /// Names the routine that decides whether an exception enters a function's landing pads.
    #[track_caller]
    pub fn personality(&mut self, routine: Global) -> &mut Self {
        let routine = self.module.addressed("personality", routine);
        self.change(|global| {
            let Item::Function { personality, .. } = &mut global.item else {
                return Err("only a function has a personality".into());
            };
            *personality = routine;
            Ok(())
        })
    }

    /// Gives a variable its initial contents. Unlike those that it was made with, they can name the variable itself.
    #[track_caller]
    pub fn contents(&mut self, contents: Constant) -> &mut Self {
        let found = self.module.admit_constant(&contents);
        self.change(|global| match (&mut global.item, found?) {
            (Item::Variable { ty, initial, .. }, found) if found == *ty => {
                *initial = Some(contents);
                Ok(())
            }
            _ => Err("these contents are not of a variable's own type".into()),
        })
    }

    #[track_caller]
    fn set(&mut self, set: impl FnOnce(&mut GlobalData)) -> &mut Self {
        self.change(|global| {
            set(global);
            Ok(())
        })
    }

    #[track_caller]
    pub(super) fn change(&mut self, change: impl FnOnce(&mut GlobalData) -> Result<(), String>) -> &mut Self {
        let caller = Location::caller();
        if let Some(index) = self.module.check("edit", self.module.index_of(self.global))
            && let Err(problem) = change(&mut self.module.recording.globals[index])
        {
            self.module.report(|recording| recording.describe(index, None, caller, &problem));
        }
        self
    }
}

impl Attribute {
    /// Text has no way to quote a keyword, so one that isn't a plain word is a mistake.
    pub fn keyword(name: &str) -> Result<Self, String> {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            return Err(format!("the attribute `{name}` is not supported"));
        }
        Ok(Self { name: name.into(), value: None })
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::print::module(&self.0, formatter)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Module").field("name", &self.0.name).finish_non_exhaustive()
    }
}

impl From<&Module> for Source {
    fn from(Module(recording): &Module) -> Self {
        Self::recorded(&recording.name, recording.clone())
    }
}

impl From<Module> for Source {
    fn from(module: Module) -> Self {
        Self::from(&module)
    }
}
