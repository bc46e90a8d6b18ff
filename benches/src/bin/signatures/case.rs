//! A signature with its values, and building and running those of one seed as one program.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use clew_benches::tools::{Ending, Result, Tools};

use crate::machine::Machine;
use crate::module;
use crate::random::Random;
use crate::signature::Signature;
use crate::types::{Lane, Leaf};
use crate::values::{Memory, Slot, Value};

pub const LEVELS: [&str; 2] = ["0", "2"];
/// Who calls whom. If the first pair disagrees, llc is no reference for the signature.
pub const PAIRS: [(&str, &str); 7] = [
    ("llc_caller", "llc_callee"),
    ("llc_caller", "clew0_callee"),
    ("llc_caller", "clew2_callee"),
    ("clew0_caller", "llc_callee"),
    ("clew2_caller", "llc_callee"),
    ("llc_caller", "clew0_relay"),
    ("llc_caller", "clew2_relay"),
];
const LIMIT: Duration = Duration::from_secs(120);

pub struct Case {
    pub number: u32,
    pub signature: Signature,
    pub arguments: Vec<Value>,
    pub result: Option<Value>,
    /// The values that each side holds across its call, which show whether registers are preserved.
    pub kept_by_caller: Vec<Slot>,
    pub kept_by_callee: Vec<Slot>,
    /// Whether Clew's caller names its callee.
    pub is_direct: bool,
    pub memory: Memory,
}

#[derive(Clone)]
pub enum Outcome {
    Passed,
    /// It says nothing of Clew, for this reason.
    Skipped(String),
    Failed(String),
}

impl Case {
    pub fn generate(machine: &Machine, seed: u32, number: u32) -> Self {
        let random = &mut Random(Random(u64::from(seed) << 32 | u64::from(number)).word());
        let (signature, mut memory) = (Signature::generate(random, machine), Memory::default());
        let arguments: Vec<Value> =
            signature.parameters.iter().map(|parameter| memory.add(parameter, random, machine)).collect();
        let mut result = signature.result.as_ref().map(|result| memory.add(result, random, machine));
        if let (Some(index), Some(result)) = (signature.returned, &mut result) {
            memory.repeat(&arguments[index], result);
        }
        let (mut kept_by_caller, mut kept_by_callee) = (Vec::new(), Vec::new());
        if random.one_in(3) {
            let doubles = Leaf { lane: Lane::Double, lanes: machine.is_64_bit().then_some(2) };
            let kinds = [Leaf::scalar(Lane::Pointer), Leaf::scalar(Lane::Double), doubles];
            let callee_count = 1 + random.below(16);
            for (kept, count) in [(&mut kept_by_caller, 40), (&mut kept_by_callee, callee_count)] {
                kept.extend((0..count).map(|_| memory.add_leaf(random.pick(&kinds), false, random, machine)));
            }
        }
        let is_direct = random.one_in(2);
        Self { number, signature, arguments, result, kept_by_caller, kept_by_callee, is_direct, memory }
    }

    /// What is recorded at an offset.
    fn describe(&self, offset: usize) -> String {
        let mut starts = Vec::new();
        let names = (0..self.arguments.len()).map(|index| format!("argument {index}")).chain(["the result".into()]);
        for (value, name) in self.arguments.iter().chain(&self.result).zip(names) {
            match value {
                Value::Copy { offset, .. } => starts.push((*offset, name)),
                Value::Leaves(slots) => {
                    starts
                        .extend(slots.iter().map(|slot| (slot.offset, format!("{name}{} ({})", slot.path, slot.leaf))));
                }
            }
        }
        starts.extend(self.kept_by_caller.first().map(|slot| (slot.offset, "what is kept across a call".into())));
        let (start, name) = starts.into_iter().rfind(|(start, _)| *start <= offset).unwrap_or_default();
        format!("byte {} of {name} is wrong", offset - start)
    }
}

/// The outcome of each case.
pub fn try_all(cases: &[Case], machine: &Machine, tools: &Tools) -> Result<Vec<Outcome>> {
    let mut outcomes = BTreeMap::new();
    // Cases that a compiler can't take are settled, and the others are built again without them.
    loop {
        let remaining: Vec<&Case> = cases.iter().filter(|case| !outcomes.contains_key(&case.number)).collect();
        let mut stopped = compile_with_llc(&remaining, machine, tools)?;
        if stopped.is_empty() {
            stopped = compile_with_clew(&remaining, machine, tools)?;
        }
        if stopped.is_empty() {
            break;
        }
        outcomes.extend(stopped);
    }
    outcomes.extend(run(cases, tools)?);
    Ok(cases.iter().map(|case| outcomes.remove(&case.number).unwrap_or(Outcome::Passed)).collect())
}

