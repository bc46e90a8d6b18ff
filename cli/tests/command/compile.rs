//! `clew compile`: its inputs, outputs and exit statuses.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::process::{Command, Stdio};

use clew_systems::engine::SystemEntry;
use clew_systems::{Compiler, Options, Source, Stage};

use crate::{Folder, VARIED, assert_says, standard_output};

#[test]
fn files_and_pipes_give_the_same_object_at_any_thread_count() {
    let folder = Folder::with(&[("in.ll", VARIED)]);
    folder.clew("compile in.ll -j1").assert().success().stdout("");
    for arguments in ["compile - -j3", "compile in.ll -j2 -o -"] {
        let piped = folder.clew(arguments).write_stdin(VARIED).assert().success();
        assert!(piped.get_output().stdout == folder.read("in.o"), "{arguments}");
    }
    assert!(folder.read("in.o").starts_with(b"\x7fELF"));
}

#[test]
fn the_object_has_the_permissions_of_any_new_file() {
    let folder = Folder::with(&[("in.ll", VARIED)]);
    folder.clew("compile in.ll").assert().success();
    let mode = |name| fs::metadata(folder.0.path().join(name)).unwrap().permissions().mode();
    assert_eq!(mode("in.o"), mode("in.ll"));
}

#[test]
fn a_failure_leaves_an_older_output_as_it_was() {
    let folder = Folder::with(&[("in.ll", "define i32 @f() {\n  ret i32 %missing\n}\n"), ("in.o", "older")]);
    assert_says(&folder.clew("compile in.ll").assert().code(1), &["in.ll:2:11", "ret i32 %missing"]);
    assert_eq!(folder.read("in.o"), b"older");
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 2);
}

#[test]
fn a_link_or_a_pipe_is_written_through_and_not_replaced() {
    let folder = Folder::with(&[("in.ll", VARIED), ("real.o", "older")]);
    let (link, pipe) = (folder.0.path().join("link.o"), folder.0.path().join("pipe"));
    std::os::unix::fs::symlink("real.o", &link).unwrap();
    folder.clew("compile in.ll -o link.o").assert().success();
    assert!(link.is_symlink() && folder.read("real.o").starts_with(b"\x7fELF"));

    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || (fs::read(&pipe).unwrap(), fs::metadata(&pipe).unwrap().file_type()));
    folder.clew("compile in.ll -o pipe").assert().success();
    let (bytes, kind) = reader.join().unwrap();
    assert!(kind.is_fifo() && bytes == folder.read("real.o"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::with(&[("in.ll", VARIED)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut clew = Command::new(env!("CARGO_BIN_EXE_clew"));
    clew.current_dir(folder.0.path()).args(["compile", "in.ll", "--emit", "mir"]).stdout(writer).stderr(Stdio::piped());
    let output = clew.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn wrong_usage_exits_with_2_and_bad_paths_with_1() {
    let folder = Folder::with(&[("in.ll", VARIED)]);
    for (arguments, status, phrase) in [
        ("compile in.ll --stop-after encode", 2, "finish"),
        ("compile in.ll --stop-after lower --emit obj", 2, "--emit mir"),
        ("compile in.ll --start-after fold --stop-after lower", 2, "comes before"),
        ("compile in.ll -j0", 2, "--jobs"),
        ("compile in.ll -o in.ll", 2, "overwrite the input"),
        ("compile in.ll --start-after lower", 1, "needs MIR"),
        ("compile absent.ll", 1, "cannot read absent.ll"),
        ("compile in.ll -o absent/out.o", 1, "cannot write absent/out.o"),
    ] {
        assert_says(&folder.clew(arguments).assert().code(status), &[phrase]);
    }
}

#[test]
fn timings_cover_reading_each_stage_and_writing() {
    let outcome = Folder::with(&[("in.ll", VARIED)]).clew("compile in.ll --time-stages").assert().success();
    assert_says(&outcome, &["read", "write", "total"]);
    assert_says(&outcome, &Stage::ALL.map(Stage::name));
}

#[test]
fn the_report_lists_call_sites_lines_and_unwind_rules() {
    let outcome = Folder::with(&[("in.ll", VARIED)]).clew("compile in.ll --emit ron").assert().success();
    assert!(standard_output(&outcome).starts_with("(\n    version: 1,"));
    assert_says(
        &outcome,
        &["callee: Some(\"__divti3\")", "register: \"rdi\"", "line: 2, column: 5", "def_cfa_offset 16"],
    );
}

#[test]
fn a_panic_in_a_system_names_the_system_and_the_first_function() {
    let mut compiler = Compiler::new(Options::default());
    compiler.add_system(SystemEntry::editing(Stage::Fold, "faulty", |_| panic!("out of cheese")));
    let error = compiler.compile(&Source::new("in.ll", VARIED)).unwrap_err();
    assert!(error.is_internal());
    assert_eq!(error.message(), "internal fault in system `faulty` on function `variables`: out of cheese");
    let mir = "name: f\nstage: combine\nbody: |\n  bb.0:\n    G_UNREACHABLE\n";
    let error = compiler.compile(&Source::new("in.mir", mir)).unwrap_err();
    assert!(error.is_internal(), "{error}");
}
