//! What a user's system can do, tested through the public API alone.

mod calls;
mod components;
mod scheduling;
mod sections;

use std::process::Command;
use std::sync::{Arc, Mutex};

use clew_systems::engine::SystemEntry;
use clew_systems::engine::bevy_ecs::{self, prelude::Resource};
use clew_systems::{Compiler, Error, Options, Source};

/// Prints `1 7 `.
const PROGRAM: &str = r#"
@format = private constant [4 x i8] c"%d \00"

define void @show(i32 %number) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret void
}

define i32 @main(i32 %count) {
  call void @show(i32 %count)
  %sum = add i32 %count, 6
  call void @show(i32 %sum)
  ret i32 0
}

declare i32 @printf(ptr, ...)
"#;

/// What the systems of a test have seen, in all functions.
#[derive(Resource, Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn of(compiler: &mut Compiler) -> Self {
        let log = Self::default();
        compiler.insert_resource(log.clone());
        log
    }

    fn note(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }

    fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// For when the functions may come in any order.
    fn sorted(&self) -> Vec<String> {
        let mut lines = self.lines();
        lines.sort();
        lines
    }
}

/// A compiler for the host, with the verifier off as a user has it.
fn compiler_with(systems: impl IntoIterator<Item = SystemEntry>) -> Compiler {
    configured(Options::default(), systems)
}

fn configured(options: Options, systems: impl IntoIterator<Item = SystemEntry>) -> Compiler {
    let mut compiler = Compiler::new(options);
    for system in systems {
        compiler.add_system(system);
    }
    compiler
}

fn source(ir: &str) -> Source {
    Source::new("input.ll", ir)
}

fn compile(compiler: &Compiler, ir: &str) -> Result<Vec<u8>, Error> {
    compiler.compile(&source(ir)).map(|output| output.bytes)
}

fn compile_on_threads(compiler: &Compiler, ir: &str, threads: usize) -> Vec<u8> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| compile(compiler, ir)).unwrap()
}

#[track_caller]
fn assert_refused(compiler: &Compiler, ir: &str, phrase: &str) {
    let Err(error) = compile(compiler, ir) else { panic!("it compiled, though `{phrase}` was expected") };
    assert!(error.message().contains(phrase), "`{phrase}` is not in: {}", error.message());
}

/// Function `f{n}` makes `n % 5` calls.
fn many_functions(count: usize) -> String {
    let function = |n: usize| format!("define void @f{n}() {{\n{}ret void\n}}\n", "call void @g()\n".repeat(n % 5));
    (0..count).map(function).chain(["declare void @g()".to_owned()]).collect()
}

/// What objects print once they are linked with some C.
fn run(objects: &[&[u8]], driver: &str, flags: &[&str]) -> String {
    run_with("cc", &[], objects, driver, flags)
}

fn run_with(cc: &str, emulator: &[&str], objects: &[&[u8]], driver: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("driver.c"), driver).unwrap();
    let mut link = Command::new(cc);
    link.current_dir(&folder).args(["-o", "program", "-Wl,--fatal-warnings", "driver.c"]).args(flags);
    for (index, object) in objects.iter().enumerate() {
        let name = format!("{index}.o");
        std::fs::write(folder.path().join(&name), object).unwrap();
        link.arg(name);
    }
    let linked = link.output().unwrap();
    assert!(linked.status.success(), "{}", String::from_utf8_lossy(&linked.stderr));
    let program = folder.path().join("program");
    let words = [emulator, &[program.to_str().unwrap()]].concat();
    let output = Command::new(words[0]).args(&words[1..]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}
