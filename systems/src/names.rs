//! The names behind the engine's ids, for systems written outside this crate.

use bevy_ecs::resource::Resource;
use clew_emit::report::TermNames;
use clew_engine::{Function, MetadataId, Register, Symbol, Type};
use clew_machine::Definition;
use clew_module::metadata::Key;

/// What the module and the target call things. A system gets this from [`Names::of`], or as `Res<Names>`.
#[derive(Resource, Clone)]
pub struct Names(pub(crate) Definition);

impl Names {
    /// The names around a function.
    ///
    /// # Panics
    /// If no [`Compiler`](crate::Compiler) made the function, or it is an `Edit`'s or a `Code`'s.
    pub fn of(function: &Function) -> Self {
        function.world().resource::<Self>().clone()
    }

    /// The symbol of the function being compiled.
    pub fn own_symbol(&self) -> Symbol {
        Symbol::Global(self.0.id)
    }

    /// The module's function or variable of that name.
    pub fn global(&self, name: &str) -> Option<Symbol> {
        self.0.module.global_named(name.as_bytes()).map(Symbol::Global)
    }

    /// The symbol of that name: the module's if it has one, or else a new one that the linker must find.
    pub fn declare(&self, function: &mut Function, name: &str) -> Symbol {
        self.global(name).unwrap_or_else(|| function.declare_symbol(name.to_owned()))
    }

    /// The integer type that holds a pointer.
    pub fn pointer_type(&self) -> Type {
        self.0.module.target.description().pointer
    }

    /// The name of a symbol that `function` mentions.
    pub fn symbol(&self, function: &Function, symbol: Symbol) -> String {
        TermNames { module: &self.0.module, externals: &function.tables().externals }.symbol(symbol)
    }

    /// The name of a register, without the `$`.
    pub fn register(&self, register: Register) -> String {
        TermNames { module: &self.0.module, externals: &[] }.register(register)
    }

    /// The name of a source variable or label.
    pub fn source_name(&self, node: MetadataId) -> String {
        String::from_utf8_lossy(&self.0.module.metadata.node(node).text(Key::Name).unwrap_or_default()).into_owned()
    }
}
