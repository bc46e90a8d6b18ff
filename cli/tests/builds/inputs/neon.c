/* Prints a hash of what each function named in `functions.inc` returns or stores, for many arguments. */
#include <arm_acle.h>
#include <arm_neon.h>
#include <stdio.h>

static uint64_t state, hash;
static _Alignas(16) uint8_t memory[64], bytes[4][64];
static _Alignas(16) float singles[4][16];
static _Alignas(16) double doubles[4][8];

#define integers(type, index) (*(type *)bytes[index])
#define float32(type, index) (*(type *)singles[index])
#define float64(type, index) (*(type *)doubles[index])

static uint64_t draw(void) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return state >> 33;
}

/* Often small, so that it makes sense as a count or an index. */
static uint8_t byte(int round) { return round % 2 ? draw() : draw() % 3 ? 0 : draw() % 40; }

__attribute__((noinline)) static void absorb(const void *start, size_t count) {
  for (size_t at = 0; at < count; at++) hash = (hash ^ ((const uint8_t *)start)[at]) * 0x100000001b3;
}

#define VALUE(name, ...) \
  static void try_##name(void) { \
    __auto_type result = name(__VA_ARGS__); \
    absorb(&result, sizeof result); \
  }
#define STORE(name, ...) \
  static void try_##name(void) { \
    name(__VA_ARGS__); \
    absorb(memory, sizeof memory); \
  }

static uint64_t of_acle(uint64_t word, uint32_t half) {
  __arm_wsr("fpcr", __arm_rsr("fpcr"));
  __pld(memory), __dmb(11), __yield();
  return __crc32cd(half, word) + __crc32b(half, word) + __cls(half) + __clsll(word) + __rbit(half) + __rev16(half) + __swp(half, (uint32_t *)memory);
}

static uint64_t of_atomics(uint64_t word, uint8_t small) {
  uint64_t *cell = (uint64_t *)memory, expected = small & 1 ? *cell : word;
  uint64_t sum = __atomic_compare_exchange_n(cell, &expected, ~word, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) + expected;
  sum += __atomic_fetch_and(cell, word >> 1, __ATOMIC_RELAXED) * 3;
  sum += __atomic_fetch_or(memory + 1, small, __ATOMIC_ACQUIRE) * 5;
  sum += __atomic_fetch_xor((uint16_t *)memory, word, __ATOMIC_RELEASE) * 7;
  sum += __atomic_fetch_sub((uint32_t *)memory, word, __ATOMIC_SEQ_CST) * 11;
  sum += __atomic_exchange_n(memory + 2, small, __ATOMIC_SEQ_CST) * 13;
  return sum + *cell;
}

#define OTHERS \
  VALUE(of_acle, integers(uint64_t, 0), integers(uint32_t, 1)) VALUE(of_atomics, integers(uint64_t, 0), integers(uint8_t, 1))

#include "functions.inc"
OTHERS
#undef VALUE
#undef STORE
#define VALUE(name, ...) {#name, try_##name},
#define STORE(name, ...) {#name, try_##name},

static const struct {
  const char *name;
  void (*once)(void);
} cases[] = {
#include "functions.inc"
    OTHERS};
enum { COUNT = sizeof cases / sizeof *cases };

int main(void) {
  static uint64_t hashes[COUNT];
  for (int round = 0; round < 24; round++) {
    for (int at = 0; at < 256; at++) {
      bytes[at / 64][at % 64] = byte(round);
      singles[at / 64][at % 16] = doubles[at / 64][at % 8] = ((int)draw() % 4096 - 2048) / 16.0 + 0.03125;
    }
    for (int index = 0; index < COUNT; index++) {
      __builtin_memcpy(memory, bytes[3], sizeof memory);
      hash = hashes[index];
      cases[index].once();
      hashes[index] = hash;
    }
  }
  for (int index = 0; index < COUNT; index++) printf("%s %llx\n", cases[index].name, (unsigned long long)hashes[index]);
}
