//! A profiler in three systems. It counts how often each call is made, in a table that the program prints as it ends.
//!
//! Run it with `cargo run -p clew-systems --example count_calls`. It needs `cc`. docs/systems.md explains the parts.

use std::error::Error;
use std::process::Command;

use clew_systems::engine::bevy_ecs::{self, prelude::*};
use clew_systems::engine::{
    CallSiteInfo, Edit, Operand, Placement, SectionAccess, Sections, Signature, Symbol, SystemEntry,
};
use clew_systems::{Compiler, Names, Options, Source, Stage};

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/count_calls/runtime.c");

/// This function's rows of the table. Each function starts with none.
#[derive(Resource, Clone, Default)]
struct Table {
    rows: Vec<Row>,
}

#[derive(Clone)]
struct Row {
    /// What the code calls the row.
    symbol: Symbol,
    callee: String,
    /// Whether the compiler made the call, which the source doesn't show.
    is_implicit: bool,
    was_merged: bool,
}

/// Marks a call with the index of its row. Since it is `Clone`, a copy that a later system makes has it too.
#[derive(Component, Clone)]
struct Counted {
    row: usize,
}

/// Puts `count_call(&row)` before each call.
fn count_calls(
    mut function: Edit,
    added: Query<(), Added<CallSiteInfo>>,
    names: Res<Names>,
    mut table: ResMut<Table>,
    mut commands: Commands,
) {
    let hook = Operand::symbol(names.declare(&mut function, "count_call"));
    let signature = Signature::new(&[names.pointer_type()], &[]);
    // A query promises no order, so the function says which call comes first.
    for call in function.calls().collect::<Vec<_>>() {
        let row = table.rows.len();
        let symbol = function.declare_symbol(format!("call_counts.row.{row}"));
        let callee = function.call_site(call).and_then(|info| info.callee);
        let callee = callee.map_or("a pointer".to_owned(), |callee| names.symbol(&function, callee));
        table.rows.push(Row { symbol, callee, is_implicit: added.contains(call), was_merged: false });
        function.before(call).call(hook, &signature, &[Operand::symbol(symbol)]);
        commands.entity(call).insert(Counted { row });
    }
}

/// Notes that a call has gone, as one of two does when their blocks end alike.
fn note_merging(removal: On<Remove<Counted>>, counted: Query<&Counted>, mut table: ResMut<Table>) {
    if let Ok(call) = counted.get(removal.entity) {
        table.rows[call.row].was_merged = true;
    }
}

/// Writes a `struct row` of runtime.c for each call, with its description in a section of strings.
fn write_table(
    mut function: Edit,
    counted: Query<&Counted>,
    placement: Res<Placement>,
    names: Res<Names>,
    table: Res<Table>,
    mut sections: ResMut<Sections>,
) {
    let mut offsets = vec![None; table.rows.len()];
    for placed in &placement.instructions {
        if let Ok(call) = counted.get(placed.entity) {
            offsets[call.row].get_or_insert(placed.start);
        }
    }
    let caller = names.symbol(&function, names.own_symbol());
    for (index, (row, offset)) in table.rows.iter().zip(offsets).enumerate() {
        let implicit = if row.is_implicit { ", implicitly" } else { "" };
        let merged = if row.was_merged { ", merged with another call" } else { "" };
        let text = format!("{caller} calls {}{implicit}{merged}\0", row.callee);
        let description = function.declare_symbol(format!("call_counts.text.{index}"));
        sections.add("call_descriptions", SectionAccess::ReadOnly, 1).define(description).bytes(text.as_bytes());

        let piece = sections.add("call_counts", SectionAccess::Writable, 8);
        piece.define(row.symbol).bytes(&0u64.to_le_bytes()).pointer(description, 0);
        // A call with no code of its own is put down to the start of its function.
        piece.code_pointer(offset.unwrap_or(0));
    }
}

fn profiling_compiler() -> Compiler {
    let mut compiler = Compiler::new(Options::default());
    compiler.insert_resource(Table::default());
    compiler.add_observer(note_merging);
    // Legalising makes library calls of what the machine can't do, and those count too.
    compiler.add_system(SystemEntry::new(Stage::Lower, "count_calls", count_calls).after("legalise"));
    let has_rows = |table: Res<Table>| !table.rows.is_empty();
    compiler.add_system(SystemEntry::new(Stage::Collect, "write_table", write_table).run_if(has_rows));
    compiler
}

fn source() -> Source {
    Source::new("collatz.ll", include_str!("collatz.ll"))
}

/// Compiles the program, links it with the runtime, and gives what it prints.
fn run() -> Result<String, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let object = folder.path().join("collatz.o");
    let program = folder.path().join("program");
    std::fs::write(&object, profiling_compiler().compile(&source())?.bytes)?;
    if !Command::new("cc").arg(RUNTIME).arg(&object).arg("-o").arg(&program).status()?.success() {
        return Err("linking failed".into());
    }
    Ok(String::from_utf8(Command::new(&program).output()?.stdout)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    run().map(|output| print!("{output}"))
}

#[test]
fn the_program_prints_how_often_each_call_was_made() {
    let output = run().unwrap();
    let rows: Vec<&str> = output.lines().map(|line| line.split(" (at ").next().unwrap().trim()).collect();
    // The sequence from 27 halves 70 times and triples 41 times.
    let expected = [
        "odd",
        "70  halve calls __udivti3, implicitly",
        "1  report calls puts, merged with another call",
        "0  report calls puts",
        "70  main calls halve",
        "41  main calls triple",
        "1  main calls report",
    ];
    assert_eq!(rows, expected);
}
