//! Runs each scenario of the library, on each of its targets, as a test of its own.

use std::path::Path;
use std::sync::Arc;

use clew_scenarios::{ScenarioFile, Verdict, find};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut trials = Vec::new();
    for path in find(root).expect("the library has scenarios") {
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        match ScenarioFile::read(&path).map(Arc::new) {
            Ok(file) => trials.extend(file.targets().map(|target| trial(&name, file.clone(), target))),
            Err(error) => trials.push(Trial::test(name, move || Err(error.render(false).into()))),
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: &str, file: Arc<ScenarioFile>, target: &'static str) -> Trial {
    let name = if file.targets().len() > 1 { format!("{name} on {target}") } else { name.to_owned() };
    let needs_emulator = file.needs_emulator_on(target);
    let trial = Trial::test(name, move || check(&file, target));
    if needs_emulator { trial.with_kind("needs a cross gcc and qemu").with_ignored_flag(true) } else { trial }
}

fn check(file: &ScenarioFile, target: &str) -> Result<(), Failed> {
    match file.check_on(target) {
        Verdict::Passed => Ok(()),
        Verdict::Failed { error, details, .. } => Err(format!("{}\n{details}", error.render(false)).into()),
        other => Err(format!("{other:?}").into()),
    }
}
