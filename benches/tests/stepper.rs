//! A seed of the debug checker, on the `clew` that `cargo test --workspace` builds beside it.

use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs clang-22, gdb, gdb-multiarch, lldb-22, the cross gccs and qemu-user"]
fn debuggers_show_no_wrong_value_at_any_instruction() {
    let stepper = Path::new(env!("CARGO_BIN_EXE_stepper"));
    let mut command = Command::new(stepper);
    command.args(["--count", "1", "--work", env!("CARGO_TARGET_TMPDIR"), "--clew"]);
    let output = command.arg(stepper.with_file_name("clew")).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.ends_with(" 0 wrong\n8 passed, 0 failed\n"), "{text}");
}
