//! The shapes of function that make compilers slow.

use crate::writer::Writer;

/// How deep each nest of loops goes.
const LOOP_DEPTH: usize = 8;
/// One variable stays live throughout for each this many instructions, up to the second figure.
const LIVE_VARIABLES: (usize, usize) = (10, 4000);

/// A kind of generated function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One long block of calls.
    Calls,
    /// A chain of if-then-else.
    Diamonds,
    /// Deep nests of loops, one after another.
    Loops,
    /// One huge switch.
    Switch,
    /// One huge switch in a loop, whose cases end alike.
    Interpreter,
    /// Thousands of variables, all live through calls and branches.
    LiveVariables,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 6] =
        [Self::Calls, Self::Diamonds, Self::Loops, Self::Switch, Self::Interpreter, Self::LiveVariables];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        ["calls", "diamonds", "loops", "switch", "interpreter", "live_variables"][self as usize]
    }

    /// A module whose one function has this shape and about that many instructions.
    pub fn module(self, instructions: usize) -> String {
        let mut writer = Writer::default();
        let result = match self {
            Self::Calls => calls(&mut writer, instructions),
            Self::Diamonds => chain(&mut writer, instructions, diamond),
            Self::Loops => chain(&mut writer, instructions, |writer, value| nest(writer, value, LOOP_DEPTH)),
            Self::Switch => switch(&mut writer, instructions),
            Self::Interpreter => interpreter(&mut writer, instructions),
            Self::LiveVariables => live_variables(&mut writer, instructions),
        };
        writer.effect(format_args!("ret i64 {result}"));
        writer.finish()
    }
}

/// Repeats `link` on its own result, which one variable follows.
fn chain(writer: &mut Writer, instructions: usize, link: impl Fn(&mut Writer, &str) -> String) -> String {
    let (variable, mut value) = (writer.variable(), "%a".to_owned());
    while writer.instructions < instructions {
        value = link(writer, &value);
        writer.assign(variable, &value);
    }
    value
}

fn calls(writer: &mut Writer, instructions: usize) -> String {
    chain(writer, instructions, |writer, value| {
        let argument = writer.value(format!("add i64 %b, {}", writer.instructions));
        writer.value(format_args!("call i64 @step(i64 {value}, i64 {argument})"))
    })
}

fn diamond(writer: &mut Writer, value: &str) -> String {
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

fn nest(writer: &mut Writer, value: &str, depth: usize) -> String {
    if depth == 0 {
        let loaded = writer.value("load volatile i64, ptr %memory");
        return writer.value(format_args!("add i64 {value}, {loaded}"));
    }
    let [before, header, latch, exit] = [(); 4].map(|()| writer.label());
    let (next_count, next_sum) = (writer.reserve(), writer.reserve());
    for label in [&before, &header] {
        writer.effect(format_args!("br label %{label}"));
        writer.begin(label);
    }
    let count = writer.value(format_args!("phi i64 [0, %{before}], [{next_count}, %{latch}]"));
    let sum = writer.value(format_args!("phi i64 [{value}, %{before}], [{next_sum}, %{latch}]"));
    let counter = writer.variable();
    writer.assign(counter, &count);
    let inner = nest(writer, &sum, depth - 1);
    writer.effect(format_args!("br label %{latch}"));
    writer.begin(&latch);
    writer.define(&next_sum, format_args!("xor i64 {inner}, {count}"));
    writer.define(&next_count, format_args!("add i64 {count}, 1"));
    let goes_on = writer.value(format_args!("icmp slt i64 {next_count}, %b"));
    writer.effect(format_args!("br i1 {goes_on}, label %{header}, label %{exit}"));
    writer.begin(&exit);
    next_sum
}

fn switch(writer: &mut Writer, instructions: usize) -> String {
    let labels: Vec<String> = (0..instructions / 3).map(|_| writer.label()).collect();
    // Runs of neighbouring values with wide gaps between, so that both tables and searches are needed.
    let cases: String = labels
        .iter()
        .enumerate()
        .map(|(at, label)| format!("    i64 {}, label %{label}\n", at + at / 16 * 1000))
        .collect();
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

fn interpreter(writer: &mut Writer, instructions: usize) -> String {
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

fn live_variables(writer: &mut Writer, instructions: usize) -> String {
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
