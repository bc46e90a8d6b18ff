//! Tests of the LLVM IR reader, through the library.

mod acceptance;
mod bitcode;
mod errors;
mod fuzz;
mod records;
mod released;
mod variants;

use clew_systems::{Compiler, Emit, Error, Options, Source, Stage};

/// Uses most of what current IR can say.
const CURRENT: &str = include_str!("inputs/current.ll");
/// Typed pointers, debug intrinsics and the constant expressions that LLVM has since dropped.
const OLD: &str = include_str!("inputs/old.ll");

/// Compiles for x86-64 with the verifier on: to MIR after `stage`, or else to an object.
fn compile(text: impl Into<Vec<u8>>, stage: Option<Stage>) -> Result<Vec<u8>, Error> {
    let mut options = Options::default();
    options.target = Some("x86_64-linux-gnu".into());
    options.verify = true;
    options.emit = if stage.is_some() { Emit::Mir } else { Emit::Object };
    options.stop_after = stage;
    Compiler::new(options).compile(&Source::new("input.ll", text)).map(|output| output.bytes)
}

fn load(text: impl Into<Vec<u8>>) -> Result<Vec<u8>, Error> {
    compile(text, Some(Stage::Load))
}
