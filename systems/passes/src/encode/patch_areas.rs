//! The bytes that stand in for a call until a runtime overwrites them.

use clew_engine::{Entity, Fault, Function};
use clew_machine::Subtarget;
use clew_machine::compiled::MachineCode;

/// Appends nops, after a patchpoint's call if it has a target. A JIT writes that call itself.
pub(super) fn encode(
    function: &Function,
    subtarget: &Subtarget,
    entity: Entity,
    code: &mut MachineCode,
) -> Result<(), Fault> {
    let Some(state) = function.deopt_state(entity) else { return Ok(()) };
    let count = state.patch_bytes as usize;
    let refuse = |problem: String| {
        Fault::input(function.location(entity).text, format!("a patch area of {count} bytes {problem}"))
    };
    let unit = subtarget.target.nop_bytes();
    if !state.patch_bytes.is_multiple_of(unit) {
        return Err(refuse(format!("can't be filled with nops of {unit}")));
    }
    let start = code.bytes.len();
    let mut needed = 0;
    if let (Some(patchpoint), Some(forms)) = (state.patchpoint, subtarget.target.patch_forms()) {
        if subtarget.is_for_jit {
            needed = if patchpoint.has_callee || patchpoint.address != 0 { forms.direct_bytes as usize } else { 0 };
        } else if patchpoint.has_callee {
            subtarget.target.encode(function.instruction(entity), subtarget, code)?;
        } else if patchpoint.address != 0 {
            let call = (forms.call_address)(patchpoint.address);
            code.bytes.extend(call.ok_or_else(|| refuse(format!("can't call {:#x}", patchpoint.address)))?);
        }
    }
    let used = code.bytes.len() - start;
    if count < needed.max(used) {
        return Err(refuse(format!("has no room for its call, which takes {}", needed.max(used))));
    }
    subtarget.target.encode_padding(count - used, &mut code.bytes);
    Ok(())
}
