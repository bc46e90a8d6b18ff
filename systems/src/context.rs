//! What a system knows besides the function: the module, the target and the options.

use std::sync::Arc;

use bevy_ecs::resource::Resource;
use clew_engine::{GlobalId, Symbol, Type};

use crate::module::{FunctionAttributes, FunctionItem, Global, Module, Protections, TlsModel};
use crate::targets::{Description, Target};
use crate::{Level, Options};

/// The surroundings of the function being compiled.
pub(crate) struct Context {
    pub module: Arc<Module>,
    pub options: Arc<Options>,
    pub target: &'static dyn Target,
    /// `target.description()`, which systems read too often to ask for.
    pub machine: &'static Description,
    /// The function's own global.
    pub id: GlobalId,
}

/// The context of the function in a world.
#[derive(Resource)]
pub(crate) struct CurrentContext(pub Arc<Context>);

impl Context {
    pub fn new(module: &Arc<Module>, options: &Arc<Options>, id: GlobalId) -> Self {
        let target = module.target;
        Self { module: module.clone(), options: options.clone(), target, machine: target.description(), id }
    }

    pub fn global(&self) -> &Global {
        self.module.global(self.id)
    }

    pub fn item(&self) -> &FunctionItem {
        self.global().as_function().expect("only functions are compiled")
    }

    pub fn attributes(&self) -> &FunctionAttributes {
        &self.item().attributes
    }

    pub fn protections(&self) -> Protections {
        self.attributes().protections | self.module.flags.protections
    }

    /// Whether an indirect call must land on a mark unless it says otherwise.
    pub fn tracks_indirect_calls(&self) -> bool {
        self.machine.has_untracked_calls && self.protections().contains(Protections::MARKED_TARGETS)
    }

    /// The integer type of a pointer.
    #[inline]
    pub fn pointer(&self) -> Type {
        self.machine.pointer
    }

    /// Whether to spend effort on this function.
    #[inline]
    pub fn optimises(&self) -> bool {
        self.options.level == Level::O2 && !self.attributes().no_optimisation
    }

    /// Whether the symbol is known to end up in the same executable or shared library, so that code may reach it
    /// without the GOT. An undefined weak symbol never is: it may be null.
    pub fn is_near(&self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Global(id) => self.module.global(id).is_near(self.is_static()),
            Symbol::External(_) => false,
            _ => true,
        }
    }

    /// The cheaper of the model that a thread-local variable asks for and the one that the kind of output allows.
    pub fn thread_local_model(&self, symbol: Symbol) -> TlsModel {
        let allowed = match (self.module.flags.is_executable || self.is_static(), self.is_near(symbol)) {
            (true, true) => TlsModel::LocalExec,
            (true, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::GeneralDynamic,
        };
        let declared = if let Symbol::Global(id) = symbol { self.module.global(id).thread_local } else { None };
        declared.map_or(allowed, |declared| declared.max(allowed))
    }

    /// Whether code may hold absolute addresses.
    #[inline]
    pub fn is_static(&self) -> bool {
        self.options.relocation_model == crate::RelocationModel::Static
    }
}
