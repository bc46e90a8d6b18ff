//! Every opcode in the table, with operands made from its declaration, against llvm-mc.

use clew_engine::{Block, Instruction, Operand, Unit};
use clew_machine::Encoding;
use clew_machine::compiled::MachineCode;

use super::encode::Encoder;
use super::opcodes::*;
use super::registers::*;
use super::{AArch64, DESCRIPTION};
use crate::llvm_mc::{Statement, disassemble};

const SAMPLES: i64 = 24;

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_reads_back_each_opcode() {
    // The CRCs are no part of the base architecture, and the tests of inline assembly have them.
    let rows = TABLE.rows.iter().filter(|row| !row.declaration.details.is_pseudo && !row.name.starts_with("CRC"));
    let samples = rows.flat_map(|row| (0..SAMPLES).map(move |seed| sample(row.opcode, &row.declaration.details, seed)));
    let mut code = MachineCode::default();
    let instructions = samples.collect::<Vec<_>>();
    for instruction in &instructions {
        assert!(Encoder { code: &mut code }.instruction(instruction).is_some(), "{instruction:?}");
    }
    let (found, _) = disassemble(&DESCRIPTION, &code.bytes);
    assert_eq!(found.len(), instructions.len());
    let mut wrong: Vec<_> =
        instructions.iter().map(as_llvm_has_it).zip(found).filter(|(ours, theirs)| ours != theirs).collect();
    wrong.dedup_by_key(|(ours, _)| ours.name.clone());
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn branches_reach_as_far_as_their_forms_say() {
    let target = Operand::Block(Block::new(0));
    let register = x(3).view(8).into();
    let branches = [
        (Instruction::new(B, &[], &[target]), "", ""),
        (Instruction::new(Bcc, &[], &[FlagTest::CARRY.into(), target]), "Bcc", "3 2"),
        (Instruction::new(CBZX, &[], &[register, target]), "CBNZX", "X3 2"),
        (Instruction::new(TBNZX, &[], &[register, 40.into(), target]), "TBZX", "X3 40 2"),
    ];
    let mut bytes = Vec::new();
    let mut expected = Vec::new();
    for (branch, opposite, operands) in branches {
        for (index, form) in AArch64.branch_forms(&branch).iter().enumerate() {
            for distance in [form.reach.0, 0, form.reach.1] {
                AArch64.encode_branch(&branch, index, distance, &mut bytes);
                let mut last = Statement::of(&branch, &DESCRIPTION);
                if index == 1 {
                    expected.push(Statement {
                        name: opposite.into(),
                        operands: operands.split(' ').map(Into::into).collect(),
                    });
                    last = Statement::of(&Instruction::new(B, &[], &[target]), &DESCRIPTION);
                }
                *last.operands.last_mut().expect("a target") = (distance / 4 - index as i64).to_string();
                expected.push(last);
            }
        }
    }
    assert_eq!(disassemble(&DESCRIPTION, &bytes).0, expected);
}

/// An instruction whose registers all differ, as some must.
fn sample(opcode: clew_engine::Opcode, details: &Details, seed: i64) -> Instruction {
    let mut operands = Vec::new();
    for (&field, position) in details.results.iter().chain(details.inputs).zip(0..) {
        let number = (seed * 5 + position * 7 + 3) % 32;
        let register = |view, last: Unit| {
            let (is_vector, bytes) = details.resolve(view);
            let general = if number == 31 { last } else { x(number as u8) };
            Operand::from(if is_vector { v(number as u8) } else { general }.view(bytes))
        };
        operands.push(match field {
            Field::Register(view, _) => register(view, ZERO),
            Field::Base(view, _) => register(view, STACK_POINTER.unit),
            Field::Tied(_) => operands[0],
            Field::Page | Field::Callee => Operand::Symbol {
                symbol: clew_engine::Symbol::External(0),
                offset: 0,
                modifier: if field == Field::Page { super::address::modifier::PAGE } else { 0 },
            },
            _ => immediate(opcode, details, field, ((seed + position) * 0x9E37_79B9) >> 7).into(),
        });
    }
    let (results, inputs) = operands.split_at(details.results.len());
    Instruction::new(opcode, results, inputs)
}

fn immediate(opcode: clew_engine::Opcode, details: &Details, field: Field, noise: i64) -> i64 {
    let width = i64::from(details.width());
    let lane_bits = 8 << details.lane_log2;
    match field {
        Field::Unsigned(10, 13) => {
            let run = (0x1F_i64 >> (noise % 5)) << (noise / 5 % (width - 4));
            immediates::logical(if noise % 2 == 0 { run } else { !run }, details.width()).expect("a run of ones")
        }
        // Other values have names of their own in LLVM.
        Field::Unsigned(..) if matches!(opcode, HINT | PRFMui) => 1 + noise % 5,
        Field::Unsigned(..) if matches!(opcode, MRS | MSR) => 0xDE80 + noise % 4,
        Field::Unsigned(..) if opcode == EXTv8i8 => noise % 8,
        Field::Unsigned(_, bits) => noise % (1 << bits),
        Field::Signed(_, bits) => clew_engine::sign_extend(noise, bits.into()),
        Field::Distance(_, bits) => 4 * clew_engine::sign_extend(noise, bits.into()),
        Field::Low12 => noise % 4096,
        Field::Shift12 => noise % 2 * 12,
        Field::Halfword => noise * 16 % width,
        Field::Shifter => (noise / 64 % 3) << 6 | (noise % width),
        Field::Extender if matches!(opcode, ADDXrx64 | SUBXrx64 | SUBSXrx64) => 24 + noise % 5,
        Field::Extender => [0, 8, 16, 32, 40, 48][noise as usize / 5 % 6] + noise % 5,
        Field::TestedBit => width - 32 + noise % 32,
        Field::Bit(_) => noise % width,
        Field::Lane(_) => noise % (128 / lane_bits),
        Field::LaneShiftLeft => noise % lane_bits,
        Field::LaneShiftRight => 1 + noise % lane_bits,
        Field::SplitByte => noise % 256,
        Field::ByteShift => noise * 8 % lane_bits,
        _ => 0,
    }
}

/// LLVM counts distances in words, and has other names for a few instructions by the time it encodes.
fn as_llvm_has_it(instruction: &Instruction) -> Statement {
    let mut statement = Statement::of(instruction, &DESCRIPTION);
    let fields = TABLE.row(instruction.opcode).expect("a target opcode").declaration.details.inputs;
    if let (Some(Field::Distance(..)), Some(Operand::Immediate(bytes))) = (fields.last(), instruction.inputs().last()) {
        statement.operands.pop();
        statement.operands.push((bytes / 4).to_string());
    }
    let (name, rest) = match instruction.opcode {
        TCRETURNdi => ("B", None),
        TCRETURNri => ("BR", None),
        UMOVvi8 | UMOVvi16 | UMOVvi32 | UMOVvi64 if instruction.input(1) == 0.into() => {
            return Statement { name: statement.name + "_idx0", ..statement };
        }
        // The number of `TPIDR_EL0`.
        MOVbaseTLS => ("MRS", Some(0xDE82.to_string())),
        _ => return statement,
    };
    Statement { name: name.into(), operands: statement.operands.into_iter().take(1).chain(rest).collect() }
}
