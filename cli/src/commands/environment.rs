//! The variables that several commands read.

pub const FALLBACK_VARIABLE: &str = "CLEW_FALLBACK";

/// Whether LLVM may compile what Clew refuses.
pub fn may_fall_back() -> bool {
    std::env::var_os(FALLBACK_VARIABLE).is_some_and(|setting| setting == "1")
}
