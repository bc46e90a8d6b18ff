//! Atomic operations on 16 bytes, and which sizes are native. Native and locking accesses to one object don't exclude
//! each other, so Clew must call libatomic exactly where llc does.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64, on_each_target, output_of};

/// An operation, its type, a C type with the same bits, and what the old value `a` and the operand `b` make the new one.
const UPDATES: &[(&str, &str, &str, &str)] = &[
    ("xchg", "i128", "wide", "b"),
    ("add", "i128", "wide", "a + b"),
    ("sub", "i128", "wide", "a - b"),
    ("and", "i128", "wide", "a & b"),
    ("nand", "i128", "wide", "~(a & b)"),
    ("or", "i128", "wide", "a | b"),
    ("xor", "i128", "wide", "a ^ b"),
    ("max", "i128", "__int128", "a > b ? a : b"),
    ("min", "i128", "__int128", "a < b ? a : b"),
    ("umax", "i128", "wide", "a > b ? a : b"),
    ("umin", "i128", "wide", "a < b ? a : b"),
    ("uinc_wrap", "i128", "wide", "a >= b ? 0 : a + 1"),
    ("udec_wrap", "i128", "wide", "a == 0 || a > b ? b : a - 1"),
    ("usub_cond", "i128", "wide", "a >= b ? a - b : a"),
    ("usub_sat", "i128", "wide", "a >= b ? a - b : 0"),
    ("xchg", "fp128", "_Float128", "b"),
    ("fadd", "fp128", "_Float128", "a + b"),
    ("fsub", "fp128", "_Float128", "a - b"),
    ("fmax", "fp128", "_Float128", "a > b ? a : b"),
    ("fmin", "fp128", "_Float128", "a < b ? a : b"),
    ("fmaximum", "fp128", "_Float128", "a > b ? a : b"),
    ("fminimum", "fp128", "_Float128", "a < b ? a : b"),
    ("fadd", "<4 x float>", "floats", "a + b"),
    ("fsub", "<2 x double>", "doubles", "a - b"),
];

/// The last function has a base pointer, which on x86-64 is `cmpxchg16b`'s `rbx`.
const ACCESSES: &str = "
    define void @copy(ptr %to, ptr %from) #0 {
      %value = load atomic <2 x i64>, ptr %from seq_cst, align 16
      store atomic <2 x i64> %value, ptr %to release, align 16
      ret void
    }
    define i32 @replace(ptr %cell, i128 %expected, i128 %new) #0 {
      %outcome = cmpxchg ptr %cell, i128 %expected, i128 %new acq_rel monotonic, align 16
      %succeeded = extractvalue { i128, i1 } %outcome, 1
      %answer = zext i1 %succeeded to i32
      ret i32 %answer
    }
    define i32 @count(ptr %cell, i32 %size) #0 {
      %aligned = alloca i32, align 64
      %dynamic = alloca i8, i32 %size
      store volatile i8 0, ptr %dynamic
      store volatile i32 %size, ptr %aligned
      atomicrmw add ptr %cell, i128 18446744073709551615 seq_cst, align 16
      %kept = load volatile i32, ptr %aligned
      ret i32 %kept
    }
";

