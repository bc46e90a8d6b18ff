// Prints each deopt value of the compiled frame.
#include "stack_maps.h"

#include <inttypes.h>

uint64_t inputs[64];
static char *frame_end;

static void print_values(const struct frame *frame) {
    uint64_t size = frame->function->frame_size;
    frame_end = size == UINT64_MAX ? NULL : (char *)stack_pointer_of(frame) + size + PUSHED_BY_CALL;
    // The first value is the address of a frame object that holds 77.
    printf("%" PRIu64, *(uint64_t *)(uintptr_t)value_of(frame, FIRST_VALUE));
    // The second is that of a global.
    printf(" %d", value_of(frame, FIRST_VALUE + 1) == (uintptr_t)inputs);
    for (uint64_t index = 2; index < value_of(frame, DEOPT_COUNT); index++)
        printf(" %" PRIx64, value_of(frame, FIRST_VALUE + index));
    putchar('\n');
}

int64_t observe(int64_t first, ...) {
    each_recorded_frame(print_values);
    return first + 1;
}

int64_t subject(int64_t);

// A fixed frame's size leads from its stack pointer to its caller's, which lies just below this array, and on MIPS the
// room for four arguments.
int main(int count, char **arguments) {
    volatile char bottom[16 * count];
    for (uint64_t index = 0; index < 64; index++) inputs[index] = (index + 1) * 0x9E3779B97F4A7C15;
    return subject(40) != 42 || (frame_end && (uintptr_t)bottom - (uintptr_t)frame_end > 32);
}
