/* Arithmetic under each rounding mode, with the exceptions that it raises. */
#include <fenv.h>
#include <stdio.h>
#pragma STDC FENV_ACCESS ON

static volatile double doubles[] = {0, 1, -3, 0.1, 1e308, 4e18, 1e19, __builtin_inf(), __builtin_nan("")};
static volatile unsigned long long integers[] = {0, 1, (1ULL << 53) + 1, (1ULL << 63) + 1025, -1ULL};

#define SHOW(expression) \
  do { \
    feclearexcept(FE_ALL_EXCEPT); \
    double result = (expression); \
    int raised = fetestexcept(FE_ALL_EXCEPT); \
    printf("%s %a %x\n", #expression, result != result ? 0 : result, raised); \
  } while (0)

int main(void) {
  const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  for (int mode = 0; mode < 4; mode++) {
    fesetround(modes[mode]);
    SHOW(1.0 / 3.0);
    SHOW((float)16777217);
    for (int index = 0; index < 5; index++) {
      unsigned long long number = integers[index];
      SHOW((double)number);
      SHOW((float)number);
      SHOW((double)(long long)number);
      SHOW((float)(unsigned)number);
    }
    for (int index = 0; index < 81; index++) {
      double left = doubles[index / 9], right = doubles[index % 9];
      SHOW(left + right);
      SHOW(left * right);
      SHOW(left / right);
      SHOW((left / right, 0));
      SHOW(left < right ? left : right);
      SHOW(left == right);
      SHOW(__builtin_isless(left, right));
      SHOW((float)left);
      SHOW(__builtin_rint(left));
      if (left >= 0 && left < 1.8e19) SHOW((unsigned long long)left % 1000003);
    }
  }
}
