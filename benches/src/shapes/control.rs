//! Shapes that stress the control-flow graph.

use super::writer::Writer;

/// The instructions of one level of a nest of loops.
const LEVEL_SIZE: usize = 9;

pub(super) fn diamond(writer: &mut Writer, value: &str) -> String {
    let [left, right, join] = [(); 3].map(|()| writer.label());
    let is_less = writer.value(format_args!("icmp slt i64 {value}, %b"));
    writer.effect(format_args!("br i1 {is_less}, label %{left}, label %{right}"));
    writer.begin(&left);
    let called = writer.value(format_args!("call i64 @step(i64 {value}, i64 %a)"));
    writer.effect(format_args!("br label %{join}"));
    writer.begin(&right);
    let mixed = writer.value(format!("xor i64 {value}, {}", writer.instructions));
    writer.effect(format_args!("br label %{join}"));
    writer.begin(&join);
    writer.value(format_args!("phi i64 [{called}, %{left}], [{mixed}, %{right}]"))
}

/// The start of a loop, which waits for its end.
struct OpenLoop {
    header: String,
    latch: String,
    count: String,
    next_count: String,
    next_sum: String,
}

pub(super) fn nest(writer: &mut Writer, value: &str, depth: usize) -> String {
    let (mut open, mut sum) = (Vec::new(), value.to_owned());
    for _ in 0..depth {
        let [before, header, latch] = [(); 3].map(|()| writer.label());
        let (next_count, next_sum) = (writer.reserve(), writer.reserve());
        writer.go_on_in(&before);
        writer.go_on_in(&header);
        let count = writer.value(format_args!("phi i64 [0, %{before}], [{next_count}, %{latch}]"));
        sum = writer.value(format_args!("phi i64 [{sum}, %{before}], [{next_sum}, %{latch}]"));
        let counter = writer.variable();
        writer.assign(counter, &count);
        open.push(OpenLoop { header, latch, count, next_count, next_sum });
    }
    let loaded = writer.value("load volatile i64, ptr %memory");
    sum = writer.value(format_args!("add i64 {sum}, {loaded}"));
    for OpenLoop { header, latch, count, next_count, next_sum } in open.into_iter().rev() {
        let exit = writer.label();
        writer.go_on_in(&latch);
        writer.define(&next_sum, format_args!("xor i64 {sum}, {count}"));
        writer.define(&next_count, format_args!("add i64 {count}, 1"));
        let goes_on = writer.value(format_args!("icmp slt i64 {next_count}, %b"));
        writer.effect(format_args!("br i1 {goes_on}, label %{header}, label %{exit}"));
        writer.begin(&exit);
        sum = next_sum;
    }
    sum
}

pub(super) fn deep_nest(writer: &mut Writer, instructions: usize) -> String {
    nest(writer, "%a", instructions / LEVEL_SIZE)
}

/// `key_of` gives each case its value.
pub(super) fn switch(writer: &mut Writer, instructions: usize, key_of: fn(usize) -> usize) -> String {
    let labels: Vec<String> = (0..instructions / 3).map(|_| writer.label()).collect();
    let cases: String =
        labels.iter().enumerate().map(|(at, label)| format!("    i64 {}, label %{label}\n", key_of(at))).collect();
    writer.effect(format_args!("switch i64 %a, label %join [\n{cases}  ]"));
    let (variable, mut incoming) = (writer.variable(), "[0, %entry]".to_owned());
    for (position, label) in labels.iter().enumerate() {
        writer.begin(label);
        let scaled = writer.value(format_args!("mul i64 %b, {}", position + 2));
        writer.assign(variable, &scaled);
        let called = writer.value(format_args!("call i64 @step(i64 {scaled}, i64 {position})"));
        writer.effect("br label %join");
        incoming += &format!(", [{called}, %{label}]");
    }
    writer.begin("join");
    let result = writer.value(format_args!("phi i64 {incoming}"));
    writer.value(format_args!("add i64 {result}, %b"))
}

