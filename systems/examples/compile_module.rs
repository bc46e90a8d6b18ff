//! Compiles one file of IR to an object, for AArch64 whatever the host.
//!
//! Run it with `cargo run -p clew-systems --example compile_module -- IN.ll OUT.o`.

use std::error::Error;

use clew_systems::{Compiler, Options, Source};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &arguments[..] else { return Err("usage: compile_module IN.ll OUT.o".into()) };
    let object = compile(&Source::read(input)?).map_err(|error| error.to_string())?;
    Ok(std::fs::write(output, object)?)
}

fn compile(source: &Source) -> Result<Vec<u8>, clew_systems::Error> {
    let mut options = Options::default();
    options.target = Some("aarch64-linux-gnu".to_owned());
    options.function_sections = true;
    Ok(Compiler::new(options).compile(source)?.bytes)
}

#[test]
fn the_object_is_for_the_target_and_has_a_section_for_the_function() {
    use object::Object;

    let bytes = compile(&Source::new("one.ll", "define i32 @one() { ret i32 1 }")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    assert_eq!(file.architecture(), object::Architecture::Aarch64);
    assert!(file.section_by_name(".text.one").is_some());
}
