/* Loops over buffers of bytes and samples: those that the optimiser vectorises, and those that decode. */

#include "kernel.h"

#define LENGTH 4096
static uint8_t first[LENGTH], second[LENGTH], blended[LENGTH];

/* Runs one pass over the buffers for each round, with other contents each time. */
static uint64_t passes(int rounds, uint64_t (*pass)(int round)) {
  uint32_t state = 1;
  for (int at = 0; at < LENGTH; at++) first[at] = next_random(&state), second[at] = next_random(&state);
  uint64_t total = 0;
  for (int round = 0; round < rounds; round++) {
    first[round % LENGTH] += 1;
    total += pass(round);
  }
  return total;
}

OPAQUE static uint64_t blend_once(int round) {
  uint8_t opacity = round;
  for (int at = 0; at < LENGTH; at++) blended[at] = (uint16_t)(first[at] * opacity + second[at] * (255 - opacity)) / 255;
  return blended[round % LENGTH];
}

static uint64_t alpha_blend(int scale) { return passes(200 * scale, blend_once); }

OPAQUE static uint64_t estimate_once(int round) {
  int distance = 0;
  for (int at = 0; at < LENGTH - 1; at++) blended[at] = (second[at] + second[at + 1] + 1) >> 1;
  for (int at = 0; at < LENGTH; at++) distance += abs(first[at] - blended[at]);
  return distance + round;
}

static uint64_t motion(int scale) { return passes(120 * scale, estimate_once); }

OPAQUE static uint64_t scale_once(int round) {
  float gain = 0.5f + round % 7 * 0.05f;
  for (int at = 0; at < LENGTH; at++) blended[at] = first[at] * gain;
  return blended[round % LENGTH];
}

static uint64_t brightness(int scale) { return passes(150 * scale, scale_once); }

OPAQUE static uint64_t count_once(int round) {
  uint8_t wanted = round;
  unsigned count = 0;
  for (int at = 0; at < LENGTH; at++) count += first[at] == wanted;
  return count;
}

static uint64_t count_bytes(int scale) { return passes(150 * scale, count_once); }

OPAQUE static uint64_t decode_once(int round) {
  uint32_t sum = round;
  for (int at = 0; at < LENGTH - 8; at += 4 + (sum & 1)) {
    const uint8_t *in = first + at;
    uint8_t *out = blended + at;
    sum += (uint32_t)in[0] << 24 | in[1] << 16 | in[2] << 8 | in[3];
    out[0] = sum >> 24, out[1] = sum >> 16, out[2] = sum >> 8, out[3] = sum;
  }
  return sum;
}

static uint64_t big_endian(int scale) { return passes(40 * scale, decode_once); }

OPAQUE static uint64_t match_once(int round) {
  uint64_t found = 0;
  memcpy(second + round % (LENGTH - 16), round % 2 ? "Content-Type" : "Host", 4 + round % 2 * 8);
  for (int at = 0; at < LENGTH - 16; at++)
    if (memcmp(second + at, "Host", 4) == 0 || memcmp(second + at, "Content-Type", 12) == 0) found += at;
  return found;
}

static uint64_t keywords(int scale) { return passes(20 * scale, match_once); }

MAIN(KERNEL(alpha_blend), KERNEL(motion), KERNEL(brightness), KERNEL(count_bytes), KERNEL(big_endian), KERNEL(keywords))
