//! One module of generated IR functions, built by llc and by Clew. What it prints is the same on every target.

mod control;
mod memory;
mod scalars;
mod types;
mod vectors;
mod writer;

use std::cell::RefCell;
use std::fmt::Write;
use std::fs;
use std::time::Duration;

use clew_benches::tools::{Result, Tools};
use fastrand::Rng;
use types::Type;
use writer::Writer;

use crate::Verdict;

const FUNCTIONS: usize = 24;
/// How many sets of arguments each function is called with.
const CALLS: usize = 48;
const LIMIT: Duration = Duration::from_secs(60);

/// A build of the module by llc: its target, its level, and whether vectors are first split into their lanes.
type Witness = (&'static str, &'static str, bool);

/// llc miscompiles a few of these functions, above all those with odd vectors. So the first build here is the
/// reference, and the others settle a disagreement with it.
const WITNESSES: [Witness; 4] = [
    ("x86_64-linux-gnu", "-O0", true),
    ("aarch64-linux-gnu", "-O2", true),
    ("aarch64-linux-gnu", "-O2", false),
    ("x86_64-linux-gnu", "-O2", false),
];

thread_local! {
    /// The last seed, and what its reference build printed. All targets share that.
    static REFERENCE: RefCell<Option<(u32, Vec<String>)>> = const { RefCell::new(None) };
}

pub fn try_seed(seed: u32, levels: &[String], tools: &Tools) -> Result<Verdict> {
    fs::write(tools.folder.join("case.ll"), module(seed))?;
    let expected = match REFERENCE.take() {
        Some((known, lines)) if known == seed => lines,
        _ => lines_of_llc(WITNESSES[0], tools)?,
    };
    REFERENCE.set(Some((seed, expected.clone())));
    if expected.len() != FUNCTIONS {
        return Ok(Verdict::Skipped("llc crashes on it".into()));
    }
    for level in levels {
        let compiled = tools.clew("case.ll", level)?;
        let actual = if compiled.is_success() { tools.execute("case.o", LIMIT)? } else { compiled };
        let lines: Vec<&str> = actual.output().lines().collect();
        if !actual.is_success() || lines.len() != FUNCTIONS {
            return Ok(Verdict::Failed(format!("at -O{level}: {}", actual.summary())));
        }
        let mut disputed: Vec<&str> =
            lines.into_iter().filter(|line| !expected.iter().any(|own| own == line)).collect();
        for witness in &WITNESSES[1..] {
            if !disputed.is_empty() {
                let testimony = lines_of_llc(*witness, tools)?;
                disputed.retain(|line| !testimony.iter().any(|own| own == line));
            }
        }
        if !disputed.is_empty() {
            return Ok(Verdict::Failed(format!("at -O{level}, no build of llc's prints {}", disputed.join(", "))));
        }
    }
    Ok(Verdict::Passed)
}

/// What llc's build prints; nothing if llc crashes.
fn lines_of_llc((target, level, is_scalar): Witness, tools: &Tools) -> Result<Vec<String>> {
    let passes = if is_scalar { "scalarize-masked-mem-intrin,expand-reductions,scalarizer" } else { "verify" };
    tools.require(&format!("opt-22 -passes={passes} case.ll -o llc.bc"))?;
    let arguments = format!("{level} -mtriple={target} -relocation-model=pic -filetype=obj llc.bc -o llc.o");
    if !tools.run("llc-22", &arguments, LIMIT)?.is_success() {
        return Ok(Vec::new());
    }
    Ok(Tools { target, ..*tools }.execute("llc.o", LIMIT)?.output().lines().map(str::to_owned).collect())
}

/// A program that prints, for each function, its name and a hash of all that it computed.
fn module(seed: u32) -> String {
    let mut random = Rng::with_seed(seed.into());
    let mut text = String::from(SUPPORT);
    for index in 0..FUNCTIONS {
        text += &Writer::function(&format!("f{index}"), random.fork());
    }
    let argument = |_| format!("i64 {}", Type::integer(64).edge_value(&mut random));
    let arguments: Vec<String> = (0..3 * CALLS).map(argument).collect();
    _ = writeln!(text, "@arguments = internal constant [{} x i64] [{}]", 3 * CALLS, arguments.join(", "));
    text += "define i32 @main() {\n";
    for index in 0..FUNCTIONS {
        _ = writeln!(text, "  call void @exercise(ptr @f{index}, i32 {index}, i32 {CALLS})");
    }
    text + "  ret i32 0\n}\n"
}

const SUPPORT: &str = r#"
@hash = internal global i64 0, align 8
@memory = internal global [128 x i8] zeroinitializer, align 16
@format = private constant [13 x i8] c"f%d=%016llx\0A\00"
declare i32 @printf(ptr, ...)

define internal void @observe(i64 %value) noinline {
  %old = load i64, ptr @hash, align 8
  %sum = add i64 %old, %value
  %product = mul i64 %sum, 6364136223846793005
  %high = lshr i64 %product, 29
  %mixed = xor i64 %product, %high
  store i64 %mixed, ptr @hash, align 8
  ret void
}

define internal void @exercise(ptr %function, i32 %number, i32 %calls) noinline {
entry:
  store i64 1, ptr @hash, align 8
  store <16 x i64> splat (i64 -8531298374012398743), ptr @memory, align 16
  br label %next
next:
  %call = phi i32 [ 0, %entry ], [ %later, %next ]
  %row = getelementptr [3 x i64], ptr @arguments, i32 %call
  %all = load [3 x i64], ptr %row, align 8
  %a = extractvalue [3 x i64] %all, 0
  %b = extractvalue [3 x i64] %all, 1
  %c = extractvalue [3 x i64] %all, 2
  call void %function(i64 %a, i64 %b, i64 %c)
  %later = add i32 %call, 1
  %is_done = icmp eq i32 %later, %calls
  br i1 %is_done, label %done, label %next
done:
  %hash = load i64, ptr @hash, align 8
  call i32 (ptr, ...) @printf(ptr @format, i32 %number, i64 %hash)
  ret void
}
"#;
