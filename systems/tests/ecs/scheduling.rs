//! Where and when a system runs, and what it is given.

use clew_systems::engine::bevy_ecs::{self, prelude::*};
use clew_systems::engine::{Code, Edit, EditInPlace, Fault, Instruction, SystemEntry};
use clew_systems::{Level, Names, Options, Stage};

use crate::*;

fn noting(stage: Stage, name: &'static str) -> SystemEntry {
    SystemEntry::new(stage, name, move |log: Res<Log>| log.note(name))
}

#[test]
fn a_system_runs_beside_the_neighbour_that_it_names() {
    let noting_form = |name: &'static str| {
        SystemEntry::new(Stage::Lower, name, move |code: Code, log: Res<Log>| {
            let call = code.calls().next().unwrap();
            log.note(format!("{name} sees {}", code.info(code.instruction(call).opcode).name));
        })
    };
    let mut compiler = compiler_with([
        noting(Stage::Lower, "last"),
        noting(Stage::Lower, "follower").after("early"),
        noting_form("late").after("apply_convention"),
        noting_form("early").before("apply_convention"),
    ]);
    let log = Log::of(&mut compiler);
    compile(&compiler, "declare void @g() define void @f() { call void @g() ret void }").unwrap();
    assert_eq!(log.lines(), ["early sees G_CALL", "follower", "late sees G_LOWERED_CALL", "last"]);
}

#[test]
fn a_place_that_there_is_not_is_an_error() {
    let system = || noting(Stage::Lower, "mine");
    assert_refused(&compiler_with([system().after("legalize")]), PROGRAM, "can't run beside `legalize`");
    assert_refused(&compiler_with([system().before("select")]), PROGRAM, "can't run beside `select`");
    let backwards = system().after("apply_convention").before("legalise");
    assert_refused(&compiler_with([backwards]), PROGRAM, "system `mine` must run after");
    let cycle = [system().after("yours"), noting(Stage::Lower, "yours").after("mine")];
    assert_refused(&compiler_with(cycle), PROGRAM, "can't run beside `yours`");
}

#[test]
fn run_conditions_choose_functions_and_levels() {
    let is_main = |names: Res<Names>| names.global("main") == Some(names.own_symbol());
    for (level, expected) in [(Level::O0, &["main"][..]), (Level::O2, &["main", "optimising", "optimising"])] {
        let mut options = Options::default();
        options.level = level;
        let systems =
            [noting(Stage::Fold, "main").run_if(is_main), noting(Stage::Fold, "optimising").when_optimising()];
        let mut compiler = configured(options, systems);
        let log = Log::of(&mut compiler);
        compile(&compiler, PROGRAM).unwrap();
        assert_eq!(log.sorted(), expected);
    }
}

#[test]
fn a_systems_refusal_is_placed_at_the_first_function() {
    let refuse = || -> Result<(), Fault> { Err(Fault::refusal("not today")) };
    let error = compile(&compiler_with([SystemEntry::fallible(Stage::Select, "refuse", refuse)]), PROGRAM).unwrap_err();
    assert_eq!(error.message(), "not today");
    assert_eq!(error.position().map(|(_, line, _)| line), Some(4));
}

#[test]
fn parameters_that_conflict_or_are_missing_are_errors() {
    let stage = Stage::Combine;
    for system in [
        SystemEntry::new(stage, "greedy", |_: Edit, _: Code| {}),
        SystemEntry::new(stage, "greedy", |_: Query<&Instruction>, _: EditInPlace| {}),
        SystemEntry::new(stage, "greedy", |_: EditInPlace, _: Query<&Instruction>| {}),
        SystemEntry::new(stage, "greedy", |_: Res<Log>| {}),
    ] {
        assert_refused(&compiler_with([system]), PROGRAM, "system `greedy`");
    }
}

#[test]
fn each_function_starts_with_a_new_clone_of_a_resource() {
    #[derive(Resource, Clone)]
    struct Visits(u32);
    let mut compiler = compiler_with([
        SystemEntry::new(Stage::Load, "visit", |mut visits: ResMut<Visits>| visits.0 += 1),
        SystemEntry::new(Stage::Collect, "tell", |visits: Res<Visits>, log: Res<Log>| log.note(visits.0)),
    ]);
    let log = Log::of(compiler.insert_resource(Visits(10)));
    compile_on_threads(&compiler, &many_functions(3), 1);
    assert_eq!(log.lines(), ["11", "11", "11"]);
}
