//! A VM for a small dynamic language: an interpreter, a compiler that speculates on integers, deoptimisation, and a
//! moving collector. docs/vm.md walks through it.
//!
//! `cargo run -p clew-systems --example vm [FILE [FIRST SECOND]]` runs the first function of a file.

mod compiler;
mod heap;
mod runtime;
mod syntax;

use std::error::Error;

const SUMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/vm/sums.txt");

fn run(file: &str, text: &str, arguments: [i32; 2]) -> Result<(f64, runtime::Events), Box<dyn Error>> {
    Ok(runtime::run(file, syntax::parse(text)?, arguments)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args().skip(1);
    let file = words.next().unwrap_or(SUMS.into());
    let [first, second] = [5000, 1000].map(|default| words.next().map_or(Ok(default), |word| word.parse()));
    let (result, events) = run(&file, &std::fs::read_to_string(&file)?, [first?, second?])?;
    println!("{result}\n{events:?}");
    Ok(())
}

#[test]
fn an_overflow_in_the_middle_of_a_compiled_loop_goes_on_in_the_interpreter() {
    let (result, events) = run("sums.txt", include_str!("sums.txt"), [4400, 1000]).unwrap();
    assert_eq!(result, 4400.0 * 500_500.0);
    assert_eq!(events.deoptimisations, [("sum".to_owned(), 27)]);
    // `sum` is compiled for integers, and again once its total has been a float.
    assert_eq!(events.compilations, 2);
}

#[test]
fn objects_move_while_compiled_code_points_to_them() {
    let main = "function main rounds length
        while rounds
          list = call numbers length
          total = call sum list total
          rounds = rounds - 1
        end
        return total
      end";
    let (result, events) = run("moves.txt", &format!("{main}\n{}", include_str!("sums.txt")), [50, 300]).unwrap();
    assert_eq!(result, 50.0 * 45_150.0);
    assert!(events.collections_under_compiled_code >= 10, "{events:?}");
    assert_eq!(events.deoptimisations, []);
}

#[test]
#[should_panic = "this is no pair"]
fn a_panic_unwinds_through_compiled_code() {
    let text = "function main rounds
        list = pair 1 nil
        while rounds
          item = call first list
          rounds = rounds - 1
        end
        item = call first 7
      end
      function first list
        item = head list
        return item
      end";
    run("panics.txt", text, [200, 0]).unwrap();
}
