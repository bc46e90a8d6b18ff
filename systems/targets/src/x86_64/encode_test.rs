//! Every opcode in the table, with operands made from its declaration, against llvm-mc.

use clew_engine::{Block, Instruction, Operand, OperandKind, Symbol, Unit, sign_extend, zero_extend};
use clew_machine::Encoding;
use clew_machine::compiled::MachineCode;

use super::address::Memory;
use super::encode::encode;
use super::opcodes::*;
use super::registers::*;
use super::{DESCRIPTION, X86_64};
use crate::llvm_mc::{Statement, assemble, disassemble};

const SAMPLES: usize = 48;
const CALLEE: Operand = Operand::symbol(Symbol::External(0));

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_reads_back_each_opcode_and_would_encode_it_alike() {
    let tested_apart = [
        JMP_1,
        JCC_1,
        TLS_addr64,
        TLS_base_addr64,
        PROBED_ALLOCA_64,
        UBSAN_UD1,
        MEMBARRIER,
        ZMM_JOIN,
        ZMM_PART,
        LCMPXCHG16B_SAVE_RBX,
    ];
    let opcodes = TABLE.rows.iter().map(|row| row.opcode).filter(|opcode| !tested_apart.contains(opcode));
    let instructions: Vec<_> = opcodes.flat_map(|opcode| (0..SAMPLES).map(move |seed| sample(opcode, seed))).collect();
    let encodings: Vec<_> = instructions.iter().map(bytes_of).collect();
    let (statements, assembly) = disassemble(&DESCRIPTION, &encodings.concat());
    let mut theirs = statements.into_iter().zip(assemble(&DESCRIPTION, &assembly));
    let mut wrong = Vec::new();
    for (instruction, ours) in instructions.iter().zip(encodings) {
        let (mut found, mut bytes) = theirs.next().expect("an instruction for each of ours");
        if found.name == "LOCK_PREFIX" {
            let (locked, rest) = theirs.next().expect("an instruction after a prefix");
            found = locked;
            bytes = [bytes, rest].concat();
        }
        let is_locked = ours.iter().take_while(|byte| [0x64, 0x66, 0xF0].contains(byte)).any(|&byte| byte == 0xF0);
        let stated = Statement::of(instruction, &DESCRIPTION);
        let locks_rightly =
            is_locked == ["LOCK_", "LXADD", "LCMPXCHG"].iter().any(|start| stated.name.starts_with(start));
        if operation(instruction.opcode).is_some_and(|operation| operation.vex == Vex::Always) {
            wrong.extend(
                (!means_with_vex(&found, &stated) || bytes.len() + 1 < ours.len())
                    .then(|| format!("{stated:?} is {ours:02x?}, but LLVM has {found:?}")),
            );
            continue;
        }
        let is_alike = match instruction.opcode {
            // An assembler shortens a jump to a known place, and has another `movq` that needs no REX.
            TCRETURNdi64 | TAILJMPd64 => ours == [0xE9, 0, 0, 0, 0],
            MOV64toPQIrm => (bytes.len()..=bytes.len() + 1).contains(&ours.len()),
            // With the accumulator, an exchange has a shorter form too.
            XCHG16rr | XCHG32rr | XCHG64rr if instruction.read_units().contains(RAX) => bytes.len() <= ours.len(),
            // Prefixes may come in any order.
            _ if is_locked => bytes.len() == ours.len(),
            _ => bytes == ours,
        };
        if !is_alike || !locks_rightly || !means(&found, &real_instruction(stated.clone())) {
            wrong.push(format!("{stated:?} is {ours:02x?}, but LLVM has {found:?} and {bytes:02x?}"));
        }
    }
    wrong.dedup_by_key(|report| report.split(',').next().map(str::to_owned));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn branches_reach_as_far_as_their_forms_say() {
    let target = Operand::Block(Block::new(0));
    let conditional = (0..16).map(|test| Instruction::new(JCC_1, &[], &[target, test.into()]));
    let mut bytes = Vec::new();
    let mut expected = Vec::new();
    for branch in conditional.chain([Instruction::new(JMP_1, &[], &[target])]) {
        for (index, form) in X86_64.branch_forms(&branch).iter().enumerate() {
            for distance in [form.reach.0, 0, form.reach.1] {
                X86_64.encode_branch(&branch, index, distance, &mut bytes);
                let mut statement = Statement::of(&branch, &DESCRIPTION);
                statement.name = statement.name.replace('1', ["1", "4"][index]);
                statement.operands[0] = (distance - i64::from(form.bytes)).to_string();
                expected.push(statement);
            }
        }
    }
    assert_eq!(disassemble(&DESCRIPTION, &bytes).0, expected);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn sequences_and_padding_are_what_an_assembler_makes() {
    let call = |opcode| bytes_of(&Memory::relative(CALLEE).instruction(opcode, &[], &[], &[CALLEE]));
    let assembled = |text| assemble(&DESCRIPTION, text).concat();
    assert_eq!(call(TLS_addr64), assembled("data16\nleaq x@tlsgd(%rip), %rdi\ndata16\ndata16\nrex64\ncall f@PLT"));
    assert_eq!(call(TLS_base_addr64), assembled("leaq x@tlsld(%rip), %rdi\ncall f@PLT"));
    assert_eq!(bytes_of(&Instruction::new(MEMBARRIER, &[], &[])), []);
    for count in [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 31] {
        let mut padding = Vec::new();
        X86_64.encode_padding(count, &mut padding);
        let (statements, assembly) = disassemble(&DESCRIPTION, &padding);
        assert!(padding.len() == count && statements.iter().all(|nop| nop.name.starts_with("NOOP")), "{assembly}");
    }
}

#[test]
fn operands_that_have_no_encoding_are_refused() {
    let [rax, rcx, rsp] = [RAX, RCX, RSP].map(|unit| Operand::from(unit.view(8)));
    let load = |memory: Memory| memory.instruction(MOV64rm, &[rax], &[], &[]);
    let refused = [
        Instruction::new(ADD64rr, &[rax], &[rcx, rcx]),
        Instruction::new(ADD64ri32, &[rax], &[rax, (1 << 31).into()]),
        Instruction::new(ADD64ri32, &[rax], &[rax]),
        Instruction::new(SETCCr, &[RAX.view(1).into()], &[16.into()]),
        load(Memory { index: rsp, ..Memory::at(rax, 0) }),
        load(Memory { index: rcx, scale: 3, ..Memory::at(rax, 0) }),
        load(Memory { index: rcx, ..Memory::relative(CALLEE) }),
        load(Memory::at(rax, 1 << 31)),
    ];
    for instruction in refused {
        assert_eq!(encode(&instruction, &mut MachineCode::default()), None, "{instruction:?}");
    }
}

fn bytes_of(instruction: &Instruction) -> Vec<u8> {
    let mut code = MachineCode::default();
    encode(instruction, &mut code).unwrap_or_else(|| panic!("{instruction:?} has no encoding"));
    code.bytes
}

fn sample(opcode: clew_engine::Opcode, seed: usize) -> Instruction {
    let info = opcode.info(&OPCODES);
    let operation = operation(opcode).expect("an opcode of the table");
    let register = |bytes: u8, number: usize| {
        Operand::from(match bytes {
            16 | 32 => XMM[number % 16].view(bytes),
            10 => ST[number % 2],
            _ => Unit(number as u8 % 16).view(bytes),
        })
    };
    let results: Vec<_> = info.results.iter().map(|_| register(operation.register_bytes[0], seed)).collect();
    let mut inputs = Vec::new();
    let mut kinds = info.inputs;
    while let [kind, rest @ ..] = kinds {
        kinds = rest;
        match (*kind, rest) {
            (OperandKind::Register(8), [OperandKind::Other, OperandKind::Register(8), _, _, after @ ..]) => {
                inputs.extend(sample_memory(seed).operands());
                kinds = after;
            }
            (OperandKind::Tied(bytes), _) => inputs.push(register(bytes, seed)),
            (OperandKind::Register(bytes), _) => inputs.push(register(bytes, seed + inputs.len() * (seed / 3 + 1))),
            (OperandKind::Other, _) => inputs.push(sample_immediate(operation, seed)),
        }
    }
    Instruction::new(opcode, &results, &inputs)
}

fn sample_memory(seed: usize) -> Memory {
    let base = Unit(seed as u8 % 16).view(8).into();
    let offset = [0, 127, -128, 128, i32::MIN.into()][seed % 5];
    let index = [RAX, RBP, R8, R12, R13, RSI, R15][seed % 7].view(8).into();
    let indexed = Memory { index, scale: 1 << (seed % 4), ..Memory::at(base, offset) };
    match seed {
        0..16 => Memory::at(base, if seed % 8 == 5 { 0 } else { offset }),
        16..40 => indexed,
        40..45 => Memory { base: Operand::None, ..indexed },
        45 => Memory { segment: FS.into(), ..Memory::at(Operand::None, offset) },
        _ => Memory::relative(CALLEE),
    }
}

fn sample_immediate(operation: &Operation, seed: usize) -> Operand {
    let value = [1, 0, -1, 127, -128, 128, 0x1234, -0x7654_3210, 0x1234_5678_9ABC][(seed + seed / 16 * 7) % 9];
    match operation.immediate {
        Immediate::Relative => CALLEE,
        Immediate::Condition => (seed as i64 % 16).into(),
        Immediate::Count => (seed as i64 % 7 + 1).into(),
        Immediate::Bytes(1) => (value & 7).into(),
        Immediate::Bytes(bytes) | Immediate::Shrinking(bytes) => sign_extend(value, u32::from(bytes) * 8).into(),
        Immediate::Omitted | Immediate::Suffix(_) | Immediate::Register => 0.into(),
    }
}

/// What a pseudo instruction stands for.
fn real_instruction(Statement { name, mut operands }: Statement) -> Statement {
    if let Some(untied) = name.strip_suffix("_Int") {
        return Statement { name: untied.to_owned(), operands: operands.split_off(1) };
    }
    let real = match name.as_str() {
        "MOV32r0" => "XOR32rr",
        "V_SET0" => "XORPSrr",
        "V_SETALLONES" => "PCMPEQDrr",
        "TCRETURNdi64" | "TAILJMPd64" => "JMP_4",
        "TCRETURNri64" | "TAILJMPr64" => "JMP64r",
        "TCRETURNmi64" | "TAILJMPm64" => "JMP64m",
        other => other
            .trim_start_matches("LOCK_")
            .trim_end_matches("_MOVBE")
            .trim_end_matches("_GOT")
            .trim_end_matches("_POOL"),
    };
    if name.starts_with("TCRETURN") {
        operands.pop();
    } else if name.starts_with("XCHG") && name.ends_with("rr") {
        operands = [&operands[1..], &operands[1..]].concat();
    } else if real != name && real.ends_with("rr") {
        operands = vec![operands[0].clone(); 3];
    }
    let name = match real.strip_prefix('L') {
        Some(pair @ "CMPXCHG16B") => pair.to_owned(),
        Some(exchange) if exchange.starts_with("XADD") || exchange.starts_with("CMPXCHG") => format!("{exchange}rm"),
        _ => real.to_owned(),
    };
    Statement { name, operands }
}

/// Whether LLVM's reading is ours, or one of its short forms: a byte immediate, a count of 1, or the accumulator.
fn means(found: &Statement, ours: &Statement) -> bool {
    let stem = ours.name.trim_end_matches("32");
    let name = found.name.trim_end_matches("_Int");
    // LLVM lists the registers that a string instruction implies.
    let Some((last, rest)) = ours.operands.split_last() else { return found.name == ours.name };
    // LLVM reads an immediate that needs no extension as unsigned, and a scalar operation as one on the low lane.
    let unsigned = |text: &str, bits: u32| text.parse().map(|value| zero_extend(value, bits).to_string());
    let agree = |(theirs, ours): (&String, &String)| {
        theirs == ours || ours == last && [16, 32].iter().any(|&bits| unsigned(ours, bits).as_ref() == Ok(theirs))
    };
    let is = |wanted: &str, operands: &[String]| {
        name == wanted && found.operands.len() == operands.len() && found.operands.iter().zip(operands).all(agree)
    };
    let is_accumulator = |name: &String| ["AL", "AX", "EAX", "RAX"].contains(&name.as_str());
    is(&ours.name, &ours.operands)
        || name != found.name && is(&ours.name, &[&ours.operands[..1], &ours.operands].concat())
        || is(&format!("{stem}8"), &ours.operands)
        || last == "1" && is(&format!("{}1", stem.trim_end_matches('i')), rest)
        || rest.iter().all(is_accumulator)
            && [8, 16, 32].iter().any(|bits| is(&stem.replace("ri", &format!("i{bits}")), std::slice::from_ref(last)))
}

/// LLVM's names end otherwise, it lists the amount of a shift last, and it names again a register that is merged into.
fn means_with_vex(found: &Statement, ours: &Statement) -> bool {
    let stem = |name: &str| {
        name.split(|letter: char| letter.is_lowercase() || letter == '_').next().unwrap_or_default().replace("YY", "Y")
    };
    let name = ours.name.replace("VV_SET0", "VXORPS").replace("VV_SETALLONES", "VPCMPEQD");
    let mut operands = ours.operands.clone();
    if ["SHLX", "SHRX", "SARX", "BZHI"].iter().any(|start| name.starts_with(start)) {
        operands[1..].rotate_left(1);
    }
    let mut theirs = found.operands.iter();
    stem(&found.name) == stem(&name) && operands.iter().all(|operand| theirs.any(|their| their == operand))
}
