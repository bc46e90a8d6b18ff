// Enters two handlers as the processor would, and checks what they see and leave.
#include <stdio.h>

struct frame { unsigned long ip, cs, flags, sp, ss; };
unsigned long seen_code, seen_sp;

__attribute__((noinline)) static void note(unsigned long sp) {
    __asm__ volatile("xor %%ecx, %%ecx; xor %%r11d, %%r11d; xorps %%xmm3, %%xmm3" ::: "rcx", "r11", "xmm3");
    seen_sp = sp;
}

__attribute__((interrupt, used)) void plain(struct frame *frame) { note(frame->sp); }

__attribute__((interrupt, used)) void with_code(struct frame *frame, unsigned long code) {
    seen_code = code;
    note(frame->sp);
}

#define INTERRUPT(pushes, handler)                                                                  \
    do {                                                                                            \
        unsigned long kept = 5, sp;                                                                 \
        __asm__ volatile("mov %%rsp, %%rbx; sub $128, %%rsp; and $-16, %%rsp; mov %%rcx, %%r11;"    \
                         "movq %%rcx, %%xmm3; mov %%ss, %%eax; push %%rax; push %%rbx; pushfq;"     \
                         "mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax; push %%rax;" pushes    \
                         "jmp " handler "; 1: add %%r11, %%rcx; movq %%xmm3, %%rax; add %%rax, %%rcx" \
                         : "+c"(kept), "=b"(sp)::"rax", "r11", "xmm3", "memory");                   \
        printf("%lu %d %lu\n", kept, sp == seen_sp, seen_code);                                     \
    } while (0)

int main(void) {
    INTERRUPT("", "plain");
    INTERRUPT("push $77;", "with_code");
}
