//! A module as read: immutable, and shared by all workers. Function bodies stay as text until one takes them.

mod globals;
pub(crate) mod metadata;

use clew_engine::{GlobalId, MetadataId};
pub(crate) use globals::*;
use metadata::Metadata;

use crate::Source;
use crate::read::Declarations;
use crate::targets::Target;

pub(crate) struct Module {
    pub source: Source,
    pub target: &'static dyn Target,
    /// The `source_filename`.
    pub file_name: Vec<u8>,
    /// In source order.
    pub globals: Vec<Global>,
    pub comdats: Vec<Comdat>,
    /// The function that each [`Symbol::BlockAddress`](clew_engine::Symbol::BlockAddress) is in.
    pub block_addresses: Vec<GlobalId>,
    /// From `llvm.global_ctors` and `llvm.global_dtors`.
    pub initialisers: Vec<Initialiser>,
    pub metadata: Metadata,
    /// From `!llvm.dbg.cu`.
    pub compile_units: Vec<MetadataId>,
    /// From `!llvm.ident`.
    pub producers: Vec<Vec<u8>>,
    pub flags: ModuleFlags,
    pub declarations: Declarations,
}

/// The module flags that change the output.
#[derive(Default)]
pub(crate) struct ModuleFlags {
    pub dwarf_version: Option<u16>,
    /// Whether the code is for an executable, where thread-local variables have cheaper models.
    pub is_executable: bool,
    /// Call run-time library routines through the GOT rather than the PLT.
    pub library_calls_use_got: bool,
    pub protections: Protections,
}

impl Module {
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    /// The global that the IR calls `@name`.
    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.declarations.global_named(name)
    }

    /// The functions that have code to emit, in source order.
    pub fn definitions(&self) -> impl Iterator<Item = GlobalId> + '_ {
        let has_code = |global: &Global| global.as_function().is_some() && global.is_definition();
        (0..self.globals.len()).map(GlobalId::new).filter(move |&id| has_code(self.global(id)))
    }
}
