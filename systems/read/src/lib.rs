//! Reads LLVM IR, as text or as bitcode, and hands what it finds to `clew_translate`. The content tells which it is.

mod bitcode;
mod names;
mod text;

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::prelude::{Res, ResMut, Resource};
pub use bitcode::{Places, is_bitcode};
use clew_engine::{Edit, Fault};
use clew_machine::{BranchHints, Definition, Options, Subtarget, TargetModule, Targets};
use clew_module::Source;
pub use names::{dwarf_constant, operation_name};
pub use text::{require_text, unescape};

type Result<Value, Error = Fault> = std::result::Result<Value, Error>;

/// What loading a body needs to know of the module's input, and nothing else does. Clones share it.
#[derive(Resource, Clone)]
pub struct Declarations(Arc<Syntax>);

enum Syntax {
    Text(text::Spellings),
    Bitcode(Box<bitcode::Tables>),
}

/// Reads everything of a module but the bodies of its functions.
pub fn read_module(source: &Source, options: &Options, targets: Targets) -> Result<(TargetModule, Declarations)> {
    if is_bitcode(source) {
        let (module, tables) = bitcode::read_module(source, options, targets)?;
        return Ok((module, Declarations(Arc::new(Syntax::Bitcode(Box::new(tables))))));
    }
    let (module, spellings) = text::read_module(source, options, targets)?;
    Ok((module, Declarations(Arc::new(Syntax::Text(spellings)))))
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
    match &*declarations.0 {
        Syntax::Text(spellings) => text::load_body(&mut function, &subtarget, &definition, &mut hints, spellings),
        Syntax::Bitcode(tables) => bitcode::load_body(&mut function, &subtarget, &definition, &mut hints, tables),
    }
}
