//! Outlined code: smaller, the same to run, and no obstacle to an unwinder.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection};

use crate::input;
use crate::support::{LEVELS, Target, Workshop, on_each_target};

const ROUNDS: u32 = 6;

on_each_target!(code_shrinks_and_unwinds, a_function_may_opt_out);

/// Every access to `%cell` is in a repeated sequence, but doesn't start it: ARM's unwinder takes a fault at a
/// function's first instruction for one in the function before.
fn repetitive(attributes: &str) -> String {
    let round = |round| {
        format!(
            "%z{round} = load volatile i32, ptr @other
             %a{round} = load volatile i32, ptr %cell
             %b{round} = mul i32 %a{round}, 7
             %c{round} = xor i32 %b{round}, 1000
             %d{round} = and i32 %c{round}, 4095
             store volatile i32 %d{round}, ptr %cell
             call void @note(i32 100, i32 200, i32 300)\n"
        )
    };
    let rounds: String = (0..ROUNDS).map(round).collect();
    format!(
        "@other = internal global i32 0
         declare void @note(i32, i32, i32)
         define i32 @walk(ptr %cell) uwtable {attributes} {{\n{rounds} %last = load i32, ptr %cell\n ret i32 %last\n}}"
    )
}

fn code_size(object: &Path) -> u64 {
    object::File::parse(&*fs::read(object).unwrap()).unwrap().section_by_name(".text").unwrap().size()
}

fn code_shrinks_and_unwinds(target: &Target) {
    let workshop = Workshop::new(target);
    let source = workshop.write("module.ll", repetitive(""));
    let result = (0..ROUNDS).fold(1, |cell, _| ((cell * 7) ^ 1000) & 4095);
    for level in LEVELS {
        let plain = code_size(&workshop.compile(&source, &[level]));
        let object = workshop.compile(&source, &[level, "--outline"]);
        assert!(code_size(&object) < plain * 3 / 4, "{level}: {} bytes, from {plain}", code_size(&object));
        let program = workshop.link(&[&object, &input("faults.c"), Path::new("-funwind-tables")]);
        let output = String::from_utf8(workshop.run(&program, b"")).unwrap();
        assert_eq!(output, format!("{result} {ROUNDS} body walk main"), "{level}");
    }
}

fn a_function_may_opt_out(target: &Target) {
    let workshop = Workshop::new(target);
    let source = workshop.write("module.ll", repetitive("nooutline"));
    let [plain, asked] = [&[][..], &["--outline"]].map(|options| fs::read(workshop.compile(&source, options)).unwrap());
    assert!(plain == asked);
}
