//! A module together with the machine that it is compiled for.

use std::ops::Deref;

use clew_engine::GlobalId;
use clew_module::Module;
use rustc_hash::FxHashMap;

use super::Target;
use crate::features::Features;
use crate::platforms::{self, Platform};

/// The targets that there are. Only the driver knows them, so it hands this to a front end.
pub type Targets = &'static [&'static dyn Target];

/// A module, and what has been resolved of its triple and its processors. It derefs to the module.
pub struct TargetModule {
    pub module: Module,
    pub target: &'static dyn Target,
    pub platform: Platform,
    /// Those of each function that has code, or a body to inline.
    pub features: FxHashMap<GlobalId, Features>,
    /// What the module-level assembly defines for inline assembly.
    pub assembly_context: crate::assembler::Context,
}

impl Deref for TargetModule {
    type Target = Module;

    #[inline]
    fn deref(&self) -> &Module {
        &self.module
    }
}

/// The target and platform of a triple, or of the host. The error lists the targets that there are.
pub fn find_target(targets: Targets, triple: Option<&str>) -> Result<(&'static dyn Target, Platform), String> {
    let name = || triple.map_or_else(|| target_lexicon::HOST.to_string(), str::to_owned);
    let parsed =
        triple.map_or(Ok(target_lexicon::HOST), |triple| triple.parse().or_else(|_| without_versions(triple).parse()));
    if let Ok(parsed) = parsed
        && let Some(&target) = targets.iter().find(|target| (target.description().accepts)(&parsed))
    {
        let platform =
            platforms::of(&parsed).map_err(|why| format!("the target `{}` is not supported: {why}", name()))?;
        return Ok((target, platform));
    }
    let known: Vec<_> = targets.iter().map(|target| target.description().triple).collect();
    Err(format!("the target `{}` is not supported; Clew has {}", name(), known.join(", ")))
}

/// A triple without the versions of its system and its C library, as in `linux6.1.0-gnu2.36`.
fn without_versions(triple: &str) -> String {
    let unversioned = |(index, part): (usize, &str)| match part.find('.') {
        Some(dot) if index > 0 => part[..dot].trim_end_matches(|letter: char| letter.is_ascii_digit()).to_owned(),
        _ => part.to_owned(),
    };
    triple.split('-').enumerate().map(unversioned).collect::<Vec<_>>().join("-")
}
