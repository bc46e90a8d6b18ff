//! `clew compile`: its inputs, outputs and exit statuses.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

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
    let outcome = Folder::with(&[("in.ll", VARIED)]).clew("compile in.ll --optimise --time-stages").assert().success();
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

#[test]
fn only_a_call_that_stays_in_the_code_is_reported() {
    let ir = |kind: &str| {
        format!(
            r#"declare void @unwanted() "dontcall-{kind}"="use another"
            define void @dead() {{
              ret void
            never:
              call void @unwanted()
              ret void
            }}
            define void @live() "warn-stack-size"="100" {{
              %room = alloca [200 x i8]
              store volatile i8 0, ptr %room
              call void @unwanted()
              ret void
            }}"#
        )
    };
    let folder = Folder::with(&[("error.ll", &ir("error")), ("warn.ll", &ir("warn"))]);
    for level in ["-O0", "-O2"] {
        let failure = folder.clew(&format!("compile error.ll {level}")).assert().code(1);
        assert_says(&failure, &["error.ll:11:", "`live` calls `unwanted`", "use another"]);
        for destination in ["-o warn.o", "--out-dir out"] {
            let success = folder.clew(&format!("compile warn.ll {level} {destination}")).assert().success();
            assert_says(&success, &["warning: warn.ll:8:", "over the limit of 100", "warning: warn.ll:11:"]);
            assert_eq!(String::from_utf8_lossy(&success.get_output().stderr).matches("warning").count(), 2);
        }
    }
}

#[test]
fn an_input_that_changes_gives_an_error_or_a_whole_result() {
    let module =
        |value: u32| (0..2000).map(|name| format!("@v{name} = global i32 {value}, align 4\n")).collect::<String>();
    let folder = Folder::with(&[("input.ll", &module(1))]);
    let (path, is_done) = (folder.0.path().join("input.ll"), AtomicBool::new(false));
    let statuses = std::thread::scope(|scope| {
        scope.spawn(|| {
            let versions = [module(1), module(2)];
            for version in versions.iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
                fs::write(&path, version).unwrap();
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        let statuses: Vec<_> =
            (0..20).map(|_| folder.clew("compile input.ll").output().map(|output| output.status)).collect();
        is_done.store(true, Ordering::Relaxed);
        statuses
    });
    for status in statuses.into_iter().map(Result::unwrap) {
        assert!(matches!(status.code(), Some(0 | 1)), "{status}");
    }
}

#[test]
fn an_error_of_the_system_keeps_its_words() {
    let folder = Folder::with(&[("input.ll", "")]);
    for (arguments, words) in [
        ("input.ll -o absent/a.o", "cannot write absent/a.o: No such file or directory"),
        ("input.ll -o input.ll/a.o", "Not a directory"),
        ("absent.ll", "cannot read absent.ll: No such file or directory"),
    ] {
        assert_says(&folder.clew(&format!("compile {arguments}")).assert().code(1), &[words]);
    }
}

#[test]
fn a_descriptor_is_written_through() {
    let folder = Folder::with(&[("input.ll", "@v = global i32 1")]);
    folder.clew("compile input.ll").assert().success();
    let mut unnamed = tempfile::tempfile().unwrap();
    let mut clew = std::process::Command::new(env!("CARGO_BIN_EXE_clew"));
    clew.current_dir(folder.0.path()).args(["compile", "input.ll", "-o", "/dev/fd/1"]);
    assert!(clew.stdout(unnamed.try_clone().unwrap()).status().unwrap().success());
    let mut written = Vec::new();
    unnamed.read_to_end(&mut written).unwrap();
    assert!(written == folder.read("input.o"));
}
