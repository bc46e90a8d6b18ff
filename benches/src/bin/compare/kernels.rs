//! Clew's code beside llc's on small kernels, each of which shows one weakness that a large program would hide.

use std::path::Path;
use std::process::Command;

use crate::build::Target;
use crate::measure::{geometric_mean, output};
use crate::running::{Counter, time};
use crate::{Arguments, Result};

const SOURCES: [&str; 5] = ["interpreters.c", "integers.c", "floats.c", "buffers.c", "classes.cpp"];
const TIMED_SCALE: &str = "300";
const COUNTED_SCALE: &str = "30";
const KERNELS_PER_ROW: usize = 3;

pub fn compare(arguments: &Arguments) -> Result<()> {
    let counter = Counter::new(arguments)?;
    let mut ratios = Vec::new();
    for source in SOURCES {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels").join(source);
        let build = |target: Target| -> Result<_> {
            let module = target.translate(&source, &["-O2", "-fPIE"].map(String::from), &arguments.work)?;
            Ok(target.build(arguments, "-O2", &[module])?.1)
        };
        let (native, foreign) = (build(Target::X86_64)?, build(Target::AARCH64)?);
        for name in output(&mut Command::new(&native[1]))?.lines() {
            let pairs =
                [time(arguments, &native, &[name, TIMED_SCALE])?, counter.count(&foreign, &[name, COUNTED_SCALE])?];
            ratios.push((name.to_owned(), pairs.map(|[ours, theirs]| ours / theirs)));
        }
    }
    let means = [0, 1].map(|measure| geometric_mean(ratios.iter().map(|(_, pair)| pair[measure])));
    ratios.push(("**Mean**".to_owned(), means));

    println!("\n|{}", " Kernel | Time | Count |".repeat(KERNELS_PER_ROW));
    println!("|{}", "---|--:|--:|".repeat(KERNELS_PER_ROW));
    for row in ratios.chunks(KERNELS_PER_ROW) {
        let cells: Vec<_> =
            row.iter().map(|(name, [time, count])| format!("{name} | {time:.2} | {count:.2}")).collect();
        println!("| {} |", cells.join(" | "));
    }
    Ok(())
}
