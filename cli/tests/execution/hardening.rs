//! Stack protectors, and inline assembly that has no instructions.

use crate::support::{LEVELS, Target, Workshop, on_each_target};

on_each_target!(a_protector_sees_an_overrun, empty_assembly_passes_values_through);

const PROTECTED: &str = r#"
declare void @fill(ptr, i32)
declare i32 @done(i32)
define i32 @plain(i32 %count) sspstrong {
  %small = alloca i32
  %buffer = alloca [16 x i8], align 8
  store volatile i32 7, ptr %small
  call void @fill(ptr %buffer, i32 %count)
  %kept = load volatile i32, ptr %small
  ret i32 %kept
}
define i32 @jumping(i32 %count) ssp {
  %buffer = alloca [16 x i8], align 8
  call void @fill(ptr %buffer, i32 %count)
  %r = musttail call i32 @done(i32 7)
  ret i32 %r
}
define i32 @required(i32 %count) sspreq {
  ret i32 7
}
"#;

/// Each function is called within its buffer, and then the first two with an overrun of one word.
const OVERRUNNING: &str = r#"
#include <setjmp.h>
#include <stdio.h>
static jmp_buf caught;
int plain(int), jumping(int), required(int);
int done(int value) { return value; }
void fill(unsigned char *buffer, int count) { while (count--) buffer[count] ^= 0x55; }
void __stack_chk_fail(void) { longjmp(caught, 1); }
int main(void) {
    printf("%d %d %d", plain(16), jumping(16), required(0));
    if (setjmp(caught)) printf(" caught"); else plain(16 + sizeof(void *));
    if (setjmp(caught)) printf(" caught"); else jumping(16 + sizeof(void *));
}
"#;

fn a_protector_sees_an_overrun(target: &Target) {
    expect_output(target, PROTECTED, OVERRUNNING, "7 7 7 caught caught");
}

const BARRIERS: &str = r#"
define i32 @hidden(i8 %small, double %real, ptr %place) {
  %both = call { i8, double } asm "", "=r,=*m,=r,0,2,*m"(ptr elementtype(i32) %place, i8 %small, double %real, ptr elementtype(i32) %place)
  %forty = call i32 asm sideeffect "/* opaque */", "=r,0,~{memory},~{cc}"(i32 40)
  call void asm sideeffect "", "r,~{memory}"(ptr %place)
  %first = extractvalue { i8, double } %both, 0
  %second = extractvalue { i8, double } %both, 1
  %wide = zext i8 %first to i32
  %whole = fptosi double %second to i32
  %sum = add i32 %wide, %whole
  %r = add i32 %sum, %forty
  ret i32 %r
}
"#;

fn empty_assembly_passes_values_through(target: &Target) {
    let main = "#include <stdio.h>\nint hidden(char, double, int *);\n\
                int main(void) { int place; printf(\"%d\", hidden(2, 300.5, &place)); }";
    expect_output(target, BARRIERS, main, "342");
}

fn expect_output(target: &Target, ir: &str, c: &str, expected: &str) {
    let workshop = Workshop::new(target);
    let (module, driver) = (workshop.write("module.ll", ir), workshop.write("driver.c", c));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), expected, "at {level}");
    }
}
