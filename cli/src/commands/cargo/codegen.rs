//! Compiles the codegen units of a crate that its cache lacks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clew_systems::{Compiler, Error, Level, Options, RelocationModel, Source, write_whole_file};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use serde::{Deserialize, Serialize};

use super::cache::{self, Cache};
use super::invocation::Invocation;
use super::{cannot, fallback};
use crate::commands::environment::may_fall_back;
use crate::failure::tell_user;
use crate::threads::Threads;

/// What rustc's command line says of a crate's code, and its bitcode doesn't.
#[derive(Clone, Serialize, Deserialize)]
pub struct Crate {
    pub name: String,
    pub is_optimised: bool,
    /// Whether Clew's optimiser takes the place of LLVM's passes.
    pub takes_own_optimiser: bool,
    pub is_position_independent: bool,
}

/// A codegen unit, as bitcode.
pub struct Unit<'bitcode> {
    pub name: String,
    pub bitcode: &'bitcode [u8],
}

/// What the user is told once for each crate that cargo builds, however many outputs it has.
#[derive(Default, Serialize, Deserialize)]
pub struct Warnings {
    fallbacks: BTreeSet<String>,
}

/// A unit that the cache has no object for.
struct Miss<'unit> {
    index: usize,
    unit: &'unit Unit<'unit>,
    key: String,
}

impl Crate {
    pub fn of(invocation: &Invocation) -> Result<Self, Error> {
        let name = invocation.value_of("--crate-name").unwrap_or("main").to_owned();
        if let Some(target) = invocation.value_of("--target").filter(|target| !target.contains("-linux")) {
            return Err(Error::new(format!("Clew cannot compile crate `{name}` for {target}: it supports only Linux")));
        }
        let has_lto = ["lto", "linker-plugin-lto"].iter().any(|option| invocation.switch(option) == Some(true));
        let has_profile = ["profile-generate", "profile-use"].iter().any(|option| invocation.codegen(option).is_some());
        Ok(Self {
            name,
            takes_own_optimiser: invocation.codegen("opt-level") == Some("1") && !has_lto && !has_profile,
            is_optimised: invocation.codegen("opt-level").is_some_and(|level| level != "0"),
            is_position_independent: invocation.codegen("relocation-model") != Some("static"),
        })
    }

    /// The path of each unit's object in the cache.
    pub fn compile(&self, units: &[Unit], cache: &mut Cache, warnings: &mut Warnings) -> Result<Vec<PathBuf>, Error> {
        let options = self.options();
        let recipe = format!("{} {options:?}", cache::build_of_clew()?);
        let (mut objects, mut misses) = (Vec::new(), Vec::new());
        for (index, unit) in units.iter().enumerate() {
            let key = cache::digest(format!("{recipe} {}", cache::digest(unit.bitcode)).as_bytes());
            objects.push(cache.entry(format!("{key}.o")));
            if !objects[index].exists() {
                misses.push(Miss { index, unit, key });
            }
        }
        if misses.is_empty() {
            return Ok(objects);
        }
        let compiler = Compiler::new(options);
        let compile = |miss: &Miss| compile_unit(&compiler, miss.unit, &objects[miss.index]);
        let outcomes: Vec<_> =
            Threads::default().start()?.run(|| misses.par_iter().with_max_len(1).map(compile).collect());

        let mut refused = Vec::new();
        for (miss, outcome) in misses.iter().zip(outcomes) {
            if let Outcome::Refused(reason) = outcome? {
                refused.push((miss, reason));
            }
        }
        let Some((_, reason)) = refused.first() else { return Ok(objects) };
        let refusal = format!("Clew cannot compile crate `{}`: {}", self.name, demangled(reason));
        if !may_fall_back() {
            return Err(Error::new(format!("{refusal}\n{}", fallback::ADVICE)));
        }
        let llc = fallback::Llc::find().map_err(|error| Error::new(format!("{refusal}\n{error}")))?;
        for (miss, _) in &refused {
            // It has a name of its own, so that a build which allows no fallback never finds it.
            objects[miss.index] = cache.entry(format!("{}.llc.o", miss.key));
            if !objects[miss.index].exists() {
                store(&objects[miss.index], &llc.compile(self, miss.unit)?)?;
            }
        }
        warnings.fallbacks.insert(format!("warning: falling back to llc: {refusal}"));
        Ok(objects)
    }

    /// As in rustc's own objects, the linker can drop each function and variable that is unused.
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = if self.is_optimised { Level::O2 } else { Level::O0 };
        options.optimise = self.takes_own_optimiser;
        if !self.is_position_independent {
            options.relocation_model = RelocationModel::Static;
        }
        options.function_sections = true;
        options.data_sections = true;
        options.debug_aranges = true;
        options
    }
}

impl<'bitcode> Unit<'bitcode> {
    pub fn new(path: &[u8], bitcode: &'bitcode [u8]) -> Self {
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
        Self { name: String::from_utf8_lossy(name).into_owned(), bitcode }
    }

    /// Whether rustc calls a codegen unit so.
    pub fn is_named(name: &[u8]) -> bool {
        name.ends_with(b".rcgu.o")
    }

    /// A unit of the standard library, or of a `#![no_builtins]` crate, is an object already.
    pub fn is_bitcode(bytes: &[u8]) -> bool {
        bytes.starts_with(b"BC\xc0\xde")
    }
}

impl Warnings {
    pub fn has_fallback(&self) -> bool {
        !self.fallbacks.is_empty()
    }

    pub fn tell_user(&self) {
        self.fallbacks.iter().for_each(|warning| tell_user(warning));
    }
}

enum Outcome {
    Stored,
    Refused(Error),
}

fn compile_unit(compiler: &Compiler, unit: &Unit, object: &Path) -> Result<Outcome, Error> {
    match compiler.compile(&Source::new(&unit.name, unit.bitcode)) {
        Ok(output) => store(object, &output.bytes).map(|()| Outcome::Stored),
        Err(reason) => Ok(Outcome::Refused(reason)),
    }
}

fn store(path: &Path, object: &[u8]) -> Result<(), Error> {
    write_whole_file(path, object).map_err(cannot("write", path))
}

/// The message, with functions named as the source has them, and without the unit's name, which is only hashes.
fn demangled(reason: &Error) -> String {
    let message = reason.message();
    let message = message.split_once(".rcgu.o: ").map_or(message, |(_, rest)| rest);
    let (mut text, with_hashes) = (Vec::new(), false);
    // Neither reading nor writing memory can fail.
    _ = rustc_demangle::demangle_stream(&mut message.as_bytes(), &mut text, with_hashes);
    String::from_utf8_lossy(&text).into_owned()
}
