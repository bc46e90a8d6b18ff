//! The targets. Each has the same files, and knows nothing of the others or of the passes.

mod aarch64;
mod arm;
#[cfg(test)]
mod llvm_mc;
mod mips;
#[cfg(test)]
mod syntax_test;
mod transfers;
mod x86_64;

/// Every target.
pub static ALL: clew_machine::Targets = &[&x86_64::X86_64, &aarch64::AArch64, &arm::Arm, &mips::Mips];
