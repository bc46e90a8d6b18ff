//! `clew llc`.

use crate::{Project, assert_in_order};

const MODULE: &str = r#"
@text = private constant [3 x i8] c"42\00"
@zero = global i32 0
declare i32 @puts(ptr)
define i32 @leaf(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load i32, ptr %slot
  br label %end
end:
  ret i32 %y
}
define i32 @main() {
  call i32 @puts(ptr @text)
  ret i32 0
}
"#;

fn project() -> Project {
    Project::with(&[("ir/a.ll", MODULE), ("ir/b.txt", MODULE), ("flags", "-O0 '-data-sections'\n")])
}

#[test]
fn flags_mean_what_those_of_compile_do() {
    let project = project();
    let fixed = "--relocation-model static";
    for (for_llc, for_compile) in [
        ("", fixed.to_owned()),
        ("-O0 --O3 -code-model small -mcpu= -mattr= -addrsig -function-sections=false", fixed.to_owned()),
        ("-O=0 --relocation-model pic", "-O0".to_owned()),
        ("-relocation-model=pic -function-sections --data-sections=1", "--function-sections --data-sections".into()),
        ("@flags", format!("{fixed} -O0 --data-sections")),
        ("-nozero-initialized-in-bss", format!("{fixed} --zeros-in-data")),
        ("-mtriple mipsel-linux-gnu", format!("{fixed} --target mipsel-linux-gnu")),
        ("-mtriple=x86_64-linux-gnu -march=arm64", format!("{fixed} --target aarch64-linux-gnu")),
        ("-march x86-64 -mcpu=haswell -mattr -avx -mattr=+aes", format!("{fixed} --target x86_64-linux-gnu")),
    ] {
        project.succeed(&format!("clew llc -filetype=obj {for_llc} ir/a.ll -o a.o"));
        project.succeed(&format!("clew compile {for_compile} ir/a.ll -o expected.o && cmp a.o expected.o"));
    }
}

#[test]
fn the_frame_pointer_flag_acts_as_the_attribute_does() {
    let project = project();
    let objects = ["none", "non-leaf", "all"].map(|which| {
        project.succeed(&format!("clew llc -march=x86-64 -filetype=obj -frame-pointer={which} -o a.o < ir/a.ll"));
        let stated = format!(r#"sed 's/) {{/) "frame-pointer"="{which}" {{/' ir/a.ll"#);
        project.succeed(&format!("{stated} | clew llc -march=x86-64 -filetype=obj | cmp - a.o"));
        project.read("a.o")
    });
    assert!(objects[0] != objects[1] && objects[1] != objects[2]);
}

#[test]
fn outputs_have_llcs_names() {
    let project = project();
    project.succeed("clew llc -filetype=null ir/a.ll");
    assert_eq!(project.files_in("ir"), ["a.ll", "b.txt"]);
    project.succeed("clew llc -filetype obj ir/a.ll && clew llc --filetype=obj ir/b.txt -o=ir/c.o");
    project.succeed("clew llc -filetype=obj ir/b.txt && clew llc -filetype=obj ir/a.ll -o - | cmp - ir/a.o");
    assert_eq!(project.files_in("ir"), ["a.ll", "a.o", "b.txt", "b.txt.o", "c.o"]);
    assert_eq!(project.succeed("cc -no-pie ir/a.o && ./a.out"), "42\n");
}

#[test]
fn a_link_stands_in_for_llc() {
    let project = project();
    for name in ["llc", "clew-llc"] {
        project.succeed(&format!("ln -s \"$(command -v clew)\" {name}"));
        assert_in_order(&project.succeed(&format!("./{name} -version")), &["Clew", "LLVM version 22."]);
        assert_in_order(&project.succeed(&format!("./{name} --help")), &["--filetype", "--mtriple"]);
        let line = format!("./{name} -filetype=obj -relocation-model=pic < ir/a.ll > a.o && cc a.o && ./a.out");
        assert_eq!(project.succeed(&line), "42\n");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn code_for_the_native_processor_runs() {
    let line = "clew llc -filetype=obj -mcpu=native ir/a.ll && cc -no-pie ir/a.o && ./a.out";
    assert_eq!(project().succeed(line), "42\n");
}

#[test]
fn what_clew_cant_honour_is_named() {
    let project = project();
    for (flags, status, phrase) in [
        ("-enable-misched", 2, "enable-misched"),
        ("-Os", 2, "'s'"),
        ("ir/b.txt", 2, "ir/a.ll"),
        ("-o ir/a.ll", 2, "overwrite"),
        ("-code-model=kernel", 1, "-code-model=kernel"),
        ("-relocation-model=ropi", 1, "-relocation-model=ropi"),
        ("-float-abi=soft", 1, "-float-abi=soft"),
        ("-march=riscv64", 1, "-march=riscv64"),
        ("-mcpu=abacus", 1, "abacus"),
        ("-mattr=+beads", 1, "beads"),
        ("-mtriple=x86_64-apple-darwin -march=x86-64", 1, "darwin"),
    ] {
        assert_in_order(&project.messages(&format!("clew llc -filetype=obj {flags} ir/a.ll"), status), &[phrase]);
    }
    assert_eq!(project.files_in("ir"), ["a.ll", "b.txt"]);
}
