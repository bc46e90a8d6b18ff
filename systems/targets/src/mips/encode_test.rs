//! Every opcode in the table, with operands made from its declaration, against llvm-mc.

use clew_engine::{Block, Instruction, Opcode, Operand, Symbol};
use clew_machine::Encoding;
use clew_machine::compiled::MachineCode;

use super::address::modifier;
use super::encode::encode;
use super::opcodes::*;
use super::registers::*;
use super::sleds::SLED;
use super::{DESCRIPTION, Mips};
use crate::llvm_mc::assemble;

const SAMPLES: i64 = 8;

/// The assembly of each opcode that is one word. Operands follow a lone mnemonic in order, or go where a number is.
#[rustfmt::skip]
const WORDS: &[(Opcode, &str)] = &[
    (ADDu, "addu"), (SUBu, "subu"), (AND, "and"), (OR, "or"), (XOR, "xor"), (NOR, "nor"), (SLT, "slt"), (SLTu, "sltu"),
    (MUL, "mul"), (ADDiu, "addiu"), (SLTi, "slti"), (SLTiu, "sltiu"), (ANDi, "andi"), (ORi, "ori"), (XORi, "xori"),
    (LUi, "lui"), (SLL, "sll"), (SRL, "srl"), (SRA, "sra"), (ROTR, "rotr"), (SLLV, "sllv"), (SRLV, "srlv"),
    (SRAV, "srav"), (ROTRV, "rotrv"), (SEB, "seb"), (SEH, "seh"), (WSBH, "wsbh"), (CLZ, "clz"),
    (MOVZ_I_I, "movz"), (MOVN_I_I, "movn"), (MOVF_I, "movf"), (MOVT_I, "movt"),
    (LB, "lb <0>, <2>(<1>)"), (LH, "lh <0>, <2>(<1>)"), (LW, "lw <0>, <2>(<1>)"), (LBu, "lbu <0>, <2>(<1>)"),
    (LHu, "lhu <0>, <2>(<1>)"), (LL, "ll <0>, <2>(<1>)"), (LWC1, "lwc1 <0>, <2>(<1>)"), (LDC1, "ldc1 <0>, <2>(<1>)"),
    (SB, "sb <0>, <2>(<1>)"), (SH, "sh <0>, <2>(<1>)"), (SW, "sw <0>, <2>(<1>)"), (SC, "sc <0>, <2>(<1>)"),
    (SWC1, "swc1 <0>, <2>(<1>)"), (SDC1, "sdc1 <0>, <2>(<1>)"),
    (FADD_S, "add.s"), (FADD_D32, "add.d"), (FSUB_S, "sub.s"), (FSUB_D32, "sub.d"), (FMUL_S, "mul.s"),
    (FMUL_D32, "mul.d"), (FDIV_S, "div.s"), (FDIV_D32, "div.d"), (FSQRT_S, "sqrt.s"), (FSQRT_D32, "sqrt.d"),
    (FMOV_S, "mov.s"), (FMOV_D32, "mov.d"), (FNEG_S, "neg.s"), (FNEG_D32, "neg.d"),
    (FCMP_S32, "c.<2>.s <0>, <1>"), (FCMP_D32, "c.<2>.d <0>, <1>"),
    (MOVZ_I_S, "movz.s"), (MOVZ_I_D32, "movz.d"), (MOVN_I_S, "movn.s"), (MOVN_I_D32, "movn.d"),
    (MOVF_S, "movf.s"), (MOVF_D32, "movf.d"), (MOVT_S, "movt.s"), (MOVT_D32, "movt.d"),
    (TRUNC_W_S, "trunc.w.s"), (TRUNC_W_D32, "trunc.w.d"), (CVT_D32_S, "cvt.d.s"), (CVT_S_D32, "cvt.s.d"),
    (CVT_S_W, "cvt.s.w"), (CVT_D32_W, "cvt.d.w"),
    (MFC1, "mfc1"), (MTC1, "mtc1 <1>, <0>"), (MFHC1_D32, "mfhc1"), (MTHC1_D32, "mthc1 <1>, <0>"),
    (PseudoIndirectBranch, "jr"), (PseudoReturn, "jr"), (TAILCALLREG, "jr"), (JALRPseudo, "jalr"),
    (NOP, "nop"), (SYNC, "sync"), (TRAP, "break"),
];

