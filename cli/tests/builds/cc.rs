//! `clew cc` and `clew c++`, run by hand.

use object::{Object, ObjectSection, ObjectSymbol};

use crate::support::{Target, Workshop, on_each_target};
use crate::{Project, assert_in_order, has_bytes};

pub const MAIN: &str = "#include <stdio.h>\n#include \"twice.h\"\nint main(void) { printf(\"%d\\n\", twice(21)); }\n";
pub const TWICE: &str = "int factor = 2;\nint twice(int x) { return factor * x; }\n";
/// Clew takes no module-level assembly.
const BEYOND_CLEW: &str =
    "__asm__(\".globl marker\\nmarker: .dcb.b 1, 0\");\nint unused(void) { int idle; return 0; }\n";

pub fn program() -> Project {
    Project::with(&[("main.c", MAIN), ("twice.c", TWICE), ("twice.h", "int twice(int);\n"), ("odd.c", BEYOND_CLEW)])
}

pub fn is_clews(project: &Project, file: &str) -> bool {
    let bytes = project.read(file);
    let file = object::File::parse(&*bytes).unwrap();
    file.section_by_name(".comment").is_some_and(|comment| has_bytes(comment.data().unwrap(), "Clew "))
}

on_each_target!(ignore = "needs clang, a cross gcc and qemu-user": sources_become_a_program, cplusplus_finds_its_library);

fn sources_become_a_program(target: &Target) {
    let (project, cc) = (program(), format!("clew cc --target={}", target.triple));
    project
        .succeed(&format!("{cc} -O2 -g main.c twice.c -o 'one $tep' && {cc} -c main.c twice.c && {cc} main.o twice.o"));
    for program in ["one $tep", "a.out"] {
        assert!(is_clews(&project, program));
        assert_eq!(Workshop::new(target).run(&project.path(program), b""), b"42\n");
    }
}

fn cplusplus_finds_its_library(target: &Target) {
    let project = Project::with(&[("main.cpp", include_str!("inputs/containers.cpp"))]);
    project.succeed(&format!("clew c++ --target={} -O1 main.cpp", target.triple));
    assert!(is_clews(&project, "a.out"));
    assert_eq!(Workshop::new(target).run(&project.path("a.out"), b""), b"be=2 not=1 or=1 to=2 3 0.75 missing");
}

#[test]
#[ignore = "needs clang"]
fn flags_reach_the_code_generator() {
    let project = program();
    let sections = "-O2 -ffunction-sections -fdata-sections -fexperimental-call-graph-section";
    for (for_clang, for_clew) in [
        ("", "-O0"),
        ("-O3 -O0 -g", "-O0"),
        ("-Os -gdwarf-4 -fPIC -fno-omit-frame-pointer", ""),
        ("-O2 -fno-pic", "--relocation-model static"),
        (sections, "--function-sections --data-sections --call-graph-section"),
    ] {
        project.succeed(&format!("clew cc {for_clang} -c twice.c && clew cc {for_clang} -S -emit-llvm twice.c"));
        project.succeed(&format!("clew compile twice.ll {for_clew} -o expected.o && cmp expected.o twice.o"));
    }
}

#[test]
#[ignore = "needs clang"]
fn flags_that_the_ir_carries_take_effect() {
    let source = "void fill(char *);\nvoid buffered(void) { char bytes[16]; fill(bytes); }";
    let project = Project::with(&[("buffered.c", source), ("twice.c", TWICE)]);
    for (arguments, mark, is_marked) in [
        ("buffered.c", "__stack_chk_fail", false),
        ("buffered.c -fstack-protector", "__stack_chk_fail", true),
        ("buffered.c -fstack-protector-strong", "__stack_chk_fail", true),
        ("twice.c -fstack-protector-strong", "__stack_chk_fail", false),
        ("twice.c -fstack-protector-all", "__stack_chk_fail", true),
        ("twice.c -fxray-instrument", "xray_instr_map", false),
        ("twice.c -fxray-instrument -fxray-instruction-threshold=1", "xray_instr_map", true),
    ] {
        project.succeed(&format!("clew cc -O2 -c {arguments} -o out.o"));
        assert!(is_clews(&project, "out.o") && has_bytes(&project.read("out.o"), mark) == is_marked, "{arguments}");
    }
}

