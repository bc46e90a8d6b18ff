//! The builder and the JIT, through the code that they make.

#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "the tests call compiled code")]

mod building;
mod frames;
mod linking;
mod mistakes;
mod patching;
mod process;

use clew_systems::builder::Module;
use clew_systems::{Compiler, Jit, Level, Options, Source};

type Unary = extern "C-unwind" fn(i64) -> i64;

/// One that verifies.
fn jit_with(change: impl FnOnce(&mut Options)) -> Jit {
    let mut options = Options::default();
    options.verify = true;
    change(&mut options);
    Jit::with_compiler(Compiler::new(options)).unwrap()
}

fn jit() -> Jit {
    jit_with(|_| {})
}

/// One for each way that values can be kept.
fn every_jit() -> [Jit; 3] {
    [jit(), jit_with(|options| options.level = Level::O0), jit_with(|options| options.deopt_in_registers = true)]
}

fn text(ir: &str) -> Source {
    Source::new("test.ll", ir)
}

/// Adds a built module, after checking that its text gives the same object.
#[track_caller]
fn add_built(jit: &Jit, module: &Module) -> clew_systems::jit::Code {
    let printed = module.to_string();
    let compiler = Compiler::new(Options::default());
    let [built, read] = [module.into(), text(&printed)].map(|source| match compiler.compile(&source) {
        Ok(output) => output.bytes,
        Err(error) => panic!("{}\n{printed}", error.render(false)),
    });
    assert!(built == read, "the text of this module gives another object:\n{printed}");
    jit.add(module).unwrap()
}

#[track_caller]
fn unary(jit: &Jit, name: &str) -> Unary {
    // SAFETY: each test gives such a function.
    unsafe { jit.function(name) }.unwrap()
}

/// `define i64 @name(i64 %n)`, which adds a constant.
fn adder(name: &str, addend: i64) -> Source {
    text(&format!("define i64 @{name}(i64 %n) {{\n%sum = add i64 %n, {addend}\nret i64 %sum\n}}"))
}

#[track_caller]
fn assert_says(error: clew_systems::Error, phrases: &[&str]) {
    let message = error.render(false);
    assert!(!error.is_internal() && phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}
