//! XRay sleds: idle bytes at a function's entry and exits, which the XRay runtime can turn into calls.
//!
//! They are added once the code has its final order, so nothing merges or moves them, and each runs with the stack
//! as a caller leaves it, however the frame was shrink-wrapped.

use clew_engine::generic::{PATCHABLE_FUNCTION_ENTER, PATCHABLE_FUNCTION_EXIT, PATCHABLE_RET, PATCHABLE_TAIL_CALL};
use clew_engine::{Effects, Entity, Fault, Flow, Function, Instruction, Opcode, Operand, Position, SourceLocation};

use crate::context::Context;
use crate::module::{Instrumentation, XRay};
use crate::targets::{SledForms, TailCallsAfterSled};

pub(crate) fn add_sleds(function: &mut Function, context: &Context) -> Result<(), Fault> {
    let request = &context.attributes().xray;
    if !is_instrumented(function, request) {
        return Ok(());
    }
    let forms = context.target.sled_forms();
    let frame = &function.tables().frame;
    if frame.preserved != context.machine.registers.callee_saved || frame.popped_bytes.is_some() {
        return Err(Fault::input(context.global().position, "XRay with this calling convention is not supported"));
    }
    if !request.skips_entry {
        let entry = function.entry();
        let start = function.first(entry).map_or(Position::End(entry), Position::Before);
        function.insert(start, sled(PATCHABLE_FUNCTION_ENTER, forms), SourceLocation::default());
    }
    let is_exit = |&entity: &Entity| !request.skips_exit && function.effects(entity).contains(Effects::RETURN);
    for exit in function.all_instructions().filter(is_exit).collect::<Vec<_>>() {
        add_exit_sled(function, forms, exit)?;
    }
    Ok(())
}

/// Whether a tail call to `callee` would still get there after a sled, should the function have sleds.
pub(crate) fn sleds_allow_jump_to(context: &Context, callee: Operand) -> bool {
    let request = &context.attributes().xray;
    let survives = || match context.target.sled_forms().tail_calls {
        TailCallsAfterSled::None => false,
        TailCallsAfterSled::Direct => matches!(callee, Operand::Symbol { offset: 0, .. }),
        TailCallsAfterSled::All => true,
    };
    !request.is_possible() || request.skips_exit || survives()
}

fn is_instrumented(function: &Function, request: &XRay) -> bool {
    let (Instrumentation::IfLarge, Some(threshold)) = (request.instrumentation, request.threshold) else {
        return request.instrumentation == Instrumentation::Always;
    };
    let size = function.all_instructions().filter(|&it| !function.effects(it).contains(Effects::NO_CODE)).count();
    size as u64 >= threshold || !request.ignores_loops && has_loop(function)
}

fn has_loop(function: &Function) -> bool {
    let flow = Flow::of(function);
    let goes_back = |&block| flow.successors(block).iter().any(|&target| flow.rank(target) <= flow.rank(block));
    flow.reverse_postorder().iter().any(goes_back)
}

fn add_exit_sled(function: &mut Function, forms: &SledForms, exit: Entity) -> Result<(), Fault> {
    let (original, is_tail_call) = (function.instruction(exit), function.is_call(exit));
    if forms.scratch.iter().any(|scratch| original.read_units().contains(scratch.unit)) {
        return Err(Fault::unsupported(function, exit, "XRay at an exit that needs a register of its sled"));
    }
    let placed = if is_tail_call || !forms.exit_returns {
        let opcode = if is_tail_call { PATCHABLE_TAIL_CALL } else { PATCHABLE_FUNCTION_EXIT };
        function.before(exit).emit(sled(opcode, forms))
    } else {
        function.replace_equivalent(exit, Instruction::new(PATCHABLE_RET, &[], original.inputs()).like(original));
        exit
    };
    if forms.alignment_log2 > 0 {
        // Even a sled that starts a block gets a new one, so that branches don't depend on where its padding is.
        let block = function.split_block(placed);
        function.facts_mut(block).alignment_log2 = forms.alignment_log2;
    }
    Ok(())
}

fn sled(opcode: Opcode, forms: &SledForms) -> Instruction {
    let overwritten: Vec<Operand> = forms.scratch.iter().copied().map(Operand::Implicit).collect();
    Instruction::new(opcode, &overwritten, &[])
}
