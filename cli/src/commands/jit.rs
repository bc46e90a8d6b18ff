//! `clew jit`: compiles a module into this process, and runs its `main`.

#![expect(unsafe_code, reason = "it runs the user's program")]

use std::ffi::{OsString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use clew_systems::{Compiler, Jit};

use super::settings::CodeSettings;
use crate::failure::{Failure, tell_user, wants_colour};
use crate::input::read_source;
use crate::threads::Threads;

const EXAMPLES: &str = "Examples:
  clew jit primes.ll                     Run a module
  clew jit lua.bc -- script.lua          With arguments
  clew jit zip.ll --load libz.so.1       With the symbols of a library";

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

/// Compile LLVM IR into memory and run its main, as lli does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .ll or .bc file, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The program's arguments
    #[arg(value_name = "ARGS", last = true)]
    for_program: Vec<OsString>,
    /// A shared library that the program needs, besides those of C and C++
    #[arg(long = "load", value_name = "LIBRARY")]
    libraries: Vec<PathBuf>,
    /// Write a file for `perf inject --jit` in this folder
    #[arg(long, value_name = "DIR")]
    jitdump: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    code: CodeSettings,
}

/// Returns only an error: the process ends as the program does.
pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let jit = Jit::with_compiler(Compiler::new(arguments.code.options()))?;
    for library in &arguments.libraries {
        // SAFETY: the user asks for it to be run.
        unsafe { jit.load_library(library)? };
    }
    if let Some(folder) = &arguments.jitdump {
        jit.write_jitdump(folder)?;
    }
    let code = arguments.threads.start()?.run(|| jit.add(read_source(&arguments.input)?))?;
    for warning in code.warnings() {
        tell_user(&warning.render(wants_colour()));
    }
    let words = [arguments.input.into_os_string()].into_iter().chain(arguments.for_program);
    let mut strings: Vec<Vec<u8>> = words.map(|word| [word.into_vec(), vec![0]].concat()).collect();
    let mut pointers: Vec<*mut c_char> = strings.iter_mut().map(|string| string.as_mut_ptr().cast()).collect();
    pointers.push(std::ptr::null_mut());
    unsafe extern "C" {
        static environ: *mut *mut c_char;
    }
    // SAFETY: the user asks for the program to be run, and `main` may take fewer arguments than it is given. Nothing
    // here is dropped before the process ends.
    unsafe {
        // Rust ignores this signal, and a C program expects to die of it.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        let main: Main = jit.function("main")?;
        libc::exit(main(strings.len() as c_int, pointers.as_mut_ptr(), environ))
    }
}
