//! Clew in other people's builds: batches, `clew cc`, and what `clew inspect` finds in the results.

mod assembly;
mod assembly_output;
mod batch;
mod bitcode;
mod call_graph;
mod cc;
mod conventions;
mod explain;
mod flags;
mod inspect;
mod intrinsics;
mod jit;
mod languages;
mod llc;
mod optimiser;
mod requests;
mod stack_maps;
#[path = "../support/mod.rs"]
mod support;
mod tools;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

const CLEW: &str = env!("CARGO_BIN_EXE_clew");

/// A temporary folder of sources, in which commands run.
struct Project(TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            let path = project.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The files below a folder, in order.
    fn files_in(&self, name: &str) -> Vec<String> {
        let files = self.succeed(&format!("cd {name} && find . ! -type d | LC_ALL=C sort"));
        files.lines().map(|file| file.trim_start_matches("./").to_owned()).collect()
    }

    /// A shell command line, with `clew` on its path and none of the settings of the build that runs the tests.
    fn shell(&self, line: &str) -> Command {
        let (mut command, path) = (Command::new("sh"), std::env::var_os("PATH").unwrap_or_default());
        let folders = PathBuf::from(CLEW).parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
        command.current_dir(self.0.path()).env("PATH", std::env::join_paths(folders).unwrap()).args(["-c", line]);
        for name in ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS", "CLEW_FALLBACK"] {
            command.env_remove(name);
        }
        command
    }

    /// What a command line that must succeed prints.
    #[track_caller]
    fn succeed(&self, line: &str) -> String {
        String::from_utf8(support::output_of(&mut self.shell(line))).unwrap()
    }

    /// What a command line that must end with `status` says on standard error.
    #[track_caller]
    fn messages(&self, line: &str, status: i32) -> String {
        let Output { status: actual, stderr, .. } = self.shell(line).output().unwrap();
        let messages = String::from_utf8_lossy(&stderr).into_owned();
        assert_eq!(actual.code(), Some(status), "{line}\n{messages}");
        messages
    }
}

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    phrases.iter().fold(text, |rest, phrase| match rest.split_once(phrase) {
        Some((_, rest)) => rest,
        None => panic!("`{phrase}` is missing or out of order in:\n{text}"),
    });
}

fn has_bytes(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}
