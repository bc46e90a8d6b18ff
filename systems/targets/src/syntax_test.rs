//! Statements of assembly against llvm-mc, and those that must be refused.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clew_machine::assembler::words::Language;
use clew_machine::assembler::{Chunk, Context, assemble};
use clew_machine::find_target;

use super::llvm_mc;

/// Each target with its statements, one a line, and the directive that sets llvm-mc up for them.
const ACCEPTED: [(&str, &str, &str); 3] = [
    ("x86_64-linux-gnu", ".att_syntax", include_str!("x86_64/assembly/att.txt")),
    ("x86_64-linux-gnu", ".intel_syntax noprefix", include_str!("x86_64/assembly/intel.txt")),
    ("aarch64-linux-gnu", ".arch armv8-a+crc", include_str!("aarch64/assembly/statements.txt")),
];

/// What llvm-mc must be told to take every instruction of a target whose instructions are words.
const EXTENSIONS: [(&str, &LazyLock<Language>, &str); 3] = [
    ("aarch64-linux-gnu", &crate::aarch64::assembly::LANGUAGE, ".arch armv8.5-a+crypto+sha3+sm4+fp16"),
    ("arm-linux-gnueabihf", &crate::arm::assembly::LANGUAGE, ".arch armv8-a\n.arch_extension crc\n.fpu fp-armv8"),
    ("mipsel-linux-gnu", &crate::mips::assembly::LANGUAGE, ".set mips32r2\n.set noreorder\n.set noat"),
];

#[test]
#[ignore = "needs llvm-mc-22"]
fn statements_have_the_bytes_that_llvm_gives_them() {
    for (triple, preamble, statements) in ACCEPTED {
        let statements = statements.split(['\n', '|']).map(str::trim).filter(|statement| !statement.is_empty());
        let outcomes = compare(triple, preamble, statements.map(str::to_owned).collect());
        assert_none(outcomes.iter().filter(|outcome| !outcome.agrees()));
    }
}

/// Random fields may make an instruction whose effect is undefined, which LLVM refuses; but not every time.
#[test]
#[ignore = "needs llvm-mc-22"]
fn every_spelling_has_the_bytes_that_llvm_gives_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<u32> =
        (0..400).map(|index| random.u32(..) & if index % 2 == 0 { random.u32(..) } else { !0 }).collect();
    let mut wrong = Vec::new();
    for (triple, language, preamble) in EXTENSIONS {
        let mut samples = language.samples(&words);
        samples.iter_mut().for_each(|(_, statements)| statements.truncate(24));
        let all = samples.iter().flat_map(|(_, statements)| statements.clone()).collect();
        let mut outcomes = compare(triple, preamble, all).into_iter();
        for (bits, statements) in samples {
            let own: Vec<_> = outcomes.by_ref().take(statements.len()).collect();
            if !own.iter().any(Outcome::agrees) {
                wrong.push(format!("{triple}: nothing confirms {bits:#x}: {:x?}", own.first()));
            }
            wrong.extend(
                own.iter()
                    .find(|outcome| outcome.theirs.is_some() && !outcome.agrees())
                    .map(|outcome| format!("{outcome:x?}")),
            );
        }
    }
    assert_none(wrong.iter());
}

