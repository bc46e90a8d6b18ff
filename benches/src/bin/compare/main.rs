//! Compares Clew with llc on real programs and on kernels, and times Clew on ever larger functions.
//! Prints Markdown tables.

mod build;
mod corpus;
mod kernels;
mod measure;
mod plot;
mod programs;
mod running;
mod scaling;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

type Result<Value> = std::result::Result<Value, Box<dyn std::error::Error>>;

/// Compares Clew with llc. Needs the tools that `.ci/run` installs, and an otherwise idle machine.
#[derive(Clone, Parser)]
struct Arguments {
    /// What to measure; everything by default.
    parts: Vec<Part>,
    /// The clew command to measure.
    #[arg(long, default_value = "target/release/clew")]
    clew: PathBuf,
    /// Where IR, objects and llc's builds are kept.
    #[arg(long, default_value = "target/compare")]
    work: PathBuf,
    /// Each figure is from the median of this many rounds.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Where to draw the scaling figures, as SVG.
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Only write the generated modules.
    #[arg(long, hide = true)]
    generate: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Compile time and memory, run time, code size and debug coverage.
    Programs,
    /// The instructions that those programs run on AArch64.
    Instructions,
    /// The run time of small kernels, and the instructions that they run on AArch64.
    Kernels,
    /// `clew cc` beside plain clang, from source to object.
    Driver,
    /// Compile time and memory by the size of one function.
    Scaling,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    std::fs::create_dir_all(&arguments.work)?;
    if arguments.generate {
        return scaling::generate(&arguments);
    }
    let wants = |part| arguments.parts.is_empty() || arguments.parts.contains(&part);
    if wants(Part::Programs) {
        programs::compare_back_ends(&arguments)?;
    }
    if wants(Part::Instructions) {
        programs::compare_instruction_counts(&arguments)?;
    }
    if wants(Part::Kernels) {
        kernels::compare(&arguments)?;
    }
    if wants(Part::Driver) {
        programs::compare_drivers(&arguments)?;
    }
    if wants(Part::Scaling) {
        let series = scaling::measure(&arguments)?;
        arguments.plot.as_deref().map(|path| plot::draw(path, &series)).transpose()?;
    }
    Ok(())
}
