//! Steps generated programs instruction by instruction, and compares every variable that a debugger shows with its
//! known value.
//!
//! [`generate`] writes each program twice. The *subject* has debug records, and is what Clew compiles. The *oracle*
//! prints each assignment instead, and is built by clang and run on the host. Both store a number to the volatile
//! global `tick` every few statements. No correct compiler moves an assignment across such a store, so wherever the
//! subject stops, a variable must be absent or have a value that it holds between the last tick and the next.

mod debuggers;
mod generate;
mod history;
mod program;
mod values;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use clew_benches::tools::{Result, Tools};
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
    /// Clew's levels.
    #[arg(long = "level", value_delimiter = ',', default_value = "0,2", value_parser = ["0", "2"])]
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
        let program = generate::program(seed);
        let folder = std::path::absolute(arguments.work.join(format!("oracle-{seed}")))?;
        let history = run_oracle(&program, &Tools { clew: &clew, target: "", folder: &folder })?;
        for target in &arguments.targets {
            for level in &arguments.levels {
                let folder = std::path::absolute(arguments.work.join(format!("stepper-{seed}-{target}-O{level}")))?;
                fs::create_dir_all(&folder)?;
                fs::write(folder.join("case.ll"), &program.subject)?;
                let tools = Tools { clew: &clew, target, folder: &folder };
                let has_lldb =
                    arguments.lldb.contains(target) && (debuggers::is_native(&tools) || !program.has_atomics);
                let options = format!("-O{level} {}", OPTIONS[seed as usize % OPTIONS.len()]);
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

fn run_oracle(program: &program::Program, tools: &Tools) -> Result<History> {
    fs::create_dir_all(tools.folder)?;
    fs::write(tools.folder.join("oracle.ll"), &program.oracle)?;
    tools.require("clang-22 -w oracle.ll -o oracle")?;
    let ending = tools.run(tools.folder.join("oracle"), "", TIME_LIMIT)?;
    if !ending.is_success() {
        return Err(format!("{}: {}", tools.folder.display(), ending.summary()).into());
    }
    fs::remove_dir_all(tools.folder)?;
    History::parse(ending.output(), &program.cells)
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
