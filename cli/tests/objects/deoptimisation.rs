//! Running programs read their own frames through their stack maps.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clew_systems::inspect::Binary;
use clew_systems::inspect::stack_maps::Location;

use crate::support::{AARCH64, LEVELS, Target, Workshop, X86_64, on_each_target, output_of};
use crate::{input, text_of};

const READER: &str = include_str!("../../../systems/examples/deoptimise/stack_maps.h");
const MOVED: &str = "100 100 4102\n7 7 50\n";
/// ARM's C compiler leaves them out otherwise.
const UNWIND_TABLES: &str = "-funwind-tables";
/// More than any target has registers.
const VALUE_COUNT: u64 = 60;

on_each_target!(every_deopt_value_is_recovered, a_collector_moves_objects);

/// Puts a C source beside the stack map reader.
fn runtime(workshop: &Workshop, name: &str) -> PathBuf {
    workshop.write("stack_maps.h", READER);
    workshop.write(name, fs::read(input(name)).unwrap())
}

fn every_deopt_value_is_recovered(target: &Target) {
    let workshop = Workshop::new(target);
    let runtime = runtime(&workshop, "recover.c");
    for (object, seed) in ["i64", "i64, i64 %x", "i64, align 64", "i64, i64 %x, align 64"].into_iter().zip(0..) {
        let (ir, expected) = generated_state(target, object, seed);
        let source = workshop.write("state.ll", ir);
        for options in LEVELS.into_iter().flat_map(|level| [vec![level], vec![level, "--deopt-in-registers"]]) {
            let program = workshop.link(&[&workshop.compile(&source, &options), &runtime, Path::new(UNWIND_TABLES)]);
            assert_eq!(String::from_utf8_lossy(&workshop.run(&program, b"")), expected, "{object} {options:?}");
        }
    }
}

/// A function whose two calls record the same values and pass some on the stack, and what the runtime must print.
fn generated_state(target: &Target, object: &str, seed: u64) -> (String, String) {
    let pointer_bits = if target.architecture.ends_with("64") { 64 } else { 32 };
    let mut body = format!("  %object = alloca {object}\n  store i64 77, ptr %object\n");
    let (mut state, mut line) = ("ptr %object, ptr @inputs".to_owned(), "77 1".to_owned());
    for index in 0..VALUE_COUNT {
        let bits = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        _ = writeln!(body, "  %w{index} = load i64, ptr getelementptr (i64, ptr @inputs, i64 {index})");
        let mut convert = |ty: &str, how: String, width: u32| {
            _ = writeln!(body, "  %v{index} = {how} to {ty}");
            (format!("{ty} %v{index}"), bits << (64 - width) >> (64 - width))
        };
        let (value, expected) = match (index * 7 + seed) % 15 {
            kind @ 0..5 => {
                let width = [1, 8, 16, 20, 32][kind as usize];
                convert(&format!("i{width}"), format!("trunc i64 %w{index}"), width)
            }
            5 => convert("ptr", format!("inttoptr i64 %w{index}"), pointer_bits),
            6 => convert("double", format!("bitcast i64 %w{index}"), 64),
            7 => {
                _ = writeln!(body, "  %v{index} = load float, ptr getelementptr (i64, ptr @inputs, i64 {index})");
                (format!("float %v{index}"), bits & 0xFFFF_FFFF)
            }
            8 => (format!("i64 {}", bits as i64), bits),
            9 => (format!("i32 {}", -(index as i64)), index.wrapping_neg()),
            10 => (format!("double {index}.5"), (index as f64 + 0.5).to_bits()),
            11 => convert("i40", format!("trunc i64 %w{index}"), 40),
            12 => convert("i128", format!("sext i64 %w{index}"), 64),
            13 => convert("<2 x i32>", format!("bitcast i64 %w{index}"), 64),
            _ => (format!("i64 %w{index}"), bits),
        };
        _ = write!(state, ", {value}");
        _ = write!(line, " {expected:x}");
    }
    let rest = format!("{}) [ \"deopt\"({state}) ]", ", i64 %w0".repeat(10));
    let ir = format!(
        "@inputs = external global [64 x i64]\ndeclare i64 @observe(i64, ...)\ndefine i64 @subject(i64 %x) {{\n{body}  \
         %y = call i64 (i64, ...) @observe(i64 %x{rest}\n  %z = tail call i64 (i64, ...) @observe(i64 %y{rest}\n  \
         ret i64 %z\n}}\n"
    );
    (ir, format!("{line}\n{line}\n"))
}

fn a_collector_moves_objects(target: &Target) {
    let workshop = Workshop::new(target);
    let (source, runtime) =
        (workshop.write("moving.ll", include_str!("inputs/moving.ll")), runtime(&workshop, "moving.c"));
    for level in LEVELS.into_iter().chain(["--optimise"]) {
        let program = workshop.link(&[&workshop.compile(&source, &[level]), &runtime, Path::new(UNWIND_TABLES)]);
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, b"")), MOVED, "{level}");
    }
}

