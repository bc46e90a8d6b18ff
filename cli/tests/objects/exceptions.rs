//! C++ exceptions pass through Clew's frames, and are caught in them.

use std::process::Command;

use crate::support::{LEVELS, Target, Workshop, on_each_target, output_of};
use crate::{input, strict_linking};

on_each_target!(ignore = "needs clang-22, lld-22, libstdc++ and qemu-user": exceptions_go_where_they_do_with_clang);

fn exceptions_go_where_they_do_with_clang(target: &Target) {
    let workshop = Workshop::new(target);
    let (source, ir, program) = (input("exceptions.cpp"), workshop.write("module.ll", ""), workshop.write("run", ""));
    let clang = || {
        let mut clang = Command::new("clang++-22");
        clang.args(["-std=c++14", "-w", "-target", target.triple]);
        clang
    };
    output_of(clang().arg(&source).arg("-o").arg(&program));
    let expected = String::from_utf8(workshop.run(&program, b"")).unwrap();
    assert!(expected.contains("unexpected") && expected.ends_with("terminated\n"), "{expected}");
    for (ir_level, linker) in LEVELS.into_iter().zip(["-fuse-ld=lld", "-fuse-ld=bfd"]) {
        output_of(clang().args(["-g", "-S", "-emit-llvm", ir_level]).arg(&source).arg("-o").arg(&ir));
        for options in [&["-O0"][..], &["-O2"], &["-O2", "--function-sections", "--outline"]] {
            let object = workshop.compile(&ir, options);
            output_of(clang().args([linker, &strict_linking(target)]).arg(object).arg("-o").arg(&program));
            assert_eq!(String::from_utf8_lossy(&workshop.run(&program, b"")), expected, "{ir_level} {options:?}");
        }
    }
}
