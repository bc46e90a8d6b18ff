// Optimised frames for a debugger to take apart. frames.ll is made from this by
// clang -O2 -g -fdebug-compilation-dir=. -S -emit-llvm frames.c
#define APART __attribute__((noinline))

volatile long sink;
volatile double real_sink;
void (*volatile stop_pointer)(void);

// Uses enough registers to overwrite those that carry arguments.
APART void stop(void) {
    long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink, h = sink;
    double x = real_sink, y = real_sink;
    sink = h, sink = g, sink = f, sink = e, sink = d, sink = c, sink = b, sink = a;
    real_sink = y, real_sink = x;
}

APART void forgets(long count, double ratio) {
    sink = count;
    real_sink = ratio;
    stop_pointer();
    sink = 1;
}

APART void jumps(long count) {
    sink = 2;
    forgets(count + 1, 0.5);
}

static inline long scale(long factor) {
    long product = factor * sink;
    stop_pointer();
    return product + factor;
}

APART long inlines(long factor) {
    sink = 6;
    return scale(factor) + 1;
}

APART void overwrites(long *place, long old) {
    sink = old;
    *place = 99;
    stop_pointer();
    sink = 3;
}

APART void escapes(void) {
    long local = sink;
    overwrites(&local, local);
    sink = local;
}

int main(void) {
    stop_pointer = stop;
    forgets(41, 2.5);
    jumps(16);
    sink = inlines(7);
    sink = 5;
    escapes();
    return 0;
}
