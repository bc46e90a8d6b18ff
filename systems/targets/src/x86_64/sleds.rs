//! The XRay sleds. The runtime overwrites each with `mov r10d, id` and a call or jump, its first two bytes last.

use clew_machine::{SledForms, Sleds, TailCallsAfterSled};

use super::X86_64;
use super::registers::R10;

/// A jump over a nine-byte nop.
const SKIPPED: &[u8] = &[0xEB, 0x09, 0x66, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0];
/// A return, then a ten-byte nop.
const RETURNING: &[u8] = &[0xC3, 0x66, 0x2E, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0];

impl Sleds for X86_64 {
    fn sled_forms(&self) -> &'static SledForms {
        const FORMS: SledForms = SledForms {
            entry: SKIPPED,
            exit: RETURNING,
            tail_call: SKIPPED,
            exit_returns: true,
            tail_calls: TailCallsAfterSled::All,
            alignment_log2: 1,
            scratch: &[R10.view(8)],
        };
        &FORMS
    }
}
