#include <arm_acle.h>
#include <arm_neon.h>
#include <unistd.h>

#include "assembly.h"

CASE arithmetic(uint64_t a, uint64_t b) {
  uint64_t low, high, x = a, y = b;
  __asm__("mul %0, %2, %3\n\tumulh %1, %2, %3" : "=&r"(low), "=r"(high) : "r"(a), "r"(b));
  SHOW(low), SHOW(high);
  __asm__("adds %0, %0, %2; adc %1, %1, %x3" : "+&r"(x), "+r"(y) : "r"(b), "rZ"(0) : "cc");
  SHOW(x), SHOW(y);
  __asm__("umaddl %x0, %w1, %w2, %x3 // as xxHash has it" : "=r"(x) : "r"((uint32_t)a), "r"((uint32_t)b), "r"(y));
  __asm__("add %0, %0, %1; and %0, %0, %2; sub %0, %0, %3" : "+r"(x) : "I"(4096), "L"(0xff00ff00ff00ff00), "J"(-5));
  __asm__("cmp %w1, %w2; csel %0, %0, %1, hi" : "+r"(y) : "r"(a), "r"(b) : "cc");
  SHOW(x), SHOW(y);
  int is_less;
  __asm__("subs %0, %2, %3" : "=r"(x), "=@cclt"(is_less) : "r"(a), "r"(b));
  SHOW(x), SHOW(is_less);
  uint32_t word;
  __asm__("rev %w0, %w1; ror %w0, %w0, #%c2" : "=r"(word) : "r"(a), "n"(7));
  __asm__("rbit %0, %1; clz %0, %0" : "=r"(x) : "r"(b));
  SHOW(word), SHOW(x);
  // An output narrower than what the template leaves in its register.
  __asm__("mov %x0, %1" : "=r"(word) : "r"(a));
  SHOW((uint64_t)word + b);
}

CASE memory(uint64_t a, uint64_t b) {
  uint64_t pair[2] = {a, b}, old, sum, *next = pair;
  uint32_t failed;
  __asm__ volatile("1: ldaxr %0, %3\n add %1, %0, %4\n stlxr %w2, %1, %3\n cbnz %w2, 1b\n dmb ish"
                   : "=&r"(old), "=&r"(sum), "=&r"(failed), "+Q"(pair[0])
                   : "r"(b)
                   : "memory");
  __asm__ volatile("prfm pldl1keep, %0; prfm pstl2strm, %a1" : : "Q"(pair[1]), "r"(pair));
  SHOW(old), SHOW(pair[0]);
  __asm__("ldr %0, %1" : "=r"(old) : "m"(pair[1]));
  __asm__ volatile("strb %w1, [%0], #9; strh %w1, [%0, #1]" : "+&r"(next) : "r"(b) : "memory");
  SHOW(old), SHOW(pair[0]), SHOW(pair[1]), SHOW((char *)next - (char *)pair);
  __asm__ volatile("stp %1, %2, [sp, #-16]!; ldr %0, [sp, #8]; add sp, sp, #16" : "=r"(old) : "r"(a), "r"(b));
  SHOW(old);
}

CASE vectors(uint64_t a, uint64_t b) {
  double root;
  uint64_t x;
  uint64x2_t lanes = {a, b};
  uint32x2_t factors = {b, a};
  __asm__("fsqrt %d0, %d1" : "=w"(root) : "w"((double)a));
  __asm__("fmov %0, %d1" : "=r"(x) : "w"(root));
  __asm__("umlal %0.2d, %1.2s, %1.2s; add v9.4s, %0.4s, %0.4s; eor %0.16b, %0.16b, v9.16b" : "+x"(lanes) : "w"(factors) : "v9");
  SHOW(x), SHOW(lanes[0]), SHOW(lanes[1]);
  uint8x16_t bytes = (uint8x16_t)lanes;
  lanes = (uint64x2_t)vqtbl1q_u8(vpmaxq_u8(bytes, vpaddq_u8(bytes, ~bytes + 3)), bytes & 31);
  SHOW(lanes[0]), SHOW(lanes[1]);
  uint64_t words[8] = {a, b, a * b, a - b, ~a, a * a, b * b, lanes[0]};
  uint8x16x4_t four = vld4q_u8((uint8_t *)words);
  lanes = (uint64x2_t)(vsriq_n_u8(four.val[0], four.val[1], 3) + vsliq_n_u8(four.val[2], four.val[3], 2));
  uint16x8x2_t two = vld2q_u16((uint16_t *)words);
  uint16x4x4_t halves = vld4_u16((uint16_t *)words);
  SHOW(lanes[0]), SHOW(lanes[1]), SHOW(two.val[0][5]), SHOW(two.val[1][2]), SHOW(halves.val[1][3]), SHOW(halves.val[2][0]);
}

__attribute__((target("crc"))) CASE checksums(uint64_t a, uint64_t b) {
  uint32_t sum = a;
  __asm__("crc32x %w0, %w0, %x1; crc32cb %w0, %w0, %w1" : "+&r"(sum) : "r"(b));
  SHOW(sum), SHOW(__crc32h(a, b)), SHOW(__crc32cd(a, b)), SHOW(__crc32w(a, b));
}

CASE labels(uint64_t a, uint64_t b) {
  uint64_t sum = 0, count = (b & 7) + 1;
  __asm__(".p2align 4\n1: add %0, %0, %2\n subs %1, %1, #1\n b.ne 1b\n tbz %0, #0, 1f; mvn %0, %0\n1:"
          : "+&r"(sum), "+&r"(count)
          : "r"(a)
          : "cc");
  __asm__("b .Lover%=; .inst 0; .align 5\n.Lover%=: neg %0, %0" : "+r"(sum));
  SHOW(sum);
}

CASE pressure(uint64_t a, uint64_t b) {
  PRESSURE(__asm__("mov %3, %4; add %0, %0, %5; eor %1, %1, %3; sub %2, %2, %0; add %3, %3, %5; mov x19, xzr; mov x30, %0"
                   : "+&r"(x), "+&r"(y), "+&r"(z), "=&r"(early)
                   : "r"(v[3]), "r"(x)
                   : "x19", "x30"));
}

// The caller's values in these registers must survive, and so must the return address.
CASE preserved(uint64_t a, uint64_t b) {
  __asm__ volatile("mov x19, %0; mov x20, %1; mov x21, %0; mov x22, %1; mov lr, %0"
                   :
                   : "r"(a), "r"(b)
                   : "x19", "x20", "x21", "x22", "lr");
}

CASE machine(void) {
  uint64_t self, first, second;
  __asm__("mrs %0, TPIDR_EL0" : "=r"(self));
  SHOW(self == (uint64_t)__builtin_thread_pointer());
  __asm__ volatile("isb; mrs %0, cntvct_el0; yield; nop; dsb sy; mrs %1, cntvct_el0" : "=r"(first), "=r"(second));
  __yield(), __isb(15), __dmb(11), __dsb(15);
  SHOW(first <= second), SHOW(second <= __builtin_readcyclecounter());
  register long number __asm__("x8") = 172, result __asm__("x0");
  __asm__ volatile("svc #0" : "=r"(result) : "r"(number) : "memory");
  long own = result;
  SHOW(own == getpid());
  if (own < 0) __asm__ volatile("brk #1; udf #0");
}

int main(void) {
  void (*cases[])(uint64_t, uint64_t) = {arithmetic, memory, vectors, checksums, labels, pressure, preserved};
  for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) on_samples(cases[index]);
  machine(), rounding(), roots();
}