/// Each encoding that iced-x86 knows, as it prints that with registers and with memory. What Clew takes must be the
/// instruction that LLVM makes of it, and few that LLVM takes may be refused.
#[test]
#[ignore = "needs llvm-mc-22"]
fn every_x86_instruction_means_what_it_does_to_llvm() {
    use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, IntelFormatter};
    let decoded = |bytes: &[u8]| Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let mut random = fastrand::Rng::with_seed(1);
    let leads: [&[u8]; 12] =
        [&[], &[0x48], &[0x66], &[0xF], &[0x48, 0xF], &[0xF3], &[0xF2], &[0xC4], &[0xC5], &[0x62], &[0x62], &[0x62]];
    let maps: [&[u8]; 6] = [&[], &[], &[0xF], &[0x48, 0xF], &[0xF, 0x38], &[0xF, 0x3A]];
    let mut instructions = BTreeMap::new();
    for _ in 0..3_000_000 {
        let lead = leads[random.usize(..leads.len())];
        let map = if matches!(lead, [] | [0x66 | 0xF2 | 0xF3]) { maps[random.usize(..maps.len())] } else { &[] };
        let mut bytes = [lead, map, &random.u128(..).to_le_bytes()].concat();
        match bytes[..] {
            [0xC4, ..] => bytes[1] &= 0xE3,
            [0x62, ..] => (bytes[1], bytes[2]) = (bytes[1] & 0xF7, bytes[2] | if random.bool() { 0x7C } else { 4 }),
            _ => {}
        }
        let instruction = decoded(&bytes);
        let is_plain = !(instruction.is_invalid()
            || instruction.has_rep_prefix()
            || instruction.has_repne_prefix()
            || instruction.has_segment_prefix());
        if is_plain
            && instruction.op0_kind() != iced_x86::OpKind::NearBranch64
            && !instruction.is_ip_rel_memory_operand()
        {
            let has_memory = instruction.op_kinds().any(|kind| kind == iced_x86::OpKind::Memory);
            instructions.entry((instruction.code(), has_memory)).or_insert(instruction);
        }
    }
    let text_of = |formatter: &mut dyn Formatter, instruction: &iced_x86::Instruction| {
        let mut text = String::new();
        formatter.options_mut().set_hex_prefix("0x");
        formatter.options_mut().set_hex_suffix("");
        formatter.options_mut().set_rip_relative_addresses(true);
        formatter.format(instruction, &mut text);
        text
    };
    let meaning = |bytes: &[u8]| text_of(&mut GasFormatter::new(), &decoded(bytes));
    let outline = |bytes: &[u8], may_commute: bool| {
        let instruction = decoded(bytes);
        let mut registers: Vec<_> = (0..instruction.op_count().min(4))
            .map(|operand| instruction.op_register(operand).full_register())
            .collect();
        if may_commute && let [_, sources @ ..] = &mut registers[..] {
            sources.sort();
        }
        let address = (instruction.memory_base(), instruction.memory_index(), instruction.memory_displacement64());
        (instruction.mnemonic(), instruction.memory_size(), address, instruction.immediate8(), registers)
    };
    let dialects: [(&str, &mut dyn Formatter); 2] =
        [(".att_syntax", &mut GasFormatter::new()), (".intel_syntax noprefix", &mut IntelFormatter::new())];
    let mut wrong = Vec::new();
    for (preamble, formatter) in dialects {
        let statements = instructions.values().map(|instruction| text_of(formatter, instruction)).collect();
        let mut outcomes = compare("x86_64-linux-gnu", preamble, statements);
        // AMD has dropped `vpermil2`. In Intel's dialect, LLVM makes the first few 16 bits wide. It takes the others for `nop`.
        let is_disputed = |text: &str| {
            ["iret", "push fs", "push gs", "pop fs", "pop gs", "xchg rax,rax", "xchg %rax,%rax"].contains(&text)
                || text.starts_with("vpermil2")
        };
        outcomes.retain(|outcome| outcome.theirs.is_some() && !is_disputed(&outcome.statement));
        let refused: Vec<_> =
            outcomes.iter().filter(|outcome| outcome.ours.is_err()).map(|outcome| &outcome.statement).collect();
        if outcomes.len() < 4000 || refused.len() > outcomes.len() / 100 {
            wrong.push(format!("of {}, these are refused: {refused:?}", outcomes.len()));
        }
        let differs = |outcome: &&Outcome| match (&outcome.ours, &outcome.theirs) {
            (Ok(ours), Some(theirs)) => {
                // LLVM exchanges operands that commute, and leaves out a prefix that changes nothing.
                let is_rewritten =
                    outline(ours, theirs.len() < ours.len()) == outline(theirs, theirs.len() < ours.len());
                meaning(ours) != meaning(theirs) && !(is_rewritten && (theirs.len() < ours.len() || ours[0] == 0xC4))
            }
            _ => false,
        };
        wrong.extend(outcomes.iter().filter(differs).map(|outcome| format!("{outcome:x?}")));
    }
    assert_none(wrong.iter());
}

