//! Finding clang, and asking it what it would do.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use clew_systems::Error;

use super::job::Job;
use super::shape::OneObject;
use crate::failure::wants_colour;

/// The version whose IR Clew is tested with.
const PREFERRED_VERSION: u32 = 22;

/// The versions whose bitcode Clew reads. Any other is asked for text.
pub const BITCODE_VERSIONS: RangeInclusive<u32> = 15..=22;

/// The variable that has the driver log the jobs that it runs.
const LOGGING: &str = "CC_PRINT_OPTIONS";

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

/// A front end that has run without a plan.
pub struct FinishedFrontEnd {
    /// The job that a plan would have had.
    pub job: Job,
    /// Its status, and what it had to say.
    pub output: Output,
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
        let mut command = self.piped_command();
        command.arg("-###").args(arguments);
        let output = command.env("TMPDIR", scratch).stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.cannot_run(&error))?;
        Ok(output.status.success().then(|| Plan::parse(&output.stderr)))
    }

    /// Has one process be the driver and the front end, and write bitcode to `ir` in place of the object.
    ///
    /// The driver logs its job, which shows afterwards whether the arguments were as plain as they looked. If not,
    /// there is no result, and the user has seen nothing of the attempt.
    pub fn run_front_end(&self, arguments: &[OsString], request: &OneObject, ir: &Path) -> Option<FinishedFrontEnd> {
        let version = self.version_by_name()?;
        if env::var_os(LOGGING).is_some() || !BITCODE_VERSIONS.contains(&version) {
            return None;
        }
        let additions = [request.optimiser.front_end_flags(Some(version)), &["-emit-llvm-bc"]].concat();
        let log = ir.with_extension("log");
        let mut command = self.piped_command();
        command.stdin(Stdio::inherit());
        command.args(arguments).args(&request.implied);
        command.args(additions.iter().flat_map(|&flag| ["-Xclang", flag])).arg("-o").arg(ir);
        let output = command.env(LOGGING, "1").env("CC_PRINT_OPTIONS_FILE", &log).output().ok()?;
        let [logged] = <[Job; 1]>::try_from(Plan::parse(&fs::read(log).ok()?).jobs).ok()?;
        let job =
            logged.redirected(&additions, ir, &request.object).filter(|job| job.optimiser() == request.optimiser)?;
        // Any other end is a crash, which is reported in terms of the user's own arguments.
        matches!(output.status.code(), Some(0 | 1)).then_some(FinishedFrontEnd { job, output })
    }

    /// The major version in the path of the program or of what it links to, as in `clang-22` or `llvm-22/bin/clang`.
    fn version_by_name(&self) -> Option<u32> {
        let version_in = |path: &Path| {
            path.iter()
                .rev()
                .filter_map(OsStr::to_str)
                .find_map(|name| name.strip_prefix("clang-").or_else(|| name.strip_prefix("llvm-"))?.parse().ok())
        };
        version_in(&self.program).or_else(|| version_in(&fs::canonicalize(&self.program).ok()?))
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

    /// The driver decides about colour by looking at its standard error, so it must be told when that is our pipe.
    fn piped_command(&self) -> Command {
        let mut command = self.command();
        if wants_colour() {
            command.arg("-fcolor-diagnostics");
        }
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
