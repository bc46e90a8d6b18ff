//! Calls between Clew's code and the C compiler's, both ways, with generated signatures.
//!
//! Every caller takes its arguments from `given`, and every callee puts what it receives in `seen`, a row for each.
//! The result goes back the same way, through the last row.

use std::fmt::Write;

use crate::support::{LEVELS, Workshop, X86_64};
use crate::values::noise;

const SIGNATURES: usize = 120;
const ROWS: usize = 24;
const ROW_BYTES: usize = 48;

/// A C type, with the IR type and the attribute that clang passes it with.
#[derive(Clone, Copy)]
struct Kind(&'static str, &'static str, &'static str);

/// Those that `...` doesn't promote come first.
const X86_64_KINDS: [Kind; 14] = [
    Kind("int", "i32", ""),
    Kind("long", "i64", ""),
    Kind("double", "double", ""),
    Kind("double", "double", ""),
    Kind("__int128", "i128", ""),
    Kind("floats", "<4 x float>", ""),
    Kind("struct large", "ptr", "byval([5 x i64]) align 8"),
    Kind("struct aligned", "ptr", "byval([4 x i64]) align 16"),
    Kind("__float128", "fp128", ""),
    Kind("long double", "x86_fp80", ""),
    Kind("signed char", "i8", "signext"),
    Kind("unsigned short", "i16", "zeroext"),
    Kind("float", "float", ""),
    Kind("_Complex float", "<2 x float>", ""),
];
const UNPROMOTED_KINDS: usize = 10;

const PRELUDE: &str = r#"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
typedef float floats __attribute__((vector_size(16)));
struct large { long words[5]; };
struct aligned { _Alignas(16) long words[4]; };
_Alignas(16) unsigned char given[ROWS][ROW_BYTES], seen[ROWS][ROW_BYTES];
#define AT(rows, row, type) (*(type *)rows[row])
#define BYTES(type) (__builtin_types_compatible_p(type, long double) ? 10 : sizeof(type))
#define CHECK(row, type) if (memcmp(given[row], seen[row], BYTES(type))) printf("%s: row %d\n", what, row);
static const char *what;
static void start(const char *name) {
    static unsigned state;
    what = name;
    memset(seen, 0, sizeof seen);
    for (size_t at = 0; at < sizeof given; at++)
        given[at / ROW_BYTES][at % ROW_BYTES] = (state = state * 1103515245 + 12345) >> 16;
}
"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn x86_64_agrees_with_the_c_compiler() {
    let cases: Vec<Case> = (0..SIGNATURES).map(|number| Case::new(number, &X86_64_KINDS)).collect();
    let mut ir = "@given = external global i8\n@seen = external global i8\n".to_owned();
    ir += "declare void @llvm.va_start(ptr)\ndeclare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n";
    ir.extend(cases.iter().map(Case::ir));
    let mut c = format!("#define ROWS {ROWS}\n#define ROW_BYTES {ROW_BYTES}\n{PRELUDE}");
    c.extend(cases.iter().map(Case::c));
    let checks: String = (0..SIGNATURES).map(|number| format!("check{number}();")).collect();
    _ = writeln!(c, "int main(void) {{ {checks} puts(what); }}");

    let workshop = Workshop::new(&X86_64);
    let (module, driver) = (workshop.write("calls.ll", ir), workshop.write("driver.c", c));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        let printed = String::from_utf8_lossy(&workshop.run(&program, &[])).into_owned();
        assert_eq!(printed, format!("theirs{}\n", SIGNATURES - 1), "at {level}");
    }
}

struct Case {
    number: usize,
    arguments: Vec<Kind>,
    /// How many arguments come before the `...`, if there is one.
    named: Option<usize>,
    result: Kind,
}

impl Case {
    fn new(number: usize, kinds: &[Kind]) -> Self {
        let pick = |draw: usize, limit: usize| {
            usize::try_from(noise((number * 100 + draw) as u64, 24)).expect("24 bits fit") % limit
        };
        let count = 1 + pick(ROWS, ROWS - 1);
        let named = number.is_multiple_of(3).then(|| 1 + pick(ROWS + 1, count));
        let choices = |row| match row {
            // `va_start` names the last named argument, which mustn't be promoted either.
            _ if named.is_some_and(|named| row + 1 >= named) => UNPROMOTED_KINDS,
            // Clang uses the last kind only while a register is free for it.
            8.. => kinds.len() - 1,
            _ => kinds.len(),
        };
        let arguments = (0..count).map(|row| kinds[pick(row, choices(row))]).collect();
        Self { number, arguments, named, result: kinds[pick(ROWS + 2, kinds.len())] }
    }

    fn named(&self) -> &[Kind] {
        &self.arguments[..self.named.unwrap_or(self.arguments.len())]
    }

