//! `clew completions`.

use clap_complete::Shell;

use crate::failure::Failure;
use crate::output::Destination;

const EXAMPLES: &str = "Examples:
  source <(clew completions bash)                                 For this shell
  clew completions fish > ~/.config/fish/completions/clew.fish    For every fish from now on";

/// Print a script that completes clew's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The shell that will read it
    shell: Shell,
}

pub fn run(arguments: Arguments, mut command: clap::Command) -> Result<(), Failure> {
    // The generator would panic on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "clew", &mut script);
    Ok(Destination::StandardOutput.write(&script)?)
}
