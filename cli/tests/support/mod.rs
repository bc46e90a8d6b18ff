//! Compiling IR with `clew`, linking it with C, and running the program on any target.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A target that tests run programs on.
pub struct Target {
    /// What Clew calls it, and the prefix of its cross compiler.
    pub triple: &'static str,
    /// What Rust calls its architecture.
    pub architecture: &'static str,
    /// The qemu-user program that runs its code on another host.
    pub emulator: &'static str,
    /// What `--cpu` is given, unless the code is for any processor.
    pub processor: Option<&'static str>,
}

impl Target {
    pub fn is_native(&self) -> bool {
        self.architecture == std::env::consts::ARCH
    }

    pub fn compiler(&self) -> String {
        if self.is_native() { "cc".to_owned() } else { format!("{}-gcc", self.triple) }
    }

    /// Where its cross compiler's libraries are.
    pub fn root(&self) -> PathBuf {
        Path::new("/usr").join(self.triple)
    }
}

pub const X86_64: Target =
    Target { triple: "x86_64-linux-gnu", architecture: "x86_64", emulator: "qemu-x86_64", processor: None };
pub const AARCH64: Target =
    Target { triple: "aarch64-linux-gnu", architecture: "aarch64", emulator: "qemu-aarch64", processor: None };
pub const ARM: Target =
    Target { triple: "arm-linux-gnueabihf", architecture: "arm", emulator: "qemu-arm", processor: None };
pub const MIPS: Target =
    Target { triple: "mipsel-linux-gnu", architecture: "mips", emulator: "qemu-mipsel", processor: None };

/// Declares a test on each target for each of these functions, which take the [`Target`].
/// Tests that need more tools start with `ignore = "needs ...":`.
macro_rules! on_each_target {
    (ignore = $reason:literal: $($test:ident),+ $(,)?) => {
        $crate::support::on_each_target!(@rows true, $reason, $($test)+);
    };
    ($($test:ident),+ $(,)?) => {
        $crate::support::on_each_target!(@rows false, "needs a cross gcc and qemu-user", $($test)+);
    };
    (@rows $needs_tools:tt, $reason:literal, $($test:ident)+) => {$(
        mod $test {
            #[test]
            #[cfg_attr(any($needs_tools, not(target_arch = "x86_64")), ignore = $reason)]
            fn x86_64() {
                super::$test(&$crate::support::X86_64);
            }

            #[test]
            #[cfg_attr(any($needs_tools, not(target_arch = "aarch64")), ignore = $reason)]
            fn aarch64() {
                super::$test(&$crate::support::AARCH64);
            }

            #[test]
            #[cfg_attr(any($needs_tools, not(target_arch = "arm")), ignore = $reason)]
            fn arm() {
                super::$test(&$crate::support::ARM);
            }

            #[test]
            #[cfg_attr(any($needs_tools, not(target_arch = "mips")), ignore = $reason)]
            fn mips() {
                super::$test(&$crate::support::MIPS);
            }
        }
    )+};
}
pub(crate) use on_each_target;

pub const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// A temporary folder in which programs for one target are built.
pub struct Workshop<'target> {
    target: &'target Target,
    folder: TempDir,
}

impl<'target> Workshop<'target> {
    pub fn new(target: &'target Target) -> Self {
        Self { target, folder: TempDir::new().expect("a temporary folder") }
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).expect("the folder is writable");
        path
    }

    /// Compiles an IR file under the verifier, and gives the object.
    pub fn compile(&self, source: &Path, options: &[&str]) -> PathBuf {
        let object = source.with_extension("o");
        let mut clew = Command::new(env!("CARGO_BIN_EXE_clew"));
        clew.args(["compile", "--verify", "--target", self.target.triple]).args(options);
        clew.args(self.target.processor.into_iter().flat_map(|name| ["--cpu", name]));
        output_of(clew.arg(source).arg("-o").arg(&object));
        object
    }

    /// Links objects and C sources, and gives the program.
    pub fn link(&self, inputs: &[&Path]) -> PathBuf {
        let program = self.folder.path().join("program");
        output_of(Command::new(self.target.compiler()).args(inputs).args(["-lm", "-latomic", "-o"]).arg(&program));
        program
    }

    /// Runs a program that must succeed, and gives what it prints.
    pub fn run(&self, program: &Path, input: &[u8]) -> Vec<u8> {
        let mut command = Command::new(if self.target.is_native() { program } else { Path::new(self.target.emulator) });
        if !self.target.is_native() {
            command.arg("-L").arg(self.target.root()).arg(program);
        }
        output_of(command.stdin(File::open(self.write("input", input)).expect("the input was just written")))
    }
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} didn't start: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}
