//! The little of cargo's command line that Clew must understand.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use crate::failure::Failure;

const SUBCOMMANDS: [&str; 8] = ["build", "b", "run", "r", "test", "t", "bench", "clean"];

/// The options of cargo itself and of `cargo run` whose value may be the next word. Any other word that has no dash
/// is the subcommand, or starts the arguments of the program.
const OPTIONS_WITH_VALUES: [&str; 17] = [
    "--bin",
    "--color",
    "--config",
    "--example",
    "--features",
    "--jobs",
    "--lockfile-path",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
    "-F",
    "-Z",
    "-j",
    "-p",
];

#[derive(Default)]
pub struct CommandLine {
    /// Such as `+nightly`.
    toolchain: Option<OsString>,
    /// The subcommand and its options, without `--target-dir`.
    pub for_cargo: Vec<OsString>,
    /// What cargo passes on to the program or the tests. Further options of cargo's must come before this.
    pub for_program: Vec<OsString>,
    pub target_folder: Option<PathBuf>,
    /// Each `--config`: a line of TOML, or a file.
    pub settings: Vec<OsString>,
    /// The options that decide which workspace is meant and where it builds.
    pub workspace_options: Vec<OsString>,
    pub compiles: bool,
    pub asks_for_help: bool,
}

impl CommandLine {
    pub fn parse(words: Vec<OsString>) -> Result<Self, Failure> {
        let mut words = words.into_iter().peekable();
        let mut line = Self { toolchain: words.next_if(|word| word.as_bytes().starts_with(b"+")), ..Self::default() };
        let mut subcommand: Option<OsString> = None;
        while let Some(word) = words.next() {
            let is_run = subcommand.as_ref().is_some_and(|name| name == "run" || name == "r");
            if word == "--" || (is_run && !is_option(&word)) {
                line.for_program.push(word);
                break;
            }
            if subcommand.is_none() && !is_option(&word) {
                subcommand = Some(word.clone());
            }
            let mut value = None;
            if takes_value(&word) {
                value = words.next_if(|next| !is_option(next));
            }
            line.add(word, value);
        }
        line.for_program.extend(words);
        let Some(subcommand) = subcommand.filter(|name| SUBCOMMANDS.iter().any(|known| name == known)) else {
            return Err(Failure::Usage("`cargo clew` takes build, run, test, bench or clean".into()));
        };
        line.compiles = subcommand != "clean";
        Ok(line)
    }

    /// The cargo that started this process, unless the line names a toolchain, which only rustup's understands.
    pub fn cargo(&self) -> Command {
        let Some(toolchain) = &self.toolchain else {
            return Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        };
        let mut cargo = Command::new("cargo");
        cargo.arg(toolchain).env_remove("CARGO");
        cargo
    }

    fn add(&mut self, word: OsString, next_word: Option<OsString>) {
        self.asks_for_help |= word == "-h" || word == "--help";
        let value_of = |option: &str| match word.as_bytes().strip_prefix(option.as_bytes())? {
            [] => next_word.clone(),
            [b'=', value @ ..] => Some(OsStr::from_bytes(value).to_owned()),
            _ => None,
        };
        if let Some(folder) = value_of("--target-dir") {
            self.target_folder = Some(folder.into());
            return;
        }
        self.settings.extend(value_of("--config"));
        if value_of("--config").is_some() || value_of("--manifest-path").is_some() || word.as_bytes().starts_with(b"-Z")
        {
            self.workspace_options.push(word.clone());
            self.workspace_options.extend(next_word.clone());
        }
        self.for_cargo.push(word);
        self.for_cargo.extend(next_word);
    }
}

fn is_option(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-")
}

/// Short options may be joined, as in `-rp NAME`.
fn takes_value(word: &OsStr) -> bool {
    let Some(letters) = word.to_str().and_then(|word| word.strip_prefix('-')) else { return false };
    let after_switches = letters.trim_start_matches(['q', 'r', 'v']);
    OPTIONS_WITH_VALUES.iter().any(|option| option[1..] == *after_switches)
}
