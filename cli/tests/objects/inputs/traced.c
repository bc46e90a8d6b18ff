// Leaves functions by a return, a tail call and an indirect tail call, with and without a frame.
#include <stdio.h>
#define APART __attribute__((noinline))

APART int leaf(int x) { return x * 3 + 1; }

APART int jumps(int x) { return leaf(x + 1); }

APART int dispatches(int (*handler)(int), int x) { return handler(x + 2); }

APART double wrapped(double scale, int n) { return n < 0 ? scale : scale * leaf(n); }

int main(void) {
    double sum = 0;
    for (volatile int i = 0; i < 3; i++) sum += jumps(i) + dispatches(leaf, i) + wrapped(1.5, i - 1);
    printf("%g\n", sum);
}
