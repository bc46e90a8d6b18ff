//! `clew run`: what it says of scenarios that are wrong, and blessing.

use crate::{Folder, assert_says};

fn scenario(steps: &str) -> String {
    format!(
        "// The heading.\nScenario(\n    version: 1,\n    about: \"A test\",\n    target: \"x86_64\",\n    input: Ir(r#\"\n        \
         define i32 @main() {{\n          call void @srand(i32 1)\n          ret i32 3\n        }}\n        \
         declare void @srand(i32)\n    \"#),\n    steps: [\n        {steps}\n    ],\n)\n"
    )
}

#[test]
fn a_failure_shows_the_file_the_step_and_a_diff() {
    let failing = scenario("RunThrough(Lower),\n        Expect(CallSites([(callee: Indirect)])),");
    let folder = Folder::with(&[("bad.ron", &failing), ("good.ron", &scenario("Expect(Count(\"G_CALL\", 1))"))]);
    let diff = ["-    (callee: Indirect),", "+    (callee: Direct(\"srand\"), args: {0: \"edi\"}),"];
    let outcome = folder.clew("run .").assert().code(1);
    assert_says(&outcome, &["bad.ron:15:9: step 2", diff[0], diff[1], "1 passed, 1 failed"]);
}

#[test]
fn mistakes_in_a_scenario_are_named() {
    let sound = scenario("Expect(Lacks(\"G_TRAP\"))");
    for (text, phrase) in [
        (scenario("RunThrogh(Lower)"), "it.ron:14:9: there is no step `RunThrogh`; did you mean `RunThrough`?"),
        (scenario("Expect(Callsites([]))"), "did you mean `CallSites`?"),
        (scenario("Expect(CallSites([(calee: Indirect)]))"), "did you mean `callee`?"),
        (scenario("Run(\"fold_load\"), Expect(Lacks(\"x\"))"), "did you mean `fold_loads`?"),
        (scenario("Run(\"fold_loads\"), Expect(Lacks(\"x\"))"), "can't run before the `lower` stage has"),
        (scenario("Erase(Call(1)), Expect(Lacks(\"x\"))"), "Call(1) must name one instruction, and names 0"),
        (scenario("RunThrough(Encode), Erase(Call(0)), Expect(Lacks(\"x\"))"), "already been encoded"),
        (scenario("RunThrough(Lower), Expect(Error(message: \"\"))"), "gave no error"),
        (scenario("Expect(Contains(\"G_TRAP\"))"), "doesn't contain `G_TRAP`"),
        (scenario("RunThrough(Lower)"), "expects nothing"),
        (scenario("On([\"arm\"], Expect(Lacks(\"x\")))"), "`arm` is not among the scenario's targets"),
        (sound.replace("target:", "targets: [\"arm\"], target:"), "either `target` or `targets`"),
        (sound.replace("about", "abuot"), "did you mean `about`?"),
        (sound.replace("x86_64", "x86-64"), "did you mean `x86_64`?"),
        (sound.replace("version: 1", "version: 2, news: 0"), "this is version 2"),
        (sound.replace("ret i32 3", "ret i32 %x"), "an error that the scenario doesn't expect"),
    ] {
        assert_says(&Folder::with(&[("it.ron", &text)]).clew("run it.ron").assert().code(1), &[phrase]);
    }
}

#[test]
fn a_path_without_a_scenario_is_an_error() {
    let folder = Folder::with(&[("notes.txt", "")]);
    assert_says(&folder.clew("run .").assert().code(1), &["there is no scenario in ."]);
    assert_says(&folder.clew("run absent").assert().code(1), &["cannot read absent"]);
}

#[test]
fn blessing_rewrites_what_is_wrong_and_keeps_comments_and_line_ends() {
    let foreign = |text: String| format!("\u{feff}{}", text.trim_end().replace("    ", "\t").replace('\n', "\r\n"));
    let stale =
        "// Above.\n        Expect(Count(\"G_CALL\", /* Inside. */ 5)), // Beside.\n        Expect( Lacks(\"//\") ),";
    let fresh = stale
        .replace("Expect(Count(\"G_CALL\", /* Inside. */ 5))", "/* Inside. */\n        Expect(Count(\"G_CALL\", 1))");
    let folder = Folder::with(&[("it.ron", &foreign(scenario(stale)))]);
    assert_says(&folder.clew("run --bless it.ron").assert().success(), &["1 blessed"]);
    assert_eq!(String::from_utf8(folder.read("it.ron")).unwrap(), foreign(scenario(&fresh)));
    assert_says(&folder.clew("run it.ron").assert().success(), &["1 passed"]);
}

#[test]
fn blessing_splits_an_expectation_on_which_the_targets_differ() {
    let on_three = |steps| scenario(steps).replace("target: \"x86_64\"", r#"targets: ["x86_64", "arm", "mipsel"]"#);
    let stale = r#"On(["arm"], Erase(Call(0))), Expect(Count("G_CALL", 1)), Expect(Count("G_RETURN", 9))"#;
    let fresh = r#"On(["arm"], Erase(Call(0))), On(["x86_64", "mipsel"], Expect(Count("G_CALL", 1))),
        On(["arm"], Expect(Count("G_CALL", 0))), Expect(Count("G_RETURN", 1))"#;
    let folder = Folder::with(&[("it.ron", &on_three(stale))]);
    assert_says(&folder.clew("run it.ron").assert().code(1), &["step 3 on x86_64"]);
    assert_says(&folder.clew("run --bless it.ron").assert().success(), &["1 blessed"]);
    assert_eq!(String::from_utf8(folder.read("it.ron")).unwrap(), on_three(fresh));
    assert_says(&folder.clew("run it.ron").assert().success(), &["1 passed"]);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn running_code_checks_the_exit_status_or_says_which_tool_is_missing() {
    let (expected, unexpected) = (scenario("Expect(ExitStatus(3))"), scenario("Expect(Output(\"\"))"));
    let folder = Folder::with(&[("expected.ron", &expected), ("unexpected.ron", &unexpected)]);
    assert_says(&folder.clew("run expected.ron").assert().success(), &["1 passed"]);
    assert_says(&folder.clew("run unexpected.ron").assert().code(1), &["exited with status 3"]);
    let without_tools = folder.clew("run expected.ron").env("PATH", folder.0.path()).assert().success();
    assert_says(&without_tools, &["cc, which is not installed", "1 skipped"]);
}
