//! Compiles every file of IR below a folder on two threads, and lists what failed.
//!
//! Run it with `cargo run -p clew-systems --example compile_batch -- examples target/objects`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clew_systems::{Batch, Compiler, Emit, Error, Options, Pool};

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = &arguments[..] else {
        eprintln!("usage: compile_batch FOLDER OUT_FOLDER");
        return ExitCode::from(2);
    };
    let errors = compile(input, output).unwrap_or_else(|error| vec![error]);
    errors.iter().for_each(|error| eprintln!("{}", error.render(false)));
    if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// One bad file doesn't stop the others.
fn compile(input: &Path, output: &Path) -> Result<Vec<Error>, Error> {
    let (batch, compiler) = (Batch::plan([input], output, Emit::Object)?, Compiler::new(Options::default()));
    let pool = Pool::new(NonZeroUsize::new(2), None)?;
    Ok(pool.run(|| compiler.compile_batch(&batch, |file| println!("done with {}", file.input.display()))).errors)
}

#[test]
fn the_good_file_gets_its_object_and_the_bad_one_an_error() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.ll"), "define").unwrap();
    std::fs::write(folder.path().join("good.ll"), "define void @f() { ret void }").unwrap();
    let errors = compile(folder.path(), &folder.path().join("out")).unwrap();
    assert!(matches!(&errors[..], [error] if error.position().is_some_and(|(file, ..)| file.ends_with("bad.ll"))));
    assert!(folder.path().join("out/good.o").exists());
}
