//! `clew run`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clew_scenarios::{Mode, ScenarioFile, Verdict, find};
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use crate::failure::{Failure, tell_user, wants_colour};
use crate::output::Destination;
use crate::threads::Threads;

const EXAMPLES: &str = "Examples:
  clew run scenarios            Every .ron file below a folder
  clew run scenarios --bless    The same, taking what happens as right";

/// Run scenario files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Scenario files, or folders with .ron files below them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Rewrite the expectations that don't hold
    #[arg(long)]
    bless: bool,
    #[command(flatten)]
    threads: Threads,
}

/// What each kind of verdict is called in a scenario's line, and in the summary.
const PASSED: (&str, &str) = ("ok", "passed");
const BLESSED: (&str, &str) = ("blessed", "blessed");
const SKIPPED: (&str, &str) = ("skipped", "skipped");
const FAILED: (&str, &str) = ("FAILED", "failed");

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let mut paths = arguments.paths.iter().map(|path| find(path)).collect::<Result<Vec<_>, _>>()?.concat();
    // Two workers must not bless one file.
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(std::fs::canonicalize(path).unwrap_or_else(|_| path.clone())));
    let pool = arguments.threads.start()?;
    let mode = if arguments.bless { Mode::Bless } else { Mode::Check };
    let outcomes: Vec<(Verdict, String)> = pool.run(|| paths.par_iter().map(|path| run_one(path, mode)).collect());

    let mut lines = String::new();
    for (path, (verdict, remark)) in paths.iter().zip(&outcomes) {
        _ = writeln!(lines, "{:8}{}: {remark}", kind(verdict).0, path.display());
    }
    Destination::StandardOutput.write(lines.as_bytes())?;
    let mut outcome = Ok(());
    for (verdict, _) in &outcomes {
        if let Verdict::Failed { error, details, is_internal } = verdict {
            tell_user(&format!("\n{}\n{details}", error.render(wants_colour())));
            let is_internal = *is_internal || matches!(outcome, Err(Failure::Reported { is_internal: true }));
            outcome = Err(Failure::Reported { is_internal });
        }
    }
    let count = |wanted| outcomes.iter().filter(|(verdict, _)| kind(verdict) == wanted).count();
    let kinds = [PASSED, BLESSED, SKIPPED, FAILED].into_iter().filter(|&kind| count(kind) > 0);
    let summary: Vec<String> = kinds.map(|kind| format!("{} {}", count(kind), kind.1)).collect();
    Destination::StandardOutput.write(format!("\n{}\n", summary.join(", ")).as_bytes())?;
    outcome
}

/// The verdict, and what to say beside it.
fn run_one(path: &Path, mode: Mode) -> (Verdict, String) {
    match ScenarioFile::read(path).map(|file| (file.run(mode), file)) {
        Ok((Verdict::Skipped(reason), _)) => (Verdict::Skipped(reason.clone()), reason),
        Ok((verdict, file)) => (verdict, file.about().to_owned()),
        Err(error) => (Verdict::Failed { error, details: String::new(), is_internal: false }, "malformed".to_owned()),
    }
}

fn kind(verdict: &Verdict) -> (&'static str, &'static str) {
    match verdict {
        Verdict::Passed => PASSED,
        Verdict::Blessed(_) => BLESSED,
        Verdict::Skipped(_) => SKIPPED,
        Verdict::Failed { .. } => FAILED,
    }
}
