// Calls the functions of a generated module as standard input asks, and prints the memory that each fills.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern void (*const cases[])(const void *input, void *output);

int main(void) {
    static _Alignas(16) unsigned char input[1 << 16], output[1 << 16];
    struct {
        uint32_t index, input_bytes, output_bytes;
    } request;
    while (fread(&request, sizeof request, 1, stdin) == 1) {
        if (fread(input, 1, request.input_bytes, stdin) != request.input_bytes) return 1;
        memset(output, 0xa5, request.output_bytes);
        cases[request.index](input, output);
        fwrite(output, 1, request.output_bytes, stdout);
    }
    return 0;
}
