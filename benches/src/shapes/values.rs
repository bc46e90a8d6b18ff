//! Shapes that stress what is known of values, and where they are.

use super::control::diamond;
use super::writer::Writer;

/// One variable stays live throughout for each this many instructions, up to the second figure.
const LIVE_VARIABLES: (usize, usize) = (10, 4000);
/// How deep each nest of inlined calls goes.
const INLINING_DEPTH: usize = 8;

pub(super) fn arithmetic(writer: &mut Writer, value: &str) -> String {
    let address = writer.value(format!("getelementptr i64, ptr %memory, i64 {}", writer.instructions));
    let loaded = writer.value(format_args!("load i64, ptr {address}"));
    let product = writer.value(format_args!("mul i64 {value}, {loaded}"));
    let shifted = writer.value(format_args!("lshr i64 {product}, 7"));
    let mixed = writer.value(format_args!("xor i64 {shifted}, {value}"));
    writer.effect(format_args!("store i64 {mixed}, ptr {address}"));
    mixed
}

pub(super) fn call(writer: &mut Writer, value: &str) -> String {
    let argument = writer.value(format!("add i64 %b, {}", writer.instructions));
    writer.value(format_args!("call i64 @step(i64 {value}, i64 {argument})"))
}

pub(super) fn live_variables(writer: &mut Writer, instructions: usize) -> String {
    let count = (instructions / LIVE_VARIABLES.0).clamp(1, LIVE_VARIABLES.1);
    let mut live: Vec<(usize, String)> =
        (0..count).map(|_| (writer.variable(), writer.value("load volatile i64, ptr %memory"))).collect();
    live.iter().for_each(|(variable, value)| writer.assign(*variable, value));
    for round in 0.. {
        if writer.instructions + count >= instructions {
            break;
        }
        let (at, other) = (round % count, (round * 7 + 1) % count);
        let sum = writer.value(format_args!("add i64 {}, {}", live[at].1, live[other].1));
        live[at].1 = if round % 4 == 0 { diamond(writer, &sum) } else { sum };
        writer.assign(live[at].0, &live[at].1);
    }
    live.iter().fold("%a".to_owned(), |total, (_, value)| writer.value(format_args!("xor i64 {total}, {value}")))
}

/// Each phi takes its neighbour's value round the loop, so that the edge has one long cycle of moves.
pub(super) fn phis(writer: &mut Writer, instructions: usize) -> String {
    let first: Vec<String> = (0..instructions / 3).map(|_| writer.value("load volatile i64, ptr %memory")).collect();
    let phis: Vec<String> = first.iter().map(|_| writer.reserve()).collect();
    writer.go_on_in("again");
    for ((phi, first), neighbour) in phis.iter().zip(&first).zip(phis.iter().cycle().skip(1)) {
        writer.define(phi, format_args!("phi i64 [{first}, %entry], [{neighbour}, %again]"));
    }
    for phi in &phis {
        let variable = writer.variable();
        writer.assign(variable, phi);
    }
    let outcome = writer.value(format_args!("call i64 @step(i64 {}, i64 %b)", phis[0]));
    let goes_on = writer.value(format_args!("icmp ne i64 {outcome}, 0"));
    writer.effect(format_args!("br i1 {goes_on}, label %again, label %done"));
    writer.begin("done");
    phis.iter().fold(outcome, |total, phi| writer.value(format_args!("xor i64 {total}, {phi}")))
}

/// Each statepoint records two numbers, and may move an object that is read afterwards.
pub(super) fn statepoints(writer: &mut Writer, instructions: usize) -> String {
    const STATEPOINT: &str = "@llvm.experimental.gc.statepoint.p0";
    const RELOCATE: &str = "ptr addrspace(1) @llvm.experimental.gc.relocate.p1";
    writer.global(format_args!("declare token {STATEPOINT}(i64, i32, ptr, i32, i32, ...)"));
    writer.global(format_args!("declare {RELOCATE}(token, i32, i32)\ndeclare void @poll()"));
    writer.attributes = r#"gc "statepoint-example""#;
    let (variable, mut value) = (writer.variable(), "%a".to_owned());
    let mut object = writer.value("load ptr addrspace(1), ptr %memory");
    while writer.instructions < instructions {
        let token = writer.value(format!(
            r#"call token (i64, i32, ptr, i32, i32, ...) {STATEPOINT}(i64 {}, i32 0, ptr elementtype(void ()) @poll, i32 0, i32 0, i32 0, i32 0) ["deopt"(i64 {value}, i64 %b), "gc-live"(ptr addrspace(1) {object})]"#,
            writer.instructions
        ));
        object = writer.value(format_args!("call {RELOCATE}(token {token}, i32 0, i32 0)"));
        let field = writer.value(format_args!("load i64, ptr addrspace(1) {object}"));
        value = writer.value(format_args!("add i64 {value}, {field}"));
        writer.assign(variable, &value);
    }
    value
}

/// A nest of inlined calls, each with a variable and with code both before and after the next.
pub(super) fn inlined_calls(writer: &mut Writer, value: &str) -> String {
    let mut value = value.to_owned();
    for _ in 0..INLINING_DEPTH {
        let parameter = writer.enter_inlined_call();
        writer.assign(parameter, &value);
        value = call(writer, &value);
    }
    for _ in 0..INLINING_DEPTH {
        value = writer.value(format_args!("xor i64 {value}, %b"));
        writer.leave_inlined_call();
    }
    value
}
