//! A seed of the debug checker, on the `clew` that `cargo test --workspace` builds beside it.

use std::path::Path;
use std::process::Command;

fn assert_all_pass(options: &str, cases: usize) {
    let stepper = Path::new(env!("CARGO_BIN_EXE_stepper"));
    let mut command = Command::new(stepper);
    command.args(options.split(' ')).args(["--work", env!("CARGO_TARGET_TMPDIR"), "--clew"]);
    let output = command.arg(stepper.with_file_name("clew")).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.ends_with(&format!(" 0 wrong\n{cases} passed, 0 failed\n")), "{text}");
}

#[test]
#[ignore = "needs clang-22, gdb, gdb-multiarch, lldb-22, the cross gccs and qemu-user"]
fn debuggers_show_no_wrong_value_at_any_instruction() {
    assert_all_pass("--count 1 --level 0,2", 8);
}

#[test]
#[ignore = "needs clang-22, gdb and lldb-22"]
fn nor_do_they_after_the_optimiser() {
    assert_all_pass("--language c --first 2 --count 2 --level 1,g --target x86_64-linux-gnu", 4);
}
