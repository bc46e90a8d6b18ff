//! `clew compile --out-dir`.

use std::path::{Path, PathBuf};

use clew_systems::{Batch, Compiler, Error, Options, Pool};
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::{Failure, tell_user, wants_colour};

pub fn run(inputs: &[PathBuf], folder: &Path, options: Options, pool: &Pool, shows_time: bool) -> Result<(), Failure> {
    if inputs.iter().any(|input| input == Path::new("-")) {
        return Err(Failure::Usage("standard input has no name to use in --out-dir; name a file with -o".into()));
    }
    let batch = Batch::plan(inputs, folder, options.emit)?;
    let (compiler, progress) = (Compiler::new(options), progress_bar(&batch));
    let outcome = pool.run(|| compiler.compile_batch(&batch, |file| progress.inc(file.bytes)));
    progress.finish_and_clear();
    if shows_time {
        tell_user(&outcome.timings.to_string());
    }
    outcome.warnings.iter().for_each(|warning| tell_user(&warning.render(wants_colour())));
    if outcome.errors.is_empty() {
        return Ok(());
    }
    outcome.errors.iter().for_each(|error| tell_user(&error.render(wants_colour())));
    let (failed, total) = (outcome.errors.len(), batch.files().len());
    tell_user(&format!("{} compiled, {failed} failed", total - failed));
    Err(Failure::Reported { is_internal: outcome.errors.iter().any(Error::is_internal) })
}

/// Counts bytes, since large files go first. It draws nothing unless standard error is a terminal.
fn progress_bar(batch: &Batch) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {msg} files, {eta} left");
    let bar = ProgressBar::new(batch.files().iter().map(|file| file.bytes).sum());
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message(batch.files().len().to_string())
}
