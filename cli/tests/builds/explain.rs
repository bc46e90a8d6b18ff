//! `clew explain`, asked about a source as its author would ask.

use crate::{Project, assert_in_order};

fn project() -> Project {
    Project::with(&[("src/table.cpp", include_str!("inputs/overloads.cpp"))])
}

#[test]
#[ignore = "needs clang"]
fn a_line_gives_its_variables_and_its_calls() {
    let project = project();
    let at = |question: &str| project.succeed(&format!("clew explain src/table.cpp {question} -- -O1 2>&1"));
    let answer = at("--line 12");
    assert_in_order(
        &answer,
        &["Table::find(int) const", "table.cpp:12 is at", "\nkey ", "\ntotal ", "call of report(long)"],
    );
    assert!(!answer.contains("\nrow ") && !answer.contains("inlined at"), "{answer}");
    assert_eq!(at("--line table.cpp:12"), answer);
    let narrow = at("--line 12 --variable total");
    assert!(narrow.contains("\ntotal ") && !narrow.contains("\nkey "), "{narrow}");
    assert_in_order(&at("--line 10"), &["line 10 has no code; the next that has is line 11", "\nrow "]);
    for (question, message) in [
        ("--line 99", "no code at or after line 99"),
        ("--line able.cpp:12", "able.cpp has no code"),
        ("--variable totl", "no variable `totl` in scope; the nearest are `total`"),
    ] {
        assert_in_order(&project.messages(&format!("clew explain src/table.cpp {question} -- -O1"), 1), &[message]);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_signature_picks_an_overload_and_inlined_variables_are_folded() {
    let project = project();
    let of = |name: &str| project.succeed(&format!("clew explain src/table.cpp -f {name} -- -O2"));
    assert_in_order(&of("find"), &["Table::find(int) const", "Table::find(char const*) const"]);
    for name in ["'find(const char *)'", "'Table::find(char const*) const'"] {
        assert!(of(name).starts_with("Table::find(char const*) const"), "{name}");
    }
    let (folded, whole) = (of("'find(int)'"), of("'find(int)' --inlined"));
    assert!(folded.ends_with("--inlined lists them\n") && !folded.contains("inlined at"), "{folded}");
    assert_in_order(&whole, &["\ntotal ", "inlined at line 11"]);
    let unknown = project.messages("clew explain src/table.cpp -f 'find(double)'", 1);
    assert_in_order(&unknown, &["the nearest are", "`Table::find(int) const`"]);
}

#[test]
#[ignore = "needs clang"]
fn the_page_has_the_source_as_text() {
    let project = project();
    let page = project.succeed("clew explain src/table.cpp --line 11 -o - -- -O1");
    assert_in_order(&page, &["<h1>Table::find(int) const", "row &lt; key;  // &lt;script&gt;", "report(long)"]);
    assert_in_order(&page, &["<dt>promote_frame_objects</dt>"]);
    assert!(!page.contains("<script"));
}
