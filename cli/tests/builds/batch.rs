//! `clew compile --out-dir`, and the library behind it.

use std::num::NonZeroUsize;
use std::sync::{Barrier, Mutex};

use clew_systems::{Batch, Compiler, Emit, Options, Pool};

use crate::{Project, assert_in_order};

/// A module of that many functions.
fn module(functions: usize) -> String {
    let function = |index| format!("define i32 @f{index}(i32 %x) {{\n  %y = mul i32 %x, {index}\n  ret i32 %y\n}}\n");
    (0..functions).map(function).collect()
}

fn tree() -> Project {
    let (small, large) = (module(2), module(60));
    Project::with(&[
        ("ir/a.ll", &small),
        ("ir/deep/er/a.ll", &large),
        ("ir/notes.txt", "not IR"),
        ("other/with space.ll", &small),
        ("other/z.ll", &large),
        ("list", "\u{feff}'other/with space.ll'\r\nother/z.ll"),
    ])
}

#[test]
fn files_folders_and_response_files_give_the_objects_of_single_runs() {
    let project = tree();
    assert_eq!(project.messages("clew compile ir @list --out-dir out/new -j3", 0), "");
    assert_eq!(project.files_in("out/new"), ["a.o", "deep/er/a.o", "with space.o", "z.o"]);
    project.succeed("clew compile ir @list --out-dir serial -j1 && diff -r serial out/new");
    project.succeed("clew compile ir/deep/er/a.ll -o alone.o && cmp alone.o serial/deep/er/a.o");
}

#[test]
fn mir_goes_out_and_comes_back_in() {
    let project = tree();
    project.succeed("clew compile ir --stop-after select --out-dir mir && clew compile mir --out-dir out");
    assert_eq!(project.files_in("mir"), ["a.mir", "deep/er/a.mir"]);
    assert_eq!(project.files_in("out"), ["a.o", "deep/er/a.o"]);
    assert_in_order(&project.messages("clew compile mir --emit mir --out-dir mir", 1), &["overwrite the input"]);
}

#[test]
fn a_bad_plan_is_refused_before_anything_is_written() {
    let project = tree();
    project.succeed("mkdir empty && echo '\"open' > unclosed");
    for (inputs, status, phrase) in [
        ("other ir/a.ll ir/deep/er/a.ll", 1, "ir/a.ll and ir/deep/er/a.ll would both be written to out/a.o"),
        ("other empty", 1, "no .ll, .bc or .mir file below empty"),
        ("other @missing", 1, "cannot read missing"),
        ("other @unclosed", 1, "quote is not closed"),
        ("other -", 2, "standard input"),
        ("other -o a.o", 2, "cannot be used with"),
    ] {
        assert_in_order(&project.messages(&format!("clew compile {inputs} --out-dir out"), status), &[phrase]);
        assert!(!project.path("out").exists(), "{inputs}");
    }
    for inputs in ["ir", "@list", "ir/a.ll other/z.ll"] {
        assert_in_order(&project.messages(&format!("clew compile {inputs}"), 2), &["need --out-dir"]);
    }
}

#[test]
fn errors_come_in_input_order_and_stop_no_other_file() {
    let project =
        Project::with(&[("small.ll", "nonsense"), ("good.ll", &module(3)), ("large.ll", &(module(99) + "?"))]);
    let messages = project.messages("clew compile small.ll missing.ll good.ll large.ll --out-dir out -j2", 1);
    assert_in_order(&messages, &["small.ll:1:1", "cannot read missing.ll", "large.ll:397:1", "1 compiled, 3 failed"]);
    assert_eq!(project.files_in("out"), ["good.o"]);
}

/// A limit on file size fails a write halfway, as a full disk does; unless ignored, its signal kills the writer there.
#[test]
fn a_write_that_is_cut_short_leaves_only_the_old_object() {
    let project = Project::with(&[("large.ll", &module(400)), ("out/large.o", "old")]);
    let limited = "ulimit -c 0; ulimit -f 4; clew compile large.ll --out-dir out";
    assert_in_order(&project.messages(&format!("trap '' XFSZ; {limited}"), 1), &["cannot write out/large.o"]);
    assert!(!project.shell(limited).output().unwrap().status.success());
    assert_eq!(project.files_in("out"), ["large.o"]);
    assert_eq!(project.read("out/large.o"), b"old");
}

#[test]
#[ignore = "needs script from util-linux"]
fn a_terminal_gets_a_progress_bar() {
    let shown = tree().succeed("TERM=xterm script -qec 'stty cols 80; clew compile ir --out-dir out' /dev/null");
    assert_in_order(&shown, &["% of 2 files"]);
}

#[test]
fn large_files_go_first() {
    let project = Project::with(&[("ir/a.ll", &module(5)), ("ir/b.ll", &module(1)), ("ir/c.ll", &module(9))]);
    let batch = Batch::plan([project.path("ir")], project.path("out"), Emit::Object).unwrap();
    let (compiler, done) = (Compiler::new(Options::default()), Mutex::new(Vec::new()));
    let pool = Pool::new(NonZeroUsize::new(1), None).unwrap();
    let outcome = pool.run(|| compiler.compile_batch(&batch, |file| done.lock().unwrap().push(file.output.clone())));
    assert_eq!(outcome.errors, []);
    assert_eq!(done.into_inner().unwrap(), ["out/c.o", "out/a.o", "out/b.o"].map(|name| project.path(name)));
}

#[test]
fn a_pool_has_one_thread_more_than_the_tokens_that_it_holds() {
    let jobserver = jobserver::Client::new(1).unwrap();
    let token = jobserver.acquire().unwrap();
    let pool = Pool::new(NonZeroUsize::new(4), Some(&jobserver)).unwrap();
    let pause = || std::thread::sleep(std::time::Duration::from_millis(50));
    let (first, second) =
        pool.run(|| rayon::join(|| (pause(), std::thread::current().id()).1, || std::thread::current().id()));
    assert_eq!(first, second, "without a token there is one thread");

    drop(token);
    let both = Barrier::new(2);
    pool.run(|| rayon::join(|| both.wait(), || both.wait()));
    assert_eq!(jobserver.available().unwrap(), 0);
    drop(pool);
    assert_eq!(jobserver.available().unwrap(), 1);
}

#[test]
fn the_command_gives_back_every_token() {
    let project = tree();
    for tokens in [0, 2] {
        let (jobserver, mut command) =
            (jobserver::Client::new(tokens).unwrap(), project.shell("clew compile ir missing.ll --out-dir out -j4"));
        jobserver.configure_make(&mut command);
        assert_in_order(&String::from_utf8_lossy(&command.output().unwrap().stderr), &["2 compiled, 1 failed"]);
        assert_eq!(jobserver.available().unwrap(), tokens);
    }
}
