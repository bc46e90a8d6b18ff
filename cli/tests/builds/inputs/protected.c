// Every kind of indirect branch, in a library of its own so that all of its objects are protected.
#include <setjmp.h>

extern void leave(jmp_buf *), show(int), unwind(void), cleanup(int *);

__attribute__((noinline)) static void *caller(void) {
    show(1);
    return __builtin_return_address(0);
}

void run(int which) {
    static void *const labels[] = {&&one, &&other};
    jmp_buf back;
    switch (which) {
    case 0: show(10); break;
    case 1: leave(0); break;
    case 2: show(12), show(2); break;
    case 3: cleanup(0); break;
    case 4: unwind(); break;
    }
    goto *labels[which & 1];
one:
    show((unsigned long)((char *)caller() - (char *)run) < 4096);
other:
    if (!setjmp(back)) leave(&back);
    int last __attribute__((cleanup(cleanup))) = 7;
    unwind();
}
