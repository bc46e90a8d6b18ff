//! Where the time of a compilation went.

use std::borrow::Cow;
use std::fmt;
use std::time::{Duration, Instant};

/// Time by stage and system, summed over threads, with notes on any pass that did less to stay linear.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    rows: Vec<(&'static str, Cow<'static, str>, Duration)>,
    notes: Vec<String>,
}

/// What systems say when a function is too large for their full effort. `--time-stages` shows it.
#[derive(bevy_ecs::resource::Resource, Default)]
pub struct BudgetNotes(pub Vec<String>);

impl Timings {
    /// Adds time to a row.
    #[doc(hidden)]
    pub fn add(&mut self, stage: &'static str, system: impl Into<Cow<'static, str>>, time: Duration) {
        let system = system.into();
        match self.rows.iter_mut().find(|row| row.0 == stage && row.1 == system) {
            Some(row) => row.2 += time,
            None => self.rows.push((stage, system, time)),
        }
    }

    /// Runs `work` and adds its time to a row.
    #[doc(hidden)]
    pub fn measure<Outcome>(
        &mut self,
        stage: &'static str,
        system: &'static str,
        work: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let start = Instant::now();
        let outcome = work();
        self.add(stage, system, start.elapsed());
        outcome
    }

    /// Adds all of another compilation's time.
    #[doc(hidden)]
    pub fn merge(&mut self, other: Self) {
        for (stage, system, time) in other.rows {
            self.add(stage, system, time);
        }
        self.notes.extend(other.notes);
    }

    /// The time of one stage, or of `read` or `write`.
    pub fn stage(&self, stage: &str) -> Duration {
        self.rows.iter().filter(|row| row.0 == stage).map(|row| row.2).sum()
    }

    /// Adds a note.
    #[doc(hidden)]
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.rows.iter().map(|row| row.2).sum();
        let mut line = |label: &str, time: Duration| {
            let share = 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
            writeln!(formatter, "{label:36}{:10.1} ms{share:6.1}%", time.as_secs_f64() * 1e3)
        };
        let mut stages = Vec::new();
        for &(stage, ..) in &self.rows {
            if !stages.contains(&stage) {
                stages.push(stage);
            }
        }
        for stage in stages {
            line(stage, self.stage(stage))?;
            for (_, system, time) in self.rows.iter().filter(|row| row.0 == stage) {
                line(&format!("  {system}"), *time)?;
            }
        }
        line("total, over all threads", total)?;
        self.notes.iter().try_for_each(|note| writeln!(formatter, "note: {note}"))
    }
}
