//! A module as read: immutable, and shared by all workers. Function bodies stay in the source until one takes them.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

mod contents;
mod error;
mod file;
mod globals;
mod layout;
pub mod metadata;
mod prototype;
mod source;
pub mod types;

use clew_engine::{GlobalId, MetadataId};
pub use error::{Error, LineCounter, Warning, WarningKind};
pub use globals::*;
pub use layout::{DataLayout, decimal};
use metadata::Metadata;
pub use prototype::{Passed, Prototype};
use rustc_hash::FxHashMap;
pub use source::Source;
use types::TypeTable;

pub struct Module {
    pub source: Source,
    pub layout: DataLayout,
    /// Those that the globals name. A body may name more.
    pub types: TypeTable,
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
    pub notes: Notes,
    pub assembly: ModuleAssembly,
    /// Whether any function has a [`CallDiagnostic`].
    pub has_unwanted_callees: bool,
    pub flags: ModuleFlags,
    /// By the name that the IR gives each.
    pub global_names: FxHashMap<Box<[u8]>, GlobalId>,
}

/// The lines of `module asm`.
#[derive(Clone, Default)]
pub struct ModuleAssembly {
    pub text: String,
    /// That of the first.
    pub position: clew_engine::TextOffset,
}

impl ModuleAssembly {
    pub fn add_lines(&mut self, lines: &[u8], position: clew_engine::TextOffset) {
        if self.text.is_empty() {
            self.position = position;
        }
        self.text += &String::from_utf8_lossy(lines.strip_suffix(b"\n").unwrap_or(lines));
        self.text.push('\n');
    }
}

/// The strings that the object carries for the linker and other tools.
#[derive(Default)]
pub struct Notes {
    /// From `!llvm.ident`.
    pub producers: Vec<Vec<u8>>,
    /// From `!llvm.commandline`.
    pub command_lines: Vec<Vec<u8>>,
    /// From `!llvm.dependent-libraries`.
    pub libraries: Vec<Vec<u8>>,
    /// From `!llvm.linker.options`: each key, then its value.
    pub linker_options: Vec<Vec<u8>>,
}

/// The module flags that change the output.
#[derive(Default)]
pub struct ModuleFlags {
    pub dwarf_version: Option<u16>,
    /// Whether the code is for an executable, where thread-local variables have cheaper models.
    pub is_executable: bool,
    /// Call run-time library routines through the GOT rather than the PLT.
    pub library_calls_use_got: bool,
    /// `SemanticInterposition`: another object's definition may mean something else than this one's.
    pub allows_interposition: bool,
    pub code_model: CodeModel,
    /// The size past which the medium code model takes a variable for large.
    pub large_data_threshold: Option<u64>,
    pub protections: Protections,
    /// From the summary of a profile.
    pub count_thresholds: Option<CountThresholds>,
}

/// How far apart code and data may be. Code and its GOT are always within 2 GiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeModel {
    /// So are all variables.
    #[default]
    Small,
    /// Large variables may be anywhere.
    Medium,
    /// All variables may be anywhere.
    Large,
}

/// Which execution counts make code hot or cold.
#[derive(Clone, Copy)]
pub struct CountThresholds {
    pub least_hot: u64,
    pub most_cold: u64,
}

impl Module {
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    /// The global that the IR calls `@name`.
    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.global_names.get(name).copied()
    }

    /// Whether what the module says of a global's body or contents is true of the definition that the program uses.
    pub fn is_authoritative(&self, global: &Global) -> bool {
        match global.linkage {
            Linkage::Private | Linkage::Internal | Linkage::AvailableExternally => true,
            Linkage::External => !self.flags.allows_interposition || global.is_near(false),
            Linkage::Weak => global.is_same_everywhere,
            Linkage::Common | Linkage::ExternalWeak | Linkage::Appending => false,
        }
    }

    /// The functions that have code to emit, in source order.
    pub fn definitions(&self) -> impl Iterator<Item = GlobalId> + '_ {
        let has_code = |global: &Global| global.as_function().is_some() && global.is_definition();
        (0..self.globals.len()).map(GlobalId::new).filter(move |&id| has_code(self.global(id)))
    }
}
