// XXH3 of a buffer that fits the cache.
#include <stdio.h>
#include <xxhash.h>

int main(void) {
  static unsigned char buffer[100000];
  unsigned long long hash = 0;
  for (int round = 0; round < 60000; round++) {
    buffer[round] = hash;
    hash = XXH3_64bits(buffer, sizeof buffer);
  }
  printf("%llx\n", hash);
}
