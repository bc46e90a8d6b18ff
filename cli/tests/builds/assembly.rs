//! Inline assembly in C, against what clang makes of the same source.

use crate::Project;
use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64};

const SHARED: (&str, &str) = ("assembly.h", include_str!("inputs/assembly.h"));

#[test]
#[ignore = "needs clang"]
fn x86_64_statements_do_what_clangs_do() {
    check_statements(&X86_64, include_str!("inputs/assembly-x86_64.c"));
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn aarch64_statements_do_what_clangs_do() {
    check_statements(&AARCH64, include_str!("inputs/assembly-aarch64.c"));
}

/// Also resumes from MIR after each stage, which must give the same object.
fn check_statements(target: &Target, source: &str) {
    let project = Project::with(&[SHARED, ("main.c", source)]);
    let output = compare_with_clang(target, &project, "-g main.c -lm");
    assert!(output.lines().count() > 20, "{output}");
    project.succeed(&format!(
        "clang-22 --target={} -O2 -S -emit-llvm main.c && clew compile --verify main.ll -o whole.o",
        target.triple
    ));
    for stage in ["load", "combine", "select", "allocate", "finish"] {
        project.succeed(&format!("clew compile main.ll --emit mir --stop-after {stage} -o main.mir"));
        project.succeed(&format!("clew compile --verify main.mir --start-after {stage} -o resumed.o"));
        assert!(project.read("whole.o") == project.read("resumed.o"), "after {stage}");
    }
}

/// What the program prints, whoever compiles it.
pub fn compare_with_clang(target: &Target, project: &Project, arguments: &str) -> String {
    let output = |compiler: &str, level: &str| {
        project.succeed(&format!("{compiler} --target={} {level} {arguments}", target.triple));
        String::from_utf8(Workshop::new(target).run(&project.path("a.out"), b"")).unwrap()
    };
    let theirs = output("clang-22", "-O0");
    for level in LEVELS {
        let ours = output("clew cc", level);
        let wrong: Vec<_> = ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs).take(20).collect();
        assert!(ours == theirs, "at {level}, ours and clang's: {wrong:#?}");
    }
    theirs
}
