/* The dispatch loops that VM authors write. */

#include "kernel.h"

enum { PUSH_COUNT, PUSH, MULTIPLY, XOR, COLLECT, REPEAT, HALT };
static const unsigned char stack_code[] = {PUSH_COUNT, PUSH, 7, MULTIPLY, PUSH_COUNT, XOR, COLLECT, REPEAT, HALT};

OPAQUE long run_switch(const unsigned char *code, long count) {
  long stack[16], total = 0;
  int depth = 0, at = 0;
  for (;;)
    switch (code[at++]) {
    case PUSH_COUNT: stack[depth++] = count; break;
    case PUSH: stack[depth++] = code[at++]; break;
    case MULTIPLY: depth--; stack[depth - 1] *= stack[depth]; break;
    case XOR: depth--; stack[depth - 1] ^= stack[depth]; break;
    case COLLECT: total += stack[--depth]; break;
    case REPEAT: if (--count) at = 0; break;
    default: return total;
    }
}

static uint64_t switch_vm(int scale) { return run_switch(stack_code, 8000L * scale); }

struct machine {
  uint64_t accumulator, other;
  long count;
};

OPAQUE void add(struct machine *machine) { machine->accumulator += machine->other; }
OPAQUE void mix(struct machine *machine) { machine->accumulator ^= machine->accumulator >> 7; }
OPAQUE void triple(struct machine *machine) { machine->other = machine->other * 3 + 1; }
OPAQUE void rotate(struct machine *machine) { machine->other = machine->other << 5 | machine->other >> 59; }
OPAQUE void negate(struct machine *machine) { machine->accumulator = -machine->accumulator; }
OPAQUE void halve(struct machine *machine) { machine->other -= machine->accumulator / 2; }

/* The handlers end alike: a call, and then the dispatch. */
OPAQUE void run_calling(struct machine *machine, const unsigned char *code) {
  static void *const handlers[] = {&&do_add, &&do_mix, &&do_triple, &&do_rotate, &&do_negate, &&do_halve, &&repeat};
  const unsigned char *at = code;
#define NEXT goto *handlers[*at++]
  NEXT;
do_add: add(machine); NEXT;
do_mix: mix(machine); NEXT;
do_triple: triple(machine); NEXT;
do_rotate: rotate(machine); NEXT;
do_negate: negate(machine); NEXT;
do_halve: halve(machine); NEXT;
repeat:
  if (--machine->count == 0) return;
  at = code;
  NEXT;
}

static const unsigned char calling_code[] = {0, 1, 2, 0, 3, 4, 1, 5, 2, 3, 0, 5, 4, 1, 0, 2, 6};

static uint64_t goto_calls(int scale) {
  struct machine machine = {1, 2, 2000L * scale};
  run_calling(&machine, calling_code);
  return machine.accumulator;
}

OPAQUE void apply(struct machine *machine, int operation) { machine->accumulator += machine->other++ << operation; }

/* Here they call one function too, so that the optimiser merges their ends. */
OPAQUE void run_sharing(struct machine *machine, const unsigned char *code) {
  static void *const handlers[] = {&&first, &&second, &&third, &&fourth, &&fifth, &&sixth, &&repeat};
  const unsigned char *at = code;
  NEXT;
first: apply(machine, 1); NEXT;
second: machine->other ^= 9; apply(machine, 2); NEXT;
third: machine->other *= 5; apply(machine, 3); NEXT;
fourth: machine->accumulator >>= 1; apply(machine, 4); NEXT;
fifth: machine->accumulator ^= machine->other; apply(machine, 5); NEXT;
sixth: machine->other += 77; apply(machine, 6); NEXT;
repeat:
  if (--machine->count == 0) return;
  at = code;
  NEXT;
}

static uint64_t goto_one_call(int scale) {
  struct machine machine = {1, 2, 2000L * scale};
  run_sharing(&machine, calling_code);
  return machine.accumulator;
}

#define OPERATION(code, to, from) ((code) | (to) << 8 | (from) << 16)

OPAQUE uint64_t run_registers(const uint32_t *code, uint64_t *registers) {
  static void *const handlers[] = {&&add, &&subtract, &&shift, &&xor, &&load, &&branch, &&halt};
  const uint32_t *at = code;
  uint32_t word;
#define TO registers[word >> 8 & 255]
#define FROM registers[word >> 16]
#define DISPATCH goto *handlers[(word = *at++) & 255]
  DISPATCH;
add: TO += FROM; DISPATCH;
subtract: TO -= FROM; DISPATCH;
shift: TO = FROM >> 3; DISPATCH;
xor: TO ^= FROM; DISPATCH;
load: TO = word >> 16; DISPATCH;
branch: if (TO) at = code + (word >> 16); DISPATCH;
halt: return TO;
}

static uint64_t goto_registers(int scale) {
  static const uint32_t code[] = {OPERATION(4, 1, 1), OPERATION(0, 2, 0), OPERATION(2, 3, 2), OPERATION(3, 2, 3),
                                  OPERATION(0, 4, 2), OPERATION(1, 0, 1), OPERATION(5, 0, 1), OPERATION(6, 4, 0)};
  uint64_t registers[8] = {10000ULL * scale};
  return run_registers(code, registers);
}

struct step;
typedef uint64_t handler(const struct step *at, uint64_t value, long count);
struct step {
  handler *run;
  long operand;
};

#define CONTINUE(next, value, count) __attribute__((musttail)) return (next)->run(next, value, count)
static uint64_t step_add(const struct step *at, uint64_t value, long count) { CONTINUE(at + 1, value + at->operand, count); }
static uint64_t step_mix(const struct step *at, uint64_t value, long count) { CONTINUE(at + 1, value ^ value >> at->operand, count); }
static uint64_t step_repeat(const struct step *at, uint64_t value, long count) {
  if (count == 0) return value;
  CONTINUE(at - at->operand, value, count - 1);
}

static uint64_t tail_calls(int scale) {
  static struct step code[] = {{step_add, 5}, {step_mix, 3}, {step_add, 11}, {step_mix, 9}, {step_repeat, 4}};
  return code->run(code, 1, 12000L * scale);
}

struct node {
  enum { NUMBER, VARIABLE, SUM, PRODUCT, CHOICE } kind;
  uint64_t number;
  struct node *left, *right;
};

OPAQUE uint64_t evaluate(const struct node *node, uint64_t variable) {
  switch (node->kind) {
  case NUMBER: return node->number;
  case VARIABLE: return variable;
  case SUM: return evaluate(node->left, variable) + evaluate(node->right, variable);
  case PRODUCT: return evaluate(node->left, variable) * evaluate(node->right, variable);
  default: return evaluate(variable & 1 ? node->left : node->right, variable);
  }
}

static uint64_t syntax_tree(int scale) {
  static struct node nodes[64];
  for (int at = 1; at < 64; at++)
    nodes[at] = (struct node){at < 32 ? SUM + at % 3 : at % 2, at, &nodes[2 * at % 64], &nodes[(2 * at + 1) % 64]};
  uint64_t total = 0;
  for (long round = 0; round < 1200L * scale; round++) total += evaluate(&nodes[1], round);
  return total;
}

MAIN(KERNEL(switch_vm), KERNEL(goto_calls), KERNEL(goto_one_call), KERNEL(goto_registers), KERNEL(tail_calls),
     KERNEL(syntax_tree))
