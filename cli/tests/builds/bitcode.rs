//! Bitcode from real front ends gives the object that its text gives.

use crate::Project;
use crate::support::{Target, on_each_target};

const SAMPLE: &[u8] = include_bytes!("../../../systems/tests/reading/inputs/bitcode/llvm-22.bc");

on_each_target!(ignore = "needs clang, llvm-dis-22 and a cross g++": c_and_cplusplus_give_the_objects_of_their_text);

fn c_and_cplusplus_give_the_objects_of_their_text(target: &Target) {
    let project = Project::with(&[
        ("idioms.c", include_str!("inputs/idioms.c")),
        ("containers.cpp", include_str!("inputs/containers.cpp")),
    ]);
    for arguments in ["-O0 -g idioms.c", "-O2 -g -flto=thin -Xclang -emit-llvm-uselists containers.cpp -std=c++20"] {
        project.succeed(&format!("clang-22 --target={} -c -emit-llvm {arguments} -o input.bc", target.triple));
        assert_same_as_text(&project, arguments);
    }
}

#[test]
#[ignore = "needs llvm-dis-22, and a rustc whose LLVM is 22 at most"]
fn rust_gives_the_object_of_its_text() {
    let project = Project::with(&[("main.rs", include_str!("inputs/library.rs"))]);
    for level in ["0", "2"] {
        project.succeed(&format!("rustc --edition 2024 -C opt-level={level} -g --emit=llvm-bc -o input.bc main.rs"));
        assert_same_as_text(&project, level);
    }
}

fn assert_same_as_text(project: &Project, case: &str) {
    project.succeed("llvm-dis-22 input.bc && clew compile input.ll -o text.o && clew compile input.bc -o bitcode.o");
    assert!(project.read("text.o") == project.read("bitcode.o"), "{case}");
}

#[test]
fn the_content_tells_the_format() {
    let scenario = r#"Scenario(version: 1, about: "bitcode", target: "x86_64", input: File("ir/a.bc"), steps: [Expect(Contains("G_RETURN"))])"#;
    let project = Project::with(&[("ir/keep", ""), ("load.ron", scenario)]);
    std::fs::write(project.path("ir/a.bc"), SAMPLE).unwrap();
    // An editor's lock is a link to nothing.
    project.succeed("cp ir/a.bc ir/b.ll && ln -s nobody@nowhere.1 'ir/.#b.ll' && clew compile ir --out-dir out");
    project.succeed("clew compile - -o piped.o < ir/a.bc && cmp piped.o out/a.o && cmp piped.o out/b.o");
    assert_eq!(project.files_in("out"), ["a.o", "b.o"]);
    assert!(project.succeed("clew explain ir/a.bc --function total").contains("sample.cpp:"));
    project.succeed("clew run load.ron");
    assert!(project.messages("clew compile ir/a.bc --emit mir -o a.mir", 1).contains("this is bitcode"));
}
