/* Builtins and attributes that reach past a function's own frame. */
#include <stdint.h>
#include <stdio.h>

#define ALONE __attribute__((noinline, disable_tail_calls))

ALONE static void *second_return(void) { return __builtin_return_address(1); }
ALONE static void *second_frame(void) { return __builtin_frame_address(1); }
ALONE static int agrees(void) { return second_return() == __builtin_return_address(0) && second_frame() == __builtin_frame_address(0); }

register uintptr_t stack __asm__(
#ifdef __x86_64__
    "rsp"
#else
    "sp"
#endif
);

#ifdef __x86_64__
static void *buffer[5];
ALONE static void leave(int depth) {
  if (depth == 0) __builtin_longjmp(buffer, 1);
  leave(depth - 1);
}
ALONE static long jumps(long kept) {
  volatile int rounds = 0;
  long squared = kept * kept;
  __builtin_setjmp(buffer);
  if (++rounds < 4) leave(rounds);
  return squared + rounds;
}

ALONE __attribute__((force_align_arg_pointer)) long misalignment(void) {
  _Alignas(16) char local[16];
  uintptr_t address = (uintptr_t)local;
  __asm__("" : "+r"(address));
  return address % 16;
}
__attribute__((naked)) static long call_misaligned(void) { __asm__("call misalignment; ret"); }

ALONE __attribute__((zero_call_used_regs("used-gpr"))) long secretive(long secret) { return secret + 1; }
__attribute__((naked)) static long left_behind(long secret) { __asm__("push %rax; call secretive; mov %rdi, %rax; pop %rcx; ret"); }
#endif

int main(void) {
  char local;
  printf("%d %d", agrees(), (uintptr_t)&local - stack < 4096);
#ifdef __x86_64__
  if (jumps(6) != 40 || call_misaligned() != 0 || left_behind(77) != 0) printf(" wrong");
#endif
  puts("");
}
