//! Each kind of thing that cargo builds.

use crate::{GREETING, MANIFEST, Project, assert_says};

const LIBRARY: &str = r#"
    /// ```
    /// assert_eq!(part::triple(2), 6);
    /// ```
    ///
    /// ```should_panic
    /// part::triple(u32::MAX);
    /// ```
    #[inline(never)]
    pub fn triple(number: u32) -> u32 {
        number.checked_mul(3).expect("too large")
    }

    #[test]
    fn triples() {
        assert_eq!(triple(5), 15);
    }"#;
const PRINT_TRIPLE: &str = r#"fn main() { println!("{}", part::triple(14)); }"#;

#[test]
fn a_workspace_with_a_build_script_and_a_macro_runs_and_passes_its_tests() {
    let project = Project::with_dependency(
        r#"fn main() { println!("{} {} {:?}", part::triple(shout::seven!()), env!("SIX"), std::env::args().skip(1)); }"#,
        LIBRARY,
        "shout.path = 'shout'\n[build-dependencies]\npart.path = 'part'\n[workspace]",
    );
    project.write("build.rs", r#"fn main() { println!("cargo::rustc-env=SIX={}", part::triple(2)); }"#);
    project.write("shout/Cargo.toml", &format!("{}[lib]\nproc-macro = true", MANIFEST.replace("app", "shout")));
    let seven =
        "#[proc_macro] pub fn seven(_: proc_macro::TokenStream) -> proc_macro::TokenStream { \"7\".parse().unwrap() }";
    project.write("shout/src/lib.rs", seven);
    // What follows the first argument of the program is not cargo's.
    assert_says(
        &project.succeed("cargo clew run -qp app one --target-dir two"),
        &["21 6", "\"--target-dir\", \"two\""],
    );
    assert!(project.is_clews("target/clew/debug/app"));
    assert_eq!(project.succeed("ls target"), "CACHEDIR.TAG\nclew\n");
    assert_says(&project.succeed("cargo clew test -p part"), &["triples ... ok", "2 passed; 0 failed"]);

    project.succeed("cargo clew clean");
    assert_eq!(project.succeed("ls target"), "CACHEDIR.TAG\n");
}

#[test]
fn doc_tests_are_compiled_by_clew() {
    let test = "//! ```\n//! let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();\n\
        //! std::fs::write(\"doc-test\", program).unwrap();\n//! ```";
    let project = Project::with(&[("Cargo.toml", MANIFEST), ("src/lib.rs", test)]);
    // With LTO the library stays bitcode, so any object of Clew's is the test's own.
    project.succeed("CARGO_PROFILE_DEV_LTO=true cargo clew test --doc");
    assert!(project.is_clews("doc-test"));
}

#[test]
fn benchmarks_run_optimised() {
    let project = Project::with(&[
        ("Cargo.toml", &format!("{MANIFEST}[[bench]]\nname = 'speed'\nharness = false")),
        ("benches/speed.rs", r#"fn main() { println!("{}", cfg!(debug_assertions)); }"#),
    ]);
    assert_eq!(project.succeed("cargo clew bench"), "false\n");
}

#[test]
fn a_panic_unwinds_with_a_backtrace_of_source_lines() {
    let program = r#"
        struct Guard;
        impl Drop for Guard { fn drop(&mut self) { println!("dropped"); } }
        fn main() { let _guard = Guard; part::triple(std::hint::black_box(u32::MAX)); }"#;
    let project = Project::with_dependency(program, LIBRARY, "[profile.release]\ndebug = true");
    for profile in ["dev", "release"] {
        let (printed, messages) = project.run(&format!("RUST_BACKTRACE=1 cargo clew run --profile {profile}"), 101);
        assert_eq!(printed, "dropped\n");
        let (_, backtrace) = messages.split_once("stack backtrace").unwrap();
        assert_says(backtrace, &["triple", "part/src/lib.rs:11", "main", "src/main.rs:4"]);
    }
    let aborted = project.succeed("CARGO_PROFILE_DEV_PANIC=abort cargo clew run; kill -l $?");
    assert_eq!(aborted, "ABRT\n");
}

#[test]
fn c_programs_link_with_a_cdylib_and_a_staticlib() {
    let project = Project::with_dependency(
        GREETING,
        LIBRARY,
        "[lib]\nname = 'both'\ncrate-type = ['lib', 'cdylib', 'staticlib']",
    );
    project
        .write("src/lib.rs", r#"#[unsafe(no_mangle)] extern "C" fn ninefold(n: u32) -> u32 { part::triple(3 * n) }"#);
    project.write("main.c", "unsigned ninefold(unsigned);\nint main(void) { return ninefold(2); }");
    // In the second build the dependency is left as bitcode, in case LTO reads it.
    for lto in [false, true] {
        project.succeed(&format!("CARGO_PROFILE_DEV_LTO={lto} cargo clew build"));
        project.run("cc main.c \"$PWD/target/clew/debug/libboth.so\" && ./a.out", 18);
        assert!(project.is_clews("target/clew/debug/libboth.so"));
        project.run("cc main.c target/clew/debug/libboth.a -lm && ./a.out", 18);
        assert!(project.is_clews("a.out"));
    }
}

#[test]
fn each_kind_of_lto_inlines_across_crates() {
    let library = LIBRARY.replace("#[inline(never)]", "");
    let project = Project::with_dependency(PRINT_TRIPLE, &library, "[profile.release]\npanic = 'abort'");
    for lto in ["fat", "thin"] {
        assert_eq!(project.succeed(&format!("CARGO_PROFILE_RELEASE_LTO={lto} cargo clew run --release")), "42\n");
        assert!(project.is_clews("target/clew/release/app"));
        project.run("nm target/clew/release/app | grep triple", 1);
    }
}

#[test]
fn c_code_from_the_cc_crate_is_linked() {
    let library = r#"unsafe extern "C" { pub safe fn triple(number: u32) -> u32; }"#;
    let project = Project::with_dependency(PRINT_TRIPLE, library, "");
    project.write("part/Cargo.toml", &format!("{}[build-dependencies]\ncc = '1'", MANIFEST.replace("app", "part")));
    project.write("part/build.rs", r#"fn main() { cc::Build::new().file("triple.c").compile("triple"); }"#);
    project.write("part/triple.c", "unsigned triple(unsigned number) { return 3 * number; }");
    // Clew's own build has fetched these versions.
    project.write("Cargo.lock", include_str!("../../../Cargo.lock"));
    assert_eq!(project.succeed("cargo clew run"), "42\n");
}

/// `CLEW_CROSS_RUST` may name the `bin` folder of another toolchain, which has that library.
#[test]
#[ignore = "needs Rust's standard library for aarch64-unknown-linux-gnu, a cross gcc and qemu-user"]
fn another_target_builds_and_tests_under_an_emulator() {
    let project = Project::with_dependency(PRINT_TRIPLE, LIBRARY, "[workspace]");
    project.write("build.rs", "fn main() {}");
    project.write(
        ".cargo/config.toml",
        "[target.aarch64-unknown-linux-gnu]\nlinker = 'aarch64-linux-gnu-gcc'\n\
         runner = 'qemu-aarch64 -L /usr/aarch64-linux-gnu'",
    );
    let path = std::env::var("CLEW_CROSS_RUST").map(|folder| format!("PATH='{folder}':$PATH")).unwrap_or_default();
    let cargo = |words: &str| project.succeed(&format!("{path} cargo clew {words} --target aarch64-unknown-linux-gnu"));
    assert_eq!(cargo("run --release"), "42\n");
    assert!(project.is_clews("target/clew/aarch64-unknown-linux-gnu/release/app"));
    assert_says(&cargo("test -p part"), &["triples ... ok", "2 passed; 0 failed"]);
}
