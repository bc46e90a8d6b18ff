//! Which symbol of the image stands for each that code and data name.

use clew_engine::{GlobalId, Symbol};
use clew_machine::{Options, RelocationModel, TargetModule};
use clew_module::Item;

use super::image::SymbolId;

/// The image's symbol for each that the code or data of one global can name.
///
/// The image's first symbols are the module's globals, then its block addresses.
#[derive(Default)]
pub struct Symbols {
    pub externals: Vec<SymbolId>,
    pub pool: Vec<SymbolId>,
    pub jump_tables: Vec<SymbolId>,
    pub fragments: Vec<SymbolId>,
}

impl Symbols {
    /// Whether [`Self::get`] knows a symbol.
    pub fn has(&self, module: &TargetModule, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Global(id) => id.index() < module.globals.len(),
            Symbol::BlockAddress(index) => (index as usize) < module.block_addresses.len(),
            Symbol::External(index) => (index as usize) < self.externals.len(),
            Symbol::Pool(index) => (index as usize) < self.pool.len(),
            Symbol::JumpTable(index) => (index as usize) < self.jump_tables.len(),
            Symbol::Fragment(index) => (index as usize) < self.fragments.len(),
        }
    }

    pub fn get(&self, module: &TargetModule, symbol: Symbol) -> SymbolId {
        match symbol {
            Symbol::Global(id) => global_symbol(id),
            Symbol::BlockAddress(index) => SymbolId::new(module.globals.len() + index as usize),
            Symbol::External(index) => self.externals[index as usize],
            Symbol::Pool(index) => self.pool[index as usize],
            Symbol::JumpTable(index) => self.jump_tables[index as usize],
            Symbol::Fragment(index) => self.fragments[index as usize],
        }
    }
}

pub fn global_symbol(id: GlobalId) -> SymbolId {
    SymbolId::new(id.index())
}

/// Whether a reference to a global must be bound here, since the object may go into a shared library.
pub(super) fn needs_local_alias(module: &TargetModule, options: &Options, id: GlobalId) -> bool {
    if module.flags.is_executable || options.relocation_model == RelocationModel::Static {
        return false;
    }
    let global = module.global(id);
    match global.item {
        // An alias lives in the section of what it names, and goes if that does.
        Item::Alias { target, .. } if module.global(target).may_be_deduplicated(&module.comdats) => false,
        _ => global.is_bound_by_promise() && !global.may_be_deduplicated(&module.comdats),
    }
}