/// The second copy of the comdat has other code, so its records must go when it does.
#[test]
#[ignore = "needs clang-22, lld-22 and llvm-readobj-22"]
fn maps_survive_each_linker() {
    let workshop = Workshop::new(&X86_64);
    let shared = include_str!("inputs/moving.ll").replace("define", "$sum = comdat any\ndefine linkonce_odr");
    let shared = shared.replace(" gc \"", " comdat gc \"");
    let objects = LEVELS.map(|level| workshop.compile(&workshop.write(&format!("sum{level}.ll"), &shared), &[level]));
    assert!(text_of(Command::new("llvm-readobj-22").arg("--stackmap").arg(&objects[0])).contains("Num Records: 2"));
    let (runtime, program) = (runtime(&workshop, "moving.c"), workshop.write("program", ""));
    for linker in ["-fuse-ld=bfd", "-fuse-ld=lld"] {
        let mut clang = Command::new("clang-22");
        clang.args([linker, "-pie", "-Wl,--fatal-warnings,-z,text,--gc-sections"]);
        output_of(clang.args(&objects).arg(&runtime).arg("-o").arg(&program));
        assert_eq!(String::from_utf8_lossy(&workshop.run(&program, b"")), MOVED, "{linker}");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs a cross gcc and qemu-user")]
fn patchpoints_on_x86_64() {
    let names = "ax dx cx bx si di bp sp 8 9 10 11 12 13 14 15".split(' ').zip(0..);
    let saves: String = names.map(|(name, number)| format!("mov %r{name}, registers+8*{number}(%rip);")).collect();
    patchpoints_name_their_registers(&X86_64, &saves);
}

#[test]
#[cfg_attr(not(target_arch = "aarch64"), ignore = "needs a cross gcc and qemu-user")]
fn patchpoints_on_aarch64() {
    let saves: String = (0..30).map(|number| format!("str x{number}, [x16, 8*{number}];")).collect();
    patchpoints_name_their_registers(&AARCH64, &format!("adrp x16, registers; add x16, x16, :lo12:registers; {saves}"));
}

/// `saves` is assembly that stores each general register in `registers`, by its DWARF number.
fn patchpoints_name_their_registers(target: &Target, saves: &str) {
    let ir = "
        declare void @spy()
        declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
        declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
        define i64 @f(i64 %a, i64 %b, ptr %address) {
          %kept = mul i64 %a, 1000
          call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 20, ptr @spy, i32 8,
            i64 %a, i64 %b, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 99)
          %negated = sub i64 0, %kept
          %again = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 2, i32 16,
            ptr inttoptr (i64 305397760 to ptr), i32 1, i64 %negated)
          ret i64 %again
        }";
    // The second patchpoint calls a fixed address, to which the program copies a function.
    let driver = format!(
        r#"#include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        long registers[32], f(long, long);
        __asm__(".text; .globl spy; spy: {saves} ret");
        static long negate(long number) {{ return -number; }}
        int main(void) {{
            char *page = mmap((void *)305397760, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            memcpy(page, negate, 64);
            mprotect(page, 4096, PROT_READ | PROT_EXEC);
            printf("%ld", f(11, 2));
            for (int number = 0; number < 32; number++) printf(" %ld", registers[number]);
        }}"#
    );
    let workshop = Workshop::new(target);
    let (source, driver) = (workshop.write("patch.ll", ir), workshop.write("driver.c", driver));
    for level in LEVELS {
        let object = workshop.compile(&source, &[level]);
        let printed = String::from_utf8(workshop.run(&workshop.link(&[&object, &driver]), b"")).unwrap();
        let numbers: Vec<i64> = printed.split(' ').map(|number| number.parse().unwrap()).collect();
        let (&result, registers) = numbers.split_first().unwrap();
        let bytes = fs::read(&object).unwrap();
        let maps = Binary::parse(&bytes).unwrap().stack_maps().unwrap();
        let record = &maps.functions()[0].records[0];
        let value = |location: &Location| match *location {
            Location::Register { register, .. } => registers[usize::from(register)],
            Location::Constant { value } => value,
            other => panic!("{other:?}"),
        };
        assert_eq!((result, record.locations.iter().map(value).collect()), (11_000, vec![11, 2, 3, 4, 5, 6, 7, 8, 99]));
        // The product may be made before the patchpoint or after it.
        let is_kept = |register: u16| matches!(registers.get(usize::from(register)), Some(11 | 11_000));
        assert!(record.live_outs.iter().any(|live| is_kept(live.register)), "{level}: {record:?} {registers:?}");
    }
}
