//! The XRay sleds. The runtime overwrites each with a call that saves `x0` and the link register.

use clew_machine::{SledForms, Sleds};

use super::AArch64;
use super::registers::{SCRATCH, SECOND_SCRATCH};

/// A branch over seven nops.
const SKIPPED: &[u8] = [BRANCH, NOP, NOP, NOP, NOP, NOP, NOP, NOP].as_flattened();
const BRANCH: [u8; 4] = 0x1400_0008_u32.to_le_bytes();
const NOP: [u8; 4] = super::encode::NO_OPERATION.to_le_bytes();

impl Sleds for AArch64 {
    fn sled_forms(&self) -> &'static SledForms {
        const { &SledForms::skipped(SKIPPED, &[SCRATCH, SECOND_SCRATCH]) }
    }
}
