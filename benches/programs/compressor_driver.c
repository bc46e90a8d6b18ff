/* Compresses made-up text with zlib or bzip2, expands it again, and prints its size and a checksum of what came back. */
#include <stdio.h>

enum { TEXT_BYTES = 2000000, WORDS = 3000, ROOM = 2 * TEXT_BYTES };
static char text[TEXT_BYTES], packed[ROOM], unpacked[ROOM];

#ifdef WITH_ZLIB
#include "zlib.h"

static unsigned long round_trip(void) {
  uLongf size = ROOM, length = ROOM;
  compress2((Bytef *)packed, &size, (Bytef *)text, TEXT_BYTES, 9);
  for (int round = 0; round < 10; round++) uncompress((Bytef *)unpacked, &length, (Bytef *)packed, size);
  return size;
}
#else
#include "bzlib.h"

static unsigned long round_trip(void) {
  unsigned size = ROOM, length = ROOM;
  BZ2_bzBuffToBuffCompress(packed, &size, text, TEXT_BYTES, 9, 0, 0);
  BZ2_bzBuffToBuffDecompress(unpacked, &length, packed, size, 0, 0);
  return size;
}
#endif

static unsigned next_random(unsigned *state) {
  *state = *state * 1664525u + 1013904223u;
  return *state >> 8;
}

int main(void) {
  unsigned state = 1, checksum = 0;
  for (int at = 0; at < TEXT_BYTES - 16;) {
    /* A word is the seed of its letters, and low seeds are the common ones. */
    unsigned word = next_random(&state) % WORDS;
    word = word * word / WORDS * word / WORDS;
    for (int letters = 2 + word % 8; letters > 0; letters--) text[at++] = 'a' + next_random(&word) % 26;
    text[at++] = ' ';
  }
  unsigned long size = round_trip();
  for (int at = 0; at < TEXT_BYTES; at++) checksum = checksum * 31 + unpacked[at];
  printf("%lu %u\n", size, checksum);
  return 0;
}
