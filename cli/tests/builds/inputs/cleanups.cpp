// Exceptions that pass through inlined frames, whose handlers and clean-ups must all still run in order.
#include <stdio.h>

struct Noisy {
  char name;
  ~Noisy() { putchar(name); }
};

__attribute__((noinline)) static void raise(int kind) {
  if (kind == 1) throw 1;
  if (kind == 2) throw 2.0;
  if (kind == 3) throw "three";
}

static inline __attribute__((always_inline)) void inner(int kind) {
  Noisy guard{'a'};
  try {
    raise(kind);
  } catch (double) {
    putchar('D');
    raise(1);
  }
}

static inline __attribute__((always_inline)) void middle(int kind) {
  Noisy guard{'b'};
  inner(kind);
  raise(kind + 3);
}

// It has no handler of its own, so it takes the personality of what it inlines.
__attribute__((noinline)) static void bare(int kind) { inner(kind); }

int main() {
  for (int kind = 0; kind < 4; kind++) {
    try {
      middle(kind);
    } catch (const char *) {
      putchar('S');
    } catch (int) {
      putchar('I');
    }
    try {
      bare(kind);
    } catch (...) {
      putchar('X');
    }
    putchar(' ');
  }
}
