//! Calls, returns, computed jumps and the stack pointer.

use clew_engine::generic::*;
use clew_engine::{Operand, Type};
use clew_machine::Selector;

use super::super::address::indexed_access;
use super::super::opcodes::*;
use super::operands::{finish, word};

pub(super) fn call(selector: &mut Selector) {
    let [direct, indirect] = if selector.original.opcode == G_LOWERED_CALL { [BL, BLX] } else { [TAILJMPd, TAILJMPr] };
    let (opcode, target) = match selector.input(0) {
        callee @ Operand::Symbol { offset: 0, .. } => (direct, callee),
        callee => (indirect, word(selector, callee)),
    };
    selector.finish_before_inputs(opcode, &[target], 1);
}

pub(super) fn leave(selector: &mut Selector) {
    selector.finish_before_inputs(BX_RET, instruction(BX_RET, &[], &[]).inputs(), 0);
}

pub(super) fn jump_through_table(selector: &mut Selector) {
    let index = word(selector, selector.input(0));
    let table = selector.input(1);
    let start = word(selector, table);
    let distance = selector.temporary(Type::I32);
    selector.insert(indexed_access(LDRi12, distance, start, index, 2));
    finish(selector, BR_JTadd, &[start, distance, table]);
}

pub(super) fn move_stack_pointer(selector: &mut Selector) {
    selector.move_stack_pointer(|destination, source| instruction(MOVr, &[destination], &[source]));
}
