//! What the JIT does to its process, as the system and debuggers see it.

use std::process::Command;
use std::{env, fs};

use clew_systems::Jit;
use clew_systems::builder::{Condition, Type};

use super::building::module_of;
use super::{adder, jit, text, unary};

/// A command that runs one test of this program, and no other beside it.
fn only(test: &str) -> [String; 4] {
    [
        env::current_exe().unwrap().display().to_string(),
        "--exact".into(),
        format!("process::{test}"),
        "--nocapture".into(),
    ]
}

fn mappings() -> String {
    fs::read_to_string("/proc/self/maps").unwrap()
}

#[test]
fn no_page_is_writable_and_executable() {
    let jit = jit();
    jit.add(text("@variable = global i64 1")).unwrap();
    jit.add(adder("f", 1)).unwrap();
    jit.redefine(adder("f", 2)).unwrap();
    let permissions = |name| {
        let address = jit.address(name).unwrap().addr();
        let has_address = |line: &&str| {
            let mut bounds = line.split([' ', '-']).map(|bound| usize::from_str_radix(bound, 16).unwrap());
            (bounds.next().unwrap()..bounds.next().unwrap()).contains(&address)
        };
        mappings().lines().find(has_address).unwrap().split(' ').nth(1).unwrap().to_owned()
    };
    assert_eq!([permissions("f"), permissions("variable")], ["r-xp", "rw-p"]);
    assert!(!mappings().contains(" rwx"));
}

#[test]
fn compiling_and_freeing_does_not_grow_the_process() {
    const ALONE: &str = "CLEW_TEST_IS_ALONE";
    if env::var_os(ALONE).is_none() {
        let [program, arguments @ ..] = only("compiling_and_freeing_does_not_grow_the_process");
        let output = Command::new(program).args(arguments).env(ALONE, "1").output().unwrap();
        return assert!(
            output.status.success() && output.stdout.windows(8).any(|text| text == b"1 passed"),
            "{output:?}"
        );
    }
    let jit = Jit::new().unwrap();
    jit.add(adder("f", 0)).unwrap();
    let pages_after = |rounds: std::ops::Range<i64>| -> u64 {
        for round in rounds {
            // Some have debug information and redefine a function, and the rest each have a name of their own.
            let (name, code) = if round % 50 == 0 {
                ("f".to_owned(), jit.redefine(counting_loop()))
            } else {
                (format!("f{round}"), jit.add(adder(&format!("f{round}"), 6)))
            };
            assert_eq!(unary(&jit, &name)(4), 10);
            jit.free(code.unwrap());
        }
        fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
    };
    let [warm, last] = [0..2000, 2000..100_000].map(pages_after);
    assert!(last <= warm + 64, "{warm} pages grew to {last}");
}

/// `f(limit)` adds the numbers up to the limit, in lines 2 to 5 of sums.txt.
fn counting_loop() -> clew_systems::builder::Module {
    let module = module_of(|body, _| {
        let file = body.module().source_file("sums.txt");
        body.describe("sum_up_to", file, 1);
        let limit = body.named_parameter("limit", 0);
        let [total, index] = ["total", "index"].map(|name| body.named_variable(name, Type::I64));
        let [again, done] = [body.new_block(), body.new_block()];
        body.jump(again);
        body.switch_to(again);
        body.set_position(2, 1);
        let [old, one] = [body.get(index), body.integer(Type::I64, 1)];
        let next = body.add(old, one);
        body.set(index, next);
        body.set_position(3, 1);
        let old = body.get(total);
        let sum = body.add(old, next);
        body.set(total, sum);
        body.set_position(4, 1);
        let limit = body.get(limit);
        let is_below = body.compare(Condition::SignedLess, next, limit);
        body.branch(is_below, again, done);
        body.switch_to(done);
        body.set_position(5, 1);
        body.get(total)
    });
    module.unwrap()
}

#[test]
fn a_loop_with_named_variables_runs() {
    let jit = jit();
    jit.add(counting_loop()).unwrap();
    assert_eq!(unary(&jit, "f")(10), 55);
}

/// Stops in the third round of the loop.
fn assert_debugger_shows(debugger: &mut Command, phrases: &[&str]) {
    let output = debugger.args(only("a_loop_with_named_variables_runs")).output().unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    let everywhere =
        ["sum_up_to", "limit=10", "sums.txt:4", "total = 6", "index = 3", "a_loop_with_named_variables_runs"];
    for phrase in everywhere.iter().chain(phrases) {
        assert!(
            shown.contains(phrase),
            "`{phrase}` is missing from:\n{shown}{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_in_built_code_and_reads_its_variables() {
    let commands = ["set breakpoint pending on", "break sums.txt:4", "run", "continue 2", "info locals", "backtrace"];
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch"]).args(commands.iter().flat_map(|command| ["-ex", command])).arg("--args");
    assert_debugger_shows(&mut gdb, &["#0  sum_up_to"]);
}

#[test]
#[ignore = "needs lldb"]
fn lldb_stops_in_built_code_and_reads_its_variables() {
    let commands = [
        "settings set target.disable-aslr false",
        "breakpoint set -f sums.txt -l 4 -i 2",
        "run",
        "frame variable",
        "bt",
    ];
    let mut lldb = Command::new("lldb-22");
    lldb.args(["--no-lldbinit", "--batch"]).args(commands.iter().flat_map(|command| ["-o", command])).arg("--");
    assert_debugger_shows(&mut lldb, &["frame #0"]);
}
