//! Runs commands, and says what they cost.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::Result;

/// The wall time and peak memory of a whole process.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    /// The cost of this and then another.
    pub fn then(self, other: Self) -> Self {
        Self { seconds: self.seconds + other.seconds, mebibytes: self.mebibytes.max(other.mebibytes) }
    }
}

/// The least that each command takes. They alternate, and noise only ever adds.
pub fn best_costs<const COUNT: usize>(rounds: usize, mut commands: [Command; COUNT]) -> Result<[Cost; COUNT]> {
    let mut best = [Cost { seconds: f64::INFINITY, mebibytes: 0.0 }; COUNT];
    for _ in 0..rounds.max(1) {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let start = Instant::now();
            let usage =
                command.stdout(Stdio::null()).spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
            if !usage.status.success() {
                return Err(format!("{command:?} failed").into());
            }
            best.seconds = best.seconds.min(start.elapsed().as_secs_f64());
            best.mebibytes = usage.rusage.maxrss as f64 / f64::from(1 << 20);
        }
    }
    Ok(best)
}

/// What a command prints.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    ratios.product::<f64>().powf(count.recip())
}
