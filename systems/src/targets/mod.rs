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

static TARGETS: &[&dyn Target] = &[&x86_64::X86_64, &aarch64::AArch64, &arm::Arm, &mips::Mips];

pub(crate) fn descriptions() -> impl Iterator<Item = &'static Description> {
    TARGETS.iter().map(|target| target.description())
}

/// The target for a triple, or for the host. The error lists the targets that there are.
pub(crate) fn find(triple: Option<&str>) -> Result<&'static dyn Target, String> {
    let parsed = triple.map_or(Ok(target_lexicon::HOST), str::parse);
    let found = parsed.ok().and_then(|parsed| TARGETS.iter().find(|target| (target.description().accepts)(&parsed)));
    found.copied().ok_or_else(|| {
        let known: Vec<_> = descriptions().map(|description| description.triple).collect();
        let triple = triple.map_or_else(|| target_lexicon::HOST.to_string(), str::to_owned);
        format!("the target `{triple}` is not supported; Clew has {}", known.join(", "))
    })
}
