//! A compiled function speculates, its guard fails, and a runtime finishes the work in an interpreter.
//!
//! Run it with `cargo run -p clew-systems --example deoptimise`. It needs `cc`.

use std::error::Error;
use std::process::Command;

use clew_systems::{Compiler, Options, Source};

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/deoptimise/runtime.c");

fn main() -> Result<(), Box<dyn Error>> {
    run().map(|output| print!("{output}"))
}

/// Compiles the function, links it with the runtime, and gives what the program prints.
fn run() -> Result<String, Box<dyn Error>> {
    let source = Source::new("speculate.ll", include_str!("speculate.ll"));
    let folder = tempfile::tempdir()?;
    let (object, program) = (folder.path().join("speculate.o"), folder.path().join("program"));
    std::fs::write(&object, Compiler::new(Options::default()).compile(&source)?.bytes)?;
    if !Command::new("cc").arg(RUNTIME).arg(&object).arg("-o").arg(&program).status()?.success() {
        return Err("linking failed".into());
    }
    Ok(String::from_utf8(Command::new(&program).output()?.stdout)?)
}

#[test]
fn the_interpreter_finishes_with_the_right_answer() {
    let expected = "10! = 3628800\nguard failed with left = 13, product = 390700800\n20! = 2432902008176640000\n";
    assert_eq!(run().unwrap(), expected);
}