/// Gives cases on which llc crashes, if any.
fn compile_with_llc(cases: &[&Case], machine: &Machine, tools: &Tools) -> Result<Vec<(u32, Outcome)>> {
    let Machine { processor, features, .. } = machine;
    let options = "-O2 -relocation-model=pic -filetype=obj -disable-symbolication llc.ll -o llc.o";
    let culprits = culprits(cases, &|cases| {
        fs::write(tools.folder.join("llc.ll"), module::for_llc(cases, machine))?;
        let ending = tools.run("llc-22", &format!("-mcpu={processor} -mattr={features} {options}"), LIMIT)?;
        match ending.code() {
            Some(1) => Err(format!("llc-22 refuses llc.ll in {}: {}", tools.folder.display(), ending.output()).into()),
            _ => Ok(ending),
        }
    })?;
    Ok(culprits.into_iter().map(|(number, why)| (number, Outcome::Skipped(format!("llc crashes: {why}")))).collect())
}

/// Gives cases that Clew doesn't compile, if any.
fn compile_with_clew(cases: &[&Case], machine: &Machine, tools: &Tools) -> Result<Vec<(u32, Outcome)>> {
    for level in LEVELS {
        let name = format!("clew{level}.ll");
        let culprits = culprits(cases, &|cases| {
            fs::write(tools.folder.join(&name), module::for_clew(cases, machine, level))?;
            tools.clew(&name, level)
        })?;
        if !culprits.is_empty() {
            let failure = |(number, why)| (number, Outcome::Failed(format!("at -O{level}: {why}")));
            return Ok(culprits.into_iter().map(failure).collect());
        }
        fs::rename(tools.folder.join("case.o"), tools.folder.join(format!("clew{level}.o")))?;
    }
    Ok(Vec::new())
}

/// Compiles all the cases at once. If that fails, finds by halving those that it fails on, each with how it ends.
fn culprits(cases: &[&Case], compile: &dyn Fn(&[&Case]) -> Result<Ending>) -> Result<Vec<(u32, String)>> {
    let ending = compile(cases)?;
    if ending.is_success() {
        return Ok(Vec::new());
    } else if cases.is_empty() {
        return Err(format!("a module without signatures doesn't compile: {}", ending.output()).into());
    }
    let mut found = Vec::new();
    if cases.len() > 1 {
        for half in cases.chunks(cases.len().div_ceil(2)) {
            found.extend(culprits(half, compile)?);
        }
    }
    if found.is_empty() {
        found.extend(cases.iter().map(|case| (case.number, ending.summary())));
    }
    Ok(found)
}

/// Gives the cases that don't pass. The driver prints a line for the first pair of each that goes wrong.
fn run(cases: &[Case], tools: &Tools) -> Result<Vec<(u32, Outcome)>> {
    fs::write(tools.folder.join("driver.c"), include_str!("driver.c"))?;
    let ending = tools.execute(&format!("-DPAIRS={} driver.c llc.o clew0.o clew2.o", PAIRS.len()), LIMIT)?;
    let broken = || format!("the program in {} fails: {}", tools.folder.display(), ending.output());
    if !ending.is_success() {
        return Err(broken().into());
    }
    let mut outcomes = Vec::new();
    for line in ending.output().lines().filter_map(|line| line.strip_prefix("wrong ")) {
        let fields = line.split(' ').map(str::parse).collect::<std::result::Result<Vec<i64>, _>>()?;
        let &[number, pair, offset] = &fields[..] else { return Err(broken().into()) };
        let case = cases.iter().find(|case| i64::from(case.number) == number).ok_or_else(broken)?;
        let fault = usize::try_from(offset).map_or_else(|_| "it crashes".to_owned(), |offset| case.describe(offset));
        let (caller, callee) = PAIRS[usize::try_from(pair)?];
        let reason = format!("from {caller} to {callee}, {fault}");
        outcomes.push((case.number, if pair == 0 { Outcome::Skipped(reason) } else { Outcome::Failed(reason) }));
    }
    Ok(outcomes)
}
