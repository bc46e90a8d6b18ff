//! Objects go through each linker into each kind of output, and run.

use std::process::Command;

use crate::support::{LEVELS, Target, Workshop, X86_64, on_each_target, output_of};
use crate::{FRAMES, GLOBALS, strict_linking, text_of};

on_each_target!(
    globals_hold_their_values,
    the_system_linker_takes_objects,
    a_shared_object_binds_what_is_dso_local,
    a_signature_stands_before_its_function
);
on_each_target!(ignore = "needs clang-22, lld-22, a cross gcc and qemu-user": lld_takes_objects, an_associated_section_lives_with_its_global);
on_each_target!(ignore = "needs clang-22, llvm-dwarfdump-22 and a cross gcc":
    debug_information_locates_a_thread_local_variable
);

/// MIPS has no ifuncs.
fn globals(target: &Target) -> String {
    match target.architecture {
        "mips" => GLOBALS.replace("ifunc i32 (), ptr @choose", "alias i32 (), ptr @thirteen"),
        _ => GLOBALS.to_owned(),
    }
}

/// A second copy of the comdat in `GLOBALS`, which the linker must drop whole.
fn duplicate_comdat() -> String {
    let start = GLOBALS.find("define linkonce_odr").unwrap();
    format!("$shared = comdat any\n{}", &GLOBALS[start..GLOBALS.find("define i32 @main").unwrap()])
}

fn globals_hold_their_values(target: &Target) {
    let workshop = Workshop::new(target);
    let (globals, copy) =
        (workshop.write("globals.ll", globals(target)), workshop.write("copy.ll", duplicate_comdat()));
    for level in LEVELS {
        let program = workshop.link(&[&workshop.compile(&globals, &[level]), &workshop.compile(&copy, &[level])]);
        workshop.run(&program, b"");
    }
}

/// Links without a warning or a text relocation, and runs `main` wherever that ended up.
fn link_each_way(target: &Target, driver: &[&str]) {
    let workshop = Workshop::new(target);
    let link = || {
        let mut command = Command::new(driver[0]);
        command.args(&driver[1..]).arg(strict_linking(target));
        command
    };
    // clang made the second module for an x86-64 executable.
    for ir in [&*globals(target)].into_iter().chain((target.triple == X86_64.triple).then_some(FRAMES)) {
        let source = workshop.write("module.ll", ir);
        let (program, library) = (source.with_extension("out"), source.with_extension("so"));
        for (options, output) in
            [(&["--function-sections", "--data-sections"], "-pie"), (&["--relocation-model", "static"], "-no-pie")]
        {
            output_of(link().arg(output).arg(workshop.compile(&source, options)).arg("-o").arg(&program));
            workshop.run(&program, b"");
        }
        if ir != FRAMES {
            output_of(link().arg("-shared").arg(workshop.compile(&source, &[])).arg("-o").arg(&library));
            output_of(link().arg(&library).arg("-o").arg(&program));
            workshop.run(&program, b"");
        }
    }
}

fn the_system_linker_takes_objects(target: &Target) {
    link_each_way(target, &[&target.compiler()]);
}

fn lld_takes_objects(target: &Target) {
    link_each_way(target, &["clang-22", "-fuse-ld=lld", "-target", target.triple]);
}

/// The variable's location in DWARF is its offset in the linked program's thread-local block.
fn debug_information_locates_a_thread_local_variable(target: &Target) {
    let workshop = Workshop::new(target);
    let source = workshop.write("threads.c", "__thread int before = 1, wanted = 2;\nint main(void) {}\n");
    let mut clang = Command::new("clang-22");
    clang.args(["-g", "-S", "-emit-llvm", "-o-", "-target", target.triple]).arg(source);
    let program = workshop.link(&[&workshop.compile(&workshop.write("threads.ll", output_of(&mut clang)), &[])]);
    let entry = text_of(Command::new("llvm-dwarfdump-22").arg("--name=wanted").arg(program));
    // AArch64 has no relocation for it.
    let is_located = entry.contains(" 0x4, DW_OP_GNU_push_tls_address");
    assert_eq!(is_located, target.architecture != "aarch64", "{entry}");
}

