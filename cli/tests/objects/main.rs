//! Objects as their consumers see them: readers of ELF and DWARF, linkers and debuggers.

mod debuggers;
mod deoptimisation;
mod dwarf;
mod exceptions;
mod explanations;
mod linking;
mod outlining;
mod sleds;
mod statements;
#[path = "../support/mod.rs"]
mod support;
mod symbols;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Target, Workshop, output_of};

const GLOBALS: &str = include_str!("inputs/globals.ll");
const FRAMES: &str = include_str!("inputs/frames.ll");

/// Makes a linker refuse warnings and text relocations. The C library of MIPS needs an executable stack.
fn strict_linking(target: &Target) -> String {
    let stack = if target.architecture == "mips" { ",-z,execstack" } else { "" };
    format!("-Wl,--fatal-warnings,-z,text,--gc-sections{stack}")
}

fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/objects/inputs").join(name)
}

/// The bytes of the x86-64 object for some IR.
fn object_of(ir: &str, options: &[&str]) -> Vec<u8> {
    let workshop = Workshop::new(&support::X86_64);
    fs::read(workshop.compile(&workshop.write("module.ll", ir), options)).unwrap()
}

/// What a command that must succeed prints.
fn text_of(command: &mut Command) -> String {
    String::from_utf8_lossy(&output_of(command)).into_owned()
}