const DRIVER: &str = r#"
#include <pthread.h>
#include <stdio.h>
#include <string.h>
typedef unsigned __int128 wide;
typedef float floats __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));
#define WIDE(high, low) ((wide)(high) << 64 | (low))
// As floats of each kind, these are neither zero nor NaN.
static const wide samples[] = {
    WIDE(0x3fff400040000000, 0x4010000040400000), WIDE(0x3fff400040000000, 0xc010000040400001),
    WIDE(0xc000c000bf800000, 0x4010000040400000), WIDE(0x4001800041000000, 0xbff00000c0000000),
};
#define CHECK(function, type, update) for (int pair = 0; pair < 16; pair++) { \
    type function(type *, type), a, b, cell; \
    memcpy(&a, &samples[pair / 4], 16), memcpy(&b, &samples[pair % 4], 16), cell = a; \
    type old = function(&cell, b), new = update; \
    if (memcmp(&old, &a, 16) || memcmp(&cell, &new, 16)) printf("%s is wrong\n", #function); \
}
void copy(wide *, const wide *);
int replace(wide *, wide, wide), count(wide *, int);
static wide counter;
static void *add(void *unused) {
    for (int round = 0; round < 100000; round++)
        if (count(&counter, 9) != 9) puts("the frame is lost");
    return unused;
}
int main(void) {
    CHECKS
    wide cell = 0, source = samples[0];
    copy(&cell, IS_READ_ONLY ? &samples[0] : &source);
    if (cell != samples[0] || source != samples[0]) puts("copy is wrong");
    if (replace(&cell, samples[1], 5) || replace(&cell, samples[2], 5) || cell != samples[0]) puts("it replaces");
    if (!replace(&cell, samples[0], samples[3]) || cell != samples[3]) puts("it doesn't replace");
    pthread_t thread;
    pthread_create(&thread, 0, add, 0);
    add(0);
    pthread_join(thread, 0);
    puts(counter == 200000 * WIDE(0, -1ull) ? "done" : "an update is lost");
}"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn x86_64_updates_sixteen_bytes() {
    check_updates(&X86_64, r#""target-features"="+cx16""#, false);
    check_updates(&X86_64, r#""target-cpu"="x86-64-v3""#, true);
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs a cross gcc and qemu-user")]
fn aarch64_updates_sixteen_bytes() {
    check_updates(&AARCH64, "nounwind", false);
    check_updates(&AARCH64, r#""target-features"="+lse2""#, true);
}

/// `only_reads` says that a load doesn't write, and so works on constants.
fn check_updates(target: &Target, attribute: &str, only_reads: bool) {
    let (mut module, mut checks) = (format!("{ACCESSES}attributes #0 = {{ {attribute} }}\n"), String::new());
    for (index, (operation, ty, in_c, update)) in UPDATES.iter().enumerate() {
        let name = format!("{operation}_{index}");
        _ = writeln!(
            module,
            "define {ty} @{name}(ptr %cell, {ty} %operand) #0 {{
               %old = atomicrmw {operation} ptr %cell, {ty} %operand seq_cst, align 16
               ret {ty} %old
             }}"
        );
        _ = writeln!(checks, "CHECK({name}, {in_c}, {update})");
    }
    let workshop = Workshop::new(target);
    let driver = DRIVER.replace("CHECKS", &checks).replace("IS_READ_ONLY", &u8::from(only_reads).to_string());
    let (module, driver) = (workshop.write("module.ll", module), workshop.write("driver.c", driver));
    for level in LEVELS {
        let object = workshop.compile(&module, &[level, "--function-sections"]);
        assert_eq!(callers_of_libatomic(&object), BTreeSet::new(), "at {level} with {attribute}");
        let printed = workshop.run(&workshop.link(&[&object, &driver]), &[]);
        assert_eq!(String::from_utf8_lossy(&printed), "done\n", "at {level} with {attribute}");
    }
}

on_each_target!(ignore = "needs llc-22": libatomic_is_called_where_llc_calls_it);

fn libatomic_is_called_where_llc_calls_it(target: &Target) {
    let (triple, attributes): (_, &[&str]) = match target.architecture {
        "x86_64" => (
            target.triple,
            &["", r#""target-features"="+cx16""#, r#""target-cpu"="core2""#, r#""target-features"="+avx""#],
        ),
        "aarch64" => (target.triple, &["", r#""target-cpu"="neoverse-v1""#]),
        "arm" => ("armv7-unknown-linux-gnueabihf", &[""]),
        _ => (target.triple, &[r#""target-cpu"="mips32r2""#]),
    };
    let mut module = String::new();
    for (set, attribute) in attributes.iter().enumerate() {
        for bits in [8, 16, 32, 64, 128, 256] {
            for alignment in BTreeSet::from([1, (bits / 16).max(1), bits / 8]) {
                let accesses = [
                    ("load", "load atomic $T, ptr %cell acquire"),
                    ("store", "store atomic $T 1, ptr %cell release"),
                    ("exchange", "atomicrmw xchg ptr %cell, $T 1 seq_cst"),
                    ("add", "atomicrmw add ptr %cell, $T 1 monotonic"),
                    ("nand", "atomicrmw nand ptr %cell, $T 1 seq_cst"),
                    ("compare", "cmpxchg ptr %cell, $T 1, $T 2 seq_cst seq_cst"),
                ];
                for (name, access) in accesses {
                    let access = access.replace("$T", &format!("i{bits}"));
                    let name = format!("{name}_i{bits}_align{alignment}_set{set}");
                    let body = format!("{access}, align {alignment}\nret void");
                    _ = writeln!(module, "define void @{name}(ptr %cell) {attribute} {{\n{body}\n}}");
                }
            }
        }
    }
    let workshop = Workshop::new(target);
    let source = workshop.write("module.ll", module);
    let (mut llc, reference) = (Command::new("llc-22"), source.with_file_name("llc.o"));
    llc.args(["-mtriple", triple, "-function-sections", "-filetype=obj", "-o"]);
    output_of(llc.arg(&reference).arg(&source));
    let expected = callers_of_libatomic(&reference);
    assert!(expected.contains("load_i256_align32_set0") && !expected.contains("load_i32_align4_set0"));
    for level in LEVELS {
        let found = callers_of_libatomic(&workshop.compile(&source, &[level, "--function-sections"]));
        let differing: Vec<_> = found.symmetric_difference(&expected).collect();
        assert!(differing.is_empty(), "at {level}: {differing:?}");
    }
}

/// The functions, each in a section of its own, that name one of its routines.
fn callers_of_libatomic(path: &Path) -> BTreeSet<String> {
    let bytes = fs::read(path).unwrap();
    let object = object::File::parse(&*bytes).unwrap();
    let is_routine = |(_, relocation): (u64, object::Relocation)| match relocation.target() {
        RelocationTarget::Symbol(index) => {
            object.symbol_by_index(index).unwrap().name().unwrap().starts_with("__atomic_")
        }
        _ => false,
    };
    let callers = object.sections().filter(|section| section.relocations().any(is_routine));
    callers.map(|section| section.name().unwrap().trim_start_matches(".text.").to_owned()).collect()
}
