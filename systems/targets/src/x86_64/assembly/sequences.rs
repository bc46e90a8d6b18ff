//! The statements that Clew writes itself.

use clew_machine::{OwnStatement, Sequence};

use super::super::registers::*;

pub(super) fn sequence(sequence: Sequence) -> Option<OwnStatement> {
    let template = match sequence {
        // The front end has put the frame pointer in the buffer's first word, and the stack pointer in its third.
        Sequence::SetJump => {
            let general = "rbx rcx rdx rsi r8 r9 r10 r11 r12 r13 r14 r15".split(' ').map(str::to_owned);
            let clobbers: String = general
                .chain((0..16).map(|number| format!("xmm{number}")))
                .map(|name| format!(",~{{{name}}}"))
                .collect();
            let template =
                "lea 1f(%rip), %rax\nmov %rax, 8(%rdi)\nxor %eax, %eax\njmp 2f\n1: endbr64\nmov $$1, %eax\n2:";
            return Some(OwnStatement::ordered(template, format!("={{eax}},{{rdi}},~{{rdi}}{clobbers}")));
        }
        Sequence::LongJump => {
            return Some(OwnStatement::ordered(
                "mov 8(%rdi), %rax\nmov (%rdi), %rbp\nmov 16(%rdi), %rsp\njmp *%rax",
                "{rdi}",
            ));
        }
        Sequence::ProfilingCall("__fentry__") => "call __fentry__".into(),
        Sequence::RoomForShortJump => "xchg %ax, %ax".into(),
        // It takes a size in `rax`, and may overwrite `r10` and `r11`.
        Sequence::ProbeCall { routine, limit } => format!(
            "push %r11\npush %r10\npush %rax\npush %{}\nlea 32(%rsp), %rax\nsub (%rsp), %rax\ncall {routine}\npop %rax\npop %rax\npop %r10\npop %r11",
            REGISTERS.name(limit.unit.view(8))?
        ),
        Sequence::Clear(register) if is_xmm(register.unit) => {
            let name = REGISTERS.name(register.unit.view(16))?;
            if register.bytes > 16 {
                format!("vxorps %{name}, %{name}, %{name}")
            } else {
                format!("xorps %{name}, %{name}")
            }
        }
        Sequence::Clear(register) => format!("xor %{0}, %{0}", REGISTERS.name(register.unit.view(4))?),
        _ => return None,
    };
    Some(OwnStatement::ordered(template, ""))
}
