//! `x86_fp80` against the C compiler's `long double`, on every pair of some boundary values.

use std::fmt::Write;

use crate::support::{LEVELS, Workshop, X86_64};

const DRIVER: &str = r#"
#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
static volatile long double samples[] = {0, -0.0L, 1, -1.5L, 1 / 3.0L, 100.75L, -0x1p31L, 0x1p32L - 1, 0x1p63L - 1,
    0x1p64L - 1, 0x1p100L, LDBL_MAX, LDBL_MIN / 4, -INFINITY, NAN};
#define COUNT (sizeof samples / sizeof *samples)
long double _Complex twist(long double _Complex z) { return CMPLXL(cimagl(z), creall(z)); }
long double triple(long double x) { return 3 * x; }
void ignore(long double);
static void check(const char *name, long double ours, long double theirs, long double a, long double b) {
    if (isnan(ours) ? !isnan(theirs) : ours != theirs || !signbit(ours) != !signbit(theirs))
        printf("%s on %La, %La: %La, not %La\n", name, a, b, ours, theirs);
}
"#;

/// A result that is dropped must still leave the x87 stack, which holds eight.
const PRELUDE: &str = "
declare $F @llvm.sqrt.f80($F)
declare $F @llvm.fabs.f80($F)
declare $F @llvm.floor.f80($F)
declare $F @llvm.copysign.f80($F, $F)
declare $F @triple($F)
declare { $F, $F } @twist($F, $F)
define void @ignore($F %a) {
  %r = tail call $F @triple($F %a)
  ret void
}
define { $F, $F } @pair($F %a, $F %b) {
  %half = insertvalue { $F, $F } undef, $F %a, 0
  %both = insertvalue { $F, $F } %half, $F %b, 1
  ret { $F, $F } %both
}
";

/// IR that defines `%r` from `%a` and `%b`, and the same in C.
fn cases() -> Vec<(String, String)> {
    let mut cases = Vec::new();
    let mut add = |ir: &str, c: &str| cases.push((ir.to_owned(), c.to_owned()));
    for (name, operator) in [("fadd", '+'), ("fsub", '-'), ("fmul", '*'), ("fdiv", '/')] {
        add(&format!("%r = {name} $F %a, %b"), &format!("a {operator} b"));
    }
    add("%r = fsub $F 0xK4000C000000000000000, %a", "3 - a");
    add("%r = frem $F %a, %b", "fmodl(a, b)");
    add("%r = fneg $F %a", "-a");
    for name in ["sqrt", "fabs", "floor"] {
        add(&format!("%r = call $F @llvm.{name}.f80($F %a)"), &format!("{name}l(a)"));
    }
    add("%r = call $F @llvm.copysign.f80($F %a, $F %b)", "copysignl(a, b)");
    add("%r = tail call $F @triple($F %b)", "(ignore(a), 3 * b)");
    let difference = "%x = extractvalue { $F, $F } %z, 0\n%y = extractvalue { $F, $F } %z, 1\n%r = fsub $F %x, %y";
    add(&format!("%z = call {{ $F, $F }} @twist($F %a, $F %b)\n{difference}"), "b - a");
    add(&format!("%z = call {{ $F, $F }} @pair($F %a, $F %b)\n{difference}"), "a - b");
    let conditions = [("oeq", "a == b"), ("une", "a != b"), ("olt", "a < b"), ("oge", "a >= b"), ("ule", "!(a > b)")];
    for (condition, c) in conditions {
        let compare = format!("%c = fcmp {condition} $F %a, %b");
        add(&format!("{compare}\n%r = uitofp i1 %c to $F"), c);
        add(&format!("{compare}\n%r = select i1 %c, $F %a, $F %b"), &format!("{c} ? a : b"));
        let branch = "br i1 %c, label %yes, label %no\nyes:\nret $F %a\nno:\n%r = fneg $F %b";
        add(&format!("{compare}\n{branch}"), &format!("{c} ? a : -b"));
    }
    for ty in ["float", "double"] {
        add(&format!("%n = fptrunc $F %a to {ty}\n%r = fpext {ty} %n to $F"), &format!("({ty})a"));
    }
    for (bits, ty) in [(8, "char"), (32, "int"), (64, "long"), (128, "__int128")] {
        for (sign, word, range) in [
            ('s', "signed", format!("fabsl(a) < 0x1p{}L", bits - 1)),
            ('u', "unsigned", format!("a >= 0 && a < 0x1p{bits}L")),
        ] {
            let ir = format!("%n = fpto{sign}i $F %a to i{bits}\n%r = {sign}itofp i{bits} %n to $F");
            add(&ir, &format!("{range} ? (long double)({word} {ty})a : ours"));
        }
    }
    cases
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn agrees_with_long_double() {
    let (mut ir, mut c, mut checks) = (PRELUDE.to_owned(), DRIVER.to_owned(), String::new());
    for (number, (body, expression)) in cases().iter().enumerate() {
        _ = writeln!(ir, "define $F @case{number}($F %a, $F %b) {{\n{body}\nret $F %r\n}}");
        _ = writeln!(c, "long double case{number}(long double, long double);");
        _ = writeln!(checks, "ours = case{number}(a, b); check(\"{expression}\", ours, {expression}, a, b);");
    }
    c += "int main(void) { for (size_t pair = 0; pair < COUNT * COUNT; pair++) {\n";
    _ = writeln!(c, "long double a = samples[pair / COUNT], b = samples[pair % COUNT], ours;\n{checks} }}");
    c += "printf(\"%Lg\\n\", triple(samples[2])); }";

    let workshop = Workshop::new(&X86_64);
    let (module, driver) = (workshop.write("x87.ll", ir.replace("$F", "x86_fp80")), workshop.write("driver.c", c));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), "3\n", "at {level}");
    }
}
