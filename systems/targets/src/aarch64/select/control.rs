//! Calls, returns, computed jumps and the stack pointer.

use clew_engine::generic::*;
use clew_engine::{Instruction, Operand, Type};
use clew_machine::Selector;

use super::super::opcodes::*;
use super::super::registers::{LINK, SECOND_SCRATCH};

pub(super) fn call(selector: &mut Selector) {
    let is_tail_call = selector.original.opcode == G_LOWERED_TAIL_CALL;
    let (opcode, target) = match (selector.input(0), is_tail_call) {
        (callee @ Operand::Symbol { offset: 0, .. }, false) => (BL, callee),
        (callee @ Operand::Symbol { offset: 0, .. }, true) => (TCRETURNdi, callee),
        (callee, false) => (BLR, selector.register(callee, Type::I64)),
        // No epilogue touches it, and branch target identification lets a function be entered through it.
        (callee, true) => (TCRETURNri, selector.fixed(callee, Type::I64, SECOND_SCRATCH)),
    };
    if is_tail_call && selector.input(1).immediate().is_none() {
        // A tail call states how far it moves the stack pointer, even if that is nowhere.
        selector.finish_before_inputs(opcode, &[target, 0.into()], 1);
    } else {
        selector.finish_before_inputs(opcode, &[target], 1);
    }
}

pub(super) fn leave(selector: &mut Selector) {
    selector.finish_before_inputs(RET, &[LINK.into()], 0);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let index = selector.input(0);
    let table = selector.input(1);
    let base = selector.register(table, Type::I64);
    let entry = Address { base, index: selector.register(index, Type::I64), scale: 4, offset: 0 };
    let distance =
        selector.function.before(selector.entity).convert(G_SEXTLOAD, Type::I32, Type::I64, &entry.operands());
    let target = selector.emit(ADDXrs, Type::I64, &[base, distance, Shift::NONE]);
    selector.finish(BR, &[target, table]);
}

pub(super) fn move_stack_pointer(selector: &mut Selector) {
    selector.move_stack_pointer(|to, from| Instruction::new(ADDXri, &[to], &[from, 0.into(), Shift::NONE]));
}

/// A handler finds the kind of a sanitizer's trap in the low byte of the instruction's comment, under a `U`.
pub(super) fn trap(selector: &mut Selector) {
    let comment = selector.input(0).immediate().map_or(1, |kind| i64::from(b'U') << 8 | kind & 0xFF);
    selector.finish(BRK, &[comment.into()]);
}
