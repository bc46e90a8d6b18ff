//! `clew cc` and `clew c++`: clang's driver, with Clew in the place of its code generator.
//!
//! Clang says which jobs a command line stands for. Jobs that would generate code make IR for Clew instead, and the
//! others run as they are. Asking for that plan costs a start of clang, which the usual command lines do without:
//! see `shape`.

mod clang;
mod database;
mod flags;
mod job;
mod optimiser;
mod shape;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use clang::Language;
use clang::{Clang, FinishedFrontEnd, Plan};
use clew_systems::{Compiler, Error, Options, Output, Source, WarningKind, is_replaceable};
use flags::Severity;
use job::{Job, Role};
use optimiser::{Optimiser, asks_for_object_sizes};
use shape::Shape;
pub use shape::is_source;
use tempfile::TempDir;

use super::response_files::expanded;
use crate::failure::{Failure, tell_user, wants_colour};
use crate::memory;
use crate::output::Destination;
use crate::threads::Threads;

const HELP: &str = "Examples:
  clew cc -O2 -g primes.c -o primes    As clang would
  make CC=clew-cc CXX=clew-cxx         In a build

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

pub fn run(language: Language, Arguments { for_clang }: Arguments) -> Result<(), Failure> {
    let clang = Clang::find(language)?;
    let shape = Shape::of(&for_clang);
    if matches!(shape, Shape::NoCode) {
        return Err(clang.take_over(&for_clang).into());
    }
    let scratch = scratch_folder()?;
    let may_fall_back = super::environment::may_fall_back();
    let build = Build { scratch: scratch.path(), may_fall_back, has_one_job: matches!(shape, Shape::OneObject(_)) };
    if let Shape::OneObject(request) = &shape
        && let Some(front_end) = clang.run_front_end(&for_clang, request, &build.ir_file())
    {
        return build.go_on_from(&front_end).map_err(|failure| give_up(&front_end.job, failure));
    }
    let mut plan = clang.plan(&for_clang, scratch.path())?;
    let wants_ir = for_clang.iter().flat_map(expanded).any(|word| word == "-emit-llvm");
    if !wants_ir && plan.iter().flat_map(|plan| &plan.jobs).any(Job::leaves_code_to_linker) {
        plan = clang.plan(&without_link_time_optimisation(&for_clang), scratch.path())?;
    }
    match plan {
        Some(plan) if plan.jobs.iter().any(|job| !matches!(job.role(), Role::Other)) => {
            database::write_entries(&clang, &for_clang, scratch.path())?;
            build.follow(&plan)
        }
        _ => {
            drop(scratch);
            Err(clang.take_over(&for_clang).into())
        }
    }
}

/// The IR that `clew cc -g FLAGS` gives Clew for a source, and the options.
pub fn ir_of(source: &Path, flags: &[OsString]) -> Result<(Source, Options), Failure> {
    let scratch = scratch_folder()?;
    let ending = ["-c".into(), source.into(), "-o".into(), scratch.path().join("object").into()];
    let arguments = without_link_time_optimisation(&[&["-g".into()], flags, &ending].concat());
    let clang = Clang::find(Language::C)?;
    let Some(plan) = clang.plan(&arguments, scratch.path())? else {
        clang.run_driver_alone(&arguments, &[], scratch.path())?;
        return Err(Failure::Usage("the flags must be those of a compilation".into()));
    };
    let [job] = &plan.jobs[..] else {
        return Err(Failure::Usage("the flags must compile one file in one step".into()));
    };
    let build = Build { scratch: scratch.path(), may_fall_back: false, has_one_job: false };
    match job.role() {
        Role::Code(options) => {
            build.run_for(job, job.command_for_ir(job.optimiser(), &build.ir_file()))?;
            build.compile(job, options).map(|attempt| (attempt.source, attempt.options))
        }
        Role::Unsupported(what) => Err(Error::new(format!("{}: {what} is not supported", job.source_name())).into()),
        Role::Other => Err(Failure::Usage("the flags must be those of a compilation".into())),
    }
}

fn scratch_folder() -> Result<TempDir, Error> {
    TempDir::with_prefix("clew").map_err(|error| Error::new(format!("no temporary folder: {error}")))
}

/// A linker would hand its IR to LLVM, so each file is compiled on its own.
fn without_link_time_optimisation(arguments: &[OsString]) -> Vec<OsString> {
    let overriding = [
        "--start-no-unused-arguments",
        "-fno-lto",
        "-fno-whole-program-vtables",
        "-fno-virtual-function-elimination",
        "--end-no-unused-arguments",
    ];
    let (flags, files) = arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    [flags, &overriding.map(OsString::from), files].concat()
}

struct Build<'scratch> {
    scratch: &'scratch Path,
    may_fall_back: bool,
    /// Whether the process ends with its first object.
    has_one_job: bool,
}

/// A compilation by Clew. Clang may stand in for one that failed.
struct Attempt {
    source: Source,
    options: Options,
    outcome: Result<Output, Error>,
}

