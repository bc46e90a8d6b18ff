// An interpreter, and the way back into it from compiled code whose guard has failed.
#include "stack_maps.h"

enum { RETURN_IF_DONE, MULTIPLY, COUNT_DOWN, REPEAT };
static const char bytecode[] = {RETURN_IF_DONE, MULTIPLY, COUNT_DOWN, REPEAT};
static uint64_t next, left, product;

static uint64_t interpret(void) {
    for (;;) switch (bytecode[next++]) {
        case RETURN_IF_DONE: if (left == 0) return product; break;
        case MULTIPLY: product *= left; break;
        case COUNT_DOWN: left--; break;
        case REPEAT: next = 0; break;
    }
}

static void recover(const struct frame *frame) {
    next = value_of(frame, FIRST_VALUE);
    left = value_of(frame, FIRST_VALUE + 1);
    product = value_of(frame, FIRST_VALUE + 2);
}

uint64_t __llvm_deoptimize(void) {
    each_recorded_frame(recover);
    printf("guard failed with left = %lu, product = %lu\n", left, product);
    return interpret();
}

uint64_t factorial(uint32_t);

int main(void) {
    printf("10! = %lu\n", factorial(10));
    printf("20! = %lu\n", factorial(20));
}