#[test]
#[ignore = "needs clang"]
fn dependency_files_name_the_object() {
    let project = program();
    project.succeed("mkdir out && clew cc -MMD -c main.c -o out/m.o && clew cc -MMD -MF deps -MT goal -c main.c");
    assert_eq!(project.read("out/m.d"), b"out/m.o: main.c twice.h\n");
    assert_eq!(project.read("deps"), b"goal: main.c twice.h\n");
}

#[test]
#[ignore = "needs clang"]
fn the_usual_commands_start_clang_once() {
    let project = program();
    let counter = "#!/bin/sh\necho >> starts\n[ \"$1\" = '-###' ] && touch planned\nexec clang-22 \"$@\"\n";
    std::fs::write(project.path("counter"), counter).unwrap();
    project.succeed("install counter clang-22");
    for arguments in [
        "-O2 -g -Wall -I . -MD -MT twice.o -MF twice.o.d -o twice.o -c twice.c",
        "-MMD -c main.c",
        "main.o twice.o -lm -o main",
        "-E main.c",
    ] {
        project.succeed(&format!("rm -f starts && CLEW_CLANG=./clang-22 clew cc {arguments}"));
        assert_eq!(project.read("starts").len(), 1, "{arguments}");
        assert!(!project.path("planned").exists(), "{arguments}");
    }
    assert!(is_clews(&project, "main") && project.succeed("./main") == "42\n");
}

