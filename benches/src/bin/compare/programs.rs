//! Clew beside llc, and `clew cc` beside clang, on the same programs.

use std::path::Path;
use std::process::Command;

use crate::build::{Target, clew};
use crate::corpus::{PROGRAMS, Program};
use crate::measure::{geometric_mean, median_round, output};
use crate::running::{Counter, require_same_output, time};
use crate::{Arguments, Result};

/// A measure, with the two figures whose quotient it is.
type Cell = (String, [f64; 2]);

pub fn compare_back_ends(arguments: &Arguments) -> Result<()> {
    print_table(|program| {
        let mut cells = Vec::new();
        for level in ["-O0", "-O2"] {
            let modules = program.modules(&arguments.work, Target::X86_64, level)?;
            let ([ours, theirs], executables) = Target::X86_64.build(arguments, level, &modules)?;
            cells.push((format!("llc's time over Clew's at {level}, s"), [theirs.seconds, ours.seconds]));
            cells.push((format!("Peak memory at {level}, MiB"), [ours.mebibytes, theirs.mebibytes]));
            if level == "-O0" {
                require_same_output(&executables, &[])?;
            } else {
                cells.push(("Run time, s".to_owned(), time(arguments, &executables, &[])?));
                let [ours, theirs] = [contents(&executables[0])?, contents(&executables[1])?];
                cells
                    .extend(ours.into_iter().zip(theirs).map(|(ours, theirs)| (ours.0.to_owned(), [ours.1, theirs.1])));
                let commands = |module| ["-j1", "-j2"].map(|threads| clew(arguments, threads, level, module));
                let seconds = total_seconds(arguments, modules.iter().map(|module| commands(module)))?;
                cells.push(("Clew's time on one thread over two, s".to_owned(), seconds));
            }
        }
        Ok(cells)
    })
}

pub fn compare_instruction_counts(arguments: &Arguments) -> Result<()> {
    let counter = Counter::new(arguments)?;
    let untimed = Arguments { rounds: 1, ..arguments.clone() };
    print_table(|program| {
        let modules = program.modules(&arguments.work, Target::AARCH64, "-O2")?;
        let (_, executables) = Target::AARCH64.build(&untimed, "-O2", &modules)?;
        Ok(vec![("AArch64 instructions run, millions".to_owned(), counter.count(&executables, &[])?)])
    })
}

pub fn compare_drivers(arguments: &Arguments) -> Result<()> {
    let cell = |program: &Program, level: &str| {
        let (files, flags) = program.sources(&arguments.work, level)?;
        let commands = |file| {
            let mut commands = [Command::new(&arguments.clew), Command::new("clang-22")];
            commands[0].arg("cc").env("CLEW_CLANG", "clang-22");
            for command in &mut commands {
                command.args(&flags).arg("-c").arg(file).arg("-o").arg(arguments.work.join("out.o"));
            }
            commands
        };
        Ok((format!("Source to object at {level} -g, s"), total_seconds(arguments, files.iter().map(commands))?))
    };
    print_table(|program| ["-O0", "-O2"].into_iter().map(|level| cell(program, level)).collect())
}

fn total_seconds(arguments: &Arguments, mut pairs: impl Iterator<Item = [Command; 2]>) -> Result<[f64; 2]> {
    pairs.try_fold([0.0; 2], |seconds, commands| {
        let costs = median_round(arguments.rounds, commands)?;
        Ok([0, 1].map(|side| seconds[side] + costs[side].seconds))
    })
}

/// How large and how well described an executable is.
fn contents(executable: &Path) -> Result<[(&'static str, f64); 4]> {
    let sizes = output(Command::new("llvm-size-22").arg("-A").arg(executable))?;
    let text =
        sizes.lines().find_map(|line| line.strip_prefix(".text ")?.split_whitespace().next()).ok_or("no .text")?;
    let statistics: serde_json::Value =
        serde_json::from_str(&output(Command::new("llvm-dwarfdump-22").arg("--statistics").arg(executable))?)?;
    let count = |name: &str| statistics[name].as_f64().ok_or_else(|| format!("llvm-dwarfdump gives no `{name}`"));
    let covered = count("sum_all_variables(#bytes in parent scope covered by DW_AT_location)")?;
    Ok([
        (".text, KiB", text.parse::<f64>()? / 1024.0),
        ("Call sites", count("#call site DIEs")?),
        ("Call-site parameters", count("#call site parameter DIEs")?),
        ("Scope bytes covered, %", 100.0 * covered / count("sum_all_variables(#bytes in parent scope)")?),
    ])
}

/// Prints a column for each program, and one for the geometric mean.
fn print_table(measure: impl Fn(&Program) -> Result<Vec<Cell>>) -> Result<()> {
    let columns = PROGRAMS.iter().map(measure).collect::<Result<Vec<_>>>()?;
    println!("\n| Measure | {} | Mean |", PROGRAMS.map(|program| program.name).join(" | "));
    println!("|---|{}", "--:|".repeat(PROGRAMS.len() + 1));
    for (row, (name, _)) in columns[0].iter().enumerate() {
        let pairs = columns.iter().map(|column| column[row].1);
        let cell = |[above, below]: [f64; 2]| {
            let decimals = if below < 1.0 { 3 } else { usize::from(below < 100.0) * 2 };
            format!("**{:.2}** ({above:.decimals$} / {below:.decimals$})", above / below)
        };
        let mean = geometric_mean(pairs.clone().map(|[above, below]| above / below));
        println!("| {name} | {} | **{mean:.2}** |", pairs.map(cell).collect::<Vec<_>>().join(" | "));
    }
    Ok(())
}
