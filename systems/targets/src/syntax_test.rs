//! Lines of inline assembly against llvm-mc, and those that must be refused.

use clew_engine::generic::INLINEASM;
use clew_engine::{Assembly, Instruction};
use clew_machine::assembly::assemble;
use clew_machine::find_target;

use super::llvm_mc;

/// Each target with its statements, one a line, and the directive that sets llvm-mc up for them.
const ACCEPTED: [(&str, &str, &str); 3] = [
    ("x86_64-linux-gnu", ".att_syntax", include_str!("x86_64/assembly/att.txt")),
    ("x86_64-linux-gnu", ".intel_syntax noprefix", include_str!("x86_64/assembly/intel.txt")),
    ("aarch64-linux-gnu", ".arch armv8-a+crc", include_str!("aarch64/assembly/statements.txt")),
];

#[test]
#[ignore = "needs llvm-mc-22"]
fn statements_have_the_bytes_that_llvm_gives_them() {
    let mut wrong = Vec::new();
    for (triple, preamble, statements) in ACCEPTED {
        let statements: Vec<_> =
            statements.split(['\n', '|']).map(str::trim).filter(|statement| !statement.is_empty()).collect();
        let machine = find_target(crate::ALL, Some(triple)).map(|(target, _)| target.description()).unwrap();
        let theirs = llvm_mc::assemble(machine, &format!("{preamble}\n{}\n", statements.join("\n")));
        assert_eq!(theirs.len(), statements.len());
        for (statement, theirs) in statements.into_iter().zip(theirs) {
            let ours = bytes_of(triple, &format!("{preamble}\n{statement}"));
            if ours.as_ref() != Ok(&theirs) {
                wrong.push(format!("{statement}: {ours:02x?}, but LLVM has {theirs:02x?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn what_has_no_exact_encoding_is_refused_by_name() {
    let x86_64 = "vpxor %ymm0, %ymm0, %ymm0 | call f | ret | inc (%rax) | addl %rax, %rbx | addq $0x80000000, %rax \
        | addb $256, %al | mov %ah, %sil | movq f(%rip), %rax | mov (%rax,%ebx), %ecx | mov (%rax,%rsp), %ecx \
        | shl %bl, %eax | xadd %eax, %ebx | cmpps $13, %xmm0, %xmm1 | paddd %ymm0, %ymm1 | set %al | .byte 256 \
        | .section .data | .p2align 30 | .balign 3 | .p2align 4, 0 | .cfi_undefined rip";
    let aarch64 = "bl f | ret | ldadd x0, x1, [x2] | add x0, x1, w2 | add x0, x1, #4097 | and x0, x1, #5 | add x0, x1, [x2] \
        | ldr x0, [x1, #32768] | ldr x0, x1, #1 | ldr x0, [x1, x2, lsl #2] | ldaxr x0, [x1, #8] | lsl w0, w1, #32 \
        | add x0, x1, x2, ror #1 | fmov s0, #1 | add v0.4s, v1.4s, v2.8h | mrs x0, sctlr_el1 | tbz w0, #32, 1f";
    for (triple, statements) in [("x86_64-linux-gnu", x86_64), ("aarch64-linux-gnu", aarch64)] {
        for statement in statements.split('|').map(str::trim) {
            let outcome = bytes_of(triple, statement);
            assert!(
                outcome.as_ref().is_err_and(|refusal| refusal.contains(&format!("`{statement}`"))),
                "{statement}: {outcome:?}"
            );
        }
    }
    for (triple, statement, named) in [
        ("x86_64-linux-gnu", "jmp 1b; 1:", "`1b`"),
        ("x86_64-linux-gnu", "twice: twice: jmp twice", "`twice`"),
        ("aarch64-linux-gnu", ".byte 1; .p2align 2", "misaligned"),
    ] {
        assert!(bytes_of(triple, statement).is_err_and(|refusal| refusal.contains(named)), "{statement}");
    }
}

fn bytes_of(triple: &str, text: &str) -> Result<Vec<u8>, String> {
    let assembly = Assembly { template: text.replace('$', "$$"), ..Assembly::default() };
    let (target, _) = find_target(crate::ALL, Some(triple))?;
    assemble(&assembly, &Instruction::new(INLINEASM, &[], &[]), target).map(|piece| piece.bytes)
}
