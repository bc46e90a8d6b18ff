//! The `clew` command, used as people use it.

mod browser;
mod compile;
mod docs;
mod explain;
mod features;
mod mir;
mod run;
mod shell;

use std::fs;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use tempfile::TempDir;

/// IR with some of everything that MIR must be able to state.
const VARIED: &str = include_str!("varied.ll");

/// A temporary folder to run the command in.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    fn clew(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clew"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

fn standard_output(outcome: &Assert) -> String {
    String::from_utf8_lossy(&outcome.get_output().stdout).into_owned()
}

#[track_caller]
fn assert_says(outcome: &Assert, phrases: &[&str]) {
    let said = standard_output(outcome) + &String::from_utf8_lossy(&outcome.get_output().stderr);
    phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "`{phrase}` is not in:\n{said}"));
}
