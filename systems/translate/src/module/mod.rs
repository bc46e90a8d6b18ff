//! Makes a module of the globals and the metadata that a front end has read.

mod attachments;
mod checks;
mod data;
mod flags;
mod globals;
mod metadata_check;

use std::sync::Arc;

pub use attachments::Attachment;
use clew_engine::{Fault, GlobalId, MetadataId, TextOffset};
use clew_machine::assembler::{Chunk, Context, assemble};
use clew_machine::features::Features;
use clew_machine::platforms::Platform;
use clew_machine::{Options, Target, TargetModule, Targets, find_target};
use clew_module::metadata::Metadata;
use clew_module::types::TypeTable;
use clew_module::{Comdat, DataLayout, Global, Initialiser, Module, ModuleAssembly, Source};
pub use data::DataWriter;
pub use globals::{FunctionHeader, new_global, section_name};
use rustc_hash::FxHashMap;

use crate::Result;

/// Takes a module's globals in order, which gives them their ids.
pub struct ModuleTranslator<'options> {
    options: &'options Options,
    targets: Targets,
    target: &'static dyn Target,
    platform: Platform,
    globals: Vec<Global>,
    features: FxHashMap<GlobalId, Features>,
    /// The features for each processor and list of changes that was seen. Most modules have one pair.
    resolved_features: FxHashMap<[Option<Arc<[u8]>>; 2], Features>,
    initialisers: Vec<Initialiser>,
    /// Each with whether the linker must keep it too.
    used: Vec<(GlobalId, bool)>,
}

/// A string of the module's header, with its place. An empty one counts as none.
pub type Stated<'input> = Option<(TextOffset, &'input [u8])>;

/// All of a module besides its globals.
pub struct ModuleParts {
    pub source: Source,
    pub file_name: Vec<u8>,
    pub layout: DataLayout,
    pub types: TypeTable,
    pub global_names: FxHashMap<Box<[u8]>, GlobalId>,
    pub comdats: Vec<Comdat>,
    /// The function that each block address is in.
    pub block_addresses: Vec<GlobalId>,
    pub metadata: Metadata,
    /// Lists such as `!llvm.ident`, each with its name.
    pub named_lists: Vec<(Box<[u8]>, MetadataId)>,
    pub attachments: Vec<Attachment>,
    pub assembly: ModuleAssembly,
}

impl<'options> ModuleTranslator<'options> {
    /// Chooses the target: that of the options, or else of the module's triple, or else the host.
    pub fn new(triple: Stated, options: &'options Options, targets: Targets) -> Result<Self> {
        let (mut target, mut platform) = match (&options.target, triple) {
            (None, Some((position, triple @ [_, ..]))) => find_target(targets, Some(&String::from_utf8_lossy(triple)))
                .map_err(|message| Fault::input(position, message))?,
            (triple, _) => find_target(targets, triple.as_deref()).map_err(Fault::refusal)?,
        };
        if let Some(architecture) = &options.architecture {
            let (asked, its_platform) = find_target(targets, Some(architecture)).map_err(Fault::refusal)?;
            if asked.description().triple != target.description().triple {
                target = asked;
                platform = its_platform;
            }
        }
        let [processor, changes] = [&options.cpu, &options.features].map(|text| text.as_deref().unwrap_or_default());
        if let Err(refusal) = target.description().features.check_options(processor.as_bytes(), changes.as_bytes()) {
            return Err(Fault::refusal(format!(
                "{} is not supported on {}",
                refusal.what(),
                target.description().triple
            )));
        }
        let (globals, features, resolved_features, initialisers, used) = Default::default();
        Ok(Self { options, targets, target, platform, globals, features, resolved_features, initialisers, used })
    }

    /// The module's data layout, or else the target's.
    pub fn data_layout(&self, stated: Stated) -> Result<DataLayout> {
        let machine = self.target.description();
        match stated {
            Some((position, text @ [_, ..])) => {
                DataLayout::parse(text, machine.pointer).map_err(|message| Fault::input(position, message))
            }
            _ => DataLayout::parse(machine.data_layout.as_bytes(), machine.pointer).map_err(Fault::internal),
        }
    }

    /// The id that the next global gets.
    pub fn next_id(&self) -> GlobalId {
        GlobalId::new(self.globals.len())
    }

    /// Checks the whole, and applies what its metadata says.
    pub fn finish(self, parts: ModuleParts) -> Result<TargetModule> {
        let Self { options, target, platform, mut globals, features, initialisers, used, .. } = self;
        checks::check_indirect_functions(&globals, target)?;
        checks::check_platform(&globals, platform)?;
        checks::resolve_aliases(&mut globals)?;
        for (id, is_retained) in used {
            globals[id.index()].has_hidden_users = true;
            globals[id.index()].is_retained |= is_retained;
        }
        metadata_check::check(&parts.metadata)?;
        let has_unwanted_callees =
            globals.iter().filter_map(Global::as_function).any(|item| item.attributes.call_diagnostic.is_some());
        let mut module = Module {
            source: parts.source,
            layout: parts.layout,
            types: parts.types,
            file_name: parts.file_name,
            globals,
            global_names: parts.global_names,
            comdats: parts.comdats,
            block_addresses: parts.block_addresses,
            initialisers,
            metadata: parts.metadata,
            compile_units: Vec::new(),
            notes: Default::default(),
            assembly: parts.assembly,
            has_unwanted_callees,
            flags: Default::default(),
        };
        flags::apply_named_metadata(&mut module, &parts.named_lists)?;
        globals::note_large_variables(&mut module, options.code_model);
        for attachment in &parts.attachments {
            attachments::attach(&mut module, attachment)?;
        }
        let mut assembly_context = Context::new(options.include_folders.clone());
        if let Some(chunk) = Chunk::of_module(&module) {
            assembly_context = assemble(&[&chunk], &target, &assembly_context)?.context.unwrap_or(assembly_context);
        }
        Ok(TargetModule { module, target, platform, features, assembly_context })
    }
}
