//! llvm-mc as the oracle of each target's encoding tests.

use std::io::{Seek, Write};
use std::process::Command;

use clew_engine::{Instruction, Operand};
use clew_machine::Description;

/// An instruction as LLVM states it: registers by name, an absent one as nothing, immediates in decimal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Statement {
    pub name: String,
    pub operands: Vec<String>,
}

impl Statement {
    /// One of Clew's instructions, with the operands that its opcode declares. A symbol is an unfilled field.
    pub fn of(instruction: &Instruction, machine: &Description) -> Self {
        let info = instruction.opcode.info(machine.opcodes);
        let declared =
            instruction.results()[..info.results.len()].iter().chain(&instruction.inputs()[..info.inputs.len()]);
        let operands = declared.map(|operand| match *operand {
            Operand::Register(register) => machine.registers.name(register).expect("a named register").to_uppercase(),
            Operand::Immediate(value) => value.to_string(),
            Operand::None => String::new(),
            _ => "0".to_owned(),
        });
        Self { name: info.name.to_owned(), operands: operands.collect() }
    }
}

/// What LLVM takes some bytes for, and the same as assembly.
pub(super) fn disassemble(machine: &Description, bytes: &[u8]) -> (Vec<Statement>, String) {
    let input: String = bytes.iter().map(|byte| format!("{byte:#x} ")).collect();
    let features = if machine.triple.starts_with("aarch64") { "-mattr=+lse" } else { "-mattr=" };
    let assembly = run(machine, &["--disassemble", "--show-inst", features], &input);
    let statement = |text: &str| {
        let mut parts = text.split("<MCOperand ");
        let name = parts.next()?.split([' ', '\n', '>']).nth(1)?.to_owned();
        let operands = parts.map(|part| Some(part.split([':', '>']).nth(1)?.to_owned()));
        Some(Statement { name, operands: operands.collect::<Option<_>>()? })
    };
    let statements = assembly.split("<MCInst ").skip(1).map(|text| statement(text).expect("llvm-mc's format"));
    (statements.collect(), assembly)
}

/// The bytes that LLVM chooses for each instruction, with zeros where a fixup goes.
pub(super) fn assemble(machine: &Description, assembly: &str) -> Vec<Vec<u8>> {
    let byte = |text: &str| text.strip_prefix("0x").map_or(0, |digits| u8::from_str_radix(digits, 16).expect("a byte"));
    let bytes = |text: &str| text.split(']').take(1).flat_map(|list| list.split(',')).map(byte).collect();
    run(machine, &["--show-encoding"], assembly).split("encoding: [").skip(1).map(bytes).collect()
}

/// The bytes of each statement in an object, unless LLVM refuses it.
pub(super) fn assemble_each(machine: &Description, preamble: &str, statements: &[String]) -> Vec<Option<Vec<u8>>> {
    use object::{Object, ObjectSection, ObjectSymbol};
    let mut is_refused = vec![false; statements.len()];
    let output = loop {
        let line = |(index, statement): (usize, &String)| {
            format!("at{index}: {}\n", if is_refused[index] { "" } else { statement })
        };
        let lines: String = statements.iter().enumerate().map(line).collect();
        let output = output_of(
            machine,
            &["--filetype=obj", "--no-warn"],
            &format!("{preamble}\n{lines}at{}:\n", statements.len()),
        );
        if output.status.success() {
            break output.stdout;
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let number = |line: &str| {
            line.strip_prefix("<stdin>:").filter(|_| line.contains("error:"))?.split(':').next()?.parse::<usize>().ok()
        };
        let refused: Vec<_> =
            errors.lines().filter_map(number).map(|line| line - preamble.lines().count() - 1).collect();
        assert!(!refused.is_empty(), "{errors}");
        refused.into_iter().for_each(|index| is_refused[index] = true);
    };
    let file = object::File::parse(&*output).expect("an object");
    let code = file.section_by_name(".text").and_then(|text| text.data().ok()).expect("code");
    let mut starts: Vec<_> = file
        .symbols()
        .filter(|symbol| symbol.name().is_ok_and(|name| name.starts_with("at")))
        .map(|symbol| symbol.address() as usize)
        .collect();
    starts.sort_unstable();
    assert_eq!(starts.len(), statements.len() + 1);
    starts
        .windows(2)
        .zip(is_refused)
        .map(|(ends, is_refused)| (!is_refused).then(|| code[ends[0]..ends[1]].to_vec()))
        .collect()
}

fn run(machine: &Description, options: &[&str], input: &str) -> String {
    let output = output_of(machine, options, input);
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("llvm-mc prints text")
}

fn output_of(machine: &Description, options: &[&str], input: &str) -> std::process::Output {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).expect("the file is writable");
    Command::new("llvm-mc-22")
        .args(["-triple", machine.triple])
        .args(options)
        .stdin(file)
        .output()
        .expect("llvm-mc-22 runs")
}
