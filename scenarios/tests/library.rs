//! Runs each scenario of the library as a test of its own.

use std::path::Path;

use clew_scenarios::{Mode, ScenarioFile, Verdict, find};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let trial = |path: std::path::PathBuf| {
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        let file = ScenarioFile::read(&path);
        let needs_emulator = file.as_ref().is_ok_and(ScenarioFile::needs_emulator);
        let trial = Trial::test(name, move || check(&file.map_err(|error| error.render(false))?));
        if needs_emulator { trial.with_kind("needs a cross gcc and qemu").with_ignored_flag(true) } else { trial }
    };
    let paths = find(root).expect("the library has scenarios");
    libtest_mimic::run(&Arguments::from_args(), paths.into_iter().map(trial).collect()).exit();
}

fn check(file: &ScenarioFile) -> Result<(), Failed> {
    match file.run(Mode::Check) {
        Verdict::Passed => Ok(()),
        Verdict::Failed { error, details, .. } => Err(format!("{}\n{details}", error.render(false)).into()),
        other => Err(format!("{other:?}").into()),
    }
}
