//! `clew cc` and `clew c++`: clang's driver, with Clew in the place of its code generator.
//!
//! Clang says which jobs a command line stands for, so the only flags of the driver that are parsed here are those
//! of `database`. Jobs that would generate code make IR for Clew instead, and the others run as they are.

mod clang;
mod database;
mod flags;
mod job;

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

pub use clang::Language;
use clang::{Clang, Plan};
use clew_systems::{Compiler, Error, Options, Output, Source, is_replaceable};
use flags::Severity;
use job::{Job, Role};
use tempfile::TempDir;

use crate::failure::{Failure, tell_user, wants_colour};
use crate::output::Destination;
use crate::threads::Threads;

const HELP: &str = "Examples:
  clew cc -O2 -g primes.c -o primes    As clang would
  make CC='clew cc' CXX='clew c++'     In a build

Environment:
  CLEW_CLANG=PROGRAM  The clang to use [default: clang-22, clang or the newest clang-N on PATH]
  CLEW_FALLBACK=1     Let clang compile what Clew can't, with a warning";

#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = HELP)]
pub struct Arguments {
    /// What clang would be given
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    for_clang: Vec<OsString>,
}

/// Makes `clew -E` mean `clew cc -E`: cargo's cc crate leaves out the second word when it asks what kind of compiler
/// it has.
pub fn with_implied_subcommand(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<_> = words.collect();
    if words.get(1).is_some_and(|word| word == "-E") {
        words.insert(1, "cc".into());
    }
    words
}

pub fn run(language: Language, Arguments { for_clang }: Arguments) -> Result<(), Failure> {
    let clang = Clang::find(language)?;
    let scratch = TempDir::with_prefix("clew").map_err(|error| Error::new(format!("no temporary folder: {error}")))?;
    match clang.plan(&for_clang, scratch.path())? {
        Some(plan) if plan.jobs.iter().any(|job| !matches!(job.role(), Role::Other)) => {
            database::write_entries(&clang, &for_clang, scratch.path())?;
            let may_fall_back = std::env::var_os("CLEW_FALLBACK").is_some_and(|setting| setting == "1");
            Build { scratch: scratch.path(), may_fall_back }.follow(&plan)
        }
        _ => {
            drop(scratch);
            Err(clang.take_over(&for_clang).into())
        }
    }
}

struct Build<'scratch> {
    scratch: &'scratch Path,
    may_fall_back: bool,
}

impl Build<'_> {
    /// As in clang, a job that fails stops only the jobs that need its output.
    fn follow(&self, plan: &Plan) -> Result<(), Failure> {
        plan.remarks.iter().for_each(|remark| tell_user(remark));
        let (mut missing, mut has_failed, mut is_internal) = (Vec::new(), false, false);
        for job in &plan.jobs {
            if missing.iter().any(|&output| job.reads(output)) {
                missing.extend(job.output());
                continue;
            }
            if plan.is_verbose {
                tell_user(&job.to_string());
            }
            let Err(failure) = self.run_job(job) else { continue };
            if let Failure::Error(error) = &failure {
                tell_user(&error.render(wants_colour()));
            }
            is_internal |= matches!(failure, Failure::Reported { is_internal: true });
            has_failed = true;
            missing.extend(job.output());
            // An object of the source as it once was must not pass for the new one.
            if let Some(stale) = job.output().filter(|&output| output != "-" && is_replaceable(output)) {
                _ = fs::remove_file(stale);
            }
        }
        if has_failed { Err(Failure::Reported { is_internal }) } else { Ok(()) }
    }

    fn run_job(&self, job: &Job) -> Result<(), Failure> {
        let run = |mut command: Command| finish(command.stdin(self.input_of(job)?));
        let mut in_clang = job.command();
        let error = match job.role() {
            Role::Other => return run(in_clang),
            Role::Unsupported(what) => Error::new(format!("{}: {what} is not supported", job.source_name())),
            Role::Object(options) => {
                let ir = self.scratch.join("module.ll");
                run(job.command_for_ir(&ir))?;
                match compile(job, &ir, options) {
                    Ok(output) => return deliver(job, &output),
                    Err(error) => {
                        // The front end has given its warnings once already.
                        in_clang.arg("-w");
                        error
                    }
                }
            }
        };
        if !self.may_fall_back {
            tell_user(&error.render(wants_colour()));
            tell_user("note: with CLEW_FALLBACK=1, clang compiles the files that Clew can't");
            return Err(Failure::Reported { is_internal: error.is_internal() });
        }
        tell_user(&format!("warning: falling back to clang: {}", error.to_string().replace('\n', " ")));
        run(in_clang)
    }

    /// Standard input is kept in a file, since falling back reads it again.
    fn input_of(&self, job: &Job) -> Result<Stdio, Error> {
        if !job.reads_standard_input() {
            return Ok(Stdio::inherit());
        }
        let copy = self.scratch.join("standard-input");
        let open = || {
            if !copy.exists() {
                std::io::copy(&mut std::io::stdin(), &mut File::create(&copy)?)?;
            }
            File::open(&copy)
        };
        open().map(Stdio::from).map_err(|error| Error::new(format!("cannot read standard input: {error}")))
    }
}

fn compile(job: &Job, ir: &Path, options: Options) -> Result<Output, Error> {
    let text = fs::read(ir).map_err(|error| Error::new(format!("cannot read {}: {error}", ir.display())))?;
    // An interrupt leaves the folder behind, so nothing large stays in it.
    _ = fs::remove_file(ir);
    let source = Source::new(format!("{} (as IR)", job.source_name()), text);
    Threads::default().start()?.run(|| Compiler::new(options).compile(&source))
}

/// Gives the warnings, and writes the object unless the flags make one of them an error.
fn deliver(job: &Job, output: &Output) -> Result<(), Failure> {
    let mut has_failed = false;
    for warning in &output.warnings {
        match job.severity_of(warning.kind()) {
            Severity::Ignored => {}
            Severity::Warning => tell_user(&warning.render(wants_colour())),
            Severity::Error => {
                tell_user(&warning.as_error().render(wants_colour()));
                has_failed = true;
            }
        }
    }
    if has_failed {
        return Err(Failure::Reported { is_internal: false });
    }
    Ok(Destination::named(job.output().unwrap_or(Path::new("-"))).write(&output.bytes)?)
}

/// Runs a program that reports its own errors.
fn finish(command: &mut Command) -> Result<(), Failure> {
    let outcome = command.status();
    let program = command.get_program().display();
    let status = outcome.map_err(|error| Error::new(format!("cannot run {program}: {error}")))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(Failure::Reported { is_internal: false }),
        None => Err(Error::new(format!("{program} ended with {status}")).into()),
    }
}