#[test]
fn what_has_no_exact_encoding_is_refused_by_name() {
    let x86_64 = "inc (%rax) | addl %rax, %rbx | addq $0x80000000, %rax | addb $256, %al | mov %ah, %sil \
        | mov (%rax,%ebx), %ecx | mov (%rax,%rsp), %ecx | shl %bl, %eax | paddd %ymm0, %ymm1 | set %al | .byte 256";
    let aarch64 = "add x0, x1, w2 | add x0, x1, #4097 | and x0, x1, #5 | add x0, x1, [x2] | ldr x0, [x1, #32768] \
        | ldr x0, x1, #1 | ldr x0, [x1, x2, lsl #2] | ldaxr x0, [x1, #8] | lsl w0, w1, #32 | add x0, x1, x2, ror #1 \
        | fmov s0, #0.1 | add v0.4s, v1.4s, v2.8h | mrs x0, sctlr_el1 | tbz w0, #32, . | ld2 {v0.4s, v2.4s}, [x0]";
    let arm = "add r0, r1, #257 | ldr r0, [r1, #4096] | vadd.i32 q0, q1, q2 | .thumb";
    let mips = "addiu $1, $2, 65536 | sll $1, $2, 32 | dadd $1, $2, $3";
    let targets = [
        ("x86_64-linux-gnu", x86_64),
        ("aarch64-linux-gnu", aarch64),
        ("arm-linux-gnueabihf", arm),
        ("mipsel-linux-gnu", mips),
    ];
    for (triple, statements) in targets {
        for statement in statements.split('|').map(str::trim) {
            let outcome = bytes_of(triple, statement);
            let mnemonic = statement.split(' ').next().unwrap();
            assert!(outcome.as_ref().is_err_and(|refusal| refusal.contains(mnemonic)), "{statement}: {outcome:?}");
        }
    }
    for (statement, named) in [(".if 1", ".endif"), ("twice: twice: jmp twice", "`twice`")] {
        let outcome = bytes_of("x86_64-linux-gnu", statement);
        assert!(outcome.as_ref().is_err_and(|refusal| refusal.contains(named)), "{statement}: {outcome:?}");
    }
}

#[derive(Debug)]
struct Outcome {
    statement: String,
    ours: Result<Vec<u8>, String>,
    theirs: Option<Vec<u8>>,
}

impl Outcome {
    fn agrees(&self) -> bool {
        self.theirs.is_some() && self.ours.as_ref().ok() == self.theirs.as_ref()
    }
}

fn compare(triple: &str, preamble: &str, statements: Vec<String>) -> Vec<Outcome> {
    let machine = find_target(crate::ALL, Some(triple)).map(|(target, _)| target.description()).unwrap();
    let theirs = llvm_mc::assemble_each(machine, preamble, &statements);
    let outcome = |(statement, theirs)| Outcome {
        ours: bytes_of(triple, &format!("{preamble}\n{statement}")),
        statement,
        theirs,
    };
    statements.into_iter().zip(theirs).map(outcome).collect()
}

fn assert_none(faults: impl Iterator<Item = impl std::fmt::Debug>) {
    let faults: Vec<_> = faults.map(|fault| format!("{fault:x?}")).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn bytes_of(triple: &str, text: &str) -> Result<Vec<u8>, String> {
    let (target, _) = find_target(crate::ALL, Some(triple))?;
    let chunk = Chunk { text: text.into(), is_inline: true, ..Chunk::default() };
    let mut unit = assemble(&[&chunk], &target, &Context::default()).map_err(|fault| fault.message.to_string())?;
    Ok(unit.sections.swap_remove(0).bytes)
}
