//! Whole programs in C with its extensions, C++ and Rust.

use crate::Project;
use crate::cc::is_clews;
use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64, on_each_target};

#[test]
#[ignore = "needs clang"]
fn extensions_do_on_x86_64_what_they_do_with_clang() {
    let flags =
        ["-O0 -g", "-O2 -g -fPIC -fstack-clash-protection", "-Os -fno-pic -no-pie -fno-plt -fstack-protector-all"];
    compare_with_clang(&X86_64, &flags);
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn extensions_do_on_aarch64_what_they_do_with_clang() {
    compare_with_clang(&AARCH64, &["-O0 -g", "-O2 -g -fPIC -fstack-clash-protection -fstack-protector-all"]);
}

on_each_target!(ignore = "needs clang": what_the_optimiser_makes_of_portable_c_is_compiled);

/// The later processors make the vectoriser use masks and partial sums. Clew's code for them runs on any.
fn what_the_optimiser_makes_of_portable_c_is_compiled(target: &Target) {
    let (project, workshop) = (Project::with(&[("main.c", include_str!("inputs/idioms.c"))]), Workshop::new(target));
    let run = |command: &str| {
        project.succeed(&format!("{command} --target={} main.c -lm", target.triple));
        String::from_utf8(workshop.run(&project.path("a.out"), b"")).unwrap()
    };
    let processor = match target.architecture {
        "x86_64" => "-march=x86-64-v4",
        "aarch64" => "-march=armv8.6-a",
        _ => "",
    };
    let expected = run("clang-22 -O0");
    assert_eq!(expected.lines().count(), 2, "{expected}");
    assert_eq!(run("clew cc -O2"), expected);
    assert_eq!(run(&format!("clew cc -O3 -fno-math-errno {processor}")), expected);
}

fn compare_with_clang(target: &Target, flag_sets: &[&str]) {
    let (project, workshop) =
        (Project::with(&[("main.c", include_str!("inputs/extensions.c"))]), Workshop::new(target));
    let run = |compiler: &str, flags: &str| {
        project.succeed(&format!("{compiler} --target={} -w {flags} main.c -lm -latomic", target.triple));
        String::from_utf8(workshop.run(&project.path("a.out"), b"")).unwrap()
    };
    let expected = run("clang-22", "-O1");
    assert!(expected.starts_with("first\n") && expected.ends_with("last\n"), "{expected}");
    for flags in flag_sets {
        assert_eq!(run("clew cc", flags), expected, "with {flags}");
    }
}

#[test]
#[ignore = "needs clang"]
fn cplusplus_uses_its_library_on_x86_64() {
    run_cplusplus(&X86_64);
}

#[test]
#[ignore = "needs clang, a cross g++ and qemu-user"]
fn cplusplus_uses_its_library_on_aarch64() {
    run_cplusplus(&AARCH64);
}

fn run_cplusplus(target: &Target) {
    let project = Project::with(&[("main.cpp", include_str!("inputs/library.cpp"))]);
    for level in LEVELS {
        project.succeed(&format!("clew c++ --target={} -std=c++20 {level} -g main.cpp", target.triple));
        let printed = Workshop::new(target).run(&project.path("a.out"), b"");
        assert_eq!(
            String::from_utf8_lossy(&printed),
            "a2 b40 c600 square6.25 2994 149 logic other other 7",
            "at {level}"
        );
    }
}

/// These are the commands of docs/rust.md.
#[test]
#[ignore = "needs a rustc whose LLVM is 22 at most"]
fn rust_goes_through_its_ir() {
    let project = Project::with(&[("main.rs", include_str!("inputs/library.rs"))]);
    project.succeed("rustc --edition 2024 -O -g -C lto=fat --emit=llvm-ir,link main.rs && clew compile main.ll");
    project.succeed("cc main.o $(rustc --print target-libdir)/libcompiler_builtins-*.rlib -lm -o by-clew");
    assert!(is_clews(&project, "by-clew"));
    assert_eq!(project.succeed("./by-clew"), project.succeed("./main"));
}

const UNPROTECTED_MAIN: &str = r#"
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
void run(int), (*volatile indirect)(int) = run;
void show(int number) { printf("%d ", number); }
void cleanup(int *number) { show(*number); }
void leave(jmp_buf *back) { longjmp(*back, 1); }
void unwind(void) { pthread_exit(0); }
int main(void) { indirect(2); }
"#;

/// qemu enforces the marks of a library that says it has them, and checks signatures. x86-64 is only inspected.
#[test]
#[ignore = "needs clang, lld, llvm-objdump-22, a cross gcc and qemu-user"]
fn protected_branches_land_on_marks() {
    let project = Project::with(&[("protected.c", include_str!("inputs/protected.c")), ("main.c", UNPROTECTED_MAIN)]);
    for (target, flag, features, marks) in [
        (&X86_64, "-fcf-protection", "IBT, SHSTK", "endbr64"),
        (&AARCH64, "-mbranch-protection=bti+pac-ret", "BTI, PAC", "bti\\s*j"),
    ] {
        for level in LEVELS {
            let cc = format!("clew cc --target={} -fuse-ld=lld", target.triple);
            project.succeed(&format!(
                "{cc} {level} {flag} -fexceptions -fPIC -shared -nostartfiles protected.c -o libp.so"
            ));
            project.succeed(&format!("{cc} main.c $PWD/libp.so"));
            assert_eq!(Workshop::new(target).run(&project.path("a.out"), b""), b"12 2 1 1 7 ", "{flag} {level}");
            assert!(project.succeed("llvm-readelf-22 -n libp.so").contains(features));
            let listing =
                project.succeed(&format!("llvm-objdump-22 -d --disassemble-symbols=run libp.so | grep '{marks}'"));
            // Five cases, two labels, the return of `setjmp` and a pad.
            assert!(listing.lines().count() >= 9, "{listing}");
        }
    }
}
