//! Assembly that Clew writes, through other assemblers.

use crate::Project;
use crate::support::{LEVELS, Target, Workshop, on_each_target};

const PROGRAMS: [(&str, &str); 3] = [
    ("assembler.c", include_str!("inputs/assembler.c")),
    ("idioms.c", include_str!("inputs/idioms.c")),
    ("unwinding.cpp", include_str!("inputs/unwinding.cpp")),
];

on_each_target!(ignore = "needs clang, LLVM's tools, a cross g++ and qemu-user":
    assemblers_make_the_same_program, directives_and_jumps_out_of_statements_work);

fn assemblers_make_the_same_program(target: &Target) {
    let project = Project::with(&PROGRAMS);
    let triple = target.triple;
    for ((name, _), level) in PROGRAMS.into_iter().flat_map(|program| LEVELS.map(|level| (program, level))) {
        project.succeed(&format!("clang-22 --target={triple} {level} -w -g -fPIC -c -emit-llvm {name} -o main.bc"));
        project.succeed(&format!("clew compile {level} main.bc --emit asm -o main.s"));
        let outcome_of = |making: &str| {
            project.succeed(&format!("{making} -o main.o && {triple}-g++ main.o -latomic"));
            // Alone and at fixed addresses, so that the size of the unwind tables moves nothing.
            let alone = "--unresolved-symbols=ignore-all --noinhibit-exec -e 0 -Ttext=0x100000 -Tdata=0x800000";
            project.succeed(&format!(
                "ld.lld-22 {alone} -Tbss=0xc00000 --section-start=.rodata=0x400000 main.o -o placed"
            ));
            let dump = |file| project.succeed(&format!("llvm-dwarfdump-22 --debug-info --debug-line {file}"));
            let debug_information = [dump("main.o"), dump("placed")];
            (Workshop::new(target).run(&project.path("a.out"), b""), debug_information)
        };
        let (output, debug_information) = outcome_of(&format!("clew compile {level} main.bc"));
        let features = if target.architecture == "mips" { "-position-independent" } else { "" };
        for assembler in [format!("{triple}-as"), format!("llvm-mc-22 -triple={triple} -filetype=obj {features}")] {
            let (its_output, its_information) = outcome_of(&format!("{assembler} main.s"));
            assert!(its_output == output, "{name} at {level} by {assembler}");
            // The module's own assembly comes before the functions in the text, and after them in the object.
            if name == "assembler.c" {
                continue;
            }
            // The object's dump can differ by the symbol that a relocation names, and the program's by padding.
            let is_same = its_information.iter().zip(&debug_information).any(|(its, own)| its == own);
            assert!(is_same, "debug information of {name} at {level} by {assembler}");
        }
    }
}

fn directives_and_jumps_out_of_statements_work(target: &Target) {
    let project = Project::with(&PROGRAMS);
    for flags in ["-O0", "-O2 -g", "-O2 -ffunction-sections -save-temps", "-O2 -fno-integrated-as", "-O2 -flto"] {
        project.succeed(&format!("clew cc --target={} {flags} assembler.c", target.triple));
        let output = Workshop::new(target).run(&project.path("a.out"), b"");
        assert_eq!(String::from_utf8_lossy(&output), "1 4 9 16 a;b#c\n7 7 7 40 42\n-3 104 12 10 11\n", "{flags}");
    }
}
