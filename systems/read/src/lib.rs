//! The front ends, which hand what they find to `clew_translate`: the readers of LLVM IR as text and as bitcode, and
//! the builder.

mod bitcode;
pub mod builder;
mod names;
mod text;

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::prelude::{Res, ResMut, Resource};
use builder::Recording;
use clew_engine::{Edit, Fault, Function, TextOffset};
use clew_machine::{BranchHints, Definition, Options, Subtarget, TargetModule, Targets};
use clew_module::Source;
pub use names::{dwarf_constant, operation_name};
pub use text::{require_text, unescape};

type Result<Value, Error = Fault> = std::result::Result<Value, Error>;

/// What a source holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// IR or MIR.
    Text,
    /// LLVM's, perhaps in a wrapper.
    Bitcode,
    /// A module that the builder made.
    Built,
}

/// What loading a body needs to know of the module's input, and nothing else does. Clones share it.
#[derive(Resource, Clone)]
pub struct Declarations(Arc<Syntax>);

enum Syntax {
    Text(text::Spellings),
    Bitcode(Box<bitcode::Tables>),
    Built(Arc<Recording>, builder::ReplayedTypes),
}

/// Says in words where a position is, in a source that has no lines to show.
pub struct Places(AnyPlaces);

enum AnyPlaces {
    Bitcode(Box<bitcode::Places>),
    Built(Arc<Recording>),
}

impl Format {
    /// The content tells.
    pub fn of(source: &Source) -> Self {
        match source.recording::<Recording>() {
            Some(_) => Self::Built,
            None if bitcode::is_bitcode(source) => Self::Bitcode,
            None => Self::Text,
        }
    }
}

impl Places {
    /// `None` for text.
    pub fn of(source: &Source) -> Option<Self> {
        match source.recording() {
            Some(recording) => Some(Self(AnyPlaces::Built(recording))),
            None => {
                bitcode::is_bitcode(source).then(|| Self(AnyPlaces::Bitcode(Box::new(bitcode::Places::of(source)))))
            }
        }
    }

    /// The same fault, with its place in its message.
    pub fn restate(&self, fault: Fault) -> Fault {
        match &self.0 {
            AnyPlaces::Bitcode(places) => places.restate(fault),
            AnyPlaces::Built(recording) => recording.restate(fault),
        }
    }

    /// As `file:line`, in the program that the bitcode was made from or that built the module.
    pub fn source_line(&self, position: TextOffset) -> Option<String> {
        match &self.0 {
            AnyPlaces::Bitcode(places) => places.source_line(position),
            AnyPlaces::Built(recording) => recording.source_line(position),
        }
    }
}

/// Reads everything of a module but the bodies of its functions.
pub fn read_module(source: &Source, options: &Options, targets: Targets) -> Result<(TargetModule, Declarations)> {
    let (module, syntax) = if let Some(recording) = source.recording::<Recording>() {
        let (module, types) = builder::read_module(source, &recording, options, targets)?;
        (module, Syntax::Built(recording, types))
    } else if bitcode::is_bitcode(source) {
        let (module, tables) = bitcode::read_module(source, options, targets)?;
        (module, Syntax::Bitcode(Box::new(tables)))
    } else {
        let (module, spellings) = text::read_module(source, options, targets)?;
        (module, Syntax::Text(spellings))
    };
    Ok((module, Declarations(Arc::new(syntax))))
}

/// Likewise for the text in a range of a source.
pub fn read_module_in(
    source: &Source,
    range: Range<usize>,
    options: &Options,
    targets: Targets,
) -> Result<(TargetModule, Declarations)> {
    let (module, spellings) = text::read_module_in(source, range, options, targets)?;
    Ok((module, Declarations(Arc::new(Syntax::Text(spellings)))))
}

/// The `load` system: reads the body into an empty function.
pub fn load_function(
    mut function: Edit,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
    declarations: Res<Declarations>,
    mut hints: ResMut<BranchHints>,
) -> Result<()> {
    declarations.load_body(&mut function, &subtarget, &definition, &mut hints, usize::MAX)
}

impl Declarations {
    /// Reads a body into an empty function, unless it comes to more instructions than the limit.
    pub fn load_body(
        &self,
        function: &mut Function,
        subtarget: &Subtarget,
        definition: &Definition,
        hints: &mut BranchHints,
        limit: usize,
    ) -> Result<()> {
        match &*self.0 {
            Syntax::Text(spellings) => text::load_body(function, subtarget, definition, hints, limit, spellings),
            Syntax::Bitcode(tables) => bitcode::load_body(function, subtarget, definition, hints, limit, tables),
            Syntax::Built(recording, types) => {
                builder::load_body(function, subtarget, definition, hints, limit, (recording, types))
            }
        }
    }
}
