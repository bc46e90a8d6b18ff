// A collector that moves each two-word object that a frame names, and spoils the old copy.
#include "stack_maps.h"

static long heap[64] = {100, 200, 3000, 4000}, *unused = heap + 4;

// A moved object holds -1 and its new address.
static long *moved(long *object) {
    if (object[0] != -1) {
        memcpy(unused, object, 2 * sizeof *object);
        object[0] = -1, object[1] = (long)unused, unused += 2;
    }
    return (long *)object[1];
}

static void move_objects(const struct frame *frame) {
    int first = FIRST_VALUE + value_of(frame, DEOPT_COUNT);
    long *updated[frame->record->count];
    for (int base = first; base < frame->record->count; base += 2) {
        long *object = (long *)value_of(frame, base), *derived = (long *)value_of(frame, base + 1);
        updated[base] = moved(object) + (derived - object);
    }
    for (int base = first; base < frame->record->count; base += 2) *(long **)address_of(frame, base + 1) = updated[base];
    printf("%ld ", *(long *)value_of(frame, FIRST_VALUE));
}

static _Unwind_Reason_Code keep_going() { return _URC_NO_REASON; }

static struct _Unwind_Exception exception;
static long calls;

long collect(long earlier) {
    each_recorded_frame(move_objects);
    if (++calls == 4) _Unwind_ForcedUnwind(&exception, (_Unwind_Stop_Fn)keep_going, NULL);
    return earlier + 1;
}

long sum(long *, long *);

int main(void) {
    long first[] = {7, 8}, second[] = {50, 60};
    printf("%ld\n", sum(heap, heap + 2));
    printf("%ld\n", sum(first, second));
}
