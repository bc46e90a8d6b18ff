// Throws through, cleans up in and catches in frames of every shape, and prints what happened.
#include <cstdio>
#include <cstdlib>
#include <exception>

#define APART __attribute__((noinline))

struct Base { int code; virtual ~Base() {} };
struct Derived : Base { explicit Derived(int given) { code = given; } };
namespace { struct Private {}; }
struct Guard { int id; ~Guard() { std::printf("~%d ", id); } };
struct Large { long words[9]; };

APART long raise(long kind) {
  switch (kind) {
  case 1: throw 41;
  case 2: throw Derived(42);
  case 3: throw 4.5;
  case 4: throw Private();
  case 5: throw "text";
  }
  return kind + 100;
}

// In a comdat, with a call that has no landing pad before one that has.
template <int Id> APART long guarded(long kind) {
  long first = raise(kind == 1 ? 1 : 0);
  Guard guard{Id};
  return first + raise(kind);
}

APART Large filtered(long kind) throw(int, Base, double, Private) { return {{guarded<1>(kind), 2, 3}}; }

APART long rethrows(long kind, int size) {
  volatile char *buffer = static_cast<char *>(__builtin_alloca(size));
  buffer[size - 1] = 7;
  try {
    return filtered(kind).words[0];
  } catch (double) {
    std::printf("again %d ", buffer[size - 1]);
    throw;
  }
}

APART void catches(long seed, double scale) {
  long a = seed * 3, b = seed * 5, c = seed * 7, d = seed * 11, e = seed * 13, f = seed * 17, g = seed * 19;
  for (long kind = 0; kind < 6; kind++) {
    try {
      Guard guard{2};
      a += raise(0), scale *= 2;
      b += rethrows(kind, 24 + kind), c ^= b;
    } catch (int code) {
      d += code;
    } catch (const Base &base) {
      e += base.code;
    } catch (Private) {
      f += a;
    } catch (...) {
      g += 1;
    }
    std::printf("%ld %ld %ld %ld %ld %ld %ld %g\n", a, b, c, d, e, f, g, scale);
  }
}

APART void must_not_throw() noexcept { raise(1); }

int main(int count, char **) {
  std::set_unexpected([] { std::printf("unexpected "); throw 1000; });
  std::set_terminate([] { std::puts("terminated"); std::exit(0); });
  catches(count, count * 1.5);
  must_not_throw();
  return 1;
}
