//! Compile time and memory by the size of one function.

use std::path::PathBuf;
use std::process::Command;

use clew_benches::Shape;

use crate::measure::{Cost, best_costs, output};
use crate::{Arguments, Result};

pub const SIZES: [usize; 4] = [1_000, 10_000, 100_000, 1_000_000];

/// The cost of one shape at each size.
pub type Series = (Shape, Vec<Cost>);

pub fn measure(arguments: &Arguments) -> Result<Vec<Series>> {
    // A child's peak memory starts at its parent's, so this process must never hold a large module.
    output(Command::new(std::env::current_exe()?).args(["--generate", "--work"]).arg(&arguments.work))?;
    println!("\n| Shape | {} | Worst step in time | In memory |", SIZES.map(|size| size.to_string()).join(" | "));
    println!("|---|{}", "--:|".repeat(SIZES.len() + 2));
    let series = |shape| {
        let costs = SIZES.iter().map(|&size| cost(arguments, shape, size)).collect::<Result<Vec<_>>>()?;
        let cells: Vec<_> =
            costs.iter().map(|cost| format!("{:.3} s, {:.0} MiB", cost.seconds, cost.mebibytes)).collect();
        let worst = |of: fn(&Cost) -> f64| costs.windows(2).map(|pair| of(&pair[1]) / of(&pair[0])).fold(0.0, f64::max);
        println!(
            "| {} | {} | {:.1}x | {:.1}x |",
            Shape::name(shape),
            cells.join(" | "),
            worst(|cost| cost.seconds),
            worst(|cost| cost.mebibytes)
        );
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

fn cost(arguments: &Arguments, shape: Shape, size: usize) -> Result<Cost> {
    let module = module_path(arguments, shape, size);
    let mut command = Command::new(&arguments.clew);
    command.args(["compile", "-j1"]).arg(module).arg("-o").arg(arguments.work.join("out.o"));
    let [cost] = best_costs(arguments.rounds, [command])?;
    Ok(cost)
}
