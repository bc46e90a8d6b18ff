#include <cpuid.h>
#include <emmintrin.h>
#include <pthread.h>
#include <unistd.h>
#include <x86intrin.h>

#include "assembly.h"

CASE arithmetic(uint64_t a, uint64_t b) {
  uint64_t low, high, x = a, y = b;
  __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(a), "rm"(b) : "cc");
  SHOW(low), SHOW(high);
  __asm__("divq %[by]" : "=a"(low), "=d"(high) : [by] "r"(b), "a"(a), "d"(b - 1));
  SHOW(low), SHOW(high);
  __asm__("addq %2, %0\n\tadcq %3, %1" : "+&r"(x), "+r"(y) : "g"(b), "g"(5));
  SHOW(x), SHOW(y);
  __asm__("sub %2, %0; sbb %1, %1" : "+rm"(x), "=r"(y) : "r"(a));
  SHOW(x), SHOW(y);
  __asm__("cmp %1, %2\n cmova %3, %0" : "+r"(x) : "r"((unsigned)a), "r"((unsigned)b), "r"(b));
  SHOW(x);
  __asm__("lea 3(%1,%2,4), %0" : "=r"(x) : "r"(a), "r"(b));
  SHOW(x);
  __asm__("add{q %1, %0| %0, %1} # in either dialect" : "+r"(x) : "er"(0x123456789));
  SHOW(x);
  __asm__("movl $%c1, %k0 /* bare */; addl $%n1*2, %k0 // negated" : "=r"(x) : "n"(21));
  SHOW(x);
}

CASE bits(uint64_t a, uint64_t b) {
  uint32_t word = a;
  uint16_t half = a;
  uint8_t byte = a;
  uint64_t x = a;
  __asm__("bswap %0" : "+r"(word));
  __asm__("bswapq %0" : "=r"(x) : "0"(x));
  __asm__("xchgb %b0, %h0" : "+Q"(half));
  SHOW(word), SHOW(x), SHOW(half);
  __asm__("roll %1, %0" : "+r"(word) : "cI"(5));
  __asm__("rorq %b1, %0" : "+r"(x) : "Jc"(b));
  __asm__("rorw $8, %w0" : "+R"(half));
  __asm__("shlb %0; notb %0" : "+q"(byte));
  SHOW(word), SHOW(x), SHOW(half), SHOW(byte);
  __asm__("bsrq %1, %0" : "=r"(x) : "rm"(a));
  __asm__("bsfl %1, %0" : "=r"(word) : "m"(b));
  SHOW(x), SHOW(word);
  __asm__("shld %%cl, %1, %0" : "+r"(x) : "r"(a), "c"(b));
  __asm__("movzbl %b1, %0" : "=r"(word) : "q"(b));
  SHOW(x), SHOW(word);
  // An output narrower than what the template leaves in its register.
  __asm__("mov %1, %q0" : "=r"(word) : "r"(a));
  SHOW((uint64_t)word + b);
}

CASE memory(uint64_t a, uint64_t b) {
  uint64_t pair[2] = {a, b}, old = b;
  char text[24], matched;
  __asm__ volatile("lock; xaddq %0, %1" : "+r"(old), "+m"(pair[0]) : : "memory");
  __asm__ volatile("xchg %0, %1" : "+r"(old), "+m"(pair[1]));
  __asm__ volatile("lock cmpxchgq %3, %1; sete %0" : "=q"(matched), "+m"(pair[0]), "+a"(old) : "r"(a) : "memory");
  __asm__ volatile("lock incl %0; mfence; prefetcht0 %0; prefetchnta %a1" : "+m"(pair[1]) : "r"(text));
  __asm__("addq $1, 8+%0; xorb $3, %H0" : "+o"(pair));
  SHOW(pair[0]), SHOW(pair[1]), SHOW(old), SHOW(matched);
  __asm__("btsq %2, %0" : "+m"(pair[0]), "=@ccc"(matched) : "Jr"(b & 63));
  SHOW(pair[0]), SHOW(matched);
  void *to = text;
  size_t count = sizeof text;
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(a) : "memory");
  const void *from = pair;
  to = text, count = 2;
  __asm__ volatile("cld; rep; movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
  SHOW(text[9]), SHOW(text[23]), SHOW((char *)to - text);
  __asm__("movq %1, %0" : "=g"(old) : "r"(a));
  SHOW(old);
}

