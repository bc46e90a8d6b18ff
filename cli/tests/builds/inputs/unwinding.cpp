// What an object has besides code: exception tables, groups, thread-locals, jump tables and constructors.
#include <cstdio>
#include <stdexcept>

thread_local int depth = 1;
static thread_local long visits;
static const int early = std::puts("before main");

struct Noisy {
  ~Noisy() { std::printf("leaving %d\n", depth--); }
};

template <typename Number> __attribute__((noinline)) Number step(Number value, int how) {
  Noisy noisy;
  depth++, visits++;
  switch (how) {
  case 0: return value + 1;
  case 1: return step(value * 3, how + 1);
  case 2: return step(value / 2, how + 3);
  case 3: throw how;
  case 4: return value - Number(0.125);
  case 5: throw std::range_error("five");
  default: return step<Number>(value, how - 6);
  }
}

int main() {
  for (int how = 0; how < 10; how++) {
    try {
      std::printf("%g %lld\n", step(2.5, how), step(1LL << 40, how));
    } catch (const std::exception &error) {
      std::puts(error.what());
    } catch (int number) {
      std::printf("caught %d\n", number);
    }
  }
  std::printf("%ld %d\n", visits, early > 0);
}
