// Calls that differ only in their first argument, so that the others and the call are outlined.
#define APART __attribute__((noinline))

volatile int sink;

APART void stop(void) { sink++; }

APART void report(int first, int a, int b, int c) {
    sink = first + a + b + c;
    stop();
    sink++;
}

int main(void) {
    report(7, 100, 200, 300);
    report(8, 100, 200, 300);
    report(9, 100, 200, 300);
    return 0;
}
