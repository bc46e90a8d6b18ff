/* primes.ll is made from this file with:
   clang-22 -O2 -g -fPIE -fdebug-compilation-dir=examples -S -emit-llvm primes.c */
int printf(const char *format, ...);

__attribute__((noinline)) static void report(long count) { printf("%ld primes\n", count); }

__attribute__((noinline)) static int is_prime(long candidate) {
  for (long divisor = 2; divisor * divisor <= candidate; divisor++)
    if (candidate % divisor == 0) return 0;
  return 1;
}

__attribute__((noinline)) int count_primes(long first, long length) {
  long end = first + length, count = 0;
  for (long candidate = first; candidate < end; candidate++) count += is_prime(candidate);
  report(count);
  return count == 0;
}

int main(int argument_count, char **arguments) { return count_primes(2, 1000 * argument_count); }
