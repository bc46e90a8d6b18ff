// Makes `walk` fault inside an outlined body, and says whether unwinding from there finds `main`.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unwind.h>

int walk(int *);
int main(void);

static sigjmp_buf recovery;
static int calls;
static _Unwind_Ptr inner;

void note(int a, int b, int c) { calls += a + b + c == 600; }

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
    _Unwind_Ptr function = _Unwind_GetRegionStart(frame);
    // The bodies follow `walk` closely, and the signal trampoline is far away.
    if (function == (_Unwind_Ptr)walk) printf(inner - function < 1024 ? "body walk " : "walk ");
    inner = function;
    // Thumb code has its low bit set.
    if ((function | 1) == ((_Unwind_Ptr)main | 1)) printf("main");
    return _URC_NO_REASON;
}

static void on_fault(int number) {
    _Unwind_Backtrace(visit, 0);
    siglongjmp(recovery, 1);
}

int main(void) {
    int cell = 1, result = walk(&cell);
    printf("%d %d ", result, calls);
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(recovery, 1)) walk(0);
}
