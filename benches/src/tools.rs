//! Runs the programs of one case in its folder, each with a time limit.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

/// An error here is the machine's or a tool's, never a verdict on Clew.
pub type Result<Value> = std::result::Result<Value, Box<dyn std::error::Error>>;

const TOOL_LIMIT: Duration = Duration::from_secs(120);

/// What one case is built with, and where.
pub struct Tools<'case> {
    /// The command under test.
    pub clew: &'case Path,
    /// The target, as its cross compiler is called.
    pub target: &'case str,
    /// Where the case's files are.
    pub folder: &'case Path,
}

/// How a program ended.
#[derive(PartialEq, Eq)]
pub struct Ending {
    /// `None` if it ran out of time.
    status: Option<ExitStatus>,
    /// What it wrote to either stream.
    output: String,
}

impl Tools<'_> {
    /// Runs a tool that must succeed. The words of `line` are its name and arguments.
    pub fn require(&self, line: &str) -> Result<()> {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let ending = self.run(program, arguments, TOOL_LIMIT)?;
        if ending.is_success() {
            Ok(())
        } else {
            Err(format!("{line}: {}\n{}", ending.summary(), ending.output).into())
        }
    }

    /// Compiles IR to `case.o` under the verifier.
    pub fn clew(&self, ir: &str, level: &str) -> Result<Ending> {
        let arguments =
            format!("compile --verify -j1 {} --target {} {ir} -o case.o", flags_of_level(level), self.target);
        self.run(self.clew, &arguments, TOOL_LIMIT)
    }

    /// Builds a program with the target's gcc and runs it. A link that fails is its ending.
    pub fn execute(&self, inputs: &str, limit: Duration) -> Result<Ending> {
        let architecture = self.target.split('-').next().unwrap_or_default();
        let link = self.run(format!("{}-gcc", self.target), &format!("-w {inputs} -lm -o program"), TOOL_LIMIT)?;
        match architecture == std::env::consts::ARCH {
            _ if !link.is_success() => Ok(link),
            true => self.run(self.folder.join("program"), "", limit),
            false => self.run(format!("qemu-{architecture}"), &format!("-L /usr/{} program", self.target), limit),
        }
    }

    /// Runs a program in the case's folder. The words of `arguments` are its arguments.
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &str, limit: Duration) -> Result<Ending> {
        let log_path = self.folder.join("log");
        let (mut command, log) = (Command::new(&program), File::create(&log_path)?);
        command.args(arguments.split_whitespace()).current_dir(self.folder);
        let started = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        let mut child = started.map_err(|error| format!("cannot run {}: {error}", program.as_ref().display()))?;
        let status = child.wait_timeout(limit)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(Ending { status, output: String::from_utf8_lossy(&fs::read(log_path)?).into_owned() })
    }
}

impl Ending {
    /// What it wrote to either stream.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// Its exit status, unless a signal or the time limit ended it.
    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    /// Whether it exited with 0.
    pub fn is_success(&self) -> bool {
        self.code() == Some(0)
    }

    /// Whether it was stopped at the time limit.
    pub fn is_out_of_time(&self) -> bool {
        self.status.is_none()
    }

    /// Its status and its first line.
    pub fn summary(&self) -> String {
        let status = self.status.map_or("out of time".to_owned(), |status| status.to_string());
        format!("{status}; {}", self.output.lines().next().unwrap_or("no output"))
    }
}

/// The levels that the checkers try.
pub const LEVELS: [&str; 4] = ["0", "1", "2", "g"];

/// What `clew compile` is told for one of the [`LEVELS`].
pub fn flags_of_level(level: &str) -> &'static str {
    match level {
        "0" => "-O0",
        "1" => "--optimise",
        "g" => "--optimise --keep-variables",
        _ => "-O2",
    }
}
