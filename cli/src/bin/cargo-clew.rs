//! `cargo clew`: runs `clew cargo`, with the `clew` that is installed beside this program.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1).peekable();
    // Cargo repeats the name of the subcommand.
    arguments.next_if(|word| word == "clew");
    let clew = env::current_exe().unwrap_or_default().with_file_name("clew");
    let error = Command::new(&clew).arg("cargo").args(arguments).exec();
    eprintln!("error: cannot run {}: {error}", clew.display());
    ExitCode::FAILURE
}
