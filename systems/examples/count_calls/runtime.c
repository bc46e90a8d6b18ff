// The run-time half of the profiler: the hook that counts, and the report at exit.

#include <inttypes.h>
#include <stdio.h>

struct row {
    uint64_t count;
    const char *description;
    void *address;
};

// The linker defines these, since the section's name is a C identifier.
extern struct row __start_call_counts[], __stop_call_counts[];

void count_call(struct row *row) {
    __atomic_fetch_add(&row->count, 1, __ATOMIC_RELAXED);
}

__attribute__((destructor)) static void print_counts(void) {
    for (struct row *row = __start_call_counts; row < __stop_call_counts; row++)
        printf("%6" PRIu64 "  %s (at %p)\n", row->count, row->description, row->address);
}
