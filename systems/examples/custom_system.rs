//! Two systems of a user's own. They erase and replace calls and know nothing of debug information, yet call-site
//! records and variable locations come out right.
//!
//! Run it with `cargo run -p clew-systems --example custom_system`.

use clew_systems::engine::bevy_ecs::prelude::{Commands, Entity, Query, Res};
use clew_systems::engine::generic::G_ABS;
use clew_systems::engine::{CallSiteInfo, Fault, Function, Instruction, SystemEntry, Type};
use clew_systems::{Compiler, Emit, Error, Names, Options, Source, Stage};

/// `int distance(int a, int b) { trace(a); int d = abs(a - b); show(d); return d; }`
const PROGRAM: &str = r#"
target triple = "x86_64-linux-gnu"

define i32 @distance(i32 %a, i32 %b) !dbg !2 {
  call void @trace(i32 %a), !dbg !5
  %difference = sub i32 %a, %b, !dbg !5
  %d = call i32 @abs(i32 %difference), !dbg !5
    #dbg_value(i32 %d, !3, !DIExpression(), !5)
  call void @show(i32 %d), !dbg !5
  ret i32 %d, !dbg !5
}

declare void @trace(i32)
declare i32 @abs(i32)
declare void @show(i32)

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "distance.c", directory: "")
!2 = distinct !DISubprogram(name: "distance", file: !1, unit: !0, flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition)
!3 = !DILocalVariable(name: "d", scope: !2, type: !4)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DILocation(line: 1, scope: !2)
"#;

/// A plain bevy system: it despawns the calls to `trace`.
fn strip_tracing(calls: Query<(Entity, &CallSiteInfo)>, names: Res<Names>, mut commands: Commands) {
    let Some(trace) = names.global("trace") else { return };
    for (call, _) in calls.iter().filter(|(_, info)| info.callee == Some(trace)) {
        commands.entity(call).despawn();
    }
}

/// A system that uses the edit API: it puts an instruction in the place of each call to `abs`.
fn expand_abs(function: &mut Function) -> Result<(), Fault> {
    let Some(abs) = Names::of(function).global("abs") else { return Ok(()) };
    let calls_abs = |&call: &Entity| function.call_site(call).is_some_and(|info| info.callee == Some(abs));
    for call in function.calls().filter(calls_abs).collect::<Vec<_>>() {
        // A call's inputs are its signature, its callee, and then the arguments.
        let old = function.instruction(call);
        let new = Instruction::new(G_ABS, old.results(), &[old.input(2)]).with_type(Type::I32);
        // The plain `replace` can't see that this is the same value, and would end the variable that names it.
        function.replace_equivalent(call, new);
    }
    Ok(())
}

/// The call sites and variable locations of the program, as RON.
fn report() -> Result<String, Error> {
    let mut options = Options::default();
    options.emit = Emit::Ron;
    options.verify = true;
    let mut compiler = Compiler::new(options);
    compiler.add_system(SystemEntry::new(Stage::Load, "strip_tracing", strip_tracing));
    compiler.add_system(SystemEntry::editing(Stage::Load, "expand_abs", expand_abs));
    let output = compiler.compile(&Source::new("distance.ll", PROGRAM))?;
    Ok(String::from_utf8_lossy(&output.bytes).into_owned())
}

fn main() -> Result<(), Error> {
    report().map(|text| print!("{text}"))
}

#[test]
fn only_the_remaining_call_has_a_record_and_the_variable_keeps_its_value() {
    let report: clew_systems::report::Report = ron::from_str(&report().unwrap()).unwrap();
    let ([call], [variable]) = (&report.functions[0].call_sites[..], &report.functions[0].variables[..]) else {
        panic!("{report:#?}");
    };
    assert_eq!((call.callee.as_deref(), &*call.arguments[0].register), (Some("show"), "edi"));
    assert_eq!(variable.name, "d");
    assert!(variable.locations.iter().any(|it| (it.start..it.end).contains(&(call.return_offset - 1))), "{variable:?}");
}
