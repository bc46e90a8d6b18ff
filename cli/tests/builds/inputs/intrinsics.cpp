// Prints a hash of what each function named in `functions.inc` returns and stores, for many arguments.
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static uint64_t state, hash;
alignas(32) static unsigned char memory[32];

static uint64_t draw() {
  state = state * 6364136223846793005 + 1442695040888963407;
  return state ^ state >> 29;
}

// Often small, so that it makes sense as a count.
static uint64_t integer() { return draw() % 3 ? draw() : draw() % 70; }

// There is one NaN, the one that operations make, since the order of operands decides which of two survives.
static double number() {
  static const double special[] = {0.0, -0.0, 1.0, 2.5, -3.5, 3e9, -1e19, __builtin_inf(), -__builtin_nan("")};
  return draw() % 2 ? special[draw() % 9] : (int)draw() / 1024.0;
}

template <class T> static void fill(T &value) {
  for (size_t at = 0; at < sizeof value; at += 8) {
    uint64_t bits = integer();
    memcpy((char *)&value + at, &bits, sizeof value < 8 ? sizeof value : 8);
  }
}
template <class T> static void fill(T *&pointer) { pointer = (T *)memory; }
static void fill(float &value) { value = number(); }
static void fill(double &value) { value = number(); }
static void fill(__m128 &value) { value = __m128{(float)number(), (float)number(), (float)number(), (float)number()}; }
static void fill(__m128d &value) { value = __m128d{number(), number()}; }
#ifdef __AVX__
static void fill(__m256 &value) { fill(((__m128 *)&value)[0]), fill(((__m128 *)&value)[1]); }
static void fill(__m256d &value) { fill(((__m128d *)&value)[0]), fill(((__m128d *)&value)[1]); }
#endif

__attribute__((noinline)) static void absorb(const void *bytes, size_t count) {
  for (size_t at = 0; at < count; at++) hash = (hash ^ ((const unsigned char *)bytes)[at]) * 0x100000001b3;
}

// Nothing says which sign a NaN has after a fused negation.
template <class T> static void tidy(T &value) {
  if constexpr (requires { value[0]; })
    for (size_t lane = 0; lane < sizeof value / sizeof value[0]; lane++)
      if (value[lane] != value[lane]) value[lane] = 12345;
}

template <auto function, class Result, class... Parameters> static void call(Parameters... arguments) {
  (fill(arguments), ...);
  if constexpr (__is_void(Result)) {
    function(arguments...);
    absorb(memory, sizeof memory);
  } else {
    Result result = function(arguments...);
    tidy(result);
    absorb(&result, sizeof result);
  }
}

__attribute__((noinline)) static void repeat(const char *name, void (*once)()) {
  state = hash = 1;
  for (int round = 0; round < 200; round++) {
    for (unsigned char &byte : memory) byte = draw() % 127;
    once();
  }
  printf("%s %llx\n", name, (unsigned long long)hash);
}

template <auto function, class Result, class... Parameters> static void check(const char *name, Result (*)(Parameters...)) {
  repeat(name, [] { call<function, Result>(Parameters{}...); });
}

#define FUNCTION(name) check<name>(#name, decltype(&name){});
// For what the headers define as macros, and for constant arguments.
#define EXPRESSION(type, expression) { \
    struct Case { static auto run(type a, type b) { return expression; } }; \
    check<Case::run>(#expression, decltype(&Case::run){}); \
  }

int main() {
#include "functions.inc"
}
