//! What flags, attributes and builtins ask of the code, seen from the programs that use them.

use crate::support::{AARCH64, ARM, LEVELS, Target, Workshop, X86_64};
use crate::{Project, assert_in_order};

/// What the program prints at each level.
fn output_of(target: &Target, files: &[(&str, &str)], arguments: &str) -> String {
    let project = Project::with(files);
    let outputs = LEVELS.map(|level| {
        project.succeed(&format!("clew cc --target={} -w {level} {arguments}", target.triple));
        String::from_utf8(Workshop::new(target).run(&project.path("a.out"), b"")).unwrap()
    });
    assert_eq!(outputs[0], outputs[1]);
    outputs[0].clone()
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn constrained_arithmetic_rounds_and_raises_as_clangs_does() {
    let project = Project::with(&[("main.c", include_str!("inputs/environment.c"))]);
    for target in [&X86_64, &AARCH64] {
        assert!(crate::assembly::compare_with_clang(target, &project, "main.c -lm").lines().count() > 2000);
    }
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn bfloat_rounds_once_to_the_nearest() {
    for target in [&X86_64, &AARCH64] {
        let output = output_of(target, &[("main.c", include_str!("inputs/brain.c"))], "main.c");
        assert_eq!(output, "3f80 3f82 7f80 3f81 3fc0 c060 1 21\n");
    }
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn builtins_reach_other_frames() {
    for target in [&X86_64, &AARCH64, &ARM] {
        assert_eq!(
            output_of(target, &[("main.c", include_str!("inputs/frames.c"))], "-fno-omit-frame-pointer main.c"),
            "1 1\n"
        );
    }
}

#[test]
#[ignore = "needs clang, a cross gcc, qemu-user and gprof"]
fn profilers_are_called_and_entries_can_be_patched() {
    let source = r#"int printf(const char *, ...);
        extern unsigned char *__start___patchable_function_entries[];
        __attribute__((noinline, patchable_function_entry(5, 2))) int twice(int number) { return 2 * number; }
        int depth, deepest;
        __attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site) { deepest = ++depth; }
        __attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site) { depth--; }
        int main(int count) {
          int result = twice(count), nop = __SIZEOF_POINTER__ == 8 && (char)-1 < 0 ? 1 : 4;
          unsigned char *entry = *__start___patchable_function_entries;
          int is_idle = entry + 2 * nop == (void *)twice && !__builtin_memcmp(entry, entry + nop, 4 * nop);
          printf("%d %d %d %d\n", result, is_idle, depth, deepest);
        }"#;
    for target in [&X86_64, &AARCH64] {
        assert_eq!(
            output_of(target, &[("main.c", source)], "-finstrument-functions-after-inlining main.c"),
            "2 1 1 2\n"
        );
    }
    let counted =
        "__attribute__((noinline)) void step(void) { __asm__(\"\"); } int main(void) { step(); step(); step(); }";
    let project = Project::with(&[("main.c", counted)]);
    for flags in ["-pg", "-pg -mfentry"] {
        assert_in_order(
            &project.succeed(&format!("clew cc -O2 {flags} main.c && ./a.out && gprof -b -p")),
            &[" 3 ", "step"],
        );
    }
}

#[test]
#[ignore = "needs clang, a cross gcc and qemu-user"]
fn larger_code_models_reach_past_huge_variables() {
    let source = r#"int printf(const char *, ...);
        char first[3L << 30]; static char second[1 << 20]; int small = 1;
        int main(int count) { first[(3L << 30) - count] = 4; second[count] = 2; __asm__("" : : "r"(second) : "memory");
          printf("%d\n", first[sizeof first - 1] + second[1] + small); }"#;
    assert_eq!(output_of(&X86_64, &[("main.c", source)], "-mcmodel=medium main.c"), "7\n");
    assert_eq!(output_of(&X86_64, &[("main.c", source)], "-mcmodel=large -save-temps main.c"), "7\n");
    let modest = source.replace("3L << 30", "3L << 20");
    assert_eq!(output_of(&AARCH64, &[("main.c", &modest)], "-mcmodel=large -fno-pic -no-pie main.c"), "7\n");
}

#[test]
#[ignore = "needs clang and gdb"]
fn side_files_are_written() {
    let source = "void use(char *);\nvoid fixed(void) { char bytes[1000]; use(bytes); }\nvoid grows(int size) { char bytes[size]; use(bytes); }";
    let project = Project::with(&[("main.c", source)]);
    let usage = project.succeed("clew cc -O2 -g -gsplit-dwarf -fstack-usage -c main.c && cat main.su");
    assert_in_order(&usage, &["main.c:2:fixed\t10", "\tstatic\nmain.c:3:grows\t", "\tdynamic\n"]);
    assert_in_order(
        &project.succeed("readelf -h main.dwo && gdb -batch -ex 'ptype grows' main.o"),
        &["REL", "void (int)"],
    );
}

/// Each half is compiled by Clew and by llc in turn.
#[test]
#[ignore = "needs clang, llc, a cross gcc and qemu-user"]
fn conventions_of_other_languages_agree_with_llc() {
    let files = [
        ("callees.ll", include_str!("inputs/foreign-callees.ll")),
        ("callers.ll", include_str!("inputs/foreign-callers.ll")),
    ];
    let project = Project::with(&files);
    for (target, level) in [&X86_64, &AARCH64].into_iter().flat_map(|target| LEVELS.map(|level| (target, level))) {
        let own = format!("clew llc {level}");
        for [first, second] in [[&own, "llc-22"], ["llc-22", &own]] {
            let flags = format!("-mtriple={} -filetype=obj -relocation-model=pic", target.triple);
            project.succeed(&format!(
                "{first} {flags} callees.ll && {second} {flags} callers.ll && {} calle*.o",
                target.compiler()
            ));
            let output = Workshop::new(target).run(&project.path("a.out"), b"");
            assert_eq!(
                String::from_utf8_lossy(&output),
                "10 14 0 99 27 42 7 15\n",
                "{} {level}, callees by {first}",
                target.triple
            );
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn the_windows_convention_agrees_with_clang() {
    let callee =
        "__attribute__((ms_abi)) double sum(char first, float second, long third, double fourth, int count, ...) {
          __builtin_ms_va_list list; __builtin_ms_va_start(list, count);
          double total = first + second + third + fourth;
          while (count--) total += __builtin_va_arg(list, double);
          __asm__ volatile(\"xor %%esi, %%esi; xorps %%xmm6, %%xmm6\" : : : \"rsi\", \"xmm6\");
          return total; }
        __attribute__((ms_abi)) double early(int count, ...) {
          __builtin_ms_va_list list; __builtin_ms_va_start(list, count);
          return __builtin_va_arg(list, double) * __builtin_va_arg(list, int); }";
    let caller = "int printf(const char *, ...);
        __attribute__((ms_abi)) double sum(char, float, long, double, int, ...), early(int, ...);
        int main(int count) { double kept = count * 0.5; printf(\"%g %g\\n\", sum(1, 2, 3, kept, 2, 5.0, 6.0) + kept, early(2, 1.5, 4)); }";
    let project = Project::with(&[("callee.c", callee), ("caller.c", caller)]);
    for (level, [first, second]) in
        LEVELS.into_iter().flat_map(|level| [(level, ["clew cc", "clang-22"]), (level, ["clang-22", "clew cc"])])
    {
        let line = format!("{first} -w {level} -c callee.c && {second} -w {level} caller.c callee.o && ./a.out");
        assert_eq!(project.succeed(&line), "18 6\n", "{line}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_named_probe_is_told_the_size_of_a_large_frame() {
    let module = r#"target triple = "x86_64-unknown-linux6.1.0-gnu2.36.0"
        module asm "probe: mov %rax, probed(%rip); xor %r11d, %r11d; ret"
        @probed = dso_local global i64 0
        define i32 @main() "probe-stack"="probe" {
          %bytes = alloca [40960 x i8]
          store volatile i8 1, ptr %bytes
          %size = load volatile i64, ptr @probed
          %pages = udiv i64 %size, 4000
          %status = trunc i64 %pages to i32
          ret i32 %status
        }"#;
    Project::with(&[("main.ll", module)]).messages("clew compile main.ll && cc main.o && ./a.out", 10);
}

#[test]
#[ignore = "needs clang"]
fn interrupt_handlers_leave_every_register_as_it_was() {
    let output = output_of(&X86_64, &[("main.c", include_str!("inputs/interrupts.c"))], "main.c");
    assert_eq!(output, "15 1 0\n15 1 77\n");
}

/// Few machines could run it, so this reads the code.
#[test]
#[ignore = "needs clang and llvm-objdump-22"]
fn a_512_bit_vector_crosses_a_call_in_one_register() {
    let source = "#include <immintrin.h>
        __m512i other(double, __m512i);
        __m512i add(double scale, __m512i first, __m512i second) { return other(scale, first + second) + second; }";
    let project = Project::with(&[("wide.c", source)]);
    let listing = project.succeed("clew cc -O2 -mavx512f -c wide.c && llvm-objdump-22 -d wide.o");
    let steps = [
        "vextracti64x4\t$0x1, %zmm2, %ymm10",
        "vextracti64x4\t$0x1, %zmm1, %ymm9",
        "vinserti64x4\t$0x1, %ymm9, %zmm1, %zmm1",
        "call",
        "vextracti64x4\t$0x1, %zmm0, %ymm8",
        "vinserti64x4\t$0x1, %ymm8, %zmm0, %zmm0",
        "ret",
    ];
    assert_in_order(&listing, &steps);
    assert!(!listing.contains("vzeroupper"), "{listing}");
}
