// The source of the files beside it. For N in 15, 19 and 22:
//   clang-N --target=x86_64-linux-gnu -O1 -g -fdebug-compilation-dir=. -c -emit-llvm sample.cpp -o llvm-N.bc
//   llvm-dis-N llvm-N.bc
// refused.bc is likewise from clang-22, with -DREFUSED. llvm-14.bc is what llvm-as-14 makes of an empty file.
namespace shapes {
enum class Size : unsigned __int128 { small = 1, vast = (unsigned __int128)1 << 100 };
struct Shape {
  virtual long area() const = 0;
  int sides : 5;
};
template <class Unit, int scale> struct Square : Shape {
  Unit side;
  long area() const override { return side * side * scale; }
};
} // namespace shapes

typedef int Lanes __attribute__((vector_size(16)));
shapes::Size size = shapes::Size::vast;
thread_local long double rate = 0.1L;
const char *names[] = {"one", "two", &"three"[2]};
void record(const shapes::Shape &, ...);

long total(int count, Lanes *lanes, long *shared) {
  static void *const steps[] = {&&even, &&odd};
  shapes::Square<short, -3> square;
  long sum = 0;
  for (square.side = 0; square.side < count; square.side++) {
    try {
      record(square, rate, names[count % 3]);
    } catch (int code) {
      sum -= code;
    }
    goto *steps[sum & 1];
  odd:
    *lanes = __builtin_shufflevector(*lanes, *lanes + 1, 7, 0, 5, 2);
  even:
    switch (__atomic_fetch_add(shared, sum, __ATOMIC_ACQUIRE)) {
    case 1: sum += (*lanes)[count & 3]; break;
    case 9: asm("neg %0" : "+r"(sum)); break;
    }
  }
  return sum;
}

#ifdef REFUSED
[[gnu::error("it is withdrawn")]] void withdrawn();
void caller() { withdrawn(); }
#endif