/// `-x c` is among the flags that make Clew ask for a plan.
#[test]
#[ignore = "needs clang"]
fn one_start_of_clang_gives_what_a_plan_does() {
    let project = program();
    project.succeed("echo 'int idle(void) { int unused; return 0; }' >> twice.c && echo 'int broken(' > bad.c");
    for arguments in [
        "-O2 -g -Wall -MD -c ../twice.c -lm",
        "-MMD -MP -c ../main.c -o 'a $b.c.obj'",
        "-MMD -MF - -c ../main.c -o first.o -o second.o",
        "-c ../bad.c",
        "-c ../main.c -fabsent",
        "-c ../odd.c",
    ] {
        // The variable adds what Clew can't see among the arguments.
        for unseen in ["#", "# +--coverage", "# +-Wp,-MD,deps", "# +-fsyntax-only"] {
            let outcome_with = |flags: &str| {
                let compile = format!("CCC_OVERRIDE_OPTIONS='{unseen}' clew cc {flags} {arguments} 2>&1");
                project.succeed(&format!("rm -rf out; mkdir out; cd out; {compile}; echo $?; cksum * 2>&1; true"))
            };
            assert_eq!(outcome_with(""), outcome_with("-x c"), "{arguments} {unseen}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn preprocessing_and_assembling_are_left_to_clang() {
    let project = program();
    project.succeed("printf '#define NAME factor\\n.data\\n.globl NAME\\nNAME: .long 3\\n' > data.S");
    project.succeed("clew cc -E main.c > main.i && clew cc -c main.i data.S");
    assert!(is_clews(&project, "main.o") && !is_clews(&project, "data.o"));
    assert_eq!(
        project.succeed(
            "sed 's/int factor = 2/extern int factor/' twice.c | clew cc -x c - -x none main.i data.S && ./a.out"
        ),
        "63\n"
    );
    assert_in_order(&project.succeed("clew cc --version"), &["clang version"]);
}

#[test]
#[ignore = "needs clang"]
fn clangs_diagnostics_come_once_and_a_failed_source_stops_only_the_link() {
    let project = program();
    project.succeed("echo 'int broken(' > bad.c && echo stale > bad.o");
    let messages = project.messages("clew cc -c bad.c twice.c -lm", 1);
    assert_in_order(&messages, &["warning: -lm: 'linker' input unused", "bad.c:1:", "error"]);
    assert!(is_clews(&project, "twice.o") && !project.path("bad.o").exists());
    let messages = project.messages("mkdir tmp && TMPDIR=$PWD/tmp clew cc bad.c main.c twice.c", 1);
    assert!(!messages.contains("ld") && !project.path("a.out").exists(), "{messages}");
    assert_eq!(project.files_in("tmp"), [""; 0]);
    assert_eq!(project.messages("clew cc -c absent.c", 1).matches("no such file").count(), 1);
}

#[test]
#[ignore = "needs clang"]
fn what_clew_cant_compile_is_an_error_or_falls_back() {
    let project = program();
    for (arguments, output, phrase) in [
        ("-c odd.c", "odd.o", "odd.c (as IR)"),
        ("-c -x c - -o piped.o < odd.c", "piped.o", ".dcb.b"),
        ("-S -femulated-tls twice.c", "twice.s", "-femulated-tls"),
        ("-c -g -gdwarf64 twice.c", "twice.o", "-gdwarf64"),
    ] {
        assert_in_order(&project.messages(&format!("clew cc {arguments}"), 1), &["error", phrase, "CLEW_FALLBACK=1"]);
        assert!(!project.path(output).exists());
        let warning = project.messages(&format!("CLEW_FALLBACK=1 clew cc {arguments}"), 0);
        assert_in_order(&warning, &["warning: falling back to clang", phrase]);
        assert!(warning.lines().count() == 1 && project.path(output).exists(), "{warning}");
    }
    let piped = project.read("piped.o");
    assert!(object::File::parse(&*piped).unwrap().symbols().any(|symbol| symbol.name() == Ok("marker")));
    assert_eq!(project.messages("CLEW_FALLBACK=1 clew cc -Wall -c odd.c", 0).matches("unused variable").count(), 1);
}

#[test]
fn clang_is_found_by_name_or_by_version() {
    let project = Project::with(&[]);
    let add = |name: &str| project.succeed(&format!("printf '#!/bin/sh\\necho {name} $*' > {name} && chmod +x {name}"));
    let with_path = |line: &str| format!("unset CLEW_CLANG; clew=$(command -v clew); PATH=$PWD; {line}");
    assert_in_order(&project.messages(&with_path("$clew cc x.c"), 1), &["no clang on PATH", "CLEW_CLANG"]);
    for (name, chosen) in [
        ("clang-9", "clang-9"),
        ("clang-21", "clang-21"),
        ("clang-format", "clang-21"),
        ("clang", "clang"),
        ("clang-22", "clang-22"),
    ] {
        add(name);
        assert_eq!(project.succeed(&with_path("$clew cc --help -h")), format!("{chosen} --help -h\n"));
    }
    assert_eq!(project.succeed(&with_path("$clew -E probe.c")), "clang-22 -E probe.c\n", "as the cc crate asks");
    assert_eq!(project.succeed(&with_path("CLEW_CLANG=clang-9 $clew c++ x.o")), "clang-9 --driver-mode=g++ x.o\n");
    assert_in_order(&project.messages("CLEW_CLANG=./absent clew cc x.c", 1), &["cannot run ./absent"]);
}

#[test]
fn one_word_names_stand_for_the_subcommands() {
    let project = Project::with(&[("script", "#!/bin/sh\necho \"$@\"\n")]);
    project.succeed("install script clang && mkdir links && ln -s \"$(command -v clew)\" links/clew-cc");
    project.succeed("ln -s \"$(command -v clew)\" links/clew-c++ && ln -s \"$(command -v clew-cxx)\" links/c++");
    for (program, expected) in [
        ("clew-cc", "--version\n"),
        ("links/clew-cc", "--version\n"),
        ("clew-cxx", "--driver-mode=g++ --version\n"),
        ("links/clew-c++", "--driver-mode=g++ --version\n"),
        ("links/c++", "--driver-mode=g++ --version\n"),
    ] {
        assert_eq!(project.succeed(&format!("CLEW_CLANG=./clang {program} --version")), expected);
    }
    let messages = project.messages("cp \"$(command -v clew-cc)\" . && ./clew-cc --version", 1);
    assert_in_order(&messages, &["cannot run", "/clew: "]);
}
