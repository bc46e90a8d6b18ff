//! Clew beside llc, and `clew cc` beside clang, on the same programs.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::corpus::{PROGRAMS, Program};
use crate::measure::{Cost, best_costs, output};
use crate::{Arguments, Result};

/// The run time of a program is noisier than a compiler's, and cheaper to repeat.
const RUN_ROUNDS_PER_ROUND: usize = 4;

const SIDES: [&str; 2] = ["clew", "llc"];

/// A measure, with its value for Clew and for the other tool.
type Row = (String, [f64; 2]);

pub fn compare_back_ends(arguments: &Arguments) -> Result<()> {
    print_header("llc");
    for program in &PROGRAMS {
        for level in ["-O2", "-O0"] {
            let (costs, executables) = build(arguments, program, level)?;
            let mut rows = vec![
                (format!("compile time {level}, s"), costs.map(|cost| cost.seconds)),
                (format!("peak memory {level}, MiB"), costs.map(|cost| cost.mebibytes)),
            ];
            if level == "-O2" {
                rows.push((
                    format!("compile time {level} from bitcode, s"),
                    time_on_bitcode(arguments, program, level)?,
                ));
                rows.extend(judge(arguments, &executables)?);
            }
            rows.iter().for_each(|row| print_row(program, row));
        }
    }
    Ok(())
}

pub fn compare_drivers(arguments: &Arguments) -> Result<()> {
    print_header("clang");
    for (program, level) in PROGRAMS.iter().flat_map(|program| [(program, "-O2"), (program, "-O0")]) {
        let (files, flags) = program.sources(&arguments.work, level)?;
        let mut seconds = [0.0; 2];
        for file in files {
            let mut commands = [Command::new(&arguments.clew), Command::new("clang-22")];
            commands[0].arg("cc").env("CLEW_CLANG", "clang-22");
            commands.iter_mut().for_each(|command| {
                _ = command.args(&flags).arg("-c").arg(&file).arg("-o").arg(arguments.work.join("out.o"))
            });
            let costs = best_costs(arguments.rounds, commands)?;
            seconds = [0, 1].map(|side| seconds[side] + costs[side].seconds);
        }
        print_row(program, &(format!("source to object {level} -g, s"), seconds));
    }
    Ok(())
}

/// Compiles each module with both back ends, a process for each, and links the two executables.
fn build(arguments: &Arguments, program: &Program, level: &str) -> Result<([Cost; 2], [PathBuf; 2])> {
    let modules = program.modules(&arguments.work, level)?;
    let mut totals = [Cost::default(); 2];
    for module in &modules {
        let costs = compile(arguments, level, module)?;
        totals = [0, 1].map(|side| totals[side].then(costs[side]));
    }
    let executables = SIDES.map(|side| arguments.work.join(program.name).join(format!("{side}{level}")));
    for (side, executable) in SIDES.iter().zip(&executables) {
        output(
            Command::new("cc")
                .args(modules.iter().map(|module| object(module, side)))
                .args(["-lm", "-o"])
                .arg(executable),
        )?;
    }
    if output(&mut Command::new(&executables[0]))? != output(&mut Command::new(&executables[1]))? {
        return Err(format!("{} prints something else when Clew compiles it at {level}", program.name).into());
    }
    Ok((totals, executables))
}

fn time_on_bitcode(arguments: &Arguments, program: &Program, level: &str) -> Result<[f64; 2]> {
    let mut seconds = [0.0; 2];
    for module in program.modules(&arguments.work, level)? {
        let bitcode = module.with_extension("bc");
        output(Command::new("llvm-as-22").arg(&module).arg("-o").arg(&bitcode))?;
        let costs = compile(arguments, level, &bitcode)?;
        seconds = [0, 1].map(|side| seconds[side] + costs[side].seconds);
    }
    Ok(seconds)
}

/// Has each back end make its [`object`].
fn compile(arguments: &Arguments, level: &str, module: &Path) -> Result<[Cost; 2]> {
    let mut commands = [Command::new(&arguments.clew), Command::new("llc-22")];
    commands[0].args(["compile", "-j1"]);
    commands[1].args(["-filetype=obj", "-relocation-model=pic", "-emit-call-site-info"]);
    for (command, side) in commands.iter_mut().zip(SIDES) {
        command.arg(level).arg(module).arg("-o").arg(object(module, side));
    }
    best_costs(arguments.rounds, commands)
}

fn object(module: &Path, side: &str) -> PathBuf {
    module.with_extension(format!("{side}.o"))
}

/// How fast, how large and how well described the two executables are.
fn judge(arguments: &Arguments, executables: &[PathBuf; 2]) -> Result<Vec<Row>> {
    let runs = best_costs(arguments.rounds * RUN_ROUNDS_PER_ROUND, executables.each_ref().map(Command::new))?;
    let [ours, theirs] = [contents(&executables[0])?, contents(&executables[1])?];
    let rest = ours.into_iter().zip(theirs).map(|((name, ours), (_, theirs))| (name.to_owned(), [ours, theirs]));
    Ok([("run time, s".to_owned(), runs.map(|run| run.seconds))].into_iter().chain(rest).collect())
}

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
        ("call sites", count("#call site DIEs")?),
        ("call-site parameters", count("#call site parameter DIEs")?),
        ("scope bytes covered, %", 100.0 * covered / count("sum_all_variables(#bytes in parent scope)")?),
    ])
}

fn print_header(other: &str) {
    println!("\n| Program | Measure | Clew | {other} | Clew / {other} |\n|---|---|--:|--:|--:|");
}

fn print_row(program: &Program, (measure, [ours, theirs]): &Row) {
    let decimals = if *theirs < 100.0 { 2 } else { 0 };
    println!("| {} | {measure} | {ours:.decimals$} | {theirs:.decimals$} | {:.3} |", program.name, ours / theirs);
}
