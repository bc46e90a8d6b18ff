//! Objects go through each linker into each kind of output, and run.

use std::process::Command;

use crate::support::{LEVELS, Target, Workshop, X86_64, on_each_target, output_of};
use crate::{FRAMES, GLOBALS, strict_linking, text_of};

on_each_target!(globals_hold_their_values, the_system_linker_takes_objects);
on_each_target!(ignore = "needs clang-22, lld-22, a cross gcc and qemu-user": lld_takes_objects);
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
