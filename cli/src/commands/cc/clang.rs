//! Finding clang, and asking it what it would do.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clew_systems::Error;

use super::job::Job;
use crate::failure::wants_colour;

/// The version whose IR Clew is tested with.
const PREFERRED_VERSION: u32 = 22;

pub const DRIVER_ONLY: &str = "-fdriver-only";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    CPlusPlus,
}

pub struct Clang {
    program: PathBuf,
    language: Language,
}

/// What clang would do for a command line.
pub struct Plan {
    pub jobs: Vec<Job>,
    /// What the driver itself would say: its warnings, and under `-v` its version and search paths.
    pub remarks: Vec<String>,
    pub is_verbose: bool,
}

impl Clang {
    pub fn find(language: Language) -> Result<Self, Error> {
        let named = env::var_os("CLEW_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from);
        let program = named.or_else(best_on_path).ok_or_else(|| {
            Error::new(format!(
                "there is no clang on PATH; install clang-{PREFERRED_VERSION}, or name one in CLEW_CLANG"
            ))
        })?;
        Ok(Self { program, language })
    }

    /// The plan, with its intermediate files in `scratch`. There is none if clang rejects the arguments, or if they
    /// ask to see the plan.
    pub fn plan(&self, arguments: &[OsString], scratch: &Path) -> Result<Option<Plan>, Error> {
        if arguments.iter().any(|argument| argument == "-###") {
            return Ok(None);
        }
        let mut command = self.command();
        // The driver decides about colour by looking at its standard error, which is a pipe here.
        command.arg("-###").args(wants_colour().then_some("-fcolor-diagnostics")).args(arguments);
        let output = command.env("TMPDIR", scratch).stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.cannot_run(&error))?;
        Ok(output.status.success().then(|| Plan::parse(&output.stderr)))
    }

    /// Lets the driver do its own part for the arguments, with `additions`, and run no job.
    pub fn run_driver_alone(&self, arguments: &[OsString], additions: &[&OsStr], scratch: &Path) -> Result<(), Error> {
        // After `--` every word is a file.
        let (flags, files) =
            arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
        let mut command = self.command();
        command.args(flags).arg(DRIVER_ONLY).args(additions).args(files);
        let output =
            command.env("TMPDIR", scratch).stdin(Stdio::null()).output().map_err(|error| self.cannot_run(&error))?;
        if output.status.success() {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} failed: {}",
            self.program.display(),
            String::from_utf8_lossy(&output.stderr).trim_end()
        )))
    }

    /// Replaces this process with clang, and returns only if that fails.
    pub fn take_over(&self, arguments: &[OsString]) -> Error {
        self.cannot_run(&self.command().args(arguments).exec())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args((self.language == Language::CPlusPlus).then_some("--driver-mode=g++"));
        command
    }

    fn cannot_run(&self, error: &std::io::Error) -> Error {
        Error::new(format!("cannot run {}: {error}", self.program.display()))
    }
}

impl Plan {
    /// A job is a line that starts with a space and has every word in quotes.
    fn parse(text: &[u8]) -> Self {
        let (mut jobs, mut remarks, mut unfinished) = (Vec::new(), Vec::new(), Vec::new());
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if unfinished.is_empty() && !line.starts_with(b" \"") {
                remarks.push(String::from_utf8_lossy(line).into_owned());
                continue;
            }
            // A word may hold a line break.
            unfinished.extend_from_slice(line);
            if let Some(job) = Job::parse(&unfinished) {
                jobs.push(job);
                unfinished.clear();
            }
        }
        let is_verbose = jobs.iter().any(Job::is_verbose);
        remarks.retain(|remark| is_verbose || remark.contains("warning: ") || remark.contains("note: "));
        Self { jobs, remarks, is_verbose }
    }
}

/// The preferred version, else plain `clang`, else the newest; and of equals the first on the path.
fn best_on_path() -> Option<PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH")?).collect();
    let named = |name: &str| folders.iter().map(|folder| folder.join(name)).find(|program| program.is_file());
    let newest = || {
        let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let versions = entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix("clang-")?.parse().ok());
        versions.max().and_then(|version: u32| named(&format!("clang-{version}")))
    };
    named(&format!("clang-{PREFERRED_VERSION}")).or_else(|| named("clang")).or_else(newest)
}
