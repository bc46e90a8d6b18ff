// Runs the functions of sleds.ll, and reads their tables as the XRay runtime does.
#include <stdint.h>
#include <stdio.h>

struct sled {
    intptr_t address, function;
    unsigned char kind, always, version, padding[2 * sizeof(void *) - 3];
};
struct span {
    intptr_t first, count;
};
extern const struct span __start_xray_fn_idx[], __stop_xray_fn_idx[];

int always(int), never(int), small(int), jumps(int), leaves(int);
void loops(char *), ignores(char *);

static const char *target(const intptr_t *field) { return (const char *)field + *field; }

static const char *name(const char *function) {
#define NAME(candidate) if (function == (const char *)candidate) return #candidate;
    NAME(always) NAME(jumps) NAME(loops) NAME(leaves)
    return "another";
}

int main(void) {
    char flag = 0;
    loops(&flag), ignores(&flag);
    printf("%d\n", always(1) + never(2) + small(3) + jumps(4) + leaves(5));
    for (const struct span *span = __start_xray_fn_idx; span < __stop_xray_fn_idx; span++) {
        const struct sled *sled = (const struct sled *)target(&span->first);
        printf("%s%s:", name(target(&sled->function)), sled->always ? "!" : "");
        for (intptr_t left = span->count; left > 0; left--, sled++) {
            int is_at_start = target(&sled->address) == target(&sled->function);
            printf(" %d", sled->kind);
            if (sled->version != 2 || (sled->kind == 0 && !is_at_start)) return 1;
        }
        printf("\n");
    }
}
