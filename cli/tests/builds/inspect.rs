//! `clew inspect`.

use std::fs;

use clew_systems::inspect::Binary;
use serde_json::{Value, json};

use crate::call_graph::GRAPH;
use crate::support::{Target, Workshop, on_each_target};
use crate::{Project, assert_in_order};

const CALLS: &str = include_str!("inputs/calls.ll");
const ODD_NAME: &str = "odd \"name\"\\\n";

on_each_target!(call_sites_read_the_same_before_and_after_linking, damage_never_causes_a_panic);

fn call_sites_read_the_same_before_and_after_linking(target: &Target) {
    let workshop = Workshop::new(target);
    for version in ["i32 4}", "i32 5}"] {
        let object =
            workshop.compile(&workshop.write("calls.ll", CALLS.replace("i32 5}", version)), &["--function-sections"]);
        let [sites, linked] = [workshop.link(&[&object]), object]
            .map(|file| Binary::parse(&fs::read(file).unwrap()).unwrap().call_sites().unwrap());
        assert_eq!(sites, linked);
        let calls: Vec<_> = sites.iter().map(|site| (&*site.caller, site.callee.as_deref().unwrap())).collect();
        assert_eq!(calls, [("main", "take"), ("main", "odd"), (ODD_NAME, "take")]);
        let values: Vec<_> = sites[0].arguments.iter().map(|argument| &argument.value).collect();
        assert_eq!(values, ["7", "&counter"]);
    }
}

fn damage_never_causes_a_panic(target: &Target) {
    let workshop = Workshop::new(target);
    let whole = fs::read(workshop.compile(&workshop.write("calls.ll", CALLS), &["--call-graph-section"])).unwrap();
    let is_readable = |bytes: &[u8]| {
        Binary::parse(bytes).is_ok_and(|it| it.call_sites().is_ok() & it.stack_maps().is_ok() & it.call_graph().is_ok())
    };
    assert!(is_readable(&whole));
    (0..whole.len()).for_each(|length| assert!(!is_readable(&whole[..length]), "{length} bytes"));
    for at in 0..whole.len() {
        for byte in [0xff, whole[at] ^ 1] {
            is_readable(&[&whole[..at], &[byte], &whole[at + 1..]].concat());
        }
    }
}

#[test]
fn each_format_shows_the_graph_and_escapes_names() {
    let project = Project::with(&[("graph.ll", GRAPH), ("calls.ll", CALLS)]);
    project.succeed("clew compile graph.ll calls.ll --call-graph-section --out-dir .");
    let text = project.succeed("clew inspect graph.o --call-graph");
    assert_in_order(
        &text,
        &["dispatch: ", "  calls only_called\n", "  calls type 0xb23cfe0c3eb850a1: in_data, in_code, shared\n"],
    );
    let dot = project.succeed("clew inspect graph.o --call-graph --format dot");
    assert_in_order(
        &dot,
        &["digraph {", "\"dispatch\" -> \"memcpy\";", "\"dispatch\" -> \"in_data\" [style=dashed];", "}\n"],
    );

    assert_in_order(
        &project.succeed("clew inspect calls.o"),
        &["main+0x", ": call take(", " = 7, ", "calls odd \"name\"\\\\n\n"],
    );
    assert_in_order(
        &project.succeed("clew inspect calls.o --format dot"),
        &["&amp;counter", r#""main" -> "odd \"name\"\\\\n";"#],
    );
    let all: Value = serde_json::from_str(&project.succeed("clew inspect calls.o --format json")).unwrap();
    assert_eq!(all["call_graph"][0]["direct_callees"], json!(["take", ODD_NAME]));
    assert_eq!((&all["call_sites"][2]["caller"], &all["stack_maps"]), (&json!(ODD_NAME), &json!([])));
}

#[test]
fn other_files_get_a_clear_message() {
    let project = Project::with(&[("graph.ll", GRAPH), ("empty", "")]);
    project.succeed("clew compile graph.ll && head -c 200 graph.o > cut.o");
    for (file, status, phrase) in [
        ("graph.ll", 1, "graph.ll: not an ELF"),
        ("empty", 1, "empty: not an ELF"),
        ("cut.o", 1, "cut.o: the ELF file is truncated or damaged"),
        ("absent.o", 1, "cannot read absent.o"),
        ("graph.o", 0, "graph.o has no call graph"),
    ] {
        assert_in_order(&project.messages(&format!("clew inspect {file} --call-graph"), status), &[phrase]);
    }
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn llvms_files_of_each_class_are_read() {
    let source = "void sink(int, int); int other(void);
        __attribute__((noinline)) static void pass(int x) { sink(x + 3, 5); other(); }
        void start(int x) { other(); pass(x); other(); }";
    let project = Project::with(&[("calls.c", source)]);
    for (triple, register) in [
        ("x86_64-linux-gnu", "rdi"),
        ("aarch64-linux-gnu", "x0"),
        ("armv7-linux-gnueabihf", "r0"),
        ("thumbv7-linux-gnueabihf", "r0"),
        ("mipsel-linux-gnu", "$4"),
    ] {
        for debug in ["-gdwarf-4", "-gdwarf-5"] {
            let flags = "-O2 -fno-pic -ffunction-sections -fexperimental-call-graph-section";
            project.succeed(&format!("clang-22 --target={triple} {debug} {flags} -c calls.c"));
            let argument = format!("call pass({register} = ");
            let shown = project.succeed("clew inspect calls.o");
            assert_in_order(
                &shown,
                &["start+0x", &argument, "pass+0x", "call sink(", "start: ", "calls pass", "pass:\n  calls sink"],
            );
            let linked =
                project.succeed("ld.lld-22 calls.o -e start --unresolved-symbols=ignore-all && clew inspect a.out");
            assert_eq!(linked.split("\n\n").next(), shown.split("\n\n").next());
            assert_in_order(&linked, &["start: ", "calls <external>", "calls pass"]);
        }
    }
}
