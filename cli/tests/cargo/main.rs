//! `cargo clew`, on small packages and with the toolchain that runs the tests.

mod cache;
mod outputs;
mod refusals;
mod settings;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use object::{Object, ObjectSection};
use tempfile::TempDir;

const MANIFEST: &str = "[package]\nname = 'app'\nedition = '2024'\n";
const GREETING: &str = r#"fn main() { println!("hello"); }"#;
/// Clew has no assembler for such a block. It defines a constant, in a way that suits any architecture.
const REFUSED: &str = r#"
    std::arch::global_asm!(".pushsection .rodata.answer, \"a\"", ".globl answer", "answer: .dcb.b 1, 42", ".popsection");
    unsafe extern "C" { pub safe static answer: u8; }"#;

/// A temporary folder of sources, with a space in its path, in which commands run.
struct Project(TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::with_prefix("a project").unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// The package `app`, which is one program.
    fn of_program(source: &str) -> Self {
        Self::with(&[("Cargo.toml", MANIFEST), ("src/main.rs", source)])
    }

    /// The package `app`, with a dependency `part`. More can be added to the manifest of `app`.
    fn with_dependency(program: &str, library: &str, more_manifest: &str) -> Self {
        Self::with(&[
            ("Cargo.toml", &format!("{MANIFEST}[dependencies]\npart.path = 'part'\n{more_manifest}")),
            ("src/main.rs", program),
            ("part/Cargo.toml", &MANIFEST.replace("app", "part")),
            ("part/src/lib.rs", library),
        ])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!/") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    /// A shell command line, with `cargo-clew` on its path and none of the settings of the build that runs the tests.
    fn shell(&self, line: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_cargo-clew")).parent().unwrap().to_owned();
        let path = env::var_os("PATH").unwrap_or_default();
        let mut command = Command::new("sh");
        for (name, _) in env::vars_os().filter(|(name, _)| name != "CARGO_HOME") {
            let prefixes = ["CARGO", "CLEW", "RUSTC", "RUSTDOC", "RUSTFLAGS", "RUST_", "MAKEFLAGS"];
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("PATH", env::join_paths([programs].into_iter().chain(env::split_paths(&path))).unwrap());
        command.env("CARGO_NET_OFFLINE", "true").current_dir(self.0.path()).args(["-c", line]);
        command
    }

    /// What a command line that must end with `status` writes to standard output and to standard error.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> (String, String) {
        let Output { status: actual, stdout, stderr } = self.shell(line).output().unwrap();
        let (printed, messages) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(actual.code(), Some(status), "{line}\n{printed}\n{messages}");
        (printed, messages)
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> String {
        let (printed, _) = self.run(line, 0);
        printed
    }

    #[track_caller]
    fn messages(&self, line: &str, status: i32) -> String {
        let (_, messages) = self.run(line, status);
        messages
    }

    /// Whether an executable or a shared library has code of Clew's.
    fn is_clews(&self, name: &str) -> bool {
        let bytes = fs::read(self.path(name)).unwrap();
        let comment = object::File::parse(&*bytes).unwrap().section_by_name(".comment").unwrap().data().unwrap();
        String::from_utf8_lossy(comment).contains("Clew ")
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is missing from:\n{text}");
    }
}
