//! Printing MIR, and reading it back.

use clew_systems::{Compiler, Emit, Error, Level, Options, Source, Stage};

use crate::{Folder, VARIED, assert_says};

const TRIPLES: [&str; 4] = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "mipsel-linux-gnu"];

fn compile(name: &str, text: &[u8], level: Level, stop_after: Option<Stage>) -> Result<Vec<u8>, Error> {
    compile_for(TRIPLES[0], name, text, level, stop_after)
}

fn compile_for(
    triple: &str,
    name: &str,
    text: &[u8],
    level: Level,
    stop_after: Option<Stage>,
) -> Result<Vec<u8>, Error> {
    let mut options = Options::default();
    (options.level, options.stop_after, options.verify) = (level, stop_after, true);
    options.target = Some(triple.to_owned());
    options.emit = if stop_after.is_some() { Emit::Mir } else { Emit::Object };
    Compiler::new(options).compile(&Source::new(name, text)).map(|output| output.bytes)
}

fn varied_after(stage: Stage, level: Level) -> String {
    String::from_utf8(compile("in.ll", VARIED.as_bytes(), level, Some(stage)).unwrap()).unwrap()
}

#[test]
fn resuming_after_any_stage_gives_the_same_text_and_the_same_object() {
    for (triple, level) in TRIPLES.into_iter().flat_map(|triple| [(triple, Level::O0), (triple, Level::O2)]) {
        let compile = |name, text: &str, stop| compile_for(triple, name, text.as_bytes(), level, stop);
        let object = compile("in.ll", VARIED, None).unwrap();
        for stage in Stage::ALL.into_iter().filter(|&stage| stage <= Stage::Finish) {
            let mir = String::from_utf8(compile("in.ll", VARIED, Some(stage)).unwrap()).unwrap();
            let resume = |stop| compile("in.mir", &mir, stop).unwrap_or_else(|it| panic!("{it}\n{mir}"));
            let reprinted = String::from_utf8(resume(Some(stage))).unwrap();
            assert_eq!(reprinted.lines().zip(mir.lines()).find(|(new, old)| new != old), None, "after {stage}");
            assert_eq!(reprinted.len(), mir.len());
            assert!(resume(None) == object, "another object after {stage} at {level:?} on {triple}");
        }
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let mir = varied_after(Stage::Allocate, Level::O2);
    let object = compile("in.mir", mir.as_bytes(), Level::O2, None).unwrap();
    let foreign = format!("\u{feff}{}", mir.trim_end_matches("\n...\n").replace("  ", "\t").replace('\n', "\r\n"));
    assert!(compile("<stdin>", foreign.as_bytes(), Level::O2, None).unwrap() == object);
}

#[test]
fn the_stated_stage_can_be_neither_contradicted_nor_undone() {
    let folder = Folder::with(&[("in.mir", &varied_after(Stage::Select, Level::O2))]);
    folder.clew("compile in.mir --start-after select").assert().success();
    assert_says(&folder.clew("compile in.mir --start-after lower").assert().code(1), &["in.mir:", "through `select`"]);
    assert_says(&folder.clew("compile in.mir --stop-after lower").assert().code(1), &["can't stop after `lower`"]);
}

#[test]
fn bad_mir_is_an_error_at_its_line() {
    let cycle = "debugValueSubstitutions: [ { srcinst: 1, srcop: 0, dstinst: 2, dstop: 0 }, \
                 { srcinst: 2, srcop: 0, dstinst: 1, dstop: 0 } ]";
    let (keys, first, second) = (3, 6, 7);
    for (stage, key, lines, line, message) in [
        ("finish", "", ["$eax = ADD32rr $eax", ""], first, "ADD32rr takes 2 inputs, not 1"),
        ("finish", "", ["$eax = ADD32rr $eax, 4", ""], first, "takes a register as input 1"),
        ("finish", "", ["$eax = ADD32rr $ecx, $edx", ""], first, "the register of its first result"),
        ("finish", "", ["$eax = MOV32ri $ecx", ""], first, "takes a constant as input 0"),
        ("finish", "", ["%0:i32 = MOV32ri 1", ""], first, "there are only registers"),
        ("finish", "", ["$eex = MOV32ri 1", ""], first, "no register `$eex`"),
        ("finish", "", ["G_TRAP", ""], first, "can't remain after `finish`"),
        ("finish", "", ["JMP_1 %bb.7", ""], first, "no such block"),
        ("finish", "", ["CALL64pcrel32 @absent", ""], first, "no global `@absent`"),
        ("finish", "", ["DBG_VALUE $eax, $noreg, !4, !DIExpression()", ""], first, "no such metadata"),
        ("finish", "", ["$eax = MOV32ri 1, debug-instr-number 1"; 2], second, "two instructions have the number 1"),
        ("finish", "", ["CFI_INSTRUCTION offset $rbx, -3", ""], first, "can't hold this register or offset"),
        ("select", "", ["%0:i64($rdi) = RET64", ""], first, "can't define a value"),
        ("select", "", ["%0:i64($rip) = LIVE_IN", ""], first, "a register that can't hold one"),
        ("lower", "", ["%0:i32 = G_LOAD i128 0, $noreg, 1, 0", ""], first, "can't remain after `lower`"),
        ("finish", cycle, ["RET64", ""], keys, "form a cycle"),
        ("finish", "stack: [ { id: 0, alignment: 3 } ]", ["RET64", ""], keys, "a power of two"),
        ("finish", "callSites: [ { bb: 0 ] }", ["RET64", ""], keys, "expected `,` or `}`"),
        ("load", "", ["%0:i32 = G_ADD i32 %1, 1", ""], first, "reads %1, which nothing defines"),
        ("load", "", ["%0:i32 = G_CONSTANT i32 1"; 2], first, "%0 is defined twice"),
        ("load", "", ["%0 = G_CONSTANT i32 1", ""], first, "without a type"),
        ("load", "", ["%0:i1 = G_ICMP i32 1, 2, 3", ""], first, "takes a condition as input 0"),
    ] {
        let text = format!("name: f\nstage: {stage}\n{key}\nbody: |\n  bb.0:\n    {}\n    {}\n", lines[0], lines[1]);
        let error = compile("in.mir", text.as_bytes(), Level::O2, None).expect_err(&text);
        assert!(error.message().contains(message) && !error.is_internal(), "{error}\n{text}");
        assert_eq!(error.position().map(|position| position.1), Some(line), "{error}\n{text}");
    }
}

#[test]
fn damaged_mir_is_never_a_fault_of_clew() {
    for stage in [Stage::Load, Stage::Select, Stage::Finish] {
        let mir = varied_after(stage, Level::O2);
        compile("in.mir", mir.as_bytes(), Level::O2, None).unwrap();
        let first_function = mir.find("\n---\n").unwrap();
        for at in (first_function..mir.len()).step_by(197) {
            let line_end = at + mir[at..].find('\n').unwrap();
            for damaged in [mir[..at].to_owned(), [&mir[..at], &mir[line_end..]].concat()] {
                if let Err(error) = compile("in.mir", damaged.as_bytes(), Level::O2, None) {
                    assert!(!error.is_internal() && error.position().is_some(), "{error}");
                }
            }
        }
    }
}
