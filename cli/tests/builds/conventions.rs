//! Calls between Clew's code and gcc's on each target, both ways, with generated signatures.
//!
//! One C source is compiled by each. Its callers take their arguments from `given` and call the other side, whose
//! callees put what they receive in `seen`, a row for each. The result goes back through the last row.

use std::fmt::Write;
use std::process::Command;

use crate::support::{LEVELS, Target, Workshop, on_each_target, output_of};

const SIGNATURES: usize = 60;
const ROWS: usize = 20;

/// Those that `...` promotes. No type has padding.
const PROMOTED_TYPES: &[&str] = &["signed char", "unsigned short", "float"];
const COMMON_TYPES: &[&str] = &[
    "int",
    "long long",
    "double",
    "_Complex float",
    "_Complex double",
    "struct { char members[3]; }",
    "struct { short members[7]; }",
    "struct { int members[3]; }",
    "struct { long long member; }",
    "struct { long long members[5]; }",
    "struct { float members[3]; }",
    "struct { double members[4]; }",
    "struct { double real; int whole[2]; }",
];

/// The types that only some targets have, or that gcc and clang pass alike only there.
fn own_types(target: &Target) -> &'static [&'static str] {
    match target.architecture {
        "aarch64" => &[
            "long double",
            "__int128",
            "struct { __int128 member; }",
            "struct { _Float16 members[2]; }",
            "float __attribute__((vector_size(16)))",
            "short __attribute__((vector_size(8)))",
            "struct { int __attribute__((vector_size(16))) members[2]; }",
        ],
        "arm" | "mips" => &[
            "float __attribute__((vector_size(16)))",
            "short __attribute__((vector_size(8)))",
            "struct { int __attribute__((vector_size(16))) members[2]; }",
        ],
        _ => &["struct { _Float16 members[2]; }", "struct { _Float16 members[4]; float last; }"],
    }
}

const PRELUDE: &str = r#"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#ifdef __clang__
#define OURS(name) clew_##name
#define THEIRS(name) gcc_##name
extern
#else
#define OURS(name) gcc_##name
#define THEIRS(name) clew_##name
#endif
_Alignas(16) unsigned char given[ROWS][64], seen[ROWS][64];
#define AT(rows, row, type) (*(type *)rows[row])
#define CHECK(row, type) if (memcmp(given[row], seen[row], sizeof(type))) printf("%s: row %d\n", __func__, row);
void start(void);
#ifndef __clang__
void start(void) {
    static unsigned state;
    memset(seen, 0, sizeof seen);
    for (size_t at = 0; at < sizeof given; at++) given[at / 64][at % 64] = (state = state * 1103515245 + 12345) >> 16;
}
#endif
"#;

on_each_target!(ignore = "needs clang-22, a cross gcc and qemu-user": calls_agree_with_gcc);

fn calls_agree_with_gcc(target: &Target) {
    let half: &[&str] = if target.architecture == "aarch64" { &["_Float16"] } else { &[] };
    let (unpromoted, promoted) = ([COMMON_TYPES, own_types(target)].concat(), [PROMOTED_TYPES, half].concat());
    let mut c = format!("#define ROWS {ROWS}\n{PRELUDE}");
    c.extend(unpromoted.iter().chain(&promoted).enumerate().map(|(index, ty)| format!("typedef {ty} type{index};\n")));
    c.extend((0..SIGNATURES).map(|number| functions(number, unpromoted.len(), unpromoted.len() + promoted.len())));
    let checks: String = (0..SIGNATURES).map(|it| format!("OURS(check{it})(); THEIRS(check{it})();")).collect();
    _ = writeln!(c, "#ifndef __clang__\nint main(void) {{ {checks} puts(\"done\"); }}\n#endif");

    let workshop = Workshop::new(target);
    let source = workshop.write("calls.c", c);
    let mut clang = Command::new("clang-22");
    clang.args(["-target", target.triple, "-O1", "-fno-strict-aliasing", "-S", "-emit-llvm", "-o", "-"]);
    if target.architecture == "arm" {
        // Without NEON, clang's code and Clew's pass vectors otherwise than gcc's.
        clang.arg("-mfpu=neon");
    }
    let module = workshop.write("calls.ll", output_of(clang.arg(&source)));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &source]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), "done\n", "at {level}");
    }
}

/// A callee, and a caller of the other side's. Of `all` types, `...` leaves the first `unpromoted` as they are.
fn functions(number: usize, unpromoted: usize, all: usize) -> String {
    let mut state = number as u64;
    let mut pick = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let count = 1 + pick(ROWS - 1);
    let named = if number.is_multiple_of(3) { 1 + pick(count) } else { count };
    // `va_start` names the last named argument, which mustn't be promoted either.
    let choices = |row| if named < count && row + 1 >= named { unpromoted } else { all };
    let types: Vec<String> = (0..count).map(|row| format!("type{}", pick(choices(row)))).collect();
    let (result, last) = (format!("type{}", pick(all)), ROWS - 1);
    let each = |rows: std::ops::Range<usize>, separator, text: &dyn Fn(usize, &str) -> String| {
        rows.map(|row| text(row, &types[row])).collect::<Vec<_>>().join(separator)
    };
    let mut parameters = each(0..named, ", ", &|row, ty| format!("{ty} a{row}"));
    let mut body = each(0..named, " ", &|row, ty| format!("AT(seen, {row}, {ty}) = a{row};"));
    if named < count {
        parameters += ", ...";
        let unnamed = each(named..count, " ", &|row, ty| format!("AT(seen, {row}, {ty}) = va_arg(list, {ty});"));
        _ = write!(body, " va_list list; va_start(list, a{}); {unnamed} va_end(list);", named - 1);
    }
    let arguments = each(0..count, ", ", &|row, ty| format!("AT(given, {row}, {ty})"));
    let checks = each(0..count, " ", &|row, ty| format!("CHECK({row}, {ty})"));
    format!(
        "{result} OURS(callee{number})({parameters}) {{ {body} return AT(given, {last}, {result}); }}
         {result} THEIRS(callee{number})({parameters});
         void THEIRS(check{number})(void);
         void OURS(check{number})(void) {{
             start();
             AT(seen, {last}, {result}) = THEIRS(callee{number})({arguments});
             {checks} CHECK({last}, {result})
         }}\n"
    )
}