CASE vectors(uint64_t a, uint64_t b) {
  double root;
  uint64_t x;
  __m128i lanes = _mm_set_epi64x(a, b);
  __asm__("sqrtsd %1, %0" : "=x"(root) : "xm"((double)a));
  __asm__("movq %1, %0" : "=r"(x) : "x"(root));
  SHOW(x);
  __asm__("pshufd $0x1b, %0, %%xmm7; paddd %%xmm7, %x0" : "+x"(lanes) : : "xmm7");
  __asm__("incq %0" : "+r"(root));
  memcpy(&x, &root, sizeof x);
  SHOW(lanes[0]), SHOW(lanes[1]), SHOW(x);
}

CASE labels(uint64_t a, uint64_t b) {
  uint64_t sum = 0, count = (b & 7) + 1;
  __asm__(".p2align 4\n1: add %2, %0\n dec %1\n jnz 1b\n test $1, %b0; jz 1f; not %0\n1:" : "+&r"(sum), "+&r"(count) : "r"(a));
  SHOW(sum);
  __asm__("cmp %1, %0; jb .Lfar%=; neg %0; .balign 256; .align 8; inc %0\n.Lfar%=:" : "+r"(sum) : "r"(b));
  SHOW(sum);
  __asm__(".intel_syntax noprefix\n lea rax, [rdi + 2*rsi - 9]\n.att_syntax" : "=a"(sum) : "D"(a), "S"(b));
  SHOW(sum);
}

CASE pressure(uint64_t a, uint64_t b) {
  PRESSURE(__asm__("mov %4, %3; add %5, %0; xor %3, %1; sub %0, %2; add %5, %3; xor %%ebx, %%ebx; mov %0, %%r12"
                   : "+&r"(x), "+&r"(y), "+&r"(z), "=&r"(early)
                   : "r"(v[3]), "r"(x)
                   : "rbx", "r12"));
}

// The caller's values in these registers must survive.
CASE preserved(uint64_t a, uint64_t b) {
  __asm__ volatile("mov %0, %%rbx; mov %1, %%r12; mov %0, %%r13; mov %1, %%r14; mov %0, %%r15"
                   :
                   : "r"(a), "r"(b)
                   : "rbx", "r12", "r13", "r14", "r15");
}

CASE machine(void) {
  unsigned a, b, c, d;
  __cpuid(0, a, b, c, d);
  SHOW(a), SHOW(b), SHOW(c), SHOW(d);
  __asm__("pushq %%rbx; cpuid; movl %%ebx, %1; popq %%rbx" : "=a"(a), "=S"(b), "=c"(c), "=d"(d) : "0"(0));
  SHOW(b);
  if (__get_cpuid_count(1, 0, &a, &b, &c, &d) && c & bit_OSXSAVE) {
    __asm__(".byte 0x0f, 0x01, 0xd0" : "=a"(a), "=d"(d) : "c"(0));
    __asm__("xgetbv" : "=a"(b), "=d"(c) : "c"(0));
    SHOW(a), SHOW(b), SHOW(d);
  }
  uint64_t start = __rdtsc(), self;
  __asm__ volatile("rep; nop; pause; nop; lfence; rdtsc; lfence" : "=a"(a), "=d"(d));
  SHOW(start < ((uint64_t)d << 32 | a)), SHOW(start < __builtin_readcyclecounter());
  __asm__("movq %%fs:0, %0" : "=r"(self));
  SHOW(self == (uint64_t)pthread_self());
  __asm__("movq %%fs:%1, %0" : "=r"(self) : "m"(*(void **)0x10));
  SHOW(self == (uint64_t)pthread_self());
  long result;
  register long unused __asm__("r10") = 4;
  __asm__ volatile("syscall" : "=a"(result) : "a"(39), "r"(unused) : "rcx", "r11", "memory");
  SHOW(result == getpid());
  if (result < 0) __asm__ volatile("int3; int $3; ud2");
}

int main(void) {
  void (*cases[])(uint64_t, uint64_t) = {arithmetic, bits, memory, vectors, labels, pressure, preserved};
  for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) on_samples(cases[index]);
  machine(), rounding(), roots();
}
