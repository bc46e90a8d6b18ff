// Prints a hash of what each of AArch64's intrinsics gives in each arrangement, for many arguments.
#include <arm_acle.h>
#include <arm_neon.h>
#include <stdio.h>
#include <string.h>

static uint64_t state, hash;
static _Alignas(16) uint8_t memory[64];

// Half of the bytes are small, so that they make sense as counts and as indexes.
__attribute__((noinline)) static void refill(void) {
  for (int at = 0; at < 64; at++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    memory[at] = state >> 63 ? state >> 40 : state >> 40 & 15;
  }
}

__attribute__((noinline)) static void absorb(const void *bytes, size_t count) {
  for (size_t at = 0; at < count; at++) hash = (hash ^ ((const uint8_t *)bytes)[at]) * 0x100000001b3;
}

#define CHECK(type, expression)                         \
  state = hash = 1;                                     \
  for (int round = 0; round < 50; round++) {            \
    type a, b;                                          \
    refill();                                           \
    memcpy(&a, memory, sizeof a);                       \
    memcpy(&b, memory + 16, sizeof b);                  \
    __auto_type result = expression;                    \
    absorb(&result, sizeof result);                     \
  }                                                     \
  printf("%s %llx\n", #expression, (unsigned long long)hash);

// `q` is empty for 8 bytes.
#define ANY_LANES(q, bits, count)                                          \
  CHECK(int##bits##x##count##_t, vpadd##q##_s##bits(a, b))                 \
  CHECK(int##bits##x##count##_t, vqadd##q##_s##bits(a, b))                 \
  CHECK(uint##bits##x##count##_t, vqadd##q##_u##bits(a, b))                \
  CHECK(int##bits##x##count##_t, vqsub##q##_s##bits(a, b))                 \
  CHECK(uint##bits##x##count##_t, vqsub##q##_u##bits(a, b))                \
  CHECK(int##bits##x##count##_t, vshl##q##_s##bits(a, b))                  \
  CHECK(uint##bits##x##count##_t, vshl##q##_u##bits(a, (int##bits##x##count##_t)b)) \
  CHECK(int##bits##x##count##_t, vsli##q##_n_s##bits(a, b, bits - 1))      \
  CHECK(int##bits##x##count##_t, vsri##q##_n_s##bits(a, b, bits / 2))      \
  CHECK(int, vld2##q##_s##bits((int##bits##_t *)memory))                   \
  CHECK(int, vld4##q##_s##bits((int##bits##_t *)memory))

#define NARROW_LANES(q, bits, count)                         \
  ANY_LANES(q, bits, count)                                  \
  CHECK(int##bits##x##count##_t, vmax##q##_s##bits(a, b))    \
  CHECK(int##bits##x##count##_t, vmin##q##_s##bits(a, b))    \
  CHECK(uint##bits##x##count##_t, vmax##q##_u##bits(a, b))   \
  CHECK(uint##bits##x##count##_t, vmin##q##_u##bits(a, b))   \
  CHECK(int##bits##x##count##_t, vpmax##q##_s##bits(a, b))   \
  CHECK(int##bits##x##count##_t, vpmin##q##_s##bits(a, b))   \
  CHECK(uint##bits##x##count##_t, vpmax##q##_u##bits(a, b))  \
  CHECK(uint##bits##x##count##_t, vpmin##q##_u##bits(a, b))

int main(void) {
  NARROW_LANES(, 8, 8) NARROW_LANES(q, 8, 16)
  NARROW_LANES(, 16, 4) NARROW_LANES(q, 16, 8)
  NARROW_LANES(, 32, 2) NARROW_LANES(q, 32, 4)
  ANY_LANES(q, 64, 2)
  CHECK(uint8x16_t, vqtbl1q_u8(a, b)) CHECK(uint8x16_t, vqtbl1_u8(a, vget_low_u8(b)))
  CHECK(uint8x16_t, vqtbl1_u8(vdupq_n_u8(7), vget_low_u8(b))) CHECK(int16x8_t, vqaddq_s16(a, vdupq_n_s16(300)))
  CHECK(uint64_t, __crc32b(a, b)) CHECK(uint64_t, __crc32h(a, b))
  CHECK(uint64_t, __crc32w(a, b)) CHECK(uint64_t, __crc32d(a, b))
  CHECK(uint64_t, __crc32cb(a, b)) CHECK(uint64_t, __crc32ch(a, b))
  CHECK(uint64_t, __crc32cw(a, b)) CHECK(uint64_t, __crc32cd(a, b))
  CHECK(int, (__builtin_arm_clrex(), a))
}
