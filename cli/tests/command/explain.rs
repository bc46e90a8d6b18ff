//! `clew explain` in a terminal. The scenarios in `scenarios/explaining` pin the causes themselves.

use std::process::Stdio;

use crate::{Folder, assert_says, standard_output};

pub const PRIMES: &str = include_str!("../../../examples/primes.ll");
pub const CAUSES: &str = include_str!("../../../scenarios/explaining/causes.ll");

#[test]
fn a_gap_names_its_culprit_and_where_that_is() {
    let folder = Folder::with(&[("causes.ll", CAUSES)]);
    let explain = |function| {
        folder.clew(&format!("explain causes.ll --target x86_64-linux-gnu -f {function}")).assert().success()
    };
    let line = CAUSES.lines().position(|line| line.contains("poison")).unwrap() + 1;
    assert_says(
        &explain("gone_in_input"),
        &[&format!("gone in the input: the record at causes.ll:{line} has no value")],
    );
    assert_says(&explain("erased"), &["erased: fold_loads erased the MOV64rm that computed it"]);
    assert_says(&explain("overwritten"), &["rax is overwritten by `$eax = AND32ri $eax, 1023` at 0x6 (line 1)"]);
    assert_says(&explain("overwritten_in_loop"), &["rax is clobbered on an earlier round of the loop by `CALL"]);
    assert_says(&explain("moved"), &["where sink_computations moved it"]);
    assert_says(&explain("clobbered"), &["0x4..0x8  rdi\n", "call of take", "no copy outlives the call"]);
}

#[test]
fn a_call_is_blamed_rather_than_its_delay_slot() {
    let folder = Folder::with(&[("causes.ll", CAUSES)]);
    let outcome = folder.clew("explain causes.ll --target mipsel-linux-gnu -f clobbered").assert().success();
    assert_says(&outcome, &["is clobbered by `JAL"]);
}

#[test]
fn the_summary_lists_causes_and_the_worst_functions_first() {
    let folder = Folder::with(&[("causes.ll", CAUSES)]);
    let summary = |options| standard_output(&folder.clew(&format!("explain causes.ll {options}")).assert().success());
    let text = summary("-j 1");
    assert_eq!(text, summary("-j 3"));
    assert!(!text.contains('\x1b'));
    let (causes, functions) = text.split_once("Functions, by").unwrap();
    assert!(causes.contains("paths disagree: on the value") && causes.contains("have a location"));
    let amounts = functions.lines().skip(1).map(|line| line.split_whitespace().next().unwrap().parse::<u32>().unwrap());
    let amounts: Vec<u32> = amounts.collect();
    assert!(amounts.len() == 9 && amounts.is_sorted_by(|first, second| first >= second), "{functions}");
    assert!(summary("--worst 2").contains("and 7 more"));
}

#[test]
fn mir_is_explained_as_the_ir_that_it_came_from() {
    let folder = Folder::with(&[("primes.ll", PRIMES)]);
    folder.clew("compile primes.ll --stop-after select -o primes.mir").assert().success();
    let explain = |file| standard_output(&folder.clew(&format!("explain {file} -f count_primes")).assert().success());
    assert_eq!(explain("primes.mir"), explain("primes.ll"));
    folder.clew("explain primes.mir -f count_primes -o page.html").assert().success();
    assert!(String::from_utf8(folder.read("page.html")).unwrap().contains("<dt>the input</dt>"));
}

#[test]
fn a_function_is_found_by_either_name_and_a_wrong_one_gets_the_nearest() {
    let folder = Folder::with(&[("a.ll", &PRIMES.replace("@is_prime", "@_Z8is_primel"))]);
    for name in ["is_prime", "_Z8is_primel"] {
        assert_says(
            &folder.clew(&format!("explain a.ll -f {name}")).assert().success(),
            &["is_prime(long)  primes.c:7"],
        );
    }
    let outcome = folder.clew("explain a.ll -f cont_prime").assert().code(1);
    assert_says(&outcome, &["no function `cont_prime`; the nearest are `count_primes`, `is_prime`"]);
    folder.clew("explain a.ll -o page.html").assert().code(2);
    folder.clew("explain a.ll -f main -o a.ll").assert().code(2);
}

#[test]
fn input_without_debug_information_is_said_to_have_none() {
    let folder = Folder::with(&[("a.ll", "define void @f() {\n  ret void\n}")]);
    for options in ["", " -f f", " -f f -o page.html"] {
        assert_says(&folder.clew(&format!("explain a.ll{options}")).assert().success(), &["has no debug information"]);
    }
}

#[test]
fn names_send_no_control_characters_to_the_terminal() {
    let folder = Folder::with(&[("a.ll", &PRIMES.replace("name: \"end\"", "name: \"\\1B[2Jend\""))]);
    let text = standard_output(&folder.clew("explain a.ll -f count_primes").assert().success());
    assert!(text.contains("\\u{1b}[2Jend") && !text.contains('\x1b'), "{text}");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (folder, (reader, writer)) = (Folder::with(&[("a.ll", PRIMES)]), std::io::pipe().unwrap());
    drop(reader);
    let mut clew = std::process::Command::new(env!("CARGO_BIN_EXE_clew"));
    let output =
        clew.arg("explain").arg(folder.0.path().join("a.ll")).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_line_of_ir_is_one_of_its_source() {
    let folder = Folder::with(&[("a.ll", PRIMES)]);
    let text = standard_output(&folder.clew("explain a.ll --line primes.c:15 --variable count").assert().success());
    assert!(
        text.starts_with("count_primes") && text.contains("\ncount  line 14") && !text.contains("call of"),
        "{text}"
    );
    folder.clew("explain a.ll --line primes.c:x").assert().code(2);
    folder.clew("explain a.ll -- -O1").assert().code(2);
}

#[test]
fn the_page_of_a_large_function_stays_small() {
    let calls: String = (0..3000).map(|index| format!("  call void @take(i64 {index})\n")).collect();
    let folder =
        Folder::with(&[("a.ll", &format!("declare void @take(i64)\ndefine void @f() {{\n{calls}ret void\n}}"))]);
    folder.clew("explain a.ll -f f -o page.html").assert().success();
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(page.len() < 1 << 20 && page.contains("--line chooses which"), "{}", page.len());
}
