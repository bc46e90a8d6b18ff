//! Looks for signatures that Clew and llc pass differently, by calling each compiler's code from the other's.

mod case;
mod machine;
mod module;
mod random;
mod signature;
mod types;
mod values;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use case::{Case, Outcome};
use clap::Parser;
use clew_benches::tools::{Result, Tools};
use machine::{Machine, TARGETS};

/// Calls between Clew's objects and llc's with generated signatures, both ways and at both of Clew's levels. Needs
/// llc-22, and for each target its gcc and qemu-user. Exits with 1 if it finds a fault.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 1)]
    first: u32,
    /// How many seeds to try.
    #[arg(long, default_value_t = 10)]
    count: u32,
    /// Go on to further seeds for this long, whatever the count.
    #[arg(long)]
    minutes: Option<u64>,
    /// How many signatures a seed has on each target.
    #[arg(long, default_value_t = 60)]
    signatures: u32,
    /// Try only the signature with this number.
    #[arg(long)]
    only: Option<u32>,
    /// The targets, as their cross compilers are called.
    #[arg(long = "target", value_delimiter = ',', default_values = TARGETS, value_parser = TARGETS)]
    targets: Vec<String>,
    /// Print each signature that is skipped, too.
    #[arg(long)]
    verbose: bool,
    /// The clew command to test.
    #[arg(long, default_value = "target/release/clew")]
    clew: PathBuf,
    /// Where the files of each seed that fails are kept.
    #[arg(long, default_value = "target/signatures")]
    work: PathBuf,
}

/// How many signatures came to each outcome.
#[derive(Default)]
struct Counts {
    passed: u32,
    skipped: u32,
    failed: u32,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let clew = fs::canonicalize(&arguments.clew).map_err(|error| format!("{}: {error}", arguments.clew.display()))?;
    let (start, mut counts) = (Instant::now(), Counts::default());
    for seed in arguments.first..=u32::MAX {
        let is_done = match arguments.minutes {
            Some(minutes) => start.elapsed() >= Duration::from_secs(60 * minutes),
            None => seed - arguments.first >= arguments.count,
        };
        if is_done {
            println!("{} seeds from {}", seed - arguments.first, arguments.first);
            break;
        }
        for target in &arguments.targets {
            let folder = std::path::absolute(arguments.work.join(format!("{seed}-{target}")))?;
            arguments.try_seed(seed, &Tools { clew: &clew, target, folder: &folder }, &mut counts)?;
        }
    }
    let Counts { passed, skipped, failed } = counts;
    println!("{passed} passed, {skipped} skipped, {failed} failed");
    Ok(if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Arguments {
    fn try_seed(&self, seed: u32, tools: &Tools, counts: &mut Counts) -> Result<()> {
        fs::create_dir_all(tools.folder)?;
        let machine = Machine::for_seed(tools.target, seed);
        let numbers = self.only.map_or(0..self.signatures, |only| only..only + 1);
        let cases: Vec<Case> = numbers.map(|number| Case::generate(&machine, seed, number)).collect();
        let failed_before = counts.failed;
        for (case, outcome) in cases.iter().zip(case::try_all(&cases, &machine, tools)?) {
            let report = |verdict: &str, reason: &str| {
                println!("{verdict} {} #{}: {reason}\n    {}", tools.folder.display(), case.number, case.signature);
            };
            match outcome {
                Outcome::Passed => counts.passed += 1,
                Outcome::Skipped(reason) => {
                    counts.skipped += 1;
                    if self.verbose {
                        report("skipped", &reason);
                    }
                }
                Outcome::Failed(reason) => {
                    counts.failed += 1;
                    report("FAILED", &reason);
                }
            }
        }
        if counts.failed == failed_before {
            fs::remove_dir_all(tools.folder)?;
        }
        Ok(())
    }
}
