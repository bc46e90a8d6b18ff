//! `--cpu`, `--features`, and the features that opcodes and intrinsics need.

use clew_systems::engine::{Function, Instruction, Opcode, SystemEntry};
use clew_systems::{Compiler, Options, Source, Stage};

use crate::{Folder, assert_says, standard_output};

const X86_64: &str = "--target x86_64-linux-gnu";

/// Whether x86-64 exchanges 16 bytes with its own instruction, as it does with `cx16`, rather than through libatomic.
fn exchanges_natively(attributes: &str, options: &str) -> bool {
    let ir = format!(
        "define void @f(ptr %cell, i128 %old, i128 %new) {attributes} {{
          cmpxchg ptr %cell, i128 %old, i128 %new seq_cst seq_cst, align 16
          ret void
        }}"
    );
    let command = format!("compile in.ll {X86_64} --verify --emit mir {options}");
    let mir = standard_output(&Folder::with(&[("in.ll", &ir)]).clew(command.trim_end()).assert().success());
    let is_native = mir.contains("LCMPXCHG16B");
    assert_ne!(is_native, mir.contains("__atomic_compare_exchange"), "{mir}");
    is_native
}

#[test]
fn the_options_change_the_code() {
    assert!(!exchanges_natively("", ""));
    assert!(exchanges_natively("", "--cpu nehalem"));
    assert!(exchanges_natively("", "--features +cx16"));
    assert!(!exchanges_natively("", "--cpu nehalem --features=-cx16"));
}

#[test]
fn a_functions_own_processor_wins() {
    assert!(!exchanges_natively(r#""target-cpu"="x86-64""#, "--cpu nehalem"));
    assert!(exchanges_natively(r#""target-cpu"="nehalem""#, "--cpu x86-64"));
}

#[test]
fn the_options_features_come_after_the_functions() {
    assert!(!exchanges_natively(r#""target-features"="+cx16""#, "--features=-cx16"));
    assert!(exchanges_natively(r#""target-features"="-cx16""#, "--features +cx16"));
    assert!(exchanges_natively(r#""target-features"="+cx16""#, "--features +aes"));
}

#[test]
fn an_unknown_name_is_an_error() {
    let folder = Folder::with(&[("in.ll", "define void @f() {\n  ret void\n}")]);
    for (option, phrase) in [
        ("--cpu abacus", "the processor `abacus`"),
        ("--cpu cortex-a53", "the processor `cortex-a53`"),
        ("--features +cx16,+beads", "the target feature `+beads`"),
        ("--features +neon", "the target feature `+neon`"),
        ("--features=-beads", "the target feature `-beads`"),
    ] {
        assert_says(&folder.clew(&format!("compile in.ll {X86_64} {option}")).assert().code(1), &[phrase]);
    }
}

#[test]
fn results_on_the_x87_stack_need_it() {
    let ir = "define { double, double, double } @f(double %x) {
      %all = insertvalue { double, double, double } zeroinitializer, double %x, 2
      ret { double, double, double } %all
    }";
    let folder = Folder::with(&[("in.ll", ir)]);
    folder.clew(&format!("compile in.ll {X86_64} --verify")).assert().success();
    assert_says(
        &folder.clew(&format!("compile in.ll {X86_64} --features=-x87")).assert().code(1),
        &["in.ll:", "`-x87`"],
    );
}

const SHUFFLE: &str = "define <16 x i8> @f(<16 x i8> %bytes, <16 x i8> %places) {
  %shuffled = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %bytes, <16 x i8> %places)
  ret <16 x i8> %shuffled
}";

#[test]
fn an_intrinsic_selects_its_opcode_though_the_function_lacks_the_feature() {
    let folder = Folder::with(&[("in.ll", SHUFFLE)]);
    folder.clew(&format!("compile in.ll {X86_64} --verify -o whole.o")).assert().success();
    for (stage, instruction) in [("load", "intrinsic(@llvm.x86.ssse3.pshuf.b.128)"), ("select", "PSHUFBrr")] {
        folder.clew(&format!("compile in.ll {X86_64} --emit mir --stop-after {stage} -o in.mir")).assert().success();
        assert!(String::from_utf8_lossy(&folder.read("in.mir")).contains(instruction), "after {stage}");
        folder.clew(&format!("compile in.mir {X86_64} --verify -o resumed.o")).assert().success();
        assert!(folder.read("resumed.o") == folder.read("whole.o"), "after {stage}");
    }
}

#[test]
fn mir_must_name_an_intrinsic_and_give_it_its_operands() {
    let command = format!("compile in.ll {X86_64} --emit mir --stop-after load");
    let mir = standard_output(&Folder::with(&[("in.ll", SHUFFLE)]).clew(&command).assert().success());
    for (name, phrase) in [("llvm.x86.beads", "one of the target's intrinsics"), ("llvm.x86.rdtsc", "these operands")] {
        let changed = mir.replace("intrinsic(@llvm.x86.ssse3.pshuf.b.128)", &format!("intrinsic(@{name})"));
        let outcome = Folder::with(&[("in.mir", &changed)]).clew(&format!("compile in.mir {X86_64}")).assert().code(1);
        assert_says(&outcome, &["in.mir:", phrase]);
    }
}

#[test]
fn the_verifier_refuses_an_opcode_whose_feature_the_function_lacks() {
    let compile = |features: Option<&str>| {
        let mut options = Options::default();
        options.target = Some("x86_64-linux-gnu".into());
        options.features = features.map(str::to_owned);
        let mut compiler = Compiler::new(options);
        let system = SystemEntry::editing(Stage::Select, "shuffle", |function| {
            shuffle_instead_of_adding(function);
            Ok(())
        });
        compiler.add_system(system);
        let ir =
            "define <16 x i8> @f(<16 x i8> %a, <16 x i8> %b) {\n  %c = add <16 x i8> %a, %b\n  ret <16 x i8> %c\n}";
        compiler.compile(&Source::new("in.ll", ir)).map(drop)
    };
    let error = compile(None).unwrap_err();
    assert!(error.message().contains("PSHUFBrr needs the target feature `ssse3`"), "{error}");
    compile(Some("+sse4.1")).unwrap();
}

fn shuffle_instead_of_adding(function: &mut Function) {
    let named =
        |name| (Opcode::FIRST_OF_TARGET..).map(Opcode).find(|&opcode| function.info(opcode).name == name).unwrap();
    let (add, shuffle) = (named("PADDBrr"), named("PSHUFBrr"));
    let entity = function.all_instructions().find(|&entity| function.instruction(entity).opcode == add).unwrap();
    let addition = function.instruction(entity);
    function.replace(entity, Instruction::new(shuffle, addition.results(), addition.inputs()));
}