    /// A parameter list, with `...` if there are unnamed arguments.
    fn parameters(&self, parameter: impl Fn(usize, Kind) -> String) -> String {
        let named = self.named().iter().enumerate().map(|(row, &kind)| parameter(row, kind));
        named.chain(self.named.map(|_| "...".to_owned())).collect::<Vec<_>>().join(", ")
    }

    /// `ours`, which C calls, and `call_theirs`.
    fn ir(&self) -> String {
        let (number, Kind(_, result, attribute)) = (self.number, self.result);
        let row = |rows: &str, row: usize| format!("ptr getelementptr (i8, ptr @{rows}, i64 {})", row * ROW_BYTES);
        let copy = |to: &str, from: &str, attribute: &str| {
            let bytes = if attribute.contains("[5") { 40 } else { 32 };
            format!("  call void @llvm.memcpy.p0.p0.i64({to}, {from}, i64 {bytes}, i1 false)\n")
        };
        let (given, seen) = (row("given", ROWS - 1), row("seen", ROWS - 1));
        let (mut receive, mut load, mut arguments) = (String::new(), String::new(), Vec::new());
        for (index, &Kind(_, ty, attribute)) in self.arguments.iter().enumerate() {
            let (given, seen) = (row("given", index), row("seen", index));
            let (received, loaded) = match ty {
                "ptr" => {
                    (copy(&seen, &format!("ptr %a{index}"), attribute), format!("getelementptr i8, {given}, i64 0"))
                }
                _ => (format!("  store {ty} %a{index}, {seen}\n"), format!("load {ty}, {given}")),
            };
            receive.extend((index < self.named().len()).then_some(received));
            _ = writeln!(load, "  %a{index} = {loaded}");
            arguments.push(format!("{ty} {attribute} %a{index}"));
        }
        if self.named.is_some() {
            receive += "  %list = alloca [3 x i64]\n  call void @llvm.va_start(ptr %list)\n";
            _ = writeln!(receive, "  call void @read{number}(ptr %list)");
        }
        let (parameters, types) =
            (self.parameters(|row, _| arguments[row].clone()), self.parameters(|_, it| it.1.into()));
        let arguments = arguments.join(", ");
        let (head, leave, call) = if result == "ptr" {
            let hidden = format!("ptr {}", attribute.replace("byval", "sret"));
            (
                format!("void @NAME({hidden} %out, {parameters})"),
                copy("ptr %out", &given, attribute) + "  ret void",
                format!("call void (ptr, {types}) @theirs{number}({hidden} {}, {arguments})", &seen["ptr ".len()..]),
            )
        } else {
            (
                format!("{attribute} {result} @NAME({parameters})"),
                format!("  %r = load {result}, {given}\n  ret {result} %r"),
                format!("%r = call {result} ({types}) @theirs{number}({arguments})\n  store {result} %r, {seen}"),
            )
        };
        let [ours, theirs] = ["ours", "theirs"].map(|name| head.replace("NAME", &format!("{name}{number}")));
        format!(
            "declare {theirs}\ndeclare void @read{number}(ptr)\ndefine {ours} {{\n{receive}{leave}\n}}\n\
             define void @call_theirs{number}() {{\n{load}  {call}\n  ret void\n}}\n"
        )
    }

    /// `theirs`, which the IR calls, the reader of unnamed arguments, and the check of both directions.
    fn c(&self) -> String {
        let (number, result, last) = (self.number, self.result.0, ROWS - 1);
        let each = |rows: std::ops::Range<usize>, line: fn(usize, &str) -> String| -> Vec<String> {
            rows.map(|row| line(row, self.arguments[row].0)).collect()
        };
        let (named, all) = (self.named().len(), self.arguments.len());
        let parameters = self.parameters(|row, kind| format!("{} a{row}", kind.0));
        let mut receive = each(0..named, |row, ty| format!("AT(seen, {row}, {ty}) = a{row};")).concat();
        if self.named.is_some() {
            _ = write!(receive, "va_list list; va_start(list, a{}); read{number}(&list); va_end(list);", named - 1);
        }
        let read = each(named..all, |row, ty| format!("AT(seen, {row}, {ty}) = va_arg(*list, {ty});")).concat();
        let arguments = each(0..all, |row, ty| format!("AT(given, {row}, {ty})")).join(", ");
        let check =
            each(0..all, |row, ty| format!("CHECK({row}, {ty})")).concat() + &format!("CHECK({last}, {result})");
        format!(
            "{result} ours{number}({parameters});\nvoid call_theirs{number}(void);\n\
             void read{number}(va_list *list) {{ {read} }}\n\
             {result} theirs{number}({parameters}) {{ {receive} return AT(given, {last}, {result}); }}\n\
             static void check{number}(void) {{\n\
             start(\"ours{number}\"); AT(seen, {last}, {result}) = ours{number}({arguments}); {check}\n\
             start(\"theirs{number}\"); call_theirs{number}(); {check}\n}}\n"
        )
    }
}
