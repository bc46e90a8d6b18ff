//! The targets, and what each must supply. Shared systems ask these traits, never an architecture's name.

mod aarch64;
mod arm;
mod convention;
mod description;
mod flags;
mod forms;
#[cfg(test)]
mod llvm_mc;
mod mips;
mod syntax;
#[cfg(test)]
mod syntax_test;
mod table;
mod traits;
mod transfers;
mod x86_64;

pub(crate) use convention::*;
pub(crate) use description::*;
pub(crate) use flags::*;
pub(crate) use forms::*;
pub(crate) use syntax::*;
pub(crate) use table::*;
pub(crate) use traits::*;

use crate::accept::platforms::{self, Platform};

static TARGETS: &[&dyn Target] = &[&x86_64::X86_64, &aarch64::AArch64, &arm::Arm, &mips::Mips];

pub(crate) fn descriptions() -> impl Iterator<Item = &'static Description> {
    TARGETS.iter().map(|target| target.description())
}

/// The target and platform of a triple, or of the host. The error lists the targets that there are.
pub(crate) fn find(triple: Option<&str>) -> Result<(&'static dyn Target, Platform), String> {
    let name = || triple.map_or_else(|| target_lexicon::HOST.to_string(), str::to_owned);
    if let Ok(parsed) = triple.map_or(Ok(target_lexicon::HOST), str::parse)
        && let Some(&target) = TARGETS.iter().find(|target| (target.description().accepts)(&parsed))
    {
        let platform =
            platforms::of(&parsed).map_err(|why| format!("the target `{}` is not supported: {why}", name()))?;
        return Ok((target, platform));
    }
    let known: Vec<_> = descriptions().map(|description| description.triple).collect();
    Err(format!("the target `{}` is not supported; Clew has {}", name(), known.join(", ")))
}
