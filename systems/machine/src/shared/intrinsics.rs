//! The patterns of intrinsics that are the same on each target.

use clew_engine::{Opcode, Operand};

use super::reserved_units;
use crate::{Pattern, Selector};

/// An intrinsic without results or arguments.
pub const WITHOUT_OPERANDS: Pattern = Pattern::new(&[], &[]);

/// `llvm.eh.unwind.init`, which has the prologue save every callee-saved register. Its opcode must emit no code.
pub const SAVE_ALL_REGISTERS: Pattern = WITHOUT_OPERANDS.selected_by(clobber_callee_saved);

/// The frame's own registers can't be clobbered, but a frame that uses one saves it.
fn clobber_callee_saved(selector: &mut Selector, opcode: Opcode, _: &[Operand]) {
    selector.function.frame_mut().needs_frame_pointer = true;
    let reserved = reserved_units(selector.function, selector.subtarget);
    selector.finish(opcode, &[Operand::Clobbers(selector.subtarget.machine.registers.callee_saved & !reserved)]);
}
