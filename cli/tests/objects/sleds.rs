//! XRay sleds, as their tables list them and as the runtime patches them.

use std::fs;
use std::process::Command;

use crate::support::{Target, Workshop, X86_64, on_each_target, output_of};
use crate::{input, text_of};

on_each_target!(the_tables_list_what_the_attributes_ask_for);

fn the_tables_list_what_the_attributes_ask_for(target: &Target) {
    let workshop = Workshop::new(target);
    let source = workshop.write("module.ll", include_str!("inputs/sleds.ll"));
    for options in [&[][..], &["--function-sections"]] {
        let program = workshop.link(&[&workshop.compile(&source, options), &input("sleds.c")]);
        let output = String::from_utf8(workshop.run(&program, b"")).unwrap();
        // A tail call wouldn't survive the runtime of MIPS.
        let exit = if target.architecture == "mips" { 1 } else { 2 };
        assert_eq!(output, format!("15\nalways!: 0 1\njumps: 0 {exit}\nloops: 0\nleaves: 1\n"));
    }
}

#[test]
#[ignore = "needs clang-22 with its XRay runtime, and llvm-xray-22"]
fn the_runtime_traces_every_call() {
    let workshop = Workshop::new(&X86_64);
    let mut front_end = Command::new("clang-22");
    front_end.args(["-O2", "-fxray-instrument", "-fxray-instruction-threshold=1", "-S", "-emit-llvm", "-o-"]);
    let object = workshop.compile(&workshop.write("module.ll", output_of(front_end.arg(input("traced.c")))), &[]);
    let (program, logs) = (object.with_extension(""), object.with_extension("logs"));
    output_of(Command::new("clang-22").arg("-fxray-instrument").arg(&object).arg("-o").arg(&program));

    fs::create_dir(&logs).unwrap();
    let mut traced = Command::new(&program);
    traced.env("XRAY_OPTIONS", "patch_premain=true xray_mode=xray-basic");
    traced.env("XRAY_BASIC_OPTIONS", "func_duration_threshold_us=0");
    assert_eq!(text_of(traced.current_dir(&logs)), "60\n");

    let log = fs::read_dir(&logs).unwrap().next().expect("the runtime writes a log").unwrap().path();
    let mut account = Command::new("llvm-xray-22");
    let report = text_of(account.args(["account", "--format=csv", "--instr_map"]).arg(&program).arg(log));
    let rows = report.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>());
    let counts: Vec<_> = rows.map(|fields| (fields[fields.len() - 1].trim_matches('"'), fields[1])).collect();
    assert_eq!(counts, [("leaf", "8"), ("jumps", "3"), ("dispatches", "3"), ("wrapped", "3"), ("main", "1")]);
}
