//! Whose optimiser a compilation gets: Clew's at `-O1` and `-Og`, unless it needs one of LLVM's passes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// How the flags start that add a pass to LLVM's optimiser, or steer it, as the driver or the front end spells them.
const FOR_LLVM_PASSES: &str = "-fsanitize -fexperimental-sanitize -fprofile- -fcs-profile- -fcoverage-mapping -coverage- \
    -fmemory-profile -fpseudo-probe -fpass-plugin -fembed-bitcode -ffat-lto-objects -Rpass -opt-record-file";

/// The first clang that marks variables to be kept at `-Og`.
const FIRST_TO_EXTEND_LIVENESS: u32 = 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Optimiser {
    Llvm,
    Clew { keeps_variables: bool },
}

impl Optimiser {
    /// The one for the flags of the driver or of a front-end job.
    pub fn for_flags<'flags>(flags: impl DoubleEndedIterator<Item = &'flags OsStr> + Clone) -> Self {
        let mut flags = flags.map(OsStr::as_bytes);
        let is_for_llvm =
            |flag: &[u8]| FOR_LLVM_PASSES.split_ascii_whitespace().any(|start| flag.starts_with(start.as_bytes()));
        if flags.clone().any(is_for_llvm) {
            return Self::Llvm;
        }
        match flags.rfind(|flag| flag.starts_with(b"-O")) {
            Some(b"-O" | b"-O1") => Self::Clew { keeps_variables: false },
            Some(b"-Og") => Self::Clew { keeps_variables: true },
            _ => Self::Llvm,
        }
    }

    /// What a front end of that version is told besides. Clew keeps variables without the front end's marks.
    pub fn front_end_flags(self, version: Option<u32>) -> &'static [&'static str] {
        match self {
            Self::Llvm => &[],
            Self::Clew { keeps_variables: true } if version >= Some(FIRST_TO_EXTEND_LIVENESS) => {
                &["-disable-llvm-passes", "-fextend-variable-liveness=none"]
            }
            Self::Clew { .. } => &["-disable-llvm-passes"],
        }
    }
}

/// Whether IR asks for the sizes of objects. Clew would answer that they are unknown, and so disarm `_FORTIFY_SOURCE`.
pub fn asks_for_object_sizes(ir: &[u8]) -> bool {
    memchr::memmem::find(ir, b"llvm.objectsize.").is_some()
}
