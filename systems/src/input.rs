//! What has been read of a source before any function is taken.

use std::sync::{Arc, Mutex, PoisonError};

use clew_collect::Warnings;
use clew_engine::Fault;
use clew_machine::{Emit, Options, TargetModule};
use clew_mir::read::{MirFile, is_mir};
use clew_module::{Error, Source, Warning};
use clew_optimise::Callees;
use clew_read::{Declarations, Format, Places};

pub(crate) struct Input {
    pub module: Arc<TargetModule>,
    pub declarations: Declarations,
    pub callees: Callees,
    pub mir: Option<MirFile>,
    pub options: Arc<Options>,
    /// What the workers have found so far.
    pub warnings: Mutex<Warnings>,
}

impl Input {
    pub fn read(source: &Source, options: &Arc<Options>) -> Result<Self, Fault> {
        let format = Format::of(source);
        let advice = |advice| Err(Fault::refusal(format!("MIR holds its module as text, and this is {advice}")));
        match (format, options.emit) {
            (Format::Text, _) => clew_read::require_text(source)?,
            (Format::Bitcode, Emit::Mir) => return advice("bitcode: make text with `llvm-dis`"),
            (Format::Built, Emit::Mir) => return advice("a built module: print it first"),
            _ => {}
        }
        let (mir, module, declarations) = if format == Format::Text && is_mir(source) {
            if options.optimise {
                return Err(Fault::refusal("--optimise needs IR, and this is MIR"));
            }
            let (mir, module, declarations) = MirFile::read(source, options, clew_targets::ALL)?;
            (Some(mir), module, declarations)
        } else if options.start_after.is_some() {
            return Err(Fault::refusal("--start-after needs MIR, and this is IR"));
        } else {
            let (module, declarations) = clew_read::read_module(source, options, clew_targets::ALL)?;
            (None, module, declarations)
        };
        let callees = Callees::new(&module, &declarations, options);
        Ok(Self {
            module: Arc::new(module),
            declarations,
            callees,
            mir,
            options: options.clone(),
            warnings: Mutex::default(),
        })
    }

    /// What the workers have found, in the order of the text.
    pub fn take_warnings(&self) -> Vec<Warning> {
        let source = &self.module.source;
        let found = std::mem::take(&mut *self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
        found.placed_in(source, restater(source))
    }
}

/// What puts a fault in the terms that an error has for it. Text has lines to show, but anything else needs its place in words.
fn restater(source: &Source) -> impl Fn(Fault) -> Fault {
    let places = Places::of(source);
    move |fault| match &places {
        Some(places) => places.restate(fault),
        None => fault,
    }
}

/// Ties a fault to the source that it is about.
pub(crate) fn error_in(source: &Source, fault: Fault) -> Error {
    Error::from_fault(restater(source)(fault), source)
}