impl Build<'_> {
    /// As in clang, a job that fails stops only the jobs that need its output.
    fn follow(&self, plan: &Plan) -> Result<(), Failure> {
        plan.remarks.iter().for_each(|remark| tell_user(remark));
        let mut missing = Vec::new();
        let mut failures = Vec::new();
        for job in &plan.jobs {
            if missing.iter().any(|&output| job.reads(output)) {
                missing.extend(job.output());
                continue;
            }
            if plan.is_verbose {
                tell_user(&job.to_string());
            }
            if let Err(failure) = self.run_job(job) {
                failures.push(give_up(job, failure));
                missing.extend(job.output());
            }
        }
        if failures.is_empty() {
            return Ok(());
        }
        let is_internal = failures.iter().any(|failure| matches!(failure, Failure::Reported { is_internal: true }));
        Err(Failure::Reported { is_internal })
    }

    fn run_job(&self, job: &Job) -> Result<(), Failure> {
        match job.role() {
            Role::Other => self.run_for(job, job.command()),
            Role::Unsupported(what) => {
                let error = Error::new(format!("{}: {what} is not supported", job.source_name()));
                self.fall_back(job, job.command(), &error)
            }
            Role::Code(options) => {
                self.run_for(job, job.command_for_ir(job.optimiser(), &self.ir_file()))?;
                self.generate_code(job, options)
            }
        }
    }

    /// Passes on what a front end has said, and finishes its job.
    fn go_on_from(&self, FinishedFrontEnd { job, output }: &FinishedFrontEnd) -> Result<(), Failure> {
        _ = std::io::stderr().write_all(&output.stderr);
        Destination::StandardOutput.write(&output.stdout)?;
        match job.role() {
            Role::Code(options) if output.status.success() => self.generate_code(job, options),
            _ => Err(Failure::Reported { is_internal: false }),
        }
    }

    /// Compiles the IR that the front end has made for a job.
    fn generate_code(&self, job: &Job, options: Options) -> Result<(), Failure> {
        match self.compile(job, options)?.outcome {
            Ok(output) => {
                let outcome = deliver(job, &output);
                if self.has_one_job {
                    // The end of the process frees a module much faster than dropping it does.
                    std::mem::forget(output);
                }
                outcome
            }
            Err(error) => {
                // The front end has given its warnings once already.
                let mut in_clang = job.command();
                in_clang.arg("-w");
                self.fall_back(job, in_clang, &error)
            }
        }
    }

    fn compile(&self, job: &Job, options: Options) -> Result<Attempt, Failure> {
        let threads = Threads::default();
        let pool = if self.has_one_job { threads.start_on_main_thread() } else { threads.start() }?;
        let attempt = |source: Source, options: Options| {
            let compiler = Compiler::new(options.clone());
            let compile = if self.has_one_job { memory::compile_alone } else { Compiler::compile };
            let outcome = pool.run(|| compile(&compiler, &source));
            Attempt { source, options, outcome }
        };
        if let Optimiser::Clew { keeps_variables } = job.optimiser() {
            let (source, mut options) = (self.take_ir(job)?, options.clone());
            (options.optimise, options.keep_variables) = (true, keeps_variables);
            let first = (!asks_for_object_sizes(source.text())).then(|| attempt(source, options));
            if let Some(first) = first.filter(|first| !may_need_llvm_passes(&first.outcome)) {
                return Ok(first);
            }
            let mut again = job.command_for_ir(Optimiser::Llvm, &self.ir_file());
            again.arg("-w");
            self.run_for(job, again)?;
        }
        Ok(attempt(self.take_ir(job)?, options))
    }

    fn take_ir(&self, job: &Job) -> Result<Source, Error> {
        let ir = self.ir_file();
        let bytes = fs::read(&ir).map_err(|error| Error::new(format!("cannot read {}: {error}", ir.display())))?;
        // An interrupt leaves the folder behind, so nothing large stays in it.
        _ = fs::remove_file(ir);
        Ok(Source::new(format!("{} (as IR)", job.source_name()), bytes))
    }

    /// Reports why Clew can't do a job, and leaves it to clang if the user allows that.
    fn fall_back(&self, job: &Job, in_clang: Command, error: &Error) -> Result<(), Failure> {
        if !self.may_fall_back {
            tell_user(&error.render(wants_colour()));
            tell_user("note: with CLEW_FALLBACK=1, clang compiles the files that Clew can't");
            return Err(Failure::Reported { is_internal: error.is_internal() });
        }
        tell_user(&format!("warning: falling back to clang: {}", error.to_string().replace('\n', " ")));
        self.run_for(job, in_clang)
    }

    fn run_for(&self, job: &Job, mut command: Command) -> Result<(), Failure> {
        finish(command.stdin(self.input_of(job)?))
    }

    fn ir_file(&self) -> PathBuf {
        self.scratch.join("module")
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

/// Only LLVM's passes split coroutines and lower matrices. A program may also count on them to make an operand of
/// assembly constant, or to remove a call that is marked as a mistake.
fn may_need_llvm_passes(outcome: &Result<Output, Error>) -> bool {
    match outcome {
        Ok(output) => output.warnings.iter().any(|warning| warning.kind() == WarningKind::UnwantedCall),
        Err(error) => !error.is_internal(),
    }
}

/// Reports the failure of a job, and removes its output: an object of the source as it once was must not pass for the
/// new one.
fn give_up(job: &Job, failure: Failure) -> Failure {
    if let Some(stale) = job.output().filter(|&output| output != "-" && is_replaceable(output)) {
        _ = fs::remove_file(stale);
    }
    let Failure::Error(error) = failure else { return failure };
    tell_user(&error.render(wants_colour()));
    Failure::Reported { is_internal: error.is_internal() }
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
    if let Some((file, usage)) = job.stack_usage_file().zip(output.stack_usage.as_ref()) {
        Destination::named(file).write(usage.as_bytes())?;
    }
    if let Some(file) = job.split_dwarf_file() {
        let mut options = Options::default();
        options.target = job.triple();
        Destination::named(file)
            .write(&Compiler::new(options).compile(&Source::new("empty", "source_filename = \"\""))?.bytes)?;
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
