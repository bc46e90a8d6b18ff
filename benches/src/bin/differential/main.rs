//! Looks for wrong code with csmith's programs and with generated IR, and for crashes with llvm-stress's modules.

mod csmith;
mod ir;
mod stress;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use clew_benches::tools::{LEVELS, Result, Tools};

/// Tests Clew on generated input. Needs csmith, clang-22, llc-22 and llvm-stress-22, and for another machine its gcc and
/// qemu-user. Exits with 1 if it finds a fault.
#[derive(Parser)]
struct Arguments {
    /// What makes the input.
    generator: Generator,
    /// The first seed.
    #[arg(long, default_value_t = 1)]
    first: u32,
    /// How many seeds to try.
    #[arg(long, default_value_t = 10)]
    count: u32,
    /// The targets, as their cross compilers are called.
    #[arg(long = "target", value_delimiter = ',', default_value = "x86_64-linux-gnu")]
    targets: Vec<String>,
    /// Clew's levels: 0 and 2, and 1 and g for its optimiser, as `clew cc` has them.
    #[arg(long = "level", value_delimiter = ',', default_value = "0,1,2,g", value_parser = LEVELS)]
    levels: Vec<String>,
    /// The clew command to test.
    #[arg(long, default_value = "target/release/clew")]
    clew: PathBuf,
    /// Where the files of each case that fails are kept.
    #[arg(long, default_value = "target/differential")]
    work: PathBuf,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Generator {
    /// C programs, whose checksums must be what gcc's build prints.
    Csmith,
    /// IR functions on integers and vectors, which must compute what llc's builds of them do.
    Ir,
    /// IR modules, which must compile or be refused.
    Stress,
}

/// What one seed came to on one target.
enum Verdict {
    Passed,
    /// It says nothing of Clew, for this reason.
    Skipped(String),
    Failed(String),
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let clew = fs::canonicalize(&arguments.clew).map_err(|error| format!("{}: {error}", arguments.clew.display()))?;
    let (mut passed, mut skipped, mut failed) = (0, 0, 0);
    for seed in (arguments.first..=u32::MAX).take(arguments.count as usize) {
        for target in &arguments.targets {
            let name = format!("{:?}-{seed}-{target}", arguments.generator).to_lowercase();
            let folder = std::path::absolute(arguments.work.join(name))?;
            match arguments.try_case(seed, &Tools { clew: &clew, target, folder: &folder })? {
                Verdict::Passed => passed += 1,
                Verdict::Skipped(reason) => skipped += report("skipped", &folder, &reason),
                Verdict::Failed(reason) => failed += report("FAILED", &folder, &reason),
            }
        }
    }
    println!("{passed} passed, {skipped} skipped, {failed} failed");
    Ok(if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Arguments {
    fn try_case(&self, seed: u32, tools: &Tools) -> Result<Verdict> {
        fs::create_dir_all(tools.folder)?;
        let verdict = match self.generator {
            Generator::Csmith => csmith::try_seed(seed, &self.levels, tools)?,
            Generator::Ir => ir::try_seed(seed, &self.levels, tools)?,
            Generator::Stress => stress::try_seed(seed, &self.levels, tools)?,
        };
        if !matches!(verdict, Verdict::Failed(_)) {
            fs::remove_dir_all(tools.folder)?;
        }
        Ok(verdict)
    }
}

/// Prints a case's line, and counts it.
fn report(verdict: &str, folder: &Path, reason: &str) -> u32 {
    println!("{verdict} {}: {reason}", folder.display());
    1
}
