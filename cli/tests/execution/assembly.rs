//! Inline assembly as rustc writes it, and vectors wider than a register. These need no clang.

use std::process::Command;

use crate::support::{AARCH64, ARM, LEVELS, Target, Workshop, X86_64};

const DRIVER: &str = "#include <stdio.h>\nlong f(long, long);\nint main(void) { printf(\"%ld\", f(1000, 7)); }";

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn x86_64_statements_get_their_operands() {
    let body = r#"
        %slot = alloca i64
        store i64 %b, ptr %slot
        %divided = call { i64, i64 } asm inteldialect "div qword ptr [${2:q}]", "=&{ax},=&{dx},r,0,1,~{memory}"(ptr %slot, i64 %a, i64 0)
        %quotient = extractvalue { i64, i64 } %divided, 0
        %remainder = extractvalue { i64, i64 } %divided, 1
        ; The same value is tied to two outputs, and read after both are written.
        %pair = call { i64, i64 } asm "shl $$4, $0; neg $1; add $4, $0", "=&r,=&r,0,1,r"(i64 %remainder, i64 %remainder, i64 %remainder)
        %first = extractvalue { i64, i64 } %pair, 0
        %second = extractvalue { i64, i64 } %pair, 1
        call void asm "$(add $1, $0$|sub $0, $1$)", "=*m|r,i|r,0|0"(ptr elementtype(i64) %slot, i64 %second, i64 %first)
        %stored = load i64, ptr %slot
        %scaled = mul i64 %quotient, 1000
        %r = add i64 %scaled, %stored"#;
    expect_result(&X86_64, body, "", 142_096);
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs a cross gcc and qemu-user")]
fn aarch64_statements_get_their_operands() {
    let body = r#"
        %pair = call { i64, i64 } asm "udiv $0, $2, $3\0Amsub $1, $0, $3, $2", "=&r,={x3},r,{x9},~{x19},~{v8}"(i64 %a, i64 %b)
        %quotient = extractvalue { i64, i64 } %pair, 0
        %remainder = extractvalue { i64, i64 } %pair, 1
        %r = call i64 asm "add $0, $0, $2, lsl #$3", "=r,0,r,i"(i64 %remainder, i64 %quotient, i32 4)"#;
    expect_result(&AARCH64, body, "", 142 * 16 + 6);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn an_indirect_output_is_as_wide_as_its_element_type() {
    let body = r#"
        %slot = alloca i64
        store i64 4294967296, ptr %slot
        call void asm "", "=*imr,0"(ptr elementtype(i32) %slot, i64 %b)
        %r = load i64, ptr %slot"#;
    expect_result(&X86_64, body, "", (1 << 32) + 7);
}

/// Old code counts on the two getting one register.
#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn a_blank_statement_passes_its_one_input_to_its_one_output() {
    expect_result(&X86_64, r##"%r = call i64 asm "#", "=l,l"(i64 %b)"##, "", 7);
}

const WIDE: &str = r#"
    define internal <4 x i64> @product(<4 x i64> %x, <4 x i64> %y) #0 {
      %z = mul <4 x i64> %x, %y
      ret <4 x i64> %z
    }"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn wide_vectors_cross_internal_calls() {
    let body = "
        %x = insertelement <4 x i64> <i64 1, i64 2, i64 3, i64 0>, i64 %a, i32 3
        %y = insertelement <4 x i64> <i64 0, i64 10, i64 100, i64 5>, i64 %b, i32 0
        %z = call <4 x i64> @product(<4 x i64> %x, <4 x i64> %y)
        %r = call i64 @llvm.vector.reduce.add.v4i64(<4 x i64> %z)";
    expect_result(&X86_64, body, &format!("{WIDE}\n@product.count = global i32 0"), 5327);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn a_wide_intrinsic_works_on_each_16_bytes() {
    let body = "
        %words = insertelement <8 x i64> <i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 0>, i64 %a, i32 7
        %bytes = bitcast <8 x i64> %words to <64 x i8>
        %distances = call <8 x i64> @llvm.x86.avx512.psad.bw.512(<64 x i8> %bytes, <64 x i8> splat (i8 1))
        %weighted = mul <8 x i64> %distances, <i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 1000>
        %r = call i64 @llvm.vector.reduce.add.v8i64(<8 x i64> %weighted)";
    // Each zero byte is 1 away, and 1000 is the bytes 232 and 3.
    let small: i64 = (1..=7).map(|word| word * (word - 1 + 7)).sum();
    expect_result(&X86_64, body, "", small + 1000 * (231 + 2 + 6));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn time_stamps_have_both_halves() {
    let body = "
        %first = call i64 @llvm.x86.rdtsc()
        %stamped = call { i64, i32 } @llvm.x86.rdtscp()
        %second = extractvalue { i64, i32 } %stamped, 0
        %high = lshr i64 %first, 32
        %later_high = lshr i64 %second, 32
        %has_high = icmp ne i64 %high, 0
        %is_later = icmp uge i64 %later_high, %high
        %both = and i1 %has_high, %is_later
        %r = zext i1 %both to i64";
    expect_result(&X86_64, body, "", 1);
}

#[test]
fn what_clew_lacks_is_named_with_its_line() {
    let many = format!(r#"call void asm sideeffect "nop", "{}"({})"#, ["r"; 16].join(","), ["i64 %a"; 16].join(", "));
    let cases = [
        (&X86_64, r#"call void asm sideeffect "nop; unheard", ""()"#, "the instruction `unheard`"),
        (&X86_64, r#"call void asm sideeffect "inc ${0:z}", "r"(i64 %a)"#, "the operand `${0:z}`"),
        (&X86_64, r#"call void asm sideeffect "inc $1", "r"(i64 %a)"#, "the operand `$1`"),
        (&X86_64, r#"call void asm sideeffect "nop", "i"(i64 %a)"#, "the constraint `i`"),
        (&X86_64, &many, "more registers than there are"),
        (&X86_64, "call void @llvm.x86.tilerelease.all()", "the intrinsic `llvm.x86.tilerelease.all`"),
        (&AARCH64, r#"call void asm sideeffect "nop", "@3Upl"(i64 %a)"#, "the constraint `@3Upl`"),
        (&AARCH64, "call void @llvm.aarch64.dmb(i32 16)", "`llvm.aarch64.dmb` with these operands"),
        (&AARCH64, "call <2 x i64> @llvm.aarch64.neon.smax.v2i64(<2 x i64> undef, <2 x i64> undef)", "these operands"),
        (&ARM, r#"call void asm sideeffect "vadd.i8 q0, q1, q2", ""()"#, "`vadd.i8"),
    ];
    for (target, statement, construct) in cases {
        let messages = refusal(target, &module(&format!("{statement}\n%r = add i64 %a, %b"), ""));
        assert!(messages.contains(construct) && messages.contains("module.ll:2:"), "{messages}");
    }
}

fn module(body: &str, rest: &str) -> String {
    let attributes = r#"attributes #0 = { "target-features"="+avx,+avx2" }"#;
    format!("define i64 @f(i64 %a, i64 %b) #0 {{\n{body}\nret i64 %r\n}}\n{rest}\n{attributes}")
}

fn expect_result(target: &Target, body: &str, rest: &str, expected: i64) {
    let workshop = Workshop::new(target);
    let (module, driver) = (workshop.write("module.ll", module(body, rest)), workshop.write("driver.c", DRIVER));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&module, &[level]), &driver]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, &[])), expected.to_string(), "at {level}");
    }
}

/// What Clew says of a module that it must refuse.
pub fn refusal(target: &Target, module: &str) -> String {
    let workshop = Workshop::new(target);
    let source = workshop.write("module.ll", module);
    let mut clew = Command::new(env!("CARGO_BIN_EXE_clew"));
    let output = clew
        .args(["compile", "--target", target.triple])
        .arg(&source)
        .arg("-o")
        .arg(source.with_extension("o"))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1), "{module}");
    String::from_utf8_lossy(&output.stderr).into_owned()
}
