//! `cargo clew`: cargo, with Clew in the place of LLVM's code generator.
//!
//! ```text
//! clew cargo ─► cargo ─► wrapper ─► rustc ─► linker ─► the user's linker
//!                           │                   └ compiles the codegen units of what is being linked
//!                           └ afterwards, compiles the codegen units inside an rlib or a staticlib
//! ```
//!
//! The [`wrapper`] sees rustc's final command line, so cargo alone decides the rustflags, the profile and the linker.
//! It adds `-C linker-plugin-lto`, for which rustc writes bitcode wherever it would write an object. Both it and the
//! [`linker`] are this program, called through a link: see [`Tool`].

mod archive;
mod cache;
mod codegen;
mod command_line;
mod configuration;
mod fallback;
mod invocation;
mod linker;
mod tools;
mod wrapper;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use clew_systems::Error;
use command_line::CommandLine;
use configuration::{Folders, Programs};
pub use tools::Tool;

use crate::failure::Failure;

const HELP: &str = "Examples:
  cargo clew run --release    As cargo would, with the results in target/clew
  cargo clew test -p parser   Unit, integration and doc tests

Environment:
  CLEW_FALLBACK=1   Let llc compile what Clew can't, with a warning
  CLEW_LLC=PROGRAM  The llc for that [default: rustup's, llc-N or llc, of the version of rustc's LLVM]";

/// Build Rust as cargo does, with Clew generating the code; also `cargo clew`
#[derive(clap::Args)]
#[command(after_help = HELP, arg_required_else_help = true)]
#[command(override_usage = "cargo clew [+TOOLCHAIN] <build|run|test|bench|clean> [ARGS]...")]
pub struct Arguments {
    /// What cargo would be given
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    for_cargo: Vec<OsString>,
}

/// Becomes cargo, so that signals, the terminal and the exit status are as they are without Clew.
pub fn run(Arguments { for_cargo }: Arguments) -> Result<(), Failure> {
    let line = CommandLine::parse(for_cargo)?;
    let mut cargo = line.cargo();
    cargo.args(&line.for_cargo);
    if line.asks_for_help {
        return Err(take_over(&mut cargo).into());
    }
    let folders = Folders::of(&line)?;
    cargo.arg("--target-dir").arg(&folders.target);
    if let Some(build) = &folders.build {
        configure(&mut cargo, "build.build-dir", build)?;
    }
    if line.compiles {
        folders.create()?;
        let tools = folders.target.join("tools");
        // Settings, unlike variables, don't reach a plain cargo that a test or a program starts.
        configure(&mut cargo, "build.rustc-wrapper", &Tool::Wrapper.install(&tools, OsStr::new("wrapper"))?)?;
        configure(&mut cargo, "build.rustdoc", &Tool::Rustdoc.install(&tools, OsStr::new("rustdoc"))?)?;
        cargo.env_remove("RUSTC_WRAPPER").env_remove("RUSTDOC");
        cargo.env(Programs::VARIABLE, to_json(&Programs::configured(&line)?)?);
        cargo.env(cache::BUILD_VARIABLE, cache::build_of_clew()?);
    }
    Err(take_over(cargo.args(&line.for_program)).into())
}

/// Overrides one of cargo's settings. A string in JSON is also one in TOML.
fn configure(cargo: &mut Command, key: &str, path: &Path) -> Result<(), Error> {
    cargo.arg("--config").arg(format!("{key}={}", to_json(&path)?));
    Ok(())
}

fn to_json(value: &impl serde::Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|error| Error::new(error.to_string()))
}

/// Reads what the process above this one left for it in the environment.
fn from_variable<Value: serde::de::DeserializeOwned>(name: &str) -> Result<Value, Error> {
    let text = std::env::var(name).unwrap_or_default();
    serde_json::from_str(&text).map_err(|_| Error::new(format!("only `cargo clew` can run this tool: it sets {name}")))
}

/// Replaces this process with another, and so returns only an error.
fn take_over(command: &mut Command) -> Error {
    let error = command.exec();
    cannot("run", command.get_program())(error)
}

/// Makes an error such as "cannot read lib.rlib: ..." from that of the system.
fn cannot(verb: &str, path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::new(format!("cannot {verb} {}: {error}", path.as_ref().display()))
}
