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

#[cfg(test)]
mod tests {
    #[test]
    fn each_processor_has_the_features_that_clew_requires() {
        for table in super::ALL.iter().map(|target| target.description().features) {
            for processor in table.processors.iter().flat_map(|(names, _)| names.split_whitespace()) {
                let features = table.resolve(processor.as_bytes(), b"", &[]).unwrap();
                assert!(table.required.iter().all(|&(needed, _)| features.contains(needed)), "{processor}");
            }
        }
    }
}