pub(super) fn interpreter(writer: &mut Writer, instructions: usize) -> String {
    let labels: Vec<String> = (0..instructions / 5).map(|_| writer.label()).collect();
    let cases: String = labels.iter().zip(0..).map(|(label, key)| format!("    i64 {key}, label %{label}\n")).collect();
    writer.effect("br label %fetch");
    writer.begin("fetch");
    let operation = writer.value("load volatile i64, ptr %memory");
    writer.effect(format_args!("switch i64 {operation}, label %halt [\n{cases}  ]"));
    for (position, label) in labels.iter().enumerate() {
        writer.begin(label);
        writer.effect(format_args!("store volatile i64 {position}, ptr %memory"));
        let first = writer.value("call i64 @step(i64 %a, i64 %b)");
        let variable = writer.variable();
        writer.assign(variable, &first);
        let second = writer.value(format_args!("call i64 @step(i64 {first}, i64 %b)"));
        writer.effect(format_args!("store volatile i64 {second}, ptr %memory"));
        writer.effect("br label %fetch");
    }
    writer.begin("halt");
    operation
}

/// As clang has it: every handler jumps to one block, which has the `indirectbr`.
pub(super) fn computed_goto(writer: &mut Writer, instructions: usize) -> String {
    let labels: Vec<String> = (0..instructions / 6).map(|_| writer.label()).collect();
    let addresses: Vec<String> = labels.iter().map(|label| format!("ptr blockaddress(@generated, %{label})")).collect();
    writer.global(format_args!("@handlers = constant [{} x ptr] [{}]", labels.len(), addresses.join(", ")));
    let (variable, total) = (writer.variable(), writer.reserve());
    let (mut totals, mut targets) = ("[%a, %entry]".to_owned(), "[%memory, %entry]".to_owned());
    writer.effect("br label %dispatch");
    for (position, label) in labels.iter().enumerate() {
        writer.begin(label);
        let sum = writer.value(format_args!("add i64 {total}, {position}"));
        writer.assign(variable, &sum);
        let operation = writer.value(format_args!("call i64 @step(i64 {sum}, i64 %b)"));
        writer.effect(format_args!("store volatile i64 {operation}, ptr %memory"));
        let entry = writer.value(format_args!("getelementptr ptr, ptr @handlers, i64 {operation}"));
        let target = writer.value(format_args!("load ptr, ptr {entry}"));
        writer.effect("br label %dispatch");
        totals += &format!(", [{sum}, %{label}]");
        targets += &format!(", [{target}, %{label}]");
    }
    writer.begin("dispatch");
    writer.define(&total, format_args!("phi i64 {totals}"));
    let target = writer.value(format_args!("phi ptr {targets}"));
    writer.effect(format_args!("indirectbr ptr {target}, [label %{}]", labels.join(", label %")));
    writer.begin("halt");
    "%a".to_owned()
}

/// Each call has a landing pad of its own, which goes on to the clean-up of the call before, as destructors do.
pub(super) fn landing_pads(writer: &mut Writer, instructions: usize) -> String {
    writer.global("declare i32 @__gxx_personality_v0(...)");
    writer.attributes = "personality ptr @__gxx_personality_v0";
    let (variable, mut value, mut pads) = (writer.variable(), "%a".to_owned(), Vec::new());
    for _ in 0..instructions / 6 {
        let [normal, pad, clean_up] = [(); 3].map(|()| writer.label());
        value =
            writer.value(format_args!("invoke i64 @step(i64 {value}, i64 %b) to label %{normal} unwind label %{pad}"));
        writer.begin(&normal);
        writer.assign(variable, &value);
        pads.push((pad, clean_up));
    }
    writer.effect("br label %done");
    let mut from_later = String::new();
    for (position, (pad, clean_up)) in pads.iter().enumerate().rev() {
        if !from_later.is_empty() {
            writer.effect(format_args!("br label %{clean_up}"));
        }
        writer.begin(pad);
        let caught = writer.value("landingpad { ptr, i32 } cleanup");
        writer.go_on_in(clean_up);
        let exception = writer.value(format_args!("phi {{ ptr, i32 }} [{caught}, %{pad}]{from_later}"));
        writer.value(format_args!("call i64 @step(i64 {position}, i64 %b)"));
        from_later = format!(", [{exception}, %{clean_up}]");
        if position == 0 {
            writer.effect(format_args!("resume {{ ptr, i32 }} {exception}"));
        }
    }
    writer.begin("done");
    value
}
