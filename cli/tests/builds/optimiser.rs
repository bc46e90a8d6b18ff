//! The optimiser where users meet it. The scenarios in `scenarios/optimiser` pin each pass.

use crate::support::{Target, Workshop, on_each_target};
use crate::{Project, assert_in_order};

const CLEANUPS: &str = include_str!("inputs/cleanups.cpp");
const CONTAINERS: &str = include_str!("inputs/containers.cpp");
const RAW: &str = "clang++-22 -O1 -Xclang -disable-llvm-passes -S -emit-llvm";

const SQUARES: &str = "int printf(const char *, ...);
static int square(int side) {
  int area = side * side;
  printf(\"%d \", area);
  return area;
}
int main(int count, char **words) {
  int first = count + 2;
  int unused = first * 7;
  int sum = square(first);
  for (int index = 0; index < 2; index++)
    sum += index;
  printf(\"%d\", sum);
}
";

on_each_target!(ignore = "needs clang, a cross gcc and qemu-user": exceptions_cross_inlined_frames);

fn exceptions_cross_inlined_frames(target: &Target) {
    let project = Project::with(&[("a.cpp", CLEANUPS)]);
    project.succeed(&format!("{RAW} -g --target={} a.cpp", target.triple));
    for options in ["", "--keep-variables", "--stop-after optimise -o a.mir && clew compile --verify a.mir"] {
        project.succeed(&format!("clew compile --verify --optimise a.ll {options}"));
        project.succeed(&format!("clew c++ --target={} a.o", target.triple));
        assert_eq!(Workshop::new(target).run(&project.path("a.out"), b""), b"abSa abIaX DabIDaX abSaX ", "{options}");
    }
}

#[test]
#[ignore = "needs clang"]
fn level_one_is_the_front_end_and_then_clew() {
    let project = Project::with(&[("a.cpp", CONTAINERS)]);
    project.succeed(&format!("{RAW} -g a.cpp && clew compile --optimise a.ll -o expected.o"));
    project.succeed("clew c++ -O1 -g -c a.cpp && cmp expected.o a.o");
    // This takes clang's plan rather than the short cut.
    project.succeed("clew c++ -O -g -c -x c++ a.cpp && cmp expected.o a.o");
}

#[test]
#[ignore = "needs clang"]
fn neither_debug_information_nor_threads_change_the_code() {
    let project = Project::with(&[("a.cpp", CONTAINERS)]);
    for level in ["-O1", "-Og"] {
        let code = |flags| project.succeed(&format!("clew c++ {level} {flags} -c a.cpp && llvm-objdump-22 -dr a.o"));
        assert!(code("-g") == code("-g0"), "{level}");
    }
    project.succeed(&format!("{RAW} -g a.cpp && clew compile --optimise -j1 a.ll -o one.o"));
    project.succeed("clew compile --optimise -j4 a.ll && cmp one.o a.o");
}

#[test]
fn only_the_functions_that_something_names_are_compiled() {
    let module = "@table = constant ptr @in_data
        @llvm.used = appending global [1 x ptr] [ptr @marked], section \"llvm.metadata\"
        define i32 @main() {
          call void @in_code()
          %result = call i32 @inlined()
          ret i32 %result
        }
        define internal i32 @inlined() { ret i32 0 }
        define internal void @in_code() noinline { ret void }
        define internal void @in_data() { ret void }
        define internal void @marked() { ret void }
        define linkonce_odr void @unused() { ret void }
        define weak_odr void @exported() { ret void }";
    let project = Project::with(&[("a.ll", module)]);
    project.succeed("clew compile --optimise a.ll && cc a.o && ./a.out && clew jit --optimise a.ll");
    let bytes = project.read("a.o");
    let object = object::File::parse(&*bytes).unwrap();
    let has = |name| object::Object::symbol_by_name(&object, name).is_some();
    assert_eq!(["in_code", "in_data", "marked", "exported"].map(has), [true; 4]);
    assert_eq!(["inlined", "unused"].map(has), [false; 2]);
}

#[test]
#[ignore = "needs clang and its run-time libraries"]
fn what_needs_llvms_passes_gets_them() {
    let overflow = "#include <string.h>
        int main(int count, char **words) { char small[4], *to = small; strcpy(to, words[1]); return small[0] == 0; }";
    let coroutine = "#include <coroutine>
        struct Task { struct promise_type {
          Task get_return_object() { return {}; }
          std::suspend_never initial_suspend() { return {}; }
          std::suspend_never final_suspend() noexcept { return {}; }
          void return_void() {}
          void unhandled_exception() {} }; };
        int result;
        Task work() { co_await std::suspend_never{}; result = 7; }
        int main() { work(); return result; }";
    let operand =
        "static inline __attribute__((always_inline)) void put(int n) { __asm__ volatile(\"\" : : \"i\"(n)); }
        int main(void) { put(4); }";
    let project = Project::with(&[("a.c", overflow), ("b.cpp", coroutine), ("c.c", operand)]);
    for level in ["-O1", "-Og"] {
        let failure = |flags| project.messages(&format!("clew cc {level} {flags} a.c && ! ./a.out overflowing"), 0);
        assert_in_order(&failure("-fsanitize=address"), &["stack-buffer-overflow"]);
        project.succeed(&format!("clew cc {level} -fprofile-instr-generate -fcoverage-mapping a.c && ./a.out x"));
        assert_in_order(&project.succeed("llvm-profdata-22 show default.profraw"), &["Maximum function count: 1"]);
        project
            .succeed(&format!("clew cc {level} --coverage -c a.c && clew cc --coverage a.o && ./a.out x && rm a.gcda"));
        project.messages(&format!("clew c++ {level} -std=c++20 b.cpp && ./a.out"), 7);
        project.succeed(&format!("clew cc {level} -c c.c"));
    }
    let fortified = project.messages("clew cc -O1 -D_FORTIFY_SOURCE=2 a.c && ! ./a.out overflowing", 0);
    assert_in_order(&fortified, &["buffer overflow detected"]);
}

#[test]
#[ignore = "needs clang and gdb"]
fn gdb_shows_an_inlined_call_as_a_frame_with_its_argument() {
    let project = Project::with(&[("a.c", SQUARES)]);
    assert!(!project.succeed("clew cc -O1 -g a.c && nm a.out").contains("square"));
    let shown = project.succeed("gdb -nx -batch -ex 'break 3' -ex run -ex backtrace a.out");
    assert_in_order(&shown, &["#0 ", "square (side=3) at a.c:3", "#1 ", "main (count=1", "a.c:10"]);
}

#[test]
#[ignore = "needs clang and gdb"]
fn at_level_g_lines_come_in_order_and_variables_last() {
    let project = Project::with(&[("a.c", SQUARES)]);
    project.succeed("clew cc -Og -g a.c");
    let steps = "-ex next ".repeat(8);
    let shown = project.succeed(&format!("gdb -nx -batch -ex 'break main' -ex run {steps} -ex 'info locals' a.out"));
    let lines: Vec<u32> = shown.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect();
    assert_eq!(lines, [8, 9, 10, 11, 12, 11, 12, 11, 13], "{shown}");
    assert_in_order(&shown, &["first = 3", "unused = 21", "sum = 10"]);
}

/// Each level doubles the inlined scopes, though their code folds away.
#[test]
fn a_tower_of_empty_calls_is_not_inlined_without_end() {
    let level = |level: u32| {
        let call = format!("call void @f{}(), !dbg !DILocation(line: 1, scope: !{level})\n", level + 1);
        let calls = if level < 60 { call.repeat(2) } else { String::new() };
        format!(
            "define void @f{level}() !dbg !{level} {{\n{calls}ret void, !dbg !DILocation(line: 2, scope: !{level})\n}}
             !{level} = distinct !DISubprogram(name: \"f\", file: !1, unit: !0, spFlags: DISPFlagDefinition)\n"
        )
    };
    let unit = "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n!2 = !{i32 2, !\"Debug Info Version\", i32 3}
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: \"a.c\", directory: \"\")";
    let project = Project::with(&[("a.ll", &((10..=60).map(level).collect::<String>() + unit))]);
    project.succeed("clew compile --optimise a.ll");
    assert_in_order(&project.succeed("nm -u a.o; objdump -dr a.o"), &["<f10>:", "R_"]);
}
