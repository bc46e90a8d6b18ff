//! What the user has told cargo still holds.

use crate::{GREETING, MANIFEST, Project, assert_says};

/// Stands in for a program, and notes each call in `log` beside itself.
const SPY: &str = "#!/bin/sh\necho \"$@\" >> \"$(dirname \"$0\")/log\"\nexec PROGRAM \"$@\"\n";

#[test]
fn rustflags_come_from_wherever_cargo_reads_them() {
    let program = ["build", "table", "variable"].map(|name| format!("#[cfg({name})] print!(\"{name}\");")).concat();
    let project = Project::of_program(&format!("fn main() {{ {program} }}"));
    project.write(".cargo/config.toml", "build.rustflags = ['--cfg', 'build']");
    assert_eq!(project.succeed("cargo clew run"), "build");
    project.write(".cargo/config.toml", "target.'cfg(unix)'.rustflags = ['--cfg', 'table']");
    assert_eq!(project.succeed("cargo clew run"), "table");
    project.write("flags", "--cfg\nvariable\n-Crelocation-model=static\n");
    assert_eq!(project.succeed("RUSTFLAGS=@flags cargo clew run"), "variable");
}

#[test]
fn the_users_wrapper_runs_rustc() {
    let project = Project::of_program(GREETING);
    project.write("tools/spy", &SPY.replace("PROGRAM", ""));
    let is_spied_on = |line: &str| {
        assert_eq!(project.succeed(&format!("rm -rf target && echo > tools/log && {line}")), "hello\n");
        assert!(project.is_clews("target/clew/debug/app"));
        project.succeed("cat tools/log").contains("--crate-name app")
    };
    assert!(is_spied_on("RUSTC_WRAPPER=\"$PWD/tools/spy\" cargo clew run"));
    assert!(is_spied_on("cargo clew run --config 'build.rustc-wrapper = \"tools/spy\"'"));
    project.write(".cargo/config.toml", "build.rustc-wrapper = 'tools/spy'");
    assert!(is_spied_on("cargo clew run"));
    assert!(!is_spied_on("RUSTC_WRAPPER= cargo clew run"));
}

#[test]
fn the_users_linker_links() {
    let project = Project::of_program(GREETING);
    project.write("tools/spy-gcc", &SPY.replace("PROGRAM", "cc"));
    let settings = "[target.'cfg(unix)']\nlinker = 'tools/spy-gcc'\nrustflags = ['-Clink-arg=-fuse-ld=bfd']";
    project.write(".cargo/config.toml", settings);
    assert_eq!(project.succeed("cargo clew run"), "hello\n");
    assert_says(&project.succeed("cat tools/log"), &["-fuse-ld=bfd", ".clew/"]);
}

/// No system takes 200 kB as one argument, so rustc and then Clew must each use a response file.
#[test]
fn a_link_too_long_for_a_command_line_goes_through_response_files() {
    let project = Project::of_program(GREETING);
    project.write("build.rs", r#"fn main() { println!("cargo::rustc-link-arg=-L{}", "/none".repeat(40_000)); }"#);
    project.write("tools/spy-gcc", "#!/bin/sh\nsed -i '/^-L.none/d' \"${1#@}\" 2> /dev/null\nexec cc \"$@\"\n");
    project.write(".cargo/config.toml", "target.'cfg(unix)'.linker = 'tools/spy-gcc'");
    assert_eq!(project.succeed("cargo clew run"), "hello\n");
    assert!(project.is_clews("target/clew/debug/app"));
}

#[test]
fn results_go_below_the_folder_that_cargo_would_use() {
    let project = Project::with(&[("app/Cargo.toml", MANIFEST), ("app/src/main.rs", GREETING)]);
    let build = "cargo clew build --manifest-path app/Cargo.toml";
    for (line, folder) in [
        (build.to_owned(), "app/target"),
        (format!("CARGO_TARGET_DIR=variable {build}"), "variable"),
        (format!("CARGO_TARGET_DIR=variable {build} --target-dir='an option'"), "an option"),
        (format!("{build} --config 'build.target-dir=\"setting\"' --config 'build.build-dir=\"apart\"'"), "setting"),
    ] {
        project.succeed(&line);
        assert!(project.is_clews(&format!("{folder}/clew/debug/app")));
    }
    assert!(project.path("apart/clew/debug/deps").exists() && !project.path("apart/debug").exists());
}

#[test]
fn plain_cargo_is_undisturbed_even_when_a_program_starts_it() {
    let project = Project::of_program(
        r#"fn main() { assert!(std::process::Command::new("cargo").arg("build").status().unwrap().success()); }"#,
    );
    project.succeed("cargo clew run");
    assert!(!project.is_clews("target/debug/app"));
    for line in ["cargo build", "cargo clew build"] {
        assert!(!project.messages(line, 0).contains("Compiling"), "{line}");
    }
}

#[test]
fn split_debug_information_stays_in_the_program() {
    let project = Project::of_program("fn main() { print!(\"{}\", std::backtrace::Backtrace::force_capture()); }");
    for (kind, is_warned_of) in [("unpacked", false), ("packed", true)] {
        let (backtrace, messages) = project.run(&format!("CARGO_PROFILE_DEV_SPLIT_DEBUGINFO={kind} cargo clew run"), 0);
        assert_says(&backtrace, &["src/main.rs:1"]);
        assert_eq!(messages.contains("no .dwp file"), is_warned_of);
    }
}

#[test]
#[ignore = "needs rustup"]
fn a_toolchain_can_be_named() {
    let project = Project::of_program(GREETING);
    let active = "+$(rustup show active-toolchain | cut -d ' ' -f 1)";
    assert_eq!(project.succeed(&format!("cargo {active} clew run && clew cargo {active} run")), "hello\nhello\n");
    assert_says(&project.messages("cargo clew +absent build", 1), &["absent"]);
}

#[test]
fn level_one_inlines_without_llvms_passes() {
    let program = r#"
        #[inline]
        fn tripled(number: usize) -> usize { 3 * number }
        fn main() {
            let words: Vec<String> = (1..4).map(tripled).map(|number| number.to_string()).collect();
            let caught = std::panic::catch_unwind(|| words[std::env::args().count() + 2].len());
            print!("{} {} {}", words.join("+"), caught.is_err(), part::answer());
        }"#;
    let project = Project::with_dependency(program, "pub fn answer() -> u8 { 42 }", "[profile.dev]\nopt-level = 1");
    project.write("tools/spy", &SPY.replace("PROGRAM", ""));
    assert_eq!(project.succeed("RUSTC_WRAPPER=\"$PWD/tools/spy\" cargo clew run"), "3+6+9 true 42");
    assert_eq!(project.succeed("grep -c no-prepopulate-passes tools/log"), "2\n");
    assert!(!project.succeed("nm target/clew/debug/app").contains("tripled"));
}
