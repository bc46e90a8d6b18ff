//! Inline assembly and intrinsics in C, against what clang makes of the same source.

use std::collections::BTreeSet;
use std::io::Write;

use crate::Project;
use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64};

const SHARED: (&str, &str) = ("assembly.h", include_str!("inputs/assembly.h"));
const INTRINSICS: (&str, &str) = ("main.cpp", include_str!("inputs/intrinsics.cpp"));
/// The sections of `later.inc`, by clang's names.
const LATER_EXTENSIONS: [&str; 8] = ["ssse3", "sse4.1", "sse4.2", "aes", "pclmul", "sha", "avx2", "vpclmulqdq"];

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

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn each_neon_intrinsic_gives_what_clangs_does() {
    let project = Project::with(&[("main.c", include_str!("inputs/neon.c"))]);
    let output = compare_with_clang(&AARCH64, &project, "-march=armv8-a+crc main.c");
    assert!(output.lines().count() > 130, "{output}");
}

#[test]
#[ignore = "needs clang"]
fn functions_of_later_extensions_give_what_clangs_do() {
    let project = Project::with(&[INTRINSICS, ("functions.inc", include_str!("inputs/later.inc"))]);
    let (present, absent): (Vec<_>, Vec<_>) = LATER_EXTENSIONS.into_iter().partition(|name| processor_has(name));
    assert!(!present.is_empty(), "this processor has none of {absent:?}");
    if !absent.is_empty() {
        // Unlike `eprintln!`, this shows although the test passes.
        writeln!(std::io::stderr(), "not tested, since this processor lacks them: {}", absent.join(", ")).unwrap();
    }
    let flags: String = present.iter().map(|name| format!("-m{name} ")).collect();
    let output = compare_with_clang(&X86_64, &project, &format!("-std=c++20 -fno-exceptions {flags}main.cpp -lm"));
    assert_eq!(output.lines().filter(|line| LATER_EXTENSIONS.contains(line)).collect::<Vec<_>>(), present);
}

#[test]
#[ignore = "needs clang"]
fn every_sse_and_sse2_function_gives_what_clangs_does() {
    let project = Project::with(&[INTRINSICS, ("header.c", "#include <emmintrin.h>")]);
    let header = project.succeed(&format!("clang-22 --target={} -E -P header.c", X86_64.triple));
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    // These have no defined result, or have effects that the listed expressions try.
    let apart = ["undefined", "malloc", "free", "csr", "fence", "pause", "clflush"];
    let is_wanted = |word: &&str| word.starts_with("_mm_") && !apart.iter().any(|part| word.contains(part));
    let names: BTreeSet<_> = header.split(|letter| !is_word(letter)).filter(is_wanted).collect();
    assert!(names.len() > 400, "{names:?}");
    let listed: String = names.iter().map(|name| format!("FUNCTION({name})\n")).collect();
    std::fs::write(project.path("functions.inc"), listed + include_str!("inputs/sse2.inc")).unwrap();
    let output = compare_with_clang(&X86_64, &project, "-std=c++20 -fno-exceptions main.cpp");
    assert!(output.lines().count() > names.len(), "{output}");
}

/// Asks whatever runs x86-64 programs here, which may be qemu.
fn processor_has(extension: &str) -> bool {
    let source = format!(
        r#"int puts(const char *); int main(void) {{ if (__builtin_cpu_supports("{extension}")) puts("yes"); }}"#
    );
    let workshop = Workshop::new(&X86_64);
    workshop.run(&workshop.link(&[&workshop.write("ask.c", source)]), b"") == b"yes\n"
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
fn compare_with_clang(target: &Target, project: &Project, arguments: &str) -> String {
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
