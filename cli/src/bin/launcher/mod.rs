//! What the one-word commands share. Each only starts the `clew` beside it, so that none is a copy of the compiler.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes `clew SUBCOMMAND` with those arguments, and returns only if that fails.
pub fn launch(subcommand: &str, arguments: impl Iterator<Item = OsString>) -> ExitCode {
    match env::current_exe() {
        Ok(launcher) => {
            let clew = launcher.with_file_name("clew");
            let error = Command::new(&clew).arg(subcommand).args(arguments).exec();
            eprintln!("error: cannot run {}: {error}", clew.display());
        }
        Err(error) => eprintln!("error: cannot find the folder of clew: {error}"),
    }
    ExitCode::FAILURE
}
