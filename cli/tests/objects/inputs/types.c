// A value of each kind of C type.
enum colour { RED = -1, GREEN = 5 };
typedef struct node {
    struct node *next;
    unsigned low : 3, high : 7;
    union { float real; int whole; };
    int rest[];
} node;

node ring = {&ring, 5, 100, {.real = 1.5f}};
const volatile enum colour paint = RED;
short grid[2][3] = {{1, 2, 3}, {4, 5, -6}};
int (*printer)(const char *, ...);
_Thread_local int first_local = 1, per_thread = 77;
_Complex double wave = 1.0 + 2.0i;
#ifdef __SIZEOF_INT128__
__int128 huge = (__int128)1 << 100;
#endif
int lanes __attribute__((vector_size(16))) = {1, 2, 3, 4};

void stop(void) {}

int visit(int length, char mark) {
    static int visits = 3;
    int squares[length];
    for (int index = 0; index < length; index++) squares[index] = index * index;
    {
        struct pair { char left, right; } both = {mark, 'z'};
        int length = -9;
        stop();
        visits += both.left + length;
    }
done:
    return squares[1] + per_thread + first_local;
}

int main(void) { return visit(4, 'q') == 0; }
