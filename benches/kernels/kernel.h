/* What the kernels share. Each file is a program: `PROGRAM` lists its kernels, and `PROGRAM KERNEL SCALE` runs one and
   prints its outcome. The work is in proportion to the scale, and at 1000 takes about a tenth of a second. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

struct kernel {
  const char *name;
  uint64_t (*run)(int scale);
};

static inline uint32_t next_random(uint32_t *state) {
  *state = *state * 1664525u + 1013904223u;
  return *state >> 8;
}

#define KERNEL(name) {#name, name}
#define MAIN(...)                                                                    \
  int main(int count, char **arguments) {                                            \
    static const struct kernel kernels[] = {__VA_ARGS__};                            \
    for (size_t at = 0; at < sizeof kernels / sizeof *kernels; at++) {               \
      if (count < 3)                                                                 \
        puts(kernels[at].name);                                                      \
      else if (strcmp(arguments[1], kernels[at].name) == 0)                          \
        printf("%llu\n", (unsigned long long)kernels[at].run(atoi(arguments[2])));   \
    }                                                                                \
    return 0;                                                                        \
  }
