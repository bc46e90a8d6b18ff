//! One csmith program, built by gcc and by Clew.

use std::time::Duration;

use clew_benches::tools::{Result, Tools};

use crate::Verdict;

const FLAGS: &str = "-w -I/usr/include/csmith case.c";
/// Some programs loop for ever, and nearly all the others end at once.
const REFERENCE_LIMIT: Duration = Duration::from_secs(2);
const LIMIT: Duration = Duration::from_secs(60);

pub fn try_seed(seed: u32, levels: &[String], tools: &Tools) -> Result<Verdict> {
    tools.require(&format!("csmith --seed {seed} -o case.c"))?;
    let expected = tools.execute(FLAGS, REFERENCE_LIMIT)?;
    if expected.is_out_of_time() {
        return Ok(Verdict::Skipped("gcc's build runs too long".into()));
    } else if expected.code().is_none() {
        // Such as by an unaligned access through a pointer into a packed struct, on MIPS.
        return Ok(Verdict::Skipped(format!("gcc's build crashes: {}", expected.summary())));
    } else if !expected.is_success() {
        return Err(format!("gcc's build in {} fails: {}", tools.folder.display(), expected.summary()).into());
    }
    let clang = format!("clang-22 --target={} -fPIC", tools.target);
    // Clang's optimiser folds most of a program away, so every level gets the unoptimised IR too.
    for (ir, front_end, suited) in [
        ("plain.ll", "-O0 -Xclang -disable-O0-optnone", "02"),
        ("optimised.ll", "-O2", "02"),
        ("raw.ll", "-O1 -Xclang -disable-llvm-passes", "1g"),
    ] {
        let levels: Vec<&String> = levels.iter().filter(|level| suited.contains(*level)).collect();
        if levels.is_empty() {
            continue;
        }
        tools.require(&format!("{clang} -g {front_end} {FLAGS} -S -emit-llvm -o {ir}"))?;
        for level in levels {
            let compiled = tools.clew(ir, level)?;
            let actual = if compiled.is_success() { tools.execute("case.o", LIMIT)? } else { compiled };
            if actual == expected {
                continue;
            }
            tools.require(&format!("{clang} -c {ir} -o clang.o"))?;
            return Ok(match tools.execute("clang.o", LIMIT)? == actual {
                true => Verdict::Skipped(format!("clang differs from gcc on {ir}, and Clew agrees with clang")),
                false => {
                    Verdict::Failed(format!("{ir} at -O{level}: {}, for {}", actual.summary(), expected.summary()))
                }
            });
        }
    }
    Ok(Verdict::Passed)
}
