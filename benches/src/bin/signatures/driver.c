// Makes each call of each case, and compares what was seen with what was expected.
// It prints "wrong CASE PAIR OFFSET" for the first pair of a case that goes wrong, with -1 for a crash.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_case {
    int number, bytes;
    const unsigned char *expected;
    struct {
        void (*caller)(void *callee);
        void *callee;
    } pairs[PAIRS];
};

extern const struct test_case cases[];
extern const int case_count;
_Alignas(32) unsigned char seen[1 << 16];

// Overwrites the registers that a C function needn't preserve.
void overwrite_registers(void) {
#if defined __x86_64__
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n mov $-1, %\\r\n .endr\n"
                     ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pcmpeqd %xmm\\n, %xmm\\n\n .endr");
#elif defined __aarch64__
    __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n mov x\\n, -1\n .endr\n"
                     ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n dup v\\n\\().2d, x0\n .endr\n"
                     ".irp n, 8,9,10,11,12,13,14,15\n mov v\\n\\().d[1], x0\n .endr");
#elif defined __arm__
    __asm__ volatile(".irp n, 0,1,2,3,12\n mov r\\n, #-1\n .endr\n"
                     ".irp n, 0,1,2,3,4,5,6,7\n vmov d\\n, r0, r0\n .endr");
#elif defined __mips__
    __asm__ volatile(".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,24,25\n li $\\n, -1\n .endr\n"
                     ".irp n, 0,2,4,6,8,10,12,14,16,18\n mtc1 $2, $f\\n\n mthc1 $2, $f\\n\n .endr");
#endif
}

// A wrong call may damage anything, so calls are made in a child, and this tells the parent how far it got.
static volatile struct progress {
    int index, pair, offset;
} *progress;

// Gives each call a stack without the values of the last, which would hide a read from the wrong place.
static void wipe_stack(void) {
    volatile char below[16384];
    memset((char *)below, 0x5a, sizeof below);
}

static void run_from(int first) {
    for (progress->index = first; progress->index < case_count; progress->index++) {
        const struct test_case *tested = &cases[progress->index];
        for (progress->pair = 0; progress->pair < PAIRS; progress->pair++) {
            progress->offset = -1;
            memset(seen, 0, tested->bytes);
            wipe_stack();
            overwrite_registers();
            tested->pairs[progress->pair].caller(tested->pairs[progress->pair].callee);
            for (int offset = 0; offset < tested->bytes; offset++) {
                if (seen[offset] != tested->expected[offset]) {
                    progress->offset = offset;
                    return;
                }
            }
        }
    }
}

int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    progress = mmap(0, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int first = 0; first < case_count; first = progress->index + 1) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            run_from(first);
            _exit(0);
        }
        if (child < 0 || waitpid(child, 0, 0) < 0)
            return EXIT_FAILURE;
        if (progress->index < case_count)
            printf("wrong %d %d %d\n", cases[progress->index].number, progress->pair, progress->offset);
    }
}
