// A collector that moves each two-word object that a frame names, and spoils the old copy.
#include "stack_maps.h"

#include <inttypes.h>

static int64_t heap[64] = {100, 200, 3000, 4000}, *unused = heap + 4;

// A moved object holds -1 and its new address.
static int64_t *moved(int64_t *object) {
    if (object[0] != -1) {
        memcpy(unused, object, 2 * sizeof *object);
        object[0] = -1, object[1] = (uintptr_t)unused, unused += 2;
    }
    return (int64_t *)(uintptr_t)object[1];
}

static void move_objects(const struct frame *frame) {
    int first = FIRST_VALUE + value_of(frame, DEOPT_COUNT);
    int64_t *updated[frame->record->count];
    for (int base = first; base < frame->record->count; base += 2) {
        int64_t *object = (int64_t *)(uintptr_t)value_of(frame, base);
        int64_t *derived = (int64_t *)(uintptr_t)value_of(frame, base + 1);
        updated[base] = moved(object) + (derived - object);
    }
    for (int base = first; base < frame->record->count; base += 2)
        *(int64_t **)address_of(frame, base + 1) = updated[base];
    printf("%" PRId64 " ", *(int64_t *)(uintptr_t)value_of(frame, FIRST_VALUE));
}

static _Unwind_Reason_Code keep_going() { return _URC_NO_REASON; }

static struct _Unwind_Exception exception;
static int64_t calls;

int64_t collect(int64_t earlier) {
    each_recorded_frame(move_objects);
    if (++calls == 4) _Unwind_ForcedUnwind(&exception, (_Unwind_Stop_Fn)keep_going, NULL);
    return earlier + 1;
}

int64_t sum(int64_t *, int64_t *);

int main(void) {
    int64_t first[] = {7, 8}, second[] = {50, 60};
    printf("%" PRId64 "\n", sum(heap, heap + 2));
    printf("%" PRId64 "\n", sum(first, second));
}
