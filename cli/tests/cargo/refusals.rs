//! What goes wrong, and the fallback to llc.

use crate::{GREETING, Project, REFUSED, assert_says};

const PRINT_ANSWER: &str = r#"fn main() { println!("{}", part::answer); }"#;

#[test]
fn a_refusal_names_the_crate_and_the_construct() {
    let project = Project::with_dependency(PRINT_ANSWER, REFUSED, "");
    let phrases = ["cannot compile crate `part`", ".dcb.b", "CLEW_FALLBACK=1"];
    assert_says(&project.messages("cargo clew build", 101), &phrases);
    assert_says(&project.messages("CLEW_FALLBACK=1 CLEW_LLC=absent cargo clew build", 101), &["cannot run absent"]);

    let project = Project::of_program("fn main() {\n unsafe { std::arch::asm!(\".dcb.b 1, 0x90\") } }");
    let phrases = ["cannot compile crate `app`", "function `app::main`", "src/main.rs:2", ".dcb.b"];
    assert_says(&project.messages("cargo clew build", 101), &phrases);
}

#[test]
#[ignore = "needs the llc of rustc's LLVM"]
fn llc_compiles_what_clew_refuses_with_one_warning() {
    let project = Project::with_dependency(PRINT_ANSWER, REFUSED, "");
    project.succeed("printf '[lib]\\ncrate-type = [\"lib\", \"cdylib\"]' >> part/Cargo.toml");
    let (printed, messages) = project.run("CLEW_FALLBACK=1 cargo clew run", 0);
    assert_eq!((printed.as_str(), messages.matches("warning").count()), ("42\n", 1), "{messages}");
    assert_says(&messages, &["falling back to llc", "crate `part`"]);
    assert_says(&project.messages("cargo clew run", 101), &["cannot compile crate `part`"]);
}

#[test]
fn the_errors_of_cargo_rustc_and_the_linker_reach_the_user() {
    let project = Project::of_program("fn main() { missing() }");
    assert_says(&project.messages("cargo clew build", 101), &["cannot find function `missing`"]);
    project.write("src/main.rs", "unsafe extern \"C\" { safe fn missing(); }\nfn main() { missing() }");
    assert_says(&project.messages("cargo clew build", 101), &["undefined", "missing"]);
    assert_says(&project.messages("cargo clew build --manifest-path absent/Cargo.toml", 1), &["does not exist"]);
}

#[test]
fn other_subcommands_are_wrong_usage() {
    let project = Project::of_program(GREETING);
    assert_says(&project.messages("cargo clew publish", 2), &["build, run, test, bench"]);
    assert_says(&project.succeed("cargo clew --help"), &["CLEW_FALLBACK"]);
    assert_says(&project.succeed("cargo clew test --help"), &["--no-run"]);
}
