// What the programs of inline assembly share. Each prints the same whichever compiler builds it.
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define SHOW(value) printf("%s:%d: %llx\n", __func__, __LINE__, (unsigned long long)(value))
#define CASE __attribute__((noinline)) static void

// Runs a case on pairs of numbers that the optimiser can't see.
static void on_samples(void (*run)(uint64_t, uint64_t)) {
  static volatile const uint64_t samples[] = {1, 7, 0x80, 0xfedcba98, 0x0123456789abcdef, -3};
  for (int first = 0; first < 6; first++)
    for (int second = 0; second < 6; second++) run(samples[first], samples[second]);
}

CASE rounding(void) {
  int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (int index = 0; index < 4; index++) fesetround(modes[index]), SHOW(__builtin_flt_rounds());
}

// As a conservative collector does, finds on the stack what its caller keeps in a preserved register.
__attribute__((noinline)) static int is_on_stack(const uint64_t *end, uint64_t inverse) {
  __builtin_unwind_init();
  int found = 0;
  for (const volatile uint64_t *word = __builtin_alloca(inverse & 8 | 16); word < end; word++) found |= *word + inverse == -1;
  return found;
}

CASE roots(void) {
  static volatile uint64_t source = 0x5eed0123456789ab;
  uint64_t root = source * 3;
  int found = is_on_stack((uint64_t *)__builtin_frame_address(0) + 4, ~root);
  SHOW(found), SHOW(root);
}

// More live values than registers, around a statement with several ties and an early output.
#define PRESSURE(statement)                                                                        \
  uint64_t v[32], x = a, y = b, z = a ^ b, early;                                                  \
  _Pragma("unroll") for (int i = 0; i < 32; i++) v[i] = *(volatile uint64_t *)&a * (i + 3) + b;    \
  for (int round = 0; round < (int)(b & 3) + 1; round++) {                                         \
    statement;                                                                                     \
    _Pragma("unroll") for (int i = 0; i < 32; i++) v[i] += v[(i + 1) % 32] ^ early;                \
  }                                                                                                \
  SHOW(x), SHOW(y), SHOW(z), SHOW(v[0] + v[13] + v[31])
