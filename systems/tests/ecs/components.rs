//! A Bevy programmer's habits: components, queries, change filters, observers and commands.

use std::collections::HashSet;

use clew_systems::engine::bevy_ecs::{self, prelude::*};
use clew_systems::engine::generic::{G_ADD, G_SUB};
use clew_systems::engine::{CallSiteInfo, Code, Edit, Instruction, Placement, Position, SystemEntry};
use clew_systems::{Names, Stage};

use crate::*;

#[derive(Component, Clone)]
struct Tag;

fn tag_calls(calls: Query<Entity, With<CallSiteInfo>>, mut commands: Commands) {
    for call in &calls {
        commands.entity(call).insert(Tag);
    }
}

fn is_main(names: Res<Names>) -> bool {
    names.global("main") == Some(names.own_symbol())
}

fn turn_addition_to_subtraction(mut function: Edit) {
    let addition = function.all_instructions().find(|&entity| function.instruction(entity).opcode == G_ADD).unwrap();
    let mut subtraction = function.instruction(addition).clone();
    subtraction.opcode = G_SUB;
    function.replace(addition, subtraction);
}

#[test]
fn a_duplicate_has_the_components_of_its_original_to_the_end() {
    let duplicate_first = |mut function: Edit| {
        let call = function.calls().next().unwrap();
        function.duplicate(call, Position::After(call));
    };
    let count = |tagged: Query<(), (With<Tag>, With<CallSiteInfo>)>, log: Res<Log>| log.note(tagged.count());
    let mut compiler = compiler_with([
        SystemEntry::new(Stage::Load, "tag", tag_calls),
        SystemEntry::new(Stage::Load, "duplicate", duplicate_first).run_if(is_main),
        SystemEntry::new(Stage::Load, "count", count).run_if(is_main),
        SystemEntry::new(Stage::Collect, "count_again", count).run_if(is_main),
    ]);
    let log = Log::of(&mut compiler);
    assert_eq!(run(&[&compile(&compiler, PROGRAM).unwrap()], "", &[]), "1 1 7 ");
    assert_eq!(log.lines(), ["3", "3"]);
}

#[test]
fn added_and_changed_tell_exactly_what_the_stage_has_done() {
    #[derive(Resource, Clone, Default)]
    struct Snapshot(Vec<(Entity, Instruction)>);
    let remember = |all: Query<(Entity, &Instruction)>, mut snapshot: ResMut<Snapshot>| {
        snapshot.0 = all.iter().map(|(entity, instruction)| (entity, instruction.clone())).collect();
    };
    let compare = |all: Query<(Entity, Ref<Instruction>)>, snapshot: Res<Snapshot>, log: Res<Log>| {
        for (entity, instruction) in &all {
            let earlier = snapshot.0.iter().find(|(known, _)| *known == entity).map(|(_, earlier)| earlier);
            assert_eq!(instruction.is_added(), earlier.is_none());
            assert!(instruction.is_changed() || earlier == Some(&instruction));
        }
        let changed = all.iter().filter(|(_, instruction)| instruction.is_changed()).count();
        log.note(if changed == 0 { "none changed" } else { "some changed" });
    };
    let mut compiler = compiler_with([
        SystemEntry::new(Stage::Select, "remember", remember).before("select"),
        SystemEntry::new(Stage::Select, "compare", compare),
        SystemEntry::new(Stage::Erase, "compare", compare).run_if(is_main),
        SystemEntry::new(Stage::Fold, "remember", remember),
    ]);
    let log = Log::of(compiler.insert_resource(Snapshot::default()));
    compile_on_threads(&compiler, PROGRAM, 1);
    assert_eq!(log.sorted(), ["none changed", "some changed", "some changed"]);
}

#[test]
fn the_filters_single_out_one_edit() {
    let tell =
        |changed: Query<&Instruction, Changed<Instruction>>, added: Query<(), Added<Instruction>>, log: Res<Log>| {
            let are_subtractions: Vec<bool> = changed.iter().map(|instruction| instruction.opcode == G_SUB).collect();
            log.note(format!("{are_subtractions:?}, {} added", added.count()));
        };
    let mut compiler = compiler_with([
        SystemEntry::new(Stage::Lower, "subtract", turn_addition_to_subtraction).before("legalise").run_if(is_main),
        SystemEntry::new(Stage::Lower, "tell", tell).after("subtract").run_if(is_main),
    ]);
    let log = Log::of(&mut compiler);
    assert_eq!(run(&[&compile(&compiler, PROGRAM).unwrap()], "", &[]), "1 -5 ");
    assert_eq!(log.lines(), ["[true], 0 added"]);
}

