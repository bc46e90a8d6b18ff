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

/// The costs in the round whose ratio of the last command's time to the first's is the median. The commands alternate,
/// so that a machine whose speed drifts treats those of a round alike.
pub fn median_round<const COUNT: usize>(rounds: usize, mut commands: [Command; COUNT]) -> Result<[Cost; COUNT]> {
    let mut all = vec![[Cost::default(); COUNT]; rounds.max(1)];
    for costs in &mut all {
        for (command, cost) in commands.iter_mut().zip(costs) {
            *cost = cost_of(command)?;
        }
    }
    let ratio = |costs: &[Cost; COUNT]| costs[COUNT - 1].seconds / costs[0].seconds;
    all.sort_by(|left, right| ratio(left).total_cmp(&ratio(right)));
    Ok(all[all.len() / 2])
}

fn cost_of(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let usage = command.stdout(Stdio::null()).spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
    if !usage.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), mebibytes: usage.rusage.maxrss as f64 / f64::from(1 << 20) })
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
