//! Turns sources into modules, and those into two executables: one by each back end.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{Cost, median_round, output};
use crate::{Arguments, Result};

const SIDES: [&str; 2] = ["clew", "llc"];

/// A triple that has a cross compiler.
#[derive(Clone, Copy)]
pub struct Target(&'static str);

impl Target {
    pub const X86_64: Self = Self("x86_64-linux-gnu");
    pub const AARCH64: Self = Self("aarch64-linux-gnu");

    /// Has clang make bitcode in `folder`, unless that is newer than the source. The first flag is the level.
    pub fn translate(self, source: &Path, flags: &[String], folder: &Path) -> Result<PathBuf> {
        let stem = source.file_stem().unwrap_or_default().display();
        let module = folder.join(format!("{stem}-{}{}.bc", self.0, flags[0]));
        if !module.exists() || module.metadata()?.modified()? < source.metadata()?.modified()? {
            let mut clang = Command::new("clang-22");
            output(clang.args(["-target", self.0, "-c", "-emit-llvm"]).args(flags).arg(source).arg("-o").arg(&module))?;
        }
        Ok(module)
    }

    /// Compiles each module with both back ends, a process for each, and links the two executables beside the last.
    pub fn build(self, arguments: &Arguments, level: &str, modules: &[PathBuf]) -> Result<([Cost; 2], [PathBuf; 2])> {
        let mut totals = [Cost::default(); 2];
        for module in modules {
            let mut llc = Command::new("llc-22");
            llc.args(["-filetype=obj", "-relocation-model=pic", "-emit-call-site-info", level]);
            llc.arg(module).arg("-o").arg(object(module, "llc"));
            let costs = median_round(arguments.rounds, [clew(arguments, "-j1", level, module), llc])?;
            totals = [0, 1].map(|side| totals[side].then(costs[side]));
        }
        let last = modules.last().ok_or("a program has no module")?;
        let executables = SIDES.map(|side| last.with_extension(side));
        for (side, executable) in SIDES.iter().zip(&executables) {
            let objects = modules.iter().map(|module| object(module, side));
            output(Command::new(format!("{}-g++", self.0)).args(objects).arg("-o").arg(executable))?;
        }
        Ok((totals, executables))
    }
}

/// The command by which Clew compiles a module.
pub fn clew(arguments: &Arguments, threads: &str, level: &str, module: &Path) -> Command {
    let mut command = Command::new(&arguments.clew);
    command.args(["compile", threads, level]).arg(module).arg("-o").arg(object(module, "clew"));
    command
}

fn object(module: &Path, side: &str) -> PathBuf {
    module.with_extension(format!("{side}.o"))
}