#[test]
fn an_observer_sees_every_instruction_that_selection_rewrites() {
    #[derive(Resource, Clone, Default)]
    struct Seen(HashSet<Entity>);
    let forget = |mut seen: ResMut<Seen>| seen.0.clear();
    let check = |all: Query<(Entity, &Instruction)>, seen: Res<Seen>, log: Res<Log>| {
        for (entity, _) in all.iter().filter(|(_, instruction)| !instruction.opcode.is_generic()) {
            log.note(seen.0.contains(&entity));
        }
    };
    let mut compiler = compiler_with([
        SystemEntry::new(Stage::Select, "forget", forget).before("select"),
        SystemEntry::new(Stage::Select, "check", check),
    ]);
    compiler
        .add_observer(|insertion: On<Insert<Instruction>>, mut seen: ResMut<Seen>| _ = seen.0.insert(insertion.entity));
    let log = Log::of(compiler.insert_resource(Seen::default()));
    let observed = compile(&compiler, PROGRAM).unwrap();
    assert!(log.lines().len() >= 5 && log.lines().iter().all(|line| line == "true"), "{:?}", log.lines());
    assert_eq!(observed, compile(&compiler_with([]), PROGRAM).unwrap());
}

#[test]
fn queries_see_only_the_current_function() {
    let begin = |tagged: Query<(), With<Tag>>, placement: Res<Placement>| {
        assert_eq!((tagged.count(), placement.instructions.len()), (0, 0));
    };
    let count = |code: Code,
                 all: Query<(), With<Instruction>>,
                 calls: Query<(), With<CallSiteInfo>>,
                 names: Res<Names>,
                 log: Res<Log>| {
        assert_eq!(all.count(), code.all_instructions().count());
        log.note(format!("{} {}", names.symbol(&code, names.own_symbol()), calls.count()));
    };
    let mut compiler = compiler_with([
        SystemEntry::new(Stage::Load, "begin", begin),
        SystemEntry::new(Stage::Load, "tag", tag_calls),
        SystemEntry::new(Stage::Collect, "count", count),
    ]);
    let log = Log::of(&mut compiler);
    compile_on_threads(&compiler, &many_functions(40), 1);
    let mut expected: Vec<String> = (0..40).map(|n| format!("f{n} {}", n % 5)).collect();
    expected.sort();
    assert_eq!(log.sorted(), expected);
}

#[test]
fn a_command_can_despawn_a_call() {
    let despawn_first = |code: Code, mut commands: Commands| commands.entity(code.calls().next().unwrap()).despawn();
    for stage in [Stage::Load, Stage::Select, Stage::Allocate] {
        let compiler = compiler_with([SystemEntry::new(stage, "despawn", despawn_first).run_if(is_main)]);
        assert_eq!(run(&[&compile(&compiler, PROGRAM).unwrap()], "", &[]), "7 ", "{stage}");
    }
}

#[test]
fn an_observer_can_despawn_a_call() {
    let tag_first = |code: Code, mut commands: Commands| _ = commands.entity(code.calls().next().unwrap()).insert(Tag);
    let mut compiler = compiler_with([SystemEntry::new(Stage::Load, "tag", tag_first).run_if(is_main)]);
    compiler.add_observer(|addition: On<Add<Tag>>, mut commands: Commands| commands.entity(addition.entity).despawn());
    assert_eq!(run(&[&compile(&compiler, PROGRAM).unwrap()], "", &[]), "7 ");
}

#[test]
fn an_observer_that_despawns_a_needed_value_is_an_error() {
    let mut compiler =
        compiler_with([SystemEntry::new(Stage::Load, "subtract", turn_addition_to_subtraction).run_if(is_main)]);
    compiler.add_observer(|insertion: On<Insert<Instruction>>, all: Query<&Instruction>, mut commands: Commands| {
        if all.get(insertion.entity).is_ok_and(|instruction| instruction.opcode == G_SUB) {
            commands.entity(insertion.entity).despawn();
        }
    });
    assert_refused(&compiler, PROGRAM, "which nothing defines");
}
