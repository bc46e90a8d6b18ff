//! The XRay sleds. The runtime overwrites the branch and the nops with a call that saves `$t9` and the link register.

use clew_machine::{SledForms, Sleds, TailCallsAfterSled};

use super::Mips;
use super::registers::{CALLEE, general};

/// A branch over eleven nops, then an addition that makes `$t9` point past the sled.
pub(super) const SLED: &[u8] = [BRANCH, NOP, NOP, NOP, NOP, NOP, NOP, NOP, NOP, NOP, NOP, NOP, ADVANCE].as_flattened();
const BRANCH: [u8; 4] = 0x1000_000b_u32.to_le_bytes();
const NOP: [u8; 4] = [0; 4];
const ADVANCE: [u8; 4] = 0x2739_0034_u32.to_le_bytes();

impl Sleds for Mips {
    fn sled_forms(&self) -> &'static SledForms {
        const SKIPPED: SledForms = SledForms::skipped(SLED, &[general(8), CALLEE]);
        // The runtime takes a tail call for a return, and so doesn't preserve its arguments.
        &SledForms { tail_calls: TailCallsAfterSled::None, ..SKIPPED }
    }
}
