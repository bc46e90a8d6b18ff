//! XRay sleds: idle bytes at a function's entry and exits, which the XRay runtime can turn into calls.
//!
//! They are added once the code has its final order, so nothing merges or moves them, and each runs with the stack
//! as a caller leaves it, however the frame was shrink-wrapped.

use bevy_ecs::prelude::Res;
use clew_engine::generic::{PATCHABLE_FUNCTION_ENTER, PATCHABLE_FUNCTION_EXIT, PATCHABLE_RET, PATCHABLE_TAIL_CALL};
use clew_engine::{
    Edit, Effects, Entity, Fault, Flow, Function, Instruction, Opcode, Operand, Position, SourceLocation,
};
use clew_machine::{Definition, SledForms, Subtarget};
use clew_module::{Instrumentation, XRay};

/// Needs the final order of the blocks. Leaves a sled at the entry and at each exit, if the attributes ask for them.
pub fn add_sleds(mut function: Edit, subtarget: Res<Subtarget>, definition: Res<Definition>) -> Result<(), Fault> {
    let request = &definition.attributes().xray;
    if !is_instrumented(&function, request) {
        return Ok(());
    }
    let forms = subtarget.target.sled_forms();
    let frame = function.frame();
    if frame.preserved != subtarget.machine.registers.callee_saved || frame.popped_bytes.is_some() {
        return Err(Fault::refusal("XRay with this calling convention is not supported"));
    }
    if !request.skips_entry {
        let entry = function.entry();
        let start = function.first(entry).map_or(Position::End(entry), Position::Before);
        function.insert(start, sled(PATCHABLE_FUNCTION_ENTER, forms), SourceLocation::default());
    }
    if request.skips_exit {
        return Ok(());
    }
    let is_exit = |&entity: &Entity| function.effects(entity).contains(Effects::RETURN);
    for exit in function.all_instructions().filter(is_exit).collect::<Vec<_>>() {
        add_exit_sled(&mut function, forms, exit)?;
    }
    Ok(())
}

fn is_instrumented(function: &Function, request: &XRay) -> bool {
    let (Instrumentation::IfLarge, Some(threshold)) = (request.instrumentation, request.threshold) else {
        return request.instrumentation == Instrumentation::Always;
    };
    let size =
        function.all_instructions().filter(|&entity| !function.effects(entity).contains(Effects::NO_CODE)).count();
    size as u64 >= threshold || !request.ignores_loops && has_loop(function)
}

fn has_loop(function: &Function) -> bool {
    let flow = Flow::of(function);
    let goes_back = |&block| flow.successors(block).iter().any(|&target| flow.rank(target) <= flow.rank(block));
    flow.reverse_postorder().iter().any(goes_back)
}

fn add_exit_sled(function: &mut Function, forms: &SledForms, exit: Entity) -> Result<(), Fault> {
    let original = function.instruction(exit);
    let is_tail_call = function.is_call(exit);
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
