//! What a rebuild compiles, and what it keeps.

use std::collections::BTreeSet;

use crate::{GREETING, Project, assert_says};

const PROGRAM: &str = r#"fn main() { println!("{}", part::left::number() + part::right::number()); }"#;

fn library(left: u32) -> String {
    format!(
        "pub mod right {{ pub fn number() -> u32 {{ 100 }} }}\npub mod left {{ pub fn number() -> u32 {{ {left} }} }}"
    )
}

/// Each cached object, with the time that it was written.
fn objects(project: &Project) -> BTreeSet<String> {
    project.succeed("find target -path '*.clew/*.o' -printf '%p %T@\\n'").lines().map(String::from).collect()
}

#[test]
fn an_edit_compiles_one_unit_and_drops_its_old_object() {
    let project = Project::with_dependency(PROGRAM, &library(1), "");
    project.write("src/bin/second.rs", PROGRAM);
    assert_eq!(project.succeed("cargo clew build && target/clew/debug/second"), "101\n");
    let before = objects(&project);
    assert_eq!(before.iter().filter(|object| object.contains("/part-")).count(), 2, "{before:#?}");

    project.write("part/src/lib.rs", &library(2));
    assert_eq!(project.succeed("cargo clew build && target/clew/debug/app && target/clew/debug/second"), "102\n102\n");
    let after = objects(&project);
    assert_eq!((after.len(), after.difference(&before).count()), (before.len(), 1), "{before:#?} {after:#?}");
}

#[test]
fn another_build_of_clew_compiles_everything_again() {
    let project = Project::with_dependency(PROGRAM, &library(1), "");
    project.succeed("cp \"$(command -v clew)\" . && ./clew cargo build");
    let before = objects(&project);
    assert_says(&project.messages("touch clew && ./clew cargo build", 0), &["Compiling part", "Compiling app"]);
    let after = objects(&project);
    assert!(after.is_disjoint(&before) && after.len() == before.len(), "{before:#?} {after:#?}");
}

#[test]
fn builds_that_are_interrupted_or_run_together_come_out_right() {
    let project = Project::with_dependency(PROGRAM, &library(1), "");
    // This stops Clew between rustc's writing a library of bitcode and Clew's compiling it.
    project.write("interrupt", "#!/bin/sh\n\"$@\" || exit\ncase $* in *'--crate-name part'*) kill -9 $PPID;; esac\n");
    project.run("RUSTC_WRAPPER=\"$PWD/interrupt\" cargo clew build", 101);
    assert_eq!(project.succeed("cargo clew run & cargo clew run --release & cargo clew run; wait"), "101\n".repeat(3));
}

/// The jobserver's pipe must survive rustc and both of Clew's tools. With one job it never has a token, so a pool that
/// waited for one would hang.
#[test]
fn the_linker_is_within_reach_of_the_jobserver() {
    let project = Project::of_program(GREETING);
    let check = "#!/bin/sh\ntest -p /dev/fd/${CARGO_MAKEFLAGS##*,} && exec cc \"$@\"\n";
    project.write("check-gcc", check);
    project.write(".cargo/config.toml", "target.'cfg(unix)'.linker = './check-gcc'");
    assert_eq!(project.succeed("cargo clew run -j 1"), "hello\n");
}
