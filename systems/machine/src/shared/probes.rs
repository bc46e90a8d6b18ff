//! Stack probes, which keep a large or dynamic frame from stepping over the guard page.
//!
//! Each target has one pseudo instruction that lowers the stack pointer to a limit, and reads the stack before each
//! step and after the last. The prologue and dynamic `alloca`s both use it.

use clew_engine::{Fault, Instruction, Operand};

use crate::{FramePlan, Subtarget};

/// How much a callee counts on its caller having left untouched at most, where a call doesn't write to the stack.
const CALLERS_ALLOWANCE: u32 = 1024;

/// The instruction that lowers the stack pointer to `limit`, if the function asks for probes.
pub fn probe_down_to(subtarget: &Subtarget, limit: Operand) -> Result<Option<Instruction>, Fault> {
    let Some(step) = subtarget.probe_step else { return Ok(None) };
    let Some(probes) = subtarget.target.probe_stack(limit, step) else {
        let what = "stack probing (the attribute `probe-stack`) of a large or dynamic frame";
        return Err(Fault::refusal(format!("{what} is not supported on {}", subtarget.machine.triple)));
    };
    Ok(Some(probes))
}

/// The step with which a prologue must probe what lies below its saved registers, unless that is too little to matter.
pub fn prologue_probe_step(subtarget: &Subtarget, plan: &FramePlan, saved_bytes: u32) -> Result<Option<u32>, Fault> {
    let Some(step) = subtarget.probe_step else { return Ok(None) };
    let untouched = plan.size - saved_bytes + plan.realignment.unwrap_or(0);
    if untouched < step && (subtarget.machine.registers.link.is_none() || untouched <= CALLERS_ALLOWANCE) {
        return Ok(None);
    }
    // This refuses the frame if the target can't probe.
    probe_down_to(subtarget, Operand::None)?;
    Ok(Some(step))
}