#[test]
#[ignore = "needs llvm-mc-22"]
fn each_word_is_what_an_assembler_makes() {
    let cases = WORDS.iter().flat_map(|&(opcode, pattern)| (0..SAMPLES).map(move |seed| sample(opcode, pattern, seed)));
    let (instructions, lines): (Vec<_>, Vec<_>) = cases.unzip();
    let expected = words_of(&lines.join("; "));
    assert_eq!(expected.len(), lines.len());
    for ((instruction, line), expected) in instructions.iter().zip(lines).zip(expected) {
        assert_eq!(bytes_of(instruction), expected, "{line}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn sequences_are_what_an_assembler_makes() {
    for (instruction, text) in sequences() {
        assert_eq!(bytes_of(&instruction), words_of(text).concat(), "{text}");
    }
    assert_eq!(SLED, words_of(&format!("b 44; {}addiu $25, $25, 52", "nop; ".repeat(11))).concat());
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn branches_reach_as_far_as_their_form_says() {
    for (branch, text, opposite) in branches() {
        let bytes_in = |form, distance| {
            let mut bytes = Vec::new();
            Mips.encode_branch(&branch, form, distance, &mut bytes);
            assert_eq!(bytes.len(), usize::from(Mips.branch_forms(&branch)[form].bytes));
            bytes
        };
        let (least, greatest) = Mips.branch_forms(&branch)[0].reach;
        for distance in [least, 0, greatest] {
            assert_eq!(bytes_in(0, distance), words_of(&format!("{text} {}", distance - 4)).concat(), "{text}");
        }
        // The distance counts from where `bal` returns to.
        let (skip, link) = opposite.map_or((String::new(), 16), |opposite| (format!("{opposite} 28; "), 20));
        let jump = "mtlo $31; lui $1, 3; bal 4; addiu $1, $1, -8; addu $1, $1, $31; mflo $31; jr $1";
        assert_eq!(bytes_in(1, 0x3_0000 - 8 + link), words_of(&(skip + jump)).concat(), "{text}");
    }
}

#[test]
fn every_opcode_is_checked() {
    let others = sequences()
        .into_iter()
        .map(|(instruction, ..)| instruction.opcode)
        .chain(branches().map(|(instruction, ..)| instruction.opcode));
    let checked: Vec<Opcode> =
        WORDS.iter().map(|&(opcode, ..)| opcode).chain(others).chain([COMPILER_BARRIER]).collect();
    let missing: Vec<_> = TABLE.rows.iter().filter(|row| !checked.contains(&row.opcode)).map(|row| row.name).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn operands_that_have_no_encoding_are_refused() {
    let word = Operand::from(general(2));
    let float = Operand::from(double(0));
    let refused = [
        Instruction::new(ADDiu, &[word], &[word, 0x8000.into()]),
        Instruction::new(ORi, &[word], &[word, (-1).into()]),
        Instruction::new(SLL, &[word], &[word, 32.into()]),
        Instruction::new(ADDu, &[word], &[word, float]),
        Instruction::new(FADD_D32, &[float], &[float, word]),
        Instruction::new(LOAD_GOT_ENTRY, &[word], &[word, symbol(4, modifier::GOT)]),
    ];
    for instruction in refused {
        assert_eq!(encode(&instruction, &mut MachineCode::default()), None, "{instruction:?}");
    }
}

/// Each branch, with its assembly and that of its opposite, up to the distance.
fn branches() -> [(Instruction, &'static str, Option<&'static str>); 9] {
    let left = general(7).into();
    let right = general(24).into();
    let flag = CONDITION.into();
    let branch =
        |opcode, tested: &[Operand]| Instruction::new(opcode, &[], &[tested, &[Block::new(0).into()]].concat());
    [
        (branch(B, &[]), "b", None),
        (branch(BEQ, &[left, right]), "beq $7, $24,", Some("bne $7, $24,")),
        (branch(BNE, &[left, right]), "bne $7, $24,", Some("beq $7, $24,")),
        (branch(BLEZ, &[left]), "blez $7,", Some("bgtz $7,")),
        (branch(BGTZ, &[left]), "bgtz $7,", Some("blez $7,")),
        (branch(BLTZ, &[left]), "bltz $7,", Some("bgez $7,")),
        (branch(BGEZ, &[left]), "bgez $7,", Some("bltz $7,")),
        (branch(BC1F, &[flag]), "bc1f", Some("bc1t")),
        (branch(BC1T, &[flag]), "bc1t", Some("bc1f")),
    ]
}

/// Pseudo instructions, and those with a relocation, whose field holds the addend.
fn sequences() -> Vec<(Instruction, &'static str)> {
    let [v0, a0, a1, a2] = [2, 4, 5, 6].map(|number| Operand::from(general(number)));
    let single = halves(double(3))[0].into();
    let wide = double(3).into();
    let one = |opcode, result, inputs: &[Operand]| Instruction::new(opcode, &[result], inputs);
    vec![
        (Instruction::new(BAL_BR, &[], &[symbol(0, 0)]), "bal -4"),
        (Instruction::new(TLS_CALL, &[], &[]), "jalr $25; nop"),
        (one(READ_THREAD_POINTER, v0, &[]), "rdhwr $2, $29"),
        (one(LoadImm32, v0, &[0x1234_8765.into()]), "lui $2, 0x1234; ori $2, $2, 0x8765"),
        (one(LoadImmSingleFGR, single, &[0x3fc0_0000.into()]), "lui $1, 0x3fc0; mtc1 $1, $f6"),
        (one(LoadImmDoubleFGR, wide, &[(5 << 32).into()]), "mtc1 $0, $f6; ori $1, $0, 5; mthc1 $1, $f6"),
        (one(BuildPairF64, wide, &[a0, a1]), "mtc1 $4, $f6; mthc1 $5, $f6"),
        (one(SIGNED_HIGH_PRODUCT, v0, &[a0, a1]), "mult $4, $5; mfhi $2"),
        (one(UNSIGNED_HIGH_PRODUCT, v0, &[a0, a1]), "multu $4, $5; mfhi $2"),
        (one(SIGNED_QUOTIENT, v0, &[a0, a1]), "div $0, $4, $5; mflo $2"),
        (one(UNSIGNED_QUOTIENT, v0, &[a0, a1]), "divu $0, $4, $5; mflo $2"),
        (one(SIGNED_REMAINDER, v0, &[a0, a1]), "div $0, $4, $5; mfhi $2"),
        (one(UNSIGNED_REMAINDER, v0, &[a0, a1]), "divu $0, $4, $5; mfhi $2"),
        (one(FIND_GLOBAL_POINTER, v0, &[a0, symbol(0, 0)]), "lui $1, 0; addiu $1, $1, 0; addu $2, $1, $4"),
        (one(LOAD_GOT_ENTRY, v0, &[a0, symbol(0, modifier::GOT_CALL)]), "lw $2, 0($4)"),
        (one(GOT_ENTRY_ADDRESS, v0, &[a0, symbol(0, modifier::TLS_VARIABLE)]), "addiu $2, $4, 0"),
        (one(LOCAL_ADDRESS, v0, &[a0, symbol(0x1_fff0, 0)]), "lw $2, 2($4); addiu $2, $2, -16"),
        (one(THREAD_OFFSET, v0, &[symbol(0x1_0008, 0)]), "lui $2, 1; addiu $2, $2, 8"),
        (one(ATOMIC_SWAP_I32, v0, &[a0, a1]), "ll $2, 0($4); or $1, $5, $0; sc $1, 0($4); beqz $1, -16; nop"),
        (one(ATOMIC_LOAD_ADD_I32, v0, &[a0, a1]), "ll $2, 0($4); addu $1, $2, $5; sc $1, 0($4); beqz $1, -16; nop"),
        (one(ATOMIC_LOAD_SUB_I32, v0, &[a0, a1]), "ll $2, 0($4); subu $1, $2, $5; sc $1, 0($4); beqz $1, -16; nop"),
        (
            one(ATOMIC_CMP_SWAP_I32, v0, &[a0, a1, a2]),
            "ll $2, 0($4); bne $2, $5, 16; or $1, $6, $0; sc $1, 0($4); beqz $1, -20; nop",
        ),
    ]
}

fn symbol(offset: i32, modifier: u8) -> Operand {
    Operand::Symbol { symbol: Symbol::External(0), offset, modifier }
}

/// An instruction, and its assembly.
fn sample(opcode: Opcode, pattern: &str, seed: i64) -> (Instruction, String) {
    const RELATIONS: [&str; 8] = ["f", "un", "eq", "ueq", "olt", "ult", "ole", "ule"];
    let row = TABLE.row(opcode).expect("an opcode of the table");
    let operation = &row.declaration.details;
    let mut operands = Vec::new();
    let mut texts = Vec::new();
    for (&field, position) in operation.results.iter().chain(operation.inputs).zip(0..) {
        let number = ((4 * seed + 11 * position) % 30 + 1) as u8;
        let constant = |value: i64| (value.into(), value.to_string());
        let (operand, text) = match field {
            Field::General(_) => (general(number).into(), format!("${number}")),
            Field::Single(_) | Field::Double(_) | Field::Float(_) => {
                (double(number / 2).into(), format!("$f{}", number & !1))
            }
            Field::Number(..) if row.family == FCMP_S32 => (seed.into(), RELATIONS[seed as usize].to_owned()),
            Field::Number(_, bits) => constant(seed * 9361 % (1 << bits)),
            Field::Signed => constant(seed * 9362 - 0x8000),
            Field::Other => (CONDITION.into(), "$fcc0".to_owned()),
            Field::Tied => (operands[0], String::new()),
            Field::Loose(_) | Field::GotOffset => panic!("{} belongs among the sequences", row.name),
        };
        operands.push(operand);
        texts.extend((field != Field::Tied).then_some(text));
    }
    let (results, inputs) = operands.split_at(operation.results.len());
    let fill = |line: String, (index, text): (usize, &String)| line.replace(&format!("<{index}>"), text);
    let line = if pattern.contains(' ') {
        texts.iter().enumerate().fold(pattern.to_owned(), fill)
    } else {
        format!("{pattern} {}", texts.join(", "))
    };
    (Instruction::new(opcode, results, inputs), line)
}

fn words_of(text: &str) -> Vec<Vec<u8>> {
    assemble(&DESCRIPTION, &format!(".set mips32r2\n.set noreorder\n.set noat\n{}\n", text.replace("; ", "\n")))
}

fn bytes_of(instruction: &Instruction) -> Vec<u8> {
    let mut code = MachineCode::default();
    encode(instruction, &mut code).unwrap_or_else(|| panic!("{instruction:?} has no encoding"));
    code.bytes
}
