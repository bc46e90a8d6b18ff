//! The command lines that mean a subcommand without naming it.

use std::ffi::OsString;
use std::path::Path;

/// The words of a command line, with the subcommand that they imply, if any, as the second.
pub fn with_implied_subcommand(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<_> = words.collect();
    let program = words.first().and_then(|program| Path::new(program).file_name()?.to_str());
    let subcommand = match program {
        Some("llc" | "clew-llc") => "llc",
        Some("clew-cc") => "cc",
        Some("clew-c++" | "clew-cxx") => "c++",
        // Cargo's cc crate leaves out the second word of `clew cc` when it asks what kind of compiler it has.
        _ if words.get(1).is_some_and(|word| word == "-E") => "cc",
        // Meson tells CMake that `clew cc` is a launcher and a compiler, and CMake then runs `clew /usr/bin/cc`.
        _ if let Some(compiler) = words.get(1).and_then(|word| compiler_at(Path::new(word))) => {
            words.remove(1);
            compiler
        }
        _ => return words,
    };
    words.insert(1, subcommand.into());
    words
}

fn compiler_at(path: &Path) -> Option<&'static str> {
    ["cc", "c++"].into_iter().find(|name| path.is_absolute() && path.ends_with(name))
}
