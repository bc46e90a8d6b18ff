//! The XRay sleds. The runtime overwrites each with a call that saves `r0` and the link register.

use clew_machine::{SledForms, Sleds};

use super::Arm;
use super::registers::SCRATCH;

/// A branch over six nops.
const SKIPPED: &[u8] = [BRANCH, NOP, NOP, NOP, NOP, NOP, NOP].as_flattened();
const BRANCH: [u8; 4] = 0xea00_0005_u32.to_le_bytes();
const NOP: [u8; 4] = super::encode::NOP.to_le_bytes();

impl Sleds for Arm {
    fn sled_forms(&self) -> &'static SledForms {
        const { &SledForms::skipped(SKIPPED, &[SCRATCH]) }
    }
}
