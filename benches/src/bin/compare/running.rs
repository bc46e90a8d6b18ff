//! Runs the two executables of a program, which must print the same.

use std::path::PathBuf;
use std::process::Command;

use crate::measure::{median_round, output};
use crate::{Arguments, Result};

/// The run time of a program is noisier than a compiler's, and cheaper to repeat.
const RUN_ROUNDS_PER_ROUND: usize = 9;

/// The seconds that each takes.
pub fn time(arguments: &Arguments, executables: &[PathBuf; 2], words: &[&str]) -> Result<[f64; 2]> {
    require_same_output(executables, words)?;
    let costs = median_round(arguments.rounds * RUN_ROUNDS_PER_ROUND, commands(executables, words))?;
    Ok(costs.map(|cost| cost.seconds))
}

pub fn require_same_output(executables: &[PathBuf; 2], words: &[&str]) -> Result<()> {
    let [ours, theirs] = commands(executables, words).map(|mut command| output(&mut command));
    require_same(executables, &ours?, &theirs?)
}

fn commands(executables: &[PathBuf; 2], words: &[&str]) -> [Command; 2] {
    let mut commands = executables.each_ref().map(Command::new);
    commands.iter_mut().for_each(|command| _ = command.args(words));
    commands
}

/// Counts the instructions that AArch64 executables run, those of their libraries among them.
pub struct Counter {
    plugin: PathBuf,
}

impl Counter {
    pub fn new(arguments: &Arguments) -> Result<Self> {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/count_instructions.c");
        let plugin = std::path::absolute(arguments.work.join("count_instructions.so"))?;
        output(Command::new("cc").args(["-O2", "-shared", "-fPIC", source, "-o"]).arg(&plugin))?;
        Ok(Self { plugin })
    }

    /// In millions.
    pub fn count(&self, executables: &[PathBuf; 2], words: &[&str]) -> Result<[f64; 2]> {
        let run = |executable| -> Result<(String, f64)> {
            let mut qemu = Command::new("qemu-aarch64");
            qemu.args(["-L", "/usr/aarch64-linux-gnu", "-plugin"]).arg(&self.plugin);
            let printed = output(qemu.arg(executable).args(words))?;
            let (own, count) = printed.trim_end().rsplit_once('\n').ok_or("qemu gives no count")?;
            Ok((own.to_owned(), count.parse::<f64>()? / 1e6))
        };
        let (ours, theirs) = (run(&executables[0])?, run(&executables[1])?);
        require_same(executables, &ours.0, &theirs.0)?;
        Ok([ours.1, theirs.1])
    }
}

fn require_same(executables: &[PathBuf; 2], ours: &str, theirs: &str) -> Result<()> {
    if ours == theirs { Ok(()) } else { Err(format!("{executables:?} print different things").into()) }
}
