// What C programs ask of a back end besides plain C. Each part prints what it computes from `three` and `real`.
#include <alloca.h>
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))
volatile int three = 3;
volatile double real = 2.5;

__attribute__((constructor(200))) static void second(void) { puts("second"); }
__attribute__((constructor(101))) static void first(void) { puts("first"); }
__attribute__((destructor)) static void last(void) { puts("last"); }

int add(int x) { return x + three; }
int alias(int) __attribute__((weak, alias("add")));
static void *resolve(void) { return add; }
int early_alias(int) __attribute__((alias("indirect")));
int indirect(int) __attribute__((ifunc("resolve")));
extern int absent(void) __attribute__((weak)), hidden_absent __attribute__((weak, visibility("hidden")));
__attribute__((section("listed"), used)) static const int one = 1, two = 2;
extern const int __start_listed[], __stop_listed[];
#ifdef __x86_64__
__attribute__((target_clones("sse4.2", "default")))
#endif
int cloned(int x) { return x * three; }

static void symbols(void) {
    printf("%d %d %d %d\n", alias(1), indirect(2), early_alias(3), cloned(4));
    printf("%d %d %d\n", !absent, !&hidden_absent, (int)(__stop_listed - __start_listed));
}

__thread int plain = 1, initial __attribute__((tls_model("initial-exec"))) = 2;
__thread int fixed __attribute__((tls_model("local-exec")));
static __thread long local[100] __attribute__((tls_model("local-dynamic"), aligned(64)));

static void *thread_locals(void *nothing) {
    printf("%d %d %d %ld %d\n", plain += three, initial += three, ++fixed, local[three] += 7, (int)((uintptr_t)local & 63));
    return nothing;
}

APART int by_distance(int which) {
    static const int distances[] = {&&a - &&a, &&b - &&a, &&c - &&a};
    goto *(&&a + distances[which]);
a:  return three;
b:  return three * 7;
c:  return three - 9;
}

APART const char *by_table(int which) {
    switch (which) {
    case 0: return "none";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    }
    return "many";
}

APART void escape(void *pointer) { __asm__ volatile("" ::"r"(pointer) : "memory"); }

APART int misalignment(int count) {
    _Alignas(256) char aligned[9000];
    char varying[count];
    escape(aligned), escape(varying), escape(alloca(count * 5000));
    __builtin___clear_cache(varying, varying + count);
    return (uintptr_t)aligned & 255;
}

__attribute__((preserve_none)) long count_down(int left, char small, long sum);
__attribute__((preserve_none)) long (*volatile again)(int, char, long) = count_down;
__attribute__((preserve_none)) long count_down(int left, char small, long sum) {
    if (!left) return small + sum;
    __attribute__((musttail)) return again(left - 1, small + 1, sum + left);
}
__attribute__((preserve_most)) APART void show(long number) { printf("%ld\n", number); }

static void control(void) {
    printf("%d %d %s %d\n", by_distance(three - 2), by_distance(three - 1), by_table(three - 1), misalignment(three));
    show(count_down(1000000, 0, 0));
}

#ifdef __x86_64__
typedef _BitInt(200) wide;
typedef __float128 quad;
#else
typedef _BitInt(120) wide;
typedef long double quad;
#endif

static void numbers(void) {
    wide a = (wide)three << 50 | 77, b = -((wide)three << 40), mixed = (a * b << three) / (b + 1) % (a * a);
    printf("%llx %g %d\n", (long long)mixed, (double)mixed, (int)((wide)(real * 1e30) >> 90));
    quad q = real;
    _Float16 h = real;
    double complex z = (real + I) * (three - 2 * I) / (real + three * I);
    printf("%g %g %.5f\n", (double)(q * q / three - (__int128)q), (double)(h * h + h / 2), cimag(z));
    printf("%g %g %g %d\n", fmin(real, 1), __builtin_powi(real, three), __builtin_canonicalize(real), fpclassify(real));
    __int128 product;
    unsigned char byte;
    printf("%d %d\n", __builtin_mul_overflow((__int128)three << 125, three, &product), __builtin_sub_overflow(three, 5u, &byte));
    printf("%d %d %d %x\n", __builtin_clz(three), __builtin_parity(three), __builtin_clrsb(-three), __builtin_rotateleft16(three, 15));
    int __attribute__((vector_size(16))) lanes = {three, -7, 100, INT32_MAX};
    printf("%d %d\n", __builtin_reduce_xor(__builtin_elementwise_add_sat(lanes, lanes)), __builtin_reduce_min(lanes));
}

static void atomics(void) {
    static _Atomic __int128 large;
    static _Atomic float sum;
    static struct __attribute__((packed, aligned(8))) { char before; int unaligned; } packed;
    atomic_fetch_add(&large, three);
    sum += real;
    __atomic_fetch_add(&packed.unaligned, three, __ATOMIC_SEQ_CST);
    printf("%d %g %d\n", (int)large, sum, __atomic_load_n(&packed.unaligned, __ATOMIC_SEQ_CST));
}

int main(void) {
    pthread_t thread;
    symbols();
    thread_locals(0);
    pthread_create(&thread, 0, thread_locals, 0);
    pthread_join(thread, 0);
    thread_locals(0);
    control();
    numbers();
    atomics();
}
