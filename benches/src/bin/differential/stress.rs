//! One llvm-stress module. It isn't meant to be run, so only compiling it is tested.

use clew_benches::tools::{Result, Tools};

use crate::Verdict;

const INSTRUCTIONS: u32 = 300;

pub fn try_seed(seed: u32, levels: &[String], tools: &Tools) -> Result<Verdict> {
    tools.require(&format!("llvm-stress-22 -seed {seed} -size {INSTRUCTIONS} -o case.ll"))?;
    for level in levels {
        let ending = tools.clew("case.ll", level)?;
        match ending.code() {
            Some(0) => {}
            Some(1) => return Ok(Verdict::Skipped(format!("refused at -O{level}: {}", ending.summary()))),
            _ => return Ok(Verdict::Failed(format!("at -O{level}: {}", ending.summary()))),
        }
    }
    Ok(Verdict::Passed)
}
