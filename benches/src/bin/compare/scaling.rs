//! Compile time and memory by the size of a generated module.

use std::path::PathBuf;
use std::process::Command;

use clew_benches::Shape;

use crate::measure::{Cost, median_round, output};
use crate::{Arguments, Result};

pub const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];

/// The cost of one shape at each size.
pub type Series = (Shape, [Cost; SIZES.len()]);

/// Prints a table without the optimiser and one with it, and gives the series of the first.
pub fn measure(arguments: &Arguments) -> Result<Vec<Series>> {
    // A child's peak memory starts at its parent's, so this process must never hold a large module.
    output(Command::new(std::env::current_exe()?).args(["--generate", "--work"]).arg(&arguments.work))?;
    let plain = table(arguments, "-O2")?;
    table(arguments, "--optimise")?;
    Ok(plain)
}

fn table(arguments: &Arguments, level: &str) -> Result<Vec<Series>> {
    let sizes = SIZES.map(|size| size.to_string()).join(" | ");
    println!("\n| Shape, `{level}` | {sizes} | Worst step in time | In memory |");
    println!("|---|{}", "--:|".repeat(SIZES.len() + 2));
    let series = |shape: Shape| {
        let costs = median_round(arguments.rounds, SIZES.map(|size| command(arguments, level, shape, size)))?;
        let cells = costs.map(|cost| format!("{:.3} s, {:.0} MiB", cost.seconds, cost.mebibytes)).join(" | ");
        let worst = |of: fn(&Cost) -> f64| costs.windows(2).map(|pair| of(&pair[1]) / of(&pair[0])).fold(0.0, f64::max);
        let (time, memory) = (worst(|cost| cost.seconds), worst(|cost| cost.mebibytes));
        println!("| {} | {cells} | {time:.1}x | {memory:.1}x |", shape.name());
        Ok((shape, costs))
    };
    Shape::ALL.into_iter().map(series).collect()
}

pub fn generate(arguments: &Arguments) -> Result<()> {
    for (shape, size) in Shape::ALL.into_iter().flat_map(|shape| SIZES.map(|size| (shape, size))) {
        let module = module_path(arguments, shape, size);
        if !module.exists() {
            std::fs::write(module, shape.module(size))?;
        }
    }
    Ok(())
}

fn module_path(arguments: &Arguments, shape: Shape, size: usize) -> PathBuf {
    arguments.work.join(format!("{}-{size}.ll", shape.name()))
}

fn command(arguments: &Arguments, level: &str, shape: Shape, size: usize) -> Command {
    let mut command = Command::new(&arguments.clew);
    command.args(["compile", "-j1", level]).arg(module_path(arguments, shape, size));
    command.arg("-o").arg(arguments.work.join("out.o"));
    command
}
