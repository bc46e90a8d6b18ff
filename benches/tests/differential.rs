//! A few seeds of the differential runner, on the `clew` that `cargo test --workspace` builds beside it.

use std::path::Path;
use std::process::Command;

const HOST: &str = "x86_64-linux-gnu";
const ALL_TARGETS: &str = "x86_64-linux-gnu,aarch64-linux-gnu,arm-linux-gnueabihf,mipsel-linux-gnu";

fn summary_of(generator: &str, count: &str, targets: &str) -> String {
    let runner = Path::new(env!("CARGO_BIN_EXE_differential"));
    let mut command = Command::new(runner);
    command.args([generator, "--count", count, "--target", targets, "--work", env!("CARGO_TARGET_TMPDIR"), "--clew"]);
    let output = command.arg(runner.with_file_name("clew")).output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[test]
#[ignore = "needs csmith and clang-22"]
fn csmith_programs_print_what_gccs_builds_print() {
    assert_eq!(summary_of("csmith", "3", HOST), "3 passed, 0 skipped, 0 failed\n");
}

#[test]
#[ignore = "needs llvm-stress-22"]
fn llvm_stress_modules_compile() {
    assert_eq!(summary_of("stress", "20", HOST), "20 passed, 0 skipped, 0 failed\n");
}

#[test]
#[ignore = "needs llc-22, the cross compilers and qemu-user"]
fn generated_functions_compute_what_llcs_builds_do() {
    assert_eq!(summary_of("ir", "4", ALL_TARGETS), "16 passed, 0 skipped, 0 failed\n");
}
