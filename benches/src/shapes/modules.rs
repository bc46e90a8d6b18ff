//! Shapes of module, with a function or a global for each ten instructions.

use super::values::{arithmetic, call};
use super::writer::Writer;

const INSTRUCTIONS_PER_ITEM: usize = 10;

/// Each function calls the one before it.
pub(super) fn functions(writer: &mut Writer, instructions: usize) -> String {
    let mut value = call(writer, "%a");
    for number in 1..instructions / INSTRUCTIONS_PER_ITEM {
        writer.effect(format_args!("ret i64 {value}"));
        let previous = writer.begin_function(format!("function{number}"));
        let variable = writer.variable();
        let computed = arithmetic(writer, "%a");
        writer.assign(variable, &computed);
        let called = call(writer, &computed);
        value = writer.value(format_args!("call i64 @{previous}(i64 {called}, i64 %b, ptr %memory)"));
    }
    value
}

/// Each global points to the one before it, and the function reads them all.
pub(super) fn globals(writer: &mut Writer, instructions: usize) -> String {
    let (mut value, mut previous) = ("%a".to_owned(), "null".to_owned());
    for number in 0..instructions / INSTRUCTIONS_PER_ITEM {
        let name = format!("global{number}");
        writer.described_global(&name, format_args!("{{ i64, ptr }} {{ i64 {number}, ptr {previous} }}"));
        previous = format!("@{name}");
        let loaded = writer.value(format_args!("load i64, ptr {previous}"));
        value = writer.value(format_args!("add i64 {value}, {loaded}"));
    }
    value
}
