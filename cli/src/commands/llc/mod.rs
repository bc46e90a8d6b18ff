//! `clew llc`: one module, with the flags, the defaults and the output names of LLVM's llc.

mod flags;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use clew_systems::Compiler;
use flags::{FileType, Flags};

use crate::failure::{Failure, tell_user, wants_colour};
use crate::input::read_source;
use crate::memory;
use crate::output::Destination;
use crate::threads::Threads;

/// Tools look for the words "LLVM version", to learn which IR they may send.
const VERSION: &str = concat!("Clew ", env!("CARGO_PKG_VERSION"), ", in the place of llc\n  LLVM version 22.1.0\n");

#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = "`clew llc --help` lists the flags.")]
pub struct Arguments {
    /// What llc would be given
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    for_llc: Vec<OsString>,
}

pub fn run(Arguments { for_llc }: Arguments) -> Result<(), Failure> {
    let flags = Flags::read(&for_llc);
    if flags.version {
        return Ok(Destination::StandardOutput.write(VERSION.as_bytes())?);
    }
    let compiler = Compiler::new(flags.options()?);
    let destination = destination(&flags)?;
    let (source, output) = Threads::default().start_on_main_thread()?.run(|| {
        let source = read_source(&flags.input)?;
        memory::compile_alone(&compiler, &source).map(|output| (source, output))
    })?;
    for warning in &output.warnings {
        tell_user(&warning.render(wants_colour()));
    }
    if flags.filetype != FileType::Null {
        destination.write(&output.bytes)?;
    }
    // The process is about to end, which frees a large module much faster than dropping it does.
    std::mem::forget((compiler, source, output));
    Ok(())
}

/// Without `-o`, the output lies beside the input, and that of standard input goes to standard output.
fn destination(flags: &Flags) -> Result<Destination, Failure> {
    let input = flags.input.as_path();
    let extension = if flags.filetype == FileType::Obj { "o" } else { "s" };
    let destination = match &flags.output {
        Some(path) => Destination::named(path),
        None if input == Path::new("-") => Destination::StandardOutput,
        None if input.extension().is_some_and(|own| own == "ll" || own == "bc" || own == "mir") => {
            Destination::File(input.with_extension(extension))
        }
        None => Destination::File(input.with_added_extension(extension)),
    };
    if destination.overwrites(input) {
        return Err(Failure::Usage(format!("the output would overwrite the input {}", input.display())));
    }
    let is_shown = matches!(destination, Destination::StandardOutput) && std::io::stdout().is_terminal();
    if is_shown && flags.filetype == FileType::Obj {
        return Err(Failure::Usage("an object can't be shown on a terminal; name a file with -o".into()));
    }
    Ok(destination)
}
