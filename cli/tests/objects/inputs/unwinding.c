// Every kind of frame, each left by more than one way.
#define APART __attribute__((noinline))

volatile int sink;

APART void touch(volatile char *bytes) { bytes[0] = 1; }

APART int leaf(int x) { return x * sink; }

APART int saves(int a, int b, int c) {
    if (a == 0) return b;
    int first = leaf(a);
    if (first > 10) return leaf(first + b + c);
    return first + leaf(b) * c + a;
}

APART int dynamic(int size) {
    char bytes[size];
    touch(bytes);
    return size > 20 ? bytes[0] : saves(size, 1, 2);
}

APART int aligned(int size) {
    _Alignas(128) char fixed[200];
    char bytes[size];
    touch(fixed), touch(bytes);
    return fixed[0] + bytes[0];
}

APART int large(void) {
    char bytes[100000];
    touch(bytes);
    return bytes[0];
}

APART void all(void) {
    sink = 1;
    for (volatile int x = 0; x < 40; x += 13) sink = 1 + !saves(x, x, 3) + !dynamic(x + 1) + !aligned(x + 1) + !large();
}

int main(void) {
    all();
    return 0;
}
