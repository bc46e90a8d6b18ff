//! What rustc runs in the place of the linker. It compiles the bitcode among the inputs, and runs the user's linker
//! with the objects in its place.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use clew_systems::Error;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::cache::Cache;
use super::codegen::{Crate, Unit, Warnings};
use super::{archive, cannot, from_variable};
use crate::failure::Failure;

/// What rustc calls the response file that it uses when a command is too long for the system.
const RESPONSE_FILE: &str = "linker-arguments";

/// What the wrapper tells the linker.
#[derive(Serialize, Deserialize)]
pub struct Link {
    /// The one that rustc would have run.
    pub linker: PathBuf,
    pub krate: Crate,
    /// A doc test has none, since it is gone once it has run.
    pub cache: Option<PathBuf>,
    /// Whether the user asked for the linker's LTO plugin, which then keeps its options.
    pub has_plugin: bool,
}

impl Link {
    pub const VARIABLE: &str = "CLEW_CARGO_LINK";
}

pub fn run(arguments: Vec<OsString>) -> Result<(), Failure> {
    let link: Link = from_variable(Link::VARIABLE)?;
    let mut arguments = expand_response_file(arguments)?;
    if !link.has_plugin {
        arguments.retain(|argument| !is_for_plugin(argument));
    }
    let temporary;
    let folder = match &link.cache {
        Some(folder) => folder,
        None => {
            temporary = TempDir::with_prefix("clew").map_err(cannot("create", "a temporary folder"))?;
            temporary.path()
        }
    };
    // The cache stays locked until the linker has read it.
    let mut cache = Cache::open(folder)?;
    let mut warnings = Warnings::default();
    compile_objects(&mut arguments, &link.krate, &mut cache, &mut warnings)?;
    compile_deferred_libraries(&mut arguments, &mut cache, &mut warnings)?;
    cache.leave_warnings(&warnings)?;
    let status = run_linker(&link.linker, &arguments, &mut cache)?;
    cache.drop_unused();
    match status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(Failure::Reported { is_internal: false }),
        None => Err(Error::new(format!("{} ended with {status}", link.linker.display())).into()),
    }
}

/// rustc adds these for `-C linker-plugin-lto`, and a linker that has no LLVM plugin refuses them.
fn is_for_plugin(argument: &OsStr) -> bool {
    let argument = argument.as_bytes();
    argument.strip_prefix(b"-Wl,").unwrap_or(argument).starts_with(b"-plugin-opt=")
}

fn compile_objects(
    arguments: &mut [OsString],
    krate: &Crate,
    cache: &mut Cache,
    warnings: &mut Warnings,
) -> Result<(), Error> {
    let mut inputs = Vec::new();
    for argument in arguments.iter_mut().filter(|argument| Unit::is_named(argument.as_bytes())) {
        let bytes = fs::read(&argument).map_err(cannot("read", &argument))?;
        if Unit::is_bitcode(&bytes) {
            inputs.push((argument, bytes));
        }
    }
    let units: Vec<Unit> = inputs.iter().map(|(path, bitcode)| Unit::new(path.as_bytes(), bitcode)).collect();
    let objects = krate.compile(&units, cache, warnings)?;
    for ((argument, _), object) in inputs.into_iter().zip(objects) {
        *argument = object.into();
    }
    Ok(())
}

/// A library keeps its bitcode if LTO may read it. A link without LTO gets a compiled copy, whose objects the
/// library's own cache keeps for the next link.
fn compile_deferred_libraries(
    arguments: &mut [OsString],
    cache: &mut Cache,
    warnings: &mut Warnings,
) -> Result<(), Error> {
    for argument in arguments {
        let library = Path::new(argument);
        let Some((krate, mut its_cache)) = Cache::of_deferred(library)? else { continue };
        let copy = cache.entry(library.file_name().unwrap_or_default());
        if archive::compile(library, &copy, &krate, &mut its_cache, warnings)? {
            *argument = copy.into();
        }
        its_cache.drop_unused();
    }
    Ok(())
}

fn run_linker(linker: &Path, arguments: &[OsString], cache: &mut Cache) -> Result<ExitStatus, Error> {
    let status = match Command::new(linker).args(arguments).status() {
        Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
            // lld must be told its flavour before any response file.
            let is_flavoured = arguments.first().is_some_and(|first| first == "-flavor");
            let (flavour, rest) = arguments.split_at(if is_flavoured { 2 } else { 0 });
            let file = cache.entry(RESPONSE_FILE);
            fs::write(&file, response_text(rest)).map_err(cannot("write", &file))?;
            let mut reference = OsString::from("@");
            reference.push(file);
            Command::new(linker).args(flavour).arg(reference).status()
        }
        outcome => outcome,
    };
    status.map_err(cannot("run the linker", linker))
}

/// Expands rustc's own response file. One that the user names in a link argument holds no bitcode of rustc's.
fn expand_response_file(mut arguments: Vec<OsString>) -> Result<Vec<OsString>, Error> {
    let last = arguments.last().and_then(|argument| argument.as_bytes().strip_prefix(b"@"));
    let Some(file) = last.map(|name| Path::new(OsStr::from_bytes(name))).filter(|file| file.ends_with(RESPONSE_FILE))
    else {
        return Ok(arguments);
    };
    let text = fs::read_to_string(file).map_err(cannot("read", file))?;
    arguments.pop();
    // Each line is one argument, with a backslash before each space and backslash.
    for line in text.lines() {
        let pieces: Vec<String> = line.split(r"\\").map(|piece| piece.replace('\\', "")).collect();
        arguments.push(pieces.join(r"\").into());
    }
    Ok(arguments)
}

fn response_text(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        for &byte in argument.as_bytes() {
            if byte.is_ascii_whitespace() || b"\\'\"".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}
