//! Inserting a call to a symbol that the module doesn't have.

use clew_systems::engine::bevy_ecs::prelude::Res;
use clew_systems::engine::generic::G_ADD;
use clew_systems::engine::{Edit, Operand, Signature, SystemEntry, Type};
use clew_systems::{Names, Stage};

use crate::*;

const HOOKS: &str = r#"
#include <stdio.h>
void hook(long number) { printf("hook(%ld) ", number); }
int twice(int number) { return 2 * number; }
"#;

fn hook_first_call(mut function: Edit, names: Res<Names>) {
    let hook = Operand::symbol(names.declare(&mut function, "hook"));
    let call = function.calls().next().unwrap();
    function.before(call).call(hook, &Signature::new(&[names.pointer_type()], &[]), &[42.into()]);
}

#[test]
fn an_inserted_call_takes_values_and_gives_one_and_has_a_record() {
    let double_sum = |mut function: Edit, names: Res<Names>| {
        let Some(sum) = function.all_instructions().find(|&entity| function.instruction(entity).opcode == G_ADD) else {
            return;
        };
        let twice = Operand::symbol(names.declare(&mut function, "twice"));
        let addend = function.instruction(sum).input(0);
        let call = function.before(sum).call(twice, &Signature::new(&[Type::I32], &[Type::I32]), &[addend]);
        let doubled = function.instruction(call).result(0);
        function.set_input(sum, 0, doubled);
    };
    let compiler = compiler_with([SystemEntry::new(Stage::Load, "double_sum", double_sum)]);
    assert_eq!(run(&[&compile(&compiler, PROGRAM).unwrap()], HOOKS, &[]), "1 8 ");
    let report = compiler.open(&source(PROGRAM), Some("main")).unwrap().report().unwrap();
    let callees: Vec<_> = report.call_sites.iter().map(|site| site.callee.as_deref().unwrap()).collect();
    assert_eq!(callees, ["show", "twice", "show"]);
}

#[test]
fn a_call_that_is_inserted_too_late_is_an_error_and_never_wrong_code() {
    let plain = compiler_with([]).open(&source(PROGRAM), None).unwrap();
    let mut is_too_late = false;
    for neighbour in plain.systems() {
        // A system can stand only beside one of its own stage, so exactly one of these has a place.
        let mut outcomes = Stage::ALL.into_iter().map(|stage| {
            let system = SystemEntry::new(stage, "hook", hook_first_call).after(neighbour.to_owned());
            compile(&compiler_with([system]), PROGRAM)
        });
        let has_place =
            |outcome: &Result<_, Error>| !outcome.as_ref().is_err_and(|error| error.message().contains("beside"));
        let outcome = outcomes.find(has_place).unwrap();
        is_too_late |= neighbour == "apply_convention";
        match outcome {
            Ok(_) if is_too_late => panic!("a call was accepted after `{neighbour}`"),
            Ok(object) => assert_eq!(run(&[&object], HOOKS, &[]), "hook(42) hook(42) 1 hook(42) 7 ", "{neighbour}"),
            Err(error) => assert!(is_too_late, "after `{neighbour}`: {}", error.message()),
        }
    }
    assert!(is_too_late);
}

#[test]
fn a_symbol_that_an_object_cannot_name_is_an_error() {
    for name in ["", "two\0parts"] {
        let declare = move |mut function: Edit| _ = function.declare_symbol(name);
        assert_refused(&compiler_with([SystemEntry::new(Stage::Load, "declare", declare)]), PROGRAM, "zero byte");
    }
}
