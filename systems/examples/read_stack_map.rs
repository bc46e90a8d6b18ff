//! Compiles a function with a guard, and prints where a runtime would find the interpreter's state when it fails.
//!
//! Run it with `cargo run -p clew-systems --example read_stack_map`.

use clew_systems::inspect::Binary;
use clew_systems::inspect::stack_maps::Location;
use clew_systems::{Compiler, Error, Options, Source};

fn main() -> Result<(), Error> {
    deopt_values().map(|values| values.iter().for_each(|value| println!("{value}")))
}

fn deopt_values() -> Result<Vec<String>, Error> {
    let mut options = Options::default();
    options.target = Some("x86_64-linux-gnu".to_owned());
    let object =
        Compiler::new(options).compile(&Source::new("speculate.ll", include_str!("deoptimise/speculate.ll")))?;
    let binary = Binary::parse(&object.bytes)?;
    let describe = |location: &Location| match *location {
        Location::Constant { value } => format!("the constant {value}"),
        Location::Register { register, .. } => format!("in {}", binary.register_name(register)),
        Location::Address { register, offset } => format!("the address {}{offset:+}", binary.register_name(register)),
        Location::Memory { register, offset, bytes } => {
            format!("{bytes} bytes at {}{offset:+}", binary.register_name(register))
        }
    };
    let maps = binary.stack_maps()?;
    let records = maps.functions().iter().flat_map(|function| &function.records);
    Ok(records.filter_map(|record| record.as_statepoint()).flat_map(|state| state.deopt_values).map(describe).collect())
}

#[test]
fn the_next_instruction_is_a_constant_and_the_variables_are_in_the_frame() {
    let values = deopt_values().unwrap();
    let [next, left, product] = &values[..] else { panic!("{values:?}") };
    assert_eq!(next, "the constant 1");
    assert!(left != product && [left, product].iter().all(|it| it.contains(" bytes at rsp+")), "{values:?}");
}