/// The program defines the library's names again, which must not capture the library's own uses.
fn a_shared_object_binds_what_is_dso_local(target: &Target) {
    const LIBRARY: &str = r#"
        @number = dso_local global i32 100
        @other_name = dso_local alias i32, ptr @number
        @threaded = dso_local thread_local global i32 20
        @distance = constant i32 sub (i32 ptrtoint (ptr @number to i32), i32 ptrtoint (ptr @distance to i32))
        define dso_local i32 @three() noinline { ret i32 3 }
        define i32 @total() {
          %slot = alloca ptr
          store volatile ptr @three, ptr %slot
          %routine = load volatile ptr, ptr %slot
          %indirect = call i32 %routine()
          %direct = call i32 @three()
          %plain = load i32, ptr @number
          %aliased = load i32, ptr @other_name
          %own = load i32, ptr @threaded
          %calls = add i32 %indirect, %direct
          %loads = add i32 %plain, %aliased
          %both = add i32 %calls, %loads
          %sum = add i32 %both, %own
          ret i32 %sum
        }"#;
    let workshop = Workshop::new(target);
    // MIPS reaches everything through the GOT, so there the promise of `dso_local` must be true.
    let rivals =
        if target.architecture == "mips" { "" } else { "int number, other_name; int three(void) { return 0; }" };
    let main = format!("{rivals}\nint total(void);\nint main(void) {{ return total() != 226; }}\n");
    let (source, main) = (workshop.write("library.ll", LIBRARY), workshop.write("main.c", main));
    for level in LEVELS {
        let (object, library) = (workshop.compile(&source, &[level]), source.with_extension("so"));
        output_of(
            Command::new(target.compiler()).args(["-shared", &strict_linking(target), "-o"]).arg(&library).arg(object),
        );
        workshop.run(&workshop.link(&[&main, &library]), b"");
    }
}

fn a_signature_stands_before_its_function(target: &Target) {
    const SIGNED: &str = r#"
        define i32 @first() !func_sanitize !0 { ret i32 1 }
        define i32 @second() align 32 !func_sanitize !1 { ret i32 2 }
        !0 = !{i32 -1056584962, i32 11}
        !1 = !{i32 -1056584962, i32 22}"#;
    const READER: &str = r#"
        #include <stdio.h>
        int first(void), second(void);
        int main(void) {
            const unsigned *volatile one = (void *)first, *volatile two = (void *)second;
            printf("%x %u %u %d %d", one[-2], one[-1], two[-1], first() + second(), (int)((long)two % 32));
        }"#;
    let workshop = Workshop::new(target);
    let object = workshop.compile(&workshop.write("signed.ll", SIGNED), &[]);
    assert_eq!(workshop.run(&workshop.link(&[&workshop.write("main.c", READER), &object]), b""), b"c105cafe 11 22 3 0");
}

fn an_associated_section_lives_with_its_global(target: &Target) {
    const REGISTRY: &str = r#"
        @of_function = internal constant i32 1, section "ids", !associated !0
        @of_unused = internal constant i32 20, section "ids", !associated !1
        @of_used = internal constant i32 300, section "ids", !associated !2
        @unused = hidden global i32 5
        @used = hidden global i32 6
        define hidden ptr @get() { ret ptr @used }
        !0 = !{ptr @get}
        !1 = !{ptr @unused}
        !2 = !{ptr @used}"#;
    const WALKER: &str = r#"
        #include <stdio.h>
        extern const int __start_ids[], __stop_ids[];
        int *get(void);
        int main(void) {
            int sum = 0;
            for (const int *id = __start_ids; id != __stop_ids; id++) sum += *id;
            printf("%d %d", sum, *get());
        }"#;
    let workshop = Workshop::new(target);
    let object = workshop.compile(&workshop.write("registry.ll", REGISTRY), &["--data-sections"]);
    let (mut clang, program) = (Command::new("clang-22"), object.with_extension("out"));
    clang.args(["-fuse-ld=lld", "-target", target.triple, &strict_linking(target), "-o"]).arg(&program);
    output_of(clang.arg(workshop.write("main.c", WALKER)).arg(object));
    assert_eq!(workshop.run(&program, b""), b"301 6");
}
