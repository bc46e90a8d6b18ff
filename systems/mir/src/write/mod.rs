//! Prints MIR: the IR module, then one YAML document for each function. docs/mir.md describes the format.
//!
//! Everything that the engine knows of a function is printed, so that reading it back and going on gives the same
//! object. Structs are taken apart field by field here so that a new field can't be forgotten.

use clew_machine::Definition;
use clew_machine::spelling::quoted_name;
/// Appends formatted text to a `String`, which can't fail.
macro_rules! put {
    ($text:expr, $($format:tt)+) => {{
        _ = std::fmt::Write::write_fmt($text, format_args!($($format)+));
    }};
}

mod body;
mod debug;
mod operands;
mod tables;

use std::ops::Range;

pub(crate) use body::{flag_name, named_callee, printed_position};
use clew_engine::{Block, Entity, Function, Stage, Value};
use clew_machine::{Subtarget, TargetModule};
pub(crate) use debug::OPERATOR_NAMES;
pub(crate) use tables::unstated_preserved;

/// A MIR file: the IR in `text`, then the functions' documents.
pub fn module_text(module: &TargetModule, text: Range<usize>, functions: &[String]) -> Vec<u8> {
    let ir = &module.source.text()[text];
    let ir = ir.strip_prefix("\u{feff}".as_bytes()).unwrap_or(ir).trim_ascii_end();
    let ir = ir.strip_prefix(b"\n").unwrap_or(ir);
    let lines = || ir.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    // IR that came from a MIR file is indented already.
    let indent: &[u8] = if lines().all(|line| line.is_empty() || line.starts_with(b"  ")) { b"" } else { b"  " };
    let mut file = b"--- |\n".to_vec();
    for line in lines() {
        if !line.is_empty() {
            file.extend_from_slice(indent);
            file.extend_from_slice(line);
        }
        file.push(b'\n');
    }
    file.extend_from_slice(b"...\n");
    for function in functions {
        file.extend_from_slice(function.as_bytes());
    }
    file
}

/// The document of a function that has been through `stage`.
pub fn function_text(function: &Function, subtarget: &Subtarget, definition: &Definition, stage: Stage) -> String {
    let printer = Printer::new(function, subtarget, definition);
    let mut text = String::new();
    let out = &mut text;
    let name = quoted_name(&definition.global().name);
    put!(out, "---\nname:            {}\nstage:           {stage}\n", yaml_scalar(&name));
    printer.tables(out, stage);
    printer.call_sites(out);
    printer.fates(out);
    printer.body(out);
    out.push_str("...\n");
    text
}

/// Every instruction as MIR has it, without its source location.
pub fn instruction_texts(function: &Function, subtarget: &Subtarget, definition: &Definition) -> Vec<(Entity, String)> {
    texts_by(&Printer { detail: Detail::NoLocations, ..Printer::new(function, subtarget, definition) })
}

/// Every instruction for people to read, which can't be read back.
pub fn brief_instruction_texts(
    function: &Function,
    subtarget: &Subtarget,
    definition: &Definition,
) -> Vec<(Entity, String)> {
    texts_by(&Printer { detail: Detail::Brief, ..Printer::new(function, subtarget, definition) })
}

fn texts_by(printer: &Printer) -> Vec<(Entity, String)> {
    let text_of = |entity| {
        let mut text = String::new();
        printer.instruction(&mut text, entity);
        (entity, text)
    };
    printer.function.all_instructions().map(text_of).collect()
}

/// The blocks and values of a function, in the order in which MIR numbers them.
pub(crate) fn numbering(function: &Function) -> (Vec<Block>, Vec<Value>) {
    let instructions = || function.all_instructions().map(|entity| function.instruction(entity));
    // Unreachable code may read values that nothing defines.
    let mentions = instructions()
        .flat_map(|instruction| instruction.results())
        .chain(instructions().flat_map(|instruction| instruction.inputs()));
    let mut is_seen = vec![false; function.value_limit()];
    let values = mentions.filter_map(|operand| operand.value());
    let values = values.filter(|value| !std::mem::replace(&mut is_seen[value.index()], true));
    (function.blocks().collect(), values.collect())
}

struct Printer<'print> {
    function: &'print Function<'print>,
    subtarget: &'print Subtarget,
    definition: &'print Definition,
    /// By block id; `None` for an erased block.
    block_numbers: Vec<Option<usize>>,
    /// By value id.
    value_numbers: Vec<usize>,
    detail: Detail,
}

/// How much of an instruction is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Full,
    NoLocations,
    /// Only its opcode, its results and its explicit inputs.
    Brief,
}

impl<'print> Printer<'print> {
    fn new(function: &'print Function<'print>, subtarget: &'print Subtarget, definition: &'print Definition) -> Self {
        let (blocks, values) = numbering(function);
        let mut block_numbers = vec![None; function.block_limit()];
        let mut value_numbers = vec![0; function.value_limit()];
        for (block, number) in blocks.iter().zip(0..) {
            block_numbers[block.index()] = Some(number);
        }
        for (value, number) in values.iter().zip(0..) {
            value_numbers[value.index()] = number;
        }
        Self { function, subtarget, definition, block_numbers, value_numbers, detail: Detail::Full }
    }
}

/// Appends `items` with commas between them.
fn put_list<Item>(out: &mut String, items: impl IntoIterator<Item = Item>, mut put: impl FnMut(&mut String, Item)) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        put(out, item);
    }
}

/// `text`, in single quotes unless YAML reads it as it is.
fn yaml_scalar(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_.$".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) { text.to_owned() } else { format!("'{text}'") }
}
