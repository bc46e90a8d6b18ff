//! Steps generated programs instruction by instruction, and compares every variable that a debugger shows with its
//! known value.
//!
//! [`generate`] writes each program twice as IR, and [`source`] as C. The *subject* has debug records, and is what Clew compiles. The *oracle*
//! prints each assignment instead, and is built by clang and run on the host. Both store a number to the volatile
//! global `tick` every few statements. No correct compiler moves an assignment across such a store, so wherever the
//! subject stops, a variable must be absent or have a value that it holds between the last tick and the next.

mod debuggers;
mod generate;
mod history;
mod program;
mod source;
mod values;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use clew_benches::tools::{LEVELS, Result, Tools, flags_of_level};
use history::{History, Tally};

const TARGETS: &str = "x86_64-linux-gnu,aarch64-linux-gnu,arm-linux-gnueabihf,mipsel-linux-gnu";
/// Seeds take these in turn.
const OPTIONS: [&str; 3] = ["--outline", "--relocation-model=pic", "--relocation-model=static"];
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Tests Clew's debug information on generated programs. Needs clang-22, gdb and lldb-22, and for another machine its gcc,
/// gdb-multiarch and qemu-user. Exits with 1 if a debugger shows a wrong value.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 1)]
    first: u32,
    /// How many seeds to try.
    #[arg(long, default_value_t = 10)]
    count: u32,
    /// Try seeds for this long instead.
    #[arg(long, conflicts_with = "count")]
    minutes: Option<u32>,
    /// The targets, as their cross compilers are called.
    #[arg(long = "target", value_delimiter = ',', default_value = TARGETS)]
    targets: Vec<String>,
    /// What the programs are written in.
    #[arg(long, default_value = "ir")]
    language: Language,
    /// Clew's levels: 0 and 2, and 1 and g for its optimiser, as `clew cc` has them.
    #[arg(long = "level", value_delimiter = ',', default_value = "0,1,2,g", value_parser = LEVELS)]
    levels: Vec<String>,
    /// The targets on which lldb-22 steps too. It is slow through qemu, and can't step an atomic loop, so there it
    /// takes only the odd seeds, which have none. It can't drive qemu's MIPS.
    #[arg(long, value_delimiter = ',', default_value = "x86_64-linux-gnu")]
    lldb: Vec<String>,
    /// The clew command to test.
    #[arg(long, default_value = "target/release/clew")]
    clew: PathBuf,
    /// Where the files of each case that fails are kept.
    #[arg(long, default_value = "target/stepper")]
    work: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    /// As an optimiser leaves it.
    Ir,
    /// Through clang's front end alone, so that every variable starts in the frame.
    C,
}

/// A program in either language.
struct Case {
    /// The extension of both files.
    extension: &'static str,
    subject: String,
    oracle: String,
    cells: Vec<values::Type>,
    has_atomics: bool,
}

impl From<program::Program> for Case {
    fn from(program::Program { subject, oracle, cells, has_atomics, .. }: program::Program) -> Self {
        Self { extension: "ll", subject, oracle, cells, has_atomics }
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let clew = fs::canonicalize(&arguments.clew).map_err(|error| format!("{}: {error}", arguments.clew.display()))?;
    let (start, mut tally, mut passed, mut failed) = (Instant::now(), Tally::default(), 0, 0);
    for seed in arguments.first..=u32::MAX {
        let is_over = match arguments.minutes {
            Some(minutes) => start.elapsed().as_secs() >= 60 * u64::from(minutes),
            None => seed - arguments.first >= arguments.count,
        };
        if is_over {
            break;
        }
        for level in &arguments.levels {
            let case = match arguments.language {
                Language::Ir => Case::from(generate::program(seed)),
                Language::C => source::program(seed, matches!(&**level, "0" | "g")),
            };
            let folder = std::path::absolute(arguments.work.join(format!("oracle-{seed}")))?;
            let history = run_oracle(&case, &Tools { clew: &clew, target: "", folder: &folder })?;
            for target in &arguments.targets {
                let folder = std::path::absolute(arguments.work.join(format!("stepper-{seed}-{target}-O{level}")))?;
                let tools = Tools { clew: &clew, target, folder: &folder };
                write_subject(&case, &tools)?;
                let has_lldb = arguments.lldb.contains(target) && (debuggers::is_native(&tools) || !case.has_atomics);
                let options = format!("{} {}", flags_of_level(level), OPTIONS[seed as usize % OPTIONS.len()]);
                if let Some(fault) = find_fault(&options, has_lldb, &history, &tools, &mut tally)? {
                    println!("FAILED {} ({options}): {fault}", folder.display());
                    failed += 1;
                } else {
                    fs::remove_dir_all(&folder)?;
                    passed += 1;
                }
            }
        }
    }
    let Tally { stops, right, absent, wrong } = tally;
    println!("{stops} stops: {right} values right, {absent} absent, {wrong} wrong");
    println!("{passed} passed, {failed} failed");
    Ok(if failed == 0 && right > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Leaves it as `case.ll`.
fn write_subject(case: &Case, tools: &Tools) -> Result<()> {
    fs::create_dir_all(tools.folder)?;
    fs::write(tools.folder.join("case").with_extension(case.extension), &case.subject)?;
    if case.extension == "c" {
        let flags = "-w -g -O1 -Xclang -disable-llvm-passes -S -emit-llvm";
        tools.require(&format!("clang-22 --target={} {flags} case.c", tools.target))?;
    }
    Ok(())
}

fn run_oracle(case: &Case, tools: &Tools) -> Result<History> {
    fs::create_dir_all(tools.folder)?;
    fs::write(tools.folder.join("oracle").with_extension(case.extension), &case.oracle)?;
    tools.require(&format!("clang-22 -w oracle.{} -o oracle", case.extension))?;
    let ending = tools.run(tools.folder.join("oracle"), "", TIME_LIMIT)?;
    if !ending.is_success() {
        return Err(format!("{}: {}", tools.folder.display(), ending.summary()).into());
    }
    fs::remove_dir_all(tools.folder)?;
    History::parse(ending.output(), &case.cells)
}

/// Compiles the case in the folder, steps through it, and describes the first thing that is wrong.
fn find_fault(
    options: &str,
    has_lldb: bool,
    history: &History,
    tools: &Tools,
    tally: &mut Tally,
) -> Result<Option<String>> {
    let arguments = format!("compile --verify -j1 {options} --target {} case.ll -o case.o", tools.target);
    let compilation = tools.run(tools.clew, &arguments, TIME_LIMIT)?;
    if !compilation.is_success() {
        return Ok(Some(format!("clew: {}", compilation.summary())));
    }
    tools.require(&format!("{}-gcc -static case.o -o program", tools.target))?;
    let transcript = debuggers::step_in_gdb(tools)?;
    if let Some(fault) = history.check(&transcript, tally) {
        return Ok(Some(format!("gdb: {fault}")));
    }
    if has_lldb {
        let transcript = debuggers::step_in_lldb(tools, debuggers::step_count(&transcript)?)?;
        return Ok(history.check(&transcript, tally).map(|fault| format!("lldb: {fault}")));
    }
    Ok(None)
}
