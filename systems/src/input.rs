//! What has been read of a source before any function is taken.

use std::sync::{Arc, Mutex};

use clew_collect::Warnings;
use clew_engine::Fault;
use clew_machine::{Options, TargetModule};
use clew_mir::read::{MirFile, is_mir};
use clew_module::Source;
use clew_read::Declarations;

pub(crate) struct Input {
    pub module: Arc<TargetModule>,
    pub declarations: Declarations,
    pub mir: Option<MirFile>,
    pub options: Arc<Options>,
    /// What the workers have found so far.
    pub warnings: Mutex<Warnings>,
}

impl Input {
    pub fn read(source: &Source, options: &Arc<Options>) -> Result<Self, Fault> {
        clew_read::require_text(source)?;
        let (mir, module, declarations) = if is_mir(source) {
            let (mir, module, declarations) = MirFile::read(source, options, clew_targets::ALL)?;
            (Some(mir), module, declarations)
        } else if options.start_after.is_some() {
            return Err(Fault::refusal("--start-after needs MIR, and this is IR"));
        } else {
            let (module, declarations) = clew_read::read_module(source, options, clew_targets::ALL)?;
            (None, module, declarations)
        };
        Ok(Self { module: Arc::new(module), declarations, mir, options: options.clone(), warnings: Mutex::default() })
    }
}
