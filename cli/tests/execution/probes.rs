//! Stack probes: a frame that is too large must fault in the guard page, where the stack can still be unwound.

use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64};

/// Each is an `alloca`'s operands, and further attributes of its function.
const FRAMES: [(&str, &str); 7] = [
    ("[9000 x i8]", ""),
    ("[300000 x i8]", ""),
    ("[300000 x i8]", r#""frame-pointer"="all""#),
    ("[300000 x i8]", r#""stack-probe-size"="3000""#),
    ("[9000 x i8], align 16384", ""),
    ("i8, i64 %size", ""),
    ("i8, i64 %size, align 16384", ""),
];

/// Runs each function with plenty of stack, and then just above a guard page that has writable memory below it.
const DRIVER: &str = r#"
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>
extern long (*functions[])(long, long);
static long (*current)(long, long), page;
static int which;
static char *guard, for_signals[1 << 17];
static sigjmp_buf caught;
static volatile long result;
void touch(volatile char *bottom) { *bottom = 1; }
static void run(void) { result = current(300000, 42); }
static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
    *(int *)found |= _Unwind_GetRegionStart(frame) == (_Unwind_Ptr)run;
    return *(int *)found ? _URC_END_OF_STACK : _URC_NO_REASON;
}
static void on_fault(int signal, siginfo_t *fault, void *context) {
    int found = 0;
    _Unwind_Backtrace(visit, &found);
    printf(" %s %s\n", (unsigned long)((char *)fault->si_addr - guard) < page ? "guard" : "elsewhere", found ? "unwound" : "lost");
    siglongjmp(caught, 1);
}
int main(void) {
    static ucontext_t inner, outer;
    page = sysconf(_SC_PAGESIZE);
    guard = (char *)mmap(0, 1 << 21, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 20);
    mprotect(guard, page, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = for_signals, .ss_size = sizeof for_signals}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    for (which = 0; (current = functions[which]); which++) {
        run();
        printf("%ld", result);
        getcontext(&inner);
        inner.uc_stack = (stack_t){.ss_sp = guard + page, .ss_size = 2048};
        inner.uc_link = &outer;
        makecontext(&inner, run, 0);
        if (!sigsetjmp(caught, 1)) swapcontext(&outer, &inner), puts(" stepped over");
    }
}
"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn x86_64_never_steps_over_the_guard_page() {
    check(&X86_64);
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs a cross gcc and qemu-user")]
fn aarch64_never_steps_over_the_guard_page() {
    check(&AARCH64);
}

fn check(target: &Target) {
    let names: String = (0..FRAMES.len()).map(|number| format!("ptr @f{number}, ")).collect();
    let mut ir =
        format!("declare void @touch(ptr)\n@functions = global [{} x ptr] [{names}ptr null]\n", FRAMES.len() + 1);
    ir.extend(FRAMES.iter().enumerate().map(|(number, (object, attributes))| {
        format!(
            r#"define i64 @f{number}(i64 %size, i64 %kept) "probe-stack"="inline-asm" {attributes} {{
              %bottom = alloca {object}
              call void @touch(ptr %bottom)
              ret i64 %kept
            }}
            "#
        )
    }));
    let workshop = Workshop::new(target);
    let (module, driver) = (workshop.write("module.ll", ir), workshop.write("driver.c", DRIVER));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        let printed = workshop.run(&program, &[]);
        assert_eq!(String::from_utf8_lossy(&printed), "42 guard unwound\n".repeat(FRAMES.len()), "at {level}");
    }
}
