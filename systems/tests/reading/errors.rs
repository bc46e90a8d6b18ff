//! Bad and unsupported input gets the right message at the right place.

use crate::load;

/// Marks the place of the error in an input.
const MARK: char = '»';

/// Checks each case of a table: a line `--- message`, then the input.
fn check_table(table: &str, wrap: impl Fn(&str) -> String) {
    let cases = table.split("--- ").skip(1).map(|case| case.split_once('\n').expect("a case has an input"));
    let failures: Vec<_> = cases.filter_map(|(message, input)| check(&wrap(input), message).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn check(marked: &str, message: &str) -> Result<(), String> {
    let (before, _) = marked.split_once(MARK).expect("a case has a mark");
    let place = ("input.ll", before.split('\n').count(), before.chars().rev().take_while(|&it| it != '\n').count() + 1);
    match load(marked.replace(MARK, "")) {
        Err(error) if !error.is_internal() && error.message().contains(message) && error.position() == Some(place) => {
            Ok(())
        }
        outcome => {
            Err(format!("wanted {place:?} {message}\n   got {:?}", outcome.err().map(|error| error.to_string())))
        }
    }
}

#[test]
fn bad_modules() {
    check_table(include_str!("inputs/bad-modules.txt"), str::to_owned);
}

#[test]
fn bad_bodies() {
    check_table(include_str!("inputs/bad-bodies.txt"), |body| {
        format!("declare void @g(i32)\n!0 = !{{}}\ndefine i32 @f(i32 %n, ptr %p, i1 %c) {{\nentry:\n{body}}}\n")
    });
}

#[test]
fn binary_files_get_advice() {
    for (bytes, advice) in [(&b"BC\xc0\xde\x35\x14"[..], "llvm-dis"), (b"\x7fELF\x02\x01", "-emit-llvm")] {
        assert!(load(bytes).unwrap_err().message().contains(advice));
    }
}

#[test]
fn bare_carriage_returns_are_not_read_as_one_long_comment() {
    for text in ["; a comment\rdeclare void @f()\r", "--- |\r  declare void @f()\r...\r"] {
        assert!(load(text).unwrap_err().message().contains("carriage return"));
    }
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    let nest = |opening: &str, core: &str, closing: &str| opening.repeat(100_000) + core + &closing.repeat(100_000);
    let chain: String = (0..100_000).map(|index| format!("%t{index} = type {{ %t{} }}\n", index + 1)).collect();
    for input in [
        format!("@g = external global {}", nest("[1 x ", "i8", "]")),
        format!("@g = external global {}", nest("void (", "i8", ")*")),
        format!("@g = global i64 {}", nest("add (i64 1, i64 ", "0", ")")),
        format!("!0 = {}", nest("!{", "", "}")),
        chain + "%t100000 = type {}",
    ] {
        let error = load(input).unwrap_err();
        assert!(error.message().contains("200 deep"), "{error}");
    }
}

#[test]
fn the_first_error_is_reported_however_metadata_is_divided() {
    let node = |number| match number {
        30_000 | 50_000 => format!("!{number} = !{{i32 1 i32}}}}\n"),
        _ => format!("!{number} = !{{!\"a string that pads the line\"}}\n"),
    };
    let error = load((0..60_000).map(node).collect::<String>()).unwrap_err();
    assert_eq!(error.position().map(|(_, line, _)| line), Some(30_001));
}
