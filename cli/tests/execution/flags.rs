//! Overflow bits that are read after their sum has been tested too, which a peephole may make one instruction do.

use std::fmt::Write;

use crate::support::{LEVELS, Target, Workshop, on_each_target};

on_each_target!(an_overflow_bit_outlasts_a_test_of_the_sum);

const ADDENDS: [i64; 5] = [1, -1, 128, -128, 7];
/// Each comparison of the sum with zero, in IR and in C.
const TESTS: [(&str, &str); 4] = [("eq", "=="), ("slt", "<"), ("sge", ">="), ("sgt", ">")];

fn an_overflow_bit_outlasts_a_test_of_the_sum(target: &Target) {
    let (mut module, mut checks) = (String::from("declare void @pause_here()\n"), String::new());
    for bits in [32, 64] {
        for (operation, builtin, sign) in [("uadd", "add", "u"), ("sadd", "add", ""), ("usub", "sub", "u")] {
            for (index, addend) in ADDENDS.into_iter().enumerate() {
                for (predicate, operator) in TESTS {
                    let name = format!("{operation}{bits}_{index}_{predicate}");
                    module += &function(&name, bits, operation, addend, predicate);
                    _ = writeln!(
                        checks,
                        "    CHECK({name}, {sign}int{bits}_t, int{bits}_t, {builtin}, {addend}, {operator});"
                    );
                }
            }
        }
    }
    let workshop = Workshop::new(target);
    let (module, driver) =
        (workshop.write("flags.ll", module), workshop.write("driver.c", DRIVER.replace("CHECKS", &checks)));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), "done", "at {level}");
    }
}

/// Gives 2 if the sum passes the test, and else whether it overflowed.
fn function(name: &str, bits: u32, operation: &str, addend: i64, predicate: &str) -> String {
    format!(
        "define i32 @{name}(i{bits} %x) {{
          %both = call {{ i{bits}, i1 }} @llvm.{operation}.with.overflow.i{bits}(i{bits} %x, i{bits} {addend})
          %sum = extractvalue {{ i{bits}, i1 }} %both, 0
          %overflowed = extractvalue {{ i{bits}, i1 }} %both, 1
          %passes = icmp {predicate} i{bits} %sum, 0
          br i1 %passes, label %passed, label %other
        passed:
          call void @pause_here()
          ret i32 2
        other:
          %answer = zext i1 %overflowed to i32
          ret i32 %answer
        }}\n"
    )
}

const DRIVER: &str = r#"
#include <stdint.h>
#include <stdio.h>
void pause_here(void) {}
static const int64_t inputs[] = {0, 1, 5, -1, -2, -5, 127, 128, -128, -129, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
#define CHECK(name, type, signed_type, builtin, addend, test) \
    for (unsigned i = 0; i < sizeof inputs / sizeof *inputs; i++) { \
        int name(type); \
        type sum; \
        int overflowed = __builtin_##builtin##_overflow((type)inputs[i], (type)addend, &sum); \
        if (name(inputs[i]) != ((signed_type)sum test 0 ? 2 : overflowed)) printf(#name "(%lld) ", (long long)inputs[i]); \
    }
int main(void) {
CHECKS
    printf("done");
}
"#;
