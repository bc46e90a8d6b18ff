//! What cargo runs in the place of rustc and rustdoc. It has them write bitcode, and compiles that of a library as
//! soon as rustc is done, so that whatever uses the library finds ordinary objects.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use clew_systems::Error;

use super::cache::{self, Cache};
use super::codegen::{Crate, Warnings};
use super::configuration::Programs;
use super::invocation::Invocation;
use super::linker::Link;
use super::{Tool, archive, cannot, take_over, to_json};
use crate::commands::environment::FALLBACK_VARIABLE;
use crate::failure::{Failure, tell_user};

/// The arguments start with the compiler to run.
pub fn run_rustc(tools: &Path, arguments: &[OsString]) -> Result<(), Failure> {
    let programs = Programs::inherited()?;
    let mut words =
        programs.rustc_wrapper().map(Path::as_os_str).into_iter().chain(arguments.iter().map(|word| &**word));
    let mut rustc = Command::new(words.next().ok_or(Failure::Usage("no compiler is named".into()))?);
    rustc.args(words);
    let invocation = Invocation::read(arguments)?;
    // Anything else is a question of cargo's, a check, or a build script's probe of the compiler.
    let is_build = invocation.emits("link") && invocation.emits("dep-info");
    let (true, Some(folder)) = (is_build, invocation.output("", cache::EXTENSION)) else {
        return Err(take_over(&mut rustc).into());
    };
    let krate = Crate::of(&invocation)?;
    ask_for_bitcode(&mut rustc, &invocation, &krate);
    if invocation.links() {
        intercept_link(&mut rustc, &invocation, tools, &krate, Some(folder.clone()))?;
    }
    let status = rustc.status().map_err(cannot("run", rustc.get_program()))?;
    match status.code() {
        Some(0) => {}
        Some(code) => process::exit(code),
        None => return Err(Error::new(format!("rustc ended with {status}")).into()),
    }

    let mut cache = Cache::open(&folder)?;
    let mut warnings = cache.take_warnings()?;
    compile_libraries(&invocation, &krate, &mut cache, &mut warnings)?;
    if invocation.links() && invocation.codegen("split-debuginfo") == Some("packed") {
        let name = &krate.name;
        tell_user(&format!("warning: Clew writes no .dwp file, so `{name}` holds its own debug information"));
    }
    warnings.tell_user();
    Ok(record_dependencies(&invocation, &warnings)?)
}

/// rustdoc hands its `-C` options to the rustc that builds the doc tests.
pub fn run_rustdoc(tools: &Path, arguments: &[OsString]) -> Result<(), Failure> {
    let mut rustdoc = Command::new(Programs::inherited()?.rustdoc());
    rustdoc.args(arguments);
    let invocation = Invocation::read(arguments)?;
    if invocation.has("--test") {
        let krate = Crate::of(&invocation)?;
        ask_for_bitcode(&mut rustdoc, &invocation, &krate);
        intercept_link(&mut rustdoc, &invocation, tools, &krate, None)?;
    }
    Err(take_over(&mut rustdoc).into())
}

/// The flags come last, so they override those before them.
fn ask_for_bitcode(compiler: &mut Command, invocation: &Invocation, krate: &Crate) {
    if !asks_for_bitcode_itself(invocation) {
        compiler.arg("-Clinker-plugin-lto");
    }
    let has_lto = invocation.switch("lto") == Some(true);
    if has_lto {
        // rustc would leave thin LTO to the linker's plugin, but it does fat LTO itself.
        compiler.arg("-Clto=fat");
    } else if !krate.is_optimised || krate.takes_own_optimiser {
        compiler.arg("-Cno-prepopulate-passes");
    }
    // Nothing is inlined across units, and Clew compiles the functions of one in parallel.
    if krate.takes_own_optimiser && ["incremental", "codegen-units"].iter().all(|own| invocation.codegen(own).is_none())
    {
        compiler.arg("-Ccodegen-units=1");
    }
    if invocation.codegen("split-debuginfo").is_some() {
        compiler.arg("-Csplit-debuginfo=off");
    }
}

fn asks_for_bitcode_itself(invocation: &Invocation) -> bool {
    invocation.switch("linker-plugin-lto") == Some(true)
}

fn intercept_link(
    compiler: &mut Command,
    invocation: &Invocation,
    tools: &Path,
    krate: &Crate,
    cache: Option<PathBuf>,
) -> Result<(), Error> {
    let linker = PathBuf::from(invocation.codegen("linker").unwrap_or("cc"));
    let mut flag = OsString::from("-Clinker=");
    flag.push(Tool::Linker.install(tools, linker.file_name().unwrap_or("cc".as_ref()))?);
    let link = Link { linker, krate: krate.clone(), cache, has_plugin: asks_for_bitcode_itself(invocation) };
    compiler.arg(flag).env(Link::VARIABLE, to_json(&link)?);
    Ok(())
}

fn compile_libraries(
    invocation: &Invocation,
    krate: &Crate,
    cache: &mut Cache,
    warnings: &mut Warnings,
) -> Result<(), Error> {
    let mut archives = Vec::new();
    if invocation.makes("lib") || invocation.makes("rlib") {
        // Cargo turns embedded bitcode off unless LTO may read this library.
        if invocation.switch("embed-bitcode") == Some(false) && !asks_for_bitcode_itself(invocation) {
            archives.extend(invocation.output("lib", "rlib"));
        } else {
            cache.defer(krate)?;
        }
    }
    if invocation.makes("staticlib") && !asks_for_bitcode_itself(invocation) {
        archives.extend(invocation.output("lib", "a"));
    }
    for path in &archives {
        archive::compile(path, path, krate, cache, warnings)?;
    }
    cache.drop_unused();
    Ok(())
}

/// Has cargo build the crate again for another build of Clew, or once a fallback that it needed is no longer allowed.
/// Cargo watches the variables that a crate's dependency file names.
fn record_dependencies(invocation: &Invocation, warnings: &Warnings) -> Result<(), Error> {
    let Some(path) = invocation.output("", "d") else { return Ok(()) };
    let build = env::var(cache::BUILD_VARIABLE).unwrap_or_default();
    let mut lines = format!("\n# env-dep:{}={build}\n", cache::BUILD_VARIABLE);
    if warnings.has_fallback() {
        lines += &format!("# env-dep:{FALLBACK_VARIABLE}=1\n");
    }
    let file = fs::File::options().append(true).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(cannot("write", &path))
}
