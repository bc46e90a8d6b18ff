//! How the command fails: one message on standard error, and an exit status that says whose fault it is.

use std::io::{IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::OnceLock;

use clew_systems::Error;

pub const EXIT_STATUSES: &str =
    "Exit status: 0 done; 1 bad or unsupported input, or a failed expectation; 2 wrong usage; 101 a fault in Clew.";

/// Why a subcommand didn't succeed.
pub enum Failure {
    /// Options that contradict each other.
    Usage(String),
    Error(Error),
    /// The subcommand has told the user itself.
    Reported {
        is_internal: bool,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The message of the first panic, and its place in Clew's source.
static FIRST_PANIC: OnceLock<(String, String)> = OnceLock::new();

/// Runs a subcommand and reports its failure, or its panic, once.
pub fn exit_status_of(command: impl FnOnce() -> Result<(), Failure>) -> ExitCode {
    // The standard hook would print once for each function that panics, ahead of the error that names the first.
    let standard_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let is_first = FIRST_PANIC.set((panic.payload_as_str().unwrap_or("a panic").to_owned(), place)).is_ok();
        if is_first && std::env::var_os("RUST_BACKTRACE").is_some_and(|setting| setting != "0") {
            standard_hook(panic);
        }
    }));
    let (error, status) = match catch_unwind(AssertUnwindSafe(command)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(Failure::Reported { is_internal })) => return ExitCode::from(if is_internal { 101 } else { 1 }),
        Ok(Err(Failure::Usage(message))) => (Error::new(message), 2),
        Ok(Err(Failure::Error(error))) if error.is_internal() => (error, 101),
        Ok(Err(Failure::Error(error))) => (error, 1),
        Err(_) => (Error::new(format!("internal fault: {}", FIRST_PANIC.get().map_or("", |panic| &panic.0))), 101),
    };
    tell_user(&error.render(wants_colour()));
    if let Some((_, place)) = FIRST_PANIC.get().filter(|panic| status == 101 && error.message().ends_with(&panic.0)) {
        tell_user(&format!("note: this is a fault in Clew, at {place}"));
    }
    ExitCode::from(status)
}

/// Whether messages on standard error should have colour.
pub fn wants_colour() -> bool {
    takes_colour(&std::io::stderr())
}

/// Whether what is written to a stream should have colour.
pub fn takes_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|setting| setting.is_empty())
}

/// Writes a line to standard error. If that is closed there is nobody to tell.
pub fn tell_user(text: &str) {
    _ = writeln!(std::io::stderr(), "{}", text.trim_end());
}
