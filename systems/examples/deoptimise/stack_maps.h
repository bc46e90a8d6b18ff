// Lets a running program find its own stack maps, and read the frames that they describe.
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

#if defined __x86_64__
enum { STACK_POINTER = 7, PUSHED_BY_CALL = 8 };
#elif defined __aarch64__
enum { STACK_POINTER = 31, PUSHED_BY_CALL = 0 };
#elif defined __mips__
enum { STACK_POINTER = 29, PUSHED_BY_CALL = 0 };
#else
enum { STACK_POINTER = 13, PUSHED_BY_CALL = 0 };
#endif

enum { IN_REGISTER = 1, ADDRESS, IN_MEMORY, CONSTANT, POOLED };
// The locations of a statepoint: its convention, its flags, the count of deopt values, then those values.
enum { DEOPT_COUNT = 2, FIRST_VALUE };

struct header { uint32_t version, functions, constants, records; };
struct function { uint64_t address, frame_size, records; };
struct location { uint16_t kind, size, reg, reserved; int32_t offset; };
struct record { uint64_t id; uint32_t offset; uint16_t reserved, count; struct location locations[]; };

// A frame that is stopped at a record.
struct frame {
    struct _Unwind_Context *registers;
    const struct function *function;
    const struct record *record;
    const int64_t *constants;
};

static const char *maps_start, *maps_end;

static void read_at(FILE *file, size_t offset, void *buffer, size_t size) {
    if (!file || fseek(file, offset, SEEK_SET) || fread(buffer, size, 1, file) != 1) abort();
}

// Section headers aren't loaded, so they come from the file.
__attribute__((constructor)) static void find_stack_maps(void) {
    FILE *file = fopen((const char *)getauxval(AT_EXECFN), "rb");
    ElfW(Ehdr) elf;
    ElfW(Shdr) names, section;
    char name[sizeof ".llvm_stackmaps"];
    read_at(file, 0, &elf, sizeof elf);
    read_at(file, elf.e_shoff + elf.e_shstrndx * sizeof names, &names, sizeof names);
    for (int index = 0; index < elf.e_shnum; index++) {
        read_at(file, elf.e_shoff + index * sizeof section, &section, sizeof section);
        read_at(file, names.sh_offset + section.sh_name, name, sizeof name);
        if (memcmp(name, ".llvm_stackmaps", sizeof name) == 0) {
            maps_start = (const char *)(getauxval(AT_ENTRY) - elf.e_entry + section.sh_addr);
            maps_end = maps_start + section.sh_size;
        }
    }
    fclose(file);
}

static const struct record *next_record(const struct record *record) {
    const uint16_t *tail = (const uint16_t *)(((uintptr_t)&record->locations[record->count] + 7) & -8);
    return (const struct record *)(((uintptr_t)(tail + 2 + 2 * tail[1]) + 7) & -8);
}

// The linker puts one object's map after another.
static int find_record(uintptr_t return_address, struct frame *frame) {
    for (const char *map = maps_start; map < maps_end; map = (const char *)frame->record) {
        const struct header *header = (const struct header *)map;
        const struct function *functions = (const struct function *)(header + 1);
        frame->constants = (const int64_t *)(functions + header->functions);
        frame->record = (const struct record *)(frame->constants + header->constants);
        for (frame->function = functions; frame->function < functions + header->functions; frame->function++)
            for (uint64_t left = frame->function->records; left; left--, frame->record = next_record(frame->record))
                if (frame->function->address + frame->record->offset == return_address) return 1;
    }
    return 0;
}

// ARM's unwinder tracks the stack pointer. Any other gives the callee's CFA, which is the same.
static uintptr_t stack_pointer_of(const struct frame *frame) {
#ifdef __arm__
    return _Unwind_GetGR(frame->registers, STACK_POINTER);
#else
    return _Unwind_GetCFA(frame->registers);
#endif
}

// A location's register plus its offset.
static char *address_of(const struct frame *frame, int index) {
    const struct location *at = &frame->record->locations[index];
    uintptr_t base = at->reg == STACK_POINTER ? stack_pointer_of(frame) : _Unwind_GetGR(frame->registers, at->reg);
    return (char *)base + at->offset;
}

// The first eight bytes of a value, or as many as it has.
static uint64_t value_of(const struct frame *frame, int index) {
    const struct location *at = &frame->record->locations[index];
    if (at->kind == CONSTANT) return at->offset;
    if (at->kind == POOLED) return frame->constants[at->offset];
    char *address = address_of(frame, index);
    uint64_t value = 0;
    memcpy(&value, at->kind == IN_MEMORY ? address : (char *)&address, at->size < 8 ? at->size : 8);
    return value;
}

static _Unwind_Reason_Code visit_if_recorded(struct _Unwind_Context *registers, void *visit) {
    struct frame frame = {.registers = registers};
    if (find_record(_Unwind_GetIP(registers), &frame)) ((void (*)(const struct frame *))visit)(&frame);
    return _URC_NO_REASON;
}

// Visits each frame of this thread that is stopped at a record, innermost first.
static void each_recorded_frame(void (*visit)(const struct frame *)) {
    _Unwind_Backtrace(visit_if_recorded, (void *)visit);
}
