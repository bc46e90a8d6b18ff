/* `__bf16`, whose results are shown as their bits. */
#include <stdio.h>
#include <string.h>

static unsigned bits(__bf16 value) {
  unsigned short raw;
  memcpy(&raw, &value, 2);
  return raw;
}

__attribute__((noinline)) __bf16 mixed(__bf16 left, __bf16 right, int how) { return how ? left * right : -(left + (__bf16)1.5); }

int main(void) {
  volatile float tie = 1.00390625f, odd_tie = 1.01171875f, huge = 3.4e38f;
  volatile double past_tie = 1.00390625 + 1e-12;
  printf("%x %x %x %x ", bits(tie), bits(odd_tie), bits(huge), bits(past_tie));
  printf("%x %x %d %g\n", bits(mixed(3, 0.5f, 1)), bits(mixed(2, 0, 0)), mixed(2, 0, 0) < (__bf16)tie, (double)mixed(7, 3, 1));
}
