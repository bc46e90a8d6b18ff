//! A few seeds of the signature generator, on the `clew` that `cargo test --workspace` builds beside it.

use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs llc-22, and a cross gcc and qemu-user for each target"]
fn clews_objects_and_llcs_call_each_other() {
    let runner = Path::new(env!("CARGO_BIN_EXE_signatures"));
    let mut command = Command::new(runner);
    // Four seeds cover each target's sets of features.
    command.args(["--count", "4", "--signatures", "20", "--work", env!("CARGO_TARGET_TMPDIR"), "--clew"]);
    let output = command.arg(runner.with_file_name("clew")).output().unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{report}");
    let passed = report.lines().last().and_then(|counts| counts.split(' ').next()?.parse::<u32>().ok());
    assert!(passed >= Some(300), "too many of the 320 were skipped: {report}");
}
