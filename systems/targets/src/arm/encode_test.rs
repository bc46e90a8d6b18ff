//! Every opcode in the table, with operands made from its declaration, against llvm-mc.

use clew_engine::{Block, Instruction, Opcode, Operand, Symbol};
use clew_machine::Encoding;
use clew_machine::compiled::MachineCode;

use super::address::modifier;
use super::encode::encode;
use super::opcodes::*;
use super::registers::*;
use super::{Arm, DESCRIPTION};
use crate::llvm_mc::{Statement, assemble, disassemble};

const SAMPLES: i64 = 15;

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_reads_back_each_opcode_that_is_one_word() {
    let apart: Vec<Opcode> = sequences()
        .iter()
        .map(|(instruction, ..)| instruction.opcode)
        .chain([B, Bcc, COMPILER_BARRIER, JOIN_SINGLES, UPPER_SINGLE])
        .collect();
    let opcodes = TABLE.rows.iter().map(|row| row.opcode).filter(|opcode| !apart.contains(opcode));
    let instructions: Vec<_> = opcodes.flat_map(|opcode| (0..SAMPLES).map(move |seed| sample(opcode, seed))).collect();
    let (found, _) = disassemble(&DESCRIPTION, &instructions.iter().flat_map(bytes_of).collect::<Vec<_>>());
    assert_eq!(found.len(), instructions.len());
    let mut wrong: Vec<_> =
        instructions.iter().map(as_llvm_has_it).zip(found).filter(|(ours, theirs)| ours != theirs).collect();
    wrong.dedup_by(|first, second| first.0.name == second.0.name);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn sequences_are_what_an_assembler_makes() {
    for (instruction, text) in sequences() {
        let expected = assemble(&DESCRIPTION, &text.replace("; ", "\n")).concat();
        let has_literal = matches!(instruction.opcode, LDRLIT_ga_abs | LDRLIT_ga_pcrel | LDRLIT_ga_pcrel_ldr);
        assert_eq!(bytes_of(&instruction), [expected, vec![0; if has_literal { 4 } else { 0 }]].concat(), "{text}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn branches_reach_as_far_as_their_form_says() {
    let target = Operand::Block(Block::new(0));
    for (branch, name) in
        [(instruction(B, &[], &[target]), "b"), (predicated(FlagTest::Higher, Bcc, &[], &[target]), "bhi")]
    {
        let (least, greatest) = Arm.branch_forms(&branch)[0].reach;
        for distance in [least, 0, greatest] {
            let mut bytes = Vec::new();
            Arm.encode_branch(&branch, 0, distance, &mut bytes);
            assert_eq!([bytes], *assemble(&DESCRIPTION, &format!("{name} #{}", distance - 8)));
        }
    }
}

#[test]
fn operands_that_have_no_encoding_are_refused() {
    let r0 = Operand::from(core(0));
    let d0 = Operand::from(double(0));
    let refused = [
        instruction(ADDri, &[r0], &[r0, 0x101.into()]),
        instruction(ADDrr, &[r0], &[r0, d0]),
        instruction(LDRi12, &[r0], &[r0, 4096.into()]),
        instruction(MOVi16, &[r0], &[0x1_0000.into()]),
        instruction(BFC, &[r0], &[r0, 5.into()]),
        instruction(VADDD, &[d0], &[d0, r0]),
        with_list(instruction(VSTMDDB_UPD, &[STACK_POINTER.into()], &[STACK_POINTER.into()]), &[double(8), double(10)]),
    ];
    for instruction in refused {
        assert_eq!(encode(&instruction, &mut MachineCode::default()), None, "{instruction:?}");
    }
}

#[test]
fn any_amount_is_a_sum_of_four_immediates() {
    for amount in (0..32).flat_map(|shift| [1, 0xff, 0x101, 0x1234_5679, u32::MAX].map(|bits| bits << shift)) {
        let parts: Vec<i64> = immediate_parts(amount).collect();
        assert!(parts.len() <= 4 && parts.iter().all(|&part| is_immediate(part)), "{amount:#x}: {parts:x?}");
        assert_eq!(parts.iter().sum::<i64>(), amount.into());
    }
}

/// Pseudo instructions, and those that LLVM reads back by other names, with their assembly.
fn sequences() -> Vec<(Instruction, &'static str)> {
    let [r0, r1, r2, r3, r4, r5, r6] = [0, 1, 2, 3, 4, 5, 6].map(|number| Operand::from(core(number)));
    let symbol = |offset, modifier| Operand::Symbol { symbol: Symbol::External(0), offset, modifier };
    let on_stack =
        |opcode, list: &[_]| with_list(instruction(opcode, &[STACK_POINTER.into()], &[STACK_POINTER.into()]), list);
    let (callee, one) = (symbol(0, 0), |opcode, result, input| instruction(opcode, &[result], &[input]));
    vec![
        (on_stack(STMDB_UPD, &[core(4), core(11), LINK]), "push {r4, r11, lr}"),
        (on_stack(LDMIA_UPD, &[core(3), LINK]), "pop {r3, lr}"),
        (on_stack(LDMIA_RET, &[core(5), PROGRAM_COUNTER]), "pop {r5, pc}"),
        (on_stack(VSTMDDB_UPD, &[double(9), double(10)]), "vpush {d9, d10}"),
        (on_stack(VLDMDIA_UPD, &[double(15)]), "vpop {d15}"),
        (instruction(BL, &[], &[callee]), "bl #-8"),
        (instruction(TLS_CALL, &[], &[callee]), "bl #-8"),
        (instruction(TAILJMPd, &[], &[callee]), "b #-8"),
        (instruction(TAILJMPr, &[], &[r3]), "bx r3"),
        (instruction(BR_JTadd, &[], &[r1, r2, callee]), "add pc, r1, r2"),
        (instruction(READ_THREAD_POINTER, &[r5], &[]), "mrc p15, 0, r5, c13, c0, 3"),
        (one(MOVi32imm, r4, 0x1234_5678.into()), "movw r4, #0x5678; movt r4, #0x1234"),
        (one(MOVi32imm, r4, symbol(-4, 0)), "movw r4, #0xfffc; movt r4, #0xfffc"),
        (one(MOV_ga_pcrel, r4, symbol(20, 0)), "movw r4, #4; movt r4, #8; add r4, pc, r4"),
        (one(MOVf32imm, single(4).into(), 0x3fc0_0001.into()), "movw r12, #1; movt r12, #0x3fc0; vmov s4, r12"),
        (one(MOVf64imm, double(3).into(), 0.into()), "mov r12, #0; vmov d3, r12, r12"),
        (
            one(MOVf64imm, double(3).into(), (1 << 32 | 2).into()),
            "mov r12, #2; vmov s6, r12; mov r12, #1; vmov s7, r12",
        ),
        (one(LDRLIT_ga_abs, r1, symbol(0, modifier::THREAD_OFFSET)), "ldr r1, [pc]; b #0"),
        (one(LDRLIT_ga_pcrel, r1, symbol(0, modifier::TLS_VARIABLE)), "ldr r1, [pc, #4]; add r1, pc, r1; b #0"),
        (one(LDRLIT_ga_pcrel_ldr, r1, symbol(0, modifier::GOT)), "ldr r1, [pc, #4]; ldr r1, [pc, r1]; b #0"),
        (
            instruction(ATOMIC_SWAP, &[r0], &[r1, r2, 1.into()]),
            "ldrexb r0, [r1]; strexb r12, r2, [r1]; cmp r12, #0; bne #-20",
        ),
        (
            instruction(ATOMIC_LOAD_ADD, &[r0, r3], &[r1, r2, 2.into()]),
            "ldrexh r0, [r1]; add r3, r0, r2; strexh r12, r3, [r1]; cmp r12, #0; bne #-24",
        ),
        (
            instruction(CMP_SWAP, &[r0], &[r1, r2, r3, 4.into()]),
            "ldrex r0, [r1]; cmp r0, r2; bne #8; strex r12, r3, [r1]; cmp r12, #0; bne #-28; clrex",
        ),
        (instruction(ATOMIC_LOAD_64, &[r0, r1], &[r4]), "ldrexd r0, r1, [r4]; clrex"),
        (
            instruction(CMP_SWAP_64, &[r0, r1], &[r4, r5, r6, r2, r3]),
            "ldrexd r0, r1, [r4]; cmp r0, r5; cmpeq r1, r6; bne #8; strexd r12, r2, r3, [r4]; cmp r12, #0; bne #-32; clrex",
        ),
    ]
}

fn with_list(mut instruction: Instruction, registers: &[clew_engine::Register]) -> Instruction {
    for &register in registers.iter() {
        instruction.push_input(register.into());
    }
    instruction
}

fn bytes_of(instruction: &Instruction) -> Vec<u8> {
    let mut code = MachineCode::default();
    encode(instruction, &mut code).unwrap_or_else(|| panic!("{instruction:?} has no encoding"));
    code.bytes
}

fn sample(opcode: Opcode, seed: i64) -> Instruction {
    let row = TABLE.row(opcode).expect("an opcode of the table");
    let details = &row.declaration.details;
    let mut operands = Vec::new();
    for (field, position) in details.operation.results.iter().copied().chain(details.input_fields()).zip(0..) {
        let number = (seed + 3 * position) as u8;
        let shift = [Shift::Left, Shift::Right, Shift::RightSigned, Shift::Rotate][seed as usize % 4];
        operands.push(match field {
            Field::HalfIndex if seed % 2 == 0 => Operand::None,
            Field::Core(_) | Field::HalfIndex => core(number % 13).into(),
            Field::Double(_) => double(number % 16).into(),
            Field::Float(_) if row.form == Form::D => double(number % 16).into(),
            Field::Single(_) | Field::Float(_) => single(number * 3 % 32).into(),
            Field::Tied => operands[0],
            // Other hints, barriers and breakpoints have other names.
            Field::Number(0, _) => (seed % 2).into(),
            Field::Number(_, bits) => (seed % (1 << bits)).into(),
            Field::RotatedByte => i64::from((0x81_u32 + 2 * seed as u32).rotate_right(2 * seed as u32)).into(),
            Field::Halfword => (seed * 4679).into(),
            Field::FloatByte => (seed * 18).into(),
            Field::ClearedBits => (!(0x1f << seed)).into(),
            Field::ShiftByConstant => shift.by(2 * seed + 1),
            Field::ShiftByRegister => shift.by(0),
            Field::WordOffset => ((seed - 7) * 585).into(),
            Field::WordIndexShift => ((shift as i64) << 13 | (seed % 3 / 2) << 12 | (seed + 1)).into(),
            Field::HalfOffset if seed % 2 == 1 => ((seed % 4 / 2) << 8).into(),
            Field::HalfOffset | Field::FloatOffset => (seed * 36).into(),
            Field::Test => seed.into(),
            Field::TestedFlags if seed != FlagTest::Always as i64 => STATUS.into(),
            Field::SetFlags if seed % 2 == 1 => STATUS.into(),
            Field::TestedFlags | Field::SetFlags => Operand::None,
            Field::Loose(_) | Field::Other => panic!("{} belongs among the sequences", row.name),
        });
    }
    let (results, inputs) = operands.split_at(details.operation.results.len());
    Instruction::new(opcode, results, inputs)
}

/// LLVM's disassembler gives no opcode that only selection uses, no sign, and a rotated byte as it is encoded.
fn as_llvm_has_it(instruction: &Instruction) -> Statement {
    let mut statement = Statement::of(instruction, &DESCRIPTION);
    let details = &TABLE.row(instruction.opcode).expect("an opcode of the table").declaration.details;
    if let Some(input) = details.input_fields().position(|field| field == Field::RotatedByte) {
        let constant = instruction.input(input).immediate().expect("a constant") as u32;
        let rotation = (0..16).find(|rotation| constant.rotate_left(2 * rotation) < 256).expect("a rotated byte");
        statement.operands[instruction.results().len() + input] =
            (rotation << 8 | constant.rotate_left(2 * rotation)).to_string();
    }
    for operand in &mut statement.operands {
        if let Ok(signed) = operand.parse::<i32>() {
            *operand = (signed as u32).to_string();
        }
    }
    let name = &mut statement.name;
    if name.contains("CC") || name.ends_with("cc") {
        *name = name.replace("CC", "").replace("cc", "");
        statement.operands.remove(1);
        statement.operands.extend((!name.starts_with('V') && name != "MOVi16").then(String::new));
    } else if ["ANDS", "EORS", "ORRS", "ADDS", "SUBS", "RSBS", "SBCS", "RSCS"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
    {
        name.remove(3);
        statement.operands.push("CPSR".to_owned());
    }
    statement
}
