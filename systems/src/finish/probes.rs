//! Stack probes, which keep a large or dynamic frame from stepping over the guard page.
//!
//! Each target has one pseudo instruction that lowers the stack pointer to a limit, and reads the stack before each
//! step and after the last. The prologue and dynamic `alloca`s both use it.

use clew_engine::{Fault, Instruction, Operand};

use crate::context::Context;
use crate::targets::FramePlan;

const DEFAULT_GUARD_BYTES: u64 = 4096;
/// Every target's instruction can hold a power of two up to this.
const MAX_STEP_BYTES: u64 = 1 << 20;
/// How much a callee counts on its caller having left untouched at most, where a call doesn't write to the stack.
const CALLERS_ALLOWANCE: u32 = 1024;

/// The instruction that lowers the stack pointer to `limit`, if the function asks for probes.
pub(crate) fn probe_down_to(context: &Context, limit: Operand) -> Result<Option<Instruction>, Fault> {
    let refusal = || {
        let what = "stack probing (the attribute `probe-stack`) of a large or dynamic frame";
        Fault::input(context.global().position, format!("{what} is not supported on {}", context.machine.triple))
    };
    step_bytes(context).map(|step| context.target.probe_stack(limit, step).ok_or_else(refusal)).transpose()
}

/// The step with which a prologue must probe what lies below its saved registers, unless that is too little to matter.
pub(super) fn prologue_step(context: &Context, plan: &FramePlan, saved_bytes: u32) -> Result<Option<u32>, Fault> {
    let Some(step) = step_bytes(context) else { return Ok(None) };
    let untouched = plan.size - saved_bytes + plan.realignment.unwrap_or(0);
    if untouched < step && (context.machine.registers.link.is_none() || untouched <= CALLERS_ALLOWANCE) {
        return Ok(None);
    }
    Ok(probe_down_to(context, Operand::None)?.and(Some(step)))
}

/// A step smaller than the guard is as safe.
fn step_bytes(context: &Context) -> Option<u32> {
    let attributes = context.attributes();
    let guard = attributes.guard_bytes.unwrap_or(DEFAULT_GUARD_BYTES);
    attributes.probes_stack.then(|| 1 << guard.clamp(context.machine.stack_alignment.into(), MAX_STEP_BYTES).ilog2())
}
