//! Signatures that C has no type for, or that clang seldom writes. The `signatures` checker tries many more against
//! llc; these need only a C compiler.

use std::fs;

use object::elf::{STO_AARCH64_VARIANT_PCS, SymbolOther};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use crate::assembly::refusal;
use crate::support::{AARCH64, ARM, LEVELS, MIPS, Target, Workshop, X86_64, on_each_target};

fn expect_output(target: &Target, module: &str, driver: &str, expected: &str) {
    let workshop = Workshop::new(target);
    let module = workshop.write("module.ll", module);
    let driver = workshop.write("driver.c", format!("#include <stdio.h>\n{driver}"));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), expected, "at {level}");
    }
}

fn object_of(target: &Target, module: &str) -> Vec<u8> {
    let workshop = Workshop::new(target);
    fs::read(workshop.compile(&workshop.write("module.ll", module), &[])).unwrap()
}

on_each_target!(results_in_memory_are_laid_out_as_their_type);

fn results_in_memory_are_laid_out_as_their_type(target: &Target) {
    let module = "
        %many = type { i8, { i1, i64 }, i8, <{ i8, i32 }>, [8 x i16] }
        declare %many @given()
        define %many @changed(i32 %flags) {
          %old = call %many @given()
          %odd = trunc i32 %flags to i1
          %flagged = insertvalue %many %old, i1 %odd, 1, 0
          %packed = extractvalue %many %old, 3, 1
          %low = trunc i32 %packed to i16
          %new = insertvalue %many %flagged, i16 %low, 4, 7
          ret %many %new
        }";
    let driver = r#"
        struct many {
            char first;
            struct { unsigned char flag; long long wide; } inner;
            char next;
            struct __attribute__((packed)) { char pad; int value; } packed;
            short last[8];
        };
        struct many given(void) { return (struct many){1, {0, 2}, 3, {4, 0x50006}, {7}}; }
        struct many changed(int);
        int main(void) {
            struct many all = changed(0xff);
            printf("%d %d %lld %d %x %d %d", all.first, all.inner.flag, all.inner.wide, all.next, all.packed.value,
                   all.last[0], all.last[7]);
        }"#;
    expect_output(target, module, driver, "1 1 2 3 50006 7 6");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn x86_64_returns_a_third_double_on_the_x87_stack() {
    let module = "
        define { double, double, double } @rotated(double %a, double %b, double %c) {
          %first = insertvalue { double, double, double } poison, double %b, 0
          %second = insertvalue { double, double, double } %first, double %c, 1
          %third = insertvalue { double, double, double } %second, double %a, 2
          ret { double, double, double } %third
        }
        declare { double, double, double } @spread()
        define double @last() {
          %all = call { double, double, double } @spread()
          %last = extractvalue { double, double, double } %all, 2
          ret double %last
        }";
    let driver = r#"
        long double rotated(double, double, double);
        long double spread(void) { return 8; }
        double last(void);
        int main(void) { printf("%Lg %g", rotated(1, 2, 3), last()); }"#;
    expect_output(&X86_64, module, driver, "1 8");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn x86_64_passes_halves_and_masks_in_one_register() {
    let module = "
        define <2 x half> @swapped(<2 x half> %pair) {
          %swapped = shufflevector <2 x half> %pair, <2 x half> poison, <2 x i32> <i32 1, i32 0>
          ret <2 x half> %swapped
        }
        define i32 @mask_bits(<4 x i1> %mask) {
          %bits = bitcast <4 x i1> %mask to i4
          %wide = zext i4 %bits to i32
          ret i32 %wide
        }";
    let driver = r#"
        typedef short shorts __attribute__((vector_size(16)));
        typedef int ints __attribute__((vector_size(16)));
        shorts swapped(shorts);
        int mask_bits(ints);
        int main(void) {
            shorts pair = swapped((shorts){0x3c00, 0x4000});
            printf("%x %x %d", pair[0], pair[1], mask_bits((ints){3, 2, 0, -1}));
        }"#;
    expect_output(&X86_64, module, driver, "4000 3c00 9");
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs a cross gcc and qemu-user")]
fn aarch64_extends_a_boolean_to_a_byte() {
    let module = "
        declare void @show(i1)
        define i1 @is_odd(i32 %number) {
          %odd = trunc i32 %number to i1
          call void @show(i1 %odd)
          ret i1 %odd
        }";
    let driver = r#"
        void show(unsigned char flag) { printf("%d ", flag); }
        unsigned char is_odd(int);
        int main(void) { printf("%d", is_odd(6)); }"#;
    expect_output(&AARCH64, module, driver, "0 0");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn tail_calls_stay_jumps_when_their_results_are_rearranged() {
    for (ty, last) in [("{ i64, i64, i64, i64 }", "extractvalue $T %all, 3"), ("<2 x i1>", "bitcast $T %all to i2")] {
        let (value, scalar) = match ty.starts_with('{') {
            true => ("{ i64 0, i64 0, i64 0, i64 1 }", "i64"),
            false => ("<i1 1, i1 0>", "i2"),
        };
        let module = format!(
            "define tailcc $T @down(i32 %count) {{
             entry:
               %done = icmp eq i32 %count, 0
               br i1 %done, label %exit, label %again
             again:
               %less = sub i32 %count, 1
               %deeper = tail call tailcc $T @across(i32 %less)
               br label %exit
             exit:
               %result = phi $T [ {value}, %entry ], [ %deeper, %again ]
               ret $T %result
             }}
             define tailcc $T @across(i32 %count) {{
               %result = musttail call tailcc $T @down(i32 %count)
               ret $T %result
             }}
             define i1 @start() {{
               %all = call tailcc $T @down(i32 10000000)
               %last = {last}
               %is_right = icmp eq {scalar} %last, 1
               ret i1 %is_right
             }}"
        );
        let driver = r#"char start(void); int main(void) { printf("%d", start() & 1); }"#;
        expect_output(&X86_64, &module.replace("$T", ty), driver, "1");
    }
}

#[test]
fn symbols_of_the_vector_convention_are_marked() {
    let module = "
        declare aarch64_vector_pcs void @declared()
        define aarch64_vector_pcs void @defined() { ret void }
        @other_name = alias void (), ptr @defined
        define void @ordinary() {
          call aarch64_vector_pcs void @declared()
          ret void
        }";
    let bytes = object_of(&AARCH64, module);
    let object = ElfFile64::<Endianness>::parse(&*bytes).unwrap();
    let flags = |name: &str| object.symbol_by_name(name).unwrap().elf_symbol().st_other;
    assert_eq!(["declared", "defined", "other_name"].map(flags), [STO_AARCH64_VARIANT_PCS; 3]);
    assert_eq!(flags("ordinary"), SymbolOther(0));
    assert!(object.symbol_by_name("declared").unwrap().is_undefined());
    assert!(refusal(&X86_64, module).contains("aarch64_vector_pcs"));
}

#[test]
fn odd_vectors_that_the_processor_passes_in_wider_registers_are_refused() {
    let function = |ty: &str, attribute: &str| format!("define void @f({ty} %vector) {attribute} {{ ret void }}");
    let processor = r#""target-cpu"="knl""#;
    let message = "passing a 512-bit vector across an external call";
    for ty in ["<16 x i17>", "<8 x i33>"] {
        assert!(refusal(&X86_64, &function(ty, processor)).contains(message), "{ty}");
        object_of(&X86_64, &function(ty, &format!(r#"{processor} "target-features"="-avx""#)));
    }
    let preserving = function("i32", processor).replace("define", "define preserve_allcc");
    assert!(refusal(&X86_64, &preserving).contains("preserving the"));
    // These are in parts with any processor.
    for ty in ["<2 x i128>", "<9 x i64>"] {
        object_of(&X86_64, &function(ty, processor));
    }
}

#[test]
fn arm_refuses_a_vector_that_only_one_side_of_a_call_has_registers_for() {
    let module = r#"
        define internal void @callee($T %vector) { ret void }
        define void @caller($T %vector) "target-features"="+neon" {
          call void @callee($T %vector)
          ret void
        }"#;
    assert!(refusal(&ARM, &module.replace("$T", "<2 x i16>")).contains("target features pass it differently"));
    object_of(&ARM, &module.replace("$T", "<4 x i16>"));
}

#[test]
fn only_code_and_data_take_a_functions_address() {
    let function = r#"define internal fastcc void @wide(<16 x i17> %vector) "target-features"="+avx512f" {
        br label %exit
      exit:
        ret void
    }"#;
    for harmless in [
        "@block = global ptr blockaddress(@wide, %exit)",
        "; @wide is internal",
        r#"@text = constant [5 x i8] c"@wide""#,
        "!0 = !{!1}\n!1 = !DITemplateValueParameter(value: ptr @wide)",
    ] {
        object_of(&X86_64, &format!("{function}\n{harmless}\n"));
    }
    let taken = format!("{function}\n@text = constant [1 x i8] c\";\" @pointer = global ptr @wide");
    let spelled = format!(r#"{function} @pointer = global ptr @"\77ide""#);
    for escaping in [taken, spelled, function.replace("internal ", "")] {
        assert!(refusal(&X86_64, &escaping).contains("512-bit vector"), "{escaping}");
    }
}

#[test]
fn mips_keeps_to_the_registers_that_xray_preserves() {
    let module = |linkage: &str, convention: &str| {
        format!(
            r#"source_filename = "module"
               define {linkage} {convention} float @traced(i32 %unused, float %value) "function-instrument"="xray-always" {{
                 ret float %value
               }}
               define float @caller() {{
                 %value = call {convention} float @traced(i32 1, float 2.0)
                 ret float %value
               }}"#
        )
    };
    assert_eq!(object_of(&MIPS, &module("internal", "fastcc")), object_of(&MIPS, &module("internal", "ccc")));
    assert!(refusal(&MIPS, &module("", "fastcc")).contains("XRay in an external `fastcc` function"));
}
