/* What the assembler does besides instructions. Every target builds this, and prints the same. */
#include <stdio.h>

#if defined(__x86_64__)
#define JUMP "jmp"
#define RETURN_SEVEN "mov $7, %eax; ret"
#define ADD(to, from) "add " from ", " to
#define IF_ZERO(value, label) "test " value ", " value "; jz " label
#elif defined(__aarch64__)
#define JUMP "b"
#define RETURN_SEVEN "mov w0, #7; ret"
#define ADD(to, from) "add " to ", " to ", " from
#define IF_ZERO(value, label) "cbz " value ", " label
#elif defined(__arm__)
#define JUMP "b"
#define RETURN_SEVEN "mov r0, #7; bx lr"
#define ADD(to, from) "add " to ", " to ", " from
#define IF_ZERO(value, label) "cmp " value ", #0; beq " label
#else
#define JUMP "b"
#define RETURN_SEVEN "li $2, 7; jr $31"
#define ADD(to, from) "addu " to ", " to ", " from
#define IF_ZERO(value, label) "beqz " value ", " label
#endif

__asm__(".macro square number\n .long \\number * \\number\n .endm\n"
        ".pushsection .rodata.squares, \"a\"\n .balign 4\n .globl squares\n .hidden squares\n .type squares, %object\n"
        "squares:\n .irp number, 1, 2, 3\n square \\number\n .endr\n"
        ".set count, 3\n .if count == 3\n .long . - squares + 4\n .else\n .long 0\n .endif\n"
        ".size squares, . - squares\n"
        "greeting: .asciz \"a;b#c\\n\"\n .popsection\n"
        ".pushsection .data\n .balign 8\n .globl greeting_address\n greeting_address: .dc.a greeting\n .popsection\n"
        ".text\n .p2align 2\n .globl seven\n .type seven, %function\n"
        "seven:\n .cfi_startproc\n " RETURN_SEVEN "\n .cfi_endproc\n .size seven, . - seven\n"
        ".weak sieben\n .set sieben, seven\n");
extern const int squares[4];
extern const char *greeting_address;
int seven(void), sieben(void);

__attribute__((naked, noinline)) int naked_seven(void) { __asm__(RETURN_SEVEN); }

__attribute__((noinline)) static long times_eight(long value) {
  __asm__(".rept 3\n" ADD("%0", "%0") "\n.endr" : "+r"(value) : : "cc");
  return value;
}

__attribute__((noinline)) static long classify(long first, long second) {
  __asm__ goto(IF_ZERO("%0", "%l[no_first]") "\n" IF_ZERO("%1", "%l[no_second]")
               : : "r"(first), "r"(second) : "cc" : no_first, no_second);
  return first * second;
no_first:
  return -second;
no_second:
  return first + 100;
}

/* An output is there on both ways out. */
__attribute__((noinline)) static long doubled_or_not(long value, long skip) {
  __asm__ goto(ADD("%0", "%0") "\n" IF_ZERO("%1", "%l[away]") : "+&r"(value) : "r"(skip) : "cc" : away);
  return value + 1;
away:
  return value;
}

/* Each copy of a statement leaves a record in another section. */
#define RECORD(number) \
  __asm__ volatile(JUMP " 1f\n1:\n.pushsection records, \"aw\"\n.balign 4\n.long %c0\n.popsection" : : "i"(number))
extern const int __start_records[], __stop_records[];

int main(void) {
  RECORD(20);
  RECORD(22);
  int sum = 0;
  for (const int *record = __start_records; record < __stop_records; record++) sum += *record;
  printf("%d %d %d %d %s", squares[0], squares[1], squares[2], squares[3], greeting_address);
  printf("%d %d %d %ld %d\n", seven(), sieben(), naked_seven(), times_eight(5), sum);
  printf("%ld %ld %ld ", classify(0, 3), classify(4, 0), classify(4, 3));
  printf("%ld %ld\n", doubled_or_not(5, 0), doubled_or_not(5, 1));
}
